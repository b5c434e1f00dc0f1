/* A thread that takes items through every stage, one group after another. Stages overlap because several
 * workers run at once. */
#pragma once

#include "batch/committer.h"

/* An item of the group that is being gathered. */
typedef struct {
    int64_t index;
    Receipt receipt;
    bool is_out;               /* it failed, or was dropped because one before it did */
    Calibration *calibrations; /* for each sink, with texts of its own; NULL if no sink is a file */
    GPtrArray *reserved;       /* NULL, or from pending_reserve */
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
    Tally tally;
    /* How much of a variant's first execution went on compiling is a guess, until a second one shows it. */
    int executions;
    double first_seconds, first_compiling;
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
/* Ends an item as a failure. */
void worker_fail(Worker *worker, Member *member, const GError *cause);
