/* Chooses between the two forms of a reduction. Over axes of the domain, its points are shared among lanes
 * and work-items. As a fold, each result has a loop of its own, so that it fuses like a map and takes
 * register tiles. */

#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/parts.h"
#include "opt/passes.h"
#include "schedule/cost.h"
#include "schedule/limits.h"
#include "schedule/nest.h"

enum {
    /* Loops are written out if they have up to this many turns, and this many instructions in all. */
    UNROLLED_TURNS = 32,
    UNROLLED_INSTRUCTIONS = 700,
    /* What a weight counts for there, since written out it holds a register throughout. */
    WEIGHT_INSTRUCTIONS = 6,
    /* The most points of a reduction across rows that is always a fold, and of one along rows that stays
       alone. */
    SHORT_COLUMN = 128,
    SHORT_ROW = 16,
    /* Of so many columns side by side no slab fits a cache, so longer ones do better as folds too. */
    MANY_COLUMNS = 1 << 14,
    LONG_COLUMN = 512,

    LONGEST_PART = 1 << 12,
    /* A fold pays where each element that it loads serves this many turns. */
    LEAST_REUSE = 8,
};

/* Whether a counter moves a read along an axis of the domain, or picks from a table of offsets that may.
 * Written out, such reads are neighbours, which windows and register tiles share. */
static bool loops_over_neighbours(const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            if (at->value >= 0 && stage->code[at->value].loops &&
                (at->axis >= 0 || read->region.buffer->role == BUFFER_CONST))
                return true;
    return false;
}

/* Whether a loop sums products whose factors each vary along an axis that the other does not. A register tile
 * shares both, but only a loop leaves it the registers. */
static bool sums_outer_products(const Stage *stage)
{
    g_autofree unsigned *varies = stage_variation(stage);
    for (const Instr *fold = stage->code; fold < stage->code + stage->code_count; fold++) {
        const Instr *term = fold->op == OP_FOLD_SUM ? &stage->code[fold->args[1]] : NULL;
        if (term && term->op == OP_MUL && varies[term->args[0]] & ~varies[term->args[1]] &&
            varies[term->args[1]] & ~varies[term->args[0]])
            return true;
    }
    return false;
}

static Stage *unroll_loops(const Pipeline *pipeline, Stage *stage, int most)
{
    if (!stage_has(stage, OP_COUNTER, OP_COUNTER))
        return stage;
    bool shares = pipeline->target->cpu && sums_outer_products(stage);
    if (shares && !loops_over_neighbours(stage))
        most = MIN(most, LONGEST_RUN);
    g_autofree double *counts = stage_frequencies(&(Target){0}, stage, 1);
    g_autofree unsigned *variation = stage_variation(stage);
    double instructions = 0;
    int64_t longest = 0, shortest = INT64_MAX;
    int deepest = 0;
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        bool weight = instr->op == OP_LOAD && !variation[value] &&
                      stage->reads[instr->read].region.buffer->role != BUFFER_CONST;
        instructions +=
            counts[value] * (weight ? WEIGHT_INSTRUCTIONS
                             : instr->op == OP_COUNTER || scalar_is_float(instr->type) || instr->op == OP_LOAD
                                 ? 1
                                 : 0.25);
        if (instr->op == OP_COUNTER) {
            longest = MAX(longest, instr->turns < 0 ? INT64_MAX : instr->turns);
            shortest = MIN(shortest, instr->turns < 0 ? INT64_MAX : instr->turns);
            deepest = MAX(deepest, instr->axis);
        }
    }
    /* Loops that follow each other would each compute again what they have in common. */
    int phases;
    g_free(stage_loop_phases(stage, &phases));
    int allowed = phases > 1                                              ? MOST_INSTRUCTIONS
                  : loops_over_neighbours(stage) || longest <= SHORT_AXIS ? UNROLLED_INSTRUCTIONS
                                                                          : UNROLLED_INSTRUCTIONS / 4;
    /* A layer needs its loop over channels, or its register tile would not fit. */
    bool layer =
        deepest >= 2 && longest > SHORT_AXIS && loops_over_neighbours(stage) && sums_outer_products(stage);
    bool all = longest <= most && instructions <= allowed && deepest < 4 && !layer;
    /* A layer's taps, inside its loop over channels. */
    if (!all && shares && loops_over_neighbours(stage))
        return stage;
    int turns = all ? most
                : deepest < 3 && stage->code_count << 2 * MAX(deepest, 1) <= UNROLLED_INSTRUCTIONS
                    ? MIN(SHORT_AXIS, most)
                    : 1;
    return shortest > turns
               ? stage
               : splice_alone(pipeline->arena, (Splice){stage, .unrolled = turns,
                                                        .contracts = pipeline->target->has_fma &&
                                                                     !pipeline->options.reference});
}

