#include "ir/limits.h"
#include "runtime/state.h"

/* The module of each program, and the kernel objects so far. */
typedef struct {
    Instance *instance;
    GHashTable *modules, *kernel_table;
    const Command **latest; /* on each queue */
} Preparation;

static bool prepare_block(Preparation *preparation, const Block *block, GError **error);

/* This decides only speed: a command without an event can still be awaited, along with those behind it. */
static void note_events(Preparation *preparation, const Command *command)
{
    Instance *instance = preparation->instance;
    bool eager = instance->stream.eager;
    instance->slots[command->id].mark = NO_MARK;
    instance->slots[command->id].wants_event = eager && (!instance->plan->in_order || command->last);
    for (int i = 0; i < command->wait_count; i++) {
        const Command *on = command->waits[i].on;
        if (on->queue != command->queue && (eager || preparation->latest[on->queue] != on))
            instance->slots[on->id].wants_event = true;
    }
    preparation->latest[command->queue] = command;
}

static const Module *module_of(Preparation *preparation, const Launch *launch, GError **error)
{
    Device *device = preparation->instance->device;
    const Program *program = launch->program;
    const Module *module = g_hash_table_lookup(preparation->modules, program);
    if (!module && (module = module_get(device, program, error)))
        g_hash_table_insert(preparation->modules, (void *)program, (void *)module);
    return module ? reloads_module(device, module, launch, error) : NULL;
}

/* Whether it launches a user's kernel that has `clear="no"`, and so may leave what its storage held. */
static bool may_leave_gaps(const Command *command)
{
    const Node *node =
        command->kind == COMMAND_LAUNCH && command->launch->program->origin.file ? command->nodes[0] : NULL;
    for (int i = 0; node && node->kind == NODE_KERNEL && i < node->kernel->arg_count; i++) {
        const Arg *arg = &node->kernel->args[i];
        if (arg->out.buffer && !arg->in.buffer && !arg->clear)
            return true;
    }
    return false;
}

static bool prepare_command(Preparation *preparation, const Command *command, GError **error)
{
    Instance *instance = preparation->instance;
    const Module *module = NULL;
    if (command->kind == COMMAND_LAUNCH && !(module = module_of(preparation, command->launch, error)))
        return false;
    note_events(preparation, command);
    /* Verifying must see the gaps. */
    if (!instance->cleared && !instance->wants_poison && !instance->inspector && may_leave_gaps(command))
        instance->cleared = ARENA_NEW(instance->arena, uint64_t, instance->plan->storages->len);
    ports_note_command(instance, command);
    if (module)
        reload_guard_add(instance->guard, command, module);
    switch (command->kind) {
    case COMMAND_LAUNCH: return launch_prepare(instance, command, module, preparation->kernel_table, error);
    case COMMAND_REPEAT: return prepare_block(preparation, &command->repeat->body, error);
    default: return true;
    }
}

static bool prepare_block(Preparation *preparation, const Block *block, GError **error)
{
    for (guint i = 0; block->commands && i < block->commands->len; i++)
        if (!prepare_command(preparation, block->commands->pdata[i], error))
            return false;
    return true;
}

static void follow(Instance *instance, const Instance *leader)
{
    FOR_EACH (Storage, storage, instance->plan->storages) {
        bool lent = storage->kind == STORAGE_CONST ? leader->plan == instance->plan : storage->shared;
        cl_mem object = lent ? leader->memory.cells[storage->id].whole : NULL;
        if (object)
            memory_borrow(&instance->memory, storage, object);
    }
}

static void release_sampler(void *sampler)
{
    clReleaseSampler(sampler);
}

Instance *instance_new(Device *device, const Plan *plan, const InstanceOptions *options, GError **error)
{
    g_autoptr(Instance) instance = g_new0(Instance, 1);
    instance->device = device;
    instance->plan = plan;
    instance->arena = arena_new();
    instance->follows = options->leader;
    instance->guard = reload_guard_new(device->reloads);
    instance->inspector = options->inspector;
    instance->wants_poison = options->poison;
    instance->slots = ARENA_NEW(instance->arena, Slot, plan->command_count);
    instance->kernels = arena_list(instance->arena);
    instance->samplers = g_ptr_array_new_with_free_func(release_sampler);
    instance->value = g_byte_array_new();
    memory_init(&instance->memory, device, plan);
    ports_init(instance);
    if (options->leader)
        follow(instance, options->leader);
    if (options->timeline && !(instance->profiler = profiler_new(device, options, error)))
        return NULL;
    if (device->info->quirks.most_turns && !(instance->loop_limit = loop_limit_new(device, error)))
        return NULL;

    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) kernel_table = launch_new_kernel_table();
    Preparation preparation = {instance, modules, kernel_table,
                               ARENA_NEW(instance->arena, const Command *, plan->queue_count + 1)};
    if (!stream_init(&instance->stream, device, plan, options, error) ||
        (!instance->follows && !prepare_block(&preparation, &plan->once, error)) ||
        !prepare_block(&preparation, &plan->main, error))
        return NULL;
    instance->steps = ARENA_NEW(instance->arena, int64_t, MAX_VARIABLES);
    return g_steal_pointer(&instance);
}

