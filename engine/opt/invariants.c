/* Moves out of a loop the stages that would compute the same at every step. */
#include "ir/formula.h"
#include "ir/roles.h"
#include "opt/passes.h"

static bool region_moves_with(const Region *region, int depth)
{
    for (int axis = 0; region->moves && axis < region->buffer->shape.rank; axis++)
        if (formula_uses(region->moves[axis], depth))
            return true;
    return false;
}

static bool is_invariant(const Usage *usage, const Task *task, const Task *around)
{
    const Stage *stage = task_open_stage(task);
    const Loop *loop = around->loop;
    if (!stage)
        return false;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if (formula_uses(instr->value.formula, loop->depth))
            return false;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        Touches writes = usage_writes(usage, read->region.buffer);
        for (int i = 0; i < writes.count; i++)
            if (task_within(writes.at[i].task, &loop->body))
                return false;
        for (int i = 0; i < loop->carry_count; i++)
            if (read->region.buffer == loop->carries[i].current.buffer)
                return false;
        if (region_moves_with(&read->region, loop->depth))
            return false;
    }
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        Touches reads = usage_reads(usage, write->region.buffer);
        if (write->region.moves || usage_writes(usage, write->region.buffer).count > 1 ||
            (reads.count > 0 && reads.at[reads.count - 1].task == around))
            return false;
    }
    return true;
}

/* Inner loops come first, so a stage may leave several. */
void pass_invariants(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            Loop *loop = task->kind == TASK_LOOP ? task->loop : NULL;
            if (loop && loop->count > 1 && (loop_is_plain(loop) || loop->until.buffer)) {
                g_autoptr(GPtrArray) body = scope_take(&loop->body);
                FOR_EACH (Task, inner, body) {
                    inner->scope = is_invariant(usage, inner, task) ? scope : &loop->body;
                    g_ptr_array_add(inner->scope->tasks, inner);
                }
            }
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
