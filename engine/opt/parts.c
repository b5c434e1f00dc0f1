#include "opt/parts.h"

#include "ir/queries.h"
#include "ir/rewrite.h"
#include "opt/passes.h"
#include "schedule/limits.h"

int64_t reduction_parts(const Target *target, const Shape *domain, unsigned reduced)
{
    int64_t points = 1, results = 1, units = target->compute_units;
    for (int axis = 0; axis < domain->rank; axis++)
        *(reduced >> axis & 1 ? &points : &results) *= domain->dims[axis];
    int x = last_long_axis(domain, domain->rank);
    if (x < 0 || domain->rank == MAX_RANK)
        return 1;

    /* `longest` bounds rounding error, `shortest` the share of overhead. */
    int64_t longest, shortest, wanted;
    if (reduced >> x & 1) {
        longest = target->cpu ? 1 << 18 : 1 << 22;
        shortest = target->cpu ? 1 << 16 : 1 << 13;
        wanted = ceil_div(target->cpu ? 8 * units : results >= 4 * units ? 1 : 16 * units, results);
    } else {
        int64_t width = target->cpu ? MIN(domain->dims[x], CPU_STRIP) : WINDOW_LANES;
        longest = 1 << 12;
        shortest = target->cpu ? MAX((1 << 16) / width, 64) : 32;
        wanted = ceil_div(target->cpu ? 4 * units : 2048 * units, ceil_div(results, width));
    }
    return MAX(ceil_div(points, longest), MAX(MIN(wanted, points / shortest), 1));
}

/* The partial results of one reduction: its value in each part, and for a search its place too. */
typedef struct {
    Access value, place;
} Partial;

typedef struct {
    Pipeline *pipeline;
    const Stage *stage;
    Shape shape;                /* of the partial results: the kept axes, and one for the parts */
    int part_axis;              /* there */
    Subscript places[MAX_RANK]; /* where the stage's axes are in that shape */
    Partial *partials;          /* by instruction */
} Split;

static Access store_partial(const Split *split, Rewrite *rewrite, int value)
{
    Region region = pipeline_buffer(split->pipeline, "parts", type_of(rewrite_instr(rewrite, value)->type),
                                    &split->shape);
    Access access = access_in_order(split->pipeline->arena, &region);
    Subscript at[MAX_RANK];
    at[split->part_axis] = (Subscript){0, -1, 1};
    for (int axis = 0; axis < split->stage->domain.rank; axis++)
        if (split->places[axis].axis >= 0)
            at[split->places[axis].axis] = (Subscript){axis + 1, -1, 1};
    rewrite_store(rewrite, &(Access){region, at}, 0, value);
    return access;
}

static void copy_stores(Rewrite *rewrite, const Splice *splice, const int *values, bool after_reducing)
{
    for (const Store *store = splice->stage->stores;
         store < splice->stage->stores + splice->stage->store_count; store++) {
        const Access *old = &splice->stage->writes[store->write];
        bool at_each_point = false;
        for (int axis = 0; axis < old->region.buffer->shape.rank; axis++)
            at_each_point = at_each_point ||
                            (old->at[axis].axis >= 0 && splice->stage->reduced >> old->at[axis].axis & 1 &&
                             splice->stage->domain.dims[old->at[axis].axis] > 1);
        Subscript at[MAX_RANK];
        Access write = rewrite_access(rewrite, splice, values, old, at);
        if (at_each_point != after_reducing)
            rewrite_store(rewrite, &write, store->offset, values[store->value]);
    }
}

static Stage *first_round(const Split *split)
{
    const Stage *stage = split->stage;
    Subscript places[MAX_RANK];
    Rewrite *rewrite = rewrite_new_with_first_axis(split->pipeline->arena, stage,
                                                   split->shape.dims[split->part_axis], places);
    Splice splice = {stage, places};
    g_autofree int *values = rewrite_splice(rewrite, &splice);
    copy_stores(rewrite, &splice, values, false);
    for (int value = 0; value < stage->code_count; value++) {
        Instr instr = *rewrite_instr(rewrite, values[value]);
        if (!op_reduces(stage->code[value].op))
            continue;
        if (op_finds_place(instr.op)) {
            split->partials[value].place = store_partial(split, rewrite, values[value]);
            instr.op = instr.op == OP_REDUCE_ARGMIN ? OP_REDUCE_MIN : OP_REDUCE_MAX;
            instr.type = rewrite_instr(rewrite, instr.args[0])->type;
        }
        split->partials[value].value = store_partial(split, rewrite, rewrite_emit(rewrite, instr));
    }
    return rewrite_finish(rewrite);
}

static int reduce_partials(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                           const Access *read)
{
    (void)read;
    if (!op_reduces(instr->op))
        return -1;
    const Split *split = splice->data;
    const Partial *partial = &split->partials[value];
    int each = rewrite_load(rewrite, &partial->value, partial->value.region.buffer->type.scalar, 0);
    int total = rewrite_emit(rewrite, (Instr){instr->op, instr->type, 1, {each}});
    if (!op_finds_place(instr->op))
        return total;
    partial->place.at[split->part_axis] = (Subscript){-1, total, .border = BORDER_CLAMP};
    return rewrite_load(rewrite, &partial->place, instr->type, 0);
}

static void add_in_parts(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = task->stage;
    int64_t parts = reduction_parts(pipeline->target, &stage->domain, stage->reduced);
    if (parts > 1) {
        int x = last_long_axis(&stage->domain, stage->domain.rank);
        bool parts_first = !(stage->reduced >> x & 1) && stage->domain.dims[x] >= parts;
        Split split = {pipeline,
                       stage,
                       {parts_first, {parts}},
                       .partials = ARENA_NEW(pipeline->arena, Partial, stage->code_count)};
        for (int axis = 0; axis < stage->domain.rank; axis++) {
            split.places[axis] = (Subscript){stage->reduced >> axis & 1 ? -1 : split.shape.rank, -1, 1};
            if (split.places[axis].axis >= 0)
                split.shape.dims[split.shape.rank++] = stage->domain.dims[axis];
        }
        split.part_axis = parts_first ? 0 : split.shape.rank++;
        split.shape.dims[split.part_axis] = parts;

        Task *first = task_new_stage(pipeline, first_round(&split), task);
        first->parted = true;
        g_ptr_array_add(scope->tasks, first);

        Rewrite *rewrite = rewrite_new(pipeline->arena, &split.shape, 1U << split.part_axis);
        Splice splice = {stage, split.places, reduce_partials, &split};
        g_autofree int *values = rewrite_splice(rewrite, &splice);
        copy_stores(rewrite, &splice, values, true);
        task->stage = rewrite_finish(rewrite);
        add_in_parts(pipeline, scope, task);
        return;
    }
    g_ptr_array_add(scope->tasks, task);
}

void pass_parts(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            if (task->kind == TASK_STAGE && task->stage->reduced)
                add_in_parts(pipeline, scope, task);
            else
                g_ptr_array_add(scope->tasks, task);
        }
    }
}
