/* The record of what became of each item. docs/batch.md describes the format.
 *
 * The invariant: if a `done` receipt is believed, and its stamp is that of the item's outputs as they are
 * now, then those outputs hold what its graph makes of its params and inputs. Whatever goes wrong, the worst
 * outcome is that an item runs again. Each kind of output keeps the invariant in its own way:
 *
 * - A file's stamp is taken from its draft or under a lock, and no two versions of it share one (pending.h).
 * - A slice's stamp has the token of one run, which alone writes to the draft of that token and never
 * overwrites a slice that it has vouched for (stacks.h, resume.c).
 * - A table's cells are in the receipt itself, and a table is written from the run's own results (tables.h).
 * - After a restart, a receipt is believed only if its data had been synced (committer.h).
 *
 * A journal is a folder in which every process appends to a file of its own, so no lock is shared between
 * machines. A line that a crash cut short is ignored, and so is any other damage.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef enum { STATE_STARTED, STATE_DONE, STATE_FAILED } State;

typedef struct {
    uint64_t key;                   /* which item, or which stack */
    uint64_t graph, params, inputs; /* what it was made from */
    uint64_t outputs;               /* what was made; while it is only started, how many times it was */
    State state;
    const char *cells; /* NULL, or its part of the tables, with no line break */
} Receipt;

/* Appends the receipt as a line. */
void receipt_print(GString *lines, const Receipt *receipt);
/* Reads a line that has lost its newline. `cells` then points into it. */
bool receipt_parse(const char *line, Receipt *receipt);

typedef struct Journal Journal;

/* Touches no file yet. */
Journal *journal_new(const char *folder);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* Reads the latest receipt for every key, in place of those it held. Fails only at a file of another
 * version. */
bool journal_load(Journal *journal, GError **error);
const Receipt *journal_find(const Journal *journal, uint64_t key);

/* Deletes the files that have nothing left to say, once there are several. */
void journal_prune(const Journal *journal);

/* Creates this process's file. Any number of threads may then append whole lines.
 *
 * Receipts in a `provisional` file speak of data that a power cut could still take without a trace. They are
 * believed on this machine until it restarts, and otherwise only as far as they were confirmed. */
bool journal_start(Journal *journal, bool provisional, GError **error);
bool journal_append(Journal *journal, const GString *lines, GError **error);
/* The file's size if it has receipts that are yet to be confirmed; otherwise 0. Take that, make the data
 * safe, and then confirm up to it. */
int64_t journal_unconfirmed(Journal *journal);
bool journal_confirm(Journal *journal, int64_t size, GError **error);
/* Closes the file, after which other machines are sure to see it. */
void journal_finish(Journal *journal);
