/* A GPU's quotients and square roots. Its compiler gives each a branch for extreme values, across
 * which nothing moves, not even a load; and it finds a shared divisor's reciprocal again each time. So
 * several take the short way together, and one branch does them all again if any was extreme. */
#include "codegen/writer.h"

static bool is_root(const Instr *instr)
{
    return instr->op == OP_CALL && g_str_equal(instr->name, "sqrt");
}

/* The compiler works these out. */
static bool is_constant(const Writer *writer, int value, int depth)
{
    const Instr *instr = instr_at(writer, value);
    bool constant = instr->op == OP_CONST || (depth > 0 && instr->op >= OP_CAST && instr->op <= OP_CALL);
    for (int i = 0; constant && i < instr->arg_count; i++)
        constant = is_constant(writer, instr->args[i], depth - 1);
    return constant;
}

bool value_is_quotient(const Writer *writer, int value)
{
    const Instr *instr = instr_at(writer, value);
    return !writer->target->cpu && writer->target->exact_divide && !writer->schedule->plain &&
           (instr->type == SCALAR_FLOAT || instr->type == SCALAR_DOUBLE) &&
           (instr->op == OP_DIV || is_root(instr)) && !is_constant(writer, value, 6);
}

static const char *argument(Writer *writer, int value, int lane)
{
    const char *name = value_text(writer, value, false);
    return value_is_vector(writer, value) ? lane_of(writer, name, lane) : name;
}

static const char *quick_lane(Writer *writer, const Instr *instr, int lane, const char *sure)
{
    const char *type = scalar_name(instr->type), *a = argument(writer, instr->args[0], lane);
    return define(writer, type,
                  is_root(instr) ? text(writer, "%s_root(%s, &%s)", type, a, sure)
                                 : text(writer, "%s_quotient(%s, %s, &%s)", type, a,
                                        argument(writer, instr->args[1], lane), sure));
}

void quotients_write(Writer *writer, const int *values, int count)
{
    const char *sure = writer->at.sure ? writer->at.sure : variable(writer, "bool", "true");
    for (const int *value = values; value < values + count; value++) {
        const Instr *instr = instr_at(writer, *value);
        int lanes = value_is_vector(writer, *value) ? writer->at.lanes : 1;
        const char *items[OPENCL_LANES];
        for (int lane = 0; lane < lanes; lane++)
            items[lane] = lanes > 1 && writer->at.idle_lanes >> lane & 1
                              ? literal_text(writer, instr->type, number_int(0))
                              : quick_lane(writer, instr, lane, sure);
        emit_variable(writer, value_type(writer, *value), value_text(writer, *value, false),
                      vector_of(writer, instr->type, items, lanes));
        writer->at.known[*value] = true;
    }
    if (writer->at.sure)
        return;
    emit_if(writer, "!%s", sure);
    for (const int *value = values; value < values + count; value++)
        emit_set(writer, value_text(writer, *value, false), "%s", operator_text(writer, *value));
    emit_end(writer);
}
