/* A driver hands a CPU's work-items to whichever thread asks first, so in each step of a loop a core may get
 * the part of an array that lies in another's cache. These stages get counters with which their work-items
 * choose for themselves: see claim_work in kernels/cpu_prelude.cl. */
#include "ir/copies.h"
#include "opt/passes.h"
#include "schedule/cost.h"

enum { FEWEST_STEPS = 2, COUNTERS_APART = 16 /* a cache line, as in claim_work */ };

/* Whether a stage is worth sharing out, and all caches together might hold its arrays. */
static bool stays_in_caches(const Target *target, const Stage *stage)
{
    double bytes = stage_bytes(stage, NULL);
    return bytes > (double)target->l2_bytes && bytes < 4.0 * (double)target->cache_bytes;
}

static void give_counters(Pipeline *pipeline, const Scope *body, Region *counters)
{
    const Target *target = pipeline->target;
    FOR_EACH (Task, task, body->tasks) {
        if (task->kind == TASK_LOOP)
            give_counters(pipeline, &task->loop->body, counters);
        if (task->kind != TASK_STAGE || !stays_in_caches(target, task->stage))
            continue;
        if (!counters->buffer)
            *counters = pipeline_buffer(pipeline, "claims", (Type){TYPE_NUMBER, SCALAR_UINT, 1},
                                        &(Shape){1, {(int64_t)COUNTERS_APART * (target->compute_units + 1)}});
        task->claims = *counters;
    }
}

void pass_affinity(Pipeline *pipeline)
{
    if (!pipeline->target->cpu || pipeline->target->compute_units < 2)
        return;
    g_autoptr(GPtrArray) tasks = scope_take(&pipeline->main);
    FOR_EACH (Task, task, tasks) {
        Region counters = {0};
        if (task->kind == TASK_LOOP && task->loop->count >= FEWEST_STEPS)
            give_counters(pipeline, &task->loop->body, &counters);
        if (counters.buffer)
            scope_add_zeros(pipeline, &pipeline->main, task, &counters);
        g_ptr_array_add(pipeline->main.tasks, task);
    }
}
