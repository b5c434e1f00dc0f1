/* A batch under way, as its threads share it. */
#pragma once

#include "batch/arrivals.h"
#include "batch/carries.h"
#include "batch/pipes.h"
#include "batch/stacks.h"
#include "batch/tables.h"
#include "batch/team.h"
#include "batch/turns.h"

enum { TIMES_KEPT = 1024 };

/* An item that was on the device when an earlier run ended without a word. */
typedef struct {
    int64_t index;
    uint64_t attempts;
} Suspect;

typedef struct Committer Committer;

typedef struct {
    const cldag_batch_options *options;
    Team *team;
    Items *items;
    Inputs *inputs;
    Outputs *outputs;
    GPtrArray *devices; /* the Variants of each */
    GPtrArray *sources; /* on the leader, the paths of the graph's own files */
    Committer *committer;
    bool resumes;     /* items that the journal vouches for are skipped */
    bool is_finished; /* by an earlier run, and no item can run on its own */

    /* Each of these is NULL in a batch that has no use for it. */
    Timeline *timeline;
    Journal *journal;
    Tables *tables;
    Arrivals *arrivals;
    Carries *carries;
    Pipes *pipes_in, *pipes_out;

    Turns turns;
    int stopped, reads_no_more; /* atomic */
    int64_t pipe_length;        /* -1 until the pipes have ended; set in a turn to read */

    GMutex lock; /* over what follows, and the caller's functions */
    cldag_batch_summary counts;
    GArray *suspects;
    double times[TIMES_KEPT]; /* of the latest executions, in milliseconds an item */
    int64_t time_count;
    GError *error; /* the first that stops the whole batch */
    int working;   /* threads */
    GCond idle;    /* signalled when that reaches 0 */
} Batch;

/* Whether an item's results are of no use once one before it has failed. */
static inline bool batch_is_chained(const Batch *batch)
{
    return batch->items->has_carries || batch->outputs->has_pipes;
}

/* Whether the items take turns. */
static inline bool batch_is_ordered(const Batch *batch)
{
    return batch_is_chained(batch) || batch->inputs->has_pipes;
}

/* Lets the items in flight finish, and starts no more. Takes the error, which may be NULL. */
void batch_stop(Batch *batch, GError *error);
/* Where items take turns: lets those before this one finish, and drops the rest. */
void batch_end_at(Batch *batch, int64_t index);

void batch_tell(Batch *batch, cldag_batch_event event, int64_t index, const char *text);

/* The two steps that come before the first item, so every mistake is found in them. The first finds the items
 * and inputs; the second takes it unless that was done, and needs an item. They write nothing but the journal
 * and drafts. */
bool batch_find_items(Batch *batch, const Document *document, GError **error);
bool batch_set_up(Batch *batch, const Document *document, Terms *terms, GError **error);
/* Between them, for a watch: if no item so far has usable files, reports them, forgets them and returns true.
 * The outputs are laid out after the first that has. */
bool batch_drop_unreadable_items(Batch *batch);
/* The part of the set-up which must be done again for items that arrive later. */
bool batch_check_destinations(const Batch *batch, GError **error);
