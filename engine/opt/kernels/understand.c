/* Notes each of the user's kernels that is launched as it was written. */
#include "opt/passes.h"

void pass_absorb(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (task->kind == TASK_KERNEL && task->nodes[0]->kind == NODE_KERNEL)
                pipeline_note(pipeline, task, "is launched as it is");
}
