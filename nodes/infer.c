#include "infer.h"

#include <inttypes.h>
#include <math.h>

bool node_fail(const Builtin *node, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    return fail_at(error, ERROR_GRAPH, node->where, "<%s> %s", node->type->name, message);
}

bool check_elements(const Builtin *node, int attribute, unsigned takes, GError **error)
{
    const Buffer *buffer = node->values[attribute].region.buffer;
    Type type = buffer->type;
    const char *part = "a field, as in NAME.field";
    if (type.kind == TYPE_NUMBER) {
        if (type.lanes == 1 || takes & TAKES_VECTORS)
            return true;
        part = "a lane, as in NAME.x";
    } else if (type.kind == TYPE_COMPLEX) {
        if (takes & TAKES_COMPLEX)
            return true;
        part = "a real number, as in abs(NAME)";
    }
    return node_fail(node, error, "cannot take '%s' as '%s': its elements are %s\nlet a <map> pick %s",
                     buffer->name, node->type->attributes[attribute].name, type_name(type), part);
}

bool check_axes(const Builtin *node, int attribute, int rank, GError **error)
{
    const AttributeValue *axes = &node->values[attribute];
    unsigned seen = 0;
    for (int i = 0; axes->present && i < axes->integers.rank; i++) {
        int64_t axis = axes->integers.dims[i];
        if (rank == 0)
            return node_fail(node, error,
                             "needs an axis, and its input is a scalar\nadd one with NAME[None]");
        if (axis < -rank || axis >= rank)
            return node_fail(node, error,
                             "has no axis %" PRId64 " in an array of rank %d\n"
                             "'%s' runs from 0 to %d, or from %d to -1",
                             axis, rank, node->type->attributes[attribute].name, rank - 1, -rank);
        unsigned bit = 1U << axis_at(axes, i, rank);
        if (seen & bit)
            return node_fail(node, error, "names axis %d twice\nlist each axis once", axis_at(axes, i, rank));
        seen |= bit;
    }
    return true;
}

bool check_axis(const Builtin *node, int attribute, int rank, GError **error)
{
    const AttributeValue *axis = &node->values[attribute];
    if (axis->present && axis->integers.rank != 1)
        return node_fail(node, error, "works along one axis, not %d\nuse a node for each",
                         axis->integers.rank);
    return check_axes(node, attribute, rank, error);
}

bool check_lengths(const Builtin *node, int attribute, int64_t least, GError **error)
{
    const AttributeValue *lengths = &node->values[attribute];
    for (int i = 0; lengths->present && i < lengths->integers.rank; i++)
        if (lengths->integers.dims[i] < least)
            return node_fail(node, error, "cannot have %" PRId64 " in '%s'\nthe least is %" PRId64,
                             lengths->integers.dims[i], node->type->attributes[attribute].name, least);
    size_t bytes = 0;
    return !lengths->present || shape_bytes(&lengths->integers, sizeof(double[16]), &bytes) ||
           node_fail(node, error, "has a '%s' that no memory could hold\nmake it smaller",
                     node->type->attributes[attribute].name);
}

bool check_rank(const Builtin *node, int rank, int more, GError **error)
{
    return rank + more <= MAX_RANK ||
           node_fail(node, error, "takes at most %d axes here, not %d\nindex away axes of length 1",
                     MAX_RANK - more, rank);
}

bool check_leading(const Builtin *node, int attribute, int longer, GError **error)
{
    const Region *region = &node->values[attribute].region, *other = &node->values[longer].region;
    Shape shape = region_shape(region), start = part_of_shape(other, (1U << region->rank) - 1, false);
    if (shape_equal(&shape, &start))
        return true;
    Shape whole = region_shape(other);
    g_autofree char *found = shape_text(&shape), *wanted = shape_text(&whole);
    const char *name = node->type->attributes[attribute].name,
               *other_name = node->type->attributes[longer].name;
    return node_fail(
        node, error,
        "has '%s' of shape %s for '%s' of shape %s\nthe shape of '%s' must start with that of '%s'", name,
        found, other_name, wanted, other_name, name);
}

