#include "clc/symbol.h"

#include <math.h>
#include <string.h>

static guint hash_sym(const void *key)
{
    Sym *sym = key;
    uint64_t hash = (uint64_t)sym->constant * 31 + sym->kind + (uint64_t)sym->op * 64 +
                    (uint64_t)sym->index * 4099 + (uintptr_t)sym->data + number_hash(number_float(sym->real));
    for (int i = 0; i < 3; i++)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)sym->args[i]) * UINT64_C(0x9e3779b97f4a7c15);
    for (int i = 0; i < sym->addend_count; i++)
        hash = (hash + (uintptr_t)sym->addends[i].atom + (uint64_t)sym->addends[i].factor) *
               UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean equal_syms(const void *p, const void *q)
{
    Sym *a = p, *b = q;
    return a->kind == b->kind && a->op == b->op && a->type == b->type && a->from == b->from &&
           memcmp(a->args, b->args, sizeof a->args) == 0 && a->index == b->index &&
           a->constant == b->constant && number_float(a->real).u == number_float(b->real).u &&
           a->data == b->data && g_strcmp0(a->name, b->name) == 0 && a->from_host == b->from_host &&
           a->undefined == b->undefined && a->addend_count == b->addend_count &&
           (!a->addend_count ||
            memcmp(a->addends, b->addends, (size_t)a->addend_count * sizeof(Addend)) == 0);
}

void symbols_init(Symbols *symbols, Arena *arena)
{
    *symbols = (Symbols){arena, arena_table(arena, hash_sym, equal_syms)};
    symbols->no = sym_integer(symbols, 0, false);
    symbols->given = symbols->yes = sym_integer(symbols, 1, false);
}

Sym *sym_intern(Symbols *symbols, const struct Sym *wanted)
{
    struct Sym *sym = g_hash_table_lookup(symbols->all, wanted);
    if (!sym) {
        sym = ARENA_COPY(symbols->arena, struct Sym, wanted, 1);
        if (sym->addend_count)
            sym->addends = ARENA_COPY(symbols->arena, Addend, wanted->addends, wanted->addend_count);
        sym->number = symbols->count++;
        sym_analyse(symbols, sym);
        g_hash_table_add(symbols->all, sym);
    }
    bool settled = sym->known && !sym_is_real(sym) && sym->kind != SYM_SUM;
    return settled ? sym_integer(symbols, sym->range.least, sym->range.least > 1 || sym->range.least < -1)
                   : sym;
}

Sym *sym_real(Symbols *symbols, Scalar type, double value, bool from_host)
{
    uint64_t bytes;
    number_store(number_float(value), type, &bytes);
    return sym_intern(symbols, &(struct Sym){SYM_REAL, .type = type, .real = number_load(type, &bytes).f,
                                             .from_host = from_host, .known = true});
}

Sym *sym_number(Symbols *symbols, Scalar type, Number value, bool from_host)
{
    uint64_t bytes;
    number_store(value, type, &bytes);
    value = number_load(type, &bytes);
    return scalar_is_float(type) ? sym_real(symbols, type, value.f, from_host)
                                 : sym_integer(symbols, number_wide(value), from_host);
}

Number sym_known_number(Sym *sym)
{
    return sym_is_real(sym)    ? number_float(sym->real)
           : sym->constant < 0 ? number_int((int64_t)sym->constant)
                               : number_uint((uint64_t)sym->constant);
}

/* The value of a float operation whose arguments are known, if every device would round it the same way. */
static bool fold_real(Sym *sym, double *value)
{
    Sym *a = sym->args[0], *b = sym->args[1];
    switch (sym->op) {
    case OP_CAST:
        *value = number_as_double(sym_known_number(a));
        return sym_is_real(a) || ABS(a->constant) <= (Wide)1 << 53;
    case OP_NEG: *value = -a->real; return true;
    case OP_ADD: *value = a->real + b->real; return true;
    case OP_SUB: *value = a->real - b->real; return true;
    case OP_MUL: *value = a->real * b->real; return true;
    case OP_DIV: *value = a->real / b->real; return true;
    case OP_CALL:
        *value = strcmp(sym->name, "ceil") == 0 ? ceil(a->real) : floor(a->real);
        return strcmp(sym->name, "ceil") == 0 || strcmp(sym->name, "floor") == 0;
    default: return false;
    }
}

static Sym *fold_integer(Symbols *symbols, Sym *sym)
{
    Sym *a = sym->args[0], *b = sym->args[1];
    switch (sym->op) {
    case OP_CAST: return sym_number(symbols, sym->type, number_float(trunc(a->real)), sym->from_host);
    case OP_AND: return sym_integer(symbols, a->constant & b->constant, sym->from_host);
    case OP_OR: return sym_integer(symbols, a->constant | b->constant, sym->from_host);
    case OP_XOR: return sym_integer(symbols, a->constant ^ b->constant, sym->from_host);
    default: return NULL;
    }
}

