#include "ir/roles.h"

Access *touch_access(const Touch *touch)
{
    G_STATIC_ASSERT(offsetof(Access, region) == 0);
    return (Access *)touch->region;
}

bool touch_is_fixed(const Touch *touch)
{
    const Task *task = touch->task;
    for (int i = 0; task->kind == TASK_KERNEL && i < task->kernel->arg_count; i++) {
        const Arg *arg = &task->kernel->args[i];
        if (arg->whole && (touch->region == &arg->in || touch->region == &arg->out))
            return true;
    }
    if (task->kind == TASK_KERNEL && touch->region == &task->kernel->given)
        return true;
    if (task->kind != TASK_LOOP)
        return touch->region->moves != NULL;
    for (int i = 0; i < task->loop->carry_count; i++)
        if (touch->region == &task->loop->carries[i].init)
            return false;
    return true;
}
