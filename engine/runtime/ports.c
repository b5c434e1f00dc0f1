/* Where inputs and outputs lie, and whether the device can work on them there. */
#include "runtime/state.h"

/* Less than SMALL_PORT is copied faster than it is wrapped. The engine's own kernels for CPUs read arrays
 * that have only the alignment of malloc. */
enum { PAGE = 4096, SMALL_PORT = 16384, MALLOC_ALIGNMENT = 16 };

static Binding *binding_of(const Instance *instance, const Buffer *buffer)
{
    return g_hash_table_lookup(instance->by_buffer, buffer);
}

static void add_bindings(Instance *instance, const GPtrArray *ports, bool input)
{
    FOR_EACH (Port, port, ports) {
        Binding *binding = ARENA_NEW(instance->arena, Binding, 1);
        bool lenient = input && !port->storage->given_up && instance->device->info->target.cpu;
        *binding = (Binding){.port = port, .input = input, .alignment = lenient ? MALLOC_ALIGNMENT : PAGE};
        g_ptr_array_add(instance->bindings, binding);
        g_hash_table_insert(instance->by_buffer, (void *)port->buffer, binding);
    }
}

void ports_init(Instance *instance)
{
    const GPtrArray *assertions = instance->plan->graph->assertions;
    instance->bindings = arena_list(instance->arena);
    instance->by_buffer = g_hash_table_new(NULL, NULL);
    add_bindings(instance, instance->plan->inputs, true);
    add_bindings(instance, instance->plan->outputs, false);
    instance->passed = ARENA_NEW(instance->arena, cl_uchar, assertions->len);
    FOR_EACH (Assertion, assertion, assertions)
        instance_bind_host(instance, assertion->passed, &instance->passed[assertion_at]);
}

void ports_clear(Instance *instance)
{
    FOR_EACH (Binding, binding, instance->bindings)
        g_clear_pointer(&binding->object, clReleaseMemObject);
    g_hash_table_unref(instance->by_buffer);
}

static void note_use(Instance *instance, const Storage *storage, bool reads, size_t alignment)
{
    bool is_port = storage->kind == STORAGE_INPUT || storage->kind == STORAGE_OUTPUT;
    Binding *binding = is_port ? binding_of(instance, storage->buffer) : NULL;
    if (!binding)
        return;
    binding->read_back |= reads;
    binding->alignment = MAX(binding->alignment, alignment);
}

/* Drivers take host memory at any address. But sub-buffers need pages, and a user's kernel may count on the
 * alignment that every buffer of its device has. */
void ports_note_command(Instance *instance, const Command *command)
{
    bool users = command->kind == COMMAND_LAUNCH && command->launch->program->origin.file;
    size_t alignment = users ? instance->device->info->target.alignment : 1;
    for (const Use *use = command->uses; use && use < command->uses + command->use_count; use++)
        note_use(instance, use->view->storage, !use->writes, !use->view->whole ? PAGE : alignment);
    for (int i = 0; command->kind == COMMAND_REPEAT && i < command->repeat->carry_count; i++) {
        const PingPong *carry = &command->repeat->carries[i];
        note_use(instance, carry->init, true, PAGE);
        note_use(instance, carry->final, true, PAGE);
        if (carry->spare)
            note_use(instance, carry->spare, true, PAGE);
    }
}

static void unsettle(Instance *instance, Binding *binding)
{
    if (binding->in_place) {
        /* Drivers can crash when a sub-buffer is released with commands in flight. */
        if (instance->in_flight && memory_cell(&instance->memory, binding->port->storage)->parts)
            stream_finish(&instance->stream, NULL);
        memory_empty(&instance->memory, binding->port->storage);
    }
    binding->settled = binding->in_place = binding->fresh = false;
}

static void unbind(Instance *instance, Binding *binding)
{
    unsettle(instance, binding);
    g_clear_pointer(&binding->object, clReleaseMemObject);
    binding->host = NULL;
    /* Whether an input that was given up can be used in place depends on where the outputs go. */
    for (guint i = 0; !binding->input && i < instance->plan->inputs->len; i++) {
        Binding *input = instance->bindings->pdata[i];
        if (input->port->storage->given_up)
            unsettle(instance, input);
    }
}

void instance_bind_host(Instance *instance, const Buffer *buffer, void *data)
{
    Binding *binding = binding_of(instance, buffer);
    if (!binding)
        return;
    unbind(instance, binding);
    binding->host = data;
}

