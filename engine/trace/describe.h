/* Facts about a plan that its listings and its picture both give. The arena owns each text. */
#pragma once

#include "plan/plan.h"

/* "3 launches on 2 out-of-order queues, 4.00 MiB of device memory", and on a second line what was assumed. */
const char *describe_plan(Arena *arena, const Plan *plan);

/* Kernel launches in one pass through a block. A loop whose steps the run decides counts for one step, and so
 * does each branch. */
int64_t describe_launch_count(const Block *block);

/* The name of an input, output or const; otherwise the kind and number, such as "scratch3". */
const char *describe_storage(Arena *arena, const Storage *storage);
const char *describe_storage_kind(StorageKind kind);

/* The part of its buffer that a port holds: "img[8:24, :]". */
const char *describe_port(Arena *arena, const Port *port);

/* "1024 × 8"; a size that changes with the step is its formula. */
const char *describe_range(Arena *arena, const Quantity *sizes, int dims);

/* "96 steps", or "up to 96 steps". */
const char *describe_steps(Arena *arena, const LoopCommand *repeat);

/* The names of a command's nodes; past `most`, the first ones, how many are left out, and the last. */
const char *describe_nodes(Arena *arena, const Command *command, int most);

/* "harris.xml:12", or NULL for nowhere. */
const char *describe_place(Arena *arena, Where where);
