/* Symbolic integers, kept in a normal form. */
#include "clc/symbol.h"

/* A larger factor makes a product, so that ranges cannot overflow. */
static const int64_t largest_factor = INT64_C(1) << 40;

/* A wrap of a longer sum is kept, since its users would each repeat the sum. */
enum { LONGEST_UNWRAPPED = 4 };

Sym *sym_integer(Symbols *symbols, Wide value, bool from_host)
{
    return sym_intern(symbols,
                      &(struct Sym){SYM_SUM, .type = SCALAR_LONG, .constant = value, .from_host = from_host});
}

Sym *sym_variable(Symbols *symbols, Interval range, unsigned depends)
{
    return sym_intern(symbols, &(struct Sym){SYM_VARIABLE, .type = SCALAR_LONG, .index = symbols->count,
                                             .range = range, .depends = depends});
}

const Addend *sym_addends(Sym *sym, Addend *single, int *count)
{
    *single = (Addend){sym, 1};
    *count = sym->kind == SYM_SUM ? sym->addend_count : 1;
    return sym->kind == SYM_SUM ? sym->addends : single;
}

int64_t sym_factor_of(Sym *sum, Sym *atom)
{
    for (int i = 0; i < sum->addend_count; i++)
        if (sum->addends[i].atom == atom)
            return sum->addends[i].factor;
    return sum == atom;
}

int64_t sym_stride(Sym *sum)
{
    int64_t stride = sum->kind != SYM_SUM;
    for (int i = 0; i < sum->addend_count; i++) {
        for (int64_t other = ABS(sum->addends[i].factor); other;) {
            int64_t rest = stride % other;
            stride = other;
            other = rest;
        }
    }
    return stride;
}

static Sym *make_sum(Symbols *symbols, const Addend *addends, int count, Wide constant, bool from_host)
{
    if (count == 1 && addends->factor == 1 && constant == 0)
        return addends->atom;
    return sym_intern(symbols,
                      &(struct Sym){SYM_SUM, .type = SCALAR_LONG, .addends = addends, .addend_count = count,
                                    .constant = constant, .from_host = from_host && (constant || !count)});
}

static Sym *make_exact(Symbols *symbols, Op op, Sym *a, Sym *b)
{
    return sym_intern(symbols, &(struct Sym){SYM_EXACT, op, SCALAR_LONG, .args = {a, b}});
}

static bool is_exact(Sym *sym, Op op)
{
    return sym->kind == SYM_EXACT && sym->op == op;
}

/* A quotient and remainder that were taken apart come together again: n * (x / n) + x % n is x. */
static Sym *rejoin(Symbols *symbols, Sym *sum)
{
    for (const Addend *rest = sum->addends; rest < sum->addends + sum->addend_count; rest++) {
        if (!is_exact(rest->atom, OP_MOD) || !rest->atom->args[1]->known)
            continue;
        for (const Addend *whole = sum->addends; whole < sum->addends + sum->addend_count; whole++) {
            Sym *divisor = rest->atom->args[1];
            if (!is_exact(whole->atom, OP_FLOOR_DIV) || whole->atom->args[0] != rest->atom->args[0] ||
                !sym_is(whole->atom->args[1], divisor->constant) ||
                whole->factor != rest->factor * divisor->constant)
                continue;
            Sym *others = sym_add(symbols, sym_add(symbols, sum, -rest->factor, rest->atom), -whole->factor,
                                  whole->atom);
            return sym_add(symbols, others, rest->factor, rest->atom->args[0]);
        }
    }
    return sum;
}

static bool can_scale(Sym *sym, Wide factor)
{
    Addend single;
    int count;
    const Addend *addends = sym_addends(sym, &single, &count);
    bool can =
        ABS(factor) <= largest_factor && (ABS(factor) == 1 || ABS(sym->constant * factor) < (Wide)1 << 70);
    for (int i = 0; i < count && can; i++)
        can = ABS(factor) == 1 || ABS(addends[i].factor * factor) <= largest_factor;
    return can;
}

