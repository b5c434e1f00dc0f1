/* What an earlier run left that can be kept. journal.h states the rule. */
#pragma once

#include "batch/state.h"

/* NULL if the journal shows the item that `now` describes as finished; otherwise why it must run. */
const char *resume_reason(const Batch *batch, int64_t index, const Receipt *now);
/* The cells of an item that is finished. */
const char *resume_cells(const Batch *batch, const Receipt *now);
/* How often the item was on the device when a run ended without a word. */
uint64_t resume_attempts(const Batch *batch, const Receipt *now);
/* Whether an item that must run after all would overwrite a slice, or break a chain, that counts as
 * finished. */
bool resume_forbids(const Batch *batch, int64_t index, const Receipt *now);

/* On the leader, with the journal loaded: decides what is kept of stacks and carries, and opens the
 * stacks. */
bool resume_decide(Batch *batch, GError **error);
