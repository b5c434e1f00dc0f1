/* Makes a graph do several items in one execution, so that tiny items share their launches and round
 * trips. */
#pragma once

#include "ir/graph.h"

/* Gives a first axis of `count` to the inputs that are not shared, to the outputs, and to all that lies
 * between. `shared` has a flag for each input. Returns false, and changes nothing, unless the graph is all
 * maps. */
bool graph_widen(Graph *graph, const bool *shared, int64_t count);
