/* A costly value that many points or turns have in common gets a stage of its own, and is read from there. It
 * may depend on only some of the indices, or on an index and a counter only through their sum, as a row of a
 * window does; or only on an integer with few values, as a curve for bytes does. */
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/cost.h"
#include "schedule/limits.h"

enum {
    /* In operations: for each use of a window's row, for each element of any other table, and in all. */
    LEAST_ROW_SAVING = 30,
    LEAST_SAVING = 200,
    LEAST_TOTAL = 1 << 19,
    /* What it takes to look a value up by position, and by data. */
    LOOK_UP = 3,
    GATHER = 24,
    MOST_KEYS = 1 << 16,
};

/* What an axis of the table stands for: a counter, an axis of the stage, or the axis plus `sign` times the
 * counter. A key, which is any integer, takes the place of a counter. */
typedef struct {
    int counter, axis; /* either may be -1 */
    int sign;
    int64_t first;
    Border border;
} Dimension;

typedef struct {
    const Stage *stage;
    int value;
    Shape shape;
    Dimension dimensions[MAX_RANK];
    const bool *inputs; /* by instruction */
    Term *slide;        /* while testing: how far a skewed counter has moved against its axis */
    Region region;
} Table;

static bool add_dimension(Table *table, Dimension dimension, int64_t extent)
{
    if (table->shape.rank == MAX_RANK - 1 || extent < 1)
        return false;
    table->dimensions[table->shape.rank] = dimension;
    table->shape.dims[table->shape.rank++] = extent;
    return true;
}

static bool is_key(Dimension asked)
{
    return asked.counter >= 0 && asked.axis < 0;
}

/* The counters and then the axes that the value depends on. `skewed` may pair one of each, or name a key. */
static bool find_dimensions(Table *table, unsigned axes, Dimension skewed)
{
    const Stage *stage = table->stage;
    unsigned loops = stage->code[table->value].loops;
    if (is_key(skewed)) {
        const Instr *key = &stage->code[skewed.counter];
        return add_dimension(table, (Dimension){skewed.counter, -1, .first = key->least},
                             key->most - key->least + 1);
    }
    for (int value = 0; value <= table->value; value++) {
        const Instr *instr = &stage->code[value];
        bool looped = instr->op == OP_STATE || op_ends_loop(instr->op);
        if (!table->inputs[value])
            continue;
        if (op_reduces(instr->op) ||
            (looped &&
             loops >> stage->code[instr->op == OP_STATE ? instr->args[0] : loop_counter(stage, value)].axis &
                 1))
            return false;
        if (instr->op != OP_COUNTER || !(loops >> instr->axis & 1))
            continue;
        const Instr *start = &stage->code[instr->args[0]];
        if (start->least != start->most || instr->turns < 1 ||
            (value != skewed.counter &&
             !add_dimension(table, (Dimension){value, -1, .first = start->least}, instr->turns)))
            return false;
    }
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        const Instr *counter = axis == skewed.axis ? &stage->code[skewed.counter] : NULL;
        skewed.first = !counter ? 0 : skewed.sign > 0 ? counter->least : -counter->most;
        if (axes >> axis & 1 && !add_dimension(table, counter ? skewed : (Dimension){-1, axis},
                                               stage->domain.dims[axis] + (counter ? counter->turns - 1 : 0)))
            return false;
    }
    return true;
}

static Term *count_by_axis(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Table *table = splice->data;
    const Instr *instr = &splice->stage->code[value];
    for (int i = 0; i < table->shape.rank; i++)
        if (table->dimensions[i].counter == value)
            return term_cast(code,
                             term_plus(code,
                                       table->dimensions[i].axis < 0 ? term_axis(code, i) : table->slide,
                                       instr->least),
                             instr->type);
    return NULL;
}

static Term *compute(Code *code, Table *table, Term *slide)
{
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < table->stage->domain.rank; axis++)
        indices[axis] = term_size(code, 0);
    for (int i = 0; i < table->shape.rank; i++) {
        Dimension own = table->dimensions[i];
        Term *turn = own.counter < 0 ? term_size(code, 0)
                                     : term_plus(code, slide, table->stage->code[own.counter].least);
        if (own.axis >= 0)
            indices[own.axis] =
                term_sum(code, term_plus(code, term_axis(code, i), own.first), own.sign > 0 ? -1 : 1, turn);
    }
    table->slide = slide;
    return splice_code(
        code, &(Splice){table->stage, indices, count_by_axis, table, .wanted = table->inputs})[table->value];
}

