/* Between positions and subscripts: the straight line in a position, the box that it touches, and its
 * border. */
#include "ir/linear.h"

/* The positions that are read when those from `least` to `most` are asked for. */
static Span touched(Border border, Wide least, Wide most, int64_t extent)
{
    Wide last = extent - 1;
    if (border == BORDER_ZERO)
        return (Span){(int64_t)CLAMP(least, 0, extent), (int64_t)CLAMP(most + 1, 0, extent)};
    if (border == BORDER_REFLECT || border == BORDER_MIRROR) {
        Wide edge = border == BORDER_REFLECT, low = MIN(least, 2 * last + edge - most);
        most = MAX(most, -least - edge);
        least = low;
    }
    if (border == BORDER_WRAP || extent == 0)
        return (Span){0, extent};
    return (Span){(int64_t)CLAMP(least, 0, last), (int64_t)CLAMP(most, 0, last) + 1};
}

void read_subscript(Code *code, Read *read, int axis, Term *position, int64_t offset, Border border)
{
    Region *region = &read->region;
    Span box = region->box[axis];
    Subscript *at = &read->at[axis];
    Wide least = position->least + offset, most = position->most + offset;
    Linear sum = {.constant = offset};
    Term *rest = position;
    *at = (Subscript){.axis = -1, .offset = offset};

    /* In x + t the line is kept apart, so that neighbours are still known to be neighbours. */
    if (linear_add(&sum, 1, position)) {
        Wide low, high;
        linear_range(&sum, &low, &high);
        least = MAX(least, low);
        most = MIN(most, high);
        Term *index = linear_take_index(&sum, &at->scale);
        at->axis = index ? index->axis : -1;
        at->offset = sum.constant;
        rest = linear_rest(code, &sum);
    }
    if (rest && rest->most > INT64_MAX)
        rest = term_convert(code, rest, SCALAR_LONG);
    read->values[axis] =
        rest ? term_cast(code, rest, rest->type <= SCALAR_INT ? SCALAR_INT : SCALAR_LONG) : NULL;
    int64_t extent = box.hi - box.lo;
    if (at->axis < 0 && !rest && border == BORDER_WRAP && extent > 0)
        least = most = at->offset = (at->offset % extent + extent) % extent;
    at->border = least >= 0 && most < box.hi - box.lo ? BORDER_NONE : border;

    if (!region->moves || !region->moves[axis]) {
        Span *reach = ARENA_COPY(code->arena, Span, region->reach, region->buffer->shape.rank);
        Span used = touched(at->border, least, most, box.hi - box.lo);
        int64_t lo = MAX(box.lo + used.lo, reach[axis].lo);
        reach[axis] = (Span){lo, MAX(MIN(box.lo + used.hi, reach[axis].hi), lo)};
        region->reach = reach;
    }
}

const Read *code_access(Code *code, const Region *region, Term *const *positions, const Border *borders)
{
    Read read = {*region};
    for (int axis = 0; axis < region->buffer->shape.rank; axis++)
        read_subscript(code, &read, axis, positions ? positions[axis] : term_axis(code, axis), 0,
                       borders ? borders[axis] : BORDER_NONE);
    return read_intern(code, &read);
}

Term *term_read(Code *code, const Region *region, Term *const *positions, const Border *borders, Part part)
{
    return term_load(code, code_access(code, region, positions, borders), part);
}

Term *read_position(Code *code, const Read *read, int axis)
{
    const Subscript *at = &read->at[axis];
    Term *rest = read->values[axis];
    return term_plus(code, at->axis < 0 ? rest : term_sum(code, rest, at->scale, term_axis(code, at->axis)),
                     at->offset);
}

/* An operation on a position and a size, in int where both fit. */
static Term *with_size(Code *code, Op op, Term *position, int64_t size)
{
    return term_binary(code, op, position, term_size(code, size));
}

Term *read_source(Code *code, const Read *read, int axis, Term **inside)
{
    Border border = read->at[axis].border;
    Term *position = read_position(code, read, axis);
    int64_t extent = read->region.box[axis].hi - read->region.box[axis].lo;
    if (border == BORDER_NONE)
        return position;
    if (border == BORDER_ZERO) {
        Term *within = term_binary(code, OP_AND, term_binary(code, OP_LE, term_size(code, 0), position),
                                   with_size(code, OP_LT, position, extent));
        *inside = *inside ? term_binary(code, OP_AND, *inside, within) : within;
    }
    if (border == BORDER_CLAMP || border == BORDER_ZERO)
        return with_size(code, OP_MIN, with_size(code, OP_MAX, position, 0), extent - 1);
    int64_t period = border == BORDER_WRAP      ? extent
                     : border == BORDER_REFLECT ? 2 * extent
                                                : MAX(2 * extent - 2, 1);
    position = with_size(code, OP_MOD, position, period);
    if (border == BORDER_WRAP)
        return position;
    Term *back = term_sum(code, term_size(code, period - (border == BORDER_REFLECT)), -1, position);
    return term_binary(code, OP_MIN, position, back);
}
