/* C's operators and conversions on one symbolic number. */
#include "clc/interpreter.h"

static Sym *literal(Interpreter *in, Wide value)
{
    return sym_integer(in->symbols, value, false);
}

static Sym *negated(Interpreter *in, Sym *integer)
{
    return sym_add(in->symbols, in->symbols->no, -1, integer);
}

static Sym *is_negative(Interpreter *in, Sym *integer)
{
    return sym_compare(in->symbols, OP_LT, integer, in->symbols->no);
}

Sym *c_abs(Interpreter *in, Sym *integer)
{
    return sym_select(in->symbols, is_negative(in, integer), negated(in, integer), integer);
}

Sym *c_call(Interpreter *in, const char *name, Scalar type, Sym *a, Sym *b, Sym *c)
{
    return sym_machine(in->symbols, OP_CALL, name, type, type, a, b, c);
}

Sym *c_convert(Interpreter *in, Sym *value, Scalar from, Scalar to)
{
    if (from == to)
        return value;
    if (!scalar_is_float(from) && !scalar_is_float(to))
        return interval_within(scalar_range(from), scalar_range(to))
                   ? value
                   : sym_wrap(in->symbols, value, to, false);
    /* OpenCL leaves open what a float out of range becomes. Processors convert it to an int, and cut that. */
    if (scalar_size(to) < sizeof(int32_t) && !scalar_is_float(to))
        return sym_wrap(in->symbols, c_convert(in, value, from, SCALAR_INT), to, false);
    return sym_machine(in->symbols, OP_CAST, NULL, to,
                       scalar_is_float(from) ? from : range_type(value->range), value, NULL, NULL);
}

Sym *c_round(Interpreter *in, Sym *value, Scalar from, Scalar to)
{
    if (scalar_is_float(from))
        return sym_machine(in->symbols, OP_ROUND, NULL, to, from, value, NULL, NULL);
    Interval room = scalar_range(to);
    return sym_exact(in->symbols, OP_MIN, sym_exact(in->symbols, OP_MAX, value, literal(in, room.least)),
                     literal(in, room.most));
}

/* C rounds a quotient towards zero, and gives the remainder the dividend's sign. */
static Sym *divide(Interpreter *in, Op op, Sym *a, Sym *b)
{
    Symbols *symbols = in->symbols;
    Sym *size = sym_exact(symbols, op, c_abs(in, a), c_abs(in, b));
    Sym *signed_by_a = sym_select(symbols, is_negative(in, a), negated(in, size), size);
    return op == OP_MOD ? signed_by_a
                        : sym_select(symbols, is_negative(in, b), negated(in, signed_by_a), signed_by_a);
}

static Scalar promoted(Scalar type)
{
    return scalar_size(type) < sizeof(int32_t) ? SCALAR_INT : type;
}

static Sym *shift(Interpreter *in, COperator op, Scalar type, Sym *a, Sym *count)
{
    count = sym_exact(in->symbols, OP_MOD, count, literal(in, 8 * (Wide)scalar_size(type)));
    if (count->known)
        return sym_exact(in->symbols, op == C_SHL ? OP_MUL : OP_FLOOR_DIV, a,
                         sym_integer(in->symbols, (Wide)1 << count->constant, count->from_host));
    return sym_machine(in->symbols, op == C_SHL ? OP_SHL : OP_SHR, NULL, promoted(type), promoted(type), a,
                       count, NULL);
}

static Sym *bitwise(Interpreter *in, Op op, Scalar type, Sym *a, Sym *b)
{
    Symbols *symbols = in->symbols;
    if (a->known && !b->known)
        return bitwise(in, op, type, b, a);
    if (sym_is(b, 0))
        return op == OP_AND ? b : a;
    if (op == OP_AND && b->known && b->constant > 0 && !(b->constant & (b->constant + 1)))
        return sym_exact(symbols, OP_MOD, a, sym_plus(symbols, b, 1));
    /* Comparisons give 0 or 1, and those of vectors 0 or -1. */
    for (int sign = 1; sign >= -1 && op != OP_XOR; sign -= 2) {
        Interval mask = {MIN(sign, 0), MAX(sign, 0)};
        if (interval_within(a->range, mask) && interval_within(b->range, mask))
            return sym_add(
                symbols, symbols->no, sign,
                (op == OP_AND ? sym_all : sym_any)(symbols, sym_truth(symbols, a), sym_truth(symbols, b)));
    }
    return sym_machine(symbols, op, NULL, promoted(type), promoted(type), a, b, NULL);
}

static Sym *operate_on_integers(Interpreter *in, COperator op, Scalar type, Sym *a, Sym *b)
{
    switch (op) {
    case C_ADD: return sym_add(in->symbols, a, 1, b);
    case C_SUB: return sym_add(in->symbols, a, -1, b);
    case C_MUL: return sym_exact(in->symbols, OP_MUL, a, b);
    case C_DIV: return divide(in, OP_FLOOR_DIV, a, b);
    case C_REM: return divide(in, OP_MOD, a, b);
    case C_BIT_AND: return bitwise(in, OP_AND, type, a, b);
    case C_BIT_OR: return bitwise(in, OP_OR, type, a, b);
    case C_BIT_XOR: return bitwise(in, OP_XOR, type, a, b);
    default: return shift(in, op, type, a, b);
    }
}

Sym *c_operate(Interpreter *in, COperator op, Scalar type, Sym *a, Sym *b, const Ast *where)
{
    static const Op ops[] = {
        [C_ADD] = OP_ADD, [C_SUB] = OP_SUB, [C_MUL] = OP_MUL, [C_DIV] = OP_DIV, [C_LT] = OP_LT,
        [C_LE] = OP_LE,   [C_GT] = OP_LT,   [C_GE] = OP_LE,   [C_EQ] = OP_EQ,   [C_NE] = OP_NE};
    Symbols *symbols = in->symbols;
    bool real = scalar_is_float(type);
    if (type == SCALAR_HALF || sym_is_real(a) != real || sym_is_real(b) != real)
        return sym_opaque(symbols, op >= C_LT ? SCALAR_INT : type, "it computes with halves", where);
    add_work(in, !a->known || !b->known);
    if (op == C_AND || op == C_OR)
        return (op == C_AND ? sym_all : sym_any)(symbols, sym_truth(symbols, a), sym_truth(symbols, b));
    if (op >= C_LT)
        return op == C_GT || op == C_GE ? sym_compare(symbols, ops[op], b, a)
                                        : sym_compare(symbols, ops[op], a, b);
    if (real)
        return sym_machine(symbols, ops[op], NULL, type, type, a, b, NULL);
    return sym_wrap(symbols, operate_on_integers(in, op, type, a, b), type,
                    op <= C_REM && scalar_is_signed(type) && type == promoted(type));
}
