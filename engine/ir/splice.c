#include "ir/splice.h"

#include "ir/linear.h"
#include "ir/queries.h"

static Term *index_of(Code *code, const Splice *splice, int axis)
{
    return splice->indices ? splice->indices[axis] : term_axis(code, axis);
}

const Read *splice_access(Code *code, const Splice *splice, const Access *access)
{
    Read read = {access->region};
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        Term *position = at->value < 0 ? NULL : splice->terms[at->value];
        if (at->axis >= 0 && at->scale != 0)
            position = term_sum(code, position, at->scale, index_of(code, splice, at->axis));
        read_subscript(code, &read, axis, position ? position : term_size(code, 0), at->offset, at->border);
    }
    return read_intern(code, &read);
}

int64_t counter_turns(const Term *counter)
{
    Linear span = {0};
    bool known = linear_add(&span, 1, counter->args[1]) && linear_add(&span, -1, counter->args[0]);
    return known && span.count == 0 ? MAX(span.constant, 0) : -1;
}

static void copy(Code *code, Splice *splice, int value);

/* The instructions that make up one turn of the loop that `end` ends, apart from its counter and states. */
static bool *find_body(const Stage *stage, int end, bool stores)
{
    bool *body = g_new0(bool, stage->code_count);
    int counter = loop_counter(stage, end), inputs[MAX_RANK];
    unsigned inner = ~0U << stage->code[counter].axis;
    body[stage->code[end].args[1]] = true;
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        if (stores && store->during == end) {
            body[store->value] = true;
            access_mark_values(&stage->writes[store->write], body);
        }
    }
    for (int value = stores ? stage->code_count : end; value-- > 0;) {
        const Instr *instr = &stage->code[value];
        bool own = value == counter || (instr->op == OP_STATE && instr->args[0] == counter);
        body[value] = body[value] && instr->loops & inner && !own;
        for (int i = body[value] ? instr_inputs(stage, instr, inputs) : 0; i-- > 0;)
            body[inputs[i]] = true;
    }
    return body;
}

/* One more term of a sum that may be contracted. If it is no product yet, it may become one when a load is
 * inlined. */
static Term *accumulate(Code *code, Term *total, Term *value)
{
    if (value->op == OP_MUL)
        return term_intern(code, &(Term){OP_CALL,
                                         value->type,
                                         {value->args[0], value->args[1], total},
                                         .summing = true,
                                         .name = "fma"});
    return term_intern(code, &(Term){OP_ADD, value->type, {total, value}, .summing = value->op == OP_LOAD});
}

static Term *fold_step(Code *code, const Splice *splice, Op op, Term *total, Term *value)
{
    if (total && splice->contracts && op == OP_FOLD_SUM && scalar_is_float(value->type))
        return accumulate(code, total, value);

    return total ? term_binary(code, fold_operation(op), total, value) : value;
}

/* Writes out `turns` turns, from the one at `first`. Their `stores` need all the code to have been copied. */
static Term *unroll(Code *code, Splice *splice, int end, Term *first, int64_t turns, bool stores)
{
    const Stage *stage = splice->stage;
    const Instr *all = stage->code, *instr = &all[end];
    g_autofree bool *body = find_body(stage, end, stores);
    /* The copy is not the last word on the loop: another result may follow, with a body that overlaps. */
    Splice turn = *splice;
    Term **terms = turn.terms = ARENA_COPY(code->arena, Term *, splice->terms, stage->code_count),
         *total = NULL, *held = NULL;
    int counter = loop_counter(stage, end), last = instr->op == OP_RESULT ? instr->args[1] : 0;

    for (int64_t at = 0; at <= turns; at++) {
        for (int u = last; u; u = all[u].args[2])
            terms[u] = terms[at == 0 ? all[all[u].args[0]].args[1] : all[u].args[1]];
        for (int u = last; u; u = all[u].args[2])
            terms[all[u].args[0]] = terms[u];
        if (at == turns)
            break;
        terms[counter] = term_cast(
            code,
            term_plus(code, first->known ? NULL : first, at + (first->known ? (int64_t)first->least : 0)),
            all[counter].type);
        for (int value = 0; value < (stores ? stage->code_count : end); value++)
            if (body[value] && !(all[value].op == OP_UPDATE && all[all[value].args[0]].args[0] == counter))
                copy(code, &turn, value);
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
            if (stores && store->during == end)
                code_store(code, splice_access(code, &turn, &stage->writes[store->write]), store->offset,
                           terms[store->value], NULL);
        /* An extreme of floats waits long for the one before, so those are taken in pairs. */
        Term *each = last ? NULL : terms[instr->args[1]];
        if (each && instr->op != OP_FOLD_SUM && scalar_is_float(each->type) && at % 2 == 0 && at + 1 < turns)
            held = each;
        else if (each)
            total = fold_step(code, splice, instr->op, total,
                              fold_step(code, splice, instr->op, g_steal_pointer(&held), each));
    }
    if (last)
        return terms[instr->args[0]];

    return total ? total : term_const(code, instr->type, fold_start(instr->op));
}

