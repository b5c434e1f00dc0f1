/* Tasks that only move data: making them, and recognising them among maps. */
#pragma once

#include "plan/flow.h"

/* Adds to a scope, on behalf of `owner`, tasks that copy the bytes of one region to another, in row-major
 * order. */
void scope_add_copy(Flow *flow, Scope *scope, const Task *owner, const Region *from, const Region *to);
/* The same for regions that are dense and still, as one TASK_COPY. */
void scope_add_byte_copy(Flow *flow, Scope *scope, const Task *owner, const Region *from, const Region *to);
void scope_add_zeros(Flow *flow, Scope *scope, const Task *owner, const Region *to);

/* Whether a map copies its one read to its one write, each element unchanged and in the same order. */
bool map_is_copy(const Map *map);

/* Whether two boxes have the same extents once those of 1 are left out. If so, match[a] is the axis of
 * `other` that goes with axis a of `region`, or -1. */
bool boxes_match(const Region *region, const Region *other, int match[MAX_RANK]);
