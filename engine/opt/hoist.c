/* Finds the tasks that a batch need run only once: see pass_hoist. */
#include "ir/usage.h"
#include "opt/passes.h"

/* Spreads "differs from item to item" from inputs to the tasks that read them, and from a task to every other
 * writer and reader of what it writes. Outputs count as differing, since each item delivers its own. */
typedef struct {
    bool *buffers, *tasks;
    GPtrArray *pending; /* Buffer */
} Spread;

static void reach_buffer(Spread *spread, const Buffer *buffer)
{
    if (!spread->buffers[buffer->id])
        g_ptr_array_add(spread->pending, (void *)buffer);
    spread->buffers[buffer->id] = true;
}

static void reach_written(Region *region, bool writes, void *data)
{
    if (writes)
        reach_buffer(data, region->buffer);
}

static void reach_touches(Spread *spread, Touches touches, const Scope *top)
{
    for (int i = 0; i < touches.count; i++) {
        Task *task = task_within(touches.at[i].task, top);
        if (!spread->tasks[task->position])
            task_visit_nested(task, reach_written, spread);
        spread->tasks[task->position] = true;
    }
}

void pass_hoist(Pipeline *pipeline)
{
    if (!pipeline->options.shared_inputs)
        return;
    g_autoptr(Usage) usage = usage_new(pipeline);
    Spread spread = {ARENA_NEW(pipeline->arena, bool, pipeline->buffers->len),
                     ARENA_NEW(pipeline->arena, bool, pipeline->main.tasks->len),
                     arena_list(pipeline->arena)};
    FOR_EACH (const Buffer, input, pipeline->graph->inputs)
        if (!pipeline->options.shared_inputs[input_at])
            reach_buffer(&spread, input);
    FOR_EACH (const Buffer, buffer, pipeline->buffers)
        if (buffer->role == BUFFER_OUTPUT)
            reach_buffer(&spread, buffer);
    FOR_EACH (const Buffer, buffer, spread.pending) {
        reach_touches(&spread, usage_reads(usage, buffer), &pipeline->main);
        reach_touches(&spread, usage_writes(usage, buffer), &pipeline->main);
    }

    g_autoptr(GPtrArray) tasks = scope_take(&pipeline->main);
    FOR_EACH (Task, task, tasks)
        g_ptr_array_add(spread.tasks[task_at] ? pipeline->main.tasks : pipeline->once.tasks, task);
}
