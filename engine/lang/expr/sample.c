/* sample(a, y, x): an array's value between its elements. */
#include "lang/expr/body.h"

enum { MOST_TAPS = 4 };

/* The elements that count along one axis. Their positions differ only in the offset, so that later passes
 * know them to be neighbours. */
typedef struct {
    int count;
    Value weights[MOST_TAPS]; /* for two taps, only that of the second */
} Taps;

typedef struct {
    Term *below[MAX_RANK];
    int64_t offsets[MAX_RANK];
    Taps taps[MAX_RANK];
    Where where;
} Sampling;

static bool interpolate(Body *body, Sampling *sampling, int axis, Value *value)
{
    Where where = sampling->where;
    if (axis == value->region.rank)
        return read_at(body, sampling->below, sampling->offsets, where, value) &&
               (body->interpolation == INTERPOLATE_NEAREST ||
                body_define(body, "a * 1.0", value, 1, where, value));
    const Taps *taps = &sampling->taps[axis];
    Value values[MOST_TAPS];
    for (int i = 0; i < MAX(taps->count, 1); i++) {
        values[i] = *value;
        sampling->offsets[axis] = i - (taps->count == MOST_TAPS);
        if (!interpolate(body, sampling, axis + 1, &values[i]))
            return false;
    }
    *value = values[0];
    if (taps->count == 2)
        return body_define(body, "a + (b - a) * c", (Value[]){values[0], values[1], taps->weights[0]}, 3,
                           where, value);
    for (int i = 0; i < taps->count; i++)
        if (!body_define(body, i ? "a + b * c" : "b * c", (Value[]){*value, values[i], taps->weights[i]}, 3,
                         where, value))
            return false;
    return true;
}

/* Sets the position and taps of an axis from a coordinate that is a float. */
static bool locate(Body *body, Sampling *sampling, int axis, Value at, bool wide)
{
    /* Catmull-Rom: Keys' kernel with a = -1/2. */
    static const char *const cubic[] = {"((2 - a) * a - 1) * a * 0.5", "(1.5 * a - 2.5) * a * a + 1",
                                        "((2 - 1.5 * a) * a + 0.5) * a", "(a - 1) * a * a * 0.5"};
    Where where = sampling->where;
    Taps *taps = &sampling->taps[axis];
    Value below, fraction;
    if (body->interpolation == INTERPOLATE_NEAREST && !body_define(body, "a + 0.5", &at, 1, where, &at))
        return false;
    /* The limit leaves room for the neighbours and the border's arithmetic. Set before the conversion, it
     * saves that its checks; where a NaN then points does not matter, since it spoils the weights. */
    bool weighted = body->interpolation != INTERPOLATE_NEAREST;
    if (!body_define(body,
                     wide       ? "clamp(long(floor(a)), -0x2000000000000000, 0x2000000000000000)"
                     : weighted ? "int(fmin(fmax(floor(a), -0x40000000), 0x40000000))"
                                : "clamp(int(floor(a)), -0x40000000, 0x40000000)",
                     &at, 1, where, &below) ||
        !body_define(body, "a - floor(a)", &at, 1, where, &fraction))
        return false;
    sampling->below[axis] = below.parts[0];
    taps->weights[0] = fraction;
    taps->count = body->interpolation == INTERPOLATE_CUBIC    ? MOST_TAPS
                  : body->interpolation == INTERPOLATE_LINEAR ? 2
                                                              : 0;
    for (int i = 0; taps->count == MOST_TAPS && i < MOST_TAPS; i++)
        if (!body_define(body, cubic[i], &fraction, 1, where, &taps->weights[i]))
            return false;
    return true;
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
    if (!read_count_subscripts(body, call, &value->region, sampling.below, &count))
        return false;
    for (int axis = 0; axis < count; axis++) {
        Value at;
        if (!body_value(body, call->args[axis + 1], &at))
            return false;
        if (!type_is_scalar(at.type) || at.count > 1)
            return REFUSE(body->context, call->args[axis + 1]->where,
                          "a coordinate must be one number, but this is a %s", type_name(at.type));
        sampling.below[axis] = at.parts[0];
        bool wide = body->index_type == SCALAR_LONG || region_shape(&value->region).dims[axis] > 1 << 29;
        if (scalar_is_float(at.type.scalar) && !locate(body, &sampling, axis, at, wide))
            return false;
    }
    return interpolate(body, &sampling, 0, value);
}
