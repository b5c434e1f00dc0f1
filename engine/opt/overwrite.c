/* Lets a stage update a carry where it lies. A CPU then keeps half as much in its cache, and need not fetch
 * the lines that it stores to. The stage gets a copy of the carry to work on, which `share` does away with.
 */
#include "ir/copies.h"
#include "ir/queries.h"
#include "ir/roles.h"
#include "ir/usage.h"
#include "opt/passes.h"

/* The carry may first need a copy of its start. */
enum { FEWEST_STEPS = 4 };

static bool reads_only_where_it_writes(const Stage *stage, const Buffer *buffer, const Access *write)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        if (read->region.buffer == buffer && !region_is_whole(&read->region))
            return false;
        for (int axis = 0; read->region.buffer == buffer && axis < buffer->shape.rank; axis++) {
            Subscript a = read->at[axis], b = write->at[axis];
            if (a.axis != b.axis || a.scale != b.scale || a.offset != b.offset || a.value != b.value ||
                a.border != BORDER_NONE)
                return false;
        }
    }
    return true;
}

/* The task that is the last to read `current` and could store `next` over it, or NULL. */
static Task *find_overwriter(const Usage *usage, const Scope *body, const Carried *carry)
{
    Touches reads = usage_reads(usage, carry->current.buffer),
            writes = usage_writes(usage, carry->next.buffer);
    if (carry->primed || reads.count == 0 || writes.count != 1)
        return NULL;
    Task *task = writes.at->task;
    if (task != reads.at[reads.count - 1].task || task->scope != body || task->kind != TASK_STAGE ||
        task->tiling || !region_is_whole(writes.at->region))
        return NULL;
    const Stage *stage = task->stage;
    int x = last_long_axis(&stage->domain, stage->domain.rank);
    bool plain = x >= 0 && (!stage->reduced || stage->reduced >> x & 1) &&
                 !stage_has(stage, OP_SHIFT, OP_SHIFT) && !stage_has(stage, OP_COUNTER, OP_COUNTER) &&
                 region_count(&carry->next) * (task->parted ? stage->domain.dims[0] : 1) ==
                     shape_count(&stage->domain);
    return plain && reads_only_where_it_writes(stage, carry->current.buffer, touch_access(writes.at)) ? task
                                                                                                      : NULL;
}

void pass_overwrite(Pipeline *pipeline)
{
    if (!pipeline->target->cpu)
        return;
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        const Loop *loop = scope->loop ? scope->loop->loop : NULL;
        if (!loop || loop->count < FEWEST_STEPS || loop->control.formula)
            continue;
        g_autofree Task **overwriters = g_new(Task *, loop->carry_count + 1);
        for (int i = 0; i < loop->carry_count; i++)
            overwriters[i] = find_overwriter(usage, scope, &loop->carries[i]);
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            for (int i = 0; i < loop->carry_count; i++) {
                const Carried *carry = &loop->carries[i];
                if (overwriters[i] != task)
                    continue;
                scope_add_byte_copy(pipeline, scope, task, &carry->current, &carry->next);
                for (Access *read = task->stage->reads; read < task->stage->reads + task->stage->read_count;
                     read++)
                    if (read->region.buffer == carry->current.buffer)
                        read->region.buffer = carry->next.buffer;
            }
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
