#include "ir/region.h"

#include "ir/formula.h"

#include <inttypes.h>
#include <string.h>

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

Region region_boxed(Arena *arena, const Buffer *buffer, const Span *box)
{
    Region region = region_whole(arena, buffer);
    region.box = region.reach = ARENA_COPY(arena, Span, box, buffer->shape.rank);
    return region;
}

static void move_start(Arena *arena, Region *region, int axis, Quantity by)
{
    int rank = region->buffer->shape.rank;
    Quantity start[2] = {{number_int(region->box[axis].lo), region->moves ? region->moves[axis] : NULL}, by};
    if (!by.formula && (!start[0].formula || by.number.i == 0))
        return;
    if (start[0].formula || start[0].number.i != 0)
        quantity_apply(arena, function_of(DO_ADD), start, (Where){0}, &by);
    const Formula **moves = region->moves ? ARENA_COPY(arena, const Formula *, region->moves, rank)
                                          : ARENA_NEW(arena, const Formula *, rank);
    moves[axis] = by.formula;
    region->moves = moves;
}

Region region_cut(Arena *arena, const Region *region, int axis, const Cut *cut)
{
    Region part = *region;
    part.label = NULL;
    if (cut->drops_axis) {
        int8_t *axes = ARENA_COPY(arena, int8_t, region->axes, part.rank--);
        memmove(axes + axis, axes + axis + 1, (size_t)(part.rank - axis));
        part.axes = axes;
    }
    int8_t along = region->axes[axis];
    if (along < 0)
        return part;
    move_start(arena, &part, along, cut->start);

    int rank = region->buffer->shape.rank;
    Span *box = ARENA_COPY(arena, Span, region->box, rank);
    Span *reach = part.moves ? ARENA_COPY(arena, Span, region->reach, rank) : box;
    Span was = box[along], reached = reach[along];
    if (cut->starts.most < cut->starts.least || cut->length == 0 || reached.lo == reached.hi)
        reach[along].hi = reached.lo;
    else
        reach[along] = (Span){reached.lo + cut->starts.least,
                              reached.hi - (was.hi - was.lo) + cut->starts.most + cut->length};
    box[along] = (Span){was.lo + cut->start.number.i, was.lo + cut->start.number.i + cut->length};
    part.box = box;
    part.reach = reach;
    return part;
}

Region region_slice(Arena *arena, const Region *region, int axis, int64_t lo, int64_t hi)
{
    return region_cut(arena, region, axis, &(Cut){{number_int(lo)}, {lo, lo}, hi - lo, false});
}

Region region_pick(Arena *arena, const Region *region, int axis, int64_t index)
{
    return region_cut(arena, region, axis, &(Cut){{number_int(index)}, {index, index}, 1, true});
}

Region region_add_axis(Arena *arena, const Region *region, int axis)
{
    Region wider = *region;
    int8_t *axes = ARENA_NEW(arena, int8_t, ++wider.rank);
    for (int i = 0; i < wider.rank; i++)
        axes[i] = (int8_t)(i == axis ? -1 : region->axes[i - (i > axis)]);
    wider.axes = axes;
    return wider;
}

void region_box_at(const Region *region, const int64_t *steps, Span *box)
{
    for (int axis = 0; axis < region->buffer->shape.rank; axis++) {
        Number lo = number_int(region->box[axis].lo);
        if (region->moves && region->moves[axis])
            formula_eval(region->moves[axis], steps, &lo, NULL);
        box[axis] = (Span){lo.i, lo.i + region->box[axis].hi - region->box[axis].lo};
    }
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

size_t region_bytes(const Region *region)
{
    return (size_t)region_count(region) * type_size(region->buffer->type);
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
        const char *start = region->moves && region->moves[axis] ? formula_text(region->moves[axis]) : NULL;
        if (start && kept)
            g_string_append_printf(text, "%s:%s + %" PRId64, start, start, span.hi - span.lo);
        else if (start)
            g_string_append(text, start);
        else if (!kept)
            g_string_append_printf(text, "%" PRId64, span.lo);
        else if (span.hi - span.lo == shape->dims[axis])
            g_string_append_c(text, ':');
        else
            g_string_append_printf(text, "%" PRId64 ":%" PRId64, span.lo, span.hi);
    }
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}
