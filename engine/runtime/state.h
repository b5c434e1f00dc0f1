/* The inside of an instance, for the files that make it up. */
#pragma once

#include "runtime/loop_limit.h"
#include "runtime/memory.h"
#include "runtime/module.h"
#include "runtime/profiler.h"
#include "runtime/reloads.h"
#include "runtime/stream.h"

/* A kernel object whose arguments stay set. Launches with equal arguments share one. */
typedef struct {
    cl_kernel kernel;
    uint64_t *serials; /* for each argument, that of the cell that it is set to */
    uint64_t current;  /* the memory's latest serial when those were last compared */
} BoundKernel;

/* The work-items of one launch. */
typedef struct {
    cl_uint dims;
    bool empty, has_offset;
    size_t global[3], local[3], offset[3];
} Range;

/* What an instance keeps for one command. A replay of a fixed launch reads little else. */
typedef struct {
    Mark mark;
    bool wants_event;
    bool varies;     /* a launch with values or a range that change from one time to the next */
    bool alternates; /* a launch on carries: odd steps use the second kernel */
    bool faulty;     /* the inspector has reported it */
    BoundKernel *bound[2];
    Range range;
    int64_t inspection_ns; /* spent on it so far */
} Slot;

/* What the caller bound to one port. */
typedef struct {
    const Port *port;
    bool input;
    void *host;
    cl_mem object;
    bool settled;       /* the storage has the memory that suits this binding */
    bool in_place;      /* which is the caller's own */
    bool fresh;         /* it was wrapped after the caller last touched it, so it needs no upload */
    size_t alignment;   /* that host memory needs to be used in place */
    bool read_back;     /* the plan reads this output */
    cl_mem_flags flags; /* of `object` */
} Binding;

struct Instance {
    Device *device;
    const Plan *plan;
    Arena *arena;
    bool follows;
    Stream stream;
    Memory memory;
    Inspector *inspector; /* or NULL */
    bool wants_poison;
    uint64_t *cleared;     /* NULL, or for each storage the serial of the memory that was last cleared */
    Profiler *profiler;    /* or NULL */
    ReloadGuard *guard;    /* or NULL */
    LoopLimit *loop_limit; /* or NULL */

    Slot *slots;         /* by command id */
    GPtrArray *kernels;  /* cl_kernel, in the order made */
    GPtrArray *samplers; /* cl_sampler */
    GByteArray *value;   /* room for any value argument */
    GPtrArray *bindings; /* Binding */
    GHashTable *by_buffer;
    cl_uchar *passed; /* for each assertion */

    Gate frontier; /* the end of all that was submitted */
    bool in_flight, downloaded;
    int64_t *steps; /* of the loops that are being submitted, by depth */
    int64_t step;   /* of the innermost */
    int64_t item, timed_item, launches;
};

static inline Where command_place(const Command *command)
{
    return command->node_count > 0 ? command->nodes[0]->where : (Where){0};
}

/* As stream_open and stream_close, for a command or transfer that the profiler should see. */
bool instance_open(Instance *instance, int queue, Gate *after, bool wants_event, Ticket *ticket,
                   GError **error);
Mark instance_close(Instance *instance, const Ticket *ticket, Sample sample);

/* launch.c */
bool launch_range(const Command *command, cl_kernel kernel, const Range *range, Ticket *ticket,
                  GError **error);
/* `kernel_table` holds the kernel objects made so far; it comes from launch_new_kernel_table. */
bool launch_prepare(Instance *instance, const Command *command, const Module *module,
                    GHashTable *kernel_table, GError **error);
GHashTable *launch_new_kernel_table(void);
bool launch_enqueue(Instance *instance, const Command *command, Gate *after, GError **error);

/* inspector.c: does the work of a launch whose arguments are set, and waits for it. */
bool inspector_wants(const Instance *instance, const Command *command);
bool inspector_launch(Instance *instance, const Command *command, BoundKernel *bound, const Range *range,
                      GError **error);

/* block.c: runs the block after `gate`, which it moves to the block's end. */
bool block_submit(Instance *instance, const Block *block, Gate *gate, GError **error);

/* ports.c */
void ports_init(Instance *instance);
void ports_clear(Instance *instance);
/* Notes what a command asks of the caller's memory. */
void ports_note_command(Instance *instance, const Command *command);
/* Gives each port's storage the memory that suits its binding. */
bool ports_settle(Instance *instance, Phase phases, GError **error);
bool binding_is_uploaded(const Binding *binding, Phase phases);

/* transfer.c: enqueues the uploads or downloads of those phases after the instance's frontier, and moves
 * it. */
bool transfer_ports(Instance *instance, Phase phases, GError **error);
