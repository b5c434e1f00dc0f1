#include "runtime/profiler.h"

struct Profiler {
    InstanceOptions options;
    GQueue samples;
    int64_t shift; /* from the device's clock to the host's */
};

enum { CLOCK_READINGS = 5 };

static bool read_clock(cl_event event, cl_profiling_info what, int64_t *time, GError **error)
{
    return CL_CALL(error, clGetEventProfilingInfo, event, what, sizeof *time, time, NULL);
}

/* A reading falls short of the shift by the time until the driver looks at its clock, so the greatest
 * stands. */
static bool raise_shift(cl_command_queue queue, cl_mem memory, int64_t *shift, GError **error)
{
    static const char byte;
    cl_event event;
    int64_t now = timeline_now(), queued = 0;
    if (!CL_CALL(error, clEnqueueWriteBuffer, queue, memory, CL_FALSE, 0, 1, &byte, 0, NULL, &event))
        return false;
    bool ok = CL_CALL(error, clWaitForEvents, 1, &event) &&
              read_clock(event, CL_PROFILING_COMMAND_QUEUED, &queued, error);
    clReleaseEvent(event);
    *shift = MAX(*shift, now - queued);
    return ok && (queued > 0 || fail(error, ERROR_DEVICE,
                                     "the driver keeps no times of its commands, so it cannot be profiled"));
}

/* Done once and beforehand: a shift that changed along the way would put commands out of order. */
static bool align_clocks(const Device *device, int64_t *shift, GError **error)
{
    cl_command_queue queue = device_new_queue(device, CL_QUEUE_PROFILING_ENABLE, error);
    if (!queue)
        return false;
    cl_int status;
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, 1, NULL, &status);
    bool ok = opencl_ok(status, "clCreateBuffer", error);
    *shift = INT64_MIN;
    for (int i = 0; ok && i < CLOCK_READINGS; i++)
        ok = raise_shift(queue, memory, shift, error);
    g_clear_pointer(&memory, clReleaseMemObject);
    clReleaseCommandQueue(queue);
    return ok;
}

Profiler *profiler_new(const Device *device, const InstanceOptions *options, GError **error)
{
    Profiler profiler = {*options, G_QUEUE_INIT};
    return align_clocks(device, &profiler.shift, error) ? g_memdup2(&profiler, sizeof profiler) : NULL;
}

static void sample_free(void *data)
{
    Sample *sample = data;
    clReleaseEvent(sample->event);
    g_free(sample);
}

void profiler_discard(Profiler *profiler)
{
    g_queue_clear_full(&profiler->samples, sample_free);
}

void profiler_free(Profiler *profiler)
{
    profiler_discard(profiler);
    g_free(profiler);
}

void profiler_add(Profiler *profiler, Sample sample)
{
    clRetainEvent(sample.event);
    g_queue_push_tail(&profiler->samples, g_memdup2(&sample, sizeof sample));
}

static bool pass_on(Profiler *profiler, const Sample *sample, GError **error)
{
    const InstanceOptions *options = &profiler->options;
    Interval interval = sample->interval;
    if (!read_clock(sample->event, CL_PROFILING_COMMAND_START, &interval.start, error) ||
        !read_clock(sample->event, CL_PROFILING_COMMAND_END, &interval.end, error))
        return false;
    interval.start += profiler->shift;
    interval.end += profiler->shift;
    interval.track += options->first_track;
    if (sample->command)
        timeline_add_command(options->timeline, options->outline, sample->command, interval);
    else if (sample->bytes)
        timeline_add_transfer(options->timeline, options->outline, sample->port, sample->bytes, interval);
    return true;
}

bool profiler_collect(Profiler *profiler, bool all, GError **error)
{
    for (Sample *sample; (sample = g_queue_peek_head(&profiler->samples));) {
        cl_int state;
        if (!CL_CALL(error, clGetEventInfo, sample->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                     &state, NULL))
            return false;
        if (state != CL_COMPLETE && !all)
            break;
        /* Even after clFinish, an event's state may lag behind. */
        if ((state != CL_COMPLETE && !CL_CALL(error, clWaitForEvents, 1, &sample->event)) ||
            !pass_on(profiler, sample, error))
            return false;
        sample_free(g_queue_pop_head(&profiler->samples));
    }
    return true;
}
