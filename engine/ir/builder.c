#include "ir/builder.h"

#include <math.h>
#include <string.h>

static guint hash_term(const void *key)
{
    const Term *term = key;
    uint64_t hash = term->op * 16 + term->type + (uint64_t)(term->axis + term->offset) * 1024;
    const uint64_t words[] = {(uintptr_t)term->args[0], (uintptr_t)term->args[1], (uintptr_t)term->args[2],
                              (uintptr_t)term->read, term->op <= OP_UNIFORM ? term->value.number.u : 0};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean equal_terms(const void *p, const void *q)
{
    const Term *a = p, *b = q;
    return a->op == b->op && a->type == b->type && memcmp(a->args, b->args, sizeof a->args) == 0 &&
           a->axis == b->axis && a->offset == b->offset && a->read == b->read && a->weak == b->weak &&
           g_strcmp0(a->name, b->name) == 0 &&
           (a->op > OP_UNIFORM ||
            (a->value.formula == b->value.formula && a->value.number.u == b->value.number.u));
}

static guint hash_read(const void *key)
{
    const Read *read = key;
    uint64_t hash = (uintptr_t)read->region.buffer;
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
        hash = (hash + (uint64_t)read->region.box[axis].lo * 8191 + (uint64_t)read->at[axis].offset +
                (uintptr_t)read->values[axis]) *
               UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash ^ hash >> 32);
}

static gboolean equal_reads(const void *p, const void *q)
{
    const Read *a = p, *b = q;
    const Region *r = &a->region, *s = &b->region;
    bool equal = r->buffer == s->buffer && a->broadcast == b->broadcast && r->rank == s->rank &&
                 memcmp(r->axes, s->axes, (size_t)r->rank) == 0;
    for (int axis = 0; equal && axis < r->buffer->shape.rank; axis++) {
        Subscript x = a->at[axis], y = b->at[axis];
        equal = r->box[axis].lo == s->box[axis].lo && r->box[axis].hi == s->box[axis].hi &&
                a->values[axis] == b->values[axis] && x.axis == y.axis && x.scale == y.scale &&
                x.offset == y.offset && x.border == y.border &&
                formula_equal(r->moves ? r->moves[axis] : NULL, s->moves ? s->moves[axis] : NULL);
    }
    return equal;
}

void code_init(Code *code)
{
    *code = (Code){arena_new(), g_ptr_array_sized_new(16), g_ptr_array_new(),
                   g_hash_table_new(hash_term, equal_terms), g_hash_table_new(hash_read, equal_reads)};
}

void code_clear(Code *code)
{
    g_hash_table_unref(code->read_set);
    g_hash_table_unref(code->term_set);
    g_ptr_array_unref(code->reads);
    g_ptr_array_unref(code->terms);
    arena_free(code->arena);
}

static Wide most_of(Scalar type)
{
    return ((Wide)1 << (8 * scalar_size(type) - scalar_is_signed(type))) - 1;
}

static Wide least_of(Scalar type)
{
    return scalar_is_signed(type) ? -most_of(type) - 1 : 0;
}

static bool holds(Scalar type, Wide least, Wide most)
{
    return !scalar_is_float(type) && least >= least_of(type) && most <= most_of(type);
}

static Wide floored(Wide a, Wide b)
{
    return a / b - (a % b < 0);
}

static bool bound_product(const Term *a, const Term *b, Wide *least, Wide *most)
{
    if (a->most > INT64_MAX || b->most > INT64_MAX)
        return false;
    Wide p = a->least * b->least, q = a->least * b->most, r = a->most * b->least, s = a->most * b->most;
    *least = MIN(MIN(p, q), MIN(r, s));
    *most = MAX(MAX(p, q), MAX(r, s));
    return true;
}