typedef struct {
    Term *counters[MAX_RANK]; /* outermost first */
    int count;
} Folding;

/* The first extreme, where a NaN beats every number. */
static Term *find_place(Code *code, Term *counter, Term *value, bool greatest)
{
    value = value->type == SCALAR_HALF ? term_cast(code, value, SCALAR_FLOAT) : value;
    Term *zero = term_const(code, counter->type, number_int(0));
    Term *best = term_state(code, counter, term_const(code, value->type, number_int(0))),
         *place = term_state(code, counter, zero);
    Term *stays =
        term_binary(code, OP_OR, term_binary(code, OP_LE, greatest ? value : best, greatest ? best : value),
                    term_binary(code, OP_NE, best, best));
    stays = term_binary(code, OP_AND, term_binary(code, OP_LT, zero, counter), stays);
    Term *updates = term_update(code, best, term_select(code, stays, best, value), NULL);
    return term_result(code, place,
                       term_update(code, place, term_select(code, stays, place, counter), updates));
}

static Term *fold_instead(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Folding *folding = splice->data;
    const Instr *instr = &splice->stage->code[value];
    if (!op_reduces(instr->op))
        return NULL;
    Term *total = splice->terms[instr->args[0]];
    if (op_finds_place(instr->op))
        return term_cast(code, find_place(code, folding->counters[0], total, instr->op == OP_REDUCE_ARGMAX),
                         instr->type);
    for (int i = folding->count; i-- > 0;)
        total = term_fold(code, (Op)(OP_FOLD_SUM + (instr->op - OP_REDUCE_SUM)), folding->counters[i], total);
    return term_cast(code, total, instr->type);
}

/* A search counts all its axes with one loop; any other reduction has a loop for each. */
static Stage *to_folds(Arena *arena, const Stage *stage)
{
    Shape domain = {0};
    for (int axis = 0; axis < stage->domain.rank; axis++)
        if (!(stage->reduced >> axis & 1) && stage->domain.dims[axis] != 1)
            domain.dims[domain.rank++] = stage->domain.dims[axis];
    g_auto(Code) code;
    code_begin(&code, &domain);
    Folding folding = {0};
    Term *indices[MAX_RANK], *zero = term_size(&code, 0);
    int64_t inner = stage_reduced_points(stage);
    bool flat = inner <= 1 || stage_has(stage, OP_REDUCE_ARGMIN, OP_REDUCE_ARGMAX);
    if (flat)
        folding.counters[folding.count++] = term_counter(&code, 0, zero, term_size(&code, inner));
    for (int axis = 0, kept = 0; axis < stage->domain.rank; axis++) {
        int64_t extent = stage->domain.dims[axis];
        if (extent == 1 || (extent == 0 && stage->reduced >> axis & 1) ||
            (inner == 0 && stage->reduced >> axis & 1)) {
            indices[axis] = zero;
        } else if (!(stage->reduced >> axis & 1)) {
            indices[axis] = term_axis(&code, kept++);
        } else if (flat) {
            Term *whole = (inner /= extent) == 1 ? folding.counters[0]
                                                 : term_binary(&code, OP_FLOOR_DIV, folding.counters[0],
                                                               term_size(&code, inner));
            indices[axis] = term_binary(&code, OP_MOD, whole, term_size(&code, extent));
        } else {
            indices[axis] = folding.counters[folding.count] =
                term_counter(&code, folding.count, zero, term_size(&code, extent));
            folding.count++;
        }
    }
    splice_stage(&code, &(Splice){stage, indices, fold_instead, &folding, .first_loop = folding.count});
    return code_build(&code, arena);
}

