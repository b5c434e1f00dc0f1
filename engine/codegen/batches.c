/* Where a GPU has few work-items, each must have many loads in flight. So it takes its turns in batches, and
 * loads for a whole batch first. */
#include "codegen/prefetch.h"
#include "codegen/sequence.h"
#include "schedule/cost.h"

enum {
    LOADS_IN_FLIGHT = 64,
    CACHED_BYTES = 48 << 20, /* fewer may still be in the GPU's cache, and then a prefetch only costs */
};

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
        needed[stage->code[sequence_variable(sequence, i)].args[1]] = true;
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

const char *sequence_write_batches(const Sequence *sequence)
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
        sequence_enter(sequence);
        emit_index(writer, text(writer, "v%d", sequence->counter), "batch + turn");
        values_write(writer, values, loading ? (int)loads->len : 0, 0);
        if (loading && stage_bytes(writer->at.nest.stage, NULL) > CACHED_BYTES)
            loads_prefetch_turn(writer, sequence->counter, 2 * turns);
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
            sequence_write_turn(sequence);
        emit_end(writer);
        /* Otherwise NVIDIA's compiler moves each load down to its use, to save registers. */
        if (loading)
            emit_do(writer, "mem_fence(CLK_GLOBAL_MEM_FENCE)");
    }
    emit_end(writer);
    return end;
}
