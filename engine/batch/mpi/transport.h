/* Messages between ranks. This lives in a module of its own, so that only a process under mpirun or srun
 * loads MPI. */
#pragma once

#include <stdbool.h>

#define TRANSPORT_SYMBOL "cldag_transport_1"

typedef struct {
    int rank, size;
    int host_rank, host_size; /* among the ranks of this machine */
} Seat;

/* Any thread may call these, one at a time. MPI ends the whole job at any failure. */
typedef struct {
    /* False if this MPI cannot be used from several threads. */
    bool (*start)(Seat *seat);
    void (*send)(int rank, const void *message, int bytes);
    /* Takes a message if one has come, and returns its sender; otherwise returns -1 at once. */
    int (*receive)(void *message, int bytes);
    void (*stop)(void);
} Transport;
