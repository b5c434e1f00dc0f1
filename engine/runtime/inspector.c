#include "runtime/guarded.h"
#include "runtime/state.h"

/* Once a kernel in a loop has taken this long, only steps that are powers of two are inspected. */
static const int64_t patience_ns = 2000000000;

/* One launch under inspection. */
typedef struct {
    Instance *instance;
    const Command *command;
    const Node *node;
    cl_kernel kernel;
    const Range *range;
    cl_command_queue queue;
    GPtrArray *arrays; /* Guarded */
} Trial;

/* The user's node whose own kernel this is, as opposed to a launch that only serves it. */
static const Node *user_node(const Command *command)
{
    const Node *node = command->node_count == 1 ? command->nodes[0] : NULL;
    bool own = node && node->kind == NODE_KERNEL && node->kernel->entry->program == command->launch->program;
    return own && command->launch->program->origin.file ? node : NULL;
}

bool inspector_wants(const Instance *instance, const Command *command)
{
    const Slot *slot = &instance->slots[command->id];
    int64_t step = instance->step;
    return user_node(command) &&
           (slot->faulty || slot->inspection_ns < patience_ns || (step & (step - 1)) == 0);
}

static const Arg *arg_named(const Kernel *kernel, const char *name)
{
    for (int i = 0; i < kernel->arg_count; i++)
        if (g_str_equal(kernel->args[i].name, name))
            return &kernel->args[i];
    return NULL;
}

static bool guard_arrays(Trial *trial, GError **error)
{
    const Launch *launch = trial->command->launch;
    const Kernel *kernel = trial->node->kernel;
    size_t reach = 1;
    for (int axis = 0; axis < launch->dims; axis++)
        reach *= trial->range->global[axis] + trial->range->offset[axis];
    for (int i = 0; i < launch->arg_count; i++) {
        const View *view = launch->args[i].kind == LAUNCH_VIEW ? launch->args[i].view : NULL;
        const Arg *arg = arg_named(kernel, kernel->entry->signature->parameters[i].name);
        if (launch->args[i].kind != LAUNCH_VIEW || arg->kind != ARG_BUFFER ||
            (view && view->storage->kind == STORAGE_IMAGE))
            continue;
        Guarded *array = g_memdup2(&(Guarded){.arg = arg, .index = i}, sizeof(Guarded));
        g_ptr_array_add(trial->arrays, array);
        if (view && !(array->real = memory_view(&trial->instance->memory, view, error)))
            return false;
        if (!guarded_init(array, trial->instance->device, trial->queue, trial->instance->steps, reach,
                          error) ||
            !CL_CALL(error, clSetKernelArg, trial->kernel, (cl_uint)i, sizeof(cl_mem), &array->inner))
            return false;
    }
    return true;
}

/* Runs the kernel on `poison`; but if there is a `suspect`, the other arrays get zeros. */
static bool run(Trial *trial, Poison poison, const Guarded *suspect, GError **error)
{
    FOR_EACH (Guarded, array, trial->arrays)
        if (!guarded_arm(array, trial->queue, !suspect || array == suspect ? poison : POISON_ZEROS, error))
            return false;
    Ticket ticket = {.queue = trial->queue};
    if (!launch_range(trial->command, trial->kernel, trial->range, &ticket, error))
        return false;
    if (!CL_CALL(error, clFinish, trial->queue))
        return fail_at(error, ERROR_RUN, trial->node->where,
                       "'%s' failed on the device\nit may reach far outside its arrays", trial->node->name);
    FOR_EACH (Guarded, array, trial->arrays)
        if (!guarded_read(array, trial->queue, suspect ? array->scratch : array->after[poison], error))
            return false;
    return true;
}

static void accuse(Trial *trial, const Guarded *array, const char *deed, int64_t element, const char *fix)
{
    const Arg *arg = array->arg;
    g_autofree char *region = region_text(arg_region(arg));
    g_autofree char *when = trial->instance->step
                                ? g_strdup_printf(" in step %" G_GINT64_FORMAT, trial->instance->step)
                                : g_strdup("");
    trial->instance->slots[trial->command->id].faulty = true;
    fail_at(&trial->instance->inspector->faults, ERROR_RUN, arg->where,
            "'%s' %s: argument '%s', first at index %" G_GINT64_FORMAT "%s\n"
            "'%s' is %s, of %" G_GINT64_FORMAT " elements\n%s",
            trial->node->name, deed, arg->name, element, when, arg->name, region,
            box_count(array->shape.rank, array->box), fix);
}

