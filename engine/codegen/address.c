/* Where an access points: its start, its steps along the loops, and its borders. */
#include "codegen/writer.h"
#include "ir/function.h"

#include <inttypes.h>

enum {
    /* Steps up to this belong to a pattern of access, not to a size, and are written into the
       text. */
    LITERAL_STEP = 4,
    /* A buffer read in more places than this would take too many parameters with a start for each. */
    FEW_ACCESSES = 8,
    NEAR_START = 8,
};

static const Array *array_of(const Writer *writer, const Buffer *buffer)
{
    const Array *array = (const Array *)writer->arrays->data;
    while (array->buffer != buffer)
        array++;
    return array;
}

static int64_t fixed_start(const Writer *writer, const Access *access)
{
    const Array *array = array_of(writer, access->region.buffer);
    int64_t start = -array->first;
    for (int axis = 0; axis < array->layout->rank; axis++)
        start += access_fixed_position(&writer->at.nest, access, axis) * shape_stride(array->layout, axis);
    return start;
}

bool access_starts_aligned(const Writer *writer, const Access *access, Scalar type, int offset, int count)
{
    const Region *region = &access->region;
    const Array *array = array_of(writer, region->buffer);
    int64_t size = (int64_t)scalar_size(type), scale = (int64_t)type_size(region->buffer->type) / size;
    bool aligned = !array->origin && array->first * scale % count == 0 &&
                   (fixed_start(writer, access) * scale + offset / size) % count == 0;
    for (int axis = 0; aligned && axis < array->layout->rank; axis++) {
        const Subscript *at = &access->at[axis];
        int64_t stride = shape_stride(array->layout, axis) * scale;
        bool anywhere = at->border != BORDER_NONE || (region->moves && region->moves[axis]);
        aligned = stride % count == 0 ||
                  (!anywhere && (at->axis < 0 || at->scale * stride % count == 0) &&
                   (at->value < 0 ||
                    stage_known_factor(writer->at.nest.stage, at->value, -1, count) * stride % count == 0));
    }
    return aligned;
}

const char *border_text(Writer *writer, Border border, const char *position, const char *extent, Scalar type,
                        int lanes, bool near)
{
    const char *name = lanes_type(type, lanes), *zero = text(writer, "(%s)(0)", name), *p = position;
    const char *n = text(writer, "(%s)(%s)", name, extent),
               *last = text(writer, "(%s)(%s - 1)", name, extent);
    if (border == BORDER_NONE)
        return p;
    if (border <= BORDER_ZERO && !writer->target->cpu)
        return define(writer, name, text(writer, "min(max((%s)(%s), %s), %s)", name, p, zero, last));
    if (border == BORDER_CLAMP || border == BORDER_ZERO)
        return define(writer, name,
                      text(writer, "%s < %s ? %s : %s > %s ? %s : %s", p, zero, zero, p, last, last, p));
    const char *period = border == BORDER_WRAP ? n
                         : border == BORDER_REFLECT
                             ? text(writer, "(%s)(2 * %s)", name, extent)
                             : text(writer, "(%s)(%s > 1 ? 2 * %s - 2 : 1)", name, extent, extent);
    const char *laps = near ? NULL : vector_quotient(writer, type, lanes, p, period, false);
    if (!near)
        p = define(writer, name,
                   laps ? text(writer, "%s - %s * %s", p, laps, period)
                        : text(writer, "%s %% %s", p, period));
    p = define(writer, name, text(writer, "%s < %s ? %s + %s : %s", p, zero, p, period, p));
    const char *folded = border == BORDER_WRAP
                             ? text(writer, "%s - %s", p, n)
                             : text(writer, "%s - %s%s", period, p, border == BORDER_REFLECT ? " - 1" : "");
    return define(writer, name, text(writer, "%s >= %s ? %s : %s", p, n, folded, p));
}

/* The steps of a tile's own array are the same at every size. */
static const char *step_text(Writer *writer, const Array *array, int64_t step)
{
    int64_t longest = MAX(LITERAL_STEP, writer->schedule->cell);
    return ABS(step) <= longest || (array && array->origin) ? number(writer, step)
                                                            : size_arg(writer, "step", step);
}

static const char *plus(Writer *writer, const Array *array, const char *sum, const char *term, int64_t step)
{
    term = step == 1 ? term : text(writer, "%s * %s", term, step_text(writer, array, step));
    return sum ? text(writer, "%s + %s", sum, term) : term;
}

/* Accesses of one buffer that lie close together share a parameter for their start. The rest of the way is in
 * whole rows, which go to *rows, and in *distance, which is a constant. */
