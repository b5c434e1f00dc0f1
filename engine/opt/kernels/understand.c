/* Notes each of the user's kernels that is launched as it was written. */
#include "opt/passes.h"

bool pass_understand(Pipeline *pipeline, GError **error);
bool pass_understand(Pipeline *pipeline, GError **error)
{
    (void)error;
    pass_absorb(pipeline);
    return true;
}

void pass_absorb(Pipeline *pipeline);
void pass_absorb(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (task->kind == TASK_KERNEL && task->nodes[0]->kind == NODE_KERNEL)
                pipeline_note(pipeline, task, "is launched as it is");
}
