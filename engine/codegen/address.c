#include "codegen/writer.h"

#include <inttypes.h>

enum {
    /* Steps up to this belong to a pattern of access, not to a size, and are written into the
       text. */
    LITERAL_STEP = 4,
    /* A buffer read in more places than this would take too many parameters with a start for each. */
    FEW_ACCESSES = 8,
};

static int loop_at(const Writer *writer, const Subscript *at)
{
    return at->axis < 0 ? -1 : writer->loop_of[at->axis];
}

/* Whether the position is its terms' plain sum, with no border to apply. */
static bool is_linear(const Writer *writer, const Subscript *at)
{
    return at->border == BORDER_NONE || (at->value < 0 && writer->inside && loop_at(writer, at) == writer->x);
}

/* In elements. */
static int64_t stride_of(const Buffer *buffer, int axis)
{
    int64_t stride = 1;
    while (++axis < buffer->shape.rank)
        stride *= buffer->shape.dims[axis];
    return stride;
}

static int pointer_for(const Writer *writer, const Buffer *buffer)
{
    int index = 0;
    while (writer->work.pointers[index].buffer != buffer)
        index++;
    return index;
}

/* The part of a position along a buffer's axis that is the same at every point and step. */
static int64_t fixed_position(const Writer *writer, const Access *access, int axis)
{
    const Region *region = &access->region;
    return (region->moves && region->moves[axis] ? 0 : region->box[axis].lo) +
           (is_linear(writer, &access->at[axis]) ? access->at[axis].offset : 0);
}

static int64_t fixed_start(const Writer *writer, const Access *access)
{
    const Buffer *buffer = access->region.buffer;
    int64_t start = -writer->work.pointers[pointer_for(writer, buffer)].first;
    for (int axis = 0; axis < buffer->shape.rank; axis++)
        start += fixed_position(writer, access, axis) * stride_of(buffer, axis);
    return start;
}

static int64_t linear_step(const Writer *writer, const Access *access, int loop)
{
    int64_t step = 0;
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        if (is_linear(writer, at) && loop_at(writer, at) == loop && writer->innermost[at->axis])
            step += at->scale * stride_of(access->region.buffer, axis);
    }
    return step;
}

bool access_step(const Writer *writer, const Access *access, int loop, int64_t *elements)
{
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++)
        if ((!is_linear(writer, at) && loop_at(writer, at) == loop) ||
            (at->value >= 0 && writer->varies[at->value] >> loop & 1))
            return false;
    *elements = linear_step(writer, access, loop);
    return true;
}

bool access_is_aligned(const Writer *writer, const Access *access, int lanes)
{
    const Region *region = &access->region;
    int64_t step;
    if (type_part_count(region->buffer->type) > 1 || !access_step(writer, access, writer->x, &step) ||
        step != 1 || fixed_start(writer, access) % lanes != 0)
        return false;
    for (int loop = 0; loop < writer->x; loop++)
        if (linear_step(writer, access, loop) % lanes != 0)
            return false;
    for (int axis = 0; axis < region->buffer->shape.rank; axis++)
        if ((!is_linear(writer, &access->at[axis]) || access->at[axis].value >= 0 ||
             (region->moves && region->moves[axis])) &&
            stride_of(region->buffer, axis) % lanes != 0)
            return false;
    return true;
}

bool accesses_are_aligned(const Writer *writer, int lanes)
{
    const Stage *stage = writer->stage;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        int64_t step;
        bool gathers = i < stage->read_count && !access_step(writer, access, writer->x, &step);
        if (access_varies(writer, access) >> writer->x & 1 && !gathers &&
            !access_is_aligned(writer, access, lanes))
            return false;
    }
    return true;
}

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

Span inner_span(const Writer *writer)
{
    Span span = {0, writer->extents[writer->x]};
    for (const Access *read = writer->stage->reads; read < writer->stage->reads + writer->stage->read_count;
         read++) {
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
            const Subscript *at = &read->at[axis];
            if (at->value >= 0 || at->border == BORDER_NONE || loop_at(writer, at) != writer->x ||
                at->scale == 0)
                continue;
            /* Solves 0 <= scale * x + offset <= last for x. */
            int64_t last = read->region.box[axis].hi - read->region.box[axis].lo - 1;
            int64_t low = (at->scale > 0 ? 0 : last) - at->offset,
                    high = (at->scale > 0 ? last : 0) - at->offset;
            span = (Span){MAX(span.lo, -floor_div(-low, at->scale)),
                          MIN(span.hi, floor_div(high, at->scale) + 1)};
        }
    }
    return span;
}

