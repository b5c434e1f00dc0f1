/* Evenly spaced elements of a stored array: which they are, and where in memory they go. */
#pragma once

#include "base/error.h"
#include "base/shape.h"

enum { NO_SOURCE = -1 };

/* An array made of a stored one's elements by slicing, flipping, reordering and adding axes. */
typedef struct {
    Shape shape;
    int source[MAX_RANK];    /* for each axis, the stored axis that it runs along, or NO_SOURCE */
    int64_t step[MAX_RANK];  /* for each axis; it may be negative */
    int64_t first[MAX_RANK]; /* for each stored axis, the index of the selection's first element */
} Selection;

Selection selection_of_all(const Shape *stored);
/* Keeps `count` indices of an axis. */
void selection_narrow(Selection *selection, int axis, int64_t start, int64_t count, int64_t step);
/* Keeps the first index of an axis, and leaves the axis out. */
void selection_drop_axis(Selection *selection, int axis);
/* Adds a first axis of length 1. */
void selection_add_axis(Selection *selection);
void selection_move_axis(Selection *selection, int from, int to);

/* Applies NumPy's basic indexing, such as "1:4, 0, ..., ::-2". Errors are ERROR_USAGE, and begin with
 * `name`. */
bool selection_slice(Selection *selection, const char *slice, const char *name, GError **error);
/* How many axes a slice takes away. */
int slice_dropped_axes(const char *slice);

typedef struct {
    int64_t start, count, step; /* the step is positive */
} Indices;

/* A selection in the stored array's own order, with a place in memory for each element. */
typedef struct {
    int rank;
    Indices axes[MAX_RANK];
    char *data;                /* the place of the first element */
    int64_t strides[MAX_RANK]; /* in bytes; they may be negative */
} Transfer;

/* `data` is the selection as a dense array. */
Transfer transfer_new(const Selection *selection, int stored_rank, void *data, size_t element_size);
/* Every element, with no places yet. */
Transfer transfer_of_all(const Shape *stored);
int64_t transfer_count(const Transfer *transfer);
/* The strides of a dense array of that shape. */
void dense_strides(const Shape *shape, size_t element_size, int64_t *strides);
/* Sets *part to what lies in a box of the stored array. False if nothing does. */
bool transfer_clip(const Transfer *transfer, const Span *box, Transfer *part);
/* Fills the transfer's places from a block of the stored array, whose first element is at `corner`. */
void transfer_fill(const Transfer *transfer, const void *block, const int64_t *corner, const int64_t *strides,
                   size_t element_size);

/* The cells of a regular grid that a transfer reaches into, in row-major order. */
typedef struct {
    int rank;
    int64_t corner[MAX_RANK], size[MAX_RANK], cells[MAX_RANK];
    int64_t count;
} Tiles;

/* Cells of the given shape, aligned with the stored array's start. */
Tiles tiles_aligned(const Transfer *transfer, const Shape *cell);
/* Cells that each hold about `elements` of the transfer, close together in the stored array. */
Tiles tiles_of_size(const Transfer *transfer, int64_t elements);
void tiles_box(const Tiles *tiles, int64_t index, Span *box);
