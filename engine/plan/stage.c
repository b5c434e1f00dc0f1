/* A kernel wants each region as a dense array from index 0, and OpenCL lets commands write one buffer side by
 * side only through disjoint, aligned sub-buffers. Any other region is copied to or from a buffer of its own.
 */
#include "codegen/tuning.h"
#include "plan/copies.h"
#include "plan/passes.h"
#include "plan/usage.h"

typedef struct {
    Flow *flow;
    const Usage *usage;
    Scope *scope, after;
    Task *task;
} Stage;

static bool can_be_view(const Stage *stage, const Region *region)
{
    if (region_count(region) == 0 || region_is_whole(region))
        return true;
    const Buffer *buffer = region->buffer;
    size_t start = (size_t)region_start(region) * type_size(buffer->type);
    return !stage->flow->options.reference && !region->moves && region_is_dense(region) &&
           start % stage->flow->target->alignment == 0 &&
           usage_reads(stage->usage, buffer).count + usage_writes(stage->usage, buffer).count <=
               MOST_SUB_BUFFERS;
}

static void stage_read(Stage *stage, Region *region)
{
    Region own = flow_buffer_like(stage->flow, region);
    scope_add_copy(stage->flow, stage->scope, stage->task, region, &own);
    *region = own;
}

static void stage_write(Stage *stage, Region *region, Region own)
{
    scope_add_copy(stage->flow, &stage->after, stage->task, &own, region);
    *region = own;
}

static void stage_region(Region *region, bool writes, void *data)
{
    Stage *stage = data;
    if (can_be_view(stage, region))
        return;
    if (writes)
        stage_write(stage, region, flow_buffer_like(stage->flow, region));
    else
        stage_read(stage, region);
}

/* Writers that see the whole buffer must take turns. Narrow ones get a whole buffer each, to run side by
 * side. */
static void stage_whole_view(Stage *stage, Region *out)
{
    const Kernel *kernel = stage->task->kernel;
    size_t writers = (size_t)usage_writes(stage->usage, out->buffer).count;
    double items = 1;
    for (int dim = 0; dim < kernel->dims; dim++)
        items *= number_as_double(kernel->global[dim].number);
    if (stage->flow->options.reference || out->moves || writers < 2 || items > NARROW_LAUNCH ||
        buffer_bytes(out->buffer) > MIN(PRIVATE_VIEW_BYTES, stage->flow->target->global_bytes / 16) / writers)
        return;
    Region own = *out;
    own.buffer = flow_buffer(stage->flow, out->buffer->name, out->buffer->type, &out->buffer->shape).buffer;
    stage_write(stage, out, own);
}

/* One command may not use a buffer and its sub-buffer together if either is written. */
static bool meets_parent(const Kernel *kernel, const Region *region)
{
    bool whole = false, written = false;
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        const Region *given = arg_region(arg);
        whole = whole || (given->buffer == region->buffer && arg->whole);
        written = written || arg->out.buffer == region->buffer;
    }
    return whole && written;
}

static bool writes_buffer(const Kernel *kernel, const Buffer *buffer)
{
    for (int i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i].out.buffer == buffer)
            return true;
    return false;
}

static void stage_kernel(Stage *stage, Kernel *kernel)
{
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        /* The `in` of an argument with both is copied to its `out` later, wherever it lies. */
        bool writes = arg->out.buffer != NULL;
        Region *region = writes ? &arg->out : &arg->in;
        for (ArgValue *value = arg->values; value < arg->values + arg->value_count; value++)
            if (value->element.buffer &&
                (value->element.moves || writes_buffer(kernel, value->element.buffer)))
                stage_read(stage, &value->element);
        if (!region->buffer || region_count(region) == 0)
            continue;
        if (arg->whole && writes && !arg->in.buffer)
            stage_whole_view(stage, region);
        else if (arg->whole)
            continue;
        else if (!meets_parent(kernel, region))
            stage_region(region, writes, stage);
        else if (writes)
            stage_write(stage, region, flow_buffer_like(stage->flow, region));
        else
            stage_read(stage, region);
    }
}

void pass_stage(Flow *flow)
{
    g_autoptr(Usage) usage = usage_new(flow);
    GPtrArray *scopes = flow_scopes(flow), *after = arena_list(flow->arena);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            Stage stage = {flow, usage, scope, {after}, task};
            if (task->kind == TASK_KERNEL)
                stage_kernel(&stage, task->kernel);
            else if (task->kind == TASK_LIBRARY)
                task_visit(task, stage_region, &stage);
            g_ptr_array_add(scope->tasks, task);
            g_ptr_array_extend(scope->tasks, after, NULL, NULL);
            g_ptr_array_set_size(after, 0);
        }
    }
}