/* Whether there are enough results to keep the device busy with one lane for each. */
static bool fills_device(const Target *target, int64_t results)
{
    return results >=
           (int64_t)target->compute_units * (target->cpu ? 2 * target_lanes(target) : 2 * GPU_GROUP);
}

static bool reuses_loads(const Stage *stage, double turns)
{
    return stage_bytes(stage, NULL) / sizeof(float) * LEAST_REUSE <= turns;
}

static int longest_folded(int64_t columns)
{
    return columns >= MANY_COLUMNS ? LONG_COLUMN : SHORT_COLUMN;
}

static bool is_better_folded(const Target *target, const Stage *stage, bool fused)
{
    int64_t points = stage_reduced_points(stage), results = shape_count(&stage->domain) / MAX(points, 1);
    if ((points > UNROLLED_TURNS && !fills_device(target, results)) || points > LONGEST_FOLD ||
        !stage_stores_only_results(stage))
        return false;
    int64_t row = 1;
    for (int axis = stage->domain.rank;
         axis-- > 0 && (stage->reduced >> axis & 1 || stage->domain.dims[axis] == 1);)
        row *= stage->domain.dims[axis];
    int64_t columns = stage->reduced ? shape_stride(&stage->domain, g_bit_nth_msf(stage->reduced, -1)) : 1;
    if (points <= longest_folded(columns) * row && (row == 1 || (fused && row <= SHORT_ROW)))
        return true;
    /* Across the lanes of a CPU, a short row's last steps cost more than all the others. */
    double worth = target->cpu && points <= 4 * SHORT_ROW ? 4 : 1;
    return fused && reuses_loads(stage, worth * (double)shape_count(&stage->domain)) &&
           (!stage_has(stage, OP_REDUCE_ARGMIN, OP_REDUCE_ARGMAX) ||
            stage->reduced == (stage->reduced & -stage->reduced));
}

typedef struct {
    int counters[MAX_RANK], axes[MAX_RANK], count; /* the loops that become axes, outermost first */
} Lifting;

/* Finds the loops around all of a stage's folds, as deep as each holds nothing but the next. */
static Lifting find_nest(const Stage *stage)
{
    Lifting nest = {0};
    g_autofree int *ends = g_new(int, stage->code_count);
    int count = 0, phases;
    g_free(stage_loop_phases(stage, &phases));
    for (int value = 0; value < stage->code_count && phases == 1; value++)
        if (op_ends_loop(stage->code[value].op) && !stage->code[value].loops)
            ends[count++] = value;
    while (count > 0 && stage->domain.rank + nest.count < MAX_RANK - 1) {
        int counter = loop_counter(stage, ends[0]), users = 0;
        for (int i = 0; i < count; i++)
            if (!op_folds(stage->code[ends[i]].op) || stage->code[ends[i]].args[0] != counter ||
                stage->code[counter].turns < 2 ||
                stage->code[counter].loops != 1U << stage->code[counter].axis)
                return nest;
        for (int value = 0; value < stage->code_count; value++)
            users += op_ends_loop(stage->code[value].op) && loop_counter(stage, value) == counter;
        if (users != count)
            return nest;
        nest.counters[nest.count++] = counter;
        for (int i = 0; i < count; i++) {
            int inner = stage->code[ends[i]].args[1];
            if (stage->code[inner].op != stage->code[ends[i]].op || stage_use_count(stage, inner) != 1 ||
                !stage->code[inner].loops)
                return nest;
            ends[i] = inner;
        }
    }
    return nest;
}

static Term *reduce_instead(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Lifting *nest = splice->data;
    const Instr *instr = &splice->stage->code[value];
    for (int i = 0; i < nest->count; i++) {
        if (value == nest->counters[i])
            return term_cast(code,
                             term_sum(code, splice->terms[instr->args[0]], 1, term_axis(code, nest->axes[i])),
                             instr->type);
        if (op_folds(instr->op) && instr->args[0] == nest->counters[i]) {
            Term *each = splice->terms[instr->args[1]];
            return i > 0 ? each
                         : term_op(code, (Op)(OP_REDUCE_SUM + (instr->op - OP_FOLD_SUM)), instr->type, each,
                                   NULL, NULL);
        }
    }
    return NULL;
}

