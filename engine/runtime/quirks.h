/* What sets drivers apart, other than what they report: the one place that knows them by name. The rest of
 * the engine asks for a quirk, never for a driver. docs/drivers.md says how each was seen. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>

typedef struct {
    /* Kernels are compiled by Clang straight to the host's machine code, and a work-group is a loop on one
     * thread. Code for CPUs needs both. Other CPU drivers get the plain OpenCL C that GPUs get. */
    bool native_clang;
    bool wraps_any_address;    /* host memory need not start on a page to have sub-buffers */
    const char *build_options; /* added to every build: empty, or starting with a space */
    const char *preamble;      /* put before every source */
    const char *llvm_option;   /* NULL, or what its compiler must be told in CL_CONFIG_LLVM_OPTIONS */
    int most_turns;            /* 0, or see loop_limit.h */

    bool understates_group_size; /* CL_KERNEL_WORK_GROUP_SIZE is less than what it launches */
    bool out_of_order_deadlocks; /* when several threads wait for such queues */
    bool ignores_other_queues;   /* a command may start before an event of another queue that it waits for */
    bool single_threaded;        /* it aborts if two threads run kernels at once */
    bool miscounts_reloads;      /* see reloads.h */
    bool costly_binaries;        /* asking for a program's binary compiles every kernel again */
    bool opaque_typedefs;        /* it does not see an image or a sampler behind a typedef */
    bool slow_markers;           /* a marker is slow, and waits for all that came before it */
    bool slow_unblocked_reads;   /* a read takes longer if the call does not wait for it */
} Quirks;

/* From the names of the platform and the device, the driver's version and the device's type. */
Quirks quirks_of(const char *platform, const char *device, const char *driver, cl_device_type type);

/* Sets what a driver takes only from the environment. Call it before the driver's first context is made. */
void quirks_set_environment(const Quirks *quirks);
