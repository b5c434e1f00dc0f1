#include "runtime/profiler.h"

struct Profiler {
    InstanceOptions options;
    GQueue samples;
    /* The host's clock just after the first sample was enqueued, which lines up the two clocks. */
    int64_t first_seen, shift;
    bool shift_known;
};

Profiler *profiler_new(const InstanceOptions *options)
{
    Profiler *profiler = g_new0(Profiler, 1);
    profiler->options = *options;
    return profiler;
}

static void sample_free(void *data)
{
    Sample *sample = data;
    clReleaseEvent(sample->event);
    g_clear_pointer(&sample->before, clReleaseEvent);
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
    if (g_queue_is_empty(&profiler->samples))
        profiler->first_seen = timeline_now();
    clRetainEvent(sample.event);
    if (sample.before)
        clRetainEvent(sample.before);
    g_queue_push_tail(&profiler->samples, g_memdup2(&sample, sizeof sample));
}

static bool read_clock(cl_event event, cl_profiling_info what, int64_t *time, GError **error)
{
    return CL_CALL(error, clGetEventProfilingInfo, event, what, sizeof *time, time, NULL);
}

/* Each reading overestimates the shift, by however long the host took to look at its clock. */
static bool align_clocks(Profiler *profiler, const Sample *first, GError **error)
{
    int64_t queued;
    if (!read_clock(first->event, CL_PROFILING_COMMAND_QUEUED, &queued, error))
        return false;
    int64_t shift = profiler->first_seen - queued;
    profiler->shift = profiler->shift_known ? MIN(profiler->shift, shift) : shift;
    profiler->shift_known = true;
    profiler->first_seen = 0;
    return true;
}

static bool pass_on(Profiler *profiler, const Sample *sample, GError **error)
{
    const InstanceOptions *options = &profiler->options;
    Interval interval = sample->interval;
    if ((profiler->first_seen && !align_clocks(profiler, sample, error)) ||
        !(sample->before ? read_clock(sample->before, CL_PROFILING_COMMAND_END, &interval.start, error)
                         : read_clock(sample->event, CL_PROFILING_COMMAND_START, &interval.start, error)) ||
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
