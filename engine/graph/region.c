#include "graph/region.h"

#include <inttypes.h>

size_t buffer_bytes(const Buffer *buffer)
{
    return (size_t)shape_count(&buffer->shape) * type_size(buffer->type);
}

Region region_whole(Arena *arena, const Buffer *buffer)
{
    static const int8_t in_order[MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    int rank = buffer->shape.rank;
    Span *box = ARENA_NEW(arena, Span, rank);
    for (int axis = 0; axis < rank; axis++)
        box[axis].hi = buffer->shape.dims[axis];
    return (Region){.buffer = buffer, .box = box, .reach = box, .rank = rank, .axes = in_order};
}

Shape region_shape(const Region *region)
{
    Shape shape = {.rank = region->rank};
    for (int i = 0; i < region->rank; i++) {
        int8_t axis = region->axes[i];
        shape.dims[i] = axis < 0 ? 1 : region->box[axis].hi - region->box[axis].lo;
    }
    return shape;
}

int64_t region_count(const Region *region)
{
    return box_count(region->buffer->shape.rank, region->box);
}

bool region_is_whole(const Region *region)
{
    return !region->moves && region_count(region) == shape_count(&region->buffer->shape);
}

bool region_is_dense(const Region *region)
{
    const Shape *shape = &region->buffer->shape;
    bool spread = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t length = region->box[axis].hi - region->box[axis].lo;
        if (spread && length != shape->dims[axis])
            return region_count(region) == 0;
        spread = spread || length > 1;
    }
    return true;
}

int64_t region_start(const Region *region)
{
    const Shape *shape = &region->buffer->shape;
    int64_t start = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        start = start * shape->dims[axis] + region->box[axis].lo;
    return start;
}

char *region_text(const Region *region)
{
    GString *text = g_string_new(region->buffer->name);
    if (region_is_whole(region))
        return g_string_free(text, FALSE);
    const Shape *shape = &region->buffer->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        Span span = region->box[axis];
        bool kept = false;
        for (int i = 0; i < region->rank; i++)
            kept = kept || region->axes[i] == axis;
        g_string_append(text, axis ? ", " : "[");
        if (region->moves && region->moves[axis])
            g_string_append_printf(text, kept ? "%s:+%" PRId64 : "%s", formula_text(region->moves[axis]),
                                   span.hi - span.lo);
        else if (!kept)
            g_string_append_printf(text, "%" PRId64, span.lo);
        else if (span.hi - span.lo == shape->dims[axis])
            g_string_append_c(text, ':');
        else
            g_string_append_printf(text, "%" PRId64 ":%" PRId64, span.lo, span.hi);
    }
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}
