/* A stage's own loops: folds, and loops with states. The variable of a fold or a state is declared before its
 * loop, and whatever does not depend on the counter is computed there too. */

#include "codegen/accumulate.h"

/* The ends that share one loop. */
typedef struct {
    Writer *writer;
    int counter;
    bool *ends;          /* by instruction */
    GArray *variables;   /* int: the folds and the updates of states */
    int number;          /* in the names of its variables: a loop may run again for other ends */
    const char *element; /* "[j]" where they are arrays; else "" */
} Sequence;

static int variable_at(const Sequence *sequence, guint index)
{
    return g_array_index(sequence->variables, int, index);
}

/* The value that a variable stands for inside the loop: a fold itself, or an update's state. */
static int held_by(const Writer *writer, int variable)
{
    return instr_at(writer, variable)->op == OP_UPDATE ? instr_at(writer, variable)->args[0] : variable;
}

static const char *variable_name(const Sequence *sequence, int held)
{
    return text(sequence->writer, "s%d_%d%s", held, sequence->number, sequence->element);
}

/* An end must wait for a later loop if it needs the result of another with the same counter. */
static Sequence gather(Writer *writer, int first, const bool *needed, unsigned except)
{
    const Stage *stage = writer->at.nest.stage;
    Sequence sequence = {writer,
                         loop_counter(stage, first),
                         ARENA_NEW(writer->arena, bool, stage->code_count),
                         arena_array(writer->arena, sizeof(int)),
                         writer->temporaries++,
                         ""};
    g_autofree bool *waits = g_new0(bool, stage->code_count), *listed = g_new0(bool, stage->code_count);
    for (int value = first, inputs[MAX_RANK]; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        for (int i = writer->at.known[value] ? 0 : instr_inputs(stage, instr, inputs); i-- > 0;)
            waits[value] = waits[value] || waits[inputs[i]] || sequence.ends[inputs[i]];
        sequence.ends[value] = op_ends_loop(instr->op) && needed[value] && !writer->at.known[value] &&
                               !waits[value] && loop_counter(stage, value) == sequence.counter &&
                               !(instr->loops & ~writer->at.loops) &&
                               !(writer->at.nest.varies[value] & except);
        if (!sequence.ends[value])
            continue;
        for (int at = op_folds(instr->op) ? value : instr->args[1]; at && !listed[at];
             at = stage->code[at].args[2]) {
            listed[at] = true;
            g_array_append_val(sequence.variables, at);
        }
    }
    /* A loop runs once, so it takes along every store that belongs to its states. */
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (store->during && listed[stage->code[store->during].args[1]])
            sequence.ends[store->during] = true;
    return sequence;
}

/* Defines what the turns need and can have at this point. */
static void prepare_turn(const Sequence *sequence, unsigned except)
{
    Writer *writer = sequence->writer;
    g_autofree int *wanted = g_new(int, sequence->variables->len + 1);
    for (guint i = 0; i < sequence->variables->len; i++)
        wanted[i] = instr_at(writer, variable_at(sequence, i))->args[1];
    values_write(writer, wanted, (int)sequence->variables->len, except);
    stores_prepare(writer, (Stores){.during = sequence->ends}, except);
}

static void start_variables(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    for (guint i = 0; i < sequence->variables->len; i++) {
        int held = held_by(writer, variable_at(sequence, i));
        const Instr *instr = instr_at(writer, held);

        const char *seed = writer->at.seeds ? writer->at.seeds[held] : NULL;
        values_write(writer, &instr->args[1], instr->op == OP_STATE, 0);
        emit_set(writer, variable_name(sequence, held), "%s",
                 seed                    ? seed
                 : instr->op == OP_STATE ? value_text(writer, instr->args[1], false)
                                         : literal_text(writer, instr->type, fold_start(instr->op)));
    }
}

static void declare_variables(const Sequence *sequence, const char *size)
{
    for (guint i = 0; i < sequence->variables->len; i++) {
        int held = held_by(sequence->writer, variable_at(sequence, i));
        emit_variable(sequence->writer, value_type(sequence->writer, held),
                      text(sequence->writer, "s%d_%d%s", held, sequence->number, size), NULL);
    }
}

enum {
    LOADS_IN_FLIGHT = 64,
    WHOLLY_UNROLLED = 16,
    LONGEST_CHAIN = 4096, /* of one sum, for its rounding */
    REST_TEST = 4,        /* turns between two tests for a loop at rest */
};

