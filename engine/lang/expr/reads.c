/* How a map reads arrays: by broadcasting, or at subscripts. */
#include "lang/expr/body.h"

#include <inttypes.h>
#include <string.h>

static bool load(Body *body, const Read *read, Value *value)
{
    const Expr *field = value->field;
    Type type = read->region.buffer->type;
    *value = value_new(body, type);
    for (int i = 0, count = type_part_count(type); i < count; i++)
        value->parts[i] = term_load(&body->code, read, type_part(type, i));
    return !field || value_pick(body, field, value);
}

static Read start_read(const Region *region)
{
    Read read = {*region};
    for (int axis = 0; axis < MAX_RANK; axis++)
        read.at[axis].axis = -1;
    return read;
}

static bool broadcast(Body *body, const Region *region, Where where)
{
    Shape shape = region_shape(region), joint = shape.rank > body->domain.rank ? shape : body->domain;
    const Shape *shorter = shape.rank > body->domain.rank ? &body->domain : &shape;
    bool fits = true;
    for (int axis = 0; axis < shorter->rank; axis++) {
        int64_t extent = shorter->dims[axis], *both = &joint.dims[joint.rank - shorter->rank + axis];
        fits &= extent == *both || extent == 1 || *both == 1;
        *both = *both == 1 ? extent : *both;
    }
    Context *context = body->context;
    if (!fits)
        return REFUSE(context, where,
                      "'%s' has the shape %s, which does not broadcast with %s\nshapes are matched from "
                      "their last axis; a[:, None] adds an axis",
                      context_keep(context, region_text(region)), context_shape_text(context, shape),
                      context_shape_text(context, body->domain));
    body->domain = joint;
    return context_check_size(context, where, &joint, 1);
}

static bool refuse_rank(Body *body, const Region *region, int given, Where where)
{
    return REFUSE(body->context, where,
                  "'%s' has the shape %s, so it needs %d subscript%s, not %d\nin a map with index, every "
                  "array is subscripted along all its axes",
                  region->buffer->name, context_shape_text(body->context, region_shape(region)), region->rank,
                  region->rank == 1 ? "" : "s", given);
}

bool read_whole(Body *body, Where where, Value *value)
{
    if (value->parts)
        return true;
    if (body->indices && value->region.rank > 0)
        return refuse_rank(body, &value->region, 0, where);
    Read read = start_read(&value->region);
    read.broadcast = !body->indices;
    return (body->indices || broadcast(body, &read.region, where)) && load(body, &read, value);
}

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

static bool is_line(const Term *term)
{
    return term->along >= 0 && !term->known;
}

/* Reads axis `i` of the region at position + offset. */
static void subscript(Body *body, Read *read, int i, Term *position, int64_t offset)
{
    Region *region = &read->region;
    int8_t axis = region->axes[i];
    if (axis < 0)
        return;
    Wide least = position->least + offset, most = position->most + offset;
    Span box = region->box[axis];
    Subscript *at = &read->at[axis];
    *at = (Subscript){.axis = -1,
                      .offset = offset,
                      .border = least >= 0 && most < box.hi - box.lo ? BORDER_NONE : body->border};

    /* In x + t the line is kept apart, so that neighbours are still known to be neighbours. */
    const Term *line = is_line(position) ? position : NULL;
    Term *rest = line ? NULL : position;
    for (int side = 0; side < 2 && !line && position->op == OP_ADD; side++) {
        Term *a = position->args[side], *b = position->args[1 - side];
        if (is_line(a) && a->least + b->least == position->least && a->most + b->most == position->most) {
            line = a;
            rest = b;
        }
    }
    if (line)
        *at = (Subscript){line->along, 0, line->scale, line->shift + offset, at->border};
    if (rest && rest->most > INT64_MAX)
        rest = term_convert(&body->code, rest, SCALAR_LONG);
    if (rest)
        read->values[axis] =
            term_cast(&body->code, rest, rest->type <= SCALAR_INT ? SCALAR_INT : SCALAR_LONG);

    if (!region->moves || !region->moves[axis]) {
        Span *reach = ARENA_COPY(body->context->arena, Span, region->reach, region->buffer->shape.rank);
        Span used = touched(at->border, least, most, box.hi - box.lo);
        reach[axis] = (Span){box.lo + used.lo, box.lo + used.hi};
        region->reach = reach;
    }
}

