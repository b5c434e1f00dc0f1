/* A timeline's window of detail, laid out as bars on rows. The trace and the report both draw it. */
#pragma once

#include "trace/record.h"

/* No two bars of a row overlap: a queue that runs several things at once takes several rows. */
typedef struct {
    const char *name;
    bool host;
} Row;

typedef struct {
    Activity activity;
    int row;
    int first_link, link_count;
} Bar;

/* A wait for an earlier bar. Of all that a join stands for, it leads to the last to end. */
typedef struct {
    int bar;
    WaitReason reason;
} Link;

/* The device memory that holds something still needed, from `time` on. */
typedef struct {
    int64_t time, bytes;
} Level;

typedef struct {
    GArray *rows;   /* Row */
    GArray *bars;   /* Bar, by start */
    GArray *links;  /* Link */
    GArray *memory; /* Level, by time */
    int64_t item_count;
    bool partial; /* some of the timeline is not shown */

    int64_t peak_bytes;
    int peak_commands;     /* running at once */
    int64_t first_command; /* when it started, or 0 */
    /* From an item's first work on the device to its last: for the first item, and the median. */
    double first_execution, execution_time;
} Chart;

/* Takes whole items, in order, until it has `most_bars`, with `most_steps` of each loop. */
Chart chart_new(Arena *arena, const Timeline *timeline, int most_bars, int most_steps);
