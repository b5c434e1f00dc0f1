/* Carries the device's times for an instance's commands to a timeline. */
#pragma once

#include "runtime/instance.h"

typedef struct Profiler Profiler;

Profiler *profiler_new(const Device *device, const InstanceOptions *options, GError **error);
void profiler_free(Profiler *profiler);

/* Something that was just enqueued. */
typedef struct {
    const Command *command; /* or NULL for the transfer of `port` */
    const Port *port;
    cl_event event;
    Interval interval; /* without its times */
    size_t bytes;      /* that the transfer moves; none where host memory is used in place */
} Sample;

/* Retains the event. */
void profiler_add(Profiler *profiler, Sample sample);

/* Passes on the oldest samples for as long as they are over, or with `all` waits for each. */
bool profiler_collect(Profiler *profiler, bool all, GError **error);

/* Forgets the samples that are left. */
void profiler_discard(Profiler *profiler);
