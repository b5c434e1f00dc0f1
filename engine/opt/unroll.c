#include "ir/queries.h"
#include "ir/rewrite.h"
#include "opt/passes.h"
#include "schedule/limits.h"

/* The last axis if it is short, kept, and cannot run on from the axis before it; otherwise -1. */
static int short_axis(const Stage *stage)
{
    int last = last_long_axis(&stage->domain, stage->domain.rank),
        before = last_long_axis(&stage->domain, last);
    if (before < 0 || stage->domain.dims[last] > SHORT_AXIS || stage->reduced >> last & 1 ||
        stage_axes_join(stage, before, last))
        return -1;
    return last;
}

static Stage *unroll(Pipeline *pipeline, const Stage *stage, int axis)
{
    Shape domain = stage->domain;
    domain.dims[axis] = 1;
    Subscript places[MAX_RANK];
    for (int i = 0; i < domain.rank; i++)
        places[i] = (Subscript){i == axis ? -1 : i, -1, 1};
    Rewrite *rewrite = rewrite_new(pipeline->arena, &domain, stage->reduced);
    for (; places[axis].offset < stage->domain.dims[axis]; places[axis].offset++)
        rewrite_splice_whole(rewrite, &(Splice){stage, places});
    return rewrite_finish(rewrite);
}

void pass_unroll(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            int axis = task->kind == TASK_STAGE ? short_axis(task->stage) : -1;
            if (axis >= 0)
                task->stage = unroll(pipeline, task->stage, axis);
        }
    }
}
