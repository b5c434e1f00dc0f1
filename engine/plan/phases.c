/* A map may reduce what an earlier reduction of its own gave, as a variance does. Here each such round
 * becomes a map of its own; `fuse` joins them again where a row can stay in the cache. */
#include "codegen/code.h"
#include "plan/passes.h"
#include "plan/rewrite.h"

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
static Task *peel(Flow *flow, Task *task, const int *phases)
{
    const Map *map = task->map;
    Shape kept = map->domain;
    for (int axis = 0; axis < kept.rank; axis++)
        kept.dims[axis] = map->reduced >> axis & 1 ? 1 : kept.dims[axis];
    Peeled peeled = {ARENA_NEW(flow->arena, Access, map->code_count)};
    Rewrite *first = rewrite_new(flow->arena, &map->domain, map->reduced);
    g_autofree int *values = rewrite_splice(first, &(Splice){map});
    for (int value = 0; value < map->code_count; value++) {
        if (phases[value] != 1 || !op_reduces(map->code[value].op))
            continue;
        Region totals = flow_buffer(flow, "totals", type_of(map->code[value].type), &kept);
        Access *access = &peeled.totals[value];
        *access = access_in_order(flow->arena, &totals);
        for (int axis = 0; axis < kept.rank; axis++)
            access->at[axis].axis = map->reduced >> axis & 1 ? -1 : axis;
        rewrite_store(first, access, 0, values[value]);
    }
    Rewrite *rest = rewrite_new(flow->arena, &map->domain, map->reduced);
    rewrite_splice_whole(rest, &(Splice){map, .replace = load_total, .data = &peeled});
    task->map = rewrite_finish(rest);
    return task_new_map(flow, rewrite_finish(first), task);
}

void pass_phases(Flow *flow)
{
    GPtrArray *scopes = flow_scopes(flow);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            for (int most = 2; task->kind == TASK_MAP && task->map->reduced && most > 1;) {
                g_autofree int *phases = map_phases(task->map, &most);
                if (most > 1)
                    g_ptr_array_add(scope->tasks, peel(flow, task, phases));
            }
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
