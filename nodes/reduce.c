/* <reduce>: mostly one reducing map. */
#include "node.h"
#include "product.h"
#include "quantiles.h"

enum { OP, IN, OUT, AXIS, KEEPDIMS, Q, SKIPNAN };

typedef enum { SUM, MEAN, MIN, MAX, ARGMIN, ARGMAX, STD, MEDIAN, PERCENTILE, PROD, ANY, ALL } Operation;

static const char *const operations[] = {"sum",    "mean",       "min",  "max", "argmin", "argmax", "std",
                                         "median", "percentile", "prod", "any", "all",    NULL};

static int64_t terms_of(const Region *in, unsigned mask)
{
    Shape reduced = part_of_shape(in, mask, false);
    return shape_count(&reduced);
}

static Type result_type(Operation operation, Type in, Type declared)
{
    Scalar real = float_scalar(in.scalar, declared, SCALAR_DOUBLE);
    switch (operation) {
    case SUM:
    case PROD: return sum_type(in, declared);
    case ANY:
    case ALL: return in.kind == TYPE_COMPLEX ? type_of(SCALAR_UCHAR) : type_with(in, SCALAR_UCHAR);
    case MIN:
    case MAX: return in;
    case ARGMIN:
    case ARGMAX: return type_with(in, SCALAR_LONG);
    default: return operation == STD && in.kind == TYPE_COMPLEX ? type_of(real) : type_with(in, real);
    }
}

static bool check_percents(const Builtin *node, GError **error)
{
    const AttributeValue *q = &node->values[Q];
    if (node->values[OP].choice != PERCENTILE)
        return !q->present || node_fail(node, error, "takes 'q' only with op=\"percentile\"\nleave it out");
    if (q->number_count == 0)
        return node_fail(node, error, "needs the percentiles to find\nlist them, as in q=\"1, 99\"");
    for (int i = 0; i < q->number_count; i++) {
        double percent = number_as_double(q->numbers[i]);
        if (!(percent >= 0 && percent <= 100))
            return node_fail(node, error, "cannot find the percentile %g\n'q' runs from 0 to 100", percent);
    }
    return true;
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    Operation operation = (Operation)node->values[OP].choice;
    const Region *in = &node->values[IN].region;
    Type type = in->buffer->type;
    int percents = node->values[Q].number_count;
    bool picks = operation >= MIN && operation <= ARGMAX,
         sorts = operation == MEDIAN || operation == PERCENTILE;
    if (!check_elements(node, IN, TAKES_VECTORS | (picks || sorts ? 0 : TAKES_COMPLEX), error) ||
        !check_axes(node, AXIS, in->rank, error) || !check_percents(node, error) ||
        !check_rank(node, in->rank, (sorts && !type_is_scalar(type)) || percents > 1, error))
        return false;
    unsigned mask = axis_mask(&node->values[AXIS], in->rank);
    if (picks && terms_of(in, mask) == 0)
        return node_fail(node, error, "cannot take the %s of no elements\n'%s' is empty along a reduced axis",
                         operations[operation], in->buffer->name);
    Shape shape = part_of_shape(in, ~mask, node->values[KEEPDIMS].choice);
    if (percents > 1) {
        memmove(shape.dims + 1, shape.dims, (size_t)shape.rank++ * sizeof *shape.dims);
        shape.dims[0] = percents;
    }
    *result = (Result){result_type(operation, type, result->type), true, shape};
    return true;
}

/* `value` as the type in which the result is computed. */
static const char *widened(Steps *steps, const char *value, Type from, Scalar to)
{
    return scalar_is_float(from.scalar) ? value
                                        : TEXT(steps, "%s(%s)", type_name(type_with(from, to)), value);
}

/* Statements that name the `mean`, and each term's difference `d` from it. An integer loses no digit before
 * the difference is taken, so that large values with a small spread keep theirs. */
