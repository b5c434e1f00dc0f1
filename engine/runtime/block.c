/* Submitting a block: each command after its waits, and loops step by step. */
#include "runtime/state.h"

/* A gate wider than this is joined before several commands wait for it. */
enum { NARROW_GATE = 4 };

static const size_t origin[3] = {0, 0, 0};

static bool fill(const Move *move, cl_mem to, Ticket *ticket, GError **error)
{
    static const cl_ulong2 zeros;
    const Storage *storage = move->to->storage;
    if (storage->kind == STORAGE_IMAGE)
        return CL_CALL(error, clEnqueueFillImage, ticket->queue, to, &zeros, origin, storage->image.dims,
                       TICKET(ticket));
    size_t pattern = sizeof zeros;
    while ((move->to_offset | move->bytes) % pattern)
        pattern /= 2;
    return CL_CALL(error, clEnqueueFillBuffer, ticket->queue, to, &zeros, pattern, move->to_offset,
                   move->bytes, TICKET(ticket));
}

static bool copy(const Move *move, cl_mem from, cl_mem to, Ticket *ticket, GError **error)
{
    if (move->to->storage->kind == STORAGE_IMAGE)
        return CL_CALL(error, clEnqueueCopyBufferToImage, ticket->queue, from, to, move->from_offset, origin,
                       move->to->storage->image.dims, TICKET(ticket));
    if (move->from->storage->kind == STORAGE_IMAGE)
        return CL_CALL(error, clEnqueueCopyImageToBuffer, ticket->queue, from, to, origin,
                       move->from->storage->image.dims, move->to_offset, TICKET(ticket));
    return CL_CALL(error, clEnqueueCopyBuffer, ticket->queue, from, to, move->from_offset, move->to_offset,
                   move->bytes, TICKET(ticket));
}

/* A NULL view is a NULL object. */
static bool resolve(Instance *instance, const View *view, cl_mem *object, GError **error)
{
    *object = view ? memory_view(&instance->memory, view, error) : NULL;
    return !view || *object;
}

static bool submit_move(Instance *instance, const Command *command, Gate *after, GError **error)
{
    const Move *move = command->move;
    Slot *slot = &instance->slots[command->id];
    cl_mem from, to;
    Ticket ticket;
    if (!resolve(instance, move->from, &from, error) || !resolve(instance, move->to, &to, error) ||
        !instance_open(instance, command->queue, after, slot->wants_event, &ticket, error) ||
        !(command->kind == COMMAND_FILL ? fill(move, to, &ticket, error)
                                        : copy(move, from, to, &ticket, error)))
        return false;
    slot->mark = instance_close(instance, &ticket, (Sample){.command = command});
    return true;
}

/* Reads numbers from the device into the variables of formulas. */
static bool fetch(Instance *instance, const Command *command, const Fetch *given, Gate *after, GError **error)
{
    cl_mem object;
    return !given->view ||
           (resolve(instance, given->view, &object, error) &&
            stream_read(&instance->stream, command->queue, after, object, 0,
                        (size_t)given->count * sizeof(int64_t), instance->steps + given->depth, error));
}

/* The steps that a loop takes this time, unless `until` ends it sooner. */
static bool choose_steps(Instance *instance, const Command *command, Gate *after, Span *steps, GError **error)
{
    const LoopCommand *repeat = command->repeat;
    Number value = number_int(repeat->count);
    if (!fetch(instance, command, &repeat->given, after, error) ||
        (repeat->formula && !formula_eval(repeat->formula, instance->steps, &value, error)))
        return false;
    switch (repeat->kind) {
    case LOOP_REPEAT: *steps = (Span){0, value.i}; break;
    case LOOP_AT: *steps = (Span){value.i, value.i + 1}; break;
    default: *steps = (Span){0, (number_as_double(value) != 0) == (repeat->kind == LOOP_THEN)};
    }
    return true;
}

/* Where a carry's value is once some of a loop's `count` steps have been taken. */
static Cell *value_after(const Instance *instance, const PingPong *carry, int64_t taken, int64_t count)
{
    bool spare = carry->spare && (count - taken) % 2;
    return memory_cell(&instance->memory, taken == 0 ? carry->init : spare ? carry->spare : carry->final);
}

static void turn_carries(Instance *instance, const LoopCommand *repeat, int64_t taken, int64_t count)
{
    Cell *cells = instance->memory.cells;
    for (const PingPong *carry = repeat->carries; carry < repeat->carries + repeat->carry_count; carry++) {
        cells[carry->current->id].meaning = value_after(instance, carry, taken, count);
        cells[carry->next->id].meaning = value_after(instance, carry, taken + 1, count);
    }
}

/* Brings the carries of a loop that ended early to their final storage, and stores the steps taken. */
static bool end_loop(Instance *instance, const Command *command, cl_long taken, int64_t count, Gate *gate,
                     GError **error)
{
    const LoopCommand *repeat = command->repeat;
    Stream *stream = &instance->stream;
    Ticket ticket;
    for (const PingPong *carry = repeat->carries; carry < repeat->carries + repeat->carry_count; carry++) {
        const Cell *from = value_after(instance, carry, taken, count);
        const Cell *to = memory_cell(&instance->memory, carry->final);
        if (from == to || carry->bytes == 0)
            continue;
        if (!stream_open(stream, command->queue, gate, stream->eager, &ticket, error) ||
            !CL_CALL(error, clEnqueueCopyBuffer, ticket.queue, from->whole, to->whole, 0, 0, carry->bytes,
                     TICKET(&ticket)))
            return false;
        stream_advance(stream, gate, &ticket);
    }
    if (!repeat->steps)
        return true;
    cl_mem steps = memory_view(&instance->memory, repeat->steps, error);
    if (!steps || !stream_open(stream, command->queue, gate, stream->eager, &ticket, error) ||
        !CL_CALL(error, clEnqueueFillBuffer, ticket.queue, steps, &taken, sizeof taken, 0, sizeof taken,
                 TICKET(&ticket)))
        return false;
    stream_advance(stream, gate, &ticket);
    return true;
}