/* Copies of a long loop would compete for the registers that its register tile needs. */
static bool holds_long_loop(const Splice *splice, int end)
{
    const Stage *stage = splice->stage;
    int counter = loop_counter(stage, end);
    for (const Instr *instr = stage->code + counter; instr < stage->code + end; instr++)
        if (op_ends_loop(instr->op) && instr->loops >> stage->code[counter].axis & 1 &&
            stage->code[loop_counter(stage, (int)(instr - stage->code))].turns >
                (splice->stride ? 0 : splice->unrolled) &&
            stage->code[counter].turns > 1)
            return true;
    return false;
}

static Term *copy_loop(Code *code, Splice *splice, int value, Term *a, Term *b, Term *c)
{
    const Instr *instr = &splice->stage->code[value];
    if (instr->op == OP_COUNTER)
        return term_counter(code, splice->first_loop + instr->axis, a, b);
    if (instr->op == OP_STATE)
        return term_state(code, a, b);
    if (instr->op == OP_UPDATE)
        return term_update(code, a, b, c);
    int64_t turns = counter_turns(instr->op == OP_RESULT ? a->args[0] : a);
    if (turns >= 0 && turns <= splice->unrolled &&
        (splice->sweeps || !stage_stores_in_loops(splice->stage)) && !holds_long_loop(splice, value))
        return unroll(code, splice, value, (instr->op == OP_RESULT ? a->args[0] : a)->args[0], turns, false);
    if (instr->op == OP_FOLD_SUM && splice->stride > 1 && turns > splice->stride &&
        turns % splice->stride == 0 && !holds_long_loop(splice, value)) {
        Term *strides =
            term_counter(code, a->axis, term_size(code, 0), term_size(code, turns / splice->stride));
        Term *first = term_sum(code, a->args[0]->literal && a->args[0]->least == 0 ? NULL : a->args[0],
                               splice->stride, strides);
        return term_fold(code, OP_FOLD_SUM, strides,
                         unroll(code, splice, value, first, splice->stride, false));
    }
    return instr->op == OP_RESULT ? term_result(code, a, b) : term_fold(code, instr->op, a, b);
}

