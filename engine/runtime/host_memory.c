#include "runtime/host_memory.h"

#include "io/array.h"

static bool pin(HostMemory *memory, const Device *device, GError **error)
{
    size_t bytes = MAX(memory->bytes, 1);
    cl_int status;
    if (!(memory->queue = device_new_queue(device, 0, error)))
        return false;
    memory->pinned = clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &status);
    if (!opencl_ok(status, "clCreateBuffer", error))
        return false;
    memory->data = clEnqueueMapBuffer(memory->queue, memory->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                      bytes, 0, NULL, NULL, &status);
    return opencl_ok(status, "clEnqueueMapBuffer", error);
}

HostMemory *host_memory_new(const Device *device, size_t bytes, GError **error)
{
    g_autoptr(HostMemory) memory = g_new0(HostMemory, 1);
    memory->bytes = bytes;
    if (device && !device->info->target.shares_memory && bytes <= device->info->target.allocation_bytes)
        return pin(memory, device, error) ? g_steal_pointer(&memory) : NULL;
    memory->data = pages_new(bytes, error);
    return memory->data ? g_steal_pointer(&memory) : NULL;
}

void host_memory_free(HostMemory *memory)
{
    if (!memory->pinned) {
        free(memory->data);
    } else {
        if (memory->data)
            clEnqueueUnmapMemObject(memory->queue, memory->pinned, memory->data, 0, NULL, NULL);
        clFinish(memory->queue);
        clReleaseMemObject(memory->pinned);
    }
    if (memory->queue)
        clReleaseCommandQueue(memory->queue);
    g_free(memory);
}
