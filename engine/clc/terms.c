#include "clc/terms.h"

#include <string.h>

void term_writer_start(TermWriter *writer, Arena *arena)
{
    for (Scalar type = 0; type < SCALAR_COUNT; type++)
        writer->terms[type] = arena_table(arena, NULL, NULL);
    writer->needed = arena_table(arena, NULL, NULL);
    writer->loops = arena_table(arena, NULL, NULL);
    writer->updates = arena_table(arena, NULL, NULL);
}

static void object(TermWriter *writer, const char *reason, const Ast *where)
{
    if (!writer->objection.reason)
        writer->objection = (Objection){reason, where};
}

Shape domain_shape_for(const Domain *domain, Sym *sym)
{
    Shape shape = domain->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = sym->depends & ON_FIRST_AXIS << axis ? shape.dims[axis] : 1;
    return shape;
}

/* A work-item that sums a row and then scales it has become a point for each element of the row. */
static bool is_repeated(const TermWriter *writer, Sym *sym)
{
    enum { FEW_POINTS = 4 };
    if (sym->kind != SYM_RESULT || (sym->depends & on_loops_from(0)))
        return false;
    Shape own = domain_shape_for(writer->domain, sym);
    return shape_count(&writer->domain->shape) / shape_count(&own) >= FEW_POINTS;
}

static void announce_result(TermWriter *writer, const SymLoop *loop, int index)
{
    g_hash_table_insert(writer->loops, (void *)loop->counter, (void *)loop);
    for (int i = 0; i < loop->carry_count; i++)
        g_hash_table_insert(writer->loops, (void *)loop->carries[i].state, (void *)loop);
    term_writer_announce(writer, loop->turns);
    term_writer_announce(writer, loop->carries[index].state);
}

void term_writer_announce(TermWriter *writer, Sym *sym)
{
    if (!g_hash_table_add(writer->needed, (void *)sym) || is_repeated(writer, sym))
        return;
    const SymLoop *loop = g_hash_table_lookup(writer->loops, sym);
    if (sym->kind == SYM_OPAQUE)
        object(writer, sym->name, sym->data);
    else if (sym->kind == SYM_POINTER)
        object(writer, "it takes a pointer for a number", NULL);
    else if (sym->kind == SYM_RESULT)
        announce_result(writer, sym->data, sym->index);
    else if (!loop && (sym->kind == SYM_STATE || (sym->kind == SYM_VARIABLE && !(sym->depends & ON_IDS))))
        object(writer, "what it stores in each turn of a loop depends on the turn before", NULL);
    for (int i = 0; loop && i < loop->carry_count; i++) {
        if (loop->carries[i].state == sym) {
            term_writer_announce(writer, loop->carries[i].start);
            term_writer_announce(writer, loop->carries[i].next);
        }
    }
    for (int i = 0; i < (sym->kind == SYM_LOAD ? 1 : 3) && sym->args[i]; i++)
        term_writer_announce(writer, sym->args[i]);
    for (int i = 0; i < sym->addend_count; i++)
        term_writer_announce(writer, sym->addends[i].atom);
}

static Term *write_integer(TermWriter *writer, Wide value, Scalar type, bool from_host)
{
    uint64_t bits = (uint64_t)value;
    Number number = number_load(type, &bits);
    return from_host ? term_host(writer->code, "value", (Quantity){number}, type_of(type))
                     : term_const(writer->code, type, number);
}

static Term *write_sum(TermWriter *writer, Sym *sum, Scalar type)
{
    enum { LITERAL_FACTOR = 64 };
    Code *code = writer->code;
    Term *total = NULL;
    for (int sign = 1; sign >= -1; sign -= 2) {
        for (const Addend *addend = sum->addends; addend < sum->addends + sum->addend_count; addend++) {
            int64_t size = sign * addend->factor;
            if (size < 0)
                continue;
            Term *term = term_write(writer, addend->atom, type);
            bool may_be_size = size > LITERAL_FACTOR && (size & (size - 1));
            term = size == 1 ? term
                             : term_op(code, OP_MUL, type, term,
                                       write_integer(writer, size, type, may_be_size), NULL);
            total = total      ? term_op(code, sign > 0 ? OP_ADD : OP_SUB, type, total, term, NULL)
                    : sign > 0 ? term
                               : term_op(code, OP_NEG, type, term, NULL, NULL);
        }
    }
    return sum->constant ? term_op(code, OP_ADD, type, total,
                                   write_integer(writer, sum->constant, type, sum->from_host), NULL)
                         : total;
}

