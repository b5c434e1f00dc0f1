/* Turns stages into OpenCL C. All kernels of a plan make one program, since each program costs a compiler
 * start.
 *
 * Sizes, positions and params are arguments, so the text depends on them only through a few cases: which axes
 * can be run together, whether rows are aligned, and whether an array is tiny or needs 64-bit indices. */
#pragma once

#include "base/target.h"
#include "ir/kernel.h"
#include "schedule/schedule.h"
#include "schedule/tiles.h"

/* A kernel's first parameters: one for each buffer that its stage touches. */
typedef struct {
    const Buffer *buffer;
    int64_t first; /* the element that it points to */
    bool written;

} Pointer;

typedef struct {
    const Stage *stage;
    const Tiling *tiling; /* or NULL */
    bool parted;          /* axis 0 of the domain numbers equal parts of the reduced points */
    const Pointer *pointers;
    int pointer_count;
    bool claims; /* the last pointer is to the counters for claim_work */
} Work;

typedef struct {
    Scalar type;
    Quantity value;
} Uniform;

/* A launch in one dimension. */
typedef struct {
    const char *entry;
    int64_t groups, group_size;
    const Uniform *uniforms; /* the parameters after the pointers, valid until the next unit_add */
    int uniform_count;
    size_t parameter_bytes;

} Generated;

typedef struct Unit Unit;

/* Without `optimise`, the code is scalar. */
Unit *unit_new(Arena *arena, const Target *target, bool optimise);

/* Schedules the work and lowers it. Stages that come out as the same text share one kernel. */
Generated unit_add(Unit *unit, const Work *work);

/* Fills in the program; false if no kernel was added. */
bool unit_finish(Unit *unit, Program *program);