static Sym *fold_bits(Symbols *symbols, Sym *sym)
{
    uint64_t bytes;
    number_store(sym_known_number(sym->args[0]), sym->from, &bytes);
    Number value = number_load(sym->type, &bytes);
    /* The host would not keep the bits of a NaN. */
    bool is_nan = isnan(sym->args[0]->real) || (value.kind == NUMBER_FLOAT && isnan(value.f));
    return is_nan ? NULL : sym_number(symbols, sym->type, value, sym->from_host);
}

Sym *sym_machine(Symbols *symbols, Op op, const char *name, Scalar type, Scalar from, Sym *a, Sym *b, Sym *c)
{
    struct Sym sym = {SYM_MACHINE, op, type, from, {a, b, c}, .name = name};
    bool known = true;
    for (int i = 0; i < 3 && sym.args[i]; i++) {
        known = known && sym.args[i]->known;
        sym.from_host = sym.from_host || (sym.args[i]->known && sym.args[i]->from_host);
    }
    Sym *folded = NULL;
    double value;
    if (known && op == OP_BITCAST) {
        folded = fold_bits(symbols, &sym);
    } else if (known && !scalar_is_float(type)) {
        folded = fold_integer(symbols, &sym);
    } else if (known && fold_real(&sym, &value)) {
        /* What is made of arguments stays an operation, or each such value would be one more argument. */
        Sym *result = sym_real(symbols, type, value, sym.from_host);
        folded = sym.from_host ? NULL : result;
        sym.known = true;
        sym.real = result->real;
    }
    return folded ? folded : sym_intern(symbols, &sym);
}

Sym *sym_reinterpret(Symbols *symbols, Sym *value, Scalar from, Scalar to)
{
    if (from == to)
        return value;
    return scalar_is_float(from) || scalar_is_float(to)
               ? sym_machine(symbols, OP_BITCAST, NULL, to, from, value, NULL, NULL)
               : sym_wrap(symbols, value, to, false);
}

Sym *sym_load(Symbols *symbols, int argument, Scalar type, Sym *offset, Sym *condition)
{
    /* Only what the offset depends on can say more about it. */
    unsigned unrelated = ~offset->depends & (ON_COUNTERS | ON_STATES | ON_DATA);
    return sym_intern(
        symbols, &(struct Sym){SYM_LOAD, .type = type, .index = argument,
                               .args = {offset, offset->known ? symbols->yes
                                                              : sym_weaken(symbols, condition, unrelated)}});
}

Sym *sym_pointer(Symbols *symbols, const void *memory, Sym *offset)
{
    return sym_intern(symbols,
                      &(struct Sym){SYM_POINTER, .type = SCALAR_ULONG, .data = memory, .args = {offset}});
}

Sym *sym_opaque(Symbols *symbols, Scalar type, const char *reason, const Ast *where)
{
    return sym_intern(symbols, &(struct Sym){SYM_OPAQUE, .type = type, .index = symbols->count, .data = where,
                                             .name = reason, .depends = ON_DATA});
}

Sym *sym_state(Symbols *symbols, Scalar type, Interval range, int depth)
{
    return sym_intern(symbols, &(struct Sym){SYM_STATE, .type = type, .index = symbols->count, .range = range,
                                             .depends = 0x100U << depth | ON_DATA});
}

Sym *sym_result(Symbols *symbols, const SymLoop *loop, int index)
{
    Sym *state = loop->carries[index].state;
    unsigned depends = loop->turns->depends | ON_DATA;
    int height = 0;
    for (const SymCarry *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        depends |= carry->start->depends | carry->next->depends;
        height = MAX(height, MAX(carry->start->height, carry->next->height));
    }
    return sym_intern(symbols, &(struct Sym){SYM_RESULT, .type = state->type, .index = index, .data = loop,
                                             .height = height + 1, .range = state->range,
                                             .depends = depends & ~on_loops_from(loop->depth)});
}

void sym_list_parts(Sym *sym, GHashTable *seen, GPtrArray *parts)
{
    if (!sym || !(sym->depends & ON_IDS) || !g_hash_table_add(seen, (void *)sym))
        return;
    for (int i = 0; i < (sym->kind == SYM_LOAD ? 1 : 3); i++)
        sym_list_parts(sym->args[i], seen, parts);
    for (int i = 0; i < sym->addend_count; i++)
        sym_list_parts(sym->addends[i].atom, seen, parts);
    const SymLoop *loop = sym->kind == SYM_RESULT ? sym->data : NULL;
    for (int i = 0; loop && i < loop->carry_count; i++) {
        sym_list_parts(loop->carries[i].start, seen, parts);
        sym_list_parts(loop->carries[i].next, seen, parts);
    }
    g_ptr_array_add(parts, (void *)sym);
}

