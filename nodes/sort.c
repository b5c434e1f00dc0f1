#include "node.h"
#include "sorting.h"

enum { IN, OUT, AXIS };

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region;
    *result = (Result){in->buffer->type, true, region_shape(in)};
    return check_elements(node, IN, TAKES_VECTORS, error) && check_axis(node, AXIS, in->rank, error) &&
           check_rank(node, in->rank, !type_is_scalar(result->type), error);
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region out = node->values[OUT].region, in = as_scalars(&steps, node->values[IN].region);
    int axis = axis_at(&node->values[AXIS], 0, out.rank), last = in.rank - 1;
    Region rows = with_axes_last(&steps, in, 1U << axis);
    Shape shape = region_shape(&in), rows_shape = region_shape(&rows);
    out = as_scalars(&steps, out);
    Region sorted = axis == last ? begin_result(&steps, out)
                                 : new_array(&steps, "sorted", rows.buffer->type, &rows_shape);
    add_row_sort(&steps, sorted, rows, shape.dims[axis]);
    if (axis != last) {
        const char *terms[MAX_RANK] = {0};
        for (int i = axis; i <= last; i++)
            terms[i] = TEXT(&steps, "i%d", i < last ? i + 1 : axis);
        add_indexed(&steps, out, BORDER_NONE, TEXT(&steps, "a[%s]", subscripts(&steps, in.rank, terms)),
                    NAMES(array_named("a", sorted)));
    } else {
        finish_result(&steps, out, sorted);
    }
    return steps.ok;
}

const NodeType sort_node = {
    .name = "sort",
    .summary = "Sorts along an axis, as numpy.sort.",
    .help = "The order is rising, with NaNs last. Each lane of a vector is sorted by itself.",
    .example = "<graph name=\"brightest\">\n"
               "  <input name=\"values\" type=\"float\" shape=\"n\"/>\n"
               "  <output name=\"top\"/>\n"
               "  <sort in=\"values\" out=\"ordered\"/>\n"
               "  <map out=\"top\">ordered[-3:]</map>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real numbers.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The same, in order.", .required = true},
            [AXIS] = {"axis", ATTRIBUTE_INTEGERS, "The axis to sort along.", .fallback = "-1"},
            {0},
        },
    .infer = infer,
    .lower = lower,
};
