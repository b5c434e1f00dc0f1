#include "schedule/nest.h"

#include "ir/function.h"
#include "ir/queries.h"

/* Borders double a position, and lanes run a little past the end. */
static const int64_t INT_POSITIONS = INT64_C(1) << 29;

static bool needs_long_positions(const Nest *nest, bool parted)
{
    const Stage *stage = nest->stage;
    if (nest_points(nest, ~(unsigned)parted) > INT_POSITIONS)
        return true;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        const Buffer *buffer = access->region.buffer;
        size_t scalar = buffer->type.kind == TYPE_RECORD ? 1 : scalar_size(buffer->type.scalar);
        if (buffer_bytes(buffer) / scalar > (size_t)INT_POSITIONS)
            return true;
        for (const Subscript *at = access->at; at < access->at + buffer->shape.rank; at++) {
            double extent = at->axis < 0 ? 0 : (double)stage->domain.dims[at->axis];
            if (ABS((double)at->offset) + ABS((double)at->scale) * extent > (double)INT_POSITIONS)
                return true;
        }
    }
    return false;
}

Nest nest_new(Arena *arena, const Stage *stage, int apart)
{
    Nest nest = {.extents = {1}, .axis_of = {-1}, .stage = stage};
    for (int axis = 0, previous = -1; axis < stage->domain.rank; axis++) {
        nest.loop_of[axis] = -1;
        if (stage->domain.dims[axis] == 1)
            continue;
        if (previous < apart || !stage_axes_join(stage, previous, axis))
            nest.extents[nest.count++] = 1;
        int loop = nest.loop_of[axis] = nest.count - 1;
        nest.extents[loop] *= stage->domain.dims[axis];
        nest.reduced |= (stage->reduced >> axis & 1) << loop;
        nest.axis_of[loop] = previous = axis;
    }
    nest.count = MAX(nest.count, 1);
    nest.x = nest.count - 1;
    nest.index = needs_long_positions(&nest, apart == 1) ? SCALAR_LONG : SCALAR_INT;
    return nest_around(arena, &nest, stage);
}

Nest nest_around(Arena *arena, const Nest *nest, const Stage *stage)
{
    Nest around = *nest;
    around.stage = stage;
    around.varies = arena_adopt(arena, stage_variation(stage), g_free);
    for (int value = 0; value < stage->code_count; value++) {
        unsigned axes = around.varies[value], loops = 0;
        for (int axis = 0; axes >> axis; axis++)
            loops |= axes >> axis & 1 && nest->loop_of[axis] >= 0 ? 1U << nest->loop_of[axis] : 0;
        around.varies[value] = loops;
    }
    return around;
}

int64_t nest_points(const Nest *nest, unsigned loops)
{
    int64_t count = 1;
    for (int loop = 0; loop < nest->count; loop++)
        count *= loops >> loop & 1 ? nest->extents[loop] : 1;
    return count;
}

unsigned nest_outer(const Nest *nest)
{
    return (1U << nest->x) - 1;
}

int subscript_loop(const Nest *nest, const Subscript *at)
{
    return at->axis < 0 ? -1 : nest->loop_of[at->axis];
}

bool subscript_is_linear(const Nest *nest, const Subscript *at)
{
    return at->border == BORDER_NONE ||
           (nest->inside_counter && at->value == nest->inside_counter && at->axis < 0) ||
           (at->value < 0 && nest->inside && subscript_loop(nest, at) == nest->x);
}

int64_t shape_stride(const Shape *shape, int axis)
{
    int64_t stride = 1;
    while (++axis < shape->rank)
        stride *= shape->dims[axis];
    return stride;
}

unsigned access_loops(const Nest *nest, const Access *access)
{
    unsigned loops = 0;
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++)
        loops |= (subscript_loop(nest, at) < 0 ? 0 : 1U << subscript_loop(nest, at)) |
                 (at->value < 0 ? 0 : nest->varies[at->value]);
    return loops;
}

