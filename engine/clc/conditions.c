/* Symbolic conditions, and the selects that they govern. Negations are pushed inwards, so that what an early
 * return leaves is a conjunction of bounds. */
#include "clc/symbol.h"

static bool is_condition(Sym *sym)
{
    return (sym->kind >= SYM_COMPARE && sym->kind <= SYM_ANY) || sym_is(sym, 0) || sym_is(sym, 1);
}

static Sym *constant(const Symbols *symbols, bool value)
{
    return value ? symbols->yes : symbols->no;
}

static Sym *make(Symbols *symbols, SymKind kind, Op op, Sym *a, Sym *b)
{
    return sym_intern(symbols, &(struct Sym){kind, op, SCALAR_UCHAR, .args = {a, b}});
}

/* Whether a `op` b, given b - a. */
static bool holds(Op op, Wide gap)
{
    return op == OP_LT ? gap > 0 : op == OP_LE ? gap >= 0 : (gap == 0) == (op == OP_EQ);
}

static Sym *compare_integers(Symbols *symbols, Op op, Sym *a, Sym *b)
{
    Sym *gap = sym_add(symbols, b, -1, a);
    Interval range = sym_range(gap, symbols->given);
    bool orders = op == OP_LT || op == OP_LE;
    if (orders ? holds(op, range.least) == holds(op, range.most)
               : range.least > 0 || range.most < 0 || range.least >= range.most)
        return constant(symbols, holds(op, range.least));

    Addend single;
    int count;
    const Addend *only = sym_addends(gap, &single, &count);
    if (count == 1 && is_condition(only->atom))
        return sym_select(symbols, only->atom, constant(symbols, holds(op, gap->constant + only->factor)),
                          constant(symbols, holds(op, gap->constant)));
    /* x == 0 is x <= 0 where x cannot be less, and its opposite is then a bound too. */
    if (!orders && (gap->range.least == 0 || gap->range.most == 0)) {
        bool swaps = (gap->range.least == 0) == (op == OP_EQ);
        return make(symbols, SYM_COMPARE, op == OP_EQ ? OP_LE : OP_LT, swaps ? b : a, swaps ? a : b);
    }
    return make(symbols, SYM_COMPARE, op, a, b);
}

Sym *sym_compare(Symbols *symbols, Op op, Sym *a, Sym *b)
{
    if (!sym_is_real(a))
        return compare_integers(symbols, op, a, b);
    if (a->known && b->known)
        return constant(symbols, op == OP_LT   ? a->real < b->real
                                 : op == OP_LE ? a->real <= b->real
                                               : (a->real == b->real) == (op == OP_EQ));
    return make(symbols, SYM_COMPARE, op, a, b);
}

Sym *sym_truth(Symbols *symbols, Sym *sym)
{
    if (is_condition(sym) && !sym->known)
        return sym;
    return sym_compare(symbols, OP_NE, sym,
                       sym_is_real(sym) ? sym_real(symbols, sym->type, 0, false) : symbols->no);
}

Sym *sym_not(Symbols *symbols, Sym *condition)
{
    Sym *a = condition->args[0], *b = condition->args[1];
    if (condition->known)
        return constant(symbols, sym_is(condition, 0));
    if (condition->kind == SYM_NOT)
        return a;
    if ((condition->kind == SYM_ALL || condition->kind == SYM_ANY) && condition->index < LONGEST_CONDITION)
        return (condition->kind == SYM_ALL ? sym_any : sym_all)(symbols, sym_not(symbols, a),
                                                                sym_not(symbols, b));
    if (condition->kind == SYM_COMPARE && (condition->op == OP_EQ || condition->op == OP_NE))
        return make(symbols, SYM_COMPARE, condition->op == OP_EQ ? OP_NE : OP_EQ, a, b);
    if (condition->gap)
        return make(symbols, SYM_COMPARE, condition->op == OP_LT ? OP_LE : OP_LT, b, a);
    return make(symbols, SYM_NOT, 0, condition, NULL);
}

/* Whether `part` is `whole` or one of the parts that `kind` joins in it. */
static bool has_part(Sym *whole, SymKind kind, Sym *part)
{
    return whole == part || (whole->kind == kind && whole->index < LONGEST_CONDITION &&
                             (has_part(whole->args[0], kind, part) || has_part(whole->args[1], kind, part)));
}

