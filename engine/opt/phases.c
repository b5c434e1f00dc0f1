/* A stage may reduce what an earlier reduction of its own gave, as a variance does. Here each such round
 * becomes a stage of its own; `fuse` joins them again where a row can stay in the cache. */
#include "ir/queries.h"
#include "ir/rewrite.h"
#include "opt/passes.h"

typedef struct {
    Access *totals; /* by instruction; set for the reductions that have moved out */
} Peeled;

static int load_total(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                      const Access *read)
{
    (void)read;
    const Access *total = &((const Peeled *)splice->data)->totals[value];
    return total->at ? rewrite_load(rewrite, total, instr->type, 0) : -1;
}

/* Moves the first phase to a new task. */
static Task *peel(Pipeline *pipeline, Task *task, const int *phases)
{
    const Stage *stage = task->stage;
    Shape kept = stage->domain;
    for (int axis = 0; axis < kept.rank; axis++)
        kept.dims[axis] = stage->reduced >> axis & 1 ? 1 : kept.dims[axis];
    Peeled peeled = {ARENA_NEW(pipeline->arena, Access, stage->code_count)};
    Rewrite *first = rewrite_new(pipeline->arena, &stage->domain, stage->reduced);
    g_autofree int *values = rewrite_splice(first, &(Splice){stage});
    for (int value = 0; value < stage->code_count; value++) {
        if (phases[value] != 1 || !op_reduces(stage->code[value].op))
            continue;
        Region totals = pipeline_buffer(pipeline, "totals", type_of(stage->code[value].type), &kept);
        Access *access = &peeled.totals[value];
        *access = access_in_order(pipeline->arena, &totals);
        for (int axis = 0; axis < kept.rank; axis++)
            access->at[axis].axis = stage->reduced >> axis & 1 ? -1 : axis;
        rewrite_store(first, access, 0, values[value]);
    }
    Rewrite *rest = rewrite_new(pipeline->arena, &stage->domain, stage->reduced);
    rewrite_splice_whole(rest, &(Splice){stage, .replace = load_total, .data = &peeled});
    task->stage = rewrite_finish(rest);
    return task_new_stage(pipeline, rewrite_finish(first), task);
}

void pass_phases(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            for (int most = 2; task->kind == TASK_STAGE && task->stage->reduced && most > 1;) {
                g_autofree int *phases = stage_phases(task->stage, &most);
                if (most > 1)
                    g_ptr_array_add(scope->tasks, peel(pipeline, task, phases));
            }
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