/* The extremes of an integer operation if it did not wrap. False where nothing useful can be said. */
static bool bound(const Term *term, Wide *least, Wide *most)
{
    const Term *a = term->args[0], *b = term->args[1], *c = term->args[2];
#define BETWEEN(low, high) (*least = (low), *most = (high), true)
    switch (term->op) {
    case OP_CAST: return !scalar_is_float(a->type) && BETWEEN(a->least, a->most);
    case OP_NEG: return BETWEEN(-a->most, -a->least);
    case OP_ADD: return BETWEEN(a->least + b->least, a->most + b->most);
    case OP_SUB: return BETWEEN(a->least - b->most, a->most - b->least);
    case OP_MUL: return bound_product(a, b, least, most);
    case OP_FLOOR_DIV:
        return b->least > 0 && b->least == b->most &&
               BETWEEN(floored(a->least, b->least), floored(a->most, b->least));
    case OP_MOD: return b->least > 0 && BETWEEN(0, a->least >= 0 ? MIN(a->most, b->most - 1) : b->most - 1);
    case OP_SHR:
        return b->known && b->least >= 0 && b->least < 32 &&
               BETWEEN(a->least >> b->least, a->most >> b->least);
    case OP_ABS: return BETWEEN(MAX(MAX(a->least, -a->most), 0), MAX(-a->least, a->most));
    case OP_MIN: return BETWEEN(MIN(a->least, b->least), MIN(a->most, b->most));
    case OP_MAX: return BETWEEN(MAX(a->least, b->least), MAX(a->most, b->most));
    case OP_AND: return b->least >= 0 ? BETWEEN(0, b->most) : a->least >= 0 && BETWEEN(0, a->most);
    case OP_SELECT: return BETWEEN(MIN(b->least, c->least), MAX(b->most, c->most));
    case OP_LT:
    case OP_LE:
    case OP_EQ:
    case OP_NE: return BETWEEN(0, 1);
    default: return false;
    }
#undef BETWEEN
}

/* For a term that does not wrap. */
static void find_line(Term *term)
{
    const Term *a = term->args[0], *b = term->args[1] ? term->args[1] : a;
    bool a_fits = a->known || a->along >= 0, b_fits = b->known || b->along >= 0;
    if (!a_fits || !b_fits || (a->along >= 0 && b->along >= 0 && a->along != b->along))
        return;
    Wide p = a->known ? 0 : a->scale, q = a->known ? a->least : a->shift;
    Wide r = b->known ? 0 : b->scale, s = b->known ? b->least : b->shift, scale, shift;
    int sign = term->op == OP_SUB || term->op == OP_NEG ? -1 : 1;
    if (term->op == OP_CAST || term->op == OP_NEG) {
        scale = sign * p;
        shift = sign * q;
    } else if (term->op == OP_ADD || term->op == OP_SUB) {
        scale = p + sign * r;
        shift = q + sign * s;
    } else if (term->op == OP_MUL && a->known != b->known) {
        scale = p * s + r * q;
        shift = q * s;
    } else {
        return;
    }
    if (ABS(scale) < (Wide)1 << 62 && ABS(shift) < (Wide)1 << 62) {
        term->along = MAX(a->along, b->along);
        term->scale = (int64_t)scale;
        term->shift = (int64_t)shift;
    }
}

static void analyse(Term *term)
{
    Wide least, most;
    Extremes extremes;
    term->along = -1;
    term->known = term->op == OP_CONST || (term->op == OP_UNIFORM && !term->value.formula);
    term->literal = term->op == OP_CONST;
    if (scalar_is_float(term->type))
        return;
    term->least = term->known ? number_wide(term->value.number) : least_of(term->type);
    term->most = term->known ? term->least : most_of(term->type);
    if (term->value.formula && formula_is_linear(term->value.formula) &&
        formula_extremes(term->value.formula, &extremes, NULL)) {
        term->least = extremes.least;
        term->most = MAX(extremes.least, extremes.most);
    }
    if (term->args[0] && bound(term, &least, &most) && holds(term->type, least, most)) {
        term->least = least;
        term->most = most;
        find_line(term);
    }
}

static Term *intern(Code *code, const Term *wanted)
{
    Term *term = g_hash_table_lookup(code->term_set, wanted);
    if (term)
        return term;
    term = ARENA_COPY(code->arena, Term, wanted, 1);
    analyse(term);
    g_ptr_array_add(code->terms, term);
    g_hash_table_add(code->term_set, term);
    return term;
}

