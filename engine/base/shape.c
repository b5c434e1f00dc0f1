#include "base/shape.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

bool shape_bytes(const Shape *shape, size_t element_size, size_t *bytes)
{
    /* Empty axes are left out of the product, so that the strides of an empty array are bounded too. */
    guint64 total = element_size;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0 || !g_uint64_checked_mul(&total, total, (guint64)MAX(shape->dims[axis], 1)))
            return false;
    if (total > UINT64_C(1) << 62)
        return false;
    *bytes = (size_t)shape_count(shape) * element_size;
    return true;
}

int64_t shape_count(const Shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->dims[axis];
    return count;
}

bool shape_equal(const Shape *a, const Shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

char *shape_text(const Shape *shape)
{
    GString *text = g_string_new("(");
    for (int axis = 0; axis < shape->rank; axis++)
        g_string_append_printf(text, "%s%" PRId64, axis ? ", " : "", shape->dims[axis]);
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

int64_t box_count(int rank, const Span *box)
{
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= box[axis].hi - box[axis].lo;
    return count;
}

bool box_contains(int rank, const Span *outer, const Span *inner)
{
    for (int axis = 0; axis < rank; axis++)
        if (inner[axis].lo < outer[axis].lo || inner[axis].hi > outer[axis].hi)
            return false;
    return true;
}

void box_unite(int rank, Span *into, const Span *box)
{
    bool first = box_count(rank, into) == 0;
    if (box_count(rank, box) == 0)
        return;
    for (int axis = 0; axis < rank; axis++)
        into[axis] = first ? box[axis] : span_union(into[axis], box[axis]);
}

bool box_intersect(int rank, const Span *a, const Span *b, Span *common)
{
    for (int axis = 0; axis < rank; axis++) {
        Span both = {MAX(a[axis].lo, b[axis].lo), MIN(a[axis].hi, b[axis].hi)};
        if (both.lo >= both.hi)
            return false;
        if (common)
            common[axis] = both;
    }
    return true;
}

bool box_equal(int rank, const Span *a, const Span *b)
{
    return memcmp(a, b, (size_t)rank * sizeof *a) == 0;
}

Shape shape_with_axis(const Shape *slice, int axis, int64_t length)
{
    Shape stack = {slice->rank + 1};
    for (int i = 0; i < stack.rank; i++)
        stack.dims[i] = i == axis ? length : slice->dims[i - (i > axis)];
    return stack;
}

Shape shape_without_axis(const Shape *stack, int axis)
{
    Shape slice = {stack->rank - 1};
    for (int i = 0; i < slice.rank; i++)
        slice.dims[i] = stack->dims[i + (i >= axis)];
    return slice;
}