Term *splice_instr(Code *code, Splice *splice, int value, const Read *read)
{
    const Instr *instr = &splice->stage->code[value];
    Term *args[3] = {0};
    for (int i = 0; i < instr->arg_count; i++)
        args[i] = splice->terms[instr->args[i]];
    if (instr->op >= OP_COUNTER && instr->op <= OP_RESULT)
        return copy_loop(code, splice, value, args[0], args[1], args[2]);
    if (instr->op == OP_ADD && instr->summing)
        return accumulate(code, args[0], args[1]);
    int64_t exponent; /* a loop that has been written out leaves whole ones */
    if (instr->op == OP_CALL && g_str_equal(instr->name, "pow") && args[1]->literal &&
        number_whole(args[1]->value.number, &exponent) && exponent >= 0 && exponent <= UNROLLED_POWER)
        return term_power(code, instr->type, args[0], (uint64_t)exponent);
    switch (instr->op) {
    case OP_CONST: return term_const(code, instr->type, instr->value.number);
    case OP_UNIFORM: return term_host(code, instr->name, instr->value, type_of(instr->type));
    case OP_INDEX: return term_cast(code, index_of(code, splice, instr->axis), instr->type);
    case OP_LOAD: return term_load(code, read, (Part){instr->type, (size_t)instr->offset});
    case OP_CAST: return term_cast(code, args[0], instr->type);
    case OP_CALL:
        return term_intern(code, &(Term){OP_CALL,
                                         instr->type,
                                         {args[0], args[1], args[2]},
                                         .summing = instr->summing,
                                         .name = instr->name});
    case OP_SHIFT:
        return term_shift(code, args[0], index_of(code, splice, instr->axis)->axis, instr->offset,
                          instr->border);
    default: return term_op(code, instr->op, instr->type, args[0], args[1], args[2]);
    }
}

static void copy(Code *code, Splice *splice, int value)
{
    const Instr *instr = &splice->stage->code[value];
    const Read *read =
        instr->op == OP_LOAD ? splice_access(code, splice, &splice->stage->reads[instr->read]) : NULL;
    Term *term = splice->replace ? splice->replace(code, splice, value, read) : NULL;
    splice->terms[value] = term ? term : splice_instr(code, splice, value, read);
}

void splice_in_step(Code *code, Splice *splices, int count)
{
    const Stage *stage = splices->stage;
    for (Splice *splice = splices; splice < splices + count; splice++) {
        for (int axis = 0; splice->indices && axis < stage->domain.rank; axis++)
            splice->first_loop = MAX(splice->first_loop, g_bit_nth_msf(splice->indices[axis]->loops, -1) + 1);
        splice->terms = ARENA_NEW(code->arena, Term *, stage->code_count);
    }
    for (int value = 0; value < stage->code_count; value++)
        for (Splice *splice = splices; splice < splices + count; splice++)
            if (!splice->wanted || splice->wanted[value])
                copy(code, splice, value);
}

Term **splice_code(Code *code, Splice *splice)
{
    splice_in_step(code, splice, 1);
    return splice->terms;
}

void splice_store(Code *code, const Splice *splice, const Store *store)
{
    code_store(code, splice_access(code, splice, &splice->stage->writes[store->write]), store->offset,
               splice->terms[store->value], store->during ? splice->terms[store->during]->args[1] : NULL);
}

void splice_stage(Code *code, Splice *splice)
{
    const Stage *stage = splice->stage;
    splice_code(code, splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        if (!splice->sweeps || !store->during) {
            splice_store(code, splice, store);
            continue;
        }
        const Store *first = stage->stores;
        while (first->during != store->during)
            first++;
        if (first == store) {
            Term *counter = splice->terms[loop_counter(stage, store->during)];
            unroll(code, splice, store->during, counter->args[0], counter_turns(counter), true);
        }
    }
}

bool write_invert(Code *code, const Stage *stage, const Access *write, Term *const *positions, Term **indices)
{
    unsigned found = 0;
    for (int axis = 0; axis < write->region.buffer->shape.rank; axis++) {
        const Subscript *at = &write->at[axis];
        if (at->value >= 0 || (at->axis >= 0 && (at->scale != 1 || found >> at->axis & 1)))
            return false;
        found |= at->axis < 0 ? 0 : 1U << at->axis;
        if (code && at->axis >= 0)
            indices[at->axis] = term_plus(code, positions[axis], -write->region.box[axis].lo - at->offset);
    }
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        if (!(found >> axis & 1) && stage->domain.dims[axis] > 1)
            return false;
        if (code && !(found >> axis & 1))
            indices[axis] = term_size(code, 0);
    }
    return !write->region.moves;
}

