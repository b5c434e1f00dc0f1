/* Sets of elements for the checks of dataflow: boxes, of which only every so many elements may count. */
#pragma once

#include "ir/graph.h"

/* Along each axis, the box's first element and every steps[axis]-th after it. Without `steps`, all of
 * them. */
typedef struct {
    const Span *box;
    const int64_t *steps;
} Lattice;

/* The steps of a region that a node touches, or NULL if it may touch all of its box. */
const int64_t *access_steps(Arena *arena, const Node *node, const Region *region);

int64_t lattice_count(int rank, Lattice lattice);
/* The number of elements in both. If there are any and `first` is not NULL, sets that to the first box of
 * them. */
int64_t lattice_common(int rank, Lattice a, Lattice b, Span *first);

/* Takes `hole` out of a list of disjoint boxes, each of MAX_RANK spans. */
void boxes_subtract(GArray *boxes, int rank, const Span *hole);
/* Such a list, of one box. */
GArray *boxes_new(int rank, const Span *box);
const Span *boxes_at(const GArray *boxes, guint index);
