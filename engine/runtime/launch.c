/* Kernel objects, their arguments, and launching them. */
#include "runtime/state.h"

#include <string.h>

static bool part_varies(const ValuePart *part)
{
    return part->view || part->quantity.formula;
}

static bool arg_varies(const LaunchArg *arg)
{
    for (int i = 0; arg->kind == LAUNCH_VALUE && i < arg->part_count; i++)
        if (part_varies(&arg->parts[i]))
            return true;
    return false;
}

static bool evaluate(const Instance *instance, Quantity quantity, Number *number, GError **error)
{
    *number = quantity.number;
    return !quantity.formula || formula_eval(quantity.formula, instance->steps, number, error);
}

static bool fetch(Instance *instance, const Command *command, const ValuePart *part, Gate *after,
                  Number *number, GError **error)
{
    cl_ulong bytes;
    cl_mem object = memory_view(&instance->memory, part->view, error);
    if (!object || !stream_read(&instance->stream, command->queue, after, object, part->source.offset,
                                scalar_size(part->source.scalar), &bytes, error))
        return false;
    *number = number_load(part->source.scalar, &bytes);
    return true;
}

/* `after` matters only for a value that varies. */
static bool set_value(Instance *instance, const Command *command, cl_kernel kernel, int index, Gate *after,
                      GError **error)
{
    const LaunchArg *arg = &command->launch->args[index];
    guint8 *bytes = g_byte_array_set_size(instance->value, (guint)arg->bytes)->data;
    memset(bytes, 0, arg->bytes);
    for (const ValuePart *part = arg->parts; part < arg->parts + arg->part_count; part++) {
        Number number;
        if (!(part->view ? fetch(instance, command, part, after, &number, error)
                         : evaluate(instance, part->quantity, &number, error)))
            return false;
        number_store(number, part->part.scalar, bytes + part->part.offset);
    }
    return CL_CALL(error, clSetKernelArg, kernel, (cl_uint)index, arg->bytes, bytes);
}

static bool set_sampler(Instance *instance, cl_kernel kernel, int index, Sampler wanted, GError **error)
{
    static const cl_addressing_mode modes[] = {
        [ADDRESS_NONE] = CL_ADDRESS_NONE,
        [ADDRESS_CLAMP_TO_EDGE] = CL_ADDRESS_CLAMP_TO_EDGE,
        [ADDRESS_CLAMP] = CL_ADDRESS_CLAMP,
        [ADDRESS_REPEAT] = CL_ADDRESS_REPEAT,
        [ADDRESS_MIRRORED_REPEAT] = CL_ADDRESS_MIRRORED_REPEAT,
    };
    cl_int status;
    cl_sampler sampler =
        clCreateSampler(instance->device->context, wanted.normalized, modes[wanted.addressing],
                        wanted.linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &status);
    if (!opencl_ok(status, "clCreateSampler", error))
        return false;
    g_ptr_array_add(instance->samplers, sampler);
    return CL_CALL(error, clSetKernelArg, kernel, (cl_uint)index, sizeof(cl_sampler), &sampler);
}

static bool set_if_fixed(Instance *instance, const Command *command, cl_kernel kernel, int index,
                         GError **error)
{
    const LaunchArg *arg = &command->launch->args[index];
    switch (arg->kind) {
    case LAUNCH_VIEW:
        return arg->view || CL_CALL(error, clSetKernelArg, kernel, (cl_uint)index, sizeof(cl_mem), NULL);
    case LAUNCH_VALUE: return arg_varies(arg) || set_value(instance, command, kernel, index, NULL, error);
    case LAUNCH_LOCAL:
        return CL_CALL(error, clSetKernelArg, kernel, (cl_uint)index, MAX(arg->bytes, 1), NULL);
    default: return set_sampler(instance, kernel, index, arg->sampler, error);
    }
}

static BoundKernel *bind_kernel(Instance *instance, const Command *command, const Module *module,
                                GError **error)
{
    const Launch *launch = command->launch;
    BoundKernel *bound = ARENA_NEW(instance->arena, BoundKernel, 1);
    bound->kernel = instance->loop_limit
                        ? loop_limit_kernel(instance->loop_limit, module->built, command, error)
                        : opencl_new_kernel(module->built, launch->entry, error);
    if (!bound->kernel)
        return NULL;
    g_ptr_array_add(instance->kernels, bound->kernel);
    bound->serials = ARENA_NEW(instance->arena, uint64_t, launch->arg_count);
    for (int i = 0; i < launch->arg_count; i++)
        if (!set_if_fixed(instance, command, bound->kernel, i, error))
            return NULL;
    return bound;
}

