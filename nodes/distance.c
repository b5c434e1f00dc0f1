/* <distance>: the Euclidean distance transform. kernels/distance.cl explains the methods. */
#include "node.h"

#include <math.h>

enum { IN, OUT, SAMPLING };

enum {
    FAR = 1 << 30, /* more steps than any axis has */
    CPU_REACH = 64,
    FAN_BITS = 3,
    BLOCK = 16,
    LEAST_ABREAST = 32,
    LEAST_BLOCKED_LINE = 1024,
};

static double spacing_of(const Builtin *node, int axis)
{
    const AttributeValue *sampling = &node->values[SAMPLING];
    return number_as_double(sampling->numbers[sampling->number_count == 1 ? 0 : axis]);
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region;
    int given = node->values[SAMPLING].number_count;
    *result = (Result){type_of(SCALAR_FLOAT), true, region_shape(in)};
    if (given != 1 && given != in->rank)
        return node_fail(node, error,
                         "has %d spacings in 'sampling' for %d axes\ngive one for all axes, or one for each",
                         given, in->rank);
    for (int axis = 0; axis < in->rank; axis++) {
        if (!isfinite(spacing_of(node, axis)) || spacing_of(node, axis) <= 0)
            return node_fail(node, error, "cannot have a spacing of %g\n'sampling' must be above 0",
                             spacing_of(node, axis));
        if (result->shape.dims[axis] >= FAR)
            return node_fail(node, error, "takes axes of fewer than 2^30 elements\naxis %d is longer", axis);
    }
    return check_elements(node, IN, TAKES_SCALARS, error);
}

/* The work along one axis. */
typedef struct {
    Region in, out;
    Lines lines;
    double spacing, previous_spacing;
    int number;
    bool last;
} Pass;

/* No earlier axis is longer than 1. It leaves counts of steps, unless it is also the last pass. */
static void add_cpu_first_pass(Steps *steps, const Pass *pass)
{
    Lines lines = pass->lines;
    Region counts = pass->out;
    if (pass->last)
        counts = new_array(steps, "steps", type_of(SCALAR_INT), &(Shape){1, {lines.length}});
    const Program *program = load_program(
        steps, "distance",
        DEFINES("IN", scalar_name(pass->in.buffer->type.scalar), "FAR", number_word(steps, FAR)));
    int64_t groups = groups_for(steps, ceil_div(lines.inner, 16), 16 * lines.length);
    add_launch(steps, program, "count_steps", MIN(groups, steps->target->compute_units),
               ARGS(reads(steps, pass->in), writes(steps, counts), long_arg(steps, lines.length),
                    long_arg(steps, lines.inner)));
    if (pass->last)
        add_map(steps, reshaped(steps, pass->out, type_of(SCALAR_FLOAT), &counts.buffer->shape),
                "where(a < far, a * spacing, inf)",
                NAMES(array_named("a", counts), integer_named("far", FAR),
                      typed_named("spacing", number_float(pass->spacing), SCALAR_FLOAT)));
}

static void add_cpu_pass(Steps *steps, const Pass *pass)
{
    Lines lines = pass->lines;
    int64_t copied = lines.inner == 1 ? round_up(lines.length, 16) : 16 * lines.length,
            room = copied + 2 * 16 * CPU_REACH;
    int64_t groups = groups_for(steps, lines.outer * ceil_div(lines.inner, 16), 4 * copied);
    const Program *program =
        load_program(steps, "distance",
                     DEFINES("FAR", number_word(steps, FAR), "REACH", number_word(steps, CPU_REACH), "WIDEST",
                             scalar_name(widest_float(steps)), "FROM_STEPS",
                             number_word(steps, pass->number == 1), "ROOT", number_word(steps, pass->last)));
    add_launch(steps, program, "search_lines", groups,
               ARGS(reads(steps, pass->in), writes(steps, pass->out), LINES_ARGS(steps, lines),
                    float_arg(steps, pass->spacing), float_arg(steps, pass->previous_spacing),
                    writes(steps, new_list(steps, "lines", SCALAR_FLOAT, groups * room)),
                    writes(steps, new_list(steps, "found", SCALAR_FLOAT, groups * room)),
                    long_arg(steps, room),
                    writes(steps, new_list(steps, "sites", SCALAR_INT, groups * lines.length)),
                    writes(steps, new_list(steps, "starts", widest_float(steps), groups * lines.length))));
}

/* The pass's g at a place along the line, in a map over (outer, length, inner). */
static const char *square_text(Steps *steps, const Pass *pass, const char *place)
{
    return TEXT(steps, pass->number ? "a[i0, %s, i2]" : "where(a[i0, %s, i2] != 0, inf, 0)", place);
}

static Ingredient lines_named(Steps *steps, const Pass *pass)
{
    Shape shape = {3, {pass->lines.outer, pass->lines.length, pass->lines.inner}};
    return array_named("a", reshaped(steps, pass->in, pass->in.buffer->type, &shape));
}

static Region new_floors(Steps *steps, const Pass *pass)
{
    Lines lines = pass->lines;
    Region floors = new_array(steps, "floors", type_of(SCALAR_FLOAT),
                              &(Shape){3, {lines.outer, ceil_div(lines.length, BLOCK), lines.inner}});
    add_indexed(steps, floors, BORDER_CLAMP,
                TEXT(steps, "min(%s for j in range(block))", square_text(steps, pass, "block * i1 + j")),
                NAMES(lines_named(steps, pass), integer_named("block", BLOCK)));
    return floors;
}

