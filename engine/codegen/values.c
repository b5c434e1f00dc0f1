#include "codegen/writer.h"

#include <string.h>

bool *scope_open(Writer *writer, const char *header)
{
    line(writer, "%s%s{", header, *header ? " " : "");
    g_array_set_size(writer->loads, 0);
    return g_memdup2(writer->known, (gsize)writer->stage->code_count);
}

void scope_close(Writer *writer, bool *outer)
{
    memcpy(writer->known, outer, (size_t)writer->stage->code_count);
    g_free(outer);
    line(writer, "}");
}

bool value_is_vector(const Writer *writer, int value)
{
    return writer->lanes > 1 && writer->varies[value] >> writer->x & 1;
}

const char *value_text(Writer *writer, int value, bool vector)
{
    if (!vector || writer->lanes == 1 || value_is_vector(writer, value))
        return text(writer, "v%d", value);
    return text(writer, "(%s)(v%d)", lanes_type(writer->stage->code[value].type, writer->lanes), value);
}

const char *x_lanes(Writer *writer)
{
    if (writer->lanes == 1 || writer->layout == LANES_SPREAD)
        return "x";
    const char *items[MOST_LANES];
    for (int lane = 0; lane < writer->lanes; lane++)
        items[lane] = text(writer, "%d", lane);
    return text(writer, "(x + %s)", vector_of(writer, writer->index, items, writer->lanes));
}

static const char *expression(Writer *writer, int value)
{
    const Instr *instr = &writer->stage->code[value];
    if (instr->op == OP_LOAD)
        return load_text(writer, instr);
    if (instr->op != OP_INDEX)
        return operator_text(writer, value);
    int loop = writer->loop_of[instr->axis];
    if (loop < 0)
        return "0";
    const char *index = loop == writer->x ? x_lanes(writer) : loop_name(writer, loop);
    return text(writer, "convert_%s(%s)",
                lanes_type(instr->type, value_is_vector(writer, value) ? writer->lanes : 1), index);
}

void values_write(Writer *writer, const int *wanted, int count, unsigned except)
{
    const Stage *stage = writer->stage;
    g_autofree bool *needed = g_new0(bool, stage->code_count);
    g_autofree const char **supplied = g_new0(const char *, stage->code_count);
    for (int i = 0; i < count; i++)
        needed[wanted[i]] = true;
    for (int value = stage->code_count; value-- > 0;) {
        needed[value] = needed[value] && !writer->known[value];
        if (needed[value] && writer->supply)
            supplied[value] = writer->supply(writer, value);
        int inputs[MAX_RANK];
        for (int i = needed[value] && !supplied[value] ? instr_inputs(stage, &stage->code[value], inputs) : 0;
             i-- > 0;)
            needed[inputs[i]] = true;
    }
    for (int value = 0; value < stage->code_count; value++) {
        if (!needed[value] || writer->varies[value] & except || stage->code[value].op == OP_PACK)
            continue;
        const char *type =
            lanes_type(stage->code[value].type, value_is_vector(writer, value) ? writer->lanes : 1);
        line(writer, "const %s v%d = %s;", type, value,
             supplied[value] ? supplied[value] : expression(writer, value));
        writer->known[value] = true;
    }
}
