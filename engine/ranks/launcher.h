/* Whether mpirun or srun started this very command on several ranks.
 *
 * A launcher's variables are inherited by everything that a rank runs. But a rank can start MPI only once,
 * and then waits for all the others, so the variables alone are no reason to start it. */
#pragma once

#include <stdbool.h>

typedef struct {
    int size;        /* the ranks that the variables speak of; 1 without a launcher */
    bool offers_mpi; /* srun may start plain tasks, in which MPI would abort */
    bool is_direct;  /* the launcher ran this command, and not a script that came to it */
    bool is_uniform; /* the launcher also says that every rank has the same arguments */
} Launcher;

Launcher launcher_find(void);