bool check_state(const Builtin *node, int attribute, const Result *state, GError **error)
{
    const Region *given = &node->values[attribute].region;
    if (!given->buffer)
        return true;
    Shape shape = region_shape(given);
    Type type = given->buffer->type;
    if (shape_equal(&shape, &state->shape) && type.kind != TYPE_RECORD &&
        (type_is_scalar(type) || type_equal(type_with(type, state->type.scalar), state->type)))
        return true;
    g_autofree char *found = shape_text(&shape), *wanted = shape_text(&state->shape);
    return node_fail(node, error, "has a state of %s %s\nthis input needs %s %s", type_name(type), found,
                     type_name(state->type), wanted);
}

int axis_at(const AttributeValue *axes, int i, int rank)
{
    int axis = (int)axes->integers.dims[i];
    return axis < 0 ? axis + rank : axis;
}

unsigned axis_mask(const AttributeValue *axes, int rank)
{
    unsigned mask = axes->present ? 0 : (1U << rank) - 1;
    for (int i = 0; axes->present && i < axes->integers.rank; i++)
        mask |= 1U << axis_at(axes, i, rank);
    return mask;
}

Type type_with(Type type, Scalar scalar)
{
    type.scalar = scalar;
    return type;
}

int type_slots(Type type)
{
    return (int)(type_size(type) / scalar_size(type.scalar));
}

Type sum_type(Type in, Type declared)
{
    if (scalar_is_float(in.scalar))
        return in;
    bool wants_ulong =
        in.scalar == SCALAR_ULONG || (declared.kind == TYPE_NUMBER && declared.scalar == SCALAR_ULONG);
    return type_with(in, wants_ulong && !scalar_is_signed(in.scalar) ? SCALAR_ULONG : SCALAR_LONG);
}

Scalar float_scalar(Scalar in, Type declared, Scalar fallback)
{
    if (scalar_is_float(in))
        return in;
    bool numeric = declared.kind == TYPE_NUMBER || declared.kind == TYPE_COMPLEX;
    return numeric && scalar_is_float(declared.scalar) ? working_scalar(declared.scalar) : fallback;
}

Scalar working_scalar(Scalar scalar)
{
    return scalar == SCALAR_HALF ? SCALAR_FLOAT : scalar;
}

Number far_extreme(Scalar scalar, bool of_min)
{
    if (scalar_is_float(scalar))
        return number_float(of_min ? INFINITY : -INFINITY);
    char bytes[sizeof(int64_t)];
    number_store(number_float(of_min ? INFINITY : -INFINITY), scalar, bytes);
    return number_load(scalar, bytes);
}

Shape part_of_shape(const Region *region, unsigned mask, bool keep)
{
    Shape shape = region_shape(region), part = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (mask >> axis & 1 || keep)
            part.dims[part.rank++] = mask >> axis & 1 ? shape.dims[axis] : 1;
    return part;
}

void unravel(const Shape *shape, int64_t place, int64_t *position)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        position[axis] = place % shape->dims[axis];
        place /= shape->dims[axis];
    }
}

Lines lines_along(const Shape *shape, int axis)
{
    Lines lines = {1, shape->dims[axis], 1};
    for (int i = 0; i < axis; i++)
        lines.outer *= shape->dims[i];
    for (int i = axis + 1; i < shape->rank; i++)
        lines.inner *= shape->dims[i];
    return lines;
}

void divide_like(const Builtin *node, int attribute, Division *division, double work)
{
    division->domain = region_shape(&node->values[attribute].region);
    division->work = work;
    follow_domain(node, attribute, division);
}

void follow_domain(const Builtin *node, int attribute, Division *division)
{
    for (int axis = 0; axis < node->values[attribute].region.rank; axis++)
        division->follows[attribute][axis] = (int8_t)axis;
}
