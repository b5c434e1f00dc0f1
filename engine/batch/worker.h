/* A thread that takes items through every stage, one group after another. Stages overlap because several
 * workers run at once. */
#pragma once

#include "batch/lane.h"
#include "batch/state.h"

/* An item of the group that is being gathered. */
typedef struct {
    int64_t index;
    Receipt receipt;
    bool failed;
} Member;

typedef struct {
    Batch *batch;
    int number;
    Cursor *cursor;
    Lane lane;
    Member group[LARGEST_GROUP];
    int members;
    int64_t limit; /* the end of the items that it was given */

    int64_t clock; /* when the last stage ended */
    cldag_batch_summary counts;
    GString *receipts; /* lines that the journal has yet to get */
    int64_t synced;
} Worker;

/* `number` counts from 1; the main thread's is 0. */
Worker *worker_new(Batch *batch, Variants *variants, int number);

void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

/* Runs, skips or fails each item. A suspect is put off, unless this is its second turn. */
void worker_run(Worker *worker, Span items, bool is_second_turn);

/* Opens an item, and returns its variant, which lasts until the worker's next item. */
Variant *worker_open(Worker *worker, int64_t index, GError **error);
/* Whether --resume would skip the item. */
bool worker_can_skip(Worker *worker, int64_t index);

/* ---- group.c ---- */

/* Runs and ends the items that were gathered. */
void worker_run_group(Worker *worker);
/* Charges the time since the last stage to this one. */
void worker_end_stage(Worker *worker, const char *stage, double *seconds, size_t bytes, int64_t item);
void worker_tell(const Worker *worker, cldag_batch_event event, int64_t index, const char *text);
/* Ends an item, as a failure if there is a cause. */
void worker_conclude(Worker *worker, Member *member, const GError *cause);
/* Hands the receipts to the journal and the counts to the batch. */
void worker_publish(Worker *worker);