/* Whether the largest array that a loop goes through has its rows along that loop. */
static bool runs_along_rows(const Stage *stage, int counter)
{
    size_t largest = 0;
    bool along = true;
    for (const Instr *load = stage->code; load < stage->code + stage->code_count; load++) {
        const Access *read = load->op == OP_LOAD && load->loops >> stage->code[counter].axis & 1
                                 ? &stage->reads[load->read]
                                 : NULL;
        if (!read || region_bytes(&read->region) <= largest)
            continue;
        largest = region_bytes(&read->region);
        const Subscript *last = &read->at[read->region.buffer->shape.rank - 1];
        along = last->axis < 0 || (last->value >= 0 && stage->code[last->value].loops);
    }
    return along;
}

/* A fold over many points, with few results or each along a row of its own, is better shared out. */
static Stage *try_lifting(const Pipeline *pipeline, Stage *stage)
{
    Lifting nest =
        stage->reduced || stage_stores_in_loops(stage) || !stage_has(stage, OP_FOLD_SUM, OP_FOLD_MAX)
            ? (Lifting){0}
            : find_nest(stage);
    double turns = 1, results = (double)shape_count(&stage->domain);
    for (int i = 0; i < nest.count; i++)
        turns *= (double)stage->code[nest.counters[i]].turns;
    bool rows =
        nest.count > 0 && (stage->domain.rank == 0 || runs_along_rows(stage, nest.counters[nest.count - 1]));
    if (turns <= (rows ? UNROLLED_TURNS : longest_folded((int64_t)results)) || turns * results > 0x1p60 ||
        (turns <= LONGEST_FOLD && fills_device(pipeline->target, (int64_t)results) &&
         reuses_loads(stage, turns * results)))
        return stage;

    Shape domain = {stage->domain.rank + nest.count};
    int first = stage->domain.rank - !rows;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        domain.dims[axis < first ? axis : axis + nest.count] = stage->domain.dims[axis];
    for (int i = 0; i < nest.count; i++)
        domain.dims[nest.axes[i] = first + i] = stage->code[nest.counters[i]].turns;
    g_auto(Code) code;
    code_begin(&code, &domain);
    code.reduced = ((1U << nest.count) - 1) << first;
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++)
        indices[axis] = term_axis(&code, axis < first ? axis : axis + nest.count);
    splice_stage(&code, &(Splice){stage, indices, reduce_instead, &nest});
    return code_build(&code, pipeline->arena);
}

/* Building a stage again turns a read that reaches nothing into zeros, and `a[(x + 1) % n]` into a border. */
static bool has_reads_to_simplify(const Stage *stage, bool plain)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        if (region_reaches_nothing(&read->region))
            return true;
        for (const Subscript *at = read->at; !plain && at < read->at + read->region.buffer->shape.rank;
             at++) {
            Op op = at->value < 0 ? OP_CONST : stage->code[at->value].op;
            if (op == OP_MOD || op == OP_MIN || op == OP_MAX)
                return true;
        }
    }
    return false;
}

static bool awaits_inlining(const Usage *usage, const Stage *stage, int64_t most_turns)
{
    int64_t results = shape_count(&stage->domain) / MAX(stage_reduced_points(stage), 1);
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        Touches writes = usage_writes(usage, read->region.buffer);
        const Stage *producer = writes.count == 1 ? task_open_stage(writes.at->task) : NULL;
        int64_t turns = producer && !producer->reduced ? shape_count(&producer->domain) / MAX(results, 1) : 0;
        if (turns > most_turns || (turns > 0 && turns > UNROLLED_INSTRUCTIONS / producer->code_count))
            return true;
    }
    return false;
}

