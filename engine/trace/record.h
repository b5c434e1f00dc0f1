/* The inside of a timeline, for the code that reads it. */
#pragma once

#include "trace/coverage.h"
#include "trace/preview.h"
#include "trace/timeline.h"

/* The kinds of work that compete for different hardware come first. */
typedef enum { TASK_COMMAND, TASK_UPLOAD, TASK_DOWNLOAD, TASK_STAGE, TASK_LOOP, TASK_JOIN } TaskKind;

typedef struct Task Task;

typedef struct {
    const Task *on;
    WaitReason reason;
} TaskWait;

/* Something that may happen many times: a command, a transfer or a stage on the host. */
struct Task {
    int id; /* its place in the timeline's list, after all that it waits for and the loop around it */
    TaskKind kind;
    const char *label, *nodes; /* `nodes` names those that it serves, or is NULL */
    const Outline *outline;    /* NULL for a stage */
    const Task *loop;          /* the innermost around it, or NULL */
    bool once;                 /* runs once for all items */
    GArray *waits;             /* TaskWait */
    GArray *boxes;             /* int: in the outline's picture */
    GArray *lives;             /* int: among the outline's lives; none for a task in a loop */

    int64_t count, time, shortest, longest;
    double bytes;
    int64_t items, item_time; /* how many items it served singly, and the part of `time` that took */
    int64_t first_item_time;
    GHashTable *tracks; /* where it did that → 1 + the latest item there; NULL before the first */
};

/* A stretch in which a storage holds something that is still needed. */
typedef struct {
    size_t bytes;
    bool from_start, to_end;
} Life;

struct Outline {
    const char *graph, *device;
    const char *dot;                    /* the graph view */
    size_t device_bytes, lasting_bytes; /* the second is what all items share */
    GPtrArray *tasks;                   /* Task */
    GArray *lives;                      /* Life */
    Task **commands;                    /* by command id */
    Task **transfers;                   /* by storage id; NULL where there is no port */
};

/* One occurrence of a task. */
typedef struct {
    const Task *task;
    Interval when;
    size_t bytes;
    int turn; /* how many of this task and item were kept before it */
} Activity;

typedef struct {
    int64_t item, time;
    const char *name, *message;
} Failure;

/* The preview of an input or output, in a run or in one item of a batch. */
typedef struct {
    const char *name, *item_name;
    bool is_input;
    int64_t item;
    const Preview *preview;
} PortPreview;

struct Timeline {
    GMutex lock;
    Arena *arena;
    GPtrArray *tasks;    /* Task */
    GPtrArray *outlines; /* Outline */
    GHashTable *outlines_by_form, *stages_by_name;
    Task *others[TASK_STAGE]; /* the work of plans that came when there were too many outlines */

    Span whole, items;         /* of everything, and of the work for single items */
    Coverage busy[TASK_STAGE]; /* for single items, by kind of task */
    Coverage device;           /* all of those together */
    int64_t finished, failed;  /* batch items; `finished` includes `failed` */
    GArray *failures;          /* Failure: the first ones */

    GArray *previews; /* PortPreview; NULL unless they are kept */

    /* The window of detail. */
    GArray *activities; /* Activity */
    GHashTable *kept;   /* item → its name or NULL */
    GHashTable *turns;
    int64_t left_out;
};

/* Adds a task to the timeline, and to `outline` if that is not NULL. */
Task *outline_task_new(Timeline *timeline, Outline *outline, TaskKind kind, const char *label);

const char *task_kind_name(TaskKind kind);

/* The same text for plans that differ only in their sizes. Free it with g_free. */
char *outline_form(const Plan *plan);
Outline *outline_new(Timeline *timeline, const Plan *plan);

/* Makes a span of time, which starts as zeros, cover an interval. */
void span_widen(Span *span, Interval interval);

/* The name of an item in the window, or NULL. */
const char *timeline_item_name(const Timeline *timeline, int64_t item);
