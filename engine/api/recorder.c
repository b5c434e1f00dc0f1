#include "api/recorder.h"

void recorder_observe(const Timing *timing, void *recorder)
{
    const Recorder *to = recorder;
    Interval interval = {timing->start, timing->end, to->item, to->first_track + timing->queue};
    if (timing->command)
        timeline_add_command(to->timeline, to->outline, timing->command, interval);
    else
        timeline_add_transfer(to->timeline, to->outline, timing->port, interval);
}
