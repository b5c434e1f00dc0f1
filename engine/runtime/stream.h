/* An instance's queues, and the order between the commands on them. */
#pragma once

#include "runtime/instance.h"

enum { NO_QUEUE = -1, GATE_WIDTH = 64 };

/* The end of one command, with its event, which it owns. Without an event it stands for all that its queue
 * has been given by the time that someone waits for it. With neither event nor queue it is already
 * reached. */
typedef struct {
    cl_event event;
    int queue;
} Mark;

#define NO_MARK ((Mark){NULL, NO_QUEUE})

Mark mark_copy(Mark mark);
void mark_clear(Mark *mark);

/* What a command waits for. It owns its marks. To start one, set `count` to 0. */
typedef struct {
    int count;
    Mark marks[GATE_WIDTH];
} Gate;

void gate_clear(Gate *gate);

/* One command on its way into a queue. */
typedef struct {
    int index;
    cl_command_queue queue;
    cl_uint wait_count;
    cl_event waits[GATE_WIDTH];
    bool wants_event;
    bool blocks; /* set by whoever makes the call wait for the command */
    cl_event event;
} Ticket;

/* The last three arguments of any clEnqueue function. */
#define TICKET(t) (t)->wait_count, (t)->wait_count ? (t)->waits : NULL, (t)->wants_event ? &(t)->event : NULL

typedef struct {
    cl_command_queue handle;
    bool unflushed, busy;
    bool barred; /* its latest command is a barrier */
} Queue;

typedef struct {
    const Device *device;
    Queue *queues;
    int queue_count;
    bool in_order;
    bool serial; /* everything goes to one in-order queue, so nothing needs an event */
    /* Commands get events from the start, rather than from markers once they are needed. That is only for
     * drivers with slow markers: on a GPU, a kernel with an event holds up those that share its channel. */
    bool eager;
    bool (*cancelled)(void *data); /* see InstanceOptions */
    void *cancel_data;
    bool may_block; /* the caller is going to wait anyway */
    int64_t submitted, checkpoint_at;
    int64_t window, checkpoint_ns; /* commands between checkpoints; when the last was passed */
    Mark checkpoint;
    cl_mem token; /* what a join reads where markers are slow */
    char token_byte;
} Stream;

bool stream_init(Stream *stream, const Device *device, const Plan *plan, const InstanceOptions *options,
                 GError **error);
void stream_clear(Stream *stream);

/* Gives a mark an event now, if a command on `queue` would need one to wait for it. NO_QUEUE is any other. */
bool stream_pin(Stream *stream, Mark *mark, int queue, GError **error);

/* Readies a ticket for a command that follows `after`, and flushes the other queues that it waits for. Fails
 * if the execution was cancelled. */
bool stream_open(Stream *stream, int queue, Gate *after, bool wants_event, Ticket *ticket, GError **error);
/* Once the command is enqueued. */
Mark stream_close(Stream *stream, const Ticket *ticket);

/* The same, and moves the gate to the end of that command. */
void stream_advance(Stream *stream, Gate *gate, const Ticket *ticket);

/* Adds a copy of the mark. A gate that is full is first joined into one mark. */
bool stream_add(Stream *stream, Gate *gate, Mark mark, GError **error);
bool stream_add_all(Stream *stream, Gate *gate, const Gate *more, GError **error);
/* One mark that is reached when all of the gate's are. Enqueues a command only if it has to. */
bool stream_join(Stream *stream, int queue, Gate *gate, bool wants_event, Mark *mark, GError **error);
/* Replaces the gate's marks with their join. */
bool stream_narrow(Stream *stream, Gate *gate, GError **error);

/* Blocks until `after` is reached and the bytes are read. */
bool stream_read(Stream *stream, int queue, Gate *after, cl_mem memory, size_t offset, size_t bytes,
                 void *into, GError **error);

/* Bounds the commands in flight, by waiting for ones far enough back that the device always has work.
 * `progress` is reached when all of a loop's work so far is done. */
bool stream_throttle(Stream *stream, Gate *progress, GError **error);

bool stream_flush(Stream *stream, GError **error);
/* Waits for every queue, even after a failure. */
bool stream_finish(Stream *stream, GError **error);