/* The type in which two integers can meet. */
static Scalar meeting_type(Sym *a, Sym *b)
{
    return range_type((Interval){MIN(a->range.least, b->range.least), MAX(a->range.most, b->range.most)});
}

static Term *write_exact(TermWriter *writer, Sym *sym, Scalar type)
{
    Sym *a = sym->args[0], *b = sym->args[1];
    Op op = sym->op;
    bool divides = op == OP_FLOOR_DIV || op == OP_MOD;
    Wide known = b->constant;
    type = op == OP_MUL ? type : meeting_type(a, b);
    /* A divisor is always spelt out, since the compiler then needs no division. */
    if (divides && b->known && known > 0 && !(known & (known - 1))) {
        known = op == OP_MOD ? known - 1 : __builtin_ctzll((uint64_t)known);
        op = op == OP_MOD ? OP_AND : OP_SHR;
    }
    Term *left = term_write(writer, a, type);
    return term_op(
        writer->code, op, type, left,
        divides && b->known ? write_integer(writer, known, type, false) : term_write(writer, b, type), NULL);
}

static Term *write_machine(TermWriter *writer, Sym *sym)
{
    Term *args[3] = {0};
    for (int i = 0; i < 3 && sym->args[i]; i++)
        args[i] =
            term_write(writer, sym->args[i],
                       scalar_is_float(sym->from) && !sym_is_real(sym->args[i]) ? SCALAR_INT : sym->from);
    if (sym->op != OP_CALL)
        return term_op(writer->code, sym->op, sym->type, args[0], args[1], args[2]);
    /* A CPU has no rough functions of its own, and the exact ones are the ones that are vectorised. */
    bool rough = g_str_has_prefix(sym->name, "native_") || g_str_has_prefix(sym->name, "half_");
    const char *name = rough && writer->pipeline->target->cpu ? strchr(sym->name, '_') + 1 : sym->name;
    return term_call(writer->code, name, sym->type, args[0], args[1], args[2]);
}

static Term *write_counter(TermWriter *writer, const SymLoop *loop)
{
    Term *turns =
        term_write(writer, loop->turns, loop->turns->range.most <= G_MAXINT ? SCALAR_INT : SCALAR_LONG);
    return term_counter(writer->code, loop->depth, term_const(writer->code, SCALAR_INT, number_int(0)),
                        turns);
}

static Term *write_variable(TermWriter *writer, Sym *sym)
{
    const SymLoop *loop = g_hash_table_lookup(writer->loops, sym);
    for (int i = 0; loop && i < loop->carry_count; i++)
        if (loop->carries[i].state == sym)
            return term_state(writer->code, write_counter(writer, loop),
                              term_write(writer, loop->carries[i].start, sym->type));
    int axis = 0;
    while (!loop && writer->domain->indices[axis] != sym)
        axis++;
    return loop ? write_counter(writer, loop) : term_axis(writer->code, axis);
}

static Term *write_result(TermWriter *writer, Sym *sym)
{
    const SymLoop *loop = sym->data;
    Term *known = g_hash_table_lookup(writer->updates, loop), *updates = known;
    for (const SymCarry *carry = loop->carries; carry < loop->carries + loop->carry_count && !known;
         carry++) {
        if (g_hash_table_contains(writer->needed, carry->state)) {
            Term *state = term_write(writer, carry->state, carry->state->type);
            updates = term_update(writer->code, state, term_write(writer, carry->next, carry->state->type),
                                  updates);
        }
    }
    g_hash_table_insert(writer->updates, (void *)loop, updates);
    return term_result(writer->code, term_write(writer, loop->carries[sym->index].state, sym->type), updates);
}