/* Whether a GPU has too few work-items to hide the wait for memory. */
static bool is_starved(const Writer *writer)
{
    return !writer->target->cpu && !writer->schedule->plain &&
           shape_count(&writer->at.nest.stage->domain) <
               (int64_t)writer->target->compute_units * GPU_GROUP * 2;
}

/* A GPU needs the loads of several turns in flight. */
static int unrolling(const Sequence *sequence)
{
    const Stage *stage = sequence->writer->at.nest.stage;
    const Instr *counter = &stage->code[sequence->counter];
    int body = 1;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        if (instr->op == OP_COUNTER && instr->axis > counter->axis)
            return 1;
        body += instr->loops >> counter->axis & 1
                    ? value_is_vector(sequence->writer, (int)(instr - stage->code))
                          ? sequence->writer->at.lanes
                          : 1
                    : 0;
    }
    /* Where there is a block, other forms of the stage only serve the edges. */
    const Stage *block = sequence->writer->schedule->block;
    if (block && block != stage)
        return 1;
    if (sequence->writer->target->cpu)
        return counter->turns > 0 && counter->turns <= WHOLLY_UNROLLED && sequence->writer->at.lanes > 1 &&
                       !*sequence->element &&
                       counter->turns * body <= (int64_t)MOST_INSTRUCTIONS / 4 * sequence->writer->at.lanes
                   ? (int)counter->turns
                   : 1;
    if (counter->turns > 0 && counter->turns <= WHOLLY_UNROLLED && counter->turns * body <= MOST_INSTRUCTIONS)
        return (int)counter->turns;
    int most = counter->turns < 0 ? 4 : 8;
    while (most > 1 && most * body > 512)
        most /= 2;
    return most;
}

static void enter_turn(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    writer->at.known[sequence->counter] = true;
    writer->at.loops |= 1U << instr_at(writer, sequence->counter)->axis;
}

/* From `from`, or if that is NULL from the first turn. */
static void open_loop(const Sequence *sequence, const char *from)
{
    Writer *writer = sequence->writer;
    const Instr *counter = instr_at(writer, sequence->counter);
    values_write(writer, counter->args, 2, 0);
    Statement *loop = emit_for(writer, text(writer, "v%d", sequence->counter),
                               from ? from : value_text(writer, counter->args[0], false),
                               value_text(writer, counter->args[1], false), "1");
    loop->type = scalar_name(counter->type);
    loop->unroll = from ? 1 : unrolling(sequence);
    enter_turn(sequence);
}

static void define_from_variable(const Sequence *sequence, int value, int held)
{
    Writer *writer = sequence->writer;
    emit_let(writer, value_type(writer, value), text(writer, "v%d", value), "%s",
             variable_name(sequence, held));
    writer->at.known[value] = true;
}

/* Whether a loop may reach a turn that changes nothing, after which no later one can: it has only states, one
 * of which can choose to stay, and nothing in it looks at the counter. */
static bool comes_to_rest(const Sequence *sequence)
{
    const Writer *writer = sequence->writer;
    const Stage *stage = writer->at.nest.stage;
    int uses = stage_use_count(stage, sequence->counter);
    bool stays = false;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        uses -= instr->op == OP_STATE && instr->args[0] == sequence->counter;
    for (guint i = 0; i < sequence->variables->len; i++) {
        const Instr *update = instr_at(writer, variable_at(sequence, i)),
                    *next = instr_at(writer, update->args[1]);
        stays = stays || (next->op == OP_SELECT &&
                          (next->args[1] == update->args[0] || next->args[2] == update->args[0]));
        uses += instr_at(writer, update->args[0])->type == SCALAR_HALF;
    }
    return stays && uses == 0 && stage->code[sequence->counter].turns >= 4 * REST_TEST &&
           !stage_stores_in_loops(stage) && !writer->schedule->plain;
}

