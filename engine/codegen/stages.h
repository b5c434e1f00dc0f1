/* A map with shifts, cut into stages that walk down the rows together. Each stage runs some rows ahead of the
 * next, and keeps the last few rows of what later stages read: its lines. */
#pragma once

#include "base/target.h"
#include "graph/map.h"

typedef struct {
    int value, stage;
    Border border_x, border_y; /* of all that read it beyond the domain */
    int radius_x;              /* of its widest read */
    int rows;                  /* kept, the newest included */
} Line;

/* A read of a line, relative to the point of the stage that reads. */
typedef struct {
    int line; /* -1 for none */
    int dy, dx;
} Tap;

/* How far beyond the last stage's points a stage must compute. It also runs `y` rows ahead. */
typedef struct {
    int y, x;
} Halo;

typedef struct {
    const Map *map;
    int axis_x, axis_y; /* of the domain; axis_y is -1 if nothing shifts along it */
    bool wraps_x, wraps_y;
    int count;
    Halo *halos;
    Line *lines;
    int line_count;
    int *stage_of; /* by instruction; -1 if only a part of a shift */
    Tap *taps;     /* by instruction: a shift's read, or the line that keeps the value for later stages */
    bool *cheap;   /* by instruction: a later stage can just compute it again */
} Stages;

/* `axis_x` is the axis of the domain that runs along a row. */
Stages *stages_new(const Map *map, int axis_x);
void stages_free(Stages *stages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stages, stages_free)

/* Where a stage reads a value from; NULL if it computes it. */
const Tap *stages_tap(const Stages *stages, int stage, int value);

/* The farthest that a stage reads a line above or below its own row. */
int stages_radius_y(const Stages *stages, int stage, int line);

/* Where, relative to the edge's own index, a border finds the point `distance` (from 1) beyond the edge. It
 * counts inwards. */
static inline int border_source(Border border, int distance)
{
    return border == BORDER_REFLECT ? distance - 1 : border == BORDER_MIRROR ? distance : 0;
}

/* The shortest rows that a CPU can walk with vectors of `lanes`: a vector between two halos. */
static inline int64_t narrowest_stencil(int lanes, int halo)
{
    return lanes + 2 * round_up(halo, lanes);
}

/* The words that a GPU's work-item keeps in registers from row to row. */
int stages_registers(const Stages *stages);
