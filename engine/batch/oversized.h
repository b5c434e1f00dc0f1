/* Items that do not fit in memory. Each runs as a job, which cuts it into tiles, and which reads and writes
 * the item's files itself. Whatever has no file of its own passes through the lane, as for any item. */
#pragma once

#include "batch/lane.h"

/* Runs the item, whose lane must have its memory. On a device they take turns, since each needs all the
 * room. */
bool oversized_run(const Lane *lane, int64_t index, const cldag_batch_options *options, GError **error);
