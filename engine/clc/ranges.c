/* The least and greatest values of symbolic integers, by themselves and where a condition holds. */
#include "clc/symbol.h"

#include <math.h>
#include <string.h>

/* A range that passes this is taken to be anything. It is far outside every type, so the value is wrapped
 * before it is used. */
static const Wide far = (Wide)1 << 80;

enum { DEEPEST_LOOK = 4 };

Interval scalar_range(Scalar type)
{
    Wide most = ((Wide)1 << (8 * scalar_size(type) - scalar_is_signed(type))) - 1;
    return (Interval){scalar_is_signed(type) ? -most - 1 : 0, most};
}

bool interval_within(Interval inner, Interval outer)
{
    return inner.least >= outer.least && inner.most <= outer.most;
}

Scalar range_type(Interval range)
{
    for (Scalar type = SCALAR_INT; type <= SCALAR_ULONG; type++)
        if (interval_within(range, scalar_range(type)))
            return type;
    return range.most > INT64_MAX && range.least >= INT64_MIN && range.most <= UINT64_MAX ? SCALAR_ULONG
                                                                                          : SCALAR_LONG;
}

static Wide magnitude(Interval range)
{
    return MAX(ABS(range.least), ABS(range.most));
}

static Interval meet(Interval a, Interval b)
{
    return (Interval){MAX(a.least, b.least), MIN(a.most, b.most)};
}

static Interval hull(Interval a, Interval b)
{
    return a.least > a.most   ? b
           : b.least > b.most ? a
                              : (Interval){MIN(a.least, b.least), MAX(a.most, b.most)};
}

static Interval corners(Wide p, Wide q, Wide r, Wide s)
{
    return (Interval){MIN(MIN(p, q), MIN(r, s)), MAX(MAX(p, q), MAX(r, s))};
}

static Interval exact_range(Op op, Interval a, Interval b)
{
    switch (op) {
    case OP_MUL:
        if (magnitude(a) && magnitude(b) >= far / magnitude(a))
            return (Interval){-far, far};
        return corners(a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most);
    case OP_FLOOR_DIV:
        if (b.least > 0 && b.most > 0)
            return corners(wide_floor_div(a.least, b.least), wide_floor_div(a.least, b.most),
                           wide_floor_div(a.most, b.least), wide_floor_div(a.most, b.most));
        return (Interval){a.least >= 0 && b.least >= 0 ? 0 : -magnitude(a), magnitude(a)};
    case OP_MOD:
        return (Interval){MIN(b.least + 1, 0), MAX(a.least >= 0 ? MIN(a.most, b.most - 1) : b.most - 1, 0)};
    case OP_MIN: return (Interval){MIN(a.least, b.least), MIN(a.most, b.most)};
    default: return (Interval){MAX(a.least, b.least), MAX(a.most, b.most)};
    }
}

/* Narrows the range of `sym` by a comparison, if the two differ only by a factor and a constant. */
static Interval narrow(Interval range, Sym *sym, Sym *comparison)
{
    Addend one, other;
    int count, gap_count;
    const Addend *own = sym_addends(sym, &one, &count),
                 *gap = sym_addends(comparison->gap, &other, &gap_count);
    if (count != gap_count || count == 0)
        return range;
    for (int i = 0; i < count; i++)
        if (own[i].atom != gap[i].atom ||
            (Wide)own[i].factor * gap[0].factor != (Wide)gap[i].factor * own[0].factor)
            return range;
    /* (sym - its constant) * below = (gap - its constant) * above */
    Wide above = own[0].factor, below = gap[0].factor;
    Wide edge = ((comparison->op == OP_LT) - comparison->gap->constant) * above;
    Wide low = sym->constant - wide_floor_div(-edge, below),
         high = sym->constant + wide_floor_div(edge, below);
    if (comparison->op == OP_NE)
        return (Interval){range.least + (low == high && range.least == low),
                          range.most - (low == high && range.most == low)};
    bool rises = (above > 0) == (below > 0), both = comparison->op == OP_EQ;
    return meet(range, (Interval){rises || both ? low : -far, !rises || both ? high : far});
}

static Interval narrow_by_all(Interval range, Sym *sym, Sym *condition)
{
    if (condition->kind == SYM_ALL && condition->index < LONGEST_CONDITION)
        return narrow_by_all(narrow_by_all(range, sym, condition->args[0]), sym, condition->args[1]);
    return condition->gap ? narrow(range, sym, condition) : range;
}

static Interval look(Sym *sym, Sym *condition, int depth);

static Interval sum_range(Sym *sum, Sym *condition, int depth)
{
    Interval range = {sum->constant, sum->constant};
    for (int i = 0; i < sum->addend_count; i++) {
        Interval atom = look(sum->addends[i].atom, condition, depth);
        Wide factor = sum->addends[i].factor;
        if (atom.least > atom.most)
            return atom;
        range.least += factor * (factor > 0 ? atom.least : atom.most);
        range.most += factor * (factor > 0 ? atom.most : atom.least);
        if (magnitude(range) >= far || magnitude(atom) >= far)
            return (Interval){-far, far};
    }
    return range;
}

static Interval look(Sym *sym, Sym *condition, int depth)
{
    Interval range = sym->range;
    if (depth == 0 || sym->known || condition->known)
        return range;
    if (sym->kind == SYM_SUM)
        range = meet(range, sum_range(sym, condition, depth - 1));
    else if (sym->kind == SYM_EXACT)
        range = meet(range, exact_range(sym->op, look(sym->args[0], condition, depth - 1),
                                        look(sym->args[1], condition, depth - 1)));
    else if (sym->kind == SYM_SELECT)
        range = meet(
            range, hull(look(sym->args[1], condition, depth - 1), look(sym->args[2], condition, depth - 1)));
    return narrow_by_all(range, sym, condition);
}