static Term *write_table(TermWriter *writer, Sym *sym)
{
    size_t size;
    const void *numbers = g_bytes_get_data((GBytes *)sym->data, &size);
    Region *table = g_hash_table_lookup(writer->terms[sym->type], sym->data);
    if (!table) {
        void *data;
        table = ARENA_NEW(writer->pipeline->arena, Region, 1);
        *table = pipeline_table(writer->pipeline, sym->type, (int64_t)(size / scalar_size(sym->type)), &data);
        memcpy(data, numbers, size);
        g_hash_table_insert(writer->terms[sym->type], (void *)sym->data, table);
    }
    Term *index = term_write(writer, sym->args[0], SCALAR_INT);
    return term_read(writer->code, table, &index, &(Border){BORDER_CLAMP}, (Part){sym->type});
}

static Term *write_element(TermWriter *writer, Sym *sym)
{
    Term *origin[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        origin[axis] = term_size(writer->code, 0);
    return term_read(writer->code, sym->data, origin, NULL, (Part){sym->type});
}

static Term *write_condition(TermWriter *writer, Sym *sym)
{
    Sym *a = sym->args[0], *b = sym->args[1];
    Scalar type = sym->kind != SYM_COMPARE ? SCALAR_UCHAR : sym_is_real(a) ? a->type : meeting_type(a, b);
    Op op = sym->kind == SYM_COMPARE ? sym->op
            : sym->kind == SYM_ALL   ? OP_AND
            : sym->kind == SYM_ANY   ? OP_OR
                                     : OP_XOR;
    Term *left = term_write(writer, a, type);
    return term_op(writer->code, op, SCALAR_UCHAR, left,
                   b ? term_write(writer, b, type) : term_const(writer->code, type, number_int(1)), NULL);
}

/* In whatever type suits the value; `type` is the one for arithmetic, in which it may wrap. */
static Term *write_in(TermWriter *writer, Sym *sym, Scalar type)
{
    Code *code = writer->code;
    Term *parts[3];
    switch (sym->kind) {
    case SYM_SUM: return write_sum(writer, sym, type);
    case SYM_REAL:
        return sym->from_host && sym->type != SCALAR_HALF
                   ? term_host(code, "value", (Quantity){number_float(sym->real)}, type_of(sym->type))
                   : term_const(code, sym->type, number_float(sym->real));
    case SYM_UNIFORM: return term_host(code, "step", *(const Quantity *)sym->data, type_of(sym->type));
    case SYM_ELEMENT: return write_element(writer, sym);
    case SYM_LOAD: return writer->load(writer, sym);
    case SYM_TABLE: return write_table(writer, sym);
    case SYM_EXACT: return write_exact(writer, sym, type);
    case SYM_WRAP: return term_write(writer, sym->args[0], sym->type);
    case SYM_MACHINE: return write_machine(writer, sym);
    case SYM_SELECT:
        for (int i = 0; i < 3; i++)
            parts[i] = term_write(writer, sym->args[i], i ? type : SCALAR_UCHAR);
        return term_select(code, parts[0], parts[1], parts[2]);
    case SYM_VARIABLE:
    case SYM_STATE: return write_variable(writer, sym);
    case SYM_RESULT: return (is_repeated(writer, sym) ? writer->hoist : write_result)(writer, sym);
    default: return write_condition(writer, sym);
    }
}

Term *term_write(TermWriter *writer, Sym *sym, Scalar type)
{
    if (sym->kind == SYM_SUM && sym->known)
        return write_integer(writer, sym->constant, type, sym->from_host);
    Scalar working = sym->type;
    if (!sym_is_real(sym) &&
        (sym->kind == SYM_SUM || sym->kind == SYM_SELECT || (sym->kind == SYM_EXACT && sym->op == OP_MUL))) {
        /* Low bits depend only on low bits, so no more are computed than are wanted. */
        working = range_type(sym->range);
        if (scalar_size(working) >= scalar_size(type) && working != SCALAR_INT)
            working = scalar_size(type) < sizeof(int32_t) ? SCALAR_INT : type;
    }
    Term *term = g_hash_table_lookup(writer->terms[working], sym);
    if (!term) {
        term = write_in(writer, sym, working);
        g_hash_table_insert(writer->terms[working], (void *)sym, term);
    }
    return term_cast(writer->code, term, type);
}
