#include "node.h"

const NodeType *const node_types[] = {
    &reduce_node, &scan_node,   &sort_node,   &histogram_node, &random_node, &convolve_node,
    &median_node, &resize_node, &matmul_node, &fft_node,       NULL,
};