static void add_gpu_pass(Steps *steps, const Pass *pass)
{
    Lines lines = pass->lines;
    const Program *program = load_program(
        steps, "distance",
        DEFINES("IN", scalar_name(pass->in.buffer->type.scalar), "FAN", number_word(steps, 1 << FAN_BITS),
                "INDEX", region_count(&pass->out) <= INT32_MAX ? "uint" : "ulong", "BLOCK",
                number_word(steps, BLOCK), "FROM_MASK", number_word(steps, pass->number == 0), "ROOT",
                number_word(steps, pass->last)));
    Region none = {0}, coarse = none,
           floors = lines.length >= LEAST_BLOCKED_LINE ? new_floors(steps, pass) : none;
    int level = 0;
    while (lines.length >> level > 2 << FAN_BITS)
        level += FAN_BITS;
    for (; level >= 0; level -= FAN_BITS) {
        int64_t places = ((lines.length - 1) >> level) + 1, count = lines.outer * places * lines.inner;
        /* Work-items that lie across lines can each take a run of places, if enough are left to fill the
         * device. */
        int64_t each =
            lines.inner >= LEAST_ABREAST && groups_for(steps, count >> FAN_BITS, 1) >= enough_groups(steps)
                ? 1 << FAN_BITS
                : 1;
        Region fine = level ? new_list(steps, "nearest", SCALAR_INT, count) : none;
        add_launch(
            steps, program, "search_level", groups_for(steps, count / places * ceil_div(places, each), 1),
            ARGS(reads(steps, pass->in), reads(steps, floors), reads(steps, coarse), writes(steps, fine),
                 writes(steps, level ? none : pass->out), LINES_ARGS(steps, lines),
                 float_arg(steps, pass->spacing), long_arg(steps, level), long_arg(steps, each)));
        coarse = fine;
    }
}

/* Tries every place of the line. */
static void add_plain_pass(Steps *steps, const Pass *pass)
{
    Shape shape = {3, {pass->lines.outer, pass->lines.length, pass->lines.inner}};
    const char *least = TEXT(steps, "min((d = float(i1 - j) * spacing; d * d + %s) for j in range(0, n))",
                             square_text(steps, pass, "j"));
    add_indexed(steps, reshaped(steps, pass->out, type_of(SCALAR_FLOAT), &shape), BORDER_NONE,
                pass->last ? TEXT(steps, "sqrt(%s)", least) : least,
                NAMES(lines_named(steps, pass), integer_named("n", pass->lines.length),
                      typed_named("spacing", number_float(pass->spacing), SCALAR_FLOAT)));
}

/* The passes for the axes from `first` up to `end`. */
static bool lower_axes(const Builtin *node, int first, int end, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region out = node->values[OUT].region;
    Shape shape = region_shape(&out);
    Pass pass = {without_half(&steps, node->values[IN].region), .previous_spacing = spacing_of(node, 0),
                 .number = first};
    if (shape_count(&shape) == 1)
        add_map(&steps, out, "where(a != 0, inf, 0)", NAMES(array_named("a", pass.in)));
    for (int axis = first; axis < end; axis++) {
        if (shape.dims[axis] == 1)
            continue;
        pass.lines = lines_along(&shape, axis);
        pass.spacing = spacing_of(node, axis);
        pass.last = pass.lines.inner == 1 && end == shape.rank;
        pass.out =
            pass.last || axis + 1 == end ? out : new_array(&steps, "squares", type_of(SCALAR_FLOAT), &shape);
        if (steps.plain)
            add_plain_pass(&steps, &pass);
        else if (!steps.target->cpu)
            add_gpu_pass(&steps, &pass);
        else
            (pass.number ? add_cpu_pass : add_cpu_first_pass)(&steps, &pass);
        pass = (Pass){pass.out, .previous_spacing = pass.spacing, .number = pass.number + 1};
    }
    return steps.ok;
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    return lower_axes(node, 0, node->values[IN].region.rank, lowering, error);
}

static bool lower_first_axis(const Builtin *node, Lowering *lowering, GError **error)
{
    return lower_axes(node, 0, 1, lowering, error);
}

static bool lower_other_axes(const Builtin *node, Lowering *lowering, GError **error)
{
    return lower_axes(node, 1, node->values[IN].region.rank, lowering, error);
}

static void divide_first_axis(const Builtin *node, Division *division)
{
    divide_like(node, IN, division, 20);
    follow_domain(node, OUT, division);
    division->whole = 1;
}

static void divide_other_axes(const Builtin *node, Division *division)
{
    divide_first_axis(node, division);
    division->whole = (1U << division->domain.rank) - 2;
}

static const Attribute attributes[] = {
    [IN] = {"in", ATTRIBUTE_IN, "Real numbers.", .required = true},
    [OUT] = {"out", ATTRIBUTE_OUT, "The distances, as floats.", .required = true},
    [SAMPLING] = {"sampling", ATTRIBUTE_NUMBERS,
                  "The spacing of the elements: one for all axes, or one for each.", .fallback = "1"},
    {0},
};

const NodeType distance_node = {
    .name = "distance",
    .summary = "The distance to the nearest zero, as scipy.ndimage.distance_transform_edt.",
    .help = "The distance is Euclidean and exact, between the centres of elements, in an array of any rank. "
            "If there is no zero "
            "at all, it is infinite.",
    .example = "<graph name=\"depth_in_objects\">\n"
               "  <input name=\"mask\" type=\"uchar\" shape=\"d, h, w\"/>\n"
               "  <output name=\"depth\"/>\n"
               "  <distance in=\"mask\" sampling=\"2, 0.5, 0.5\" out=\"depth\"/>\n"
               "</graph>\n",
    .attributes = attributes,
    .infer = infer,
    .lower = lower,
    .halves =
        (const NodeType[]){
            {"distance", .attributes = attributes, .lower = lower_first_axis, .divide = divide_first_axis},
            {"distance", .attributes = attributes, .lower = lower_other_axes, .divide = divide_other_axes},
        },
};
