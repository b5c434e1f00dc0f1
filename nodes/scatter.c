#include "scatter.h"

#include "ir/hooks.h"
#include "node.h"

#include <float.h>

enum { OP, IN, AT, OUT, SHAPE };

enum {
    RUN = 8,                 /* neighbouring rows that a work-item takes before its atomics */
    MOST_COPIES = 64,        /* of the result, over which atomics are spread */
    FEW_COPIES = 4,          /* if work-groups gather all places first */
    SPREAD_PLACES = 1 << 15, /* that the copies of a small result have together */
    LEAST_STRIP = 256,       /* columns that are worth a CPU's thread */
    FLOAT_EXPONENTS = 255,   /* of finite floats */
    CACHED = 2048,           /* sums that a work-group gathers in local memory */
    MANY_VALUES = 64, /* for each place, so that a group that takes more rows finds the same places again */
    MOST_DIGITS = 16,
    LEAST_RANGED = 1 << 17, /* values for which a pass of atomics takes longer than finding their range */
};

/* The axes of `in` after those of `at`. */
static Shape further_axes(const Region *in, const Region *at)
{
    return part_of_shape(in, ~0U << at->rank, false);
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region, *at = &node->values[AT].region;
    const AttributeValue *given = &node->values[SHAPE];
    bool sums = node->values[OP].choice == SCATTER_SUM;
    if (!check_elements(node, IN, TAKES_VECTORS | (sums ? TAKES_COMPLEX : 0), error) ||
        !check_elements(node, AT, TAKES_SCALARS, error) || !check_lengths(node, SHAPE, 0, error) ||
        (in->rank > 0 && !check_leading(node, AT, IN, error)))
        return false;
    if (scalar_is_float(at->buffer->type.scalar))
        return node_fail(
            node, error,
            "needs integers in 'at', but '%s' is %s\nlet a <map> round them, as in int(floor(NAME))",
            at->buffer->name, type_name(at->buffer->type));
    if (!given->present && !result->shaped)
        return node_fail(
            node, error,
            "does not know how many places there are\ngive it a 'shape', or declare the shape of its output");
    Shape shape = given->present ? given->integers : result->shape, further = further_axes(in, at);
    size_t further_bytes = (size_t)further.rank * sizeof *further.dims;
    if (shape.rank <= further.rank ||
        memcmp(shape.dims + shape.rank - further.rank, further.dims, further_bytes) != 0) {
        if (!check_rank(node, shape.rank, further.rank, error))
            return false;
        memcpy(shape.dims + shape.rank, further.dims, further_bytes);
        shape.rank += further.rank;
    }
    *result = (Result){sums ? sum_type(in->buffer->type, result->type) : in->buffer->type, true, shape};
    return check_rank(node, MAX(shape.rank, in->rank), !type_is_scalar(result->type), error);
}

/* The arrays as the kernels see them: see kernels/scatter.cl. */
typedef struct {
    ScatterOp op;
    Region in, at;
    int64_t count, width, step, places, copies;
    int64_t digits, layers; /* of an exact sum; 0 for any other method */
    bool cached;
} Scatter;

static const Program *scatter_program(Steps *steps, const Scatter *s, const char *file,
                                      const char *const *more)
{
    Scalar in = s->in.buffer->type.scalar;
    const char *const *defines =
        DEFINES("OP", number_word(steps, s->op), "IN", scalar_name(in), "AT",
                scalar_name(s->at.buffer->type.scalar), "FLOATS", number_word(steps, scalar_is_float(in)));
    return load_program(steps, file, joined_defines(steps, defines, more));
}

#define SCATTER_ARGS(steps, s)                                                                               \
    reads(steps, (s)->in), reads(steps, (s)->at), long_arg(steps, (s)->count), long_arg(steps, (s)->width),  \
        long_arg(steps, (s)->step), long_arg(steps, (s)->places)

/* What a place holds if nothing goes there. */
static void add_empty(Steps *steps, ScatterOp op, Region out)
{
    Scalar scalar = out.buffer->type.scalar;
    add_fill(steps, out, op == SCATTER_SUM ? number_int(0) : far_extreme(scalar, op == SCATTER_MIN));
}

