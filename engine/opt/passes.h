/* The planner's passes, a file each. plan.c lists them in order.
 *
 * Up to `prepare`, each element still has one writer. From there on only the order of tasks says what they
 * mean. */
#pragma once

#include "ir/pipeline.h"

/* Matches each kernel's arguments with its signature, and checks its launch against the device. */
bool pass_match(Pipeline *pipeline, GError **error);
/* Refuses types that the device cannot compute with. */
bool pass_require(Pipeline *pipeline, GError **error);

/* Turns users' element-wise kernels into stages. */
void pass_absorb(Pipeline *pipeline);
/* Drops tasks with nothing to write and, when optimising, those that no output needs. */
void pass_prune(Pipeline *pipeline);
/* Leaves each stage one round of reductions. */
void pass_phases(Pipeline *pipeline);
/* Turns reductions of a few points into plain stages. */
void pass_flatten(Pipeline *pipeline);
/* Moves tasks that depend only on a batch's shared inputs to `once`. */
void pass_hoist(Pipeline *pipeline);
/* Makes one launch of many like kernels, and lets kernels read values on the device. */
void pass_wrap(Pipeline *pipeline);
/* Spares kernels the tiny work-groups that an awkward size would get. */
void pass_regroup(Pipeline *pipeline);
/* Gives kernels and libraries private buffers for regions that cannot be sub-buffers. */
void pass_dense(Pipeline *pipeline);
/* Gives each writer of a temporary its own buffer, where no reader spans two. */
void pass_split(Pipeline *pipeline);
/* Makes the readers of a copy read the original. */
void pass_forward(Pipeline *pipeline);
/* Lists the inputs, each cut down to the box that is read where that saves a transfer. */
void pass_crop(Pipeline *pipeline);
/* Computes a stage inside its readers, where they crop, broadcast or reorder it. */
void pass_inline(Pipeline *pipeline);
/* Runs several steps of a loop of stages in one launch. */
void pass_tile(Pipeline *pipeline);
/* Joins stages over one domain: element-wise chains, stencils, and reductions with the stages around them. */
void pass_fuse(Pipeline *pipeline);
/* Makes one launch of many like stages over different regions. */
void pass_merge(Pipeline *pipeline);
/* Writes out a short last axis, such as colour, so that vectors run along the axis before it. */
void pass_unroll(Pipeline *pipeline);
/* Splits long reductions into parts, for parallel work and pairwise sums. */
void pass_parts(Pipeline *pipeline);

/* Adds the clearing and copying that kernels and loops expect, and turns plain copies into byte copies. */
void pass_prepare(Pipeline *pipeline);
/* Drops a copy by giving both sides one storage, and sets up each loop's ping-pong. */
void pass_share(Pipeline *pipeline);
