/* <histogram>: counts into several tables, and sums them. */
#include "node.h"
#include "scatter.h"

#include <inttypes.h>
#include <math.h>

enum { IN, OUT, BINS, MIN, MAX, WEIGHTS };

enum {
    MOST_BINS = 1 << 30,
    FLOAT_BINS = 1 << 20,  /* with more, a float cannot tell which edge is nearest */
    COPIED_BINS = 1 << 10, /* up to this many, a CPU's cache holds several tables */
    COPIES = 4,
    MOST_TALLIES = 1 << 24, /* in all the tables */
    TABLE_VALUES = 1 << 30, /* that one table takes, so that its counts fit in a uint */
    BYTE_VALUES = 256,
};

static bool is_on_host(const Builtin *node, int attribute)
{
    return node->values[attribute].present && !node->values[attribute].region.buffer;
}

static double bound_of(const Builtin *node, int attribute)
{
    return number_as_double(node->values[attribute].quantity.number);
}

static bool check_range(const Builtin *node, GError **error)
{
    for (int attribute = MIN; attribute <= MAX; attribute++)
        if (is_on_host(node, attribute) && !isfinite(bound_of(node, attribute)))
            return node_fail(node, error, "needs a finite range\nleave out '%s' to take it from the data",
                             node->type->attributes[attribute].name);
    if (is_on_host(node, MIN) && is_on_host(node, MAX) && bound_of(node, MIN) > bound_of(node, MAX))
        return node_fail(node, error, "has a 'min' above its 'max'\nswap them");
    return true;
}

static bool check_weights(const Builtin *node, GError **error)
{
    Shape shape = region_shape(&node->values[IN].region), own = region_shape(&node->values[WEIGHTS].region);
    if (shape_equal(&shape, &own))
        return check_elements(node, WEIGHTS, TAKES_SCALARS, error);
    g_autofree char *wanted = shape_text(&shape), *found = shape_text(&own);
    return node_fail(node, error,
                     "has weights of shape %s for values of shape %s\ngive each value one weight", found,
                     wanted);
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const AttributeValue *weights = &node->values[WEIGHTS];
    int64_t bins = node->values[BINS].quantity.number.i;
    if (bins < 1 || bins > MOST_BINS)
        return node_fail(node, error, "cannot have %" PRId64 " bins\n'bins' runs from 1 to %d", bins,
                         MOST_BINS);
    if (!check_elements(node, IN, TAKES_SCALARS, error) || !check_range(node, error) ||
        (weights->present && !check_weights(node, error)))
        return false;
    Type type =
        weights->present ? sum_type(weights->region.buffer->type, result->type) : type_of(SCALAR_LONG);
    *result = (Result){type, true, {1, {bins}}};
    return true;
}

/* One pass over the values. Without `low` and `high` they are bytes, each its own bin. */
typedef struct {
    Region in, weights, low, high;
    int64_t bins;
    Scalar edge; /* in which the edges are spaced */
} Tally;

static Scalar tally_scalar(const Steps *steps, const Tally *tally)
{
    if (!tally->weights.buffer)
        return SCALAR_UINT;
    return scalar_is_float(tally->weights.buffer->type.scalar) ? widest_float(steps) : SCALAR_LONG;
}

static const Program *tally_program(Steps *steps, const Tally *tally)
{
    Scalar in = tally->in.buffer->type.scalar;
    bool raw = !tally->low.buffer, weighted = tally->weights.buffer;
    Scalar edge = raw ? SCALAR_FLOAT : tally->edge;
    Scalar value = scalar_is_float(in) ? in : edge;
    Scalar weight = weighted ? tally->weights.buffer->type.scalar : SCALAR_UINT;
    return load_program(steps, "histogram",
                        DEFINES("IN", scalar_name(in), "RAW", raw ? "1" : "0", "VALUE", scalar_name(value),
                                "EDGE", scalar_name(edge), "WIDEST", scalar_name(widest_float(steps)),
                                "POSITION", scalar_name(tally->bins > FLOAT_BINS ? SCALAR_DOUBLE : value),
                                "WEIGHTED", weighted ? "1" : "0", "WEIGHT", scalar_name(weight), "TALLY",
                                scalar_name(tally_scalar(steps, tally))));
}

typedef struct {
    const char *entry;
    int64_t groups, copies, tables;
    bool local;
} Method;