int64_t access_linear_step(const Nest *nest, const Access *access, const Shape *layout, int loop)
{
    int64_t step = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        const Subscript *at = &access->at[axis];
        if (subscript_is_linear(nest, at) && at->axis >= 0 && at->axis == nest->axis_of[loop])
            step += at->scale * shape_stride(layout, axis);
    }
    return step;
}

int64_t access_inner_step(const Nest *nest, const Access *access, int loop)
{
    const Shape *shape = &access->region.buffer->shape;
    int64_t step = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (access->at[axis].axis == nest->axis_of[loop])
            step += access->at[axis].scale * shape_stride(shape, axis);
    return step;
}

bool access_step(const Nest *nest, const Access *access, int loop, int64_t *elements)
{
    const Shape *shape = &access->region.buffer->shape;
    for (const Subscript *at = access->at; at < access->at + shape->rank; at++)
        if ((!subscript_is_linear(nest, at) && subscript_loop(nest, at) == loop) ||
            (at->value >= 0 && nest->varies[at->value] >> loop & 1))
            return false;
    *elements = access_linear_step(nest, access, shape, loop);
    return true;
}

int64_t access_fixed_position(const Nest *nest, const Access *access, int axis)
{
    const Region *region = &access->region;
    return (region->moves && region->moves[axis] ? 0 : region->box[axis].lo) +
           (subscript_is_linear(nest, &access->at[axis]) ? access->at[axis].offset : 0);
}

bool access_is_aligned(const Nest *nest, const Access *access, int lanes)
{
    const Region *region = &access->region;
    const Shape *shape = &region->buffer->shape;
    int64_t step, start = 0;
    if (type_part_count(region->buffer->type) > 1 || !access_step(nest, access, nest->x, &step) || step != 1)
        return false;
    for (int loop = 0; loop < nest->x; loop++)
        if (access_linear_step(nest, access, shape, loop) % lanes != 0)
            return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        start += access_fixed_position(nest, access, axis) * shape_stride(shape, axis);
        if ((!subscript_is_linear(nest, &access->at[axis]) || access->at[axis].value >= 0 ||
             (region->moves && region->moves[axis])) &&
            shape_stride(shape, axis) % lanes != 0)
            return false;
    }
    return start % lanes == 0;
}

bool access_is_gathered(const Nest *nest, const Access *access)
{
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++)
        if (at->value >= 0 && nest->varies[at->value] >> nest->x & 1)
            return true;
    return false;
}

bool nest_is_aligned(const Nest *nest, int lanes, bool borders)
{
    const Stage *stage = nest->stage;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        int64_t step;
        bool excused = i < stage->read_count && !access_step(nest, access, nest->x, &step) &&
                       (borders || access_is_gathered(nest, access));
        if (access_loops(nest, access) >> nest->x & 1 && !excused && !access_is_aligned(nest, access, lanes))
            return false;
    }
    return true;
}

Span nest_inner_span(const Nest *nest)
{
    Span span = {0, nest->extents[nest->x]};
    for (const Access *read = nest->stage->reads; read < nest->stage->reads + nest->stage->read_count;
         read++) {
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
            const Subscript *at = &read->at[axis];
            if (at->value >= 0 || at->border == BORDER_NONE || subscript_loop(nest, at) != nest->x)
                continue;
            /* Solves 0 <= scale * x + offset <= last for x. */
            int64_t last = read->region.box[axis].hi - read->region.box[axis].lo - 1;
            int64_t low = (at->scale > 0 ? 0 : last) - at->offset,
                    high = (at->scale > 0 ? last : 0) - at->offset;
            span = (Span){MAX(span.lo, (int64_t)-wide_floor_div(-low, at->scale)),
                          MIN(span.hi, (int64_t)wide_floor_div(high, at->scale) + 1)};
        }
    }
    return span;
}
