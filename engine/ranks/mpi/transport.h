/* The calls of MPI that ranks.c needs. They live in a module of their own, so that only a process under
 * mpirun or srun loads MPI. */
#pragma once

#include <stdbool.h>

#define TRANSPORT_SYMBOL "cldag_transport_3"

enum { ANY_RANK = -1 };

typedef struct {
    int rank, size;
    int host_rank, host_size; /* among the ranks of this machine */
} Seat;

typedef enum { OPENING_DONE, OPENING_LACKS_THREADS, OPENING_TIMED_OUT } Opening;

/* Any thread may call these, one at a time. MPI ends the whole job at any failure. */
typedef struct {
    /* Starts MPI unless it is running, and waits so long for the other ranks to do the same. MPI then runs
     * until the process exits. */
    Opening (*open)(Seat *seat, int seconds);
    void (*send)(int rank, const void *message, int bytes);
    /* The sender and size of a message from `rank` that has come, or at once -1. */
    int (*probe)(int rank, int *bytes);
    void (*receive)(int rank, void *message, int bytes);
    void (*start_gather)(const void *mine, int bytes, void *all);
    bool (*has_gathered)(void);
} Transport;
