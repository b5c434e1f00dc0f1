/* The planner's passes, a file each. plan.c lists them in order.
 *
 * Up to `prepare`, each element still has one writer. From there on only the order of tasks says what they
 * mean. */
#pragma once

#include "plan/flow.h"

/* Matches each kernel's arguments with its signature, and checks its launch against the device. */
bool pass_match(Flow *flow, GError **error);
/* Replaces built-in nodes with maps, kernels and library calls. */
bool pass_lower(Flow *flow, GError **error);
/* Refuses types that the device cannot compute with. */
bool pass_require(Flow *flow, GError **error);

/* Turns users' element-wise kernels into maps. */
void pass_absorb(Flow *flow);
/* Drops tasks with nothing to write and, when optimising, those that no output needs. */
void pass_prune(Flow *flow);
/* Leaves each map one round of reductions. */
void pass_phases(Flow *flow);
/* Turns reductions of a few points into plain maps. */
void pass_flatten(Flow *flow);
/* Moves tasks that depend only on a batch's shared inputs to `once`. */
void pass_hoist(Flow *flow);
/* Makes one launch of many like kernels, and lets kernels read values on the device. */
void pass_wrap(Flow *flow);
/* Spares kernels the tiny work-groups that an awkward size would get. */
void pass_regroup(Flow *flow);
/* Gives kernels and libraries private buffers for regions that cannot be sub-buffers. */
void pass_stage(Flow *flow);
/* Gives each writer of a temporary its own buffer, where no reader spans two. */
void pass_split(Flow *flow);
/* Makes the readers of a copy read the original. */
void pass_forward(Flow *flow);
/* Lists the inputs, each cut down to the box that is read where that saves a transfer. */
void pass_crop(Flow *flow);
/* Computes a map inside its readers, where they crop, broadcast or reorder it. */
void pass_inline(Flow *flow);
/* Runs several steps of a loop of maps in one launch. */
void pass_tile(Flow *flow);
/* Joins maps over one domain: element-wise chains, stencils, and reductions with the maps around them. */
void pass_fuse(Flow *flow);
/* Makes one launch of many like maps over different regions. */
void pass_merge(Flow *flow);
/* Writes out a short last axis, such as colour, so that vectors run along the axis before it. */
void pass_unroll(Flow *flow);
/* Splits long reductions into parts, for parallel work and pairwise sums. */
void pass_parts(Flow *flow);

/* Adds the clearing and copying that kernels and loops expect, and turns plain copies into byte copies. */
void pass_prepare(Flow *flow);
/* Drops a copy by giving both sides one storage, and sets up each loop's ping-pong. */
void pass_share(Flow *flow);