static void add_word(GArray *key, uint64_t word)
{
    g_array_append_val(key, word);
}

/* Equal for launches of one kernel with the same fixed arguments. */
static GBytes *kernel_key(const Module *module, const Launch *launch)
{
    g_autoptr(GArray) key = g_array_new(false, false, sizeof(uint64_t));
    add_word(key, (uintptr_t)module);
    for (const char *letter = launch->entry; *letter; letter++)
        add_word(key, (uint64_t)*letter);
    for (const LaunchArg *arg = launch->args; arg < launch->args + launch->arg_count; arg++) {
        Sampler sampler = arg->sampler;
        add_word(key, arg->kind == LAUNCH_VIEW ? (uintptr_t)arg->view
                      : arg->kind == LAUNCH_SAMPLER
                          ? sampler.addressing << 2 | sampler.linear << 1 | sampler.normalized
                          : arg->bytes);
        for (int i = 0; arg->kind == LAUNCH_VALUE && i < arg->part_count; i++) {
            const ValuePart *part = &arg->parts[i];
            add_word(key, part->part.offset << 16 | part->part.scalar << 8 | part->quantity.number.kind);
            add_word(key, part->quantity.number.u);
        }
    }
    return g_bytes_new(key->data, key->len * sizeof(uint64_t));
}

GHashTable *launch_new_kernel_table(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static bool set_what_changed(Instance *instance, const Command *command, BoundKernel *bound, Gate *after,
                             GError **error)
{
    bool varies = instance->slots[command->id].varies;
    for (int i = 0; i < command->launch->arg_count; i++) {
        const LaunchArg *arg = &command->launch->args[i];
        if (varies && arg_varies(arg) && !set_value(instance, command, bound->kernel, i, after, error))
            return false;
        if (arg->kind != LAUNCH_VIEW || !arg->view)
            continue;
        uint64_t serial = memory_cell(&instance->memory, arg->view->storage)->serial;
        if (bound->serials[i] == serial)
            continue;
        cl_mem object = memory_view(&instance->memory, arg->view, error);
        if (!object || !CL_CALL(error, clSetKernelArg, bound->kernel, (cl_uint)i, sizeof(cl_mem), &object))
            return false;
        bound->serials[i] = serial;
    }
    bound->current = instance->memory.serials;
    return true;
}

static bool evaluate_size(const Instance *instance, const Command *command, Quantity quantity, size_t *size,
                          GError **error)
{
    Number number;
    if (!evaluate(instance, quantity, &number, error))
        return false;
    bool whole = number.kind == NUMBER_INT ? number.i >= 0 : number_store(number, SCALAR_ULONG, size);
    if (number.kind == NUMBER_INT)
        *size = (size_t)number.i;
    return whole || fail_at(error, ERROR_RUN, command_place(command),
                            "in step %" G_GINT64_FORMAT ", '%s' has a global size or offset of %g\n"
                            "it must be a whole number, and not negative",
                            instance->step, command->label, number_as_double(number));
}

static bool evaluate_range(const Instance *instance, const Command *command, Range *range, GError **error)
{
    const Launch *launch = command->launch;
    *range = (Range){.dims = (cl_uint)launch->dims};
    for (int axis = 0; axis < launch->dims; axis++) {
        if (!evaluate_size(instance, command, launch->global[axis], &range->global[axis], error) ||
            !evaluate_size(instance, command, launch->offset[axis], &range->offset[axis], error))
            return false;
        Quantity group = {number_int(launch->local[axis]), launch->local_formulas[axis]};
        if (!evaluate_size(instance, command, group, &range->local[axis], error))
            return false;
        size_t global = range->global[axis], local = range->local[axis];
        range->empty |= global == 0;
        range->has_offset |= range->offset[axis] != 0;
        if ((launch->global[axis].formula || group.formula) && local && global % local)
            return fail_at(error, ERROR_RUN, command_place(command),
                           "in step %" G_GINT64_FORMAT
                           ", the local size %zu of '%s' does not divide its global "
                           "size %zu\nuse round_up(…, %zu) in global, and a guard in the kernel",
                           instance->step, local, command->label, global, local);
    }
    return true;
}

bool launch_prepare(Instance *instance, const Command *command, const Module *module,
                    GHashTable *kernel_table, GError **error)
{
    const Launch *launch = command->launch;
    Slot *slot = &instance->slots[command->id];
    for (int axis = 0; axis < launch->dims; axis++)
        slot->varies |=
            launch->global[axis].formula || launch->offset[axis].formula || launch->local_formulas[axis];
    for (const LaunchArg *arg = launch->args; arg < launch->args + launch->arg_count; arg++) {
        slot->varies |= arg_varies(arg);
        slot->alternates |=
            arg->kind == LAUNCH_VIEW && arg->view && arg->view->storage->kind == STORAGE_CARRY;
    }
    if (!slot->varies && !evaluate_range(instance, command, &slot->range, error))
        return false;
    if (slot->varies || slot->alternates)
        return (slot->bound[0] = bind_kernel(instance, command, module, error)) &&
               (!slot->alternates || (slot->bound[1] = bind_kernel(instance, command, module, error)));

    g_autoptr(GBytes) key = kernel_key(module, launch);
    if (!(slot->bound[0] = g_hash_table_lookup(kernel_table, key)) &&
        (slot->bound[0] = bind_kernel(instance, command, module, error)))
        g_hash_table_insert(kernel_table, g_steal_pointer(&key), slot->bound[0]);
    return slot->bound[0];
}

/* The driver's figure is asked for only now, because some drivers launch larger groups than they report. */
static char *explain_group_size(cl_command_queue queue, cl_kernel kernel, const Range *range)
{
    size_t items = 1, limit = 0;
    for (cl_uint axis = 0; axis < range->dims; axis++)
        items *= range->local[axis];
    cl_device_id device = NULL;
    if (clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL) != CL_SUCCESS ||
        clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL) !=
            CL_SUCCESS ||
        items <= limit)
        return NULL;
    return g_strdup_printf("a work-group of %zu is too large: the driver allows %zu for this kernel\n"
                           "make `local` smaller",
                           items, limit);
}