static void add_plain_scatter(Steps *steps, const Scatter *s, Region out)
{
    Scalar scalar = out.buffer->type.scalar;
    Region empty = new_list(steps, "empty", scalar, region_count(&out));
    add_empty(steps, s->op, empty);
    add_launch(steps, scatter_program(steps, s, "plain_sum", DEFINES("OUT", scalar_name(scalar))),
               "plain_scatter", groups_for(steps, s->width, s->count),
               ARGS(SCATTER_ARGS(steps, s), updates(steps, empty, out),
                    adds_to(steps, new_list(steps, "lost", scalar, region_count(&out)))));
}

/* Combines the rows of a (copies, size) array. */
static void add_combination(Steps *steps, ScatterOp op, Region out, Region tables)
{
    static const char *const bodies[] = {"reduce_sum(a)", "reduce_min(a)", "reduce_max(a)"};
    add_reduction(steps, out, tables, 1, bodies[op]);
}

static void add_in_order(Steps *steps, Scatter *s, Region out)
{
    Scalar total = s->op == SCATTER_SUM && out.buffer->type.scalar == SCALAR_FLOAT ? SCALAR_DOUBLE
                                                                                   : out.buffer->type.scalar;
    int64_t threads = MIN(groups_for(steps, s->count * s->width, 1), steps->target->compute_units);
    int64_t strips = CLAMP(s->width / LEAST_STRIP, 1, threads);
    s->copies = CLAMP(s->count / s->places / 2, 1, threads / strips);
    Shape shape = {2, {s->copies, region_count(&out)}};
    Region tables = new_array(steps, "tables", type_of(total), &shape);
    bool outgrows = (size_t)s->places * scalar_size(total) > steps->target->l2_bytes;
    const char *const *defines = DEFINES("TOTAL", scalar_name(total), "STEP", s->step ? "1" : "0",
                                         "OUTGROWS_CACHE", outgrows ? "1" : "0");
    Kernel *kernel = add_launch(
        steps, scatter_program(steps, s, "scatter", defines), "scatter_in_order", s->copies * strips,
        ARGS(SCATTER_ARGS(steps, s), long_arg(steps, s->copies), writes(steps, tables)));
    hooks_add(steps->arena, kernel, (Hooks){.in = 0, .out = 7, .index = 1});
    add_combination(steps, s->op, out, tables);
}

static const Program *atomic_program(Steps *steps, const Scatter *s)
{
    Scalar bits = scalar_integer(scalar_size(s->in.buffer->type.scalar), false);
    const char *const *defines = DEFINES("BITS", scalar_name(bits), "RUN", number_word(steps, RUN), "CACHED",
                                         number_word(steps, s->cached ? CACHED : 0));
    if (s->layers)
        defines = joined_defines(
            steps, defines,
            DEFINES("DIGITS", number_word(steps, s->digits), "LAYERS", number_word(steps, s->layers)));
    return scatter_program(steps, s, "scatter", defines);
}

/* One pass of atomics into tables of `size` each. It returns them combined. The arguments follow the
 * tables. */
static Region add_atomic_pass(Steps *steps, const Scatter *s, const char *entry, Scalar scalar, int64_t size,
                              const Arg *more, size_t count)
{
    Region tables = new_array(steps, "tables", type_of(scalar), &(Shape){2, {s->copies, size}});
    Arg args[12] = {SCATTER_ARGS(steps, s), long_arg(steps, s->copies), adds_to(steps, tables)};
    for (size_t i = 0; i < count; i++)
        args[8 + i] = more[i];
    int64_t groups = groups_for(steps, ceil_div(s->count, RUN) * s->width, RUN);
    if (s->cached && scalar != SCALAR_UINT && s->count > MANY_VALUES * s->places)
        groups = MIN(groups, enough_groups(steps) * 4);
    Kernel *kernel = add_launch(steps, atomic_program(steps, s), entry, groups, args, 8 + count);
    hooks_add(steps->arena, kernel, (Hooks){.in = 0, .out = 7, .index = 1});
    if (s->copies == 1)
        return region_pick(steps->arena, &tables, 0, 0);
    Region combined = new_list(steps, "table", scalar, size);
    add_combination(steps, scalar == SCALAR_UINT ? SCATTER_MAX : SCATTER_SUM, combined, tables);
    return combined;
}

