/* The planner's working copy of a graph: tasks that the passes rewrite until each is one command. */
#pragma once

#include "plan/plan.h"

typedef enum { TASK_MAP, TASK_KERNEL, TASK_BUILTIN, TASK_LIBRARY, TASK_LOOP, TASK_COPY, TASK_FILL } TaskKind;

typedef struct Task Task;

/* Tasks in an order that could run. */
typedef struct {
    GPtrArray *tasks;
    Task *loop; /* whose body this is, or NULL */
} Scope;

/* A carry whose `init` and `final` are whole buffers of its own shape. */
typedef struct {
    Region init, final, current, next;
    Region spare; /* the other half of the ping-pong; no buffer before `share`, or for work in place */
} Carried;

typedef struct {
    int depth;
    int64_t count;
    Scope body;
    Carried *carries;
    int carry_count;
    Region until, steps; /* either may have no buffer */
} Cycle;

struct Task {
    TaskKind kind;
    const Node **nodes; /* of the graph; at least one */
    int node_count;
    bool helps; /* it only moves data for those nodes */

    Scope *scope; /* this and `position` are set by usage_new */
    int position;

    union {
        Map *map;
        Kernel *kernel;
        Builtin *builtin;
        LibraryCall *call;
        Cycle *loop;
        struct {
            Region from, to; /* dense and still; a fill has only `to` */
        } bytes;
    };
    int steps;        /* of a loop, if it takes more than one */
    int64_t leftover; /* work-items of a kernel, along its first dimension, that get a launch of their own */
    bool parted;      /* a reducing map whose axis 0 numbers equal parts of the reduced points */
};

/* An input that some task reads. */
typedef struct {
    Port port;          /* still without storage */
    const Buffer *held; /* what tasks read: the input itself, or the port's box of it */
    bool shared;
} Input;

typedef struct {
    Arena *arena;
    const Graph *graph;
    const Target *target;
    PlanOptions options;
    GPtrArray *buffers; /* Buffer, by id: the graph's, then the planner's own */
    Scope once, main;
    GPtrArray *inputs;  /* Input */
    GPtrArray *notes;   /* Note */
    GHashTable *noted;  /* the notes' places and texts */
    GHashTable *habits; /* Entry to its Habits */
    int *holders;       /* from `share` on: for each buffer, the id of the one whose storage it lives in */
} Flow;

/* Copies the graph, so that no pass changes it. */
Flow *flow_new(Arena *arena, const Graph *graph, const Target *target, const PlanOptions *options);

/* A new temporary, and all of it. */
Region flow_buffer(Flow *flow, const char *name, Type type, const Shape *shape);
/* A new temporary with the extents of a region's box, and all of it, seen as the region is. */
Region flow_buffer_like(Flow *flow, const Region *region);

/* A new const of `count` elements, and all of it. *data receives the elements, for the caller to fill. */
Region flow_table(Flow *flow, Scalar type, int64_t count, void **data);

/* Records a decision once for each line of the graph. */
void flow_note(Flow *flow, const Task *task, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Every scope, each loop's body before the scope that holds the loop. */
GPtrArray *flow_scopes(Flow *flow);

/* Empties a scope and returns its tasks, for a pass to put back those it keeps and add others. */
GPtrArray *scope_take(Scope *scope);

/* A task that does work of the same nodes as `like`. */
Task *task_new(Flow *flow, TaskKind kind, const Task *like);
Task *task_new_map(Flow *flow, Map *map, const Task *like);
/* Makes `task` stand for the nodes of all `parts`, in their order, each once. */
void task_join_nodes(Flow *flow, Task *task, Task *const *parts, int count);

/* Visits what a task reads, then what it writes. A loop also reads what it needs from its body. */
void task_visit(Task *task, RegionVisitor *visit, void *data);
/* The same, and then for each task in a loop's body, at any depth. */
void task_visit_nested(Task *task, RegionVisitor *visit, void *data);

/* The extents of a region's box, an axis for each of the buffer's. */
Shape box_shape(const Region *region);
/* True of an empty array, and of a read that lies wholly in a zero border, which waits for no writer. */
bool region_reaches_nothing(const Region *region);
bool region_same(const Region *a, const Region *b);
/* Widens `region` to hold all that `other` can be at any step. The `first` call gives it a box of its own. */
void region_widen(Arena *arena, Region *region, const Region *other, bool first);
/* The access of a map whose domain is the region's box. */
Access access_in_order(Arena *arena, const Region *region);
/* Whether a subscript is one index, or a constant, plus an offset, and stays inside its box. */
bool subscript_is_plain(const Subscript *at);
/* Narrows the box of each read to what it touches, where no border depends on the box. */
void map_tighten(Arena *arena, Map *map);