static void stop_at_rest(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    const char *changes = NULL;
    int lanes = writer->at.lanes;
    emit_if(writer, "v%d %% %d == 0", sequence->counter, REST_TEST);
    for (guint i = 0; i < sequence->variables->len; i++) {
        const Instr *update = instr_at(writer, variable_at(sequence, i));
        Scalar bits = scalar_integer(scalar_size(instr_at(writer, update->args[0])->type), true);
        const char *differs =
            text(writer, "as_%1$s(%2$s) != as_%1$s(%3$s)", lanes_type(bits, lanes),
                 value_text(writer, update->args[0], true), value_text(writer, update->args[1], true));
        differs = mask_text(writer, differs, bits, SCALAR_INT, lanes);
        changes = changes ? text(writer, "%s | %s", changes, differs) : differs;
    }
    emit_if(writer, lanes > 1 ? "!ANY_SET(%s)" : "!(%s)", changes);
    emit_do(writer, "break");
    emit_end(writer);
    emit_end(writer);
}

/* Whether a fold takes only the result of a like loop inside it, which can then go on in the same variable.
 * Returns the value that the inner loop's variable holds, or -1. */
static int inner_total(const Writer *writer, int fold)
{
    const Stage *stage = writer->at.nest.stage;
    const Instr *outer = &stage->code[fold], *inner = &stage->code[outer->args[1]];
    if (!op_folds(outer->op) || inner->op != outer->op || writer->schedule->plain ||
        writer->at.known[outer->args[1]] || !(inner->loops >> stage->code[outer->args[0]].axis & 1) ||
        stage_use_count(stage, outer->args[1]) != 1 ||
        value_is_vector(writer, fold) != value_is_vector(writer, outer->args[1]))
        return -1;
    double turns = 1;
    for (const Instr *instr = outer; instr->op == outer->op; instr = &stage->code[instr->args[1]])
        turns *=
            stage->code[instr->args[0]].turns < 0 ? LONGEST_CHAIN : (double)stage->code[instr->args[0]].turns;
    return turns <= LONGEST_CHAIN ? outer->args[1] : -1;
}

static void write_turn(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    const char **seeds = ARENA_NEW(writer->arena, const char *, writer->at.nest.stage->code_count);
    for (guint i = 0; i < sequence->variables->len; i++)
        if (inner_total(writer, variable_at(sequence, i)) >= 0)
            seeds[inner_total(writer, variable_at(sequence, i))] =
                variable_name(sequence, variable_at(sequence, i));
    writer->at.seeds = seeds;
    for (guint i = 0; i < sequence->variables->len; i++) {
        int variable = variable_at(sequence, i), held = held_by(writer, variable);
        if (held != variable)
            define_from_variable(sequence, held, held);
    }
    prepare_turn(sequence, 0);
    stores_write(writer, (Stores){.during = sequence->ends});
    if (!*sequence->element && comes_to_rest(sequence))
        stop_at_rest(sequence);
    for (guint i = 0; i < sequence->variables->len; i++) {
        const Instr *instr = instr_at(writer, variable_at(sequence, i));
        int held = held_by(writer, variable_at(sequence, i)),
            lanes = value_is_vector(writer, held) ? writer->at.lanes : 1;
        const char *name = variable_name(sequence, held),
                   *next = value_text(writer, instr->args[1], lanes > 1);
        emit_set(writer, name, "%s",
                 instr->op == OP_UPDATE || seeds[instr->args[1]] ? next
                 : instr->op == OP_FOLD_SUM
                     ? accumulation_text(writer, instr->args[1], lanes, name)
                     : running_extreme(writer, instr->op == OP_FOLD_MAX, instr->type, lanes, name, next));
    }
}

static void define_results(const Sequence *sequence)
{
    const Stage *stage = sequence->writer->at.nest.stage;
    for (int value = 0; value < stage->code_count; value++)
        if (sequence->ends[value])
            define_from_variable(sequence, value,
                                 stage->code[value].op == OP_RESULT ? stage->code[value].args[0] : value);
}

/* Lists the loads of a turn that do not wait for an earlier one. There are none if a loop lies within. */
static GArray *early_loads(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    const Stage *stage = writer->at.nest.stage;
    int loop = stage->code[sequence->counter].axis;
    GArray *loads = arena_array(writer->arena, sizeof(int));
    bool *needed = ARENA_NEW(writer->arena, bool, stage->code_count),
         *waits = ARENA_NEW(writer->arena, bool, stage->code_count);
    for (guint i = 0; i < sequence->variables->len; i++)
        needed[stage->code[variable_at(sequence, i)].args[1]] = true;
    stage_mark_inputs(stage, needed);
    for (int value = 0, inputs[MAX_RANK]; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        if (instr->op == OP_COUNTER && value != sequence->counter)
            return g_array_set_size(loads, 0);
        waits[value] = instr->op == OP_STATE;
        for (int i = instr_inputs(stage, instr, inputs); i-- > 0;)
            waits[value] = waits[value] || waits[inputs[i]];
        if (instr->op == OP_LOAD && needed[value] && !waits[value] && instr->loops >> loop & 1)
            g_array_append_val(loads, value);
    }
    return loads;
}