static void judge_writes(Trial *trial, const Guarded *array)
{
    const Arg *arg = array->arg;
    int64_t element;
    if (guarded_find_stray_write(array, &element))
        accuse(trial, array, "writes outside its region", element,
               "correct 'global' or the region, or test the index in the kernel");
    if (!arg->out.buffer && guarded_find_change(array, &element))
        accuse(trial, array, "writes to an 'in'", element,
               "to change an array in place, give it both in=\"A\" and out=\"B\"");
    if (!arg->in.buffer && !arg->clear && guarded_find_unwritten(array, &element))
        accuse(trial, array, "leaves elements unwritten", element, "write them all, or remove clear=\"no\"");
}

/* The first output that differs from the run on zeros, in the run on ones or else the latest with a
 * suspect. */
static const Guarded *find_different_result(const Trial *trial, bool latest, int64_t *element)
{
    FOR_EACH (Guarded, array, trial->arrays)
        if (array->arg->out.buffer &&
            guarded_find_difference(array, array->after[POISON_ZEROS],
                                    latest ? array->scratch : array->after[POISON_ONES], element))
            return array;
    return NULL;
}

/* Atomics may change a result from run to run. One array's poison is to blame only if, time after time, the
 * result changes with it and does not change without it. */
static bool is_to_blame(Trial *trial, const Guarded *suspect, bool *guilty, GError **error)
{
    enum { RUNS = 8 };
    int64_t element;
    *guilty = true;
    for (int i = 0; i < RUNS && *guilty; i++) {
        Poison poison = i % 2 ? POISON_ZEROS : POISON_ONES;
        if (!run(trial, poison, suspect, error))
            return false;
        *guilty = !find_different_result(trial, true, &element) == (poison == POISON_ZEROS);
    }
    return true;
}

static bool judge_reads(Trial *trial, GError **error)
{
    int64_t element;
    const Guarded *result = find_different_result(trial, false, &element);
    FOR_EACH (Guarded, suspect, trial->arrays) {
        bool guilty = false;
        if (result && !is_to_blame(trial, suspect, &guilty, error))
            return false;
        if (!guilty)
            continue;
        bool unset = !suspect->arg->in.buffer && !suspect->arg->clear;
        g_autofree char *deed =
            g_strdup_printf("reads %s '%s', which changes its result",
                            unset ? "unwritten elements of" : "outside the region of", suspect->arg->name);
        accuse(trial, result, deed, element,
               unset ? "remove clear=\"no\""
                     : "widen the region that it reads, or test the index in the kernel");
    }
    return true;
}

static bool inspect(Trial *trial, GError **error)
{
    const Slot *slot = &trial->instance->slots[trial->command->id];
    if (!guard_arrays(trial, error) || !run(trial, POISON_ZEROS, NULL, error))
        return false;
    if (!slot->faulty) {
        if (!run(trial, POISON_ONES, NULL, error))
            return false;
        FOR_EACH (Guarded, array, trial->arrays)
            judge_writes(trial, array);
        if (!slot->faulty && !judge_reads(trial, error))
            return false;
    }
    FOR_EACH (Guarded, array, trial->arrays)
        if (array->arg->out.buffer && !guarded_commit(array, trial->queue, array->after[POISON_ZEROS], error))
            return false;
    return true;
}

bool inspector_launch(Instance *instance, const Command *command, BoundKernel *bound, const Range *range,
                      GError **error)
{
    Inspector *inspector = instance->inspector;
    Slot *slot = &instance->slots[command->id];
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func(g_free);
    Trial trial = {instance,      command, user_node(command),
                   bound->kernel, range,   instance->stream.queues[0].handle,
                   arrays};
    if (!stream_finish(&instance->stream, error))
        return false;
    if (inspector->on_node)
        inspector->on_node(trial.node, inspector->data);
    inspector->inspected += slot->inspection_ns == 0;

    int64_t start = timeline_now();
    bool ok = inspect(&trial, error);
    clFinish(trial.queue);
    FOR_EACH (Guarded, array, arrays) {
        bound->current = bound->serials[array->index] = 0;
        guarded_clear(array);
    }
    slot->inspection_ns += MAX(timeline_now() - start, 1);
    return ok;
}
