/* Buffers, the regions of them that nodes touch, and host values that change from step to step of a loop. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/number.h"
#include "base/shape.h"

typedef struct Node Node;

typedef enum {
    BUFFER_TEMPORARY,
    BUFFER_INPUT,
    BUFFER_OUTPUT,
    BUFFER_CONST,
    BUFFER_CARRY, /* a loop's value at the start of a step; no node writes it */
} BufferRole;

typedef struct Buffer Buffer;
struct Buffer {
    int id; /* its place in the graph's list */
    const char *name;
    Where where;
    BufferRole role;
    Type type;
    Shape shape;
    const void *data;        /* a const's elements */
    Span values;             /* empty, or all that its integers can be */
    const char *shape_label; /* "h, w", set only where sizes were assumed */

    /* Of an output. `like` is NULL, or the name of the input whose headers it takes. `rows` is NULL, or a
     * long scalar that says how many of its rows count. That has the role of an output, but is not among the
     * graph's outputs; the run fails unless it is from 0 to shape.dims[0]. */
    const char *like;
    const Buffer *rows;
};

size_t buffer_bytes(const Buffer *buffer);

/* A host expression over the variables of the loops around it. */
typedef struct Formula Formula;

/* steps[d] is the step of the loop at depth d; the outermost has depth 0. */
bool formula_eval(const Formula *formula, const int64_t *steps, Number *result, GError **error);
/* The same formula, or NULL, for a loop whose step s at `depth` stands for step scale * s + offset of the
 * graph's. */
const Formula *formula_restep(Arena *arena, const Formula *formula, int depth, int64_t scale, int64_t offset);
const char *formula_text(const Formula *formula);

/* A host number: the formula's value at each step if there is one, else `number`. */
typedef struct {
    Number number;
    const Formula *formula;
} Quantity;

/* A box of a buffer. Its arrays are never changed once set, so copies of a Region share them. */
typedef struct {
    const Buffer *buffer;
    /* A span for each axis of the buffer. For a region that moves, where it is at step 0. */
    const Span *box;
    /* NULL, or for each axis of the buffer NULL or the formula for its `lo`, which stays in bounds. */
    const Formula *const *moves;
    /* A box around every element that the node touches through this region, in any step. */
    const Span *reach;
    /* The array as the user sees it, after indexing and None: the buffer's axis behind each of its axes, in
     * rising order, or -1 for None. Axes of the buffer that are left out have spans of one. */
    int rank;
    const int8_t *axes;
    const char *label; /* "img[:, :w//2]", set only where sizes were assumed */
} Region;

Region region_whole(Arena *arena, const Buffer *buffer);
Region region_boxed(Arena *arena, const Buffer *buffer, const Span *box);
/* region[..., lo:hi, ...] and region[..., index, ...] along one of the region's own axes, in bounds. */
Region region_slice(Arena *arena, const Region *region, int axis, int64_t lo, int64_t hi);
Region region_pick(Arena *arena, const Region *region, int axis, int64_t index);
/* The same elements with a new axis of extent 1 before `axis`, as None makes. */
Region region_add_axis(Arena *arena, const Region *region, int axis);
/* Sets `box` to where it is at some steps of the loops around it. */
void region_box_at(const Region *region, const int64_t *steps, Span *box);
Shape region_shape(const Region *region);
int64_t region_count(const Region *region);
size_t region_bytes(const Region *region);
/* Whether it is all of its buffer, in every step. */
bool region_is_whole(const Region *region);
/* Whether its elements follow one another in memory. */
bool region_is_dense(const Region *region);
/* The place in the buffer, in elements, of the first element of its box. */
int64_t region_start(const Region *region);
/* "o[6:10, 2]", or the bare name for the whole buffer. Free it with g_free. */
char *region_text(const Region *region);
