#include "runtime/stream.h"

/* A loop keeps between one and two windows of commands in flight. While the caller waits, a window is also
 * kept to about WINDOW_NS of work, so that a cancel is soon heard. */
enum { FIRST_WINDOW = 16, LARGEST_WINDOW = 1024, WINDOW_NS = 100 * 1000 * 1000 };

void mark_clear(Mark *mark)
{
    if (mark->event)
        clReleaseEvent(mark->event);
    *mark = NO_MARK;
}

Mark mark_copy(Mark mark)
{
    if (mark.event)
        clRetainEvent(mark.event);
    return mark;
}

void gate_clear(Gate *gate)
{
    while (gate->count > 0)
        mark_clear(&gate->marks[--gate->count]);
}

bool stream_init(Stream *stream, const Device *device, const Plan *plan, const InstanceOptions *options,
                 GError **error)
{
    int count = MAX(plan->queue_count, 1);
    *stream = (Stream){.device = device,
                       .queues = g_new0(Queue, count),
                       .queue_count = count,
                       .in_order = plan->in_order,
                       .serial = plan->in_order && count == 1,
                       .cancelled = options->cancelled,
                       .cancel_data = options->cancel_data,
                       .window = FIRST_WINDOW,
                       .checkpoint = NO_MARK};
    stream->eager = device->info->quirks.slow_markers && !stream->serial;
    cl_command_queue_properties properties = (plan->in_order ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) |
                                             (options->timeline ? CL_QUEUE_PROFILING_ENABLE : 0);
    for (int i = 0; i < count; i++)
        if (!(stream->queues[i].handle = device_new_queue(device, properties, error)))
            return false;
    return true;
}

void stream_clear(Stream *stream)
{
    for (int i = 0; i < stream->queue_count; i++)
        g_clear_pointer(&stream->queues[i].handle, clReleaseCommandQueue);
    g_clear_pointer(&stream->token, clReleaseMemObject);
    g_free(stream->queues);
}

static bool flush(Queue *queue, GError **error)
{
    if (!queue->unflushed)
        return true;
    queue->unflushed = false;
    return CL_CALL(error, clFlush, queue->handle);
}

bool stream_pin(Stream *stream, Mark *mark, int queue, GError **error)
{
    if (mark->event || mark->queue == NO_QUEUE || mark->queue == queue)
        return true;
    Queue *own = &stream->queues[mark->queue];
    own->busy = own->unflushed = true;
    return CL_CALL(error, clEnqueueMarkerWithWaitList, own->handle, 0, NULL, &mark->event);
}

static bool bar(Queue *queue, GError **error)
{
    if (queue->barred)
        return true;
    queue->barred = true;
    return CL_CALL(error, clEnqueueBarrierWithWaitList, queue->handle, 0, NULL, NULL);
}

/* A single queue can be throttled anywhere, and so a long chain can be cancelled as a loop can. */
static bool make_room(Stream *stream, GError **error)
{
    if (stream->serial && stream->may_block && stream->submitted - stream->checkpoint_at >= stream->window) {
        Gate all = {1, {{NULL, 0}}};
        bool ok = stream_throttle(stream, &all, error);
        gate_clear(&all);
        if (!ok)
            return false;
    }
    return !stream->cancelled || !stream->cancelled(stream->cancel_data) ||
           fail(error, ERROR_CANCELLED, "the run was cancelled");
}

bool stream_open(Stream *stream, int queue, Gate *after, bool wants_event, Ticket *ticket, GError **error)
{
    if (!make_room(stream, error))
        return false;
    Queue *own = &stream->queues[queue];
    ticket->index = queue;
    ticket->queue = own->handle;
    ticket->wait_count = 0;
    ticket->wants_event = wants_event;
    ticket->blocks = false;
    ticket->event = NULL;
    own->busy = true;
    for (Mark *mark = after->marks; mark < after->marks + after->count; mark++) {
        if (mark->queue == queue && (stream->in_order || !mark->event)) {
            if (!stream->in_order && !bar(own, error))
                return false;
            continue;
        }
        if (mark->queue != queue && mark->queue != NO_QUEUE &&
            (!stream_pin(stream, mark, queue, error) || !flush(&stream->queues[mark->queue], error)))
            return false;
        if (mark->event)
            ticket->waits[ticket->wait_count++] = mark->event;
    }
    return true;
}

Mark stream_close(Stream *stream, const Ticket *ticket)
{
    Queue *own = &stream->queues[ticket->index];
    own->busy = own->unflushed = !(ticket->blocks && stream->in_order);
    own->barred = false;
    stream->submitted++;
    return (Mark){ticket->event, ticket->index};
}

void stream_advance(Stream *stream, Gate *gate, const Ticket *ticket)
{
    gate_clear(gate);
    gate->marks[gate->count++] = stream_close(stream, ticket);
}