Term *splice_stored(const Splice *splice, const Access *write, int offset)
{
    const Stage *stage = splice->stage;
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (&stage->writes[store->write] == write && store->offset == offset)
            return splice->terms[store->value];
    return NULL;
}

Stage *splice_alone(Arena *arena, Splice splice)
{
    g_auto(Code) code;
    code_begin(&code, &splice.stage->domain);
    code.reduced = splice.stage->reduced;
    code.overruns = splice.overruns;
    splice_stage(&code, &splice);
    return code_build(&code, arena);
}

Stage *stage_without(Arena *arena, const Stage *stage, const Buffer *buffer)
{
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    code.reduced = stage->reduced;
    Splice splice = {stage};
    splice_code(&code, &splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (stage->writes[store->write].region.buffer != buffer)
            splice_store(&code, &splice, store);
    return code.stores->len ? code_build(&code, arena) : NULL;
}

void code_begin_with_first_axis(Code *code, const Stage *stage, int64_t extent, Term *indices[MAX_RANK])
{
    Shape domain = {stage->domain.rank + 1, {extent}};
    for (int axis = 0; axis < stage->domain.rank; axis++)
        domain.dims[axis + 1] = stage->domain.dims[axis];
    code_begin(code, &domain);
    code->reduced = stage->reduced << 1;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        indices[axis] = term_axis(code, axis + 1);
}

Stage *stage_unroll_axes(Arena *arena, const Stage *stage, unsigned axes)
{
    enum { FEW_COPIES = 4 };
    Shape domain = {0};
    unsigned reduced = 0;
    int64_t copies = 1;
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        if (axes >> axis & 1) {
            copies *= stage->domain.dims[axis];
            continue;
        }
        reduced |= (stage->reduced >> axis & 1) << domain.rank;
        domain.dims[domain.rank++] = stage->domain.dims[axis];
    }
    g_auto(Code) code;
    code_begin(&code, &domain);
    code.reduced = reduced;
    Splice *splices = ARENA_NEW(code.arena, Splice, copies);
    for (int64_t copy = 0; copy < copies; copy++) {
        Term **indices = ARENA_NEW(code.arena, Term *, MAX_RANK);
        int64_t rest = copy;
        for (int axis = stage->domain.rank, kept = domain.rank; axis-- > 0;) {
            indices[axis] = axes >> axis & 1 ? term_size(&code, rest % stage->domain.dims[axis])
                                             : term_axis(&code, --kept);
            rest /= axes >> axis & 1 ? stage->domain.dims[axis] : 1;
        }
        splices[copy] = (Splice){stage, indices};
    }
    /* In step, a few copies use what they share at once, and so need not keep all of it. */
    bool in_step = copies > 0 && copies <= FEW_COPIES;
    if (in_step)
        splice_in_step(&code, splices, (int)copies);
    for (Splice *splice = splices; splice < splices + copies; splice++) {
        if (!in_step)
            splice_code(&code, splice);
        for (int i = 0; i < stage->store_count; i++)
            splice_store(&code, splice, &stage->stores[i]);
    }
    return code_build(&code, arena);
}

Stage *stage_squeeze(Arena *arena, Stage *stage)
{
    unsigned single = 0;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        single |= (unsigned)(stage->domain.dims[axis] == 1) << axis;
    return single ? stage_unroll_axes(arena, stage, single) : stage;
}

void code_copy(Code *code, const Read *from, const Read *to)
{
    for (int i = 0; i < type_part_count(to->region.buffer->type); i++) {
        Part part = type_part(to->region.buffer->type, i);
        code_store(code, to, (int)part.offset, term_load(code, from, part), NULL);
    }
}

Stage *stage_copying(Arena *arena, const Region *from, const Region *to)
{
    Shape domain = box_shape(to);
    g_auto(Code) code;
    code_begin(&code, &domain);
    code_copy(&code, code_access(&code, from, NULL, NULL), code_access(&code, to, NULL, NULL));
    return code_build(&code, arena);
}