/* The stage that fills the table; NULL if the value changes when a skewed counter moves against its axis. */
static Stage *filling(Arena *arena, Table *table)
{
    g_auto(Code) code;
    code_begin(&code, &table->shape);
    Term *value = compute(&code, table, NULL);
    for (const Dimension *own = table->dimensions; own < table->dimensions + table->shape.rank; own++)
        if (own->sign && value != compute(&code, table,
                                          term_index(&code, MAX_RANK - 1,
                                                     table->stage->code[own->counter].turns, SCALAR_INT)))
            return NULL;
    code_store(&code, code_access(&code, &table->region, NULL, NULL), 0, value, NULL);
    return code_build(&code, arena);
}

/* Whether a stage gives 0 where all that it reads along an axis is 0. */
static bool keeps_zero(const Stage *stage, int axis)
{
    g_autofree bool *zero = g_new0(bool, stage->code_count);
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        const Access *read = instr->op == OP_LOAD ? &stage->reads[instr->read] : NULL;
        for (int i = 0; read && i < read->region.buffer->shape.rank; i++)
            zero[value] = zero[value] || read->at[i].axis == axis;
        if (op_folds(instr->op))
            zero[value] = zero[instr->args[1]] && stage->code[instr->args[0]].turns > 0;
        else if (op_keeps_zero(instr->op))
            zero[value] = zero[instr->args[0]] && zero[instr->args[instr->arg_count - 1]];
    }
    return zero[stage->stores->value];
}

/* If the rows beyond the domain all come from one border, the table can have that border instead. It then has
 * its reader's shape, so that a window can hold both. */
static void take_border(Table *table, const Stage *fill, int axis)
{
    Dimension *own = &table->dimensions[axis];
    int64_t extent = table->stage->domain.dims[own->axis];
    const Subscript *first = NULL;
    for (const Instr *instr = fill->code; instr < fill->code + fill->code_count; instr++)
        if (instr->op == OP_INDEX && instr->axis == axis)
            return;
    for (const Access *read = fill->reads; read < fill->reads + fill->read_count; read++) {
        for (int i = 0; i < read->region.buffer->shape.rank; i++) {
            const Subscript *at = &read->at[i];
            first = first || at->axis != axis ? first : at;
            if (at->axis == axis &&
                (at->scale != 1 || at->value >= 0 || at->offset != first->offset ||
                 at->border != first->border || read->region.box[i].hi - read->region.box[i].lo != extent))
                return;
        }
    }
    if (!first || first->border == BORDER_NONE || (first->border == BORDER_ZERO && !keeps_zero(fill, axis)))
        return;
    own->first -= first->offset;
    own->border = first->border;
    table->shape.dims[axis] = extent;
}

static Term *look_up(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Table *table = splice->data;
    if (value != table->value)
        return NULL;
    Term *positions[MAX_RANK];
    Border borders[MAX_RANK];
    for (int i = 0; i < table->shape.rank; i++) {
        Dimension own = table->dimensions[i];
        Term *position = own.axis < 0 ? NULL : term_axis(code, own.axis);
        position = own.counter < 0
                       ? position
                       : term_sum(code, position, own.sign < 0 ? -1 : 1, splice->terms[own.counter]);
        positions[i] = term_plus(code, position, -own.first);
        borders[i] = own.border;
    }
    return term_read(code, &table->region, positions, borders, (Part){splice->stage->code[value].type});
}

typedef struct {
    Pipeline *pipeline;
    Scope *scope;
    Task *task;
    unsigned *variation;
    double *counts;
} Search;

static void tabulate(Pipeline *pipeline, Scope *scope, Task *task);

static bool try_table(const Search *search, int value, Dimension skewed)
{
    Pipeline *pipeline = search->pipeline;
    const Stage *stage = search->task->stage;
    g_autoptr(Arena) arena = arena_new();
    bool *inputs = ARENA_NEW(arena, bool, stage->code_count);
    inputs[value] = true;
    stage_mark_inputs(stage, inputs);
    Table table = {stage, value, .inputs = inputs};
    if (stage->code[value].type == SCALAR_HALF ||
        !find_dimensions(&table, search->variation[value], skewed) || table.shape.rank == 0)
        return false;
    Buffer trial = {.type = type_of(stage->code[value].type), .shape = table.shape};
    table.region = region_whole(arena, &trial);
    const Stage *fill =
        buffer_bytes(&trial) < pipeline->target->allocation_bytes / 4 ? filling(arena, &table) : NULL;
    if (!fill)
        return false;
    /* Operations are counted as on a CPU, so that one threshold serves all devices. */
    double elements = (double)shape_count(&table.shape),
           uses = search->counts[value] * (double)shape_count(&stage->domain);
    double saving = (uses - elements) *
                    (stage_operations(&(Target){.cpu = true}, fill, 1) - (is_key(skewed) ? GATHER : LOOK_UP));
    if (saving < LEAST_TOTAL || saving < elements * (skewed.sign ? LEAST_ROW_SAVING : LEAST_SAVING))
        return false;
    for (int axis = 0; axis < table.shape.rank; axis++)
        if (table.dimensions[axis].sign)
            take_border(&table, fill, axis);
    table.region = pipeline_buffer(pipeline, search->task->nodes[0]->name, trial.type, &table.shape);
    Task *made = task_new_stage(pipeline, filling(pipeline->arena, &table), search->task);
    search->task->stage = splice_alone(pipeline->arena, (Splice){stage, .replace = look_up, .data = &table});
    tabulate(pipeline, search->scope, made);

    return true;
}

