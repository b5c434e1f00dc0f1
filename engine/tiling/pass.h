/* A pass: one sweep over a space of tiles, which makes some stored buffers from others. */
#pragma once

#include "tiling/steps.h"

/* What a pass is for. Either a box of a buffer, which each tile makes a piece of, or all the results of a
 * unit, each tile doing a piece of its work. */
typedef struct {
    const Buffer *buffer;
    const Unit *unit;
    int rank;
    Span space[MAX_RANK]; /* that box, or the unit's domain */
    int first;            /* its axis that goes with the first of the pass; those before it stay whole */
} Root;

/* What one pass is expected to take. Times are in seconds. */
typedef struct {
    double seconds;
    size_t port_bytes;                /* of one tile */
    size_t host_bytes, device_bytes;  /* of all the tiles in flight */
    double bytes_read, bytes_written; /* by all tiles */
} Estimate;

typedef enum {
    PASS_TILES,
    PASS_DECODE, /* copies a compressed input to a scratch file, where tiles can cut it any way */
    PASS_LOOP,   /* takes a loop a few steps at a time, each few with passes of their own */
    PASS_FETCH,  /* the host reads the elements that a map gathers: see fetch.h */
} PassKind;

typedef struct Passes Passes;

typedef struct {
    PassKind kind;
    const Passes *all;
    int position;  /* it may read the stored buffers that are ready before this */
    GArray *roots; /* Root */

    Shape space, lengths; /* of the whole and of a tile; the last tile along an axis may be shorter */
    unsigned axes;        /* those that may be cut */
    int lanes;            /* tiles in flight for each device */
    Estimate estimate;
    bool measured;     /* the planner has seen its tiles */
    GHashTable *plans; /* by Device: see plans.h */
    GPtrArray *reads;  /* Buffer: the stored ones */

    int64_t steps;       /* PASS_LOOP: how many at a time */
    const Passes *first; /* PASS_LOOP: the passes for the first of them */
} Pass;

struct Passes {
    Arena *arena;
    const Flow *flow;
    GHashTable *chunks;       /* from a compressed input to the Shape of its chunks */
    GHashTable *ready;        /* from each buffer that is stored by a pass to the position of that pass */
    uintptr_t mark;           /* changes with `ready`, and comes back with it */
    GHashTable *costs;        /* the TileCost of each shape that was tried */
    GPtrArray *list;          /* Pass, in order */
    const Unrolled *unrolled; /* if they are for some steps of a loop */
};

static inline const Root *pass_root(const Pass *pass, guint index)
{
    return &g_array_index(pass->roots, Root, index);
}

/* Whether the pass reads a buffer from its store, rather than computing it. */
bool pass_finds_stored(const Pass *pass, const Buffer *buffer);
/* The buffers that it stores. Free the list. */
GPtrArray *pass_results(const Pass *pass);

/* The boxes of some lengths that cover a space. Their numbers run along the axis `first`, unless that is -1,
 * and then in row-major order. */
int64_t grid_count(const Shape *space, const Shape *lengths);
void grid_box(const Shape *space, const Shape *lengths, int64_t number, int first, Span *box);

int64_t pass_tile_count(const Pass *pass);
/* The same, where a short tile counts as its share of a whole one. */
double pass_whole_tiles(const Pass *pass);
/* The axis along which its tiles hand on a state, or -1. Their numbers run along it first. */
int pass_ordered_axis(const Pass *pass);
/* A tile's box of the space. */
void pass_tile_box(const Pass *pass, int64_t number, Span *box);
/* The number of the tile that runs at some turn. Tiles at the same ends of the axes run together, since they
 * have one plan. */
int64_t pass_tile_at_turn(const Pass *pass, int64_t turn);
/* How many such kinds of tile there are. */
int pass_kinds_of_tile(const Pass *pass);
/* The box of the first tile of a kind. */
void pass_box_of_kind(const Pass *pass, int kind, Span *box);
/* The number of a whole tile near the middle. */
int64_t pass_middle_tile(const Pass *pass);
