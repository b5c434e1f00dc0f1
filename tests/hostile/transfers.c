/* Every command but a launch. */
#include "schedule.h"

#define ADD(blocking, ...) schedule_add(&(Work){__func__, __VA_ARGS__}, blocking, wait_count, waits, event)
#define THREE(numbers) (numbers)[0], (numbers)[1], (numbers)[2]

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS)
{
    MAY_FAIL();
    return ADD(false, NULL, queue, .after_queue = !wait_count);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITS)
{
    MAY_FAIL();
    return ADD(false, NULL, queue, .after_queue = !wait_count, .before_queue = true);
}

static cl_int fill(const Work *work)
{
    size_t size;
    const void *pattern = g_bytes_get_data(work->pattern, &size);
    const size_t *n = work->numbers[0];
    return REAL(clEnqueueFillBuffer)(work->queue, work->memory[0], pattern, size, n[0], n[1], 0, NULL, NULL);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, WAITS)
{
    MAY_FAIL();
    return ADD(false, fill, queue, .memory = {buffer}, .pattern = g_bytes_new(pattern, pattern_size),
               .numbers = {{offset, size}});
}

static cl_int copy(const Work *work)
{
    return REAL(clEnqueueCopyBuffer)(work->queue, work->memory[0], work->memory[1], THREE(work->numbers[0]),
                                     0, NULL, NULL);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, WAITS)
{
    MAY_FAIL();
    return ADD(false, copy, queue, .memory = {from, to}, .numbers = {{from_offset, to_offset, size}});
}

static cl_int download(const Work *work)
{
    const size_t *n = work->numbers[0];
    return REAL(clEnqueueReadBuffer)(work->queue, work->memory[0], CL_TRUE, n[0], n[1], work->host, 0, NULL,
                                     NULL);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *ptr, WAITS)
{
    MAY_FAIL();
    return ADD(blocking, download, queue, .memory = {buffer}, .host = ptr, .numbers = {{offset, size}});
}

static cl_int upload(const Work *work)
{
    const size_t *n = work->numbers[0];
    return REAL(clEnqueueWriteBuffer)(work->queue, work->memory[0], CL_TRUE, n[0], n[1], work->host, 0, NULL,
                                      NULL);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *ptr, WAITS)
{
    MAY_FAIL();
    return ADD(blocking, upload, queue, .memory = {buffer}, .host = (void *)ptr, .numbers = {{offset, size}});
}

static cl_int upload_box(const Work *work)
{
    const size_t(*n)[4] = work->numbers;
    return REAL(clEnqueueWriteBufferRect)(work->queue, work->memory[0], CL_TRUE, n[0], n[1], n[2],
                                          THREE(n[3]), n[3][3], work->host, 0, NULL, NULL);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                const size_t *buffer_origin, const size_t *host_origin, const size_t *region,
                                size_t buffer_row, size_t buffer_slice, size_t host_row, size_t host_slice,
                                const void *ptr, WAITS)
{
    MAY_FAIL();
    return ADD(blocking, upload_box, queue, .memory = {buffer}, .host = (void *)ptr,
               .numbers = {{THREE(buffer_origin)},
                           {THREE(host_origin)},
                           {THREE(region)},
                           {buffer_row, buffer_slice, host_row, host_slice}});
}

/* The rarer commands are not held back: they run as soon as they may, which is just as legal. */
// clang-format off
#define AT_ONCE(function, parameters, ...) \
    cl_int function parameters \
    { \
        MAY_FAIL(); \
        ADD(true, NULL, queue); \
        cl_int status = REAL(function)(queue, __VA_ARGS__, 0, NULL, NULL); \
        return status == CL_SUCCESS ? REAL(clFinish)(queue) : status; \
    }

AT_ONCE(clEnqueueFillImage,
        (cl_command_queue queue, cl_mem image, const void *color, const size_t *origin, const size_t *region, WAITS),
        image, color, origin, region)
AT_ONCE(clEnqueueCopyBufferToImage,
        (cl_command_queue queue, cl_mem from, cl_mem to, size_t offset, const size_t *origin, const size_t *region, WAITS),
        from, to, offset, origin, region)
AT_ONCE(clEnqueueCopyImageToBuffer,
        (cl_command_queue queue, cl_mem from, cl_mem to, const size_t *origin, const size_t *region, size_t offset, WAITS),
        from, to, origin, region, offset)
AT_ONCE(clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem memory, void *mapped, WAITS), memory, mapped)
// clang-format on

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking G_GNUC_UNUSED,
                         cl_map_flags flags, size_t offset, size_t size, WAITS, cl_int *status)
{
    MAY_FAIL_CREATING(status);
    ADD(true, NULL, queue);
    return REAL(clEnqueueMapBuffer)(queue, buffer, CL_TRUE, flags, offset, size, 0, NULL, NULL, status);
}
