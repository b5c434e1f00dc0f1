/* Refuses what the device cannot compute: types that it lacks, and loops that it would cut short. */
#include "opt/passes.h"

static bool has(const Pipeline *pipeline, const Task *task, Scalar scalar, GError **error)
{
    const Target *target = pipeline->target;
    bool is_long = scalar == SCALAR_LONG || scalar == SCALAR_ULONG;
    if (scalar == SCALAR_DOUBLE ? target->has_double : !is_long || target->has_long)
        return true;
    return fail_at(error, ERROR_DEVICE, task->nodes[0]->where,
                   "'%s' computes with %s, which the device '%s' lacks\n"
                   "use %s, or choose another device with --device",
                   task->nodes[0]->name, scalar_name(scalar), target->name, is_long ? "int" : "float");
}

/* The turns that every point takes in all of a stage's loops, whatever the data. */
static double certain_turns(const Stage *stage)
{
    double own[MAX_LOOPS] = {0}, all = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        if (instr->op != OP_COUNTER)
            continue;
        double turns = own[instr->axis] =
            MAX((double)stage->code[instr->args[1]].least - (double)stage->code[instr->args[0]].most, 0);
        for (int outer = 0; outer < instr->axis; outer++)
            turns *= instr->loops >> outer & 1 ? own[outer] : 1;
        all += turns;
    }
    return all;
}

static bool task_fits(const Pipeline *pipeline, const Task *task, GError **error)
{
    for (int i = 0; task->kind == TASK_STAGE && i < task->stage->code_count; i++)
        if (!has(pipeline, task, task->stage->code[i].type, error))
            return false;
    for (int i = 0; task->kind == TASK_KERNEL && i < task->kernel->arg_count; i++)
        if (!has(pipeline, task, task->kernel->args[i].parameter->type.scalar, error))
            return false;
    int most = pipeline->target->most_turns;
    return !most || task->kind != TASK_STAGE || certain_turns(task->stage) <= most ||
           fail_at(error, ERROR_DEVICE, task->nodes[0]->where,
                   "'%s' loops more than the %d times that the device '%s' allows\n"
                   "use a <reduce>, or choose another device with --device",
                   task->nodes[0]->name, most, pipeline->target->name);
}

bool pass_require(Pipeline *pipeline, GError **error)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (!task_fits(pipeline, task, error))
                return false;
    return true;
}
