#include "opt/parts.h"

#include "ir/queries.h"
#include "ir/splice.h"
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
        longest = target->cpu ? LONGEST_ALONG : 1 << 22;
        shortest = target->cpu ? 1 << 16 : 1 << 13;
        wanted = ceil_div(target->cpu ? 8 * units : results >= 4 * units ? 1 : 16 * units, results);
    } else {
        int64_t width = target->cpu ? MIN(domain->dims[x], CPU_STRIP) : WINDOW_LANES;
        longest = LONGEST_ACROSS;
        shortest = target->cpu ? MAX((1 << 16) / width, 64) : 32;
        wanted = ceil_div(target->cpu ? 4 * units : 768 * units, ceil_div(results, width));
    }
    return MAX(ceil_div(points, longest), MAX(MIN(wanted, points / shortest), 1));
}

/* The partial results of one reduction: its value in each part, and for a search its place too. */
typedef struct {
    Region value, place;
} Partial;

typedef struct {
    Pipeline *pipeline;
    const Stage *stage;
    Shape shape;          /* of the partial results: the kept axes, and one for the parts */
    int part_axis;        /* there */
    int places[MAX_RANK]; /* where the stage's axes are in that shape; -1 for those that are reduced */
    Partial *partials;    /* by instruction */
} Split;

/* `count` parts from number `first` on. Unless `axis` is -1 they lie along it, from `start` on, each of
 * `length` points; otherwise the code generator shares out all the reduced points. */
typedef struct {
    int64_t first, count;
    int axis;
    int64_t start, length;
} Parts;

static void store_partial(const Split *split, Code *code, Parts parts, Term *value, Region *region)
{
    if (!region->buffer)
        *region = pipeline_buffer(split->pipeline, "parts", type_of(value->type), &split->shape);
    Term *positions[MAX_RANK];
    positions[split->part_axis] = term_plus(code, term_axis(code, 0), parts.first);
    for (int axis = 0; axis < split->stage->domain.rank; axis++)
        if (split->places[axis] >= 0)
            positions[split->places[axis]] = term_axis(code, axis + 1);
    code_store(code, code_access(code, region, positions, NULL), 0, value, NULL);
}

static void copy_stores(Code *code, const Splice *splice, bool after_reducing)
{
    const Stage *stage = splice->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (!(access_variation(&stage->writes[store->write], variation) & stage->reduced) == after_reducing)
            splice_store(code, splice, store);
}

static Stage *first_round(const Split *split, Parts parts)
{
    const Stage *stage = split->stage;
    Stage part = *stage;
    Term *indices[MAX_RANK];
    g_auto(Code) code;
    if (parts.axis >= 0)
        part.domain.dims[parts.axis] = parts.length;
    code_begin_with_first_axis(&code, &part, parts.count, indices);
    Term *start = term_sum(&code, term_size(&code, parts.start), parts.length, term_axis(&code, 0));
    if (parts.axis >= 0)
        indices[parts.axis] = term_sum(&code, start, 1, indices[parts.axis]);
    Splice splice = {stage, indices};
    Term **terms = splice_code(&code, &splice);
    copy_stores(&code, &splice, false);
    for (int value = 0; value < stage->code_count; value++) {
        Term *total = terms[value];
        if (!op_reduces(stage->code[value].op))
            continue;
        if (op_finds_place(total->op)) {
            store_partial(split, &code, parts,
                          parts.axis < 0 ? total : term_binary(&code, OP_ADD, total, start),
                          &split->partials[value].place);
            total = term_op(&code, total->op == OP_REDUCE_ARGMIN ? OP_REDUCE_MIN : OP_REDUCE_MAX,
                            total->args[0]->type, total->args[0], NULL, NULL);
        }
        store_partial(split, &code, parts, total, &split->partials[value].value);
    }
    return code_build(&code, split->pipeline->arena);
}

