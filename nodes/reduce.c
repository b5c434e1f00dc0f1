#include "node.h"
#include "sorting.h"

#include <math.h>

enum { OP, IN, OUT, AXIS, KEEPDIMS };

typedef enum { SUM, MEAN, MIN, MAX, ARGMIN, ARGMAX, STD, MEDIAN } Operation;

static const char *const operations[] = {"sum",    "mean", "min",    "max", "argmin",
                                         "argmax", "std",  "median", NULL};

/* The shape of the axes in `mask`; the others get a length of 1 if `keep`, or are left out. */
static Shape part_of_shape(const Region *region, unsigned mask, bool keep)
{
    Shape shape = region_shape(region), part = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (mask >> axis & 1 || keep)
            part.dims[part.rank++] = mask >> axis & 1 ? shape.dims[axis] : 1;
    return part;
}

static int64_t terms_of(const Region *in, unsigned mask)
{
    Shape reduced = part_of_shape(in, mask, false);
    return shape_count(&reduced);
}

static Type result_type(Operation operation, Type in, Type declared)
{
    Scalar real = float_scalar(in.scalar, declared, SCALAR_DOUBLE);
    switch (operation) {
    case SUM: return sum_type(in, declared);
    case MIN:
    case MAX: return in;
    case ARGMIN:
    case ARGMAX: return type_with(in, SCALAR_LONG);
    default: return operation == STD && in.kind == TYPE_COMPLEX ? type_of(real) : type_with(in, real);
    }
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    Operation operation = (Operation)node->values[OP].choice;
    const Region *in = &node->values[IN].region;
    Type type = in->buffer->type;
    bool picks = operation >= MIN && operation <= ARGMAX;
    if (!check_elements(node, IN, TAKES_VECTORS | (picks || operation == MEDIAN ? 0 : TAKES_COMPLEX),
                        error) ||
        !check_axes(node, AXIS, in->rank, error) ||
        !check_rank(node, in->rank, operation == MEDIAN && !type_is_scalar(type), error))
        return false;
    unsigned mask = axis_mask(&node->values[AXIS], in->rank);
    if (picks && terms_of(in, mask) == 0)
        return node_fail(node, error, "cannot take the %s of no elements\n'%s' is empty along a reduced axis",
                         operations[operation], in->buffer->name);
    *result = (Result){result_type(operation, type, result->type), true,
                       part_of_shape(in, ~mask, node->values[KEEPDIMS].choice)};
    return true;
}

/* `value` as the type in which the result is computed. */
static const char *widened(Steps *steps, const char *value, Type from, Scalar to)
{
    return scalar_is_float(from.scalar) ? value
                                        : TEXT(steps, "%s(%s)", type_name(type_with(from, to)), value);
}

static const char *mean_text(Steps *steps, Type type, Scalar real)
{
    if (scalar_size(type.scalar) == sizeof(int64_t))
        return TEXT(steps, "reduce_sum(%s) / n", widened(steps, "a", type, real));
    const char *sum = TEXT(steps, "reduce_sum(%s)", widened(steps, "a", type, SCALAR_LONG));
    return TEXT(steps, "%s / n", widened(steps, sum, type, real));
}

static void add_moment(Steps *steps, Operation operation, Region out, Region in, unsigned mask)
{
    Type type = in.buffer->type;
    Scalar real = working_scalar(out.buffer->type.scalar);
    const char *body = mean_text(steps, type, real);
    if (operation == STD)
        body = TEXT(steps, "d = %s - %s; sqrt(reduce_sum(%s) / n)", widened(steps, "a", type, real), body,
                    type.kind == TYPE_COMPLEX ? "real(d) * real(d) + imag(d) * imag(d)" : "d * d");
    Shape domain = region_shape(&in);
    const Ingredient *names =
        NAMES(array_named("a", in), typed_named("n", number_float((double)terms_of(&in, mask)), real));
    add_recipe(steps, (Recipe){.body = body, .names = names, .out = out, .domain = &domain, .reduced = mask});
}

/* The median of `count` values, given the two in the middle. */
static const char *middle_text(Steps *steps, const char *low, const char *high, int64_t count, Type type,
                               Scalar real)
{
    low = widened(steps, low, type, real);
    return count % 2 ? low : TEXT(steps, "(%s + %s) * 0.5", low, widened(steps, high, type, real));
}