/* With few work-items, each must have many loads in flight. So it takes its turns in batches, and loads for a
 * whole batch first. Returns the first turn that is left over, or NULL if it took none. */
static const char *write_batches(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    const Instr *counter = instr_at(writer, sequence->counter);
    const GArray *loads = early_loads(sequence);
    int turns = MIN(LOADS_IN_FLIGHT / MAX((int)loads->len * writer->at.lanes, 1),
                    MOST_INSTRUCTIONS / writer->at.nest.stage->code_count);
    if (loads->len == 0 || turns <= WHOLLY_UNROLLED / 2 || counter->turns < 4 * turns ||
        counter->type != writer->index)
        return NULL;
    values_write(writer, counter->args, 2, 0);
    const char *from = value_text(writer, counter->args[0], false),
               *to = value_text(writer, counter->args[1], false);
    const char *end =
        define(writer, writer->idx, text(writer, "%1$s - (%1$s - %2$s) %% %3$d", to, from, turns));
    emit_for(writer, "batch", from, end, number(writer, turns))->unroll = 1;
    const int *values = (const int *)loads->data;
    for (guint i = 0; i < loads->len; i++)
        emit_variable(writer, value_type(writer, values[i]), text(writer, "early%d[%d]", values[i], turns),
                      NULL);
    for (int loading = 1; loading >= 0; loading--) {
        emit_for(writer, "turn", "0", number(writer, turns), "1")->unroll = UNROLL_FULLY;
        enter_turn(sequence);
        emit_index(writer, text(writer, "v%d", sequence->counter), "batch + turn");
        values_write(writer, values, loading ? (int)loads->len : 0, 0);
        for (guint i = 0; i < loads->len; i++) {
            const char *early = text(writer, "early%d[turn]", values[i]),
                       *name = text(writer, "v%d", values[i]);
            if (loading)
                emit_set(writer, early, "%s", name);
            else
                emit_let(writer, value_type(writer, values[i]), name, "%s", early);
            writer->at.known[values[i]] = true;
        }
        if (!loading)
            write_turn(sequence);
        emit_end(writer);
        /* Otherwise NVIDIA's compiler moves each load down to its use, to save registers. */
        if (loading)
            emit_do(writer, "mem_fence(CLK_GLOBAL_MEM_FENCE)");
    }
    emit_end(writer);
    return end;
}

/* The condition on which bounds from data keep inside their boxes all reads that follow the counter; NULL if
 * there are no such reads. */
static const char *stays_inside(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    const Stage *stage = writer->at.nest.stage;
    const Instr *counter = &stage->code[sequence->counter];
    Span inside = {INT64_MIN, INT64_MAX};
    if (counter->turns >= 0 || writer->schedule->plain || writer->at.nest.inside_counter ||
        counter->type != writer->index)
        return NULL;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
            const Subscript *at = &read->at[axis];
            if (at->value == sequence->counter && at->axis < 0 && at->border != BORDER_NONE)
                inside = (Span){
                    MAX(inside.lo, -at->offset),
                    MIN(inside.hi, read->region.box[axis].hi - read->region.box[axis].lo - at->offset)};
        }
    }
    if (inside.lo >= inside.hi || inside.lo < INT32_MIN || inside.hi > INT32_MAX)
        return NULL;
    values_write(writer, counter->args, 2, 0);
    return text(writer, "%s >= %s && %s <= %s", value_text(writer, counter->args[0], false),
                size_arg(writer, "lo", inside.lo), value_text(writer, counter->args[1], false),
                size_arg(writer, "hi", inside.hi));
}

static void write_loop(const Sequence *sequence)
{
    open_loop(sequence, is_starved(sequence->writer) ? write_batches(sequence) : NULL);
    write_turn(sequence);
    emit_end(sequence->writer);
}

