/* How built-in nodes hand the planner their replacement. Nodes are added in an order that can run. */
#pragma once

#include "base/embedded.h"
#include "base/target.h"
#include "ir/graph.h"

/* Replaces built-in nodes with stages and kernels. */
typedef struct Pipeline Pipeline;
bool pass_lower(Pipeline *pipeline, GError **error);

Arena *lowering_arena(Lowering *lowering);
const Target *lowering_target(const Lowering *lowering);
/* Whether the plan is the unoptimised one. */
bool lowering_is_reference(const Lowering *lowering);

/* All of a new buffer: a temporary, or a const if `data` is not NULL. The arena must own `data`. */
Region lowering_buffer(Lowering *lowering, const char *name, Type type, const Shape *shape, const void *data);

/* The same bytes as `region` under another shape and type. Costs a copy only if the region is not whole. */
Region lowering_reshape(Lowering *lowering, const Region *region, Type type, const Shape *shape);

/* The stage that writes all of a region's buffer and nothing else, if one does so earlier in the node's own
 * scope; a plain copy gives way to the maker of its original. Otherwise NULL. */
const Stage *lowering_maker(const Lowering *lowering, const Region *region);

/* The arena must own what is added. A kernel's arguments are in the order of its parameters, each with its
 * `parameter` set (kind, type and size suffice); its entry needs no signature. Equal programs are merged. */
void lowering_add_stage(Lowering *lowering, Stage *stage);
void lowering_add_kernel(Lowering *lowering, Kernel *kernel);
