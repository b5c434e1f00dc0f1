/* Wavefronts: a CPU's place for stages that read each other's results at fixed offsets, along any axes, and
 * for many steps of a loop of such stages.
 *
 * A work-item walks down a tile a few rows at a time. In each turn every stage of every step computes its
 * next rows, some way behind those that it reads, into a ring that stays in the cache. The steps are a loop
 * in the kernel, so a hundred take no more code than one.
 *
 *     repeat 3 { v = u[y - 1] + u[y + 1] }
 *
 * becomes
 *
 *     for y:  ring[y + 3] = u[y + 3]
 *             for step in 0, 1, 2:  row y + 2 - step, ring to ring
 *             v[y] = ring[y]
 *
 * A "row" is all that a tile has of the axes after the one that is walked. Along x a ring has cells beyond
 * the domain, which hold the border, so stages need no code for it. Along an axis that wraps, they go on past
 * the ends instead. */
#pragma once

#include "ir/loop.h"
#include "schedule/cost.h"
#include "schedule/group.h"

/* How far beyond a tile something is needed along one axis. */
typedef struct {
    int before, after;
} Margin;

/* Whether a stage runs ahead of the first step, in each step, or behind the last. */
typedef enum { PHASE_LOAD, PHASE_STEP, PHASE_STORE } Phase;

typedef struct {
    const Stage *stage; /* its accesses of what stays in the kernel are of fields */
    Phase phase;
    Margin margins[MAX_RANK]; /* in the last step; each earlier one adds the wavefront's `growth` */
    double operations;        /* at one point */
    bool escapes;             /* it writes memory, and no field */
    bool in_place;            /* it patches a field, and leaves its interior as it is */
} WaveStage;

/* One scalar for each point of a stage, kept in a ring. */
typedef struct WaveField WaveField;
struct WaveField {
    /* What the stages see: the values of their own step, and of the one before. Along x and any axis that
     * wraps, point 0 is element FIELD_PADDING. */
    Buffer now, earlier;
    Shape extents;

    Access source;   /* the elements that it stands for, */
    int offset;      /* and the bytes into each */
    int writer;      /* the number of the stage; -1 for a copy of memory that serves all steps */
    bool carried;    /* it is part of a carry's `next` */
    WaveField *home; /* itself, or the field that it patches */

    Border border; /* along x, where the `radius` cells beyond either end hold it */
    int radius;
    int ring, place;
};

enum { FIELD_PADDING = 64, MOST_FIELDS = 96 };

/* `height` rows, each with `versions` sets of `fields` fields. The steps use the versions in turn. */
typedef struct {
    Scalar scalar;
    int height, versions, fields;
} Ring;

typedef struct Wavefront {
    Stretch stretch; /* without a loop, it has one step */
    WaveStage *stages;
    WaveField *fields;
    int stage_count, field_count;
    int walked;     /* the axis, or -1 if x is the only one */
    unsigned wraps; /* by axis */
    Margin growth[MAX_RANK];
    Shape frame; /* the greatest extents of the stages that escape */

    /* Set by wavefront_cut. */
    int most_steps;
    int turn; /* the rows of one */
    Shape tile, grid;
    Shape cells;               /* of a field's row, by axis: 1 up to the one that is walked */
    int64_t origins[MAX_RANK]; /* the cell of a tile's first point */
    Ring *rings;
    int ring_count;
    Cost cost;
} Wavefront;

/* fields.c: the stages, fields and margins of a group, or NULL and a reason. With a loop, the group is its
 * body. */
Wavefront *wavefront_new(Arena *arena, const Target *target, const StageGroup *group, Stretch stretch,
                         const char **objection);

/* The field behind a buffer that one of the stages touches, or NULL for memory. */
const WaveField *wavefront_field(const Wavefront *front, const Buffer *buffer);
/* The margins that a read of a field adds to its reader's. */
Margin wavefront_read_margin(const Wavefront *front, const Stage *stage, const Access *read, int axis);

/* The most that any stage goes beyond a tile, once it is cut. */
Margin wavefront_widest_margin(const Wavefront *front, int axis);

/* Chooses tiles and rings for launches of up to `most_steps`, and sets their cost. False if none fit the
 * cache. */
bool wavefront_cut(Arena *arena, const Target *target, Wavefront *front, int most_steps);
