#include "scan.h"

#include "ir/running_sums.h"
#include "node.h"

enum { IN, OUT, AXIS, INITIAL, FINAL };

enum {
    LEAST_CPU_STRIP = 512, /* columns whose sums a work-item keeps */
    MOST_CPU_STRIP = 4096,
    CPU_PIECE = 1 << 16, /* elements */
    GPU_STRIP = 32,
    LONGEST_LOOP = 4096, /* a longer sum in one variable would lose digits */
    GPU_ITEM_BYTES = 64, /* of the sums that a work-item holds */
};

/* The shape of the input without the axes that are summed along. */
static Shape state_shape(const Builtin *node)
{
    const Region *in = &node->values[IN].region;
    return part_of_shape(in, ~axis_mask(&node->values[AXIS], in->rank), false);
}

static bool infer(const Builtin *node, Result *results, GError **error)
{
    const Region *in = &node->values[IN].region;
    if (!check_elements(node, IN, TAKES_VECTORS | TAKES_COMPLEX, error) ||
        !check_axis(node, AXIS, in->rank, error))
        return false;
    Shape shape = node->values[AXIS].present ? region_shape(in) : (Shape){1, {region_count(in)}};
    results[0] = (Result){sum_type(in->buffer->type, results[0].type), true, shape};
    results[1] = (Result){results[0].type, true, state_shape(node)};
    return check_state(node, INITIAL, &results[1], error);
}

/* How the lines are shared out. Cutting them into pieces costs one more reading of the input. */
typedef struct {
    const char *first_entry, *entry;
    int64_t piece, groups, strip;
} Cut;

static Cut cut_columns_for_cpu(const Steps *steps, Lines lines)
{
    int64_t units = steps->target->compute_units;
    int64_t strip = round_up(ceil_div(lines.inner, ceil_div(units, lines.outer)), 16);
    strip = CLAMP(strip, LEAST_CPU_STRIP, MOST_CPU_STRIP);
    int64_t tasks = lines.outer * ceil_div(lines.inner, strip), width = MIN(lines.inner, strip);
    int64_t piece = lines.length;
    if (tasks < units)
        piece = MAX(ceil_div(lines.length, enough_groups(steps) / tasks), CPU_PIECE / width);
    int64_t groups = groups_for(steps, tasks * ceil_div(lines.length, piece), piece * width);
    return (Cut){"scan_columns", "scan_columns", piece, groups, strip};
}

/* A strip is as wide as makes a tile hold all its rows, but no less than a cache line where it can be. */
static Cut cut_columns_for_gpu(const Steps *steps, Lines lines, int64_t tile)
{
    int64_t strip = 1;
    while (strip < MIN(lines.inner, group_size(steps)) && (strip < GPU_STRIP || strip * lines.length < tile))
        strip *= 2;
    int64_t tasks = lines.outer * ceil_div(lines.inner, strip), piece = lines.length;
    if (tasks < steps->target->compute_units)
        piece = round_up(ceil_div(lines.length, enough_groups(steps) / tasks), 4 * tile / strip);
    return (Cut){"scan_columns", "scan_columns", piece, tasks * ceil_div(lines.length, piece), strip};
}

static Cut cut_rows(const Steps *steps, Lines lines, int64_t tile)
{
    int64_t units = steps->target->compute_units;
    if (steps->target->cpu) {
        int64_t piece = lines.outer < 2 * units ? MIN(CPU_PIECE, lines.length) : lines.length;
        int64_t groups = groups_for(steps, lines.outer * ceil_div(lines.length, piece), piece);
        return (Cut){"scan_rows", "scan_rows", piece, groups};
    }
    int64_t piece = lines.outer < 4 * units && lines.length > 4 * tile ? tile : lines.length;
    int64_t groups = ceil_div(lines.outer, MAX(tile / lines.length, 1)) * ceil_div(lines.length, piece);
    return (Cut){"sum_rows", "scan_rows", piece, groups};
}

/* Recurses on the pieces' totals, which are many times fewer. */
void add_scan(Steps *steps, Region out, Region in, Lines lines)
{
    Scalar sum = out.buffer->type.scalar;
    int64_t tile = group_size(steps) * GPU_ITEM_BYTES / (int64_t)scalar_size(sum);
    const Program *program =
        load_program(steps, "scan",
                     DEFINES("IN", scalar_name(in.buffer->type.scalar), "SUM", scalar_name(sum), "STRIP",
                             number_word(steps, MOST_CPU_STRIP), "TILE", number_word(steps, tile)));
    Cut cut = lines.inner == 1     ? cut_rows(steps, lines, tile)
              : steps->target->cpu ? cut_columns_for_cpu(steps, lines)
                                   : cut_columns_for_gpu(steps, lines, tile);
    Lines totals = {lines.outer, ceil_div(lines.length, cut.piece), lines.inner};

    Region none = {0}, before = none;
    Arg args[] = {
        reads(steps, in),
        reads(steps, none),
        writes(steps, none),
        writes(steps, none),
        long_arg(steps, lines.outer),
        long_arg(steps, lines.length),
        long_arg(steps, lines.inner),
        long_arg(steps, cut.piece),
        long_arg(steps, totals.length),
        long_arg(steps, cut.strip),
    };
    enum { BEFORE_ARG = 1, TOTALS_ARG, OUT_ARG };
    if (totals.length > 1) {
        int64_t count = totals.outer * totals.length * totals.inner;
        Region sums = new_list(steps, "totals", sum, count);
        args[TOTALS_ARG] = writes(steps, sums);
        add_launch(steps, program, cut.first_entry, cut.groups, args, G_N_ELEMENTS(args));
        before = new_list(steps, "before", sum, count);
        add_scan(steps, before, sums, totals);
    }
    args[BEFORE_ARG] = reads(steps, before);
    args[TOTALS_ARG] = writes(steps, none);
    args[OUT_ARG] = writes(steps, out);
    add_launch(steps, program, cut.entry, cut.groups, args, G_N_ELEMENTS(args));
}

