#include "runtime/device_memory.h"

DeviceMemory *device_memory_new(const Device *device, const void *contents, size_t bytes, GError **error)
{
    g_autoptr(DeviceMemory) memory = g_new0(DeviceMemory, 1);
    memory->bytes = bytes;
    if (!(memory->queue = device_new_queue(device, 0, error)))
        return NULL;
    cl_int status;
    memory->object = clCreateBuffer(device->context, CL_MEM_READ_WRITE | (bytes ? CL_MEM_COPY_HOST_PTR : 0),
                                    MAX(bytes, 1), bytes ? (void *)contents : NULL, &status);
    return opencl_ok(status, "clCreateBuffer", error) ? g_steal_pointer(&memory) : NULL;
}

void device_memory_free(DeviceMemory *memory)
{
    if (memory->object)
        clReleaseMemObject(memory->object);
    if (memory->queue)
        clReleaseCommandQueue(memory->queue);
    g_free(memory);
}

bool device_memory_read(const DeviceMemory *memory, void *into, GError **error)
{
    return memory->bytes == 0 || CL_CALL(error, clEnqueueReadBuffer, memory->queue, memory->object, CL_TRUE,
                                         0, memory->bytes, into, 0, NULL, NULL);
}