void sequential_write(Writer *writer, int end, const bool *needed, unsigned except)
{
    Sequence sequence = gather(writer, end, needed, except);
    prepare_turn(&sequence, 0);
    declare_variables(&sequence, "");
    start_variables(&sequence);
    const char *inside = stays_inside(&sequence);
    if (inside) {
        emit_if(writer, "%s", inside);
        writer->at.nest.inside_counter = sequence.counter;
        write_loop(&sequence);
        emit_else(writer);
    }
    write_loop(&sequence);
    if (inside)
        emit_end(writer);
    define_results(&sequence);
}

static void open_vectors(Writer *writer, const char *from, const char *to)
{
    emit_for(writer, "j", "0", "vectors", "1");
    emit_index(writer, "x", "min(%s + j * %d, %s - %d)", from, writer->at.lanes, to, writer->at.lanes);
}

static const char *supply_kept(Writer *writer, int value)
{
    return ((const char **)writer->supplier)[value];
}

/* Computes into arrays the vectors that the turns take from outside the loop. */
static void keep_invariants(const Sequence *sequence, const char *size, const char *from, const char *to)
{
    Writer *writer = sequence->writer;
    const Stage *stage = writer->at.nest.stage;
    const char **kept = writer->supplier;
    g_autofree bool *needed = g_new0(bool, stage->code_count);
    g_autoptr(GArray) outside = g_array_new(FALSE, FALSE, sizeof(int));
    int count;
    const int *stored = stores_values(writer, (Stores){.during = sequence->ends}, &count);
    for (int i = 0; i < count + (int)sequence->variables->len; i++)
        needed[i < count ? stored[i] : stage->code[variable_at(sequence, (guint)(i - count))].args[1]] = true;
    for (int value = stage->code_count, inputs[MAX_RANK]; value-- > 0;) {
        const Instr *instr = &stage->code[value];
        if (needed[value] && !instr->loops && value_is_vector(writer, value) && !kept[value] &&
            instr->op != OP_INDEX)
            g_array_append_val(outside, value);
        for (int i = needed[value] && instr->loops && instr->op != OP_STATE
                         ? instr_inputs(stage, instr, inputs)
                         : 0;
             i-- > 0;)
            needed[inputs[i]] = true;
    }
    const int *values = (const int *)outside->data;
    for (guint i = 0; i < outside->len; i++)
        emit_variable(writer, value_type(writer, values[i]), text(writer, "kept%d%s", values[i], size), NULL);
    open_vectors(writer, from, to);
    values_write(writer, values, (int)outside->len, 0);
    for (guint i = 0; i < outside->len; i++)
        emit_set(writer, kept[values[i]] = text(writer, "kept%d[j]", values[i]), "v%d", values[i]);
    start_variables(sequence);
    emit_end(writer);
}

void sequential_write_strip(Writer *writer, const char *from, const char *to)
{
    const Stage *stage = writer->at.nest.stage;
    const char **kept = ARENA_NEW(writer->arena, const char *, stage->code_count),
               *size = text(writer, "[%d]", writer->schedule->strip + 2);
    bool *waiting = ARENA_NEW(writer->arena, bool, stage->code_count);
    for (int value = 0; value < stage->code_count; value++)
        waiting[value] = op_ends_loop(stage->code[value].op) && !stage->code[value].loops;
    writer->supply = supply_kept;
    writer->supplier = kept;
    emit_index(writer, "vectors", "(%s - %s + %d) / %d", to, from, writer->at.lanes - 1, writer->at.lanes);
    for (int first = 0; first < stage->code_count; first++) {
        if (!waiting[first])
            continue;
        Sequence sequence = gather(writer, first, waiting, 0);
        sequence.element = "[j]";
        declare_variables(&sequence, size);
        keep_invariants(&sequence, size, from, to);
        open_loop(&sequence, NULL);
        prepare_turn(&sequence, 1U << writer->at.nest.x);
        open_vectors(writer, from, to);
        write_turn(&sequence);
        emit_end(writer);
        emit_end(writer);
        for (int value = first; value < stage->code_count; value++) {
            if (!sequence.ends[value])
                continue;
            waiting[value] = false;
            kept[value] = variable_name(
                &sequence, stage->code[value].op == OP_RESULT ? stage->code[value].args[0] : value);
        }
    }
    open_vectors(writer, from, to);
    stores_write(writer, (Stores){0});
    emit_end(writer);
    writer->supply = NULL;
}