Sym *sym_add(Symbols *symbols, Sym *a, int64_t factor, Sym *b)
{
    if (!can_scale(b, factor))
        return sym_add(symbols, a, 1, sym_exact(symbols, OP_MUL, b, sym_integer(symbols, factor, true)));
    Addend one, other;
    int left, right, count = 0;
    const Addend *p = sym_addends(a, &one, &left), *q = sym_addends(b, &other, &right);
    g_autofree Addend *addends = g_new(Addend, left + right + 1);
    while (left || right) {
        int order = !left ? 1 : !right ? -1 : p->atom->number - q->atom->number;
        Addend next = {order <= 0 ? p->atom : q->atom,
                       (order <= 0 ? p->factor : 0) + (order >= 0 ? factor * q->factor : 0)};
        if (ABS(next.factor) > largest_factor)
            next =
                (Addend){make_exact(symbols, OP_MUL, next.atom, sym_integer(symbols, next.factor, true)), 1};
        if (next.factor)
            addends[count++] = next;
        p += order <= 0, left -= order <= 0;
        q += order >= 0, right -= order >= 0;
    }
    bool from_host = (a->kind == SYM_SUM && a->from_host) || (b->kind == SYM_SUM && b->from_host);
    return rejoin(symbols, make_sum(symbols, addends, count, a->constant + factor * b->constant, from_host));
}

Sym *sym_plus(Symbols *symbols, Sym *a, Wide constant)
{
    return sym_add(symbols, a, 1, sym_integer(symbols, constant, false));
}

Sym *sym_plain(Symbols *symbols, Sym *sym)
{
    return sym->kind == SYM_SUM ? make_sum(symbols, sym->addends, sym->addend_count, sym->constant, false)
                                : sym;
}

static Sym *multiply(Symbols *symbols, Sym *a, Sym *b)
{
    if (a->known && !b->known)
        return multiply(symbols, b, a);
    if (b->known && can_scale(a, b->constant))
        return sym_add(symbols, sym_integer(symbols, 0, b->from_host), (int64_t)b->constant, a);
    if (!b->known)
        return a->number < b->number ? make_exact(symbols, OP_MUL, a, b) : make_exact(symbols, OP_MUL, b, a);
    Wide product;
    /* Whatever is this large is about to be wrapped. */
    if (a->known &&
        (__builtin_mul_overflow(a->constant, b->constant, &product) || ABS(product) > (Wide)UINT64_MAX))
        product = (uint64_t)a->constant * (uint64_t)b->constant;
    return a->known ? sym_integer(symbols, product, a->from_host || b->from_host)
                    : make_exact(symbols, OP_MUL, a, b);
}

/* Sets *whole and returns `rest` such that sym = divisor * *whole + rest. */
static Sym *take_multiples(Symbols *symbols, Sym *sym, int64_t divisor, Sym **whole)
{
    Addend single;
    int count;
    const Addend *addends = sym_addends(sym, &single, &count);
    *whole =
        sym_integer(symbols, wide_floor_div(sym->constant, divisor), sym->kind == SYM_SUM && sym->from_host);
    for (int i = 0; i < count; i++)
        if (addends[i].factor % divisor == 0)
            *whole = sym_add(symbols, *whole, addends[i].factor / divisor, addends[i].atom);
    return sym_add(symbols, sym, -divisor, *whole);
}

bool sym_divide_evenly(Symbols *symbols, Sym *sym, int64_t divisor, Sym **quotient, Sym **remainder)
{
    Sym *whole, *rest = take_multiples(symbols, sym, divisor, &whole);
    Interval range = sym_range(rest, symbols->given);
    Wide more = wide_floor_div(range.least, divisor);
    if (range.least <= range.most && more != wide_floor_div(range.most, divisor))
        return false;
    *quotient = sym_plus(symbols, whole, more);
    *remainder = sym_plus(symbols, rest, -more * divisor);
    return true;
}

static Sym *divide(Symbols *symbols, Op op, Sym *a, Sym *b)
{
    if (a->known && b->known) {
        Wide quotient = b->constant ? wide_floor_div(a->constant, b->constant) : 0;
        return sym_integer(
            symbols, op == OP_FLOOR_DIV || !b->constant ? quotient : a->constant - quotient * b->constant,
            a->from_host || b->from_host);
    }
    if (!b->known || b->constant <= 0 || b->constant > largest_factor)
        return make_exact(symbols, op, a, b);
    Sym *quotient, *remainder;
    if (sym_divide_evenly(symbols, a, (int64_t)b->constant, &quotient, &remainder))
        return op == OP_MOD ? remainder : quotient;
    remainder = take_multiples(symbols, a, (int64_t)b->constant, &quotient);
    /* What is left must still fit a type. */
    if (!interval_within(
            remainder->range,
            scalar_range(interval_within(a->range, scalar_range(SCALAR_INT)) ? SCALAR_INT : SCALAR_LONG)))
        return make_exact(symbols, op, a, b);
    Sym *divided = make_exact(symbols, op, remainder, b);
    return op == OP_MOD ? divided : sym_add(symbols, quotient, 1, divided);
}

