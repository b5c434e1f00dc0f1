/* How far a reduction must be split. */
#pragma once

#include "ir/pipeline.h"

/* Into how many parts the reduced points of a domain are cut, to keep the device busy and each sum short. */
int64_t reduction_parts(const Target *target, const Shape *domain, unsigned reduced);

/* Cuts a reduced axis of a task into parts of `length` points, and what is left. Adds to `firsts` the stages
 * that reduce the parts, each with a new first axis; the task is left to reduce their results. */
void reduction_cut(Pipeline *pipeline, Task *task, int axis, int64_t length, GPtrArray *firsts);

/* The stage that finishes a stage's sums from those of some parts. For each instruction that is a sum,
 * `totals` receives a new array for the caller to fill, whose first axis counts the parts. */
Stage *reduction_of_parts(Pipeline *pipeline, const Stage *stage, int64_t parts, Region *totals);
