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

static Read start_read(Body *body, const Value *array)
{
    Read read = {array->region};
    for (int axis = 0; axis < MAX_RANK; axis++) {
        read.at[axis].axis = -1;
        if (array->picks && array->picks[axis])
            read_subscript(&body->code, &read, axis, array->picks[axis], 0, body->border);
    }
    return read;
}

static bool check_readable(Body *body, const Region *region, Where where)
{
    return region_count(region) > 0 || body->border == BORDER_ZERO || shape_count(&body->domain) == 0 ||
           REFUSE(body->context, where,
                  "'%s' is empty, so there is nothing to read\nwith border=\"zero\" it reads as zeros",
                  region->buffer->name);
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
    Read read = start_read(body, value);
    read.broadcast = !body->indices;
    return (body->indices || broadcast(body, &read.region, where)) &&
           (!value->picks || check_readable(body, &read.region, where)) && load(body, &read, value);
}

bool read_at(Body *body, Term *const *positions, const int64_t *offsets, Where where, Value *value)
{
    Read read = start_read(body, value);
    for (int i = 0; i < read.region.rank; i++)
        if (positions[i] && read.region.axes[i] >= 0)
            read_subscript(&body->code, &read, read.region.axes[i], positions[i], offsets ? offsets[i] : 0,
                           body->border);
    return check_readable(body, &read.region, where) && load(body, &read, value);
}

static bool compile_position(Body *body, const Expr *expr, Term **position)
{
    Value value;
    if (!body_position(body, expr, "a subscript", &value))
        return false;
    *position = value.parts[0];
    return true;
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
    quiet.graph = NULL;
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
    if ((*position)->along < 0 && evaluate_whole(&quiet, expr, &cut.start, &cut.starts) &&
        cut.starts.least >= 0 && cut.starts.most < extent && cut.starts.least <= cut.starts.most) {
        *region = region_cut(context->arena, region, i, &cut);
        *position = NULL;
    }
    return true;
}

bool read_count_subscripts(Body *body, const Expr *expr, const Region *region, Term **positions, int *count)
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
    Term *positions[MAX_RANK];
    int count;
    if (!read_count_subscripts(body, expr, &value->region, positions, &count))
        return false;
    for (int i = 0; i < count; i++)
        if (!compile_position(body, expr->args[i + 1], &positions[i]) ||
            !narrow(body, expr->args[i + 1], i, &value->region, &positions[i]))
            return false;
    return read_at(body, positions, NULL, expr->where, value);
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

/* Slices an array, as in a[k, :], where an index may be one that only the device knows. Its axis stays whole
 * in the box, and the index waits among the picks until the array is read. */
static bool slice_and_pick(Body *body, const Expr *expr, Value *value)
{
    Context *context = body->context;
    Expr all = {EXPR_SLICE, 3, (Expr *[3]){0}, expr->where}, sliced = *expr;
    Term **positions = ARENA_NEW(body->code.arena, Term *, expr->count);
    sliced.args = ARENA_COPY(body->code.arena, Expr *, expr->args, expr->count);
    int spare = value->region.rank;
    for (int i = 1; i < expr->count; i++) {
        ExprKind kind = expr->args[i]->kind;
        Quantity index;
        bool on_device = false;
        spare -= kind != EXPR_NEW_AXIS && kind != EXPR_ELLIPSIS;
        if ((expr_is_index(expr->args[i]) && !evaluate_if_host(context, expr->args[i], &index, &on_device)) ||
            (on_device && !compile_position(body, expr->args[i], &positions[i])))
            return false;
        sliced.args[i] = on_device ? &all : expr->args[i];
    }
    const Buffer *buffer = value->region.buffer;
    if (!evaluate_slices(context, &sliced, REGION_READ, &value->region))
        return false;
    if (value->picks && value->region.buffer != buffer)
        return REFUSE(context, expr->where, "put these subscripts in one pair of brackets, as in a[k, ::2]");
    Region *region = &value->region;
    for (int i = 1, place = 0; i < expr->count; i++) {
        if (!positions[i]) {
            place += expr->args[i]->kind == EXPR_ELLIPSIS ? spare : !expr_is_index(expr->args[i]);
            continue;
        }
        Term **picks = value->picks ? ARENA_COPY(body->code.arena, Term *, value->picks, MAX_RANK)
                                    : ARENA_NEW(body->code.arena, Term *, MAX_RANK);
        if (region->axes[place] >= 0)
            picks[region->axes[place]] = positions[i];
        value->picks = picks;
        region->axes = region_pick(context->arena, region, place, 0).axes;
        region->rank--;
    }
    return true;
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
    if (body->indices || body->loop_depth > 0)
        return slice_and_pick(body, expr, value);
    return evaluate_slices(body->context, expr, REGION_READ, &value->region);
}