bool stream_add(Stream *stream, Gate *gate, Mark mark, GError **error)
{
    if (!mark.event && mark.queue == NO_QUEUE)
        return true;
    for (int i = 0; !mark.event && i < gate->count; i++)
        if (!gate->marks[i].event && gate->marks[i].queue == mark.queue)
            return true;
    if (gate->count == GATE_WIDTH && !stream_narrow(stream, gate, error))
        return false;
    gate->marks[gate->count++] = mark_copy(mark);
    return true;
}

bool stream_add_all(Stream *stream, Gate *gate, const Gate *more, GError **error)
{
    for (int i = 0; i < more->count; i++)
        if (!stream_add(stream, gate, more->marks[i], error))
            return false;
    return true;
}

/* Where markers are slow a read stands in for one, since an empty kernel would have to be compiled. */
static bool enqueue_nothing(Stream *stream, Ticket *ticket, GError **error)
{
    if (!ticket->wants_event)
        return CL_CALL(error, clEnqueueBarrierWithWaitList, ticket->queue, TICKET(ticket));
    if (!stream->device->info->quirks.slow_markers || stream->in_order)
        return CL_CALL(error, clEnqueueMarkerWithWaitList, ticket->queue, TICKET(ticket));
    cl_int status = CL_SUCCESS;
    if (!stream->token)
        stream->token = clCreateBuffer(stream->device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 1,
                                       &stream->token_byte, &status);
    return opencl_ok(status, "clCreateBuffer", error) &&
           CL_CALL(error, clEnqueueReadBuffer, ticket->queue, stream->token, CL_FALSE, 0, 1,
                   &stream->token_byte, TICKET(ticket));
}

bool stream_join(Stream *stream, int queue, Gate *gate, bool wants_event, Mark *mark, GError **error)
{
    Mark *only = gate->count == 1 ? &gate->marks[0] : &NO_MARK;
    if (wants_event && !stream_pin(stream, only, NO_QUEUE, error))
        return false;
    if (gate->count <= 1 && (only->event || !wants_event)) {
        *mark = mark_copy(*only);
        return true;
    }
    Ticket ticket;
    if (!stream_open(stream, queue, gate, wants_event, &ticket, error))
        return false;
    if ((wants_event || ticket.wait_count > 0) && !enqueue_nothing(stream, &ticket, error))
        return false;
    *mark = stream_close(stream, &ticket);
    return true;
}

/* A queue that has no unrelated work for the gate's join to stand behind. */
static int queue_for(const Gate *gate)
{
    return gate->count > 0 ? MAX(gate->marks[gate->count - 1].queue, 0) : 0;
}

bool stream_narrow(Stream *stream, Gate *gate, GError **error)
{
    Mark joined;
    if (!stream_join(stream, queue_for(gate), gate, true, &joined, error))
        return false;
    gate_clear(gate);
    gate->marks[gate->count++] = joined;
    return true;
}

bool stream_read(Stream *stream, int queue, Gate *after, cl_mem memory, size_t offset, size_t bytes,
                 void *into, GError **error)
{
    Ticket ticket;
    return stream_flush(stream, error) && stream_open(stream, queue, after, false, &ticket, error) &&
           CL_CALL(error, clEnqueueReadBuffer, ticket.queue, memory, CL_TRUE, offset, bytes, into,
                   TICKET(&ticket));
}

static void resize_window(Stream *stream, bool waited)
{
    int64_t now = timeline_now(), took = MAX(now - stream->checkpoint_ns, 1);
    stream->checkpoint_ns = now;
    if (waited)
        stream->window = CLAMP(stream->window * WINDOW_NS / took, 1, MIN(4 * stream->window, LARGEST_WINDOW));
}

bool stream_throttle(Stream *stream, Gate *progress, GError **error)
{
    if (stream->submitted - stream->checkpoint_at < (stream->may_block ? stream->window : LARGEST_WINDOW))
        return true;
    Mark older = stream->checkpoint;
    stream->checkpoint = NO_MARK;
    stream->checkpoint_at = stream->submitted;
    bool ok = stream_join(stream, queue_for(progress), progress, true, &stream->checkpoint, error) &&
              stream_flush(stream, error) &&
              (!older.event || CL_CALL(error, clWaitForEvents, 1, &older.event));
    resize_window(stream, older.event);
    mark_clear(&older);
    return ok;
}

bool stream_flush(Stream *stream, GError **error)
{
    for (int i = 0; i < stream->queue_count; i++)
        if (!flush(&stream->queues[i], error))
            return false;
    return true;
}

bool stream_finish(Stream *stream, GError **error)
{
    bool ok = stream->serial || stream_flush(stream, error);
    for (int i = 0; i < stream->queue_count; i++) {
        Queue *queue = &stream->queues[i];
        /* The second try is for safety: the caller goes on to free what the commands use. */
        if (queue->busy && !CL_CALL(ok ? error : NULL, clFinish, queue->handle)) {
            clFinish(queue->handle);
            ok = false;
        }
        queue->busy = queue->unflushed = queue->barred = false;
    }
    mark_clear(&stream->checkpoint);
    stream->checkpoint_at = stream->submitted;
    return ok;
}
