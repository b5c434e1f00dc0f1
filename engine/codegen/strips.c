/* A CPU's loop that goes down the rows of a large array. The loop runs outside a strip of vectors, so that
 * each turn reads a long run of memory. Its variables, and what it takes from outside, are arrays with a
 * place for each vector j. */
#include "codegen/prefetch.h"
#include "codegen/sequence.h"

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
        needed[i < count ? stored[i] : stage->code[sequence_variable(sequence, (guint)(i - count))].args[1]] =
            true;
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
    sequence_start(sequence);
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
        Sequence sequence = sequence_gather(writer, first, waiting, 0);
        sequence.element = "[j]";
        sequence_declare(&sequence, size);
        keep_invariants(&sequence, size, from, to);
        sequence_open(&sequence, NULL);
        sequence_prepare(&sequence, 1U << writer->at.nest.x);
        open_vectors(writer, from, to);
        sequence_write_turn(&sequence);
        loads_prefetch_turn(writer, sequence.counter, 1);
        emit_end(writer);
        emit_end(writer);
        for (int value = first; value < stage->code_count; value++) {
            if (!sequence.ends[value])
                continue;
            waiting[value] = false;
            kept[value] = sequence_name(
                &sequence, stage->code[value].op == OP_RESULT ? stage->code[value].args[0] : value);
        }
    }
    open_vectors(writer, from, to);
    stores_write(writer, (Stores){0});
    emit_end(writer);
    writer->supply = NULL;
}