static const char *mean_text(Steps *steps, Type type, Scalar real, bool skips)
{
    const char *to = type_name(type_with(type, real));
    if (skips)
        return TEXT(steps,
                    "n = %s(reduce_sum(%s(a == a))); mean = reduce_sum(where(a == a, a, 0)) / n; d = where(a "
                    "== a, a - mean, 0); ",
                    type.kind == TYPE_COMPLEX ? scalar_name(real) : to,
                    type.kind == TYPE_COMPLEX ? "long" : type_name(type_with(type, SCALAR_LONG)));
    if (scalar_is_float(type.scalar))
        return "n = terms; mean = reduce_sum(a) / n; d = a - mean; ";
    const char *wide = type_name(type_with(type, SCALAR_LONG)),
               *bits = type_name(type_with(type, SCALAR_ULONG));
    if (scalar_size(type.scalar) == sizeof(int64_t))
        return TEXT(steps,
                    "n = terms; mean = reduce_sum(%s(a)) / n; above = %s(%s(a) - %s(reduce_min(a))); d = "
                    "above - reduce_sum(above) / n; ",
                    to, to, bits, bits);
    const char *mean = TEXT(steps, "n = terms; total = reduce_sum(%s(a)); mean = %s(total) / n; ", wide, to);
    if (scalar_size(type.scalar) < sizeof(int32_t) || real == SCALAR_DOUBLE)
        return TEXT(steps, "%sd = %s(a) - mean; ", mean, to);
    return TEXT(steps, "%sd = %s(%s(a) - total // count) - %s(total %% count) / n; ", mean, to, wide, to);
}

/* The body of the one map that computes the operation. */
static const char *reduction_text(Steps *steps, Operation operation, Type type, Scalar out, bool skips)
{
    const char *name = operations[operation],
               *last = operation == MIN || operation == ARGMIN ? "inf" : "-inf";
    switch (operation) {
    case SUM:
        return TEXT(steps, "reduce_sum(%s)", skips ? "where(a == a, a, 0)" : widened(steps, "a", type, out));
    case ANY: return skips ? "reduce_max((a != 0) & (a == a))" : "reduce_max(a != 0)";
    case ALL: return "reduce_min(a != 0)";
    case MEAN: return TEXT(steps, "%smean", mean_text(steps, type, out, skips));
    case STD:
        return TEXT(steps, "%ssqrt(reduce_sum(%s) / n)", mean_text(steps, type, out, skips),
                    type.kind == TYPE_COMPLEX ? "real(d) * real(d) + imag(d) * imag(d)" : "d * d");
    case MIN:
    case MAX:
        if (skips)
            return TEXT(steps, "where(reduce_max(a == a), reduce_%s(where(a == a, a, %s)), nan)", name, last);
        break;
    default:
        if (skips)
            return TEXT(steps,
                        "best = reduce_%s(where(a == a, a, %s)); where(reduce_max(a == a), reduce_argmax(a "
                        "== best), -1)",
                        name + strlen("arg"), last);
    }
    return TEXT(steps, "reduce_%s(a)", name);
}

/* Whether a deviation would read its floats from memory twice: they are too many for the cache, or lie in
 * long columns. The sum of their squares then serves, since a double has the digits that the difference
 * loses. */
static bool suits_one_pass(const Steps *steps, const Region *in, unsigned mask, Scalar out)
{
    enum { LONG_ROW = 1 << 16, LONG_COLUMN = 128 };
    Type type = in->buffer->type;
    return !steps->plain && widest_float(steps) == SCALAR_DOUBLE && type_equal(type, type_of(SCALAR_FLOAT)) &&
           out == SCALAR_FLOAT &&
           terms_of(in, mask) > (mask >> MAX(in->rank - 1, 0) ? LONG_ROW : LONG_COLUMN);
}