static bool compile_position(Body *body, const Expr *expr, Term **position)
{
    Value value;
    bool was_subscripting = body->subscripting, was_positioning = body->positioning;
    body->subscripting = body->positioning = true;
    bool ok = body_value(body, expr, &value);
    body->subscripting = was_subscripting;
    body->positioning = was_positioning;
    if (!ok)
        return false;
    *position = value.parts[0];
    return (type_is_scalar(value.type) && value.count == 1 && !scalar_is_float(value.type.scalar)) ||
           REFUSE(body->context, expr->where,
                  "a subscript must be an integer, but this is a %s\ndivide with //, convert with int(x), or "
                  "interpolate with sample(a, y, x)",
                  type_name(value.type));
}

static bool refuse_outside(Body *body, const Expr *expr, Number index, const char *what, int64_t extent)
{
    char digits[NUMBER_TEXT_SIZE];
    return REFUSE(body->context, expr->where, "the subscript %s is outside %s, which has size %" PRId64 "%s",
                  number_text(index, SCALAR_LONG, digits), what, extent,
                  number_wide(index) < 0 ? "\nin a map with index, a subscript is never counted from the end"
                                         : "");
}

/* A subscript that is the same all over the domain narrows the region itself, and then *position is NULL. */
static bool narrow(Body *body, const Expr *expr, int i, Region *region, Term **position)
{
    Context *context = body->context, quiet = *context;
    Cut cut = {.length = 1};
    int64_t extent = region_shape(region).dims[i];
    if ((*position)->known) {
        Number index = (*position)->value.number;
        if (number_wide(index) < 0 || number_wide(index) >= extent)
            return refuse_outside(body, expr, index,
                                  arena_printf(context->scratch, "axis %d of '%s'", i, region->buffer->name),
                                  extent);
        *region = region_slice(context->arena, region, i, index.i, index.i + 1);
        *position = NULL;
        return true;
    }
    quiet.error = NULL;
    quiet.probing = true;
    if (!is_line(*position) && evaluate_whole(&quiet, expr, &cut.start, &cut.starts) &&
        cut.starts.least >= 0 && cut.starts.most < extent && cut.starts.least <= cut.starts.most) {
        *region = region_cut(context->arena, region, i, &cut);
        *position = NULL;
    }
    return true;
}

static bool refuse_empty(Body *body, const Region *region, Where where)
{
    return REFUSE(body->context, where,
                  "'%s' is empty, so there is nothing to read\nwith border=\"zero\" it reads as zeros",
                  region->buffer->name);
}

static bool is_readable(const Body *body, const Region *region)
{
    return region_count(region) > 0 || body->border == BORDER_ZERO || shape_count(&body->domain) == 0;
}

/* How many subscripts are written out. A last "..." stands for the axes that the map's index leaves unnamed,
 * whose indices this puts after them. */
static bool count_subscripts(Body *body, const Expr *expr, const Region *region, Term **positions, int *count)
{
    *count = expr->count - 1 - expr_is_open(expr);
    int rest =
        expr_is_open(expr) && expr_is_open(body->indices) ? body->domain.rank - body->indices->count + 1 : 0;
    if (*count + rest != region->rank)
        return refuse_rank(body, region, *count + rest, expr->where);
    for (int i = 0, axis = body->domain.rank - rest; i < rest; i++, axis++)
        positions[*count + i] = term_index(&body->code, axis, body->domain.dims[axis], body->index_type);
    return true;
}

static bool read_element(Body *body, const Expr *expr, Value *value)
{
    Region region = value->region;
    Term *positions[MAX_RANK];
    int count;
    if (!count_subscripts(body, expr, &region, positions, &count))
        return false;
    for (int i = 0; i < count; i++)
        if (!compile_position(body, expr->args[i + 1], &positions[i]) ||
            !narrow(body, expr->args[i + 1], i, &region, &positions[i]))
            return false;
    Read read = start_read(&region);
    for (int i = 0; i < region.rank; i++)
        if (positions[i])
            subscript(body, &read, i, positions[i], 0);
    return is_readable(body, &region) ? load(body, &read, value) : refuse_empty(body, &region, expr->where);
}