static const char *start_text(Writer *writer, const Access *access, int64_t scale, const char **rows,
                              int64_t *distance)
{
    const Nest *nest = &writer->at.nest;
    const Buffer *buffer = access->region.buffer;
    const Array *array = array_of(writer, buffer);
    const Access *first = NULL;
    int count = 0;
    if (array->origin) {
        *distance += fixed_start(writer, access) * scale;
        return text(writer, "-%s * %" PRId64, array->origin, scale);
    }
    for (int i = nest->stage->read_count + nest->stage->write_count; i-- > 0;) {
        if (stage_access(nest->stage, i)->region.buffer == buffer) {
            first = stage_access(nest->stage, i);
            count++;
        }
    }
    for (int axis = 0; axis < buffer->shape.rank && count <= FEW_ACCESSES; axis++)
        if (ABS(access_fixed_position(nest, access, axis) - access_fixed_position(nest, first, axis)) >
            NEAR_START)
            first = access;
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        int64_t apart = access_fixed_position(nest, access, axis) - access_fixed_position(nest, first, axis);
        int64_t stride = shape_stride(array->layout, axis) * scale;
        if (stride <= LITERAL_STEP)
            *distance += apart * stride;
        else if (apart != 0)
            *rows = plus(writer, array, *rows, number(writer, apart), stride);
    }
    return size_arg(writer, text(writer, "start %s", array->name), fixed_start(writer, first) * scale);
}

static const char *to_type(Writer *writer, const char *value, Scalar from, Scalar to, int lanes)
{
    return from == to ? value : text(writer, "convert_%s(%s)", lanes_type(to, lanes), value);
}

Position subscript_position(Writer *writer, const Subscript *at)
{
    int loop = subscript_loop(&writer->at.nest, at);
    bool vector = (loop == writer->at.nest.x && writer->at.lanes > 1) ||
                  (at->value >= 0 && value_is_vector(writer, at->value));
    int lanes = vector ? writer->at.lanes : 1;
    Scalar held = at->value < 0 ? writer->index : instr_at(writer, at->value)->type;
    Scalar type = scalar_size(held) > sizeof(int32_t) ? SCALAR_LONG : writer->index;
    const char *name = lanes_type(type, lanes);

    const char *sum = ABS(at->offset) <= LITERAL_OFFSET ? text(writer, "%" PRId64, at->offset)
                                                        : size_arg(writer, "offset", at->offset);
    if (loop >= 0)
        sum = plus(writer, NULL, sum, loop == writer->at.nest.x ? x_lanes(writer) : loop_name(writer, loop),
                   at->scale);
    bool sum_is_vector = vector && loop == writer->at.nest.x;
    sum =
        text(writer, "(%s)(%s)", name, to_type(writer, sum, writer->index, type, sum_is_vector ? lanes : 1));
    if (at->value >= 0) {
        const char *value = to_type(writer, value_text(writer, at->value, vector), held, type, lanes);
        sum = loop < 0 && at->offset == 0 ? value : sum_text(writer, type, lanes, sum, value);
    }
    return (Position){define(writer, name, sum), type, lanes};
}

/* The position of a subscript that is not linear, inside its box, in the index type. Sets *lanes. */
static const char *position_text(Writer *writer, const Subscript *at, int64_t extent, bool guarded,
                                 Address *address, int *lanes)
{
    Position asked = subscript_position(writer, at);
    Scalar type = asked.type;
    int loop = subscript_loop(&writer->at.nest, at);
    bool vector = (*lanes = asked.lanes) > 1;
    const char *position = asked.text, *name = lanes_type(type, *lanes),
               *n = size_arg(writer, "extent", extent);

    const char *within = text(writer, "(as_u%1$s(%2$s) < (u%1$s)(%3$s))", name, position, n);
    if (at->border == BORDER_ZERO) {
        within = to_type(writer, within, vector ? type : SCALAR_INT, SCALAR_INT, *lanes);
        const char **present = vector ? &address->lanes_present : &address->present;
        *present = *present ? text(writer, "%s & %s", *present, within) : within;
    }
    if (at->border == BORDER_ZERO && guarded)
        return to_type(writer, position, type, writer->index, 1);
    /* A position from data is seldom outside, and a branch that is foreseen costs a CPU less than a clamp. */
    if (at->border == BORDER_CLAMP && writer->target->cpu && writer->at.lanes == 1 && at->value >= 0)
        return to_type(
            writer,
            define(writer, name,
                   text(writer, "RARELY(!%s) ? (%s < 0 ? 0 : %s - 1) : %s", within, position, n, position)),
            type, writer->index, 1);
    int64_t travel = loop < 0 ? 0 : at->scale * (writer->at.nest.extents[loop] - 1);
    const Instr *rest = at->value < 0 ? &(Instr){0} : instr_at(writer, at->value);
    bool near = (Wide)rest->least + at->offset + MIN(travel, 0) > -extent &&
                (Wide)rest->most + at->offset + MAX(travel, 0) < 2 * extent - 1;
    bool masks = writer->target->cpu && at->border == BORDER_WRAP && !near && (extent & (extent - 1)) == 0;
    return to_type(writer,
                   masks ? define(writer, name, text(writer, "%s & (%s)(%s - 1)", position, name, n))
                         : border_text(writer, at->border, position, n, type, *lanes, near),
                   type, writer->index, *lanes);
}

