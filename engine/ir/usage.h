/* Who reads and writes each buffer, at the moment of asking. Empty regions do not count. */
#pragma once

#include "ir/pipeline.h"

typedef struct {
    Task *task;
    Region *region; /* inside the task, so a pass may change it */
} Touch;

/* In the order of running; a loop's body comes before the loop's own. */
typedef struct {
    Touch *at;
    int count;
} Touches;

typedef struct Usage Usage;

/* Also sets each task's scope and position. */
Usage *usage_new(Pipeline *pipeline);
void usage_free(Usage *usage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Usage, usage_free)

/* A buffer newer than the usage has none. */
Touches usage_reads(const Usage *usage, const Buffer *buffer);
Touches usage_writes(const Usage *usage, const Buffer *buffer);

/* The task itself or the loop around it that stands in `scope`; NULL if it is not within that scope. */
Task *task_within(Task *task, const Scope *scope);
/* The innermost scope around both; NULL if one is in `once` and the other in `main`. */
Scope *scope_common(Scope *a, Scope *b);
