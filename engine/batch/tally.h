/* How one thread's latest items ended, gathered so that the journal, the tables and the batch's counts get
 * them several at a time. */
#pragma once

#include "batch/state.h"

typedef struct {
    Batch *batch;
    cldag_batch_summary counts;
    GString *receipts; /* lines for the journal */
    GString *rows;     /* lines for the tables */
} Tally;

Tally tally_new(Batch *batch);
void tally_clear(Tally *tally);

/* Ends an item, as a failure if there is a cause. */
void tally_conclude(Tally *tally, int64_t index, Receipt receipt, const GError *cause);
/* Passes over an item that an earlier run finished, with these cells. */
void tally_skip(Tally *tally, int64_t index, const char *cells);

void tally_publish(Tally *tally);