static void abandon(Instance *instance)
{
    stream_finish(&instance->stream, NULL);
    gate_clear(&instance->frontier);
    if (instance->profiler)
        profiler_discard(instance->profiler);
    instance->in_flight = instance->downloaded = false;
}

void instance_free(Instance *instance)
{
    abandon(instance);
    /* Newest first, since drivers may search a list for each. */
    for (guint i = instance->kernels->len; i-- > 0;)
        clReleaseKernel(instance->kernels->pdata[i]);
    g_ptr_array_unref(instance->samplers);
    g_byte_array_unref(instance->value);
    reload_guard_free(instance->guard);
    g_clear_pointer(&instance->loop_limit, loop_limit_free);
    g_clear_pointer(&instance->profiler, profiler_free);
    memory_clear(&instance->memory);
    ports_clear(instance);
    stream_clear(&instance->stream);
    arena_free(instance->arena);
    g_free(instance);
}

void instance_set_item(Instance *instance, int64_t item)
{
    instance->item = item;
}

bool instance_open(Instance *instance, int queue, Gate *after, bool wants_event, Ticket *ticket,
                   GError **error)
{
    return stream_open(&instance->stream, queue, after, wants_event || instance->profiler, ticket, error);
}

Mark instance_close(Instance *instance, const Ticket *ticket, Sample sample)
{
    if (instance->profiler) {
        sample.event = ticket->event;
        sample.interval = (Interval){.item = instance->timed_item,
                                     .track = sample.command ? sample.command->queue : ticket->index};
        profiler_add(instance->profiler, sample);
    }
    return stream_close(&instance->stream, ticket);
}

static bool await_caller(Instance *instance, const Fence *fence, GError **error)
{
    for (int i = 0; i < fence->wait_count; i++) {
        cl_command_queue theirs;
        if (!CL_CALL(error, clGetEventInfo, fence->waits[i], CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                     &theirs, NULL) ||
            (theirs && !CL_CALL(error, clFlush, theirs)) ||
            !stream_add(&instance->stream, &instance->frontier, (Mark){fence->waits[i], NO_QUEUE}, error))
            return false;
    }
    return true;
}

static bool signal_caller(Instance *instance, cl_event *done, GError **error)
{
    Mark end;
    if (!stream_join(&instance->stream, 0, &instance->frontier, true, &end, error))
        return false;
    if (!stream_flush(&instance->stream, error)) {
        mark_clear(&end);
        return false;
    }
    *done = end.event;
    return true;
}

static bool starts_unwritten(const Storage *storage)
{
    return storage->kind == STORAGE_SCRATCH || storage->kind == STORAGE_OUTPUT;
}

static bool fill_storage(Instance *instance, const Storage *storage, cl_uchar byte, GError **error)
{
    Stream *stream = &instance->stream;
    Ticket ticket;
    if (!stream_open(stream, 0, &instance->frontier, stream->eager, &ticket, error) ||
        !CL_CALL(error, clEnqueueFillBuffer, ticket.queue, memory_cell(&instance->memory, storage)->whole,
                 &byte, 1, 0, storage->bytes, TICKET(&ticket)))
        return false;
    stream_advance(stream, &instance->frontier, &ticket);
    return true;
}

/* Clears memory that is new to the instance, so that a gap can show only what the graph itself has computed.
 * A buffer object of the caller's keeps what the caller put there. */
static bool clear_new_storage(Instance *instance, bool shared, GError **error)
{
    for (guint id = 0; instance->cleared && id < instance->plan->storages->len; id++) {
        const Storage *storage = instance->plan->storages->pdata[id];
        if (!starts_unwritten(storage) || storage->shared != shared)
            continue;
        const Cell *cell = memory_cell(&instance->memory, storage);
        const Binding *binding = g_hash_table_lookup(instance->by_buffer, storage->buffer);
        if (instance->cleared[id] != cell->serial && !(binding && binding->object == cell->whole) &&
            !fill_storage(instance, storage, 0, error))
            return false;
        instance->cleared[id] = cell->serial;
    }
    return true;
}

