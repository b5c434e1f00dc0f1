/* A kernel wants each region as a dense array from index 0, and OpenCL lets commands write one buffer side by
 * side only through disjoint, aligned sub-buffers. Any other region is copied to or from a buffer of its
 * own. */
#include "ir/copies.h"
#include "ir/usage.h"
#include "opt/passes.h"
#include "schedule/limits.h"

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    Scope *scope, after;
    Task *task;
} Staging;

static bool can_be_view(const Staging *staging, const Region *region)
{
    if (region_count(region) == 0 || region_is_whole(region))
        return true;
    const Buffer *buffer = region->buffer;
    size_t start = (size_t)region_start(region) * type_size(buffer->type);
    return !staging->pipeline->options.reference && !region->moves && region_is_dense(region) &&
           start % staging->pipeline->target->alignment == 0 &&
           usage_reads(staging->usage, buffer).count + usage_writes(staging->usage, buffer).count <=
               MOST_SUB_BUFFERS;
}

static void stage_read(Staging *staging, Region *region)
{
    Region own = pipeline_buffer_like(staging->pipeline, region);
    scope_add_copy(staging->pipeline, staging->scope, staging->task, region, &own);
    *region = own;
}

static void stage_write(Staging *staging, Region *region, Region own)
{
    scope_add_copy(staging->pipeline, &staging->after, staging->task, &own, region);
    *region = own;
}

static void stage_region(Staging *staging, Region *region, bool writes)
{
    if (can_be_view(staging, region))
        return;
    if (writes)
        stage_write(staging, region, pipeline_buffer_like(staging->pipeline, region));
    else
        stage_read(staging, region);
}

/* Writers that see the whole buffer must take turns. Narrow ones get a whole buffer each, to run side by
 * side. */
static void stage_whole_view(Staging *staging, Region *out)
{
    const Kernel *kernel = staging->task->kernel;
    size_t writers = (size_t)usage_writes(staging->usage, out->buffer).count;
    double items = 1;
    for (int dim = 0; dim < kernel->dims; dim++)
        items *= number_as_double(kernel->global[dim].number);
    if (staging->pipeline->options.reference || out->moves || writers < 2 || items > NARROW_LAUNCH ||
        buffer_bytes(out->buffer) >
            MIN(PRIVATE_VIEW_BYTES, staging->pipeline->target->global_bytes / 16) / writers)
        return;
    Region own = *out;
    own.buffer =
        pipeline_buffer(staging->pipeline, out->buffer->name, out->buffer->type, &out->buffer->shape).buffer;
    stage_write(staging, out, own);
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

/* PoCL crashes on a copy between an image and a sub-buffer. */
static bool is_part_as_image(const Arg *arg)
{
    return arg->parameter->kind == PARAMETER_IMAGE && !region_is_whole(arg_region(arg));
}

static bool writes_buffer(const Kernel *kernel, const Buffer *buffer)
{
    for (int i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i].out.buffer == buffer)
            return true;
    return false;
}

static void stage_kernel(Staging *staging, Kernel *kernel)
{
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        /* The `in` of an argument with both is copied to its `out` later, wherever it lies. */
        bool writes = arg->out.buffer != NULL;
        Region *region = writes ? &arg->out : &arg->in;
        for (ArgValue *value = arg->values; value < arg->values + arg->value_count; value++)
            if (value->element.buffer &&
                (value->element.moves || writes_buffer(kernel, value->element.buffer)))
                stage_read(staging, &value->element);
        if (!region->buffer || region_count(region) == 0)
            continue;
        if (arg->whole && writes && !arg->in.buffer)
            stage_whole_view(staging, region);
        else if (arg->whole)
            continue;
        else if (!meets_parent(kernel, region) && !is_part_as_image(arg))
            stage_region(staging, region, writes);
        else if (writes)
            stage_write(staging, region, pipeline_buffer_like(staging->pipeline, region));
        else
            stage_read(staging, region);
    }
}

void pass_dense(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline), *after = arena_list(pipeline->arena);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            Staging staging = {pipeline, usage, scope, {after}, task};
            if (task->kind == TASK_KERNEL)
                stage_kernel(&staging, task->kernel);
            g_ptr_array_add(scope->tasks, task);
            g_ptr_array_extend(scope->tasks, after, NULL, NULL);
            g_ptr_array_set_size(after, 0);
        }
    }
}
