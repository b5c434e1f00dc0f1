/* Overlapped tiles: the place for stages of any shapes that read near each other's points, along any axes and
 * with any steps. The results are cut into tiles, and each tile computes just the box of every earlier stage
 * that it needs, in a CPU's cache or a GPU's local memory.
 *
 *     b = a[z-1] + a[z+1];  c = b[z-1] + b[z+1]    ->    for each tile t:  b over t and one more plane on
 * either side, then c over t
 *
 * The boxes come from bounds inference on the host, for each tile along each axis, and reach the kernel as a
 * table.
 *
 * On a CPU a stage may also sweep along lines, or reduce. Tiles with a reduction are slabs: they are cut only
 * along the first axis, and have all of the others. */
#pragma once

#include "schedule/cost.h"
#include "schedule/group.h"

/* A span that depends on a tile's place along one axis of the grid: for place t it is in row t of the table,
 * in `column` and the next. */
typedef struct {
    int grid_axis; /* -1 if it is `fixed` */
    int column;
    Span fixed;
} Extent;

typedef struct {
    const Stage *stage;
    Extent extents[MAX_RANK]; /* of its domain */
    Shape most;               /* the longest of each */
    bool in_place;            /* it patches an array of the tile, and leaves its interior as it is */
    bool escapes;             /* it writes to memory */
} TileStage;

typedef struct {
    const Buffer *buffer;
    Extent extents[MAX_RANK];
    Shape layout;
    int slot;
} TileArray;

/* Storage that arrays use one after another. */
typedef struct {
    Scalar scalar;
    int64_t count;
} TileSlot;

typedef struct Tiling {
    /* NULL, or a wavefront that walks the tiles, or a window by rows. All else but the cost is then empty. */
    const struct Wavefront *wavefront;
    const Stage *window;
    Shape grid;
    TileStage *stages;
    TileArray *arrays;
    TileSlot *slots;
    int stage_count, array_count, slot_count;
    Cost cost;

    int32_t *bounds; /* the table; NULL in an estimate */
    int rows, columns;
    Region table; /* set by whoever gives the bounds a buffer */
} Tiling;

/* Tiles as large as fit the target, or NULL and a reason. An estimate looks at only a few tiles. */
Tiling *tiling_new(Arena *arena, const Target *target, const StageGroup *group, bool estimate,
                   const char **objection);
