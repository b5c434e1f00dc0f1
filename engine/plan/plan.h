/* A plan: the very commands that run a graph on one kind of device. Plain, immutable data, made without
 * OpenCL.
 *
 * An execution has four phases, each after the one before: inputs reach their storage, `once` runs (only when
 * a shared input is new), `main` runs, and outputs leave their storage. No command writes a const, or
 * an input that was not given up. */
#pragma once

#include "ir/options.h"

typedef enum {
    STORAGE_SCRATCH,
    STORAGE_INPUT,
    STORAGE_OUTPUT, /* may hold intermediates before it holds the output */
    STORAGE_CONST,
    STORAGE_IMAGE,
    STORAGE_CARRY, /* no memory: at each step its loop makes it stand for another storage */
} StorageKind;

typedef struct {
    int id;
    StorageKind kind;
    size_t bytes;         /* never 0 */
    const Buffer *buffer; /* the input, output or const; otherwise the first buffer put here */
    /* The same for every item of a batch. Only `once` writes it, so items in flight can share it. */
    bool shared;
    bool given_up;    /* an input's, which commands may overwrite, and which may end up holding an output */
    bool overwritten; /* and they do */
    ImageForm image;
} Storage;

/* One cl_mem: the storage itself if `whole`, else a sub-buffer of it. Equal views are one object. */
typedef struct {
    int id;
    const Storage *storage;
    size_t offset, bytes;
    bool whole;
} View;

typedef struct {
    const View *view;
    bool writes;
} Use;

/* An input or output. The storage holds the elements of `box`, densely. An input that nothing reads and an
 * empty output have no port. */
typedef struct {
    const Buffer *buffer;
    const Storage *storage;
    const Span *box; /* less than the buffer only for an input on a device that does not share memory */
} Port;

/* One scalar of a kernel's value parameter, stored as number_store does. */
typedef struct {
    Part part;
    Quantity quantity;
    /* If not NULL, the host reads the number from here instead, once the launch's waits are over. */
    const View *view;
    Part source;
} ValuePart;

typedef enum { LAUNCH_VIEW, LAUNCH_VALUE, LAUNCH_LOCAL, LAUNCH_SAMPLER } LaunchArgKind;

typedef struct {
    LaunchArgKind kind;
    const View *view; /* LAUNCH_VIEW; NULL passes a null pointer */
    size_t bytes;     /* of the value, which is zeros between its parts, or of the local memory */
    ValuePart *parts;
    int part_count;
    Sampler sampler;
} LaunchArg;

/* Longs that the host reads once a command's waits are over. They are the variables of formulas from `depth`
 * on. */
typedef struct {
    const View *view; /* NULL if there are none */
    int count, depth;
} Fetch;

typedef struct {
    const Program *program;
    const char *entry;
    int dims;
    Quantity global[3], offset[3];    /* a formula that gives a global size of 0 skips that step's launch */
    int64_t local[3];                 /* zeros leave the choice to the driver */
    const Formula *local_formulas[3]; /* each NULL, or it replaces that size at each launch */
    Fetch given;                      /* for the formulas of the sizes */
    LaunchArg *args;
    int arg_count;
} Launch;

static inline void launch_local(const Launch *launch, Quantity local[3])
{
    for (int dim = 0; dim < 3; dim++)
        local[dim] = (Quantity){number_int(launch->local[dim]), launch->local_formulas[dim]};
}

/* Offsets count bytes from the start of their view. A fill has no `from`. An image is copied whole. */
typedef struct {
    const View *from, *to;
    size_t from_offset, to_offset, bytes;
} Move;

/* Step 0 reads `init`, and every later step what the step before wrote. Steps write to `final` and `spare` in
 * turn, such that the last step of the count writes `final`; a loop that ends elsewhere copies its value to
 * `final`. Without a `spare` the body works in place: `current` and `next` are one storage, which stands for
 * `final` throughout, and `init` is `final` too. `init`, `final` and `spare` may be carries of an outer
 * loop. */
typedef struct {
    const Storage *current, *next; /* STORAGE_CARRY */
    const Storage *init, *final, *spare;
    size_t bytes;
    bool primed; /* steps write only part of `next`, and count on what `final` and `spare` held before */
} PingPong;

/* Commands in the order of submission: each waits only for earlier ones. */
typedef struct {
    GPtrArray *commands; /* Command */
} Block;

/* Each step starts when the whole step before it is over. */
typedef struct {
    int depth;
    int64_t count; /* at least 1; the most, if there is a formula */
    Block body;
    PingPong *carries;
    int carry_count;
    const View *until; /* NULL, or its first byte, read after each step, ends the loop when not 0 */
    const View *steps; /* NULL, or receives the steps taken as a long; if NULL, `until` must end the loop */
    LoopKind kind;
    const Formula *formula; /* NULL, or as in Control */
    Fetch given;
} LoopCommand;

typedef enum {
    COMMAND_LAUNCH,
    COMMAND_FILL, /* with zeros */
    COMMAND_COPY, /* between buffers, or between a buffer and an image */
    COMMAND_REPEAT,
    COMMAND_JOIN, /* does nothing; keeps wait lists short */
} CommandKind;

typedef enum {
    WAIT_DATA,  /* reads what the other wrote */
    WAIT_REUSE, /* overwrites storage whose old contents the other used */
    WAIT_ORDER, /* other elements, but of one cl_mem, which OpenCL lets one command write at a time */
} WaitReason;

/* Elements that a command reads or writes, so that a plan can be checked for reads of what was never
 * written. */
typedef struct {
    const Storage *storage;
    int contents; /* equal for buffers that are the same bytes at the same time */
    Region region;
    const Subscript *at; /* NULL, or as in Access */
    bool writes;
} ElementUse;

typedef struct Command Command;

typedef struct {
    const Command *on; /* in the same block */
    WaitReason reason;
} Wait;

struct Command {
    int id;    /* unique in the plan, and below its command_count */
    int index; /* in its block */
    CommandKind kind;
    const char *label;
    const Node **nodes; /* of the graph, whose work it does or serves; several when they are fused */
    int node_count;

    Use *uses; /* every cl_mem that it touches; for a repeat, all that its body touches outside */
    int use_count;
    const ElementUse
        *element_uses; /* reads, then writes; none for a repeat, or a copy to or from a stand-in */
    int element_use_count;
    Wait *waits;
    int wait_count;
    int queue;
    bool last; /* nothing in its block waits for it */

    size_t traffic; /* bytes that it must read and write */
    double cost;    /* estimated seconds */
    bool critical;  /* on the longest path through its block, by cost */

    union {
        Launch *launch;
        Move *move;
        LoopCommand *repeat;
    };
};

typedef struct {
    Arena *arena; /* owns the plan itself and all that it points to, but for the graph's objects */
    const Graph *graph;
    Target target;
    bool reference;

    GPtrArray *storages;         /* Storage, by id */
    GPtrArray *views;            /* View, by id */
    GPtrArray *programs;         /* Program: each that a launch uses, once */
    GPtrArray *inputs, *outputs; /* Port; the outputs include the graph's assertions */
    GPtrArray *notes;            /* Note */
    Block once, main;
    int command_count;

    int queue_count;
    bool in_order;       /* use in-order queues; a wait on the same queue then needs no event */
    size_t device_bytes; /* of all storage */
} Plan;

/* Every entry of the graph needs its signature, and the graph must outlive the plan. Fails where arguments do
 * not match a signature, or the device lacks a type, room or a launch size that the graph needs. */
Plan *plan_new(const Graph *graph, const Target *target, const PlanOptions *options, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
