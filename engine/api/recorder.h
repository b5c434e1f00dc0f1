/* Carries the timings of one instance into a timeline. */
#pragma once

#include "render/timeline.h"
#include "runtime/instance.h"

typedef struct {
    Timeline *timeline;
    const Outline *outline; /* from timeline_add_plan */
    int64_t item;           /* set before each execution; NO_ITEM for PHASE_SHARED of a batch */
    int first_track;        /* n * plan->queue_count for the n-th instance in flight */
} Recorder;

/* A TimingObserver whose data is a Recorder. */
void recorder_observe(const Timing *timing, void *recorder);
