/* Shapes of row-major arrays, and boxes inside them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 8 };

/* Rank 0 is a scalar. */
typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

/* Sets *bytes to the size of an array; false if a dimension is negative or the size passes 2^62. Every shape
 * that enters the engine passes this, so arithmetic on its elements and bytes cannot overflow. */
bool shape_bytes(const Shape *shape, size_t element_size, size_t *bytes);
int64_t shape_count(const Shape *shape);
/* The shape of a stack of slices, whose rank must be below MAX_RANK, and of one slice of a stack. */
Shape shape_with_axis(const Shape *slice, int axis, int64_t length);
Shape shape_without_axis(const Shape *stack, int axis);
bool shape_equal(const Shape *a, const Shape *b);
/* "(3, 4)". Free it with g_free. */
char *shape_text(const Shape *shape);

/* The indices from lo up to but not including hi. A box is one span for each axis. */
typedef struct {
    int64_t lo, hi;
} Span;

/* The least span that holds both. An empty one adds nothing. */
static inline Span span_union(Span a, Span b)
{
    if (a.lo >= a.hi || b.lo >= b.hi)
        return a.lo >= a.hi ? b : a;
    return (Span){MIN(a.lo, b.lo), MAX(a.hi, b.hi)};
}

int64_t box_count(int rank, const Span *box);
bool box_contains(int rank, const Span *outer, const Span *inner);
bool box_equal(int rank, const Span *a, const Span *b);
/* Widens a box to hold another. An empty one adds nothing. */
void box_unite(int rank, Span *into, const Span *box);
/* Whether two boxes share an element; if so and `common` is not NULL, sets it to all that they share. */
bool box_intersect(int rank, const Span *a, const Span *b, Span *common);

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t b)
{
    return ceil_div(a, b) * b;
}