static Address locate(Writer *writer, const Access *access, Scalar type, int offset, bool guarded)
{
    const Nest *nest = &writer->at.nest;
    const Region *region = &access->region;
    const Buffer *buffer = region->buffer;
    Address address;
    if (writer->locate && writer->locate(writer, access, &address))
        return address;
    const Array *array = array_of(writer, buffer);
    int64_t size = (int64_t)scalar_size(type), scale = (int64_t)type_size(buffer->type) / size;
    address =
        (Address){array->name, array->space, .start = fixed_start(writer, access) * scale + offset / size,
                  .step = access_linear_step(nest, access, array->layout, nest->x) * scale};
    if (type != type_part(buffer->type, 0).scalar)
        address.pointer = text(writer, "((%s %s%s *)%s)", array->space, array->written ? "" : "const ",
                               scalar_name(type), array->name);

    int64_t distance = offset / size;
    const char *rows = NULL, *by_lane = NULL, *sum = start_text(writer, access, scale, &rows, &distance);
    for (int loop = 0; loop < nest->x; loop++) {
        int64_t step = access_linear_step(nest, access, array->layout, loop);
        sum = step == 0 ? sum : plus(writer, array, sum, loop_name(writer, loop), step * scale);
    }
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        int64_t stride = shape_stride(array->layout, axis) * scale;
        if (region->moves && region->moves[axis])
            sum = plus(writer, array, sum,
                       uniform(writer, "move", writer->index, (Quantity){.formula = region->moves[axis]}),
                       stride);
        const Subscript *at = &access->at[axis];
        bool linear = subscript_is_linear(nest, at);
        if (linear && at->value < 0)
            continue;
        int lanes = at->value >= 0 && value_is_vector(writer, at->value) ? writer->at.lanes : 1;
        const char *position = linear ? to_type(writer, value_text(writer, at->value, false),
                                                instr_at(writer, at->value)->type, writer->index, lanes)
                                      : position_text(writer, at, region->box[axis].hi - region->box[axis].lo,
                                                      guarded, &address, &lanes);
        /* Neighbouring taps then differ by a constant. */
        if (guarded && at->border == BORDER_ZERO && at->axis < 0 && at->value >= 0 && stride == 1 &&
            instr_at(writer, at->value)->type == SCALAR_INT && ABS(at->offset) <= LITERAL_OFFSET &&
            (Wide)instr_at(writer, at->value)->most + at->offset <= INT32_MAX &&
            (Wide)instr_at(writer, at->value)->least + at->offset >= INT32_MIN) {
            position = value_text(writer, at->value, false);
            distance += at->offset;
        }
        const char **part = lanes > 1 ? &by_lane : &sum;
        *part = plus(writer, array, *part, position, stride);
    }

    bool spread = writer->at.lanes > 1 && writer->at.layout == LANES_SPREAD;
    const char *along = NULL;
    if (address.step != 0 && (by_lane || spread))
        by_lane = plus(writer, array, by_lane, x_lanes(writer), address.step);
    else if (address.step != 0)
        along = plus(writer, array, NULL, "x", address.step);
    /* What is added in 64 bits can become part of an instruction's address, so that neighbours share a
     * register. */
    const char *parts[] = {rows, along, distance ? number(writer, distance) : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i])
            sum =
                text(writer, writer->target->cpu || i == 2 ? "(long)(%s) + (%s)" : "%s + %s", sum, parts[i]);
    address.pointer = text(writer, "(%s + (%s))", address.pointer, sum);
    if (by_lane)
        address.lanes = define(writer, lanes_type(writer->index, writer->at.lanes), by_lane);
    address.step_text = step_text(writer, array, address.step);
    return address;
}

Address address_of(Writer *writer, const Access *access, Scalar type, int offset)
{
    return locate(writer, access, type, offset, false);
}

Address address_if_present(Writer *writer, const Access *access, Scalar type, int offset)
{
    return locate(writer, access, type, offset, true);
}
