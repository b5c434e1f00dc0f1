/* The manual of <map>. */
#include "node.h"
#include "window.h"

const NodeType map_node = {
    .name = "map",
    .summary = "An expression, for each element of a region.",
    .help = "Without `index` the expression is element-wise, and the regions that it names broadcast as in "
            "NumPy. "
            "That is also the way to fill, copy and convert. With `index` it can read anywhere: `a[y, x+1]`, "
            "`a[x, y]`, `lut[a[y, x]]`, or `sample(a, fy, fx)` between elements. Every array then needs its "
            "subscripts. Storing to an integer type rounds and saturates.",
    .example = "<graph name=\"edges\">\n"
               "  <input name=\"img\" type=\"float\" shape=\"h, w\"/>\n"
               "  <output name=\"strength\"/>\n"
               "  <map out=\"slope\" index=\"y, x\">img[y, x+1] - img[y, x-1]</map>\n"
               "  <map out=\"strength\">abs(slope) / 2</map>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            {"out", ATTRIBUTE_OUT, "Receives the values.", .required = true},
            {"index", ATTRIBUTE_CHOICE, "Names for the indices of `out`, which count from 0."},
            {"shape", ATTRIBUTE_INTEGERS,
             "The shape of an undeclared `out`. When absent, that of the first array subscripted by all the "
             "indices in order."},
            {"border", ATTRIBUTE_CHOICE, "What lies beyond the edges of the arrays read.",
             .fallback = "clamp", .choices = border_choices},
            {0},
        },
};
