/* Refuses types that the device lacks. */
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

static bool task_fits(const Pipeline *pipeline, const Task *task, GError **error)
{
    for (int i = 0; task->kind == TASK_STAGE && i < task->stage->code_count; i++)
        if (!has(pipeline, task, task->stage->code[i].type, error))
            return false;
    for (int i = 0; task->kind == TASK_KERNEL && i < task->kernel->arg_count; i++)
        if (!has(pipeline, task, task->kernel->args[i].parameter->type.scalar, error))
            return false;
    return true;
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
