#include "opt/kernels/review.h"

#include "opt/kernels/in_place.h"
#include "schedule/cost.h"

#include <math.h>

static bool reads_what_it_writes(const Stage *stage)
{
    for (int i = 0; i < stage->read_count; i++)
        if (stage_writes_to(stage, stage->reads[i].region.buffer))
            return true;
    return false;
}

/* Whether a loop computes a position of its own at every point, so that no two share the load. */
static bool points_gather_apart(const Stage *stage)
{
    g_autofree unsigned *variation = stage_variation(stage);
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            if (at->value >= 0 && stage->code[at->value].loops &&
                variation[at->value] == (1U << stage->domain.rank) - 1)
                return true;
    return false;
}

/* Alone on a GPU, a stage gains only by sharing loads in a loop or a window, or by moving plain data in
 * vectors. */
static const char *why_no_gain_on_gpu(const Target *target, const Task *task)
{
    const Stage *stage = task->stage;
    if (task->node_count > 1 || task->steps > 1 || task->tiling || stage->reduced ||
        stage_has(stage, OP_SHIFT, OP_SHIFT))
        return NULL;
    bool loops = stage_has(stage, OP_COUNTER, OP_COUNTER);
    if (loops ? points_gather_apart(stage) : stage_gathers(stage))
        return "it fuses with nothing, and generated code would gather no faster";
    if (loops)
        return NULL;
    Cost cost = stage_cost(target, stage);
    if (cost_seconds(target, (Cost){0, cost.operations, INFINITY}) >
        cost_seconds(target, (Cost){cost.bytes, 0, INFINITY}))
        return "it fuses with nothing, and generated code would compute no faster";
    return task_updates_in_place(task) && !reads_what_it_writes(stage)
               ? "it fuses with nothing, and generated code could not work in place"
               : NULL;
}

static const char *why_no_gain(const Pipeline *pipeline, const Task *task)
{
    if (task->kind == TASK_COPY && !task->helps && !region_is_whole(&task->bytes.to))
        return "generated code would have to copy the parts of an array that it leaves alone";
    return task->kind == TASK_STAGE && !task->helps && !pipeline->target->cpu
               ? why_no_gain_on_gpu(pipeline->target, task)
               : NULL;
}

GHashTable *review_kernels(Pipeline *pipeline)
{
    if (pipeline->options.reference || pipeline->graph->entries->len == 0)
        return NULL;
    GHashTable *reasons = arena_table(pipeline->arena, NULL, NULL);
    g_autoptr(GHashTable) fused = g_hash_table_new(NULL, NULL);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (const Task, task, scope->tasks)
            for (int i = 0; task->kind == TASK_STAGE && task->node_count > 1 && i < task->node_count; i++)
                g_hash_table_add(fused, (void *)task->nodes[i]);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (const Task, task, scope->tasks) {
            const Node *node = task->nodes[0];
            bool counts =
                node->kind == NODE_KERNEL && (task->kind == TASK_COPY || !g_hash_table_contains(fused, node));
            const char *reason = counts ? why_no_gain(pipeline, task) : NULL;
            if (reason)
                g_hash_table_insert(reasons, (void *)node, (void *)reason);
        }
    }
    return g_hash_table_size(reasons) > 0 ? reasons : NULL;
}
