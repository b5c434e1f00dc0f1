/* Outputs that stack the items.
 *
 * Slices go to a draft beside the file, whose name has the token of the run. Every process that writes to a
 * draft holds a shared lock on it, so another run neither deletes it nor takes it over. A stack has a receipt
 * of its own, with the token in place of the inputs. With a token of 0 a draft has no name, and cannot be
 * resumed.
 */
#pragma once

#include "batch/outputs.h"
#include "batch/pending.h"

/* The token of the drafts, or of the finished files, that the journal says are there; otherwise 0. */
uint64_t stacks_find(const Outputs *outputs, const Journal *journal, bool *finished);

/* On the leader: opens drafts under a new token. If it can, it makes them of the idle drafts of the token
 * `earlier`, and sets *is_resumed. All other idle drafts are deleted. */
bool stacks_begin(Outputs *outputs, uint64_t earlier, bool *is_resumed, GError **error);
/* Elsewhere: opens the drafts of outputs->token. */
bool stacks_open(Outputs *outputs, GError **error);
void stacks_close(Outputs *outputs);

/* Appends the receipts of the stacks: as started, or as done with the files that stacks_finish gave. */
void stacks_print_receipts(GString *lines, const Outputs *outputs, const PendingFiles *finished);

/* Writes the slices of neighbouring items. Thread-safe. */
bool stack_put(const Outputs *outputs, const Sink *sink, Span items, const void *slices, GError **error);
/* For a slice that does not fit in memory, if the draft has a token: where it can be written as a file, which
 * the next run clears if this one is killed; and copying it from there. Free the path with g_free. */
char *stack_slice_path(const Outputs *outputs, const Sink *sink, int64_t index);
bool stack_put_file(const Outputs *outputs, const Sink *sink, int64_t index, const char *path,
                    GError **error);

/* Returns when the slices so far are on the disk. */
bool stacks_sync(const Outputs *outputs, GError **error);
/* Whether an older file is at the path of one of them. */
bool stacks_replace_files(const Outputs *outputs);

/* Once all `count` slices are written: turns the drafts into files that are ready for their places. */
bool stacks_finish(Outputs *outputs, int64_t count, PendingFiles *files, GError **error);
