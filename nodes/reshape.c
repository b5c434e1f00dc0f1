/* <reshape>: the same elements under another shape. */
#include "node.h"

#include <inttypes.h>

enum { IN, OUT, SHAPE };

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region;
    if (!node->values[SHAPE].present && !result->shaped)
        return node_fail(node, error, "needs the attribute 'shape', unless its output declares one");
    Shape from = region_shape(in),
          shape = node->values[SHAPE].present ? node->values[SHAPE].integers : result->shape;
    g_autofree char *given = shape_text(&shape), *own = shape_text(&from);
    int64_t *open = NULL, count = shape_count(&from);
    for (int64_t *size = shape.dims; size < shape.dims + shape.rank; size++) {
        if (*size < -1 || (*size == -1 && open))
            return node_fail(node, error,
                             "cannot make the shape %s\none size may be -1, and no other negative", given);
        if (*size == -1)
            *(open = size) = 1;
    }
    size_t rest;
    bool fits = shape_bytes(&shape, 1, &rest) &&
                (open ? rest > 0 && count % (int64_t)rest == 0 : (int64_t)rest == count);
    if (!fits)
        return node_fail(node, error,
                         "cannot give the shape %s to '%s'\nits shape is %s, which is %" PRId64 " elements",
                         given, in->buffer->name, own, count);
    if (open)
        *open = count / (int64_t)rest;
    *result = (Result){in->buffer->type, true, shape};
    return true;
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region out = node->values[OUT].region;
    Shape shape = region_shape(&out);
    Region in = lowering_reshape(lowering, &node->values[IN].region, out.buffer->type, &shape);
    add_recipe(&steps, (Recipe){.body = "a", .names = NAMES(array_named("a", in)), .out = out});
    return steps.ok;
}

const NodeType reshape_node = {
    .name = "reshape",
    .summary = "The same elements under another shape, as numpy.reshape.",
    .help = "The elements keep their row-major order, and a whole buffer is not copied.",
    .example = "<graph name=\"block_means\">\n"
               "  <input name=\"signal\" type=\"float\" shape=\"n\"/>\n"
               "  <output name=\"means\"/>\n"
               "  <reshape in=\"signal[:n // 4 * 4]\" shape=\"-1, 4\" out=\"blocks\"/>\n"
               "  <reduce op=\"mean\" in=\"blocks\" axis=\"1\" out=\"means\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Any array.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "Its elements, in the same order.", .required = true},
            [SHAPE] = {"shape", ATTRIBUTE_INTEGERS,
                       "The new shape, in which one size may be -1. By default, the one that out declares."},
            {0},
        },
    .infer = infer,
    .lower = lower,
};
