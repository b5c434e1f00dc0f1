/* A batch under way, as its threads share it. */
#pragma once

#include "batch/outputs.h"
#include "batch/team.h"

enum { TIMES_KEPT = 1024 };

/* An item that was on the device when an earlier run ended without a word. */
typedef struct {
    int64_t index;
    uint64_t attempts;
} Suspect;

typedef struct {
    const cldag_batch_options *options;
    Timeline *timeline; /* or NULL */
    Team *team;
    Items *items;
    Inputs *inputs;
    Outputs *outputs;
    Journal *journal;   /* NULL if no output goes to a file */
    GPtrArray *devices; /* the Variants of each */

    GMutex entrance; /* threads that pin memory start one at a time */

    GMutex lock; /* over what follows, and the caller's functions */
    cldag_batch_summary counts;
    GArray *suspects;
    double times[TIMES_KEPT]; /* of the latest executions, in milliseconds an item */
    int64_t time_count;
    GError *error; /* the first that stops the whole batch */
    int working;   /* threads */
    GCond idle;    /* signalled when that reaches 0 */
    int stopped;   /* atomic */
} Batch;

/* Lets the items in flight finish, and starts no more. Takes the error, which may be NULL. */
void batch_stop(Batch *batch, GError *error);

/* ---- setup.c ---- */

/* Everything that comes before the first item, so every mistake is found here. Writes nothing but the
 * journal. */
bool batch_set_up(Batch *batch, const Document *document, Terms *terms, GError **error);

/* ---- worker.c ---- */

/* Takes items through every stage, one group after another. Stages overlap because several workers run at
 * once. */
typedef struct Worker Worker;

/* `number` counts from 1; the main thread's is 0. */
Worker *worker_new(Batch *batch, Variants *variants, int number);

void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

/* Runs, skips or fails each item. A suspect is put off, unless this is its second turn. */
void worker_run(Worker *worker, Span items, bool is_second_turn);

/* Opens an item, and returns its variant, which lasts until the worker's next item. */
Variant *worker_open(Worker *worker, int64_t index, GError **error);
/* Gets the memory for such an item ahead of time. A failure shows again when the item runs. */
void worker_make_room(Worker *worker, int64_t index);
/* Whether --resume would skip the item. */
bool worker_can_skip(Worker *worker, int64_t index);

/* ---- resume.c ---- */

/* NULL if the journal shows the item that `now` describes as finished; otherwise why it must run. */
const char *resume_reason(const Batch *batch, int64_t index, const Receipt *now);
/* How often the item was on the device when a run ended without a word. */
uint64_t resume_attempts(const Batch *batch, const Receipt *now);
/* On the leader: goes on with the stacks of an earlier run, or begins new ones. Sets *finished if they are
 * whole. */
bool resume_stacks(Batch *batch, bool *finished, GError **error);