/* A limb must hold the sum of all the values. Where the limbs of all places take no more memory than the
 * values and their places, they save a pass. */
static void choose_exact_sum(Scatter *s)
{
    int64_t digits = MIN(62 - FLT_MANT_DIG - (int64_t)g_bit_storage((gulong)s->count), MOST_DIGITS);
    int64_t layers = ceil_div(FLOAT_EXPONENTS, MAX(digits, 1)) + 3;
    if (s->op != SCATTER_SUM || s->in.buffer->type.scalar != SCALAR_FLOAT || digits < 2 ||
        layers * s->places > s->count)
        return;
    s->digits = digits;
    s->layers = layers;
}

/* The magnitudes of the values, as `reduction` combines them, or nothing if the values are few. */
static Arg magnitude_arg(Steps *steps, const Scatter *s, const char *reduction)
{
    Region found = {0};
    if (s->count * s->width >= LEAST_RANGED) {
        found = new_array(steps, "magnitude", type_of(s->in.buffer->type.scalar), &(Shape){0});
        add_reduction(steps, found, s->in, (1U << s->in.rank) - 1, reduction);
    }
    return reads(steps, found);
}

static void add_float_sums(Steps *steps, const Scatter *s, Region out)
{
    int64_t size = region_count(&out);
    Arg greatest = magnitude_arg(steps, s, "reduce_max(abs(a))"),
        least = magnitude_arg(steps, s, "reduce_min(where(a == 0, inf, abs(a)))"),
        digits = long_arg(steps, 62 - (int64_t)g_bit_storage((gulong)s->count));
    Arg upper = reads(
        steps, add_atomic_pass(steps, s, "find_upper", SCALAR_UINT, size, ARGS(greatest, least, digits)));
    Region limbs =
        add_atomic_pass(steps, s, "add_floats", SCALAR_LONG, 2 * size, ARGS(upper, greatest, least, digits));
    add_launch(
        steps, atomic_program(steps, s), "finish_floats", groups_for(steps, size, 1),
        ARGS(upper, reads(steps, limbs), writes(steps, out), long_arg(steps, size), greatest, least, digits));
}

static void add_with_atomics(Steps *steps, Scatter *s, Region out)
{
    Scalar in = s->in.buffer->type.scalar;
    int64_t size = region_count(&out), groups = groups_for(steps, size, 1);
    choose_exact_sum(s);
    s->cached = s->op == SCATTER_SUM && s->count * s->width >= LEAST_RANGED &&
                steps->target->local_bytes > 3 * sizeof(uint32_t) * CACHED &&
                size * MAX(s->layers, 2) * MOST_COPIES < UINT32_MAX;
    int64_t most = s->cached && size <= CACHED ? FEW_COPIES : MAX(MOST_COPIES, SPREAD_PLACES / size);
    for (s->copies = 1; s->copies < most && s->copies * s->places * RUN * MAX(RUN, 2 * s->layers) < s->count;)
        s->copies *= 2;
    if (s->layers) {
        Region limbs = add_atomic_pass(steps, s, "add_exactly", SCALAR_LONG, s->layers * size, NULL, 0);
        add_launch(steps, atomic_program(steps, s), "finish_exactly", groups,
                   ARGS(reads(steps, limbs), writes(steps, out), long_arg(steps, size)));
        return;
    }
    if (s->op == SCATTER_SUM && !scalar_is_float(in)) {
        add_copy(steps, out,
                 add_atomic_pass(steps, s, "add_integers", out.buffer->type.scalar, size, NULL, 0));
        return;
    }
    if (s->op == SCATTER_SUM) {
        add_float_sums(steps, s, out);
        return;
    }
    Arg none = reads(steps, (Region){0});
    Arg upper = reads(steps, add_atomic_pass(steps, s, "find_upper", SCALAR_UINT, size,
                                             ARGS(none, none, long_arg(steps, 0))));
    Region lower = {0};
    if (scalar_size(in) > sizeof(uint32_t))
        lower = add_atomic_pass(steps, s, "find_lower", SCALAR_UINT, size, ARGS(upper));
    add_launch(steps, atomic_program(steps, s), "finish_extremes", groups,
               ARGS(upper, reads(steps, lower), writes(steps, out), long_arg(steps, size)));
}

