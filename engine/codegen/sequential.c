/* A stage's own loops: folds, and loops with states. The variable of a fold or a state is declared before its
 * loop, and whatever does not depend on the counter is computed there too. */

#include "codegen/accumulate.h"
#include "codegen/prefetch.h"
#include "codegen/sequence.h"

int sequence_variable(const Sequence *sequence, guint index)
{
    return g_array_index(sequence->variables, int, index);
}

/* The value that a variable stands for inside the loop: a fold itself, or an update's state. */
static int held_by(const Writer *writer, int variable)
{
    return instr_at(writer, variable)->op == OP_UPDATE ? instr_at(writer, variable)->args[0] : variable;
}

const char *sequence_name(const Sequence *sequence, int held)
{
    return text(sequence->writer, "s%d_%d%s", held, sequence->number, sequence->element);
}

Sequence sequence_gather(Writer *writer, int first, const bool *needed, unsigned except)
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

void sequence_prepare(const Sequence *sequence, unsigned except)
{
    Writer *writer = sequence->writer;
    g_autofree int *wanted = g_new(int, sequence->variables->len + 1);
    for (guint i = 0; i < sequence->variables->len; i++)
        wanted[i] = instr_at(writer, sequence_variable(sequence, i))->args[1];
    values_write(writer, wanted, (int)sequence->variables->len, except);
    stores_prepare(writer, (Stores){.during = sequence->ends}, except);
}

void sequence_start(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    for (guint i = 0; i < sequence->variables->len; i++) {
        int held = held_by(writer, sequence_variable(sequence, i));
        const Instr *instr = instr_at(writer, held);

        const char *seed = writer->at.seeds ? writer->at.seeds[held] : NULL;
        values_write(writer, &instr->args[1], instr->op == OP_STATE, 0);
        emit_set(writer, sequence_name(sequence, held), "%s",
                 seed                    ? seed
                 : instr->op == OP_STATE ? value_text(writer, instr->args[1], false)
                                         : literal_text(writer, instr->type, fold_start(instr->op)));
    }
}

void sequence_declare(const Sequence *sequence, const char *size)
{
    for (guint i = 0; i < sequence->variables->len; i++) {
        int held = held_by(sequence->writer, sequence_variable(sequence, i));
        emit_variable(sequence->writer, value_type(sequence->writer, held),
                      text(sequence->writer, "s%d_%d%s", held, sequence->number, size), NULL);
    }
}