Interval sym_range(Sym *sym, Sym *condition)
{
    return look(sym, condition, DEEPEST_LOOK);
}

void sym_conjuncts(Sym *condition, GPtrArray *conjuncts)
{
    if (condition->kind == SYM_ALL && condition->index < LONGEST_CONDITION) {
        sym_conjuncts(condition->args[0], conjuncts);
        sym_conjuncts(condition->args[1], conjuncts);
    } else if (!sym_is(condition, 1)) {
        g_ptr_array_add(conjuncts, (void *)condition);
    }
}

static bool is_call(Sym *sym, const char *name)
{
    return sym->kind == SYM_MACHINE && sym->op == OP_CALL && strcmp(sym->name, name) == 0;
}

/* Whole numbers around a float that was clamped to known ones, which is then not NaN either. */
static Interval real_range(Sym *sym, int depth)
{
    Interval anything = {-far, far};
    if (sym->known && fabs(sym->real) < 0x1p62)
        return (Interval){(Wide)floor(sym->real), (Wide)ceil(sym->real)};
    if (is_call(sym, "floor") || is_call(sym, "ceil") || is_call(sym, "rint") || is_call(sym, "round") ||
        is_call(sym, "trunc"))
        return real_range(sym->args[0], depth);
    if (depth == 0 || (!is_call(sym, "fmin") && !is_call(sym, "fmax")) ||
        (!sym->args[0]->known && !sym->args[1]->known))
        return anything;
    return exact_range(is_call(sym, "fmin") ? OP_MIN : OP_MAX, real_range(sym->args[0], depth - 1),
                       real_range(sym->args[1], depth - 1));
}

/* A cast rounds towards zero, so it stays below a limit that is a fraction. */
static Interval cast_range(Sym *real, Interval all)
{
    Interval range = real_range(real, DEEPEST_LOOK);
    Sym *limit = is_call(real, "fmin") ? real->args[!real->args[0]->known] : NULL;
    if (limit && limit->known && limit->real >= 0 && limit->real < 0x1p62)
        range.most = MIN(range.most, (Wide)limit->real);
    return interval_within(range, all) ? range : all;
}

static Interval machine_range(Sym *sym)
{
    Interval all = scalar_range(sym->type);
    if (sym->op == OP_CAST)
        return cast_range(sym->args[0], all);
    if (sym->op != OP_AND && sym->op != OP_OR && sym->op != OP_XOR && sym->op != OP_SHR)
        return all;
    Interval a = sym->args[0]->range, b = sym->args[1]->range, natural = {0, all.most};
    bool a_fits = interval_within(a, natural), b_fits = interval_within(b, natural);
    if (sym->op == OP_SHR)
        return a_fits ? (Interval){0, a.most} : all;
    if (sym->op == OP_AND)
        return a_fits || b_fits ? (Interval){0, MIN(a_fits ? a.most : all.most, b_fits ? b.most : all.most)}
                                : all;
    Wide ones = 0;
    while (a_fits && b_fits && ones < MAX(a.most, b.most))
        ones = 2 * ones + 1;
    return a_fits && b_fits ? (Interval){0, ones} : all;
}

static Interval own_range(Symbols *symbols, Sym *sym)
{
    Interval both;
    switch (sym->kind) {
    case SYM_SUM: return sum_range(sym, NULL, 0);
    case SYM_EXACT: return exact_range(sym->op, sym->args[0]->range, sym->args[1]->range);
    case SYM_MACHINE: return machine_range(sym);
    case SYM_COMPARE:
    case SYM_NOT:
    case SYM_ALL:
    case SYM_ANY: return (Interval){0, 1};
    case SYM_SELECT:
        both = hull(sym_range(sym->args[1], sym->args[0]),
                    sym_range(sym->args[2], sym_not(symbols, sym->args[0])));
        return both.least <= both.most ? both : hull(sym->args[1]->range, sym->args[2]->range);
    case SYM_OPAQUE: return sym->range.most ? sym->range : scalar_range(sym->type);
    case SYM_VARIABLE:
    case SYM_UNIFORM:
    case SYM_TABLE:
    case SYM_STATE:
    case SYM_RESULT: return sym->range;
    default: return scalar_range(sym->type);
    }
}

static void inherit(struct Sym *sym, Sym *part)
{
    sym->depends |= part->depends;
    sym->height = MAX(sym->height, part->height + 1);
}

void sym_analyse(Symbols *symbols, struct Sym *sym)
{
    bool loads = sym->kind == SYM_LOAD || sym->kind == SYM_ELEMENT;
    sym->depends |= loads ? ON_DATA : 0;
    for (int i = 0; i < (loads ? 1 : 3) && sym->args[i]; i++)
        inherit(sym, sym->args[i]);
    for (int i = 0; i < sym->addend_count; i++)
        inherit(sym, sym->addends[i].atom);
    symbols->tallest = MAX(symbols->tallest, sym->height);
    if (sym_is_real(sym))
        return;
    sym->range = own_range(symbols, sym);
    sym->known = sym->range.least == sym->range.most;
    if (sym->kind == SYM_COMPARE && !sym_is_real(sym->args[0]))
        sym->gap = sym_add(symbols, sym->args[1], -1, sym->args[0]);
}