const char *border_text(Writer *writer, Border border, const char *position, const char *extent, Scalar type,
                        int lanes, bool near)
{
    const char *name = lanes_type(type, lanes), *zero = text(writer, "(%s)(0)", name), *p = position;
    const char *n = text(writer, "(%s)(%s)", name, extent),
               *last = text(writer, "(%s)(%s - 1)", name, extent);
    if (border == BORDER_NONE)
        return p;
    if (border == BORDER_CLAMP || border == BORDER_ZERO)
        return define(writer, name,
                      text(writer, "%s < %s ? %s : %s > %s ? %s : %s", p, zero, zero, p, last, last, p));
    const char *period = border == BORDER_WRAP ? n
                         : border == BORDER_REFLECT
                             ? text(writer, "(%s)(2 * %s)", name, extent)
                             : text(writer, "(%s)(%s > 1 ? 2 * %s - 2 : 1)", name, extent, extent);
    if (!near)
        p = define(writer, name, text(writer, "%s %% %s", p, period));
    p = define(writer, name, text(writer, "%s < %s ? %s + %s : %s", p, zero, p, period, p));
    const char *folded = border == BORDER_WRAP
                             ? text(writer, "%s - %s", p, n)
                             : text(writer, "%s - %s%s", period, p, border == BORDER_REFLECT ? " - 1" : "");
    return define(writer, name, text(writer, "%s >= %s ? %s : %s", p, n, folded, p));
}

static const char *step_text(Writer *writer, int64_t step)
{
    return ABS(step) <= LITERAL_STEP ? text(writer, "%" PRId64, step) : size_arg(writer, "step", step);
}

static const char *plus(Writer *writer, const char *sum, const char *term, int64_t step)
{
    term = step == 1 ? term : text(writer, "%s * %s", term, step_text(writer, step));
    return sum ? text(writer, "%s + %s", sum, term) : term;
}

/* Accesses of one buffer that lie close together share a parameter for their start. */
static const char *start_text(Writer *writer, const Access *access, int64_t scale)
{
    const Stage *stage = writer->stage;
    const Buffer *buffer = access->region.buffer;
    const Access *first = NULL;
    int count = 0;
    for (int i = stage->read_count + stage->write_count; i-- > 0;) {
        if (stage_access(stage, i)->region.buffer == buffer) {
            first = stage_access(stage, i);
            count++;
        }
    }
    for (int axis = 0; axis < buffer->shape.rank && count <= FEW_ACCESSES; axis++)
        if (ABS(fixed_position(writer, access, axis) - fixed_position(writer, first, axis)) > LITERAL_STEP)
            first = access;
    const char *meaning = text(writer, "start %d", pointer_for(writer, buffer));
    const char *sum = size_arg(writer, meaning, fixed_start(writer, first) * scale);
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        int64_t distance = fixed_position(writer, access, axis) - fixed_position(writer, first, axis);
        if (distance != 0)
            sum = plus(writer, sum, text(writer, "%" PRId64, distance), stride_of(buffer, axis) * scale);
    }
    return sum;
}

static const char *to_type(Writer *writer, const char *value, Scalar from, Scalar to, int lanes)
{
    return from == to ? value : text(writer, "convert_%s(%s)", lanes_type(to, lanes), value);
}