static void add_plain_scan(Steps *steps, Region out, Region in, Lines lines)
{
    Scalar sum = out.buffer->type.scalar;
    const Program *program =
        load_program(steps, "plain_sum",
                     DEFINES("IN", scalar_name(in.buffer->type.scalar), "OUT", scalar_name(sum), "FLOATS",
                             number_word(steps, scalar_is_float(sum))));
    add_launch(steps, program, "plain_scan", groups_for(steps, lines.outer * lines.inner, lines.length),
               ARGS(reads(steps, in), writes(steps, out), LINES_ARGS(steps, lines)));
}

/* Where there are columns enough to fill the device, each is a loop in a stage, which the maps around it can
 * join. */
static bool is_better_as_loop(const Steps *steps, const Region *in, Lines lines)
{
    const Target *target = steps->target;
    return !steps->plain && type_is_scalar(in->buffer->type) && lines.length > 1 &&
           lines.length <= LONGEST_LOOP && lines.inner >= LEAST_CPU_STRIP &&
           lines.outer * lines.inner >= (int64_t)target->compute_units * LEAST_CPU_STRIP;
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = without_half(&steps, node->values[IN].region), out = node->values[OUT].region;
    Region initial = node->values[INITIAL].region, final = node->values[FINAL].region;
    if (region_count(&out) == 0) {
        initial.buffer ? add_copy(&steps, final, initial) : add_zeros(&steps, final);
        return steps.ok;
    }
    int axis = node->values[AXIS].present ? axis_at(&node->values[AXIS], 0, in.rank) : 0;
    Shape shape = region_shape(&out);
    Type type = type_with(out.buffer->type, working_scalar(out.buffer->type.scalar));
    Lines lines = lines_along(&shape, axis);
    lines.inner *= type_slots(type);

    Region result = begin_result(&steps, out),
           sums = initial.buffer ? new_array(&steps, "sums", type, &shape) : result;
    if (node->values[AXIS].present && sums.buffer->type.scalar >= SCALAR_INT &&
        sums.buffer->type.scalar != SCALAR_HALF && is_better_as_loop(&steps, &in, lines))
        lowering_add_stage(lowering, stage_running_sums(steps.arena, &sums, &in, axis));
    else
        (steps.plain ? add_plain_scan : add_scan)(&steps, sums, in, lines);
    if (initial.buffer) {
        initial = converted(&steps, initial, type);
        add_map(&steps, result, "a + start",
                NAMES(array_named("a", sums),
                      array_named("start", region_add_axis(steps.arena, &initial, axis))));
    }
    if (final.buffer)
        add_copy(&steps, final, region_pick(steps.arena, &result, axis, lines.length - 1));
    finish_result(&steps, out, result);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    divide_like(node, IN, division, 2);
    unsigned along = axis_mask(&node->values[AXIS], division->domain.rank);
    if (node->values[OUT].region.rank != division->domain.rank) {
        division->whole = along;
        return;
    }
    follow_domain(node, OUT, division);
    for (int axis = 0, kept = 0; axis < division->domain.rank; axis++)
        if (!(along >> axis & 1)) {
            division->follows[INITIAL][kept] = division->follows[FINAL][kept] = (int8_t)axis;
            kept++;
        }
    Type type = node->values[OUT].region.buffer->type;
    division->ordered = along;
    division->initial = INITIAL;
    division->final = FINAL;
    division->state_type = type_with(type, working_scalar(type.scalar));
    division->state_shape = state_shape(node);
}

const NodeType scan_node = {
    .name = "scan",
    .summary = "Running sums, as numpy.cumsum.",
    .help =
        "Integers give long. Floats are summed in blocks, in an order that is fixed for a device and shape.",
    .example = "<graph name=\"integral_image\">\n"
               "  <input name=\"img\" type=\"uchar\" shape=\"h, w\"/>\n"
               "  <output name=\"table\"/>\n"
               "  <scan in=\"img\" axis=\"1\" out=\"rows\"/>\n"
               "  <scan in=\"rows\" axis=\"0\" out=\"table\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "The terms.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The sums.", .required = true},
            [AXIS] = {"axis", ATTRIBUTE_INTEGERS,
                      "The axis to sum along. Without it the array is flattened."},
            [INITIAL] =
                {"initial", ATTRIBUTE_IN,
                 "What the sums start from, in the shape of `in` without `axis`. When absent, zeros."},
            [FINAL] = {"final", ATTRIBUTE_OUT, "The last sums, in the same shape."},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
