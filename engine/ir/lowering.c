#include "ir/lowering.h"
#include "ir/copies.h"

typedef struct {
    Region original, alias;
    bool read, written;
} Reshape;

struct Lowering {
    Pipeline *pipeline;
    Scope *scope;
    const Task *task;
    GArray *reshapes; /* of the node in hand */
};

Arena *lowering_arena(Lowering *lowering)
{
    return lowering->pipeline->arena;
}

const Target *lowering_target(const Lowering *lowering)
{
    return lowering->pipeline->target;
}

bool lowering_is_reference(const Lowering *lowering)
{
    return lowering->pipeline->options.reference;
}

Region lowering_buffer(Lowering *lowering, const char *name, Type type, const Shape *shape, const void *data)
{
    Region region = pipeline_buffer(lowering->pipeline, name, type, shape);
    Buffer *buffer = lowering->pipeline->buffers->pdata[region.buffer->id];
    buffer->where = lowering->task->nodes[0]->where;
    buffer->role = data ? BUFFER_CONST : BUFFER_TEMPORARY;
    buffer->data = data;
    return region;
}

Region lowering_reshape(Lowering *lowering, const Region *region, Type type, const Shape *shape)
{
    Reshape reshape = {*region, lowering_buffer(lowering, region->buffer->name, type, shape, NULL)};
    g_array_append_val(lowering->reshapes, reshape);
    return reshape.alias;
}

const Stage *lowering_maker(const Lowering *lowering, const Region *region)
{
    const GPtrArray *tasks = lowering->scope->tasks;
    for (guint i = region->buffer->role == BUFFER_INPUT ? 0 : tasks->len; i-- > 0;) {
        const Stage *stage = task_open_stage(tasks->pdata[i]);
        if (!stage || stage->write_count != 1 || stage->writes->region.buffer != region->buffer)
            continue;
        if (!region_is_whole(&stage->writes->region))
            return NULL;
        if (!stage_is_copy(stage) || !region_is_whole(&stage->reads->region) ||
            !shape_equal(&stage->reads->region.buffer->shape, &region->buffer->shape))
            return stage;
        region = &stage->reads->region;
    }
    return NULL;
}

/* A reshape is a copy, which later passes drop. Its first use shows which way the copy goes. */
static void connect_reshapes(Region *region, bool writes, void *data)
{
    Lowering *lowering = data;
    for (guint i = 0; i < lowering->reshapes->len; i++) {
        Reshape *reshape = &g_array_index(lowering->reshapes, Reshape, i);
        if (reshape->alias.buffer == region->buffer && !reshape->read && !reshape->written) {
            *(writes ? &reshape->written : &reshape->read) = true;
            connect_reshapes(&reshape->original, writes, lowering);
            if (!writes)
                scope_add_copy(lowering->pipeline, lowering->scope, lowering->task, &reshape->original,
                               &reshape->alias);
        }
    }
}

/* Hands what was written under another shape to its buffer, or to all buffers if that is NULL. */
static void write_back(Lowering *lowering, const Buffer *buffer)
{
    for (guint i = 0; i < lowering->reshapes->len; i++) {
        Reshape *reshape = &g_array_index(lowering->reshapes, Reshape, i);
        if (reshape->written && !reshape->read && (!buffer || reshape->original.buffer == buffer)) {
            reshape->read = true;
            write_back(lowering, reshape->alias.buffer);
            scope_add_copy(lowering->pipeline, lowering->scope, lowering->task, &reshape->alias,
                           &reshape->original);
        }
    }
}

static void write_back_before_reading(Region *region, bool writes, void *data)
{
    Lowering *lowering = data;
    if (writes)
        return;
    write_back(lowering, region->buffer);
    for (guint i = 0; i < lowering->reshapes->len; i++) {
        Reshape *reshape = &g_array_index(lowering->reshapes, Reshape, i);
        if (reshape->alias.buffer == region->buffer && !reshape->written)
            write_back_before_reading(&reshape->original, false, lowering);
    }
}

static void add(Lowering *lowering, Task *task)
{
    task_visit(task, write_back_before_reading, lowering);
    task_visit(task, connect_reshapes, lowering);
    g_ptr_array_add(lowering->scope->tasks, task);
}

void lowering_add_stage(Lowering *lowering, Stage *stage)
{
    stage_tighten(lowering->pipeline->arena, stage);
    add(lowering, task_new_stage(lowering->pipeline, stage, lowering->task));
}

void lowering_add_kernel(Lowering *lowering, Kernel *kernel)
{
    Task *task = task_new(lowering->pipeline, TASK_KERNEL, lowering->task);
    task->kernel = kernel;
    add(lowering, task);
}

static bool makes_nothing(const Builtin *node)
{
    for (int i = 0; node->type->attributes[i].name; i++) {
        const Region *region = &node->values[i].region;
        if (node->type->attributes[i].kind == ATTRIBUTE_OUT && region->buffer && region_count(region) > 0)
            return false;
    }
    return true;
}

bool pass_lower(Pipeline *pipeline, GError **error)
{
    g_autoptr(GArray) reshapes = g_array_new(FALSE, FALSE, sizeof(Reshape));
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            if (task->kind != TASK_BUILTIN) {
                g_ptr_array_add(scope->tasks, task);
                continue;
            }
            if (makes_nothing(task->builtin))
                continue;
            Lowering lowering = {pipeline, scope, task, g_array_set_size(reshapes, 0)};
            if (!task->builtin->type->lower(task->builtin, &lowering, error))
                return false;
            write_back(&lowering, NULL);
        }
    }
    return true;
}
