/* <sort>: unless the lines can be sorted where they lie, moves the axis to the end, sorts rows, and moves it
 * back. */
#include "node.h"
#include "sorting.h"

enum { IN, OUT, ORDER, AXIS };

static bool infer(const Builtin *node, Result *results, GError **error)
{
    const Region *in = &node->values[IN].region;
    Type type = in->buffer->type;
    if (!node->values[OUT].present && !node->values[ORDER].present)
        return node_fail(
            node, error,
            "needs the attribute 'out' or 'order'\n'out' receives the values, and 'order' their places");
    if (!check_elements(node, IN, TAKES_VECTORS, error) || !check_axis(node, AXIS, in->rank, error) ||
        !check_rank(node, in->rank, !type_is_scalar(type), error))
        return false;
    results[0] = (Result){type, true, region_shape(in)};
    results[1] = (Result){type_with(type, SCALAR_LONG), true, region_shape(in)};
    return !node->values[ORDER].present ||
           results[0].shape.dims[axis_at(&node->values[AXIS], 0, in->rank)] <= MOST_ORDERED ||
           node_fail(node, error, "finds the order of at most 2^32 values\nsort the axis in parts");
}

/* Where to put a result whose rows lie along the last axis: the output itself, if that will do. */
static Region rows_for(Steps *steps, Region out, const Region *rows, int axis)
{
    Shape shape = region_shape(rows);
    if (!out.buffer || axis == rows->rank - 1)
        return out.buffer ? begin_result(steps, out) : out;
    return new_array(steps, "sorted", type_of(working_scalar(out.buffer->type.scalar)), &shape);
}

static void put_axis_back(Steps *steps, Region out, Region rows, int axis)
{
    if (out.buffer == rows.buffer)
        return;
    const char *terms[MAX_RANK] = {0};
    for (int i = axis; i < rows.rank; i++)
        terms[i] = TEXT(steps, "i%d", i < rows.rank - 1 ? i + 1 : axis);
    add_indexed(steps, out, BORDER_NONE, TEXT(steps, "a[%s]", subscripts(steps, rows.rank, terms)),
                NAMES(array_named("a", rows)));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = node->values[IN].region, out = node->values[OUT].region, order = node->values[ORDER].region;
    int axis = axis_at(&node->values[AXIS], 0, in.rank);
    in = as_scalars(&steps, in);
    out = out.buffer ? as_scalars(&steps, out) : out;
    Shape shape = region_shape(&in);
    Lines lines = lines_along(&shape, axis);
    if (!order.buffer && suits_column_sort(&steps, in.buffer->type.scalar, lines)) {
        Region result = begin_result(&steps, out);
        add_column_sort(&steps, result, without_half(&steps, in), lines);
        finish_result(&steps, out, result);
        return steps.ok;
    }
    Region rows = with_axes_last(&steps, in, 1U << axis);
    order = order.buffer ? as_scalars(&steps, order) : order;
    Region sorted = rows_for(&steps, out, &rows, axis), places = rows_for(&steps, order, &rows, axis);
    if (order.buffer)
        add_row_order(&steps, places, sorted, rows, lines.length);
    else
        add_row_sort(&steps, sorted, rows, lines.length);
    put_axis_back(&steps, out, sorted, axis);
    put_axis_back(&steps, order, places, axis);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    divide_like(node, IN, division, 100);
    follow_domain(node, OUT, division);
    follow_domain(node, ORDER, division);
    division->whole = axis_mask(&node->values[AXIS], division->domain.rank);
}

const NodeType sort_node = {
    .name = "sort",
    .summary = "Sorts along an axis, as numpy.sort and numpy.argsort.",
    .help = "The order is rising, with NaNs last. Equal values keep their order. Each lane of a vector is "
            "sorted by itself. Give `out`, `order` or both.",
    .example = "<graph name=\"brightest\">\n"
               "  <input name=\"values\" type=\"float\" shape=\"n\"/>\n"
               "  <output name=\"top\"/> <output name=\"places\"/>\n"
               "  <sort in=\"values\" out=\"ordered\" order=\"sources\"/>\n"
               "  <map out=\"top\">ordered[-3:]</map>\n"
               "  <map out=\"places\">sources[-3:]</map>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real numbers.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The same, in order."},
            [ORDER] = {"order", ATTRIBUTE_OUT,
                       "Where along the axis each sorted value came from, as a long."},
            [AXIS] = {"axis", ATTRIBUTE_INTEGERS, "The axis to sort along.", .fallback = "-1"},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