bool launch_range(const Command *command, cl_kernel kernel, const Range *range, Ticket *ticket,
                  GError **error)
{
    cl_int status =
        clEnqueueNDRangeKernel(ticket->queue, kernel, range->dims, range->has_offset ? range->offset : NULL,
                               range->global, range->local[0] ? range->local : NULL, TICKET(ticket));
    if (status == CL_SUCCESS)
        return true;
    g_autoptr(GError) cause = NULL;
    opencl_fail(status, "clEnqueueNDRangeKernel", &cause);
    g_autofree char *why = status == CL_INVALID_WORK_GROUP_SIZE || status == CL_OUT_OF_RESOURCES
                               ? explain_group_size(ticket->queue, kernel, range)
                               : NULL;
    return fail_at(error, ERROR_DEVICE, command_place(command), "'%s' could not be launched: %s",
                   command->label, why ? why : cause->message);
}

static bool enqueue(Instance *instance, const Command *command, const BoundKernel *bound, Gate *after,
                    GError **error)
{
    Slot *slot = &instance->slots[command->id];
    Ticket ticket;
    if (!instance_open(instance, command->queue, after, slot->wants_event, &ticket, error) ||
        !launch_range(command, bound->kernel, &slot->range, &ticket, error))
        return false;
    slot->mark = instance_close(instance, &ticket, (Sample){.command = command});
    return true;
}

static bool enqueue_apart(Instance *instance, const Command *command, const BoundKernel *bound, Gate *after,
                          GError **error)
{
    const Slot *slot = &instance->slots[command->id];
    Stream *stream = &instance->stream;
    Gate gate;
    gate.count = 0;
    bool ok = stream_add_all(stream, &gate, after, error) &&
              reload_guard_before(instance->guard, stream, command, slot->range.global, &gate, error) &&
              enqueue(instance, command, bound, &gate, error) &&
              reload_guard_after(instance->guard, stream, command, slot->mark, error);
    gate_clear(&gate);
    return ok;
}

bool launch_enqueue(Instance *instance, const Command *command, Gate *after, GError **error)
{
    Slot *slot = &instance->slots[command->id];
    BoundKernel *bound = slot->bound[slot->alternates ? instance->step & 1 : 0];
    if (slot->varies && !evaluate_range(instance, command, &slot->range, error))
        return false;
    if (slot->range.empty)
        return stream_join(&instance->stream, command->queue, after, slot->wants_event, &slot->mark, error);
    bool stale = slot->varies || slot->alternates || bound->current != instance->memory.serials;
    if (stale && !set_what_changed(instance, command, bound, after, error))
        return false;
    instance->launches++;
    if (instance->inspector && inspector_wants(instance, command))
        return inspector_launch(instance, command, bound, &slot->range, error);

    return (reload_guard_watch(instance->guard, command) ? enqueue_apart : enqueue)(instance, command, bound,
                                                                                    after, error);
}
