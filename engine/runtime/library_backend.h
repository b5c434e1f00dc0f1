/* What library.c asks of each library. */
#pragma once

#include "runtime/library.h"
#include "runtime/opencl.h"

typedef struct {
    cl_context context;
    cl_device_id device;
    cl_command_queue queue;
    const Target *target;
} LibrarySite;

typedef struct {
    /* Returns the state that the other two take, or NULL. The routine outlives it. */
    void *(*prepare)(const Routine *routine, const LibrarySite *site, GError **error);
    /* Puts the routine's commands on an in-order queue. */
    bool (*enqueue)(void *state, cl_command_queue queue, const cl_mem *in, cl_mem out, GError **error);
    void (*release)(void *state);
    void (*drop_caches)(void); /* may be NULL */
} LibraryBackend;

/* Each is defined only if its library was found at build time. */
extern const LibraryBackend clblast_backend, vkfft_backend;
