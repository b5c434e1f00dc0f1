/* The record of a profiled run or batch. Whoever runs things adds to it, from any thread and in any order.
 *
 * It copies what it needs, so it may outlive plans and graphs. Its size is bounded: everything counts towards
 * the totals, but only the first items, and the first steps of each loop, are kept in detail. */
#pragma once

#include "io/read.h"
#include "plan/plan.h"

typedef struct Timeline Timeline;

Timeline *timeline_new(void);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

/* The clock of all times below: g_get_monotonic_time's, in nanoseconds. */
int64_t timeline_now(void);

enum { NO_ITEM = -1 };

typedef struct {
    int64_t start, end;
    /* The batch item, or the execution of a repeated run, from 0. NO_ITEM for work that serves them all:
     * compiling, `once`, shared inputs. */
    int64_t item;
    /* On the device, a number for the queue: for a command its plan's, plus a multiple of the plan's
     * queue_count if items in flight have queues of their own. On the host, a number for the thread. */
    int track;
} Interval;

/* What the timeline remembers of a plan. Plans that differ only in their sizes share one. */
typedef struct Outline Outline;

/* Costs time in proportion to the plan: call it once for each plan. The timeline owns the result. */
const Outline *timeline_add_plan(Timeline *timeline, const Plan *plan);

/* One execution of a command of that plan; in a loop, step after step. Joins and repeats are ignored: a
 * repeat spans its body. */
void timeline_add_command(Timeline *timeline, const Outline *outline, const Command *command,
                          Interval interval);

/* The passage of all or part of one of that plan's ports to or from the device. */
void timeline_add_transfer(Timeline *timeline, const Outline *outline, const Port *port, size_t bytes,
                           Interval interval);

/* Work on the host, such as "compile", "read" or "write". Stages of one thread do not overlap, and time spent
 * waiting is no stage. `bytes` may be 0. */
void timeline_add_stage(Timeline *timeline, const char *stage, size_t bytes, Interval interval);

/* Says that a batch item is over, which also marks the timeline as a batch's. `failure` is NULL on
 * success. */
void timeline_add_item(Timeline *timeline, int64_t item, const char *name, const char *failure);

/* Makes the timeline keep previews of arrays, which takes time. Call it before anything is added. */
void timeline_keep_previews(Timeline *timeline);

/* Adds a preview of an input or output, if the timeline keeps them; it may be NULL. `item` is NO_ITEM but for
 * the items of a batch, of which only the first are kept; `item_name` goes under their thumbnails. */
void timeline_add_array(Timeline *timeline, const Buffer *port, const Array *array, int64_t item,
                        const char *item_name);
/* The same for an array that is too large to hold: an input's reader, or else the file of an output. */
void timeline_add_file(Timeline *timeline, const Buffer *port, Reader *reader, const char *path);
