/* Holds commands back until the host waits, then runs them one at a time, in a random order that wait lists,
 * barriers and in-order queues allow. Commands on a queue that was never flushed do not run at all. */
#pragma once

#include "hostile.h"

typedef struct Work Work;

/* A command's arguments, each used as the function that enqueued it says. */
struct Work {
    const char *function;
    cl_int (*run)(const Work *work); /* on the real driver; NULL for a marker or a barrier */
    cl_command_queue queue;
    bool after_queue,
        before_queue; /* it follows all earlier commands of its queue; all later ones follow it */
    cl_mem memory[2];
    cl_kernel kernel;
    void *host;
    GBytes *pattern;       /* owned */
    GHashTable *arguments; /* owned */
    size_t numbers[4][4];
};

/* The end of every enqueuing function's parameters. */
#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *event

cl_int schedule_add(const Work *work, bool blocking, WAITS);
void schedule_flush(cl_command_queue queue);
