#include "codegen/accumulate.h"

#include <math.h>

static Op op_of(const Writer *writer, int reduction)
{
    return instr_at(writer, reduction)->op;
}

static bool seeks_greatest(const Writer *writer, int reduction)
{
    return op_of(writer, reduction) == OP_REDUCE_MAX || op_of(writer, reduction) == OP_REDUCE_ARGMAX;
}

int *reductions_of(const Writer *writer, int phase, int *count)
{
    int most, *found = stage_phases(writer->at.nest.stage, &most);
    *count = 0;
    for (int value = 0; value < writer->at.nest.stage->code_count; value++)
        if (found[value] == phase && op_reduces(op_of(writer, value)))
            found[(*count)++] = value;
    return found;
}

const char *total_value(Writer *writer, int reduction, Total total)
{
    return text(writer, "%s%d%s", total.stem, reduction, total.subscript ? total.subscript : "");
}

const char *total_place(Writer *writer, int reduction, Total total)
{
    return text(writer, "at_%s", total_value(writer, reduction, total));
}

Scalar total_type(const Writer *writer, int reduction)
{
    return writer->at.nest.stage->code[instr_at(writer, reduction)->args[0]].type;
}

void total_declare(Writer *writer, int reduction, Total total, const char *space)
{
    emit_variable(writer, text(writer, "%s%s", space, lanes_type(total_type(writer, reduction), total.lanes)),
                  total_value(writer, reduction, total), NULL);
    if (op_finds_place(op_of(writer, reduction)))
        emit_variable(writer, text(writer, "%s%s", space, lanes_type(writer->index, total.lanes)),
                      total_place(writer, reduction, total), NULL);
}

void total_reset(Writer *writer, int reduction, Total total, const char *first)
{
    Scalar type = total_type(writer, reduction);
    double start = op_of(writer, reduction) == OP_REDUCE_SUM ? 0
                   : seeks_greatest(writer, reduction)       ? -INFINITY
                                                             : INFINITY;
    emit_set(writer, total_value(writer, reduction, total), "%s",
             literal_text(writer, type, number_float(start)));
    if (op_finds_place(op_of(writer, reduction)))
        emit_set(writer, total_place(writer, reduction, total), "%s", first);
}

/* `place` is NULL where there is none; `ordered` says that it comes after the total's own. */
static void take(Writer *writer, int reduction, Total total, const char *value, const char *place,
                 bool ordered)
{
    Scalar type = total_type(writer, reduction);
    const char *held = total_value(writer, reduction, total),
               *held_place = total_place(writer, reduction, total);
    bool greatest = seeks_greatest(writer, reduction);
    if (!op_finds_place(op_of(writer, reduction))) {
        emit_set(writer, held, "%s",
                 op_of(writer, reduction) == OP_REDUCE_SUM
                     ? sum_text(writer, type, total.lanes, held, value)
                     : extreme_text(writer, greatest, type, total.lanes, held, value));
        return;
    }
    /* As in NumPy, the first NaN is the extreme. */
    const char *form =
        scalar_is_float(type) ? "(!(%1$s %3$c= %2$s) & (%2$s == %2$s))" : "(!(%1$s %3$c= %2$s))";
    const char *wins = text(writer, form, value, held, greatest ? '<' : '>');
    if (!ordered) {
        const char *earlier =
            mask_text(writer, text(writer, "%s < %s", place, held_place), writer->index, type, total.lanes);
        wins = text(writer, "%s | ((!%s) & %s)", wins, text(writer, form, held, value, greatest ? '<' : '>'),
                    earlier);
    }
    Scalar mask = total.lanes == 1
                      ? SCALAR_INT
                      : scalar_integer(type == SCALAR_HALF ? sizeof(float) : scalar_size(type), true);
    wins = define(writer, lanes_type(mask, total.lanes), wins);
    emit_set(writer, held_place, "%s ? %s : %s", mask_text(writer, wins, type, writer->index, total.lanes),
             place, held_place);
    emit_set(writer, held, "%s", extreme_text(writer, greatest, type, total.lanes, held, value));
}

void total_add(Writer *writer, int reduction, Total total, const char *place)
{
    int argument = instr_at(writer, reduction)->args[0];
    values_write(writer, &argument, 1, 0);
    if (op_of(writer, reduction) == OP_REDUCE_SUM) {
        const char *held = total_value(writer, reduction, total);
        emit_set(writer, held, "%s", accumulation_text(writer, argument, total.lanes, held));
        return;
    }
    take(writer, reduction, total, value_text(writer, argument, total.lanes > 1),
         text(writer, "(%s)(%s)", lanes_type(writer->index, total.lanes), place), true);
}

void total_merge(Writer *writer, int reduction, Total into, Total from)
{
    take(writer, reduction, into, total_value(writer, reduction, from), total_place(writer, reduction, from),
         false);
}

void total_copy(Writer *writer, int reduction, Total to, Total from)
{
    emit_set(writer, total_value(writer, reduction, to), "%s", total_value(writer, reduction, from));
    if (op_finds_place(op_of(writer, reduction)))
        emit_set(writer, total_place(writer, reduction, to), "%s", total_place(writer, reduction, from));
}

void total_fold(Writer *writer, int reduction, Total into, Total from)
{
    while (from.lanes > 1) {
        Total half = {text(writer, "half%d_", writer->temporaries++), NULL, from.lanes / 2};
        total_declare(writer, reduction, half, "");
        total_copy(writer, reduction, half, (Total){from.stem, ".lo", half.lanes});
        total_merge(writer, reduction, half, (Total){from.stem, ".hi", half.lanes});
        from = half;
    }
    total_merge(writer, reduction, into, from);
}

void total_finish(Writer *writer, int reduction, Total total)
{
    const char *type = lanes_type(instr_at(writer, reduction)->type, total.lanes);
    bool place = op_finds_place(op_of(writer, reduction));
    emit_let(writer, type, text(writer, "v%d", reduction), "convert_%s(%s)", type,
             (place ? total_place : total_value)(writer, reduction, total));
    writer->at.known[reduction] = true;
}