/* A lane of a vector or an element of a field. A position that varies is clamped. */
static bool pick_element(Body *body, const Expr *expr, Value *value)
{
    Type type = value->count > 1 ? value->type : type_of(value->type.scalar);
    int count = value->count > 1 ? value->count : value->type.kind == TYPE_NUMBER ? value->type.lanes : 1;
    Term *position;
    if (count == 1 || expr->count != 2)
        return REFUSE(body->context, expr->where, "too many subscripts for a %s%s", type_name(value->type),
                      count == 1 ? "\nonly buffers can be read at other places" : "");
    if (!compile_position(body, expr->args[1], &position))
        return false;
    if (position->known && (position->least < 0 || position->least >= count))
        return refuse_outside(body, expr->args[1], position->value.number, "this value", count);
    Code *code = &body->code;
    Value picked = value_new(body, type);
    size_t each = (size_t)type_part_count(type);
    memcpy(picked.parts, value->parts + each * (size_t)(position->known ? position->least : 0),
           each * sizeof(Term *));
    for (size_t k = 1; !position->known && k < (size_t)count; k++) {
        Term *reached = term_apply(code, function_of(DO_GE),
                                   (Term *[]){position, term_const(code, SCALAR_INT, number_uint(k))});
        for (size_t i = 0; i < each; i++) {
            Scalar scalar = type_part(type, (int)i).scalar,
                   wide = scalar == SCALAR_HALF ? SCALAR_FLOAT : scalar;
            picked.parts[i] = term_cast(code,
                                        term_op(code, OP_SELECT, wide, reached,
                                                term_cast(code, value->parts[k * each + i], wide),
                                                term_cast(code, picked.parts[i], wide)),
                                        scalar);
        }
    }
    *value = picked;
    return true;
}

static bool has_slices(const Expr *expr)
{
    for (int i = 1; i < expr->count; i++)
        if (expr->args[i]->kind == EXPR_SLICE || expr->args[i]->kind == EXPR_NEW_AXIS ||
            (expr->args[i]->kind == EXPR_ELLIPSIS && i + 1 < expr->count))
            return true;
    return false;
}

bool read_subscripted(Body *body, const Expr *expr, Value *value)
{
    if (!value->parts && value->region.rank == 0 && expr->count == 2 && !has_slices(expr) &&
        !type_is_scalar(value->type) && !read_whole(body, expr->where, value))
        return false;
    if (value->parts)
        return pick_element(body, expr, value);
    if (body->indices && !has_slices(expr))
        return read_element(body, expr, value);
    return evaluate_slices(body->context, expr, &value->region);
}

typedef struct {
    Term *below[MAX_RANK];
    Term *weights[MAX_RANK]; /* of the neighbour above; NULL where the coordinate is an integer */
    int64_t offsets[MAX_RANK];
    Where where;
} Sampling;

static bool interpolate(Body *body, Sampling *sampling, int axis, Value *value)
{
    if (axis == value->region.rank) {
        Read read = start_read(&value->region);
        for (int i = 0; i < axis; i++)
            subscript(body, &read, i, sampling->below[i], sampling->offsets[i]);
        return load(body, &read, value) && body_define(body, "a * 1.0", value, 1, sampling->where, value);
    }
    if (!sampling->weights[axis])
        return interpolate(body, sampling, axis + 1, value);
    Value args[3] = {*value, *value, value_of(body, sampling->weights[axis])};
    for (int side = 0; side < 2; side++) {
        sampling->offsets[axis] = side;
        if (!interpolate(body, sampling, axis + 1, &args[side]))
            return false;
    }
    return body_define(body, "a + (b - a) * c", args, 3, sampling->where, value);
}

bool read_sample(Body *body, const Expr *call, Value *value)
{
    if (!body->indices)
        return REFUSE(body->context, call->where, "sample needs a map with indices\nadd index=\"y, x\"");
    if (!body_place(body, call->args[0], value))
        return false;
    if (value->parts)
        return REFUSE(body->context, call->args[0]->where, "sample needs a buffer as its first argument");
    Sampling sampling = {.where = call->where};
    int count;
    if (!count_subscripts(body, call, &value->region, sampling.below, &count))
        return false;
    for (int axis = 0; axis < count; axis++) {
        Value at, below, weight;
        if (!body_value(body, call->args[axis + 1], &at))
            return false;
        if (!type_is_scalar(at.type) || at.count > 1)
            return REFUSE(body->context, call->args[axis + 1]->where,
                          "a coordinate must be one number, but this is a %s", type_name(at.type));
        sampling.below[axis] = at.parts[0];
        if (!scalar_is_float(at.type.scalar))
            continue;
        /* The limit leaves room for the neighbour and the border's arithmetic. */
        bool wide = body->index_type == SCALAR_LONG || region_shape(&value->region).dims[axis] > 1 << 29;
        if (!body_define(body,
                         wide ? "clamp(long(floor(a)), -0x2000000000000000, 0x2000000000000000)"
                              : "clamp(int(floor(a)), -0x40000000, 0x40000000)",
                         &at, 1, call->where, &below) ||
            !body_define(body, "a - floor(a)", &at, 1, call->where, &weight))
            return false;
        sampling.below[axis] = below.parts[0];
        sampling.weights[axis] = weight.parts[0];
    }
    return is_readable(body, &value->region) ? interpolate(body, &sampling, 0, value)
                                             : refuse_empty(body, &value->region, call->where);
}