static int length_of(Sym *condition)
{
    return condition->kind == SYM_ALL || condition->kind == SYM_ANY ? condition->index : 1;
}

/* `index` counts the comparisons, as far as LONGEST_CONDITION. */
static Sym *join(Symbols *symbols, SymKind kind, Sym *a, Sym *b)
{
    Wide neutral = kind == SYM_ALL;
    if (sym_is(a, neutral) || sym_is(b, !neutral))
        return b;
    if (sym_is(b, neutral) || sym_is(a, !neutral) || has_part(a, kind, b))
        return a;
    if (length_of(b) == 1 && has_part(a, kind, sym_not(symbols, b)))
        return constant(symbols, !neutral);
    return sym_intern(symbols, &(struct Sym){kind, .type = SCALAR_UCHAR, .args = {a, b},
                                             .index = MIN(length_of(a) + length_of(b), LONGEST_CONDITION)});
}

Sym *sym_all(Symbols *symbols, Sym *a, Sym *b)
{
    return join(symbols, SYM_ALL, a, b);
}

Sym *sym_any(Symbols *symbols, Sym *a, Sym *b)
{
    return sym_not(symbols, a) == b ? symbols->yes : join(symbols, SYM_ANY, a, b);
}

/* x < 0 ? 0 : x is a maximum, and so on. NULL if this select is none. */
static Sym *as_extreme(Symbols *symbols, Sym *condition, Sym *yes, Sym *no)
{
    if (!condition->gap || (condition->op != OP_LT && condition->op != OP_LE))
        return NULL;
    Sym *margin = sym_plus(symbols, condition->gap, condition->op == OP_LE),
        *lead = sym_add(symbols, yes, -1, no);
    for (int sign = 1; sign >= -1; sign -= 2) {
        Sym *difference = sym_add(symbols, margin, -sign, lead);
        if (sym_is(difference, 0) || sym_is(difference, 1))
            return sym_exact(symbols, sign > 0 ? OP_MAX : OP_MIN, yes, no);
    }
    return NULL;
}

static Sym *select_integers(Symbols *symbols, Sym *condition, Sym *yes, Sym *no)
{
    if (!is_condition(yes) || !is_condition(no))
        return as_extreme(symbols, condition, yes, no);
    Sym *opposite = sym_not(symbols, condition);
    if (yes->known)
        return sym_is(yes, 1) ? sym_any(symbols, condition, no) : sym_all(symbols, opposite, no);
    if (no->known)
        return sym_is(no, 1) ? sym_any(symbols, opposite, yes) : sym_all(symbols, condition, yes);
    return sym_any(symbols, sym_all(symbols, condition, yes), sym_all(symbols, opposite, no));
}

Sym *sym_select(Symbols *symbols, Sym *condition, Sym *yes, Sym *no)
{
    if (!yes || !no || yes == no)
        return yes ? yes : no;
    if (condition->known)
        return sym_is(condition, 0) ? no : yes;
    if (yes->kind == SYM_SELECT && has_part(condition, SYM_ALL, yes->args[0]))
        return sym_select(symbols, condition, yes->args[1], no);
    if (no->kind == SYM_SELECT && no->args[0] == condition)
        return sym_select(symbols, condition, yes, no->args[2]);
    if (yes->kind == SYM_POINTER && no->kind == SYM_POINTER && yes->data == no->data)
        return sym_pointer(symbols, yes->data, sym_select(symbols, condition, yes->args[0], no->args[0]));
    if (condition->kind == SYM_NOT)
        return sym_select(symbols, condition->args[0], no, yes);
    Sym *simpler = sym_is_real(yes) ? NULL : select_integers(symbols, condition, yes, no);
    return simpler ? simpler
                   : sym_intern(symbols,
                                &(struct Sym){SYM_SELECT, .type = sym_is_real(yes) ? yes->type : SCALAR_LONG,
                                              .args = {condition, yes, no}});
}

Sym *sym_weaken(Symbols *symbols, Sym *condition, unsigned unwanted)
{
    if (!(condition->depends & unwanted))
        return condition;
    if (condition->kind != SYM_ALL || condition->index == LONGEST_CONDITION)
        return symbols->yes;
    return sym_all(symbols, sym_weaken(symbols, condition->args[0], unwanted),
                   sym_weaken(symbols, condition->args[1], unwanted));
}
