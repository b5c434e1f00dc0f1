/* <select>: the rows that pass a test, moved to the front. */
#include "node.h"
#include "scan.h"

enum { IN, WHERE, OUT, COUNT };

enum {
    CPU_TILE_UNITS = 1 << 15,
    GPU_ITEM_ROWS = 16,
    MOST_FIXED_WIDTH = 8, /* units in a row whose copy is unrolled */
};

static bool infer(const Builtin *node, Result *results, GError **error)
{
    const Region *in = &node->values[IN].region, *where = &node->values[WHERE].region;
    if (!check_elements(node, WHERE, TAKES_SCALARS, error) || !check_leading(node, WHERE, IN, error) ||
        !check_rank(node, in->rank, where->rank == 0, error))
        return false;
    Shape from = region_shape(in), shape = {1, {region_count(where)}};
    for (int axis = where->rank; axis < from.rank; axis++)
        shape.dims[shape.rank++] = from.dims[axis];
    results[0] = (Result){in->buffer->type, true, shape};
    results[1] = (Result){type_of(SCALAR_LONG), true};
    return true;
}

static void add_count(Steps *steps, Region count, Region keep)
{
    if (region_count(&keep) == 0)
        add_zeros(steps, count);
    else
        add_reduction(steps, count, keep, (1U << keep.rank) - 1, "reduce_sum(long(a != 0))");
}

/* Rows are copied as whole numbers of the widest integer that their elements' alignment allows. */
static void add_selection(Steps *steps, Region out, Region count, Region in, Region keep)
{
    Scalar unit = scalar_integer(MIN(type_alignment(in.buffer->type), sizeof(uint64_t)), false);
    int64_t rows = region_count(&keep), width = (int64_t)(region_bytes(&in) / scalar_size(unit)) / rows;
    Arg rows_arg = long_arg(steps, rows), width_arg = long_arg(steps, width);
    if (steps->plain) {
        add_launch(steps, load_program(steps, "plain_select", DEFINES("UNIT", scalar_name(unit))),
                   "plain_select", groups_for(steps, width, rows),
                   ARGS(reads(steps, in), reads(steps, keep), adds_to(steps, out), rows_arg, width_arg));
        add_count(steps, count, keep);
        return;
    }
    int64_t most = steps->target->cpu ? CPU_TILE_UNITS : GPU_ITEM_ROWS * group_size(steps);
    int64_t tile = ceil_div(most, ceil_div(width, 4)), tasks = ceil_div(rows, tile);
    int64_t groups = steps->target->cpu ? groups_for(steps, tasks, ceil_div(tile * width, 4)) : tasks;
    const Program *program = load_program(steps, "select",
                                          DEFINES("UNIT", scalar_name(unit), "UNIT_BYTES",
                                                  number_word(steps, (int64_t)scalar_size(unit)), "WIDTH",
                                                  number_word(steps, width <= MOST_FIXED_WIDTH ? width : 0)));
    Region counts = {0};
    if (steps->target->cpu && groups == 1) {
        tile = rows;
    } else {
        counts = new_list(steps, "counts", SCALAR_INT, tasks);
        add_launch(steps, program, "count_kept", groups,
                   ARGS(reads(steps, keep), writes(steps, counts), rows_arg, long_arg(steps, tile)));
    }
    Region sums = counts;
    if (!steps->target->cpu) {
        sums = new_list(steps, "ends", SCALAR_LONG, tasks);
        add_scan(steps, sums, counts, (Lines){1, tasks, 1});
    }
    add_launch(steps, program, "move_kept", groups,
               ARGS(reads(steps, in), reads(steps, keep), writes(steps, out), writes(steps, count), rows_arg,
                    width_arg, long_arg(steps, tile), reads(steps, sums)));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region keep = node->values[WHERE].region, out = node->values[OUT].region;
    Region count = wanted_or_spare(&steps, COUNT, SCALAR_LONG);
    if (scalar_size(keep.buffer->type.scalar) > 1) {
        Shape shape = region_shape(&keep);
        keep = new_array(&steps, "keep", type_of(SCALAR_UCHAR), &shape);
        add_map(&steps, keep, "a != 0", NAMES(array_named("a", node->values[WHERE].region)));
    }
    if (region_count(&out) > 0)
        add_selection(&steps, out, count, node->values[IN].region, keep);
    else
        add_count(&steps, count, keep);
    return steps.ok;
}

const NodeType select_node = {
    .name = "select",
    .summary = "The rows that pass a test, as NumPy's a[mask].",
    .help = "Shapes never depend on data, so `out` has room for every row. Those that pass come first, in "
            "order, and zeros "
            "follow them. An `<output>` whose `rows` is the `count` leaves the zeros out.",
    .example = "<graph name=\"bright_points\">\n"
               "  <input name=\"points\" type=\"float\" shape=\"n, 3\"/>\n"
               "  <output name=\"bright\" rows=\"found\"/>\n"
               "  <map out=\"keep\">points[:, 2] > 0.5</map>\n"
               "  <select in=\"points\" where=\"keep\" out=\"bright\" count=\"found\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN,
                    "Elements of any type. Its first axes are those of `where`, and the rest make up a row.",
                    .required = true},
            [WHERE] = {"where", ATTRIBUTE_IN, "A number for each row; 0 drops it.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The rows, along one axis.", .required = true},
            [COUNT] = {"count", ATTRIBUTE_OUT, "How many passed, as a long."},
            {0},
        },
    .infer = infer,
    .lower = lower,
};