static bool check_object(const Instance *instance, const Binding *binding, cl_mem object, cl_mem_flags flags,
                         GError **error)
{
    const Buffer *buffer = binding->port->buffer;
    cl_context context;
    size_t bytes;
    if (!CL_CALL(error, clGetMemObjectInfo, object, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ||
        !CL_CALL(error, clGetMemObjectInfo, object, CL_MEM_SIZE, sizeof bytes, &bytes, NULL))
        return false;
    if (context != instance->device->context)
        return fail(
            error, ERROR_USAGE,
            "the buffer for '%s' belongs to another OpenCL context\n  create the engine on that context",
            buffer->name);
    if (flags & (binding->input ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY))
        return fail(error, ERROR_USAGE, "the buffer for '%s' is %s-only\n  create it with CL_MEM_READ_WRITE",
                    buffer->name, binding->input ? "write" : "read");
    if (bytes < buffer_bytes(buffer))
        return fail(error, ERROR_USAGE, "the buffer for '%s' has %zu bytes, but needs %zu", buffer->name,
                    bytes, buffer_bytes(buffer));
    return true;
}

bool instance_bind_device(Instance *instance, const Buffer *buffer, cl_mem memory, GError **error)
{
    Binding *binding = binding_of(instance, buffer);
    if (!binding || binding->object == memory)
        return true;
    cl_mem_flags flags;
    if (!CL_CALL(error, clGetMemObjectInfo, memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL) ||
        !check_object(instance, binding, memory, flags, error) || !CL_CALL(error, clRetainMemObject, memory))
        return false;
    unbind(instance, binding);
    binding->object = memory;
    binding->flags = flags;
    return true;
}

/* Whether the caller's memory allows what the plan does, is laid out as the storage is, and no other instance
 * needs the storage. */
static bool can_stand_in(const Instance *instance, const Binding *binding)
{
    const Storage *storage = binding->port->storage;
    if (binding->object && binding->flags & CL_MEM_WRITE_ONLY && binding->read_back)
        return false;
    if (binding->object && binding->flags & CL_MEM_READ_ONLY && storage->given_up)
        return false;
    return storage->buffer == binding->port->buffer && storage->bytes == buffer_bytes(storage->buffer) &&
           (!storage->shared || (binding->input && !instance->follows));
}

static bool overlap(const Binding *a, const Binding *b)
{
    uintptr_t x = (uintptr_t)a->host, y = (uintptr_t)b->host;
    if (a->object || b->object)
        return a->object == b->object;
    return x && y && y < x + buffer_bytes(a->port->buffer) && x < y + buffer_bytes(b->port->buffer);
}

/* OpenCL leaves buffers over overlapping host memory undefined, and only readers can share a buffer object.
 * An input that the plan overwrites must also keep clear of the outputs that it does not hold. */
static bool is_contested(const Instance *instance, const Binding *binding)
{
    const Storage *storage = binding->port->storage;
    FOR_EACH (const Binding, other, instance->bindings) {
        if (other == binding || !overlap(binding, other))
            continue;
        if (storage->given_up && other->port->storage != storage)
            return true;
        if (other->in_place && (binding->host || !binding->input || !other->input))
            return true;
    }
    return false;
}

static bool is_worth_wrapping(const Instance *instance, const Binding *binding)
{
    return instance->device->info->target.shares_memory && binding->host &&
           binding->port->storage->bytes >= SMALL_PORT && (uintptr_t)binding->host % binding->alignment == 0;
}

bool binding_is_uploaded(const Binding *binding, Phase phases)
{
    const Storage *storage = binding->port->storage;
    return binding->input &&
           phases &
               (storage->shared ? PHASE_SHARED : PHASE_UPLOAD | (storage->overwritten ? PHASE_RESTORE : 0));
}

static bool settle(Instance *instance, Binding *binding, GError **error)
{
    const Storage *storage = binding->port->storage;
    if (!can_stand_in(instance, binding) || !(binding->object || is_worth_wrapping(instance, binding)) ||
        is_contested(instance, binding))
        return true;
    /* The storage's own memory is about to go. */
    if (instance->in_flight && memory_cell(&instance->memory, storage)->whole &&
        !stream_finish(&instance->stream, error))
        return false;
    if (binding->object)
        memory_borrow(&instance->memory, storage, binding->object);
    else if (!memory_wrap(&instance->memory, storage, binding->host, error))
        return false;
    binding->in_place = true;
    return true;
}

bool ports_settle(Instance *instance, Phase phases, GError **error)
{
    FOR_EACH (Binding, binding, instance->bindings) {
        bool uploaded = binding_is_uploaded(binding, phases);
        if (uploaded && !binding->host && !binding->object)
            return fail(error, ERROR_USAGE, "input '%s' has no data", binding->port->buffer->name);
        if (!binding->settled && !settle(instance, binding, error))
            return false;
        binding->fresh = !binding->settled && binding->in_place;
        binding->settled = true;
    }
    return true;
}
