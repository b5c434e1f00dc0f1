/* The rules of dataflow: every element is written once, before it is read. */
#pragma once

#include "ir/graph.h"

#define CYCLE_ADVICE                                                                                         \
    "each element is written once, so write to a new name; to iterate, use <repeat> with <carry>"

/* Lets a step of a loop read back what it has just written to a region that moves, such as log[t]: the writer
 * gets a buffer of the body, which the reader reads and a map copies out. */
void forward_steps(Graph *graph);

/* Gives each branch of an <if> its own buffers for what is used outside, and carries that hand out those of
 * the branch that ran. A buffer that only one writes is an error, and joins `excused`; returns the number of
 * those. */
int join_branches(Graph *graph, GHashTable *excused, GError **error);

/* Adds overlaps, gaps and cycles to the graph's faults, and puts each list of nodes in an order that can run.
 * Gaps are not looked for in the buffers of the set `excused`, nor anywhere if the graph is `incomplete`.
 * Where a body writes part of a `next`, it adds maps that copy the rest, or says that the carry `keeps` it.
 * A loop that breaks the rules for its buffers is an error; returns the number of those. */
int flow_check(Graph *graph, GHashTable *excused, bool incomplete, GError **error);