Sym *sym_exact(Symbols *symbols, Op op, Sym *a, Sym *b)
{
    if (op == OP_MUL)
        return multiply(symbols, a, b);
    if (op == OP_FLOOR_DIV || op == OP_MOD)
        return divide(symbols, op, a, b);
    Interval gap = sym_range(sym_add(symbols, b, -1, a), symbols->given);
    if (gap.least >= 0 || gap.most <= 0)
        return (gap.least >= 0) == (op == OP_MIN) ? a : b;
    return a->known ? make_exact(symbols, op, b, a) : make_exact(symbols, op, a, b);
}

static Wide wrapped(Wide value, Scalar type)
{
    Interval range = scalar_range(type);
    return ((value - range.least) & (range.most - range.least)) + range.least;
}

/* The simplest sum that has the same low bits. Clears *undefined if it takes away a wrap that was meant. */
static Sym *low_bits(Symbols *symbols, Sym *sym, size_t size, bool *undefined)
{
    Addend single;
    int count;
    const Addend *addends = sym_addends(sym, &single, &count);
    Wide constant = wrapped(sym->constant, scalar_integer(size, true));
    Sym *sum = sym_integer(symbols, constant, sym->kind == SYM_SUM && sym->from_host);
    *undefined = *undefined && constant == sym->constant;
    for (int i = 0; i < count; i++) {
        Sym *atom = addends[i].atom;
        int64_t factor = (int64_t)wrapped(addends[i].factor, scalar_integer(size, true));
        *undefined = *undefined && factor == addends[i].factor;
        if (atom->kind == SYM_WRAP && scalar_size(atom->type) >= size &&
            atom->args[0]->addend_count <= LONGEST_UNWRAPPED) {
            *undefined = *undefined && atom->undefined;
            atom = atom->args[0];
        }
        sum = sym_add(symbols, sum, factor, atom);
    }
    return sum;
}

static bool fits(const Symbols *symbols, Sym *sym, Scalar type)
{
    Interval room = scalar_range(type), either = {INT64_MIN, INT64_MAX};
    /* A value that fits only where it matters must still be one that a long can hold. */
    return interval_within(sym->range, room) ||
           (interval_within(sym->range, either) && interval_within(sym_range(sym, symbols->given), room));
}

Sym *sym_wrap(Symbols *symbols, Sym *sym, Scalar type, bool undefined)
{
    if (sym->known)
        return sym_integer(symbols, wrapped(sym->constant, type), sym->from_host);
    if (fits(symbols, sym, type))
        return sym;
    sym = low_bits(symbols, sym, scalar_size(type), &undefined);
    if (sym->known || fits(symbols, sym, type))
        return sym_wrap(symbols, sym, type, undefined);
    return sym_intern(symbols, &(struct Sym){SYM_WRAP, .type = type, .args = {sym}, .undefined = undefined});
}

/* Takes away the wraps of signed overflow, and any that could only take the sum outside 0 to `extent`. */
static Sym *unwrap(Symbols *symbols, Sym *sum, int64_t extent)
{
    Addend single;
    int count;
    const Addend *addends = sym_addends(sum, &single, &count);
    for (int i = 0; i < count; i++) {
        Sym *wrap = addends[i].atom;
        if (wrap->kind != SYM_WRAP)
            continue;
        Sym *bare = sym_add(symbols, sym_add(symbols, sum, -addends[i].factor, wrap), addends[i].factor,
                            wrap->args[0]);
        Wide jump = (Wide)ABS(addends[i].factor) << 8 * scalar_size(wrap->type);
        if (wrap->undefined || (extent && interval_within(bare->range, (Interval){extent - jump, jump - 1})))
            return unwrap(symbols, bare, extent);
    }
    return sum;
}

Sym *sym_without_overflow(Symbols *symbols, Sym *sum)
{
    return unwrap(symbols, sum, 0);
}

Sym *sym_address(Symbols *symbols, Sym *offset, int64_t extent)
{
    bool undefined = false;
    return offset->known
               ? sym_integer(symbols, wrapped(offset->constant, SCALAR_LONG), false)
               : sym_plain(symbols,
                           unwrap(symbols, low_bits(symbols, offset, sizeof(int64_t), &undefined), extent));
}
