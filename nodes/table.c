/* The built-in nodes, in the order of the manual. */
#include "node.h"

const NodeType *const node_types[] = {
    &reduce_node,   &scan_node,     &sort_node,   &histogram_node, &scatter_node, &select_node,
    &random_node,   &convolve_node, &median_node, &resize_node,    &reshape_node, &label_node,
    &distance_node, &iir_node,      &matmul_node, &fft_node,       NULL,
};