static Term *reduce_partials(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Instr *instr = &splice->stage->code[value];
    if (!op_reduces(instr->op))
        return NULL;
    const Split *split = splice->data;
    const Partial *partial = &split->partials[value];
    Term *each = term_read(code, &partial->value, NULL, NULL, type_part(partial->value.buffer->type, 0));
    Term *total = term_op(code, instr->op, instr->type, each, NULL, NULL), *positions[MAX_RANK];
    if (!op_finds_place(instr->op))
        return total;
    Border borders[MAX_RANK] = {0};
    for (int axis = 0; axis < split->shape.rank; axis++)
        positions[axis] = axis == split->part_axis ? total : term_axis(code, axis);
    borders[split->part_axis] = BORDER_CLAMP;
    return term_read(code, &partial->place, positions, borders, (Part){instr->type});
}

static Stage *second_round(Split *split)
{
    g_auto(Code) code;
    code_begin(&code, &split->shape);
    code.reduced = 1U << split->part_axis;
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < split->stage->domain.rank; axis++)
        indices[axis] = split->places[axis] < 0 ? term_size(&code, 0) : term_axis(&code, split->places[axis]);
    Splice splice = {split->stage, indices, reduce_partials, split};
    splice_code(&code, &splice);
    copy_stores(&code, &splice, true);
    return code_build(&code, split->pipeline->arena);
}

static Split split_begin(Pipeline *pipeline, const Stage *stage, int64_t parts, bool parts_first)
{
    Split split = {pipeline,
                   stage,
                   {parts_first, {parts}},
                   .partials = ARENA_NEW(pipeline->arena, Partial, stage->code_count)};
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        split.places[axis] = stage->reduced >> axis & 1 ? -1 : split.shape.rank;
        if (split.places[axis] >= 0)
            split.shape.dims[split.shape.rank++] = stage->domain.dims[axis];
    }
    split.part_axis = parts_first ? 0 : split.shape.rank++;
    split.shape.dims[split.part_axis] = parts;
    return split;
}

void reduction_cut(Pipeline *pipeline, Task *task, int axis, int64_t length, GPtrArray *firsts)
{
    int64_t extent = task->stage->domain.dims[axis], count = extent / length, rest = extent % length;
    Split split = split_begin(pipeline, task->stage, count + (rest > 0), true);
    g_ptr_array_add(firsts, first_round(&split, (Parts){0, count, axis, 0, length}));
    if (rest > 0)
        g_ptr_array_add(firsts, first_round(&split, (Parts){count, 1, axis, extent - rest, rest}));
    task->stage = second_round(&split);
}

Stage *reduction_of_parts(Pipeline *pipeline, const Stage *stage, int64_t parts, Region *totals)
{
    Split split = split_begin(pipeline, stage, parts, true);
    for (int value = 0; value < stage->code_count; value++)
        if (op_reduces(stage->code[value].op))
            totals[value] = split.partials[value].value =
                pipeline_buffer(pipeline, "parts", type_of(stage->code[value].type), &split.shape);
    return second_round(&split);
}

static void add_in_parts(Pipeline *pipeline, Scope *scope, Task *task)
{
    for (int64_t parts;
         task->kind == TASK_STAGE && task->stage->reduced && !task->stage->band &&
         (parts = reduction_parts(pipeline->target, &task->stage->domain, task->stage->reduced)) > 1;) {
        const Stage *stage = task->stage;
        int x = last_long_axis(&stage->domain, stage->domain.rank);
        /* The parts come first only where the results then fill the device, column by column. */
        Split split = split_begin(pipeline, stage, parts,
                                  !(stage->reduced >> x & 1) &&
                                      stage->domain.dims[x] >= parts * (pipeline->target->cpu ? 1 : 64));
        Task *first = task_new_stage(pipeline, first_round(&split, (Parts){0, parts, -1}), task);
        first->parted = true;
        g_ptr_array_add(scope->tasks, first);
        task->stage = second_round(&split);
    }
    g_ptr_array_add(scope->tasks, task);
}

void pass_parts(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, add_in_parts);
}