static bool submit_phases(Instance *instance, Phase phases, GError **error)
{
    instance->timed_item = NO_ITEM;
    if (phases & PHASE_SHARED &&
        (!transfer_ports(instance, PHASE_SHARED, error) || !clear_new_storage(instance, true, error) ||
         !block_submit(instance, &instance->plan->once, &instance->frontier, error)))
        return false;
    instance->timed_item = instance->item;
    Phase uploads = phases & (PHASE_UPLOAD | PHASE_RESTORE);
    if (uploads && !transfer_ports(instance, uploads, error))
        return false;
    if (phases & PHASE_MAIN) {
        instance->launches = 0;
        if (!clear_new_storage(instance, false, error) ||
            !block_submit(instance, &instance->plan->main, &instance->frontier, error))
            return false;
        reload_guard_settle(instance->guard);
    }
    instance->downloaded = phases & PHASE_DOWNLOAD;
    return !instance->downloaded || transfer_ports(instance, PHASE_DOWNLOAD, error);
}

static bool poison_storage(Instance *instance, GError **error)
{
    instance->wants_poison = false;
    FOR_EACH (const Storage, storage, instance->plan->storages)
        if (starts_unwritten(storage) && !fill_storage(instance, storage, 0xff, error))
            return false;
    return true;
}

static bool submit(Instance *instance, Phase phases, const Fence *fence, GError **error)
{
    if (instance->follows)
        phases &= ~PHASE_SHARED;
    if (!ports_settle(instance, phases, error) || !memory_complete(&instance->memory, error))
        return false;
    instance->in_flight = true;
    return await_caller(instance, fence, error) &&
           (!instance->wants_poison || poison_storage(instance, error)) &&
           submit_phases(instance, phases, error) &&
           (!fence->done || signal_caller(instance, fence->done, error));
}

static bool check_loops(Instance *instance, GError **error)
{
    return !instance->loop_limit ||
           loop_limit_check(instance->loop_limit, instance->stream.queues->handle, error);
}

bool instance_submit(Instance *instance, Phase phases, const Fence *fence, GError **error)
{
    if (submit(instance, phases, fence ? fence : &(Fence){0}, error) &&
        (instance->stream.may_block || stream_flush(&instance->stream, error)))
        return true;
    abandon(instance);
    /* That may be the cause, and it must not fail the next execution. */
    check_loops(instance, error);
    return false;
}

/* Some drivers finish a queue without complaint although one of its commands failed. */
static bool check_frontier(const Instance *instance, GError **error)
{
    for (int i = 0; i < instance->frontier.count; i++) {
        cl_event event = instance->frontier.marks[i].event;
        cl_int state = CL_COMPLETE;
        if (event && !CL_CALL(error, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                              &state, NULL))
            return false;
        if (state < 0)
            return opencl_fail(state, "a command on the device", error);
    }
    return true;
}

static bool check_assertions(const Instance *instance, GError **error)
{
    bool ok = true;
    FOR_EACH (Assertion, assertion, instance->plan->graph->assertions)
        if (!instance->passed[assertion_at])
            ok = fail_at(error, ERROR_RUN, assertion->where, "%s", assertion->message);
    return ok;
}

bool instance_wait(Instance *instance, GError **error)
{
    bool ok = stream_finish(&instance->stream, error) && check_frontier(instance, error) &&
              check_loops(instance, error) &&
              (!instance->profiler || profiler_collect(instance->profiler, true, error)) &&
              (!instance->downloaded || check_assertions(instance, error));
    abandon(instance);
    return ok;
}

bool instance_run(Instance *instance, Phase phases, GError **error)
{
    /* Transfers launch no kernels. */
    ReloadGuard *guard = phases & (PHASE_SHARED | PHASE_MAIN) ? instance->guard : NULL;
    reload_guard_enter(guard);
    instance->stream.may_block = true;
    bool ok = instance_submit(instance, phases, NULL, error);
    instance->stream.may_block = false;
    ok = ok && instance_wait(instance, error);
    reload_guard_leave(guard);
    return ok;
}

int64_t instance_launches(const Instance *instance)
{
    return instance->launches;
}