static void add_result_of_nothing(Steps *steps, Operation operation, Region out)
{
    if (operation == SUM || operation == ANY)
        add_zeros(steps, out);
    else if (operation == PROD || operation == ALL)
        add_fill(steps, out, number_int(1));
    else
        add_map(steps, out, out.buffer->type.kind == TYPE_COMPLEX ? "complex(nan, nan)" : "nan",
                &(Ingredient){0});
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Operation operation = (Operation)node->values[OP].choice;
    Region in = node->values[IN].region, out = node->values[OUT].region;
    unsigned mask = axis_mask(&node->values[AXIS], in.rank);
    int64_t count = terms_of(&in, mask);
    bool skips = node->values[SKIPNAN].choice && scalar_is_float(in.buffer->type.scalar);
    if (count == 0) {
        add_result_of_nothing(&steps, operation, out);
    } else if (operation == MEDIAN || operation == PERCENTILE) {
        const AttributeValue *q = &node->values[Q];
        add_quantiles(&steps, out, in, mask, &(Quantiles){q->numbers, MAX(q->number_count, 1), skips});
    } else if (operation == PROD) {
        add_product(&steps, out, in, mask, skips);
    } else {
        Shape domain = region_shape(&in);
        Scalar scalar = working_scalar(out.buffer->type.scalar);
        const Ingredient *names =
            NAMES(array_named("a", in), typed_named("count", number_int(count), SCALAR_LONG),
                  typed_named("terms", number_float((double)count),
                              scalar_is_float(scalar) ? scalar : SCALAR_FLOAT));
        const char *body = operation == STD && !skips && suits_one_pass(&steps, &in, mask, scalar)
                               ? "x = double(a); n = double(count); mean = reduce_sum(x) / n; "
                                 "sqrt(max(reduce_sum(x * x) / n - mean * mean, 0))"
                               : reduction_text(&steps, operation, in.buffer->type, scalar, skips);
        add_recipe(&steps,
                   (Recipe){.body = body, .names = names, .out = out, .domain = &domain, .reduced = mask});
    }
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    static const Combine combines[] = {[SUM] = COMBINE_SUM,      [MIN] = COMBINE_MIN, [MAX] = COMBINE_MAX,
                                       [PROD] = COMBINE_PRODUCT, [ANY] = COMBINE_MAX, [ALL] = COMBINE_MIN};
    Operation operation = (Operation)node->values[OP].choice;
    divide_like(node, IN, division, operation == MEDIAN || operation == PERCENTILE ? 50 : 2);
    unsigned mask = axis_mask(&node->values[AXIS], division->domain.rank);
    for (int axis = 0, kept = node->values[Q].number_count > 1; axis < division->domain.rank; axis++) {
        if (!(mask >> axis & 1))
            division->follows[OUT][kept] = (int8_t)axis;
        kept += !(mask >> axis & 1) || node->values[KEEPDIMS].choice;
    }
    /* The extreme of a piece that holds only NaNs is NaN, which would win. */
    if (!node->values[SKIPNAN].choice || (operation != MIN && operation != MAX))
        division->combine = combines[operation];
    *(division->combine ? &division->combined : &division->whole) = mask;
}

const NodeType reduce_node = {
    .name = "reduce",
    .summary = "A sum, product, mean, extreme, deviation, median or percentile over axes, as NumPy's.",
    .help = "Sums and products of integers are long, or ulong for ulong. The mean, std, median and "
            "percentiles of integers are double, unless `out` is declared "
            "float. Float sums are pairwise. `any` and `all` give a uchar 0 or 1. argmin and argmax give the "
            "place "
            "of the first extreme, as a long that counts through all the reduced axes. "
            "Each lane of a vector is reduced by itself. A NaN makes the result NaN, and is the extreme that "
            "argmin and argmax find. "
            "With `skipnan`, NaNs are left out instead. If nothing is left, a sum is 0, a product 1, a place "
            "-1, and a statistic NaN.",
    .example = "<graph name=\"average_frame\">\n"
               "  <input name=\"frames\" type=\"float\" shape=\"n, h, w\"/>\n"
               "  <output name=\"average\"/>\n"
               "  <reduce op=\"mean\" in=\"frames\" axis=\"0\" out=\"average\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [OP] = {"op", ATTRIBUTE_CHOICE, "What to compute.", .required = true, .choices = operations},
            [IN] = {"in", ATTRIBUTE_IN, "The values.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The result.", .required = true},
            [AXIS] = {"axis", ATTRIBUTE_INTEGERS, "The axes to reduce; all when absent."},
            [KEEPDIMS] = {"keepdims", ATTRIBUTE_FLAG, "Keeps the reduced axes, with length 1.",
                          .fallback = "no"},
            [Q] = {"q", ATTRIBUTE_NUMBERS,
                   "For `percentile`: from 0 to 100, interpolated linearly. Several add a first axis to the "
                   "result."},
            [SKIPNAN] = {"skipnan", ATTRIBUTE_FLAG, "Leaves NaNs out.", .fallback = "no"},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