static Number as_stored(Number number, Scalar type)
{
    uint64_t bytes;
    number_store(number, type, &bytes);
    return number_load(type, &bytes);
}

Term *term_const(Code *code, Scalar type, Number number)
{
    return intern(code, &(Term){OP_CONST, type, .value = {as_stored(number, type)}});
}

static Scalar literal_type(Quantity value)
{
    Extremes extremes = {value.number.i, value.number.i};
    if (value.formula ? formula_is_fractional(value.formula) : value.number.kind == NUMBER_FLOAT)
        return SCALAR_FLOAT;
    if (value.formula ? !formula_extremes(value.formula, &extremes, NULL) : value.number.kind == NUMBER_UINT)
        return value.formula ? SCALAR_LONG : SCALAR_ULONG;
    return holds(SCALAR_INT, extremes.least, extremes.most) ? SCALAR_INT : SCALAR_LONG;
}

Term *term_host(Code *code, const char *name, Quantity value, Type type)
{
    Term term = {name ? OP_UNIFORM : OP_CONST, type.kind ? type.scalar : literal_type(value), .name = name,
                 .value = value};
    term.weak = !type.kind && term.type == SCALAR_FLOAT;
    term.value.number = as_stored(value.number, term.weak ? SCALAR_DOUBLE : term.type);
    if (term.type == SCALAR_HALF) /* no kernel takes a half by value */
        term.type = SCALAR_FLOAT;
    Term *made = intern(code, &term);
    return type.kind ? term_cast(code, made, type.scalar) : made;
}

Term *term_index(Code *code, int axis, int64_t extent, Scalar type)
{
    Term *term = intern(code, &(Term){OP_INDEX, type, .axis = axis});
    term->least = 0;
    term->most = MAX(extent - 1, 0);
    term->along = axis;
    term->scale = 1;
    return term;
}

Term *term_load(Code *code, const Read *read, Part part)
{
    Read *shared = g_hash_table_lookup(code->read_set, read);
    if (!shared) {
        shared = ARENA_COPY(code->arena, Read, read, 1);
        g_ptr_array_add(code->reads, shared);
        g_hash_table_add(code->read_set, shared);
    }
    return intern(code, &(Term){OP_LOAD, part.scalar, .offset = (int)part.offset, .read = shared});
}

Term *term_op(Code *code, Op op, Scalar type, Term *a, Term *b, Term *c)
{
    return intern(code, &(Term){op, type, {a, b, c}});
}

Term *term_call(Code *code, const char *name, Scalar type, Term *a, Term *b, Term *c)
{
    return intern(code, &(Term){OP_CALL, type, {a, b, c}, .name = name});
}

Term *term_cast(Code *code, Term *term, Scalar type)
{
    if (term->weak && scalar_is_float(type))
        return term_host(code, term->name, term->value, type_of(type));
    if (term->type == type)
        return term;
    bool exact = term->known && !scalar_is_float(term->type) && holds(type, term->least, term->most);
    if (term->literal && type != SCALAR_HALF && (exact || scalar_is_float(type)))
        return term_const(code, type, term->value.number);
    if (term->known && term->weak)
        return term_host(code, term->name,
                         (Quantity){as_stored(number_float(trunc(term->value.number.f)), type)},
                         type_of(type));
    Term *cast = term_op(code, OP_CAST, type, term, NULL, NULL);
    if (exact) {
        cast->known = true;
        cast->value.number = term->value.number;
    }
    return cast;
}

Term *term_convert(Code *code, Term *term, Scalar type)
{
    if (scalar_is_float(type) || term->type == type)
        return term_cast(code, term, type);
    if (term->literal || (term->known && term->weak))
        return term_host(code, term->name, term->value, type_of(type));
    return term_op(code, OP_ROUND, type, term, NULL, NULL);
}

Term *term_truth(Code *code, Term *term)
{
    if (term->type == SCALAR_UCHAR && term->most <= 1)
        return term;
    if (term->type == SCALAR_HALF)
        term = term_cast(code, term, SCALAR_FLOAT);
    return term_op(code, OP_NE, SCALAR_UCHAR, term, term_const(code, term->type, number_int(0)), NULL);
}
