/* Cutting a launch that stays as it is, but whose loads and stores are known. It becomes a launch for each
 * slab of its last dimension, with just the rows of each array that the slab reaches. A generated caller
 * moves the pointers back to where the arrays would start, so the kernel sees no difference. */
#pragma once

#include "ir/graph.h"

/* About `count` kernel nodes for a kernel whose arguments are matched, or NULL if it cannot be cut. */
GPtrArray *kernel_in_slabs(Arena *arena, const Node *node, int64_t count);