bool sym_is_linear(Sym *sym)
{
    for (int i = 0; i < sym->addend_count; i++)
        if (sym->addends[i].atom->kind != SYM_VARIABLE)
            return false;
    return sym->kind == SYM_SUM || sym->kind == SYM_VARIABLE;
}

static const SymLoop *substitute_loop(Symbols *symbols, const SymLoop *old, GHashTable *replaced)
{
    SymLoop *loop = g_hash_table_lookup(replaced, old);
    if (loop)
        return loop;
    loop = ARENA_COPY(symbols->arena, SymLoop, old, 1);
    g_hash_table_insert(replaced, (void *)old, loop);
    loop->turns = sym_substitute(symbols, old->turns, replaced);
    /* Where nothing is given, the bounds may be any numbers at all. */
    if (loop->turns->range.most > old->turns->range.most || (loop->turns->depends & ON_DATA))
        loop->turns =
            sym_select(symbols, sym_weaken(symbols, symbols->given, ON_AXES & ~loop->turns->depends),
                       loop->turns, symbols->no);
    loop->counter =
        sym_variable(symbols, (Interval){0, MAX(loop->turns->range.most - 1, 1)}, 1U << loop->depth);
    g_hash_table_insert(replaced, (void *)old->counter, (void *)loop->counter);
    loop->carries = ARENA_NEW(symbols->arena, SymCarry, loop->carry_count);
    for (int i = 0; i < loop->carry_count; i++) {
        Sym *state = old->carries[i].state;
        loop->carries[i].state = sym_state(symbols, state->type, state->range, loop->depth);
        g_hash_table_insert(replaced, (void *)state, (void *)loop->carries[i].state);
    }
    for (int i = 0; i < loop->carry_count; i++) {
        loop->carries[i].start = sym_substitute(symbols, old->carries[i].start, replaced);
        loop->carries[i].next = sym_substitute(symbols, old->carries[i].next, replaced);
    }
    return loop;
}

static Sym *rebuild(Symbols *symbols, Sym *old, Sym *const *args, GHashTable *replaced)
{
    Sym *sum;
    switch (old->kind) {
    case SYM_SUM:
        sum = sym_integer(symbols, old->constant, old->from_host);
        for (int i = 0; i < old->addend_count; i++)
            sum = sym_add(symbols, sum, old->addends[i].factor,
                          sym_substitute(symbols, old->addends[i].atom, replaced));
        return sum;
    case SYM_LOAD:
        return sym_load(symbols, old->index, old->type, args[0], sym_all(symbols, symbols->given, args[1]));
    case SYM_TABLE:
        return sym_intern(symbols, &(struct Sym){SYM_TABLE, .type = old->type, .args = {args[0]},
                                                 .data = old->data, .range = old->range});
    case SYM_EXACT: return sym_exact(symbols, old->op, args[0], args[1]);
    case SYM_WRAP: return sym_wrap(symbols, args[0], old->type, old->undefined);
    case SYM_MACHINE:
        return sym_machine(symbols, old->op, old->name, old->type, old->from, args[0], args[1], args[2]);
    case SYM_COMPARE: return sym_compare(symbols, old->op, args[0], args[1]);
    case SYM_NOT: return sym_not(symbols, args[0]);
    case SYM_ALL: return sym_all(symbols, args[0], args[1]);
    case SYM_ANY: return sym_any(symbols, args[0], args[1]);
    case SYM_SELECT: return sym_select(symbols, args[0], args[1], args[2]);
    case SYM_RESULT: return sym_result(symbols, substitute_loop(symbols, old->data, replaced), old->index);
    default: return old;
    }
}

Sym *sym_substitute(Symbols *symbols, Sym *sym, GHashTable *replaced)
{
    Sym *made = g_hash_table_lookup(replaced, sym), *args[3] = {0};
    if (made)
        return made;
    for (int i = 0; i < 3 && sym->args[i]; i++)
        args[i] = sym_substitute(symbols, sym->args[i], replaced);
    made = rebuild(symbols, sym, args, replaced);
    g_hash_table_insert(replaced, (void *)sym, (void *)made);
    return made;
}

Sym *sym_with(Symbols *symbols, Sym *sym, Sym *variable, Sym *value)
{
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replaced, (void *)variable, (void *)value);
    return sym_substitute(symbols, sym, replaced);
}
