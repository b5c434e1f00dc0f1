#include "plan/passes.h"

static bool has(const Flow *flow, const Task *task, Scalar scalar, GError **error)
{
    const Target *target = flow->target;
    bool is_long = scalar == SCALAR_LONG || scalar == SCALAR_ULONG;
    if (scalar == SCALAR_DOUBLE ? target->has_double : !is_long || target->has_long)
        return true;
    return fail_at(error, ERROR_DEVICE, task->nodes[0]->where,
                   "'%s' computes with %s, which the device '%s' lacks\n"
                   "use %s, or choose another device with --device",
                   task->nodes[0]->name, scalar_name(scalar), target->name, is_long ? "int" : "float");
}

static bool task_fits(const Flow *flow, const Task *task, GError **error)
{
    for (int i = 0; task->kind == TASK_MAP && i < task->map->code_count; i++)
        if (!has(flow, task, task->map->code[i].type, error))
            return false;
    for (int i = 0; task->kind == TASK_KERNEL && i < task->kernel->arg_count; i++)
        if (!has(flow, task, task->kernel->args[i].parameter->type.scalar, error))
            return false;
    return task->kind != TASK_LIBRARY || has(flow, task, task->call->routine.type.scalar, error);
}

bool pass_require(Flow *flow, GError **error)
{
    GPtrArray *scopes = flow_scopes(flow);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (!task_fits(flow, task, error))
                return false;
    return true;
}
