/* A stage may reduce what an earlier reduction of its own gave, as a variance does. Here each such round
 * becomes a stage of its own; `fuse` joins them again where a row can stay in the cache. */
#include "ir/queries.h"
#include "ir/splice.h"
#include "opt/passes.h"

/* A buffer of totals has the domain's axes, with one element along those that are reduced. */
static const Read *access_total(Code *code, const Region *totals)
{
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < code->domain.rank; axis++)
        positions[axis] = code->reduced >> axis & 1 ? term_size(code, 0) : term_axis(code, axis);
    return code_access(code, totals, positions, NULL);
}

static Term *load_total(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Region *totals = (const Region *)splice->data + value;
    return totals->buffer ? term_load(code, access_total(code, totals), type_part(totals->buffer->type, 0))
                          : NULL;
}

/* Moves the first phase to a new task. */
static Task *peel(Pipeline *pipeline, Task *task, const int *phases)
{
    const Stage *stage = task->stage;
    Shape kept = stage->domain;
    for (int axis = 0; axis < kept.rank; axis++)
        kept.dims[axis] = stage->reduced >> axis & 1 ? 1 : kept.dims[axis];
    g_autofree Region *totals = g_new0(Region, stage->code_count);
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    code.reduced = stage->reduced;
    Term **terms = splice_code(&code, &(Splice){stage});
    for (int value = 0; value < stage->code_count; value++) {
        if (phases[value] != 1 || !op_reduces(stage->code[value].op))
            continue;
        totals[value] = pipeline_buffer(pipeline, "totals", type_of(stage->code[value].type), &kept);
        code_store(&code, access_total(&code, &totals[value]), 0, terms[value], NULL);
    }
    task->stage = splice_alone(pipeline->arena, (Splice){stage, .replace = load_total, .data = totals});
    return task_new_stage(pipeline, code_build(&code, pipeline->arena), task);
}

static void peel_all(Pipeline *pipeline, Scope *scope, Task *task)
{
    for (int most = 2; task->kind == TASK_STAGE && task->stage->reduced && most > 1;) {
        g_autofree int *phases = stage_phases(task->stage, &most);
        if (most > 1)
            g_ptr_array_add(scope->tasks, peel(pipeline, task, phases));
    }
    g_ptr_array_add(scope->tasks, task);
}

void pass_phases(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, peel_all);
}
