#include "io/array.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

void *pages_new(size_t bytes, GError **error)
{
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : PAGE;
    size_t whole = (size_t)round_up((int64_t)MAX(bytes, 1), PAGE);
    /* The system may promise more than it has, and kill the process when the pages are touched. */
    bool fits = alignment == PAGE || whole / (size_t)sysconf(_SC_PAGESIZE) <= (size_t)sysconf(_SC_PHYS_PAGES);
    void *pages = NULL;
    if (!fits || posix_memalign(&pages, alignment, whole) != 0) {
        g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
        fail(error, ERROR_DATA, "an array of %s does not fit in this machine's memory", size);
        return NULL;
    }
    /* Touching a large array for the first time costs several times less in huge pages. */
    if (alignment == HUGE_PAGE)
        madvise(pages, whole, MADV_HUGEPAGE);
    return pages;
}

void *scratch_new(size_t bytes, GError **error)
{
    return bytes < HUGE_PAGE ? g_malloc(MAX(bytes, 1)) : pages_new(bytes, error);
}

Array *array_new(Type type, const Shape *shape, GError **error)
{
    size_t bytes = 0;
    if (!shape_bytes(shape, type_size(type), &bytes)) {
        g_autofree char *text = shape_text(shape);
        fail(error, ERROR_DATA, "an array of shape %s is too large", text);
        return NULL;
    }
    void *data = pages_new(bytes, error);
    Array *array = data ? array_over(type, shape, data) : NULL;
    if (array)
        arena_adopt(array->arena, data, free);
    return array;
}

Array *array_over(Type type, const Shape *shape, void *data)
{
    Arena *arena = arena_new();
    Array *array = ARENA_NEW(arena, Array, 1);
    *array = (Array){type, *shape, data, arena};
    return array;
}

void array_free(Array *array)
{
    if (array)
        arena_free(array->arena);
}

size_t array_bytes(const Array *array)
{
    return (size_t)shape_count(&array->shape) * type_size(array->type);
}

Shape shape_reversed(const Shape *shape)
{
    Shape reversed = {shape->rank};
    for (int i = 0; i < shape->rank; i++)
        reversed.dims[i] = shape->dims[shape->rank - 1 - i];
    return reversed;
}

Shape shape_with_lanes(const Shape *shape, Type type)
{
    bool has_axis = type.kind == TYPE_NUMBER && type.lanes > 1 && shape->rank < MAX_RANK;
    return has_axis ? shape_with_axis(shape, shape->rank, type.lanes) : *shape;
}

Shape shape_leading_part(const Shape *shape, int64_t elements)
{
    Shape part = {shape->rank};
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t length = MAX(shape->dims[axis], 1);
        part.dims[axis] = CLAMP(elements, 1, length);
        elements /= length;
    }
    return part;
}
