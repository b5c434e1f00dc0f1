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

/* Everything that comes before the first item, so every mistake is found here. Writes nothing but the
 * journal. */
bool batch_set_up(Batch *batch, const Document *document, Terms *terms, GError **error);
