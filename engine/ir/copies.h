/* Tasks that only move data: making them, and recognising them among stages. */
#pragma once

#include "ir/pipeline.h"

/* Adds to a scope, on behalf of `owner`, tasks that copy the bytes of one region to another, in row-major
 * order. */
void scope_add_copy(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from,
                    const Region *to);
/* The same for regions that are dense and still, as one TASK_COPY. */
void scope_add_byte_copy(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from,
                         const Region *to);
void scope_add_zeros(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *to);

/* Whether a stage copies its one read to its one write, each element unchanged and in the same order. */
bool stage_is_copy(const Stage *stage);

/* Whether two boxes have the same extents once those of 1 are left out. If so, match[a] is the axis of
 * `other` that goes with axis a of `region`, or -1. */
bool boxes_match(const Region *region, const Region *other, int match[MAX_RANK]);
