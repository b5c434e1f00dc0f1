/* Puts the files of finished items in their places, so that no power cut can lose an older output or leave a
 * false receipt, and without making the workers wait for the disk.
 *
 * A new file takes its place at once. Its receipt is provisional (see journal.h) until the files so far are
 * synced, which happens at least every half minute. A file that replaces another waits for one of the
 * committer's threads, which syncs all that are waiting, and only then renames them and records their
 * items. */
#pragma once

#include "batch/pending.h"
#include "batch/tally.h"

/* An item whose outputs are written. */
typedef struct {
    int64_t index;
    Receipt receipt;
    GString *cells; /* its part of the tables */
    PendingFiles *files;
    GPtrArray *reserved; /* NULL, or from pending_reserve */
} ItemResult;

ItemResult *item_result_new(int64_t index, Receipt receipt);
void item_result_free(ItemResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ItemResult, item_result_free)

Committer *committer_new(Batch *batch);

/* Takes over the result, and ends its item: now in the caller's tally, or later. Thread-safe. */
void committer_take(Committer *committer, ItemResult *result, Tally *tally);
/* These add to the next sync: a file that is in its place, and slices of the stacks. */
void committer_note_file(Committer *committer, const PendingFile *file);
void committer_note_slices(Committer *committer, size_t bytes);

/* Waits until every item that it was given has ended. */
void committer_drain(Committer *committer);

/* Syncs what was written, and confirms the receipts so far. */
bool committer_confirm(Committer *committer, GError **error);
/* Whether that would add little to a batch that has taken so long. */
bool committer_is_cheap_to_confirm(Committer *committer, double seconds);

/* Ends the threads, once they have ended every item. The two functions above still work. */
void committer_stop(Committer *committer);
void committer_free(Committer *committer);