enum {
    LONG_LOOP = 64,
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

/* No compiler may vectorise such a loop, since that reorders its arithmetic. Intel's for CPUs takes a float
 * that grows by a fixed step for a counter, does so all the same, and can lose a turn. */
static bool carries_scalar_float(const Sequence *sequence)
{
    for (guint i = 0; i < sequence->variables->len; i++) {
        int held = held_by(sequence->writer, sequence_variable(sequence, i));
        if (scalar_is_float(instr_at(sequence->writer, held)->type) &&
            !value_is_vector(sequence->writer, held))
            return true;
    }
    return false;
}

/* Whether a CPU, which takes one point at a time where their loops differ, can take several turns at once:
 * the loop may be long, and only sums plain arithmetic on the rows that it walks along. */
static bool sums_along_rows(const Sequence *sequence)
{
    const Writer *writer = sequence->writer;
    const Stage *stage = writer->at.nest.stage;
    const Instr *counter = &stage->code[sequence->counter];
    bool sums = writer->target->cpu && !writer->schedule->plain && writer->at.lanes == 1 &&
                counter->turns < 0 && (double)counter->most - (double)counter->least >= LONG_LOOP,
         walks = false;
    for (guint i = 0; i < sequence->variables->len; i++) {
        const Instr *fold = instr_at(writer, sequence_variable(sequence, i));
        sums = sums && fold->op == OP_FOLD_SUM && instr_at(writer, fold->args[1])->loops >> counter->axis & 1;
    }
    for (const Instr *instr = stage->code; sums && instr < stage->code + stage->code_count; instr++) {
        if (instr == counter || !(instr->loops >> counter->axis & 1))
            continue;
        sums = instr->op <= OP_SELECT && instr->type != SCALAR_HALF;
        if (instr->op != OP_LOAD)
            continue;
        const Access *read = &stage->reads[instr->read];
        for (int axis = 0, last = read->region.buffer->shape.rank - 1, way; axis <= last; axis++) {
            const Subscript *at = &read->at[axis];
            sums = sums &&
                   (axis == last ? subscript_counter(stage, at, &way) == sequence->counter &&
                                       subscript_is_linear(&writer->at.nest, at)
                                 : at->value < 0 || !(stage->code[at->value].loops >> counter->axis & 1));
        }
        walks = true;
    }
    return sums && walks;
}

void sequence_enter(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    writer->at.known[sequence->counter] = true;
    writer->at.loops |= 1U << instr_at(writer, sequence->counter)->axis;
}

void sequence_open(const Sequence *sequence, const char *from)
{
    Writer *writer = sequence->writer;
    const Instr *counter = instr_at(writer, sequence->counter);
    values_write(writer, counter->args, 2, 0);
    Statement *loop = emit_for(writer, text(writer, "v%d", sequence->counter),
                               from ? from : value_text(writer, counter->args[0], false),
                               value_text(writer, counter->args[1], false), "1");
    loop->type = scalar_name(counter->type);
    loop->unroll = from ? 1 : unrolling(sequence);
    if (sums_along_rows(sequence))
        loop->unroll = UNROLL_AND_VECTORISE;
    else if (writer->target->cpu && loop->unroll == 1 && carries_scalar_float(sequence))
        loop->unroll = UNROLL_NOR_VECTORISE;
    sequence_enter(sequence);
}

static void define_from_variable(const Sequence *sequence, int value, int held)
{
    Writer *writer = sequence->writer;
    emit_let(writer, value_type(writer, value), text(writer, "v%d", value), "%s",
             sequence_name(sequence, held));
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
        const Instr *update = instr_at(writer, sequence_variable(sequence, i)),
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
        const Instr *update = instr_at(writer, sequence_variable(sequence, i));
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

void sequence_write_turn(const Sequence *sequence)
{
    Writer *writer = sequence->writer;
    const char **seeds = ARENA_NEW(writer->arena, const char *, writer->at.nest.stage->code_count);
    for (guint i = 0; i < sequence->variables->len; i++)
        if (inner_total(writer, sequence_variable(sequence, i)) >= 0)
            seeds[inner_total(writer, sequence_variable(sequence, i))] =
                sequence_name(sequence, sequence_variable(sequence, i));
    writer->at.seeds = seeds;
    for (guint i = 0; i < sequence->variables->len; i++) {
        int variable = sequence_variable(sequence, i), held = held_by(writer, variable);
        if (held != variable)
            define_from_variable(sequence, held, held);
    }
    sequence_prepare(sequence, 0);
    stores_write(writer, (Stores){.during = sequence->ends});
    if (!*sequence->element && comes_to_rest(sequence))
        stop_at_rest(sequence);
    /* LLVM does not take a chain of `fma` for a sum. */
    bool plain_sums = sums_along_rows(sequence);
    for (guint i = 0; i < sequence->variables->len; i++) {
        const Instr *instr = instr_at(writer, sequence_variable(sequence, i));
        int held = held_by(writer, sequence_variable(sequence, i)),
            lanes = value_is_vector(writer, held) ? writer->at.lanes : 1;
        const char *name = sequence_name(sequence, held),
                   *next = value_text(writer, instr->args[1], lanes > 1);
        emit_set(writer, name, "%s",
                 instr->op == OP_UPDATE || seeds[instr->args[1]] ? next
                 : plain_sums ? sum_text(writer, instr->type, lanes, name, next)
                 : instr->op == OP_FOLD_SUM
                     ? accumulation_text(writer, instr->args[1], lanes, name)
                     : extreme_text(writer, instr->op == OP_FOLD_MAX, instr->type, lanes, name, next));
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
    sequence_open(sequence, is_starved(sequence->writer) ? sequence_write_batches(sequence) : NULL);
    sequence_write_turn(sequence);
    if (sequence->writer->target->cpu) {
        loads_prefetch_listed(sequence->writer, sequence->counter);
        loads_prefetch_planes(sequence->writer);
    }
    emit_end(sequence->writer);
}

void sequential_write(Writer *writer, int end, const bool *needed, unsigned except)
{
    Sequence sequence = sequence_gather(writer, end, needed, except);
    sequence_prepare(&sequence, 0);
    sequence_declare(&sequence, "");
    sequence_start(&sequence);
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