/* A NaN wins every min and max, so it reaches the middle. */
static void add_network_median(Steps *steps, Region out, Region in, unsigned mask)
{
    Shape reduced = part_of_shape(&in, mask, true);
    int count = (int)shape_count(&reduced);
    for (int axis = out.rank == in.rank ? in.rank - 1 : -1; axis >= 0; axis--)
        if (mask >> axis & 1)
            out = region_pick(steps->arena, &out, axis, 0);

    Ingredient names[MOST_NETWORK_TERMS + 1] = {0};
    const char *terms[MOST_NETWORK_TERMS];
    for (int i = 0; i < count; i++) {
        int64_t position[MAX_RANK];
        unravel(&reduced, i, position);
        terms[i] = TEXT(steps, "a%d", i);
        names[i] = array_named(terms[i], in);
        for (int axis = in.rank - 1; axis >= 0; axis--)
            if (mask >> axis & 1)
                names[i].region = region_pick(steps->arena, &names[i].region, axis, position[axis]);
    }
    g_autoptr(GString) body = g_string_new(NULL);
    write_network(steps, body, "", terms, count);
    g_string_append(body, middle_text(steps, terms[(count - 1) / 2], terms[count / 2], count, in.buffer->type,
                                      out.buffer->type.scalar));
    add_map(steps, out, body->str, names);
}

static void add_sorted_median(Steps *steps, Region out, Region in, unsigned mask)
{
    int64_t count = terms_of(&in, mask);
    Region rows = with_axes_last(steps, as_scalars(steps, in), mask);
    Type type = rows.buffer->type;
    Shape shape = {2, {region_count(&rows) / count, count}};
    Region sorted = new_array(steps, "sorted", type, &shape);
    add_row_sort(steps, sorted, rows, count);

    Scalar real = out.buffer->type.scalar;
    const char *body = middle_text(steps, "low", "high", count, type, real);
    if (scalar_is_float(type.scalar))
        body = TEXT(steps, "where(last != last, last, %s)", body);
    add_map(steps, reshaped(steps, out, type_of(real), &(Shape){1, {shape.dims[0]}}), body,
            NAMES(array_named("low", region_pick(steps->arena, &sorted, 1, (count - 1) / 2)),
                  array_named("high", region_pick(steps->arena, &sorted, 1, count / 2)),
                  array_named("last", region_pick(steps->arena, &sorted, 1, count - 1))));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Operation operation = (Operation)node->values[OP].choice;
    Region in = node->values[IN].region, out = node->values[OUT].region;
    unsigned mask = axis_mask(&node->values[AXIS], in.rank);
    int64_t count = terms_of(&in, mask);
    if (count == 0 && operation == SUM) {
        add_zeros(&steps, out);
    } else if (count == 0) {
        add_map(&steps, out, out.buffer->type.kind == TYPE_COMPLEX ? "complex(none, none)" : "none",
                NAMES(typed_named("none", number_float(NAN), SCALAR_FLOAT)));
    } else if (operation == MEDIAN) {
        (count <= MOST_NETWORK_TERMS ? add_network_median : add_sorted_median)(&steps, out, in, mask);
    } else if (operation == MEAN || operation == STD) {
        add_moment(&steps, operation, out, in, mask);
    } else {
        const char *term =
            operation == SUM ? widened(&steps, "a", in.buffer->type, out.buffer->type.scalar) : "a";
        add_reduction(&steps, out, in, mask, TEXT(&steps, "reduce_%s(%s)", operations[operation], term));
    }
    return steps.ok;
}

const NodeType reduce_node = {
    .name = "reduce",
    .summary = "A sum, mean, extreme, deviation or median over axes, as NumPy's.",
    .help =
        "Integer sums are long. The mean, std and median of integers are double, unless `out` is declared "
        "float. Float sums are pairwise, and a NaN makes the result NaN. argmin and argmax give the place "
        "of the first extreme, or of the first NaN, as a long that counts through all the reduced axes. "
        "Each lane of a vector is reduced by itself.",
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
            {0},
        },
    .infer = infer,
    .lower = lower,
};
