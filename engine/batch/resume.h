/* What an earlier run left that can be kept. */
#pragma once

#include "batch/state.h"

/* NULL if the journal shows the item that `now` describes as finished; otherwise why it must run. */
const char *resume_reason(const Batch *batch, int64_t index, const Receipt *now);
/* How often the item was on the device when a run ended without a word. */
uint64_t resume_attempts(const Batch *batch, const Receipt *now);
/* On the leader: goes on with the stacks of an earlier run, or begins new ones. Sets *finished if they are
 * whole. */
bool resume_stacks(Batch *batch, bool *finished, GError **error);
