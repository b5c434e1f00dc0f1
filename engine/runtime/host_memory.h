/* Host memory that a device reaches fastest: used in place by a device that shares memory, pinned for others.
 * Pinning is slow, so it pays only for memory that is used again and again. */
#pragma once

#include "runtime/device.h"

typedef struct {
    void *data; /* page-aligned, and not cleared */
    size_t bytes;
    cl_mem pinned; /* the mapped buffer behind `data`, or NULL */
    cl_command_queue queue;
} HostMemory;

/* `bytes` may be 0. A NULL device gives memory that is not pinned. */
HostMemory *host_memory_new(const Device *device, size_t bytes, GError **error);
void host_memory_free(HostMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostMemory, host_memory_free)
