/* The last steps of planning, which turn the pipeline into the plan. */
#pragma once

#include "ir/pipeline.h"
#include "plan/plan.h"

/* Makes the plan's storages and ports, reusing storage by last use. Returns each buffer's storage, by id;
 * fails if the device has too little memory. */
const Storage **storage_assign(Pipeline *pipeline, Plan *plan, GError **error);
Storage *storage_new(Plan *plan, StorageKind kind, const Buffer *buffer, size_t bytes);

/* Makes the plan's commands with their waits, views and programs. */
bool commands_make(Pipeline *pipeline, const Storage *const *homes, Plan *plan, GError **error);

/* Puts each block in the order of submission, longest path first, and spreads it over queues. */
void queues_assign(Plan *plan);
