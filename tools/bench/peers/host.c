/* A plain OpenCL host, as one would write it by hand: one queue, arguments set once, a bare enqueue loop.
 * It shares no code with the engine. host.py loads it; any failure ends the process. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
} Host;

typedef struct {
    cl_kernel kernel;
    cl_uint dims;
    size_t global[3], local[3]; /* a local size of zeros is the driver's choice */
} Launch;

#pragma GCC visibility push(default)
void host_open(Host *host, bool gpu, bool out_of_order, const char *source);
/* `data` may be NULL. It is copied, unless the buffer is to lie `in_place`. */
cl_mem host_buffer(const Host *host, size_t bytes, void *data, bool in_place);
cl_kernel host_kernel(const Host *host, const char *name);
void host_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void *value);
void host_run(const Host *host, const Launch *launches, size_t count);
void host_read(const Host *host, cl_mem buffer, size_t bytes, void *data);
void host_write(const Host *host, cl_mem buffer, size_t bytes, const void *data);
#pragma GCC visibility pop

static void require(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "the hand-written host could not %s: OpenCL error %d\n", what, status);
        exit(1);
    }
}

static cl_device_id find_device(cl_device_type type)
{
    enum { MOST = 16 };
    cl_platform_id platforms[MOST];
    cl_uint count;
    require(clGetPlatformIDs(MOST, platforms, &count), "list the platforms");
    cl_device_id device = NULL;
    cl_int status = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < count && i < MOST && status != CL_SUCCESS; i++)
        status = clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
    require(status, "find a device");
    return device;
}

void host_open(Host *host, bool gpu, bool out_of_order, const char *source)
{
    cl_device_id device = find_device(gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    cl_int status;
    host->context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "create a context");
    cl_command_queue_properties properties = out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    host->queue = clCreateCommandQueue(host->context, device, properties, &status);
    require(status, "create a queue");
    host->program = clCreateProgramWithSource(host->context, 1, &source, NULL, &status);
    require(status, "create a program");
    require(clBuildProgram(host->program, 1, &device, "-w", NULL, NULL), "compile its kernels");
}

cl_mem host_buffer(const Host *host, size_t bytes, void *data, bool in_place)
{
    cl_int status;
    cl_mem_flags flags = in_place ? CL_MEM_USE_HOST_PTR : data ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    cl_mem buffer = clCreateBuffer(host->context, flags, bytes, data, &status);
    require(status, "create a buffer");
    return buffer;
}

cl_kernel host_kernel(const Host *host, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(host->program, name, &status);
    require(status, "create a kernel");
    return kernel;
}

void host_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    require(clSetKernelArg(kernel, index, bytes, value), "set an argument");
}

void host_run(const Host *host, const Launch *launches, size_t count)
{
    for (const Launch *launch = launches; launch < launches + count; launch++)
        require(clEnqueueNDRangeKernel(host->queue, launch->kernel, launch->dims, NULL, launch->global,
                                       launch->local[0] ? launch->local : NULL, 0, NULL, NULL),
                "launch a kernel");
    require(clFinish(host->queue), "finish");
}

void host_read(const Host *host, cl_mem buffer, size_t bytes, void *data)
{
    require(clEnqueueReadBuffer(host->queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL), "download");
}

void host_write(const Host *host, cl_mem buffer, size_t bytes, const void *data)
{
    require(clEnqueueWriteBuffer(host->queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL), "upload");
    require(clFinish(host->queue), "upload");
}
