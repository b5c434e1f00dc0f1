/* The planner's working copy of a graph: tasks that the passes rewrite until each is one command. */
#pragma once

#include "ir/bounds.h"
#include "ir/loop.h"
#include "ir/options.h"
#include "ir/queries.h"

typedef enum { TASK_STAGE, TASK_KERNEL, TASK_BUILTIN, TASK_LOOP, TASK_COPY, TASK_FILL } TaskKind;

struct Task {
    TaskKind kind;
    const Node **nodes; /* of the graph; at least one */
    int node_count;
    bool helps; /* it only moves data for those nodes */

    Scope *scope; /* this and `position` are set by usage_new */
    int position;

    union {
        Stage *stage;
        Kernel *kernel;
        Builtin *builtin;
        Loop *loop;
        struct {
            Region from, to; /* dense and still; a fill has only `to` */
        } bytes;
    };
    int steps;        /* of a loop, if it takes more than one */
    int64_t leftover; /* work-items of a kernel, along its first dimension, that get a launch of their own */
    bool apart;       /* a stage that a pass has split from its readers, and that must not join them again */
    bool settled;     /* a stage with shifts or tiles, which no pass may join to another */
    /* NULL, or the stages that it computes tile by tile. `stage` then has no code, only all their
     * accesses. */
    const struct Tiling *tiling;
    bool parted; /* a reducing stage whose axis 0 numbers equal parts of the reduced points */
    Region
        claims; /* of a stage: any counters by which its work-items choose their work; no Access holds it */
};

/* An input that some task reads. */
typedef struct {
    const Buffer *buffer;
    const Span *box;    /* the part of it that the device gets */
    const Buffer *held; /* what tasks read: the input itself, or that box of it */
    bool shared;
} Input;

typedef struct Pipeline {
    Arena *arena;
    const Graph *graph;
    const Target *target;
    PlanOptions options;
    GPtrArray *buffers; /* Buffer, by id: the graph's, then the planner's own */
    Scope once, main;
    GPtrArray *inputs; /* Input */
    GPtrArray *notes;  /* Note */
    GHashTable *noted; /* the notes, by place and format */

    bool overflows; /* one of its stages turned out to need more arguments than a kernel takes */
    int *holders;   /* from `share` on: for each buffer, the id of the one whose storage it lives in */
} Pipeline;

/* Copies the graph, so that no pass changes it. */
Pipeline *pipeline_new(Arena *arena, const Graph *graph, const Target *target, const PlanOptions *options);

/* A new temporary, and all of it. */
Region pipeline_buffer(Pipeline *pipeline, const char *name, Type type, const Shape *shape);
/* A new temporary with the extents of a region's box, and all of it, seen as the region is. */
Region pipeline_buffer_like(Pipeline *pipeline, const Region *region);

/* A new const of `count` elements, and all of it. *data receives the elements, for the caller to fill. */
Region pipeline_table(Pipeline *pipeline, Scalar type, int64_t count, void **data);

/* Records a decision once for each line of the graph. */
void pipeline_note(Pipeline *pipeline, const Task *task, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Takes back any note that was made with this format. */
void pipeline_retract(Pipeline *pipeline, const Task *task, const char *format);

/* Every scope, each loop's body before the scope that holds the loop. */
GPtrArray *pipeline_scopes(Pipeline *pipeline);

/* The buffer of each write of each open stage, in the order of running. The caller frees the list. */
GPtrArray *pipeline_stage_results(const Pipeline *pipeline);

/* Empties a scope and returns its tasks, for a pass to put back those it keeps and add others. */
GPtrArray *scope_take(Scope *scope);

/* Empties each scope, and hands its tasks in turn to `rewrite`, which adds to the scope whatever is to run in
 * their place.
 */
void pipeline_rewrite(Pipeline *pipeline, void (*rewrite)(Pipeline *pipeline, Scope *scope, Task *task));

/* A task that does work of the same nodes as `like`. */
Task *task_new(Pipeline *pipeline, TaskKind kind, const Task *like);
Task *task_new_stage(Pipeline *pipeline, Stage *stage, const Task *like);
/* The stage of a task that passes may still rewrite; otherwise NULL. */
static inline Stage *task_open_stage(const Task *task)
{
    return task->kind == TASK_STAGE && !task->settled ? task->stage : NULL;
}

/* Makes `task` stand for the nodes of all `parts`, in their order, each once. */
void task_join_nodes(Pipeline *pipeline, Task *task, Task *const *parts, int count);

/* Visits what a task reads, then what it writes. A loop also reads what it needs from its body. */
void task_visit(Task *task, RegionVisitor *visit, void *data);
/* The same, and then for each task in a loop's body, at any depth. */
void task_visit_nested(Task *task, RegionVisitor *visit, void *data);

/* True of an empty array, and of a read that lies wholly in a zero border, which waits for no writer. */
bool region_reaches_nothing(const Region *region);
bool region_same(const Region *a, const Region *b);
/* Widens `region` to hold all that `other` can be at any step. The `first` call gives it a box of its own. */
void region_widen(Arena *arena, Region *region, const Region *other, bool first);
/* The access of a stage whose domain is the region's box. */
Access access_in_order(Arena *arena, const Region *region);
/* Whether a subscript is one index, or a constant, plus an offset, and stays inside its box. */
bool subscript_is_plain(const Subscript *at);