static bool end_step(Instance *instance, const Command *command, Gate *gate, cl_uchar *done, GError **error)
{
    if (instance->profiler && !profiler_collect(instance->profiler, false, error))
        return false;
    if (!command->repeat->until)
        return stream_throttle(&instance->stream, gate, error);
    cl_mem until = memory_view(&instance->memory, command->repeat->until, error);
    return until && stream_read(&instance->stream, command->queue, gate, until, 0, 1, done, error);
}

static bool submit_steps(Instance *instance, const Command *command, Gate *gate, GError **error)
{
    const LoopCommand *repeat = command->repeat;
    int64_t taken = 0;
    cl_uchar done = false;
    Span steps;
    if (!choose_steps(instance, command, gate, &steps, error))
        return false;
    int64_t count = steps.hi - steps.lo;
    for (; taken < count && !done; taken++) {
        instance->steps[repeat->depth] = steps.lo + taken;
        instance->step = repeat->kind == LOOP_REPEAT ? taken : instance->step;
        turn_carries(instance, repeat, taken, count);
        if (!block_submit(instance, &repeat->body, gate, error) ||
            !end_step(instance, command, gate, &done, error))
            return false;
    }
    if (repeat->until && !done && count > 0 && !repeat->steps)
        return fail_at(error, ERROR_RUN, command_place(command),
                       "the loop took all of its %" G_GINT64_FORMAT " steps, and 'until' never held\n"
                       "raise 'count', or accept this by naming a buffer in 'steps'",
                       count);
    return end_loop(instance, command, taken, count, gate, error);
}

static bool submit_repeat(Instance *instance, const Command *command, Gate *after, GError **error)
{
    Stream *stream = &instance->stream;
    Slot *slot = &instance->slots[command->id];
    int64_t outer_step = instance->step;
    Gate gate;
    gate.count = 0;
    bool ok = stream_add_all(stream, &gate, after, error) && submit_steps(instance, command, &gate, error) &&
              stream_join(stream, command->queue, &gate, slot->wants_event, &slot->mark, error);
    gate_clear(&gate);
    instance->step = outer_step;
    return ok;
}

static bool submit_after(Instance *instance, const Command *command, Gate *after, GError **error)
{
    Slot *slot = &instance->slots[command->id];
    switch (command->kind) {
    case COMMAND_LAUNCH:
        return fetch(instance, command, &command->launch->given, after, error) &&
               launch_enqueue(instance, command, after, error);
    case COMMAND_FILL:
    case COMMAND_COPY: return submit_move(instance, command, after, error);
    case COMMAND_REPEAT: return submit_repeat(instance, command, after, error);
    default:
        return stream_join(&instance->stream, command->queue, after, slot->wants_event, &slot->mark, error);
    }
}

/* Where a command does its waiting. A loop's commands may be on any queue. */
static int waiting_queue(const Command *command)
{
    return command->kind == COMMAND_REPEAT ? NO_QUEUE : command->queue;
}

/* Makes the gate cheap for many to wait for, and fixes it before the block's own commands get behind it. */
static bool ready_gate(Instance *instance, const Block *block, Gate *gate, GError **error)
{
    if (block->commands->len == 1)
        return true;
    if (gate->count > NARROW_GATE)
        return stream_narrow(&instance->stream, gate, error);
    FOR_EACH (Command, command, block->commands)
        for (int i = 0; command->wait_count == 0 && i < gate->count; i++)
            if (!stream_pin(&instance->stream, &gate->marks[i], waiting_queue(command), error))
                return false;
    return true;
}

static bool submit_command(Instance *instance, const Command *command, Gate *start, GError **error)
{
    if (command->wait_count == 0)
        return submit_after(instance, command, start, error);
    Gate after;
    after.count = 0;
    bool ok = true;
    for (int i = 0; ok && i < command->wait_count; i++) {
        Mark *mark = &instance->slots[command->waits[i].on->id].mark;
        ok = stream_pin(&instance->stream, mark, waiting_queue(command), error) &&
             stream_add(&instance->stream, &after, *mark, error);
    }
    ok = ok && submit_after(instance, command, &after, error);
    gate_clear(&after);
    return ok;
}

/* On one in-order queue only the first command that is enqueued has anything to wait for. */
static bool submit_in_series(Instance *instance, const Block *block, Gate *gate, GError **error)
{
    FOR_EACH (Command, command, block->commands) {
        int64_t before = instance->stream.submitted;
        if (!submit_after(instance, command, gate, error))
            return false;
        mark_clear(&instance->slots[command->id].mark);
        if (instance->stream.submitted > before) {
            gate_clear(gate);
            gate->marks[gate->count++] = (Mark){NULL, 0};
        }
    }
    return true;
}

bool block_submit(Instance *instance, const Block *block, Gate *gate, GError **error)
{
    if (!block->commands || block->commands->len == 0)
        return true;
    if (instance->stream.serial)
        return submit_in_series(instance, block, gate, error);
    bool ok = ready_gate(instance, block, gate, error);
    FOR_EACH (Command, command, block->commands)
        ok = ok && submit_command(instance, command, gate, error);

    gate_clear(gate);
    FOR_EACH (Command, command, block->commands) {
        Mark *mark = &instance->slots[command->id].mark;
        ok = ok && (!command->last || stream_add(&instance->stream, gate, *mark, error));
        mark_clear(mark);
    }
    return ok;
}
