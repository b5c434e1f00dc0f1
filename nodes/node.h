/* What a node's file includes: the engine's interface for lowering, and the helpers that nodes share. */
#pragma once

#include "infer.h"
#include "launch.h"
#include "steps.h"

extern const NodeType convolve_node, distance_node, fft_node, histogram_node, iir_node, label_node,
    median_node, random_node, reduce_node, reshape_node, resize_node, scan_node, scatter_node, select_node,
    sort_node;

/* Only the words of its manual: the graph reader handles <map> itself. */
extern const NodeType map_node;
