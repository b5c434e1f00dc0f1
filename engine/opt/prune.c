/* Drops tasks whose results nothing needs: see pass_prune. */
#include "ir/splice.h"
#include "opt/passes.h"

typedef struct {
    Pipeline *pipeline;
    bool *needed; /* by buffer */
    bool writes_nothing, useful;
} Prune;

static void weigh(Region *region, bool writes, void *data)
{
    Prune *prune = data;
    prune->writes_nothing = prune->writes_nothing && !writes;
    if (writes && region_count(region) > 0)
        prune->useful = prune->useful || prune->pipeline->options.reference ||
                        prune->needed[region->buffer->id] || region->buffer->role == BUFFER_OUTPUT;
}

static void weigh_task(Prune *prune, Task *task)
{
    task_visit(task, weigh, prune);
    if (task->kind != TASK_LOOP)
        return;
    /* Running out of steps fails the run, whether or not anything reads the loop's results. */
    prune->useful = prune->useful || (task->loop->until.buffer && !task->loop->steps.buffer);
    FOR_EACH (Task, inner, task->loop->body.tasks)
        weigh_task(prune, inner);
}

static void need(Region *region, bool writes, void *data)
{
    Prune *prune = data;
    if (!writes && region_count(region) > 0)
        prune->needed[region->buffer->id] = true;
}

static void drop_needless_stores(const Prune *prune, Task *task)
{
    const Stage *stage = task_open_stage(task);
    for (int i = 0; stage && !stage->reduced && stage->write_count > 1 && i < stage->write_count; i++) {
        const Buffer *buffer = stage->writes[i].region.buffer;
        if (!prune->needed[buffer->id] && buffer->role == BUFFER_TEMPORARY)
            task->stage = stage_without(prune->pipeline->arena, task->stage, buffer);
    }
}

static void prune_scope(Prune *prune, Scope *scope)
{
    g_autoptr(GPtrArray) tasks = scope_take(scope);
    for (guint i = tasks->len; i-- > 0;) {
        Task *task = tasks->pdata[i];
        prune->writes_nothing = true;
        prune->useful = false;
        weigh_task(prune, task);
        /* A kernel without an `out` can only be there for what it prints. */
        if (!prune->useful && !prune->writes_nothing) {
            tasks->pdata[i] = NULL;
            continue;
        }
        if (!prune->pipeline->options.reference)
            drop_needless_stores(prune, task);
        task_visit(task, need, prune);
        if (task->kind == TASK_LOOP)
            prune_scope(prune, &task->loop->body);
    }
    for (guint i = 0; i < tasks->len; i++)
        if (tasks->pdata[i])
            g_ptr_array_add(scope->tasks, tasks->pdata[i]);
}

void pass_prune(Pipeline *pipeline)
{
    g_autofree bool *needed = g_new0(bool, pipeline->buffers->len + 1);
    Prune prune = {pipeline, needed};
    prune_scope(&prune, &pipeline->main);
    prune_scope(&prune, &pipeline->once);
}
