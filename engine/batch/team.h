/* The processes that share a batch: this one alone, or the ranks of an MPI job. Rank 0 leads: it hands out
 * the items as ranks become free, and gathers their counts and errors. */
#pragma once

#include "base/error.h"
#include "base/shape.h"
#include "cldag.h"
#include "ranks/ranks.h"

/* Adds up all that is a sum over threads or ranks. */
void counts_add(cldag_batch_summary *sum, const cldag_batch_summary *part);

typedef struct Team Team;

/* Starts MPI if the options allow it and a launcher started several of this process. */
Team *team_join(const cldag_batch_options *options, GError **error);
void team_free(Team *team);

const Ranks *team_ranks(const Team *team);

/* What the leader decides. */
typedef struct {
    Span items;
    int64_t grain;    /* items are handed out in aligned blocks of this many */
    uint64_t token;   /* of the stacks */
    bool is_finished; /* by an earlier run, so the stacks have no drafts */
} Terms;

/* Every rank calls this, whether it is ready or has failed with *error. `identity` must be the same for all.
 * Returns true, with the leader's terms, only if all can go on. Otherwise the leader, and only the leader,
 * has an error. */
bool team_start(Team *team, uint64_t identity, Terms *terms, GError **error);

/* The next items for this process, or false when there are none. Thread-safe. */
bool team_claim(Team *team, Span *items);

/* For a process that is alone: hands out these items next. */
void team_add_items(Team *team, Span items);

/* Passes lines for the tables to the leader. Thread-safe. */
void team_send_rows(Team *team, const GString *rows);

/* Hands out no more items. Thread-safe. */
void team_stop(Team *team);

/* Call this every millisecond or so. It takes this process's counts, and makes them the whole team's on the
 * leader, to whose `rows` it appends those that other ranks have sent. */
void team_poll(Team *team, cldag_batch_summary *counts, GString *rows);

/* Says that this process has finished, perhaps with *error, which then passes to the leader. */
void team_leave(Team *team, const cldag_batch_summary *counts, GError **error);
/* On the leader, whether another rank has yet to leave; and the first error that one left with. */
bool team_is_working(Team *team);
bool team_check(const Team *team, GError **error);
