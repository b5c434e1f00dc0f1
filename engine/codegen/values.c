/* The variables that hold a stage's values, each defined once, as far out as it can be. */
#include "codegen/writer.h"

/* Of the words that go before one branch: more would take too many registers. */
enum { MOST_QUOTIENTS = 16, MOST_EARLY_LOADS = 24 };

bool value_is_vector(const Writer *writer, int value)
{
    return writer->at.lanes > 1 && writer->at.nest.varies[value] >> writer->at.nest.x & 1;
}

bool value_follows_from_indices(const Writer *writer, int value, bool wholly)
{
    const Stage *stage = writer->at.nest.stage;
    g_autofree bool *needed = g_new0(bool, stage->code_count);
    needed[value] = true;
    stage_mark_inputs(stage, needed);
    for (int input = 0; input <= value; input++)
        if (needed[input] && (wholly || value_is_vector(writer, input)) &&
            (stage->code[input].op == OP_LOAD || stage->code[input].op >= OP_STATE))
            return false;
    return true;
}

const char *value_text(Writer *writer, int value, bool vector)
{
    if (!vector || writer->at.lanes == 1 || value_is_vector(writer, value))
        return text(writer, "v%d", value);
    return text(writer, "(%s)(v%d)", lanes_type(instr_at(writer, value)->type, writer->at.lanes), value);
}

const char *value_type(const Writer *writer, int value)
{
    return lanes_type(instr_at(writer, value)->type, value_is_vector(writer, value) ? writer->at.lanes : 1);
}

const char *x_lanes(Writer *writer)
{
    if (writer->at.lanes == 1 || writer->at.layout == LANES_SPREAD)
        return "x";
    const char *items[OPENCL_LANES];
    for (int lane = 0; lane < writer->at.lanes; lane++)
        items[lane] = text(writer, "%d", lane);
    return text(writer, "(x + %s)", vector_of(writer, writer->index, items, writer->at.lanes));
}

static const char *expression(Writer *writer, int value)
{
    const Instr *instr = &writer->at.nest.stage->code[value];
    if (instr->op == OP_LOAD)
        return load_text(writer, value);
    if (instr->op != OP_INDEX)
        return operator_text(writer, value);
    int loop = writer->at.nest.loop_of[instr->axis];
    if (loop < 0)
        return "0";
    const char *index = loop == writer->at.nest.x ? x_lanes(writer) : loop_name(writer, loop);
    return text(writer, "convert_%s(%s)", value_type(writer, value), index);
}

/* What one call of values_write has to do, by instruction. */
typedef struct {
    Writer *writer;
    bool *needed;
    const char **supplied;
    unsigned except;
} Agenda;

static bool is_due(const Agenda *agenda, int value)
{
    const Frame *at = &agenda->writer->at;
    const Instr *instr = &at->nest.stage->code[value];
    return agenda->needed[value] && !at->known[value] && !(at->nest.varies[value] & agenda->except) &&
           !(instr->loops & ~at->loops) && instr->op != OP_UPDATE;
}

/* The values that must be defined before one can be. */
static int inputs_of(const Agenda *agenda, int value, int inputs[MAX_RANK])
{
    const Frame *at = &agenda->writer->at;
    if (!agenda->supplied[value])
        return instr_inputs(at->nest.stage, &at->nest.stage->code[value], inputs);
    inputs[0] = at->choices ? at->choices[value] : value;
    return inputs[0] != value && agenda->needed[inputs[0]];
}

static void write_value(const Agenda *agenda, int value)
{
    Writer *writer = agenda->writer;
    const char *supplied = agenda->supplied[value];
    Op op = instr_at(writer, value)->op;
    if (op_ends_loop(op) && !supplied) {
        sequential_write(writer, value, agenda->needed, agenda->except);
    } else if (op != OP_LOAD || supplied || !gather_write(writer, value)) {
        emit_let(writer, value_type(writer, value), text(writer, "v%d", value), "%s",
                 supplied ? supplied : expression(writer, value));
        writer->at.known[value] = true;
    }
}

/* Writes a quotient together with the next ones that wait for no other. The next loads go before them too, so
 * that they are under way when the branch comes. */
static void write_with_others(const Agenda *agenda, int first)
{
    Writer *writer = agenda->writer;
    int end = writer->at.nest.stage->code_count, quotients[MOST_QUOTIENTS], count = 0, inputs[MAX_RANK];
    int room[] = {MOST_QUOTIENTS, MOST_EARLY_LOADS};
    g_autofree bool *waits = g_new0(bool, end), *early = g_new0(bool, end);
    for (int value = first; value < end; value++) {
        if (!agenda->needed[value] || writer->at.known[value])
            continue;
        Op op = agenda->supplied[value] ? OP_CONST : instr_at(writer, value)->op;
        waits[value] = !is_due(agenda, value) || op_ends_loop(op);
        for (int i = inputs_of(agenda, value, inputs); i-- > 0;)
            waits[value] = waits[value] || waits[inputs[i]];
        bool divides = op != OP_CONST && value_is_quotient(writer, value);
        int words = (value_is_vector(writer, value) ? writer->at.lanes : 1) *
                    (scalar_size(instr_at(writer, value)->type) > sizeof(float) ? 2 : 1);
        if (!waits[value] && (divides || op == OP_LOAD) && (room[!divides] >= words || value == first)) {
            room[!divides] -= words;
            early[value] = true;
            if (divides)
                quotients[count++] = value;
        }
        waits[value] = waits[value] || divides;
    }
    for (int value = end; value-- > first;)
        for (int i = early[value] ? inputs_of(agenda, value, inputs) : 0; i-- > 0;)
            early[inputs[i]] = !writer->at.known[inputs[i]];
    for (int value = first; value < end; value++)
        if (early[value] && !waits[value] && is_due(agenda, value))
            write_value(agenda, value);
    quotients_write(writer, quotients, count);
}

void values_write(Writer *writer, const int *wanted, int count, unsigned except)
{
    const Stage *stage = writer->at.nest.stage;
    g_autofree bool *needed = g_new0(bool, stage->code_count);
    g_autofree const char **supplied = g_new0(const char *, stage->code_count);
    Agenda agenda = {writer, needed, supplied, except};
    for (int i = 0; i < count; i++)
        needed[wanted[i]] = true;
    for (int value = stage->code_count; value-- > 0;) {
        needed[value] = needed[value] && !writer->at.known[value];
        if (needed[value] && writer->supply)
            supplied[value] = writer->supply(writer, value);
        int chosen = writer->at.choices ? writer->at.choices[value] : value;
        if (needed[value] && !supplied[value] && chosen != value) {
            supplied[value] = value_text(writer, chosen, value_is_vector(writer, value));
            needed[chosen] = true;
        }
        int inputs[MAX_RANK];
        for (int i = needed[value] && !supplied[value] ? instr_inputs(stage, &stage->code[value], inputs) : 0;
             i-- > 0;)
            needed[inputs[i]] = true;
    }
    for (int value = 0; value < stage->code_count; value++)
        if (is_due(&agenda, value))
            (!supplied[value] && value_is_quotient(writer, value) ? write_with_others : write_value)(&agenda,
                                                                                                     value);
}
