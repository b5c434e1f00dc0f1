/* A buffer object that belongs to no instance, so that data can stay on the device from one execution to the
 * next. Bind it with instance_bind_device. */
#pragma once

#include "runtime/device.h"

typedef struct {
    cl_mem object;
    size_t bytes;
    cl_command_queue queue;
} DeviceMemory;

/* Starts as a copy of `contents`. `bytes` may be 0. */
DeviceMemory *device_memory_new(const Device *device, const void *contents, size_t bytes, GError **error);
void device_memory_free(DeviceMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceMemory, device_memory_free)

/* Copies it all to the host. Whatever wrote it must have been waited for. */
bool device_memory_read(const DeviceMemory *memory, void *into, GError **error);
