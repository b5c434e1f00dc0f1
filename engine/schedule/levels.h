/* A stage with shifts, cut into levels that walk down the rows together. Each level runs some rows ahead of
 * the next, and keeps the last few rows of what later levels read: its lines. */
#pragma once

#include "base/target.h"
#include "ir/stage.h"

typedef struct {
    int value, level;
    Border border_x, border_y; /* of all that read it beyond the domain */
    int radius_x;              /* of its widest read */
    int rows;                  /* kept, the newest included */
} Line;

/* A read of a line, relative to the point of the level that reads. */
typedef struct {
    int line; /* -1 for none */
    int dy, dx;
} Tap;

/* How far beyond the last level's points a level must compute. It also runs `below` rows ahead. */
typedef struct {
    int above, below, left, right;
} Halo;

static inline int halo_x(Halo halo)
{
    return MAX(halo.left, halo.right);
}

typedef struct {
    const Stage *stage;
    int axis_x, axis_y; /* of the domain; axis_y is -1 if nothing shifts along it */
    bool wraps_x, wraps_y;
    int count;
    Halo *halos, halo; /* by level; the largest */
    Line *lines;
    int line_count;
    int *level_of; /* by instruction; -1 if only a part of a shift */
    Tap *taps;     /* by instruction: a shift's read, or the line that keeps the value for later levels */
    bool *cheap;   /* by instruction: a later level can just compute it again */
} Levels;

/* `axis_x` is the axis of the domain that runs along a row. */
Levels *levels_new(const Stage *stage, int axis_x);
void levels_free(Levels *levels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Levels, levels_free)

/* Where a level reads a value from; NULL if it computes it. */
const Tap *levels_tap(const Levels *levels, int level, int value);

/* The farthest that a level reads a line above its own row, if `way` is -1, or below, if it is 1. */
int levels_radius_y(const Levels *levels, int level, int line, int way);
