/* The processes that share one piece of work: this one alone, or the ranks of an MPI job, with messages
 * between them. One thread at a time may use them. Messages between two ranks keep their order. */
#pragma once

#include "base/error.h"
#include "ranks/mpi/transport.h"

typedef enum {
    JOIN_NEVER,
    JOIN_IF_UNIFORM,  /* only if every rank is known to have the same arguments; see launcher.h */
    JOIN_IF_LAUNCHED, /* if the launcher ran this command itself */
    JOIN_ALWAYS,      /* the user vouches that every rank gets here */
} JoinRule;

typedef struct {
    Seat seat;
    const Transport *transport; /* NULL when this process is alone */
    int unshared; /* how many ranks a launcher started, if this process is alone all the same; otherwise 0 */
} Ranks;

/* Starts MPI if the rule says so, or else leaves this process alone, as rank 0 of 1. Fails with ERROR_USAGE
 * if ranks should share the work and cannot. There is nothing to free, and a process may join again. */
bool ranks_join(Ranks *ranks, JoinRule rule, GError **error);

/* A message has less than 2 GiB. Sending a large one waits until it is received. */
void ranks_send(const Ranks *ranks, int to, const void *message, size_t bytes);

/* The next message from a rank or from ANY_RANK, or at once NULL if none has come. `sender` may be NULL. */
GBytes *ranks_poll(const Ranks *ranks, int from, int *sender);
/* The same, but waits for it without keeping a core busy. */
GBytes *ranks_await(const Ranks *ranks, int from, int *sender);

/* Every rank calls this with as many bytes, and gets those of all ranks in `all`, in their order. */
void ranks_gather(const Ranks *ranks, const void *mine, size_t bytes, void *all);
