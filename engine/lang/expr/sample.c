/* sample(a, y, x): an array's value between its elements. */
#include "lang/expr/body.h"

#include <math.h>

enum {
    MOST_TAPS = 4,
    /* Floats hold every whole number up to here, with room for a few bits of fraction. */
    EXACT_POSITIONS = 1 << 22,
    FINEST_RATIO = 16,
    DEEPEST_RATIO = 8,
};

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

/* An interpolation is a weighted sum, so its products may be contracted. `text` ends by adding one. */
static bool add_product(Body *body, const char *text, const Value *args, Where where, Value *value)
{
    if (!body_define(body, text, args, 3, where, value))
        return false;
    for (Term **part = value->parts; part < value->parts + type_part_count(value->type); part++) {
        const Term *product = (*part)->op == OP_ADD ? (*part)->args[1] : NULL;
        if (product && product->op == OP_MUL)
            *part = term_call(&body->code, "mad", product->type, product->args[0], product->args[1],
                              (*part)->args[0]);
    }
    return true;
}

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
        return add_product(body, "a + (b - a) * c", (Value[]){values[0], values[1], taps->weights[0]}, where,
                           value);
    for (int i = 0; i < taps->count; i++)
        if (!add_product(body, i ? "a + b * c" : "b * c", (Value[]){*value, values[i], taps->weights[i]},
                         where, value))
            return false;
    return true;
}

/* An integer that is exactly `scale` times a float, for one such as x / 2 - 0.25 in which nothing is rounded.
 * Else NULL. */
static Term *whole_multiple(Code *code, Term *term, double scale, int depth)
{
    if (depth == 0)
        return NULL;
    Term *a = term->args[0], *b = term->args[1], *whole = NULL;
    double product = term->literal ? scale * number_as_double(term->value.number) : 0;
    if (term->literal && product == floor(product) && fabs(product) < EXACT_POSITIONS) {
        whole = term_const(code, SCALAR_INT, number_int((int64_t)product));
    } else if (term->op == OP_CAST && !scalar_is_float(a->type)) {
        whole = scale == floor(scale) && fabs(scale) < EXACT_POSITIONS
                    ? term_sum(code, NULL, (int64_t)scale, a)
                    : NULL;
    } else if (term->op == OP_ADD || term->op == OP_SUB) {
        a = whole_multiple(code, a, scale, depth - 1);
        b = a ? whole_multiple(code, b, scale, depth - 1) : NULL;
        whole = b ? term_sum(code, a, term->op == OP_SUB ? -1 : 1, b) : NULL;
    } else if ((term->op == OP_MUL && a->literal != b->literal) || (term->op == OP_DIV && b->literal)) {
        double factor = number_as_double((a->literal ? a : b)->value.number);
        int exponent;
        if (fabs(frexp(factor, &exponent)) == 0.5)
            whole = whole_multiple(code, a->literal ? b : a,
                                   term->op == OP_MUL ? scale * factor : scale / factor, depth - 1);
    }
    return whole && MAX(-whole->least, whole->most) < EXACT_POSITIONS ? whole : NULL;
}

/* Where a coordinate is a simple ratio of the indices, integers find its place. The scheduler then sees the
 * pattern repeat. */
static bool split_ratio(Body *body, Term *at, Value *below, Value *fraction)
{
    Code *code = &body->code;
    for (int parts = 1; parts <= FINEST_RATIO; parts *= 2) {
        Term *whole = whole_multiple(code, at, parts, DEEPEST_RATIO), *by = term_size(code, parts);
        if (!whole)
            continue;
        *below = value_of(body, term_binary(code, OP_FLOOR_DIV, whole, by));
        *fraction = value_of(
            body, term_binary(code, OP_MUL, term_cast(code, term_binary(code, OP_MOD, whole, by), at->type),
                              term_const(code, at->type, number_float(1.0 / parts))));
        return true;
    }
    return false;
}

/* The limits leave room for the neighbours and the border's arithmetic. Set before the conversion, they save
 * that its checks; where a NaN then points does not matter, since it spoils the weights. */
static bool split(Body *body, Value at, int64_t extent, Where where, Value *below, Value *fraction)
{
    bool weighted = body->interpolation != INTERPOLATE_NEAREST,
         wide = body->index_type == SCALAR_LONG || extent > 1 << 29;
    if (at.type.scalar != SCALAR_HALF && split_ratio(body, at.parts[0], below, fraction))
        return true;
    if (!weighted || extent >= EXACT_POSITIONS / 2 || body->border > BORDER_ZERO ||
        at.type.scalar == SCALAR_HALF)
        return body_define(body,
                           wide       ? "clamp(long(floor(a)), -0x2000000000000000, 0x2000000000000000)"
                           : weighted ? "int(fmin(fmax(floor(a), -0x40000000), 0x40000000))"
                                      : "clamp(int(floor(a)), -0x40000000, 0x40000000)",
                           &at, 1, where, below) &&
               body_define(body, "a - floor(a)", &at, 1, where, fraction);

    /* A few elements past these borders all taps are equal, so a position may stop there. Two equal taps give
     * their value at any finite weight. */
    Value last = value_of(
              body, term_host(&body->code, "last", (Quantity){number_float((double)extent + 1)}, at.type)),
          held;
    return body_define(body, "fmin(fmax(a, -3), b)", (Value[]){at, last}, 2, where, &held) &&
           body_define(body, "int(floor(a))", &held, 1, where, below) &&
           body_define(body, body->interpolation == INTERPOLATE_LINEAR ? "a - c" : "b - c + 0 * a",
                       (Value[]){at, held, *below}, 3, where, fraction);
}

/* Sets the position and taps of an axis from a coordinate that is a float. */
static bool locate(Body *body, Sampling *sampling, int axis, Value at, int64_t extent)
{
    /* Catmull-Rom: Keys' kernel with a = -1/2. */
    static const char *const cubic[] = {"((2 - a) * a - 1) * a * 0.5", "(1.5 * a - 2.5) * a * a + 1",
                                        "((2 - 1.5 * a) * a + 0.5) * a", "(a - 1) * a * a * 0.5"};
    Where where = sampling->where;
    Taps *taps = &sampling->taps[axis];
    Value below, fraction;
    if ((body->interpolation == INTERPOLATE_NEAREST && !body_define(body, "a + 0.5", &at, 1, where, &at)) ||
        !split(body, at, extent, where, &below, &fraction))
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
        if (scalar_is_float(at.type.scalar) &&
            !locate(body, &sampling, axis, at, region_shape(&value->region).dims[axis]))
            return false;
    }
    return interpolate(body, &sampling, 0, value);
}