static Stage *normalise(const Pipeline *pipeline, const Usage *usage, Stage *stage)
{
    int turns =
        pipeline->options.reference || awaits_inlining(usage, stage, SHORT_ROW) ? SHORT_AXIS : UNROLLED_TURNS;
    bool reduces = stage_has(stage, OP_REDUCE_SUM, OP_REDUCE_ARGMAX), plain = pipeline->options.reference;
    if (reduces || stage->reduced) {
        int64_t points = reduces ? stage_reduced_points(stage) : 1;
        if (points <= SHORT_AXIS || (!plain && is_better_folded(pipeline->target, stage, false)))
            return unroll_loops(pipeline, to_folds(pipeline->arena, stage), turns);
    }
    stage = stage_squeeze(pipeline->arena, has_reads_to_simplify(stage, plain)
                                               ? splice_alone(pipeline->arena, (Splice){stage})
                                               : stage);
    return plain ? stage : try_lifting(pipeline, unroll_loops(pipeline, stage, turns));
}

static Stage *refold(const Pipeline *pipeline, const Usage *usage, Stage *stage)
{
    if (stage->reduced && is_better_folded(pipeline->target, stage, true))
        stage = to_folds(pipeline->arena, stage);
    return stage->reduced || awaits_inlining(usage, stage, INT64_MAX)
               ? stage
               : unroll_loops(pipeline, stage, UNROLLED_TURNS);
}

static void rewrite_stages(Pipeline *pipeline, Stage *(*rewrite)(const Pipeline *, const Usage *, Stage *))
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (task_open_stage(task))
                task->stage = rewrite(pipeline, usage, task->stage);
}

/* The length of the parts that an axis is cut into: near `wanted`, and if possible one that leaves nothing
 * over. */
static int64_t even_length(int64_t extent, int64_t wanted)
{
    for (int64_t step = LONGEST_RUN; step > 0; step /= LONGEST_RUN)
        for (int64_t length = round_up(wanted, step); 2 * length > wanted; length -= step)
            if (extent % length == 0)
                return length;
    return round_up(wanted, LONGEST_RUN);
}

/* Results that share their loads deserve register tiles even if they are too few for the device. Each part of
 * the reduced points then has results of its own. */
static void fold_in_parts(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Target *target = pipeline->target;
    const Stage *stage = task_open_stage(task);
    int axis = stage ? g_bit_nth_lsf(stage->reduced, -1) : -1, phases = 0;
    if (axis >= 0)
        g_free(stage_phases(stage, &phases));
    if (phases == 1 && stage->domain.rank < MAX_RANK && stage_stores_only_results(stage) &&
        reuses_loads(stage, (double)shape_count(&stage->domain)) && !stage_has_uneven_loops(stage) &&
        (stage->reduced == 1U << axis || !stage_has(stage, OP_REDUCE_ARGMIN, OP_REDUCE_ARGMAX))) {
        int64_t points = stage_reduced_points(stage), results = shape_count(&stage->domain) / MAX(points, 1),
                extent = stage->domain.dims[axis];
        int64_t wanted =
            (int64_t)target->compute_units * (target->cpu ? 64 * target_lanes(target) : 32 * GPU_GROUP);
        int64_t parts = MIN(MAX(ceil_div(wanted, MAX(results, 1)), ceil_div(points, LONGEST_PART)),
                            MIN(points / SHORT_COLUMN, extent));
        if (results >= WARP && parts > 1 && points / parts <= LONGEST_FOLD) {
            g_autoptr(GPtrArray) firsts = g_ptr_array_new();
            reduction_cut(pipeline, task, axis, MIN(even_length(extent, ceil_div(extent, parts)), extent),
                          firsts);
            FOR_EACH (Stage, first, firsts) {
                bool folds = first_at == 0 || stage_reduced_points(first) <= UNROLLED_TURNS;
                Task *made = task_new_stage(
                    pipeline,
                    (folds ? to_folds(pipeline->arena, first) : stage_squeeze(pipeline->arena, first)), task);
                made->apart = true;
                g_ptr_array_add(scope->tasks, made);
            }
        }
    }
    g_ptr_array_add(scope->tasks, task);
}

void pass_fold_parts(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, fold_in_parts);
}

void pass_normalise(Pipeline *pipeline)
{
    rewrite_stages(pipeline, normalise);
}

void pass_fold(Pipeline *pipeline)
{
    rewrite_stages(pipeline, refold);
}