/* Tries the summand of a fold with each axis that a read adds the counter to. */
static bool try_rows(const Search *search, const Instr *fold)
{
    const Stage *stage = search->task->stage;
    int summand = fold->args[1], counter = fold->args[0];
    unsigned axes = 0, loop = 1U << stage->code[counter].axis;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            axes |=
                at->axis >= 0 && at->value >= 0 && stage->code[at->value].loops & loop ? 1U << at->axis : 0;
    axes &= stage->code[counter].turns >= SHORT_AXIS && stage->code[summand].op != OP_LOAD &&
                    stage->code[summand].loops & loop
                ? search->variation[summand]
                : 0;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        for (int sign = 1; sign >= -1 && axes >> axis & 1; sign -= 2)
            if (try_table(search, summand, (Dimension){counter, axis, sign}))
                return true;
    return false;
}

/* Tries each value that has taken a long function, and whose user depends on more than it does. */
static bool try_functions(const Search *search)
{
    const Stage *stage = search->task->stage;
    g_autofree bool *costly = g_new0(bool, stage->code_count);
    for (int value = 0, inputs[MAX_RANK]; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        costly[value] = instr->op == OP_CALL && call_is_long(instr->name);
        for (int i = instr->op <= OP_CALL ? instr_inputs(stage, instr, inputs) : 0; i-- > 0;) {
            bool same = search->variation[inputs[i]] == search->variation[value] &&
                        stage->code[inputs[i]].loops == instr->loops;
            costly[value] = costly[value] || (same && costly[inputs[i]]);
            if (!same && costly[inputs[i]] && try_table(search, inputs[i], (Dimension){-1, -1}))
                return true;
        }
    }
    return false;
}

/* Tries each value that has taken a long function of one key and nothing else that changes, and that has
 * several users, or one that depends on more. */
static bool try_keys(const Search *search)
{
    enum { FIXED = -1, MIXED = -2 };
    const Stage *stage = search->task->stage;
    g_autofree int *keys = g_new(int, stage->code_count);
    g_autofree bool *costly = g_new0(bool, stage->code_count);
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        int key = !search->variation[value] && !instr->loops && instr->op <= OP_CALL ? FIXED : MIXED;
        for (int i = 0; i < instr->arg_count && instr->op <= OP_CALL; i++) {
            int own = keys[instr->args[i]];
            key = i == 0 || key == FIXED ? own : own == FIXED || own == key ? key : MIXED;
            costly[value] |= costly[instr->args[i]];
        }
        costly[value] = key >= 0 && (costly[value] || (instr->op == OP_CALL && call_is_long(instr->name)));
        for (int i = 0; i < instr->arg_count && key == MIXED; i++)
            if (costly[instr->args[i]] &&
                try_table(search, instr->args[i], (Dimension){keys[instr->args[i]], -1}))
                return true;
        if (costly[value] && stage_use_count(stage, value) > 1 &&
            try_table(search, value, (Dimension){key, -1}))
            return true;
        bool few = !scalar_is_float(instr->type) && (Wide)instr->most - instr->least < MOST_KEYS &&
                   instr->op != OP_INDEX && instr->op <= OP_CALL;
        keys[value] = key == MIXED && few ? value : key;
    }
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (costly[store->value] && try_table(search, store->value, (Dimension){keys[store->value], -1}))
            return true;
    return false;
}

static bool make_table(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = task->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *counts = stage_frequencies(pipeline->target, stage, 1);
    Search search = {pipeline, scope, task, variation, counts};
    for (int value = stage->code_count; value-- > 0;)
        if (op_folds(stage->code[value].op) && try_rows(&search, &stage->code[value]))
            return true;
    return try_functions(&search) || try_keys(&search);
}

static void tabulate(Pipeline *pipeline, Scope *scope, Task *task)
{
    enum { MOST_TABLES = 16 };
    const Stage *stage = task_open_stage(task);
    if (stage && stage->code_count <= MOST_INSTRUCTIONS && stage_has(stage, OP_CALL, OP_RESULT))
        for (int made = 0; made < MOST_TABLES && make_table(pipeline, scope, task);)
            made++;
    g_ptr_array_add(scope->tasks, task);
}

void pass_tabulate(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, tabulate);
}
