/* A plan made ready on a device: its memory, kernels and queues.
 *
 * One thread at a time may use an instance. For several items in flight, make several instances of one plan:
 *
 *     first = instance_new(device, plan, &(InstanceOptions){0}, error);
 *     bind the shared inputs; instance_run(first, PHASE_SHARED, error);
 *     other = instance_new(device, plan, &(InstanceOptions){.leader = first}, error);
 *     in each thread: bind HostMemory once; then fill it, instance_run(mine, PHASE_ITEM, error), read
 * it. */
#pragma once

#include "plan/plan.h"
#include "runtime/device.h"
#include "runtime/inspector.h"
#include "trace/timeline.h"

typedef struct Instance Instance;

/* The parts of an execution, as flags. They take place in this order. */
typedef enum {
    PHASE_SHARED = 1,   /* upload the shared inputs and run the plan's `once` */
    PHASE_UPLOAD = 2,   /* the other inputs */
    PHASE_MAIN = 4,     /* run the plan's `main` */
    PHASE_DOWNLOAD = 8, /* the bound outputs, and the assertions */
    PHASE_RESTORE = 16, /* in place of PHASE_UPLOAD: only the inputs that `main` overwrites */
    PHASE_ITEM = PHASE_UPLOAD | PHASE_MAIN | PHASE_DOWNLOAD,
    PHASE_ALL = PHASE_SHARED | PHASE_ITEM,
} Phase;

typedef struct {
    /* An instance that has run PHASE_SHARED, of this plan or of one with the same shared storages and `once`.
     * The new one reads its shared storages, needs no shared input bound, and must be freed before it, while
     * neither is running. */
    const Instance *leader;
    /* If not NULL, gets the device's times for every command and transfer, at the latest by instance_wait. */
    Timeline *timeline;
    const Outline *outline; /* what timeline_add_plan gave for the plan */
    int first_track;        /* added to the numbers of the queues */
    /* If not NULL, examines users' kernels as they come up, which is slow. Needs a reference plan. */
    Inspector *inspector;
    /* Storage starts with all its bits set, so that a result which nothing wrote cannot look right. */
    bool poison;
    /* If not NULL, it is asked on the submitting thread before each command, so it must be quick. Once it
     * says yes nothing more is submitted, and the execution fails when the commands in flight are over. */
    bool (*cancelled)(void *data);
    void *cancel_data;
} InstanceOptions;

/* The device and the plan must outlive it. Compiles what is not compiled yet. */
Instance *instance_new(Device *device, const Plan *plan, const InstanceOptions *options, GError **error);
/* Waits for what was submitted. */
void instance_free(Instance *instance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instance, instance_free)

/* Says where the whole of an input or output lies, densely, for every later execution. A device that shares
 * memory works on page-aligned memory in place; otherwise it is copied. It must stay valid until it is bound
 * anew or the instance is freed, and untouched from submission to the end of the wait. Outputs must overlap
 * nothing else, but one may take the very place of an input that was given up. NULL unbinds: such an output
 * is not downloaded. A buffer without a port is ignored. */
void instance_bind_host(Instance *instance, const Buffer *buffer, void *data);

/* The same for a buffer object of the caller's, which is retained and used in place. Fails if it is too small
 * or of another context. An input needs a plan made with `whole_inputs`. */
bool instance_bind_device(Instance *instance, const Buffer *buffer, cl_mem memory, GError **error);

/* The item under which the timeline files later submissions; 0 at first. PHASE_SHARED belongs to none. */
void instance_set_item(Instance *instance, int64_t item);

/* What orders an execution with the caller's own commands. */
typedef struct {
    const cl_event *waits; /* the execution starts after these */
    int wait_count;
    cl_event *done; /* if not NULL, receives an event for its end, which the caller releases */
} Fence;

/* Enqueues the phases, after all that was submitted before. The host waits only for a loop's `until`, a value
 * computed on the device, or room in a long loop. `fence` may be NULL. After a failure nothing is in flight,
 * and the instance can be used again. */
bool instance_submit(Instance *instance, Phase phases, const Fence *fence, GError **error);

/* Waits for all that was submitted. After PHASE_DOWNLOAD, fails with ERROR_RUN if an assertion did not
 * hold. */
bool instance_wait(Instance *instance, GError **error);

/* Submits and waits. */
bool instance_run(Instance *instance, Phase phases, GError **error);

/* Kernel launches of the last submission that included PHASE_MAIN. */
int64_t instance_launches(const Instance *instance);
