/* The variables that hold a stage's values, each defined once, as far out as it can be. */
#include "codegen/writer.h"

bool value_is_vector(const Writer *writer, int value)
{
    return writer->at.lanes > 1 && writer->at.nest.varies[value] >> writer->at.nest.x & 1;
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

void values_write(Writer *writer, const int *wanted, int count, unsigned except)
{
    const Stage *stage = writer->at.nest.stage;
    g_autofree bool *needed = g_new0(bool, stage->code_count);
    g_autofree const char **supplied = g_new0(const char *, stage->code_count);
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
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        if (!needed[value] || writer->at.known[value] || writer->at.nest.varies[value] & except ||
            instr->loops & ~writer->at.loops || instr->op == OP_UPDATE)
            continue;
        if (op_ends_loop(instr->op) && !supplied[value]) {
            sequential_write(writer, value, needed, except);
            continue;
        }
        if (instr->op == OP_LOAD && !supplied[value] && gather_write(writer, value))
            continue;
        emit_let(writer, value_type(writer, value), text(writer, "v%d", value), "%s",
                 supplied[value] ? supplied[value] : expression(writer, value));
        writer->at.known[value] = true;
    }
}