void add_scatter(Steps *steps, ScatterOp op, Region out, Region in, Region at)
{
    Scatter s = {op, in, at, region_count(&at)};
    if (s.count == 0) {
        add_empty(steps, op, out);
        return;
    }
    Shape further = further_axes(&in, &at);
    s.width = shape_count(&further);
    s.step = region_count(&in) == s.count * s.width ? s.width : 0;
    s.places = region_count(&out) / s.width;
    out = reshaped(steps, out, out.buffer->type, &(Shape){1, {region_count(&out)}});
    if (steps->plain)
        add_plain_scatter(steps, &s, out);
    else if (steps->target->cpu && steps->target->has_double)
        add_in_order(steps, &s, out);
    else
        add_with_atomics(steps, &s, out);
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = without_half(&steps, node->values[IN].region), at = node->values[AT].region,
           out = node->values[OUT].region;
    /* One value for every place keeps its lanes behind the axes of `at`. */
    while (in.rank < at.rank)
        in = region_add_axis(steps.arena, &in, 0);
    Region result = begin_result(&steps, out);
    add_scatter(&steps, (ScatterOp)node->values[OP].choice, as_scalars(&steps, result),
                as_scalars(&steps, in), at);
    finish_result(&steps, out, result);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    static const Combine combines[] = {COMBINE_SUM, COMBINE_MIN, COMBINE_MAX};
    const Region *in = &node->values[IN].region, *at = &node->values[AT].region;
    divide_like(node, in->rank ? IN : AT, division, 4);
    follow_domain(node, AT, division);
    for (int axis = at->rank; axis < in->rank; axis++)
        division->follows[OUT][node->values[OUT].region.rank - in->rank + axis] = (int8_t)axis;
    division->combined = (1U << at->rank) - 1;
    division->combine = combines[node->values[OP].choice];
}

const NodeType scatter_node = {
    .name = "scatter",
    .summary = "Gathers values at the places that another array names, as numpy.add.at.",
    .help = "`out[at[i]]` is the sum, least or greatest of every `in[i]` that goes there. Places that are "
            "negative or too "
            "large are ignored. Where nothing goes, a sum is 0, and `min` and `max` give the type's greatest "
            "and least "
            "value, which for floats are infinite. A NaN makes its place NaN. Sums of integers are long.",
    .example = "<graph name=\"brightness_of_objects\">\n"
               "  <input name=\"img\" type=\"float\" shape=\"h, w\"/>\n"
               "  <input name=\"labels\" type=\"int\" shape=\"h, w\"/>\n"
               "  <output name=\"totals\"/>\n"
               "  <scatter op=\"sum\" in=\"img\" at=\"labels\" shape=\"100\" out=\"totals\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [OP] = {"op", ATTRIBUTE_CHOICE, "How the values of one place are combined.", .fallback = "sum",
                    .choices = (const char *const[]){"sum", "min", "max", NULL}},
            [IN] = {"in", ATTRIBUTE_IN,
                    "The values, in the shape of `at`; further axes pass to `out`. A scalar serves for all.",
                    .required = true},
            [AT] = {"at", ATTRIBUTE_IN, "Integers: the place of each value.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The result for each place.", .required = true},
            [SHAPE] = {"shape", ATTRIBUTE_INTEGERS,
                       "The number of places, or their shape, through which `at` counts row by row. When "
                       "absent, the shape of `out`."},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