static Method choose_method(const Steps *steps, const Tally *tally)
{
    const Target *target = steps->target;
    int64_t count = region_count(&tally->in), size = tally->bins + 1, items = group_size(steps);
    int64_t fewest = ceil_div(count, TABLE_VALUES), most = MAX(MIN(count, MOST_TALLIES) / size, 1);
    int64_t groups = MIN(groups_for(steps, ceil_div(count, 64), 64), enough_groups(steps));
    if (target->cpu || tally->weights.buffer) {
        int64_t copies = target->cpu && tally->bins <= COPIED_BINS && most >= COPIES ? COPIES : 1;
        groups = MAX(MIN(groups, ceil_div(most, copies * items)), fewest);
        return (Method){"tally_apart", groups, copies, groups * items * copies};
    }
    if ((size_t)size * sizeof(uint32_t) < target->local_bytes * 3 / 4) {
        groups = MAX(MIN(groups, most), fewest);
        return (Method){"count_locally", groups, 1, groups, .local = true};
    }
    return (Method){"count_globally", round_up(groups, fewest), fewest, fewest};
}

static void add_tally(Steps *steps, Region out, const Tally *tally)
{
    Method method = choose_method(steps, tally);
    Scalar scalar = tally_scalar(steps, tally);
    Region tables =
        new_array(steps, "tables", type_of(scalar), &(Shape){2, {method.tables, tally->bins + 1}});
    Arg args[] = {
        reads(steps, tally->in),
        reads(steps, tally->weights),
        reads(steps, tally->low),
        reads(steps, tally->high),
        method.local ? writes(steps, tables) : adds_to(steps, tables),
        long_arg(steps, region_count(&tally->in)),
        long_arg(steps, tally->bins),
        long_arg(steps, method.copies),
        local_arg(steps, scalar, tally->bins + 1),
    };
    add_launch(steps, tally_program(steps, tally), method.entry, method.groups, args,
               G_N_ELEMENTS(args) - !method.local);
    const char *term = scalar_is_float(scalar) ? "a" : TEXT(steps, "%s(a)", type_name(out.buffer->type));
    add_reduction(steps, out, region_slice(steps->arena, &tables, 1, 0, tally->bins), 1,
                  TEXT(steps, "reduce_sum(%s)", term));
}

/* Counting bytes needs no arithmetic. What remains is to bin each byte's value, weighted by its count. */
static void count_bytes(Steps *steps, Tally *tally)
{
    Region counts = new_list(steps, "counts", SCALAR_LONG, BYTE_VALUES);
    add_tally(steps, counts, &(Tally){.in = tally->in, .bins = BYTE_VALUES});
    uint8_t values[BYTE_VALUES];
    for (int i = 0; i < BYTE_VALUES; i++)
        values[i] = (uint8_t)i;
    tally->in = new_table(steps, "bytes", tally->in.buffer->type.scalar, BYTE_VALUES, values);
    tally->weights = counts;
}

/* One end of the range, as one element of its own type. A number from the host is a double, held in a ulong
 * since the device may have no doubles. */
static Region find_bound(Steps *steps, Region in, int attribute)
{
    const Builtin *node = steps->node;
    const char *name = node->type->attributes[attribute].name;
    if (is_on_host(node, attribute))
        return new_table(steps, name, SCALAR_ULONG, 1, &(double){bound_of(node, attribute)});
    if (node->values[attribute].present)
        return without_half(steps, node->values[attribute].region);
    /* An infinite stand-in loses to every finite value. */
    const char *term = "a";
    if (scalar_is_float(in.buffer->type.scalar))
        term = TEXT(steps, "where(isfinite(a), a, %sinf)", attribute == MAX ? "-" : "");
    Region bound = new_list(steps, name, in.buffer->type.scalar, 1);
    add_reduction(steps, bound, in, (1U << in.rank) - 1, TEXT(steps, "reduce_%s(%s)", name, term));
    return bound;
}

static Scalar bound_scalar(const Steps *steps, int attribute, const Region *bound)
{
    return is_on_host(steps->node, attribute) ? SCALAR_DOUBLE : bound->buffer->type.scalar;
}

/* The type in which kernels/bins.cl takes a scalar, and the function that reads it. */
static const char *const *reader_defines(Steps *steps, const char *name, Scalar scalar)
{
    bool floats = scalar_is_float(scalar);
    const char *kind = floats ? scalar_name(scalar) : scalar_is_signed(scalar) ? "signed" : "unsigned";
    return joined_defines(
        steps, DEFINES(name, scalar_name(floats ? scalar_integer(scalar_size(scalar), false) : scalar)),
        DEFINES(TEXT(steps, "REAL_OF_%s", name), TEXT(steps, "real_of_%s", kind)));
}