/* The position of a subscript that is not linear, inside its box, in the index type. Sets *lanes. */
static const char *position_text(Writer *writer, const Subscript *at, int64_t extent, Address *address,
                                 int *lanes)
{
    int loop = loop_at(writer, at);
    bool vector =
        (loop == writer->x && writer->lanes > 1) || (at->value >= 0 && value_is_vector(writer, at->value));
    *lanes = vector ? writer->lanes : 1;
    Scalar held = at->value < 0 ? writer->index : writer->stage->code[at->value].type;
    Scalar type = scalar_size(held) > sizeof(int32_t) ? SCALAR_LONG : writer->index;
    const char *name = lanes_type(type, *lanes);

    const char *sum = ABS(at->offset) <= LITERAL_OFFSET ? text(writer, "%" PRId64, at->offset)
                                                        : size_arg(writer, "offset", at->offset);
    if (loop >= 0)
        sum = plus(writer, sum, loop == writer->x ? x_lanes(writer) : loop_name(writer, loop), at->scale);
    bool sum_is_vector = vector && loop == writer->x;
    sum =
        text(writer, "(%s)(%s)", name, to_type(writer, sum, writer->index, type, sum_is_vector ? *lanes : 1));
    if (at->value >= 0) {
        const char *value = to_type(writer, value_text(writer, at->value, vector), held, type, *lanes);
        sum = loop < 0 && at->offset == 0 ? value : sum_text(writer, type, *lanes, sum, value);
    }
    const char *position = define(writer, name, sum), *n = size_arg(writer, "extent", extent);

    if (at->border == BORDER_ZERO) {
        const char *within =
            text(writer, "(%s >= (%s)(0)) & (%s < (%s)(%s))", position, name, position, name, n);
        within = to_type(writer, within, vector ? type : SCALAR_INT, SCALAR_INT, *lanes);
        const char **present = vector ? &address->lanes_present : &address->present;
        *present = *present ? text(writer, "%s & %s", *present, within) : within;
    }
    int64_t travel = loop < 0 ? 0 : at->scale * (writer->extents[loop] - 1);
    bool near = at->value < 0 && at->offset + MIN(travel, 0) > -extent &&
                at->offset + MAX(travel, 0) < 2 * extent - 1;
    return to_type(writer, border_text(writer, at->border, position, n, type, *lanes, near), type,
                   writer->index, *lanes);
}

Address address_of(Writer *writer, const Access *access, Scalar type, int offset)
{
    const Region *region = &access->region;
    const Buffer *buffer = region->buffer;
    int64_t size = (int64_t)scalar_size(type), scale = (int64_t)type_size(buffer->type) / size;
    int index = pointer_for(writer, buffer);
    Address address = {text(writer, "p%d", index),
                       .start = fixed_start(writer, access) * scale + offset / size,
                       .step = linear_step(writer, access, writer->x) * scale};
    if (type != type_part(buffer->type, 0).scalar)
        address.pointer =
            text(writer, "((global %s%s *)p%d)", writer->work.pointers[index].written ? "" : "const ",
                 scalar_name(type), index);

    const char *sum = start_text(writer, access, scale), *by_lane = NULL;
    if (offset != 0)
        sum = text(writer, "%s + %" PRId64, sum, offset / size);
    for (int loop = 0; loop < writer->x; loop++)
        if (linear_step(writer, access, loop) != 0)
            sum = plus(writer, sum, loop_name(writer, loop), linear_step(writer, access, loop) * scale);
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        int64_t stride = stride_of(buffer, axis) * scale;
        if (region->moves && region->moves[axis])
            sum = plus(writer, sum,
                       uniform(writer, "move", writer->index, (Quantity){.formula = region->moves[axis]}),
                       stride);
        const Subscript *at = &access->at[axis];
        if (is_linear(writer, at) && at->value < 0)
            continue;
        int lanes = at->value >= 0 && value_is_vector(writer, at->value) ? writer->lanes : 1;
        const char *position =
            is_linear(writer, at)
                ? to_type(writer, value_text(writer, at->value, false), writer->stage->code[at->value].type,
                          writer->index, lanes)
                : position_text(writer, at, region->box[axis].hi - region->box[axis].lo, &address, &lanes);
        const char **part = lanes > 1 ? &by_lane : &sum;
        *part = plus(writer, *part, position, stride);
    }

    address.pointer = text(writer, "(%s + (%s))", address.pointer, sum);
    bool spread = writer->lanes > 1 && writer->layout == LANES_SPREAD;
    if (address.step != 0 && (by_lane || spread))
        by_lane = plus(writer, by_lane, x_lanes(writer), address.step);
    else if (address.step != 0)
        address.pointer = text(writer, "(%s + %s)", address.pointer, plus(writer, NULL, "x", address.step));
    if (by_lane)
        address.lanes = define(writer, lanes_type(writer->index, writer->lanes), by_lane);
    address.step_text = step_text(writer, address.step);
    return address;
}
