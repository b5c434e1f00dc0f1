/* A loop whose bounds differ from point to point keeps a stage scalar. Where a short loop of one length holds
 * all those turns, that one runs instead, and skips the others. */
#include "ir/linear.h"
#include "ir/splice.h"
#include "opt/passes.h"

/* The most turns of a window that is cut off at the edges, and of one whose size is data. */
enum { LONGEST_WINDOW = 1 << 10, LONGEST_VARYING = 16 };

typedef struct {
    bool cpu;
    Term **counters; /* by instruction: the counter from 0 that runs in place of one, or NULL */
} Evening;

/* A bound without one side of its `min` or `max`; or as it is. */
static Term *loosened(Code *code, Term *bound, Op op, int side)
{
    Linear line = {0};
    if (!linear_add(&line, 1, bound) || line.count != 1 || line.scales[0] != 1 || line.terms[0]->op != op)
        return bound;
    return term_plus(code, line.terms[0]->args[side], line.constant);
}

/* The turns of a loop from *first that holds those from `from` to `to` at every point; or 0. */
static int64_t turns_around(Code *code, bool cpu, Term *from, Term *to, Term **first)
{
    for (int sides = 0; sides < 4; sides++) {
        Linear length = {0};
        *first = loosened(code, from, OP_MAX, sides / 2);
        if (!(*first)->known && linear_add(&length, 1, loosened(code, to, OP_MIN, sides % 2)) &&
            linear_add(&length, -1, *first) && length.count == 0 && length.constant > 0 &&
            length.constant <= LONGEST_WINDOW)
            return length.constant;
    }
    /* A GPU's lanes skip the turns that they do not need. */
    if (!cpu || to->most <= from->least || to->most - from->least > LONGEST_VARYING)
        return 0;
    *first = term_size(code, (int64_t)from->least);
    return (int64_t)(to->most - from->least);
}

static Term *skip_turns(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Evening *evening = splice->data;
    const Instr *all = splice->stage->code, *instr = &all[value];
    Term *const *terms = splice->terms;
    if (instr->op == OP_COUNTER) {
        Term *from = terms[instr->args[0]], *to = terms[instr->args[1]], *first;
        int64_t turns = from->known && to->known ? 0 : turns_around(code, evening->cpu, from, to, &first);
        if (turns == 0)
            return NULL;
        evening->counters[value] =
            term_counter(code, instr->axis, term_size(code, 0), term_size(code, turns));
        return term_cast(code, term_sum(code, first, 1, evening->counters[value]), instr->type);
    }
    bool updates = instr->op == OP_UPDATE;
    int counter = updates ? all[instr->args[0]].args[0] : instr->args[0];
    if (!(op_folds(instr->op) || updates || instr->op == OP_STATE) || !evening->counters[counter])
        return NULL;
    if (instr->op == OP_STATE)
        return term_state(code, evening->counters[counter], terms[instr->args[1]]);
    Term *wanted =
        term_binary(code, OP_AND, term_binary(code, OP_LE, terms[all[counter].args[0]], terms[counter]),
                    term_binary(code, OP_LT, terms[counter], terms[all[counter].args[1]]));
    Term *otherwise = updates ? terms[instr->args[0]] : term_const(code, instr->type, fold_start(instr->op));
    Term *each = term_select(code, wanted, terms[instr->args[1]], otherwise);
    return updates ? term_update(code, otherwise, each, instr->arg_count > 2 ? terms[instr->args[2]] : NULL)
                   : term_fold(code, instr->op, evening->counters[counter], each);
}

/* The stage with every read in a loop held to what it reaches now, whatever the turns; NULL if one cannot be.
 */
static const Stage *with_safe_reads(Arena *arena, const Stage *stage)
{
    Stage *safe = ARENA_COPY(arena, Stage, stage, 1);
    safe->reads = ARENA_COPY(arena, Access, stage->reads, stage->read_count);
    for (Access *read = safe->reads; read < safe->reads + safe->read_count; read++) {
        int rank = read->region.buffer->shape.rank;
        Span *box = ARENA_COPY(arena, Span, read->region.box, rank);
        read->at = ARENA_COPY(arena, Subscript, read->at, rank);
        read->region.box = box;
        for (int axis = 0; axis < rank; axis++) {
            Subscript *at = &read->at[axis];
            if (at->value < 0 || !stage->code[at->value].loops)
                continue;
            Span reach =
                read->region.moves && read->region.moves[axis] ? box[axis] : read->region.reach[axis];
            if (reach.hi <= reach.lo ||
                (at->border != BORDER_NONE && (reach.lo != box[axis].lo || reach.hi != box[axis].hi)))
                return NULL;
            at->offset -= reach.lo - box[axis].lo;
            at->border = at->border == BORDER_NONE ? BORDER_CLAMP : at->border;
            box[axis] = reach;
        }
    }
    return safe;
}

static void rewrite(Pipeline *pipeline, Scope *scope, Task *task)
{
    g_ptr_array_add(scope->tasks, task);
    const Stage *stage = task_open_stage(task);
    if (!stage || !stage_has_uneven_loops(stage) || stage_stores_in_loops(stage))
        return;
    const Stage *safe = with_safe_reads(pipeline->arena, stage);
    g_autofree Term **counters = g_new0(Term *, stage->code_count);
    Evening evening = {pipeline->target->cpu, counters};
    Stage *even =
        safe ? splice_alone(pipeline->arena, (Splice){safe, .replace = skip_turns, .data = &evening}) : NULL;
    if (even && !stage_has_uneven_loops(even))
        task->stage = even;
}

void pass_even_loops(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, rewrite);
}
