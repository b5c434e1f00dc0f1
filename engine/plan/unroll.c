#include "codegen/code.h"
#include "codegen/tuning.h"
#include "codegen/unit.h"
#include "plan/passes.h"
#include "plan/rewrite.h"

/* The last axis if it is short, kept, and cannot run on from the axis before it; otherwise -1. */
static int short_axis(const Map *map)
{
    int last = last_long_axis(&map->domain, map->domain.rank), before = last_long_axis(&map->domain, last);
    if (before < 0 || map->domain.dims[last] > SHORT_AXIS || map->reduced >> last & 1 ||
        map_axes_join(map, before, last))
        return -1;
    return last;
}

static Map *unroll(Flow *flow, const Map *map, int axis)
{
    Shape domain = map->domain;
    domain.dims[axis] = 1;
    Subscript places[MAX_RANK];
    for (int i = 0; i < domain.rank; i++)
        places[i] = (Subscript){i == axis ? -1 : i, -1, 1};
    Rewrite *rewrite = rewrite_new(flow->arena, &domain, map->reduced);
    for (; places[axis].offset < map->domain.dims[axis]; places[axis].offset++)
        rewrite_splice_whole(rewrite, &(Splice){map, places});
    return rewrite_finish(rewrite);
}

void pass_unroll(Flow *flow)
{
    GPtrArray *scopes = flow_scopes(flow);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            int axis = task->kind == TASK_MAP ? short_axis(task->map) : -1;
            if (axis >= 0)
                task->map = unroll(flow, task->map, axis);
        }
    }
}
