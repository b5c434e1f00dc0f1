/* The passage of inputs and outputs to and from the device. */
#include "runtime/state.h"

/* A box of a host array, as rows that repeat along further axes. The innermost axis is first, in bytes. */
typedef struct {
    int rank;
    size_t start, counts[MAX_RANK + 3], strides[MAX_RANK + 3];
} Rows;

static Rows rows_of(const Port *port)
{
    const Shape *shape = &port->buffer->shape;
    size_t stride = type_size(port->buffer->type);
    Rows rows = {.rank = 1, .counts = {stride}, .strides = {1}};
    for (int axis = shape->rank - 1; axis >= 0; stride *= (size_t)shape->dims[axis--]) {
        Span span = port->box ? port->box[axis] : (Span){0, shape->dims[axis]};
        size_t count = (size_t)(span.hi - span.lo), last = (size_t)rows.rank - 1;
        rows.start += (size_t)span.lo * stride;
        if (rows.counts[last] * rows.strides[last] == stride) {
            rows.counts[last] *= count;
        } else if (count > 1) {
            rows.counts[rows.rank] = count;
            rows.strides[rows.rank++] = stride;
        }
    }
    for (int axis = rows.rank; axis < 3; axis++)
        rows.counts[axis] = 1;
    return rows;
}

/* Writes the first three axes of the rows, at one index of the others. */
static bool write_slab(const Binding *binding, const Rows *rows, size_t slab, cl_mem to, Ticket *ticket,
                       GError **error)
{
    const char *from = (const char *)binding->host + rows->start;
    size_t rest = slab;
    for (int axis = 3; axis < rows->rank; rest /= rows->counts[axis++])
        from += rest % rows->counts[axis] * rows->strides[axis];
    size_t to_origin[3] = {0, 0, slab * rows->counts[2]}, from_origin[3] = {0};
    return CL_CALL(error, clEnqueueWriteBufferRect, ticket->queue, to, CL_FALSE, to_origin, from_origin,
                   rows->counts, 0, 0, rows->strides[1], rows->strides[2], from, TICKET(ticket));
}

/* Reading or writing a wrapper at its own address copies nothing; it is how OpenCL hands the memory over. */
static bool enqueue_transfer(const Binding *binding, const Rows *rows, size_t slab, cl_mem own, bool blocking,
                             Ticket *ticket, GError **error)
{
    size_t bytes = rows->counts[0];
    if (binding->object)
        return CL_CALL(error, clEnqueueCopyBuffer, ticket->queue, binding->input ? binding->object : own,
                       binding->input ? own : binding->object, 0, 0, bytes, TICKET(ticket));
    ticket->blocks = blocking && !binding->input;
    if (!binding->input)
        return CL_CALL(error, clEnqueueReadBuffer, ticket->queue, own, blocking, 0, bytes, binding->host,
                       TICKET(ticket));
    if (rows->rank > 1)
        return write_slab(binding, rows, slab, own, ticket, error);
    return CL_CALL(error, clEnqueueWriteBuffer, ticket->queue, own, CL_FALSE, 0, bytes,
                   (char *)binding->host + rows->start, TICKET(ticket));
}

static bool transfer(Instance *instance, const Binding *binding, Gate *done, GError **error)
{
    Rows rows = rows_of(binding->port);
    size_t slabs = rows.counts[0] > 0;
    for (int axis = 3; axis < rows.rank; axis++)
        slabs *= rows.counts[axis];
    cl_mem own = memory_cell(&instance->memory, binding->port->storage)->whole;

    bool blocking = instance->stream.may_block && instance->device->info->quirks.slow_unblocked_reads;
    Gate previous; /* one command at a time may write a buffer */
    previous.count = 0;
    bool ok = true;
    for (size_t slab = 0; ok && slab < slabs; slab++) {
        Ticket ticket;
        ok = instance_open(instance, 0, slab ? &previous : &instance->frontier, instance->stream.eager,
                           &ticket, error) &&
             enqueue_transfer(binding, &rows, slab, own, blocking, &ticket, error);
        gate_clear(&previous);
        if (ok)
            previous.marks[previous.count++] = instance_close(
                instance, &ticket,
                (Sample){.port = binding->port,
                         .bytes = binding->in_place ? 0 : binding->port->storage->bytes / slabs});
    }
    ok = ok && (previous.count == 0 || stream_add(&instance->stream, done, previous.marks[0], error));
    gate_clear(&previous);
    return ok;
}

static bool needs_transfer(const Instance *instance, const Binding *binding, Phase phases)
{
    if (binding->input ? !binding_is_uploaded(binding, phases) || binding->fresh : !(phases & PHASE_DOWNLOAD))
        return false;
    return binding->host ||
           (binding->object &&
            binding->object != memory_cell(&instance->memory, binding->port->storage)->whole);
}

bool transfer_ports(Instance *instance, Phase phases, GError **error)
{
    Gate done;
    done.count = 0;
    bool ok = true;
    FOR_EACH (Binding, binding, instance->bindings)
        ok = ok && (!needs_transfer(instance, binding, phases) || transfer(instance, binding, &done, error));
    if (done.count > 0) {
        gate_clear(&instance->frontier);
        instance->frontier = done;
    }
    return ok;
}