/* The plain way, which needs no doubles: looks up each value's bin among the edges, and scatters. */
static void add_by_edges(Steps *steps, Region out, const Tally *tally)
{
    const char *const *defines = DEFINES("PRECISION", tally->edge == SCALAR_FLOAT ? "24" : "53", "NARROW",
                                         tally->in.buffer->type.scalar == SCALAR_FLOAT ? "1" : "0");
    defines = joined_defines(steps, defines, reader_defines(steps, "IN", tally->in.buffer->type.scalar));
    defines =
        joined_defines(steps, defines, reader_defines(steps, "LOW", bound_scalar(steps, MIN, &tally->low)));
    defines =
        joined_defines(steps, defines, reader_defines(steps, "HIGH", bound_scalar(steps, MAX, &tally->high)));
    const Program *program = load_program(steps, "bins", defines);
    Shape shape = region_shape(&tally->in);
    int64_t count = shape_count(&shape);
    Region edges = new_list(steps, "edges", SCALAR_LONG, tally->bins + 1),
           at = new_array(steps, "bins", type_of(SCALAR_INT), &shape);
    add_launch(steps, program, "find_edges", groups_for(steps, tally->bins + 1, 16),
               ARGS(reads(steps, tally->low), reads(steps, tally->high), writes(steps, edges),
                    long_arg(steps, tally->bins)));
    add_launch(steps, program, "find_bins", groups_for(steps, count, 16),
               ARGS(reads(steps, tally->in), reads(steps, edges), writes(steps, at), long_arg(steps, count),
                    long_arg(steps, tally->bins)));
    Region result = begin_result(steps, out);
    add_scatter(
        steps, SCATTER_SUM, result,
        tally->weights.buffer ? tally->weights : new_table(steps, "one", SCALAR_INT, 1, &(int32_t){1}), at);
    finish_result(steps, out, result);
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    const AttributeValue *values = node->values;
    Region out = values[OUT].region;
    if (region_count(&values[IN].region) == 0) {
        add_zeros(&steps, out);
        return steps.ok;
    }
    Tally tally = {.in = without_half(&steps, values[IN].region), .bins = region_count(&out)};
    Scalar in = tally.in.buffer->type.scalar;
    tally.low = find_bound(&steps, tally.in, MIN);
    tally.high = find_bound(&steps, tally.in, MAX);
    /* NumPy spaces the edges in double, unless the data and both ends are floats. */
    bool all_float = in == SCALAR_FLOAT && bound_scalar(&steps, MIN, &tally.low) == in &&
                     bound_scalar(&steps, MAX, &tally.high) == in;
    tally.edge = all_float ? SCALAR_FLOAT : SCALAR_DOUBLE;
    if (values[WEIGHTS].present)
        tally.weights = without_half(&steps, values[WEIGHTS].region);
    else if (scalar_size(in) == 1 && !steps.plain)
        count_bytes(&steps, &tally);

    if (steps.plain || !steps.target->has_double) {
        add_by_edges(&steps, out, &tally);
        return steps.ok;
    }
    tally.low = is_on_host(node, MIN) ? tally.low : converted(&steps, tally.low, type_of(tally.edge));
    tally.high = is_on_host(node, MAX) ? tally.high : converted(&steps, tally.high, type_of(tally.edge));
    add_tally(&steps, out, &tally);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    divide_like(node, IN, division, 8);
    follow_domain(node, WEIGHTS, division);
    bool fixed = node->values[MIN].present && node->values[MAX].present;
    *(fixed ? &division->combined : &division->whole) = (1U << division->domain.rank) - 1;
    division->combine = fixed ? COMBINE_SUM : COMBINE_NONE;
}

const NodeType histogram_node = {
    .name = "histogram",
    .summary = "Counts values in equal bins, as numpy.histogram.",
    .help =
        "Each bin holds its lower edge, and the last holds `max` too. NaNs and values outside the range are "
        "not counted. Counts and sums of integer weights are long; sums of float weights have the weights' "
        "type. `min` and `max` may read single elements of buffers, as in `min=\"limits[0]\"`; if that range "
        "is backwards or not finite, nothing is counted.",
    .example = "<graph name=\"grey_levels\">\n"
               "  <input name=\"img\" type=\"uchar\" shape=\"h, w\"/>\n"
               "  <output name=\"counts\"/>\n"
               "  <histogram in=\"img\" bins=\"256\" min=\"0\" max=\"256\" out=\"counts\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real numbers, in any shape.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "One number for each bin.", .required = true},
            [BINS] = {"bins", ATTRIBUTE_INTEGER, "How many bins.", .fallback = "10"},
            [MIN] = {"min", ATTRIBUTE_NUMBER, "The lowest edge; when absent, the least finite value.",
                     .from_data = true},
            [MAX] = {"max", ATTRIBUTE_NUMBER, "The highest edge; when absent, the greatest finite value.",
                     .from_data = true},
            [WEIGHTS] = {"weights", ATTRIBUTE_IN, "What each value adds to its bin, in place of 1."},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
