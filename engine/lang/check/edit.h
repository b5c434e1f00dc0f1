/* Adding buffers and implied copies to a graph that has been expanded. */
#pragma once

#include "ir/graph.h"

/* A temporary of the type of `like`, and all of it. */
Region graph_add_temporary(Graph *graph, const char *name, const Buffer *like, const Shape *shape);

/* A map that copies a region on behalf of `owner`, in the group `group`. It is in no list of nodes yet. */
Node *graph_new_copy(Graph *graph, const Node *owner, const Group *group, const Region *from,
                     const Region *to);

/* Whether a region moves with a loop at a depth from `first` to `last`. */
bool region_moves_with(const Region *region, int first, int last);

void loop_add_carry(Arena *arena, LoopNode *loop, const Carry *carry);
