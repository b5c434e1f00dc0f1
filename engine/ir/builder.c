#include "ir/builder.h"

#include "ir/queries.h"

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
           a->summing == b->summing && a->border == b->border && g_strcmp0(a->name, b->name) == 0 &&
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

static gboolean equal_elements(const void *p, const void *q)
{
    const Read *a = p, *b = q;
    const Region *r = &a->region, *s = &b->region;
    bool equal = r->buffer == s->buffer && a->broadcast == b->broadcast;
    for (int axis = 0; equal && axis < r->buffer->shape.rank; axis++) {
        Subscript x = a->at[axis], y = b->at[axis];
        equal = r->box[axis].lo == s->box[axis].lo && r->box[axis].hi == s->box[axis].hi &&
                a->values[axis] == b->values[axis] && x.axis == y.axis && x.scale == y.scale &&
                x.offset == y.offset && x.border == y.border &&
                formula_equal(r->moves ? r->moves[axis] : NULL, s->moves ? s->moves[axis] : NULL);
    }
    return equal;
}

/* Until a map's reads have been broadcast, the axes that the user sees matter too. */
static gboolean equal_reads(const void *p, const void *q)
{
    const Region *r = &((const Read *)p)->region, *s = &((const Read *)q)->region;
    return r->rank == s->rank && memcmp(r->axes, s->axes, (size_t)r->rank) == 0 && equal_elements(p, q);
}

static void init(Code *code, GEqualFunc equal)
{
    *code = (Code){arena_new(), g_ptr_array_sized_new(16), g_ptr_array_new(),
                   g_hash_table_new(hash_term, equal_terms), g_hash_table_new(hash_read, equal)};
}

void code_init(Code *code)
{
    init(code, equal_reads);
}

void code_begin(Code *code, const Shape *domain)
{
    init(code, equal_elements);
    code->domain = *domain;
    code->stores = arena_array(code->arena, sizeof(Stored));
    code->simplifies = true;
}

void code_clear(Code *code)
{
    g_hash_table_unref(code->read_set);
    g_hash_table_unref(code->term_set);
    g_ptr_array_unref(code->reads);
    g_ptr_array_unref(code->terms);
    arena_free(code->arena);
}

Term *term_intern(Code *code, const Term *wanted)
{
    Term *term = g_hash_table_lookup(code->term_set, wanted);
    /* Either order gives the same product. */
    if (!term && wanted->op == OP_MUL && scalar_is_float(wanted->type)) {
        Term swapped = *wanted;
        swapped.args[0] = wanted->args[1];
        swapped.args[1] = wanted->args[0];
        term = g_hash_table_lookup(code->term_set, &swapped);
    }
    if (term)
        return term;
    term = ARENA_COPY(code->arena, Term, wanted, 1);
    term->number = (int)code->terms->len;
    term_analyse(term);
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
    return term_intern(code, &(Term){OP_CONST, type, .value = {as_stored(number, type)}});
}

static Scalar literal_type(Quantity value)
{
    Extremes extremes = {value.number.i, value.number.i};
    if (value.formula ? formula_is_fractional(value.formula) : value.number.kind == NUMBER_FLOAT)
        return SCALAR_FLOAT;
    if (value.formula ? !formula_extremes(value.formula, &extremes, NULL) : value.number.kind == NUMBER_UINT)
        return value.formula ? SCALAR_LONG : SCALAR_ULONG;
    return scalar_holds(SCALAR_INT, extremes.least, extremes.most) ? SCALAR_INT : SCALAR_LONG;
}

Term *term_host(Code *code, const char *name, Quantity value, Type type)
{
    Term term = {name ? OP_UNIFORM : OP_CONST, type.kind ? type.scalar : literal_type(value), .name = name,
                 .value = value};
    term.weak = !type.kind && term.type == SCALAR_FLOAT;
    term.value.number = as_stored(value.number, term.weak ? SCALAR_DOUBLE : term.type);
    if (term.type == SCALAR_HALF) /* no kernel takes a half by value */
        term.type = SCALAR_FLOAT;
    Term *made = term_intern(code, &term);
    return type.kind ? term_cast(code, made, type.scalar) : made;
}

Term *term_index(Code *code, int axis, int64_t extent, Scalar type)
{
    guint known = code->terms->len;
    Term *term = term_intern(code, &(Term){OP_INDEX, type, .axis = axis});
    if (code->terms->len > known) {
        term->least = 0;
        term->most = MAX(extent - 1, 0);
        term->along = axis;
        term->scale = 1;
    }
    return term;
}

static Term *axis_index(Code *code, int axis)
{
    int64_t extent = code->domain.dims[axis];
    return term_index(code, axis, extent, extent > INT32_MAX ? SCALAR_LONG : SCALAR_INT);
}

Term *term_axis(Code *code, int axis)
{
    return code->domain.dims[axis] == 1 ? term_size(code, 0) : axis_index(code, axis);
}

Term *term_axis_within(Code *code, int axis, Span span)
{
    Term *index = axis_index(code, axis);
    index->least = span.lo;
    index->most = MAX(span.hi - 1, span.lo);
    return term_axis(code, axis);
}

Term *term_size(Code *code, int64_t value)
{
    return term_host(code, ABS(value) <= LITERAL_OFFSET ? NULL : "size", (Quantity){number_int(value)},
                     (Type){0});
}

Read *read_intern(Code *code, const Read *read)
{
    Read *shared = g_hash_table_lookup(code->read_set, read);
    if (!shared) {
        shared = ARENA_COPY(code->arena, Read, read, 1);
        g_ptr_array_add(code->reads, shared);
        g_hash_table_add(code->read_set, shared);
    }
    /* A reach may hold for only some points, as that of one piece of an array does. A shared read serves
     * all. */
    int rank = read->region.buffer->shape.rank;
    const Span *had = shared->region.reach, *own = read->region.reach;
    if (had != own && box_count(rank, own) > 0 && !box_contains(rank, had, own)) {
        Span *both = ARENA_COPY(code->arena, Span, own, rank);
        box_unite(rank, both, had);
        shared->region.reach = both;
    }
    return shared;
}

/* A term as it was asked for or, where the code simplifies, a simpler one. */
static Term *make(Code *code, Term wanted)
{
    Term *simpler = code->simplifies ? term_simplify(code, &wanted) : NULL;
    return simpler ? simpler : term_intern(code, &wanted);
}

Term *term_load(Code *code, const Read *read, Part part)
{
    return make(code,
                (Term){OP_LOAD, part.scalar, .offset = (int)part.offset, .read = read_intern(code, read)});
}

Term *term_op(Code *code, Op op, Scalar type, Term *a, Term *b, Term *c)
{
    return make(code, (Term){op, type, {a, b, c}});
}

Term *term_binary(Code *code, Op op, Term *a, Term *b)
{
    Scalar type = a->type == b->type ? a->type : SCALAR_LONG;
    return term_op(code, op, op >= OP_LT && op <= OP_NE ? SCALAR_UCHAR : type, term_cast(code, a, type),
                   term_cast(code, b, type), NULL);
}

static Term *position_op(Code *code, Op op, Term *a, Term *b)
{
    Term probe = {op, SCALAR_INT, {a, b}};
    term_analyse(&probe);
    bool narrow = probe.exact && scalar_holds(SCALAR_INT, MIN(a->least, b->least), MAX(a->most, b->most));
    Scalar type = narrow ? SCALAR_INT : SCALAR_LONG;
    return term_binary(code, op, term_cast(code, a, type), term_cast(code, b, type));
}

Term *term_sum(Code *code, Term *a, int64_t scale, Term *b)
{
    if (ABS(scale) != 1)
        b = position_op(code, OP_MUL, b, term_size(code, scale));
    return !a && scale != -1
               ? b
               : position_op(code, scale == -1 ? OP_SUB : OP_ADD, a ? a : term_size(code, 0), b);
}

Term *term_plus(Code *code, Term *a, int64_t offset)
{
    return !a ? term_size(code, offset) : offset == 0 ? a : term_sum(code, a, 1, term_size(code, offset));
}

Term *term_select(Code *code, Term *condition, Term *yes, Term *no)
{
    if (yes->type == SCALAR_HALF)
        return term_cast(code,
                         term_select(code, condition, term_cast(code, yes, SCALAR_FLOAT),
                                     term_cast(code, no, SCALAR_FLOAT)),
                         SCALAR_HALF);
    Scalar type = yes->type == no->type ? yes->type : SCALAR_LONG;
    return term_op(code, OP_SELECT, type, condition, term_cast(code, yes, type), term_cast(code, no, type));
}

Term *term_shift(Code *code, Term *value, int axis, int offset, Border border)
{
    if (offset == 0)
        return value;
    return term_intern(code, &(Term){OP_SHIFT, value->type, {value}, axis, offset, .border = border});
}

Term *term_power(Code *code, Scalar type, Term *base, uint64_t exponent)
{
    Term *product = NULL;
    for (base = term_cast(code, base, type); exponent; exponent >>= 1) {
        if (exponent & 1)
            product = product ? term_binary(code, OP_MUL, product, base) : base;
        base = term_binary(code, OP_MUL, base, base);
    }
    return product ? product : term_const(code, type, number_int(1));
}

Term *term_narrow(const Term *term)
{
    return term->op == OP_CAST && term->type == SCALAR_INT && term->args[0]->type < SCALAR_INT ? term->args[0]
                                                                                               : NULL;
}

Term *term_counter(Code *code, int loop, Term *from, Term *to)
{
    Scalar type = scalar_holds(SCALAR_INT, MIN(from->least, to->least), MAX(from->most, to->most))
                      ? SCALAR_INT
                      : SCALAR_LONG;
    return term_intern(
        code,
        &(Term){OP_COUNTER, type, {term_convert(code, from, type), term_convert(code, to, type)}, loop});
}

Term *term_fold(Code *code, Op op, Term *counter, Term *value)
{
    return term_op(code, op, value->type, counter, value, NULL);
}

Term *term_state(Code *code, Term *counter, Term *start)
{
    return term_intern(code, &(Term){OP_STATE, start->type, {counter, start}, .offset = code->state_count++});
}

Term *term_update(Code *code, Term *state, Term *next, Term *others)
{
    return term_intern(code, &(Term){OP_UPDATE, state->type, {state, next, others}});
}

Term *term_result(Code *code, Term *state, Term *updates)
{
    return term_intern(code, &(Term){OP_RESULT, state->type, {state, updates}});
}

void code_store(Code *code, const Read *write, int offset, Term *value, Term *updates)
{
    Stored stored = {write, offset, value, updates ? term_result(code, updates->args[0], updates) : NULL};
    g_array_append_val(code->stores, stored);
}

Term *term_call(Code *code, const char *name, Scalar type, Term *a, Term *b, Term *c)
{
    return term_intern(code, &(Term){OP_CALL, type, {a, b, c}, .name = name});
}

Term *term_cast(Code *code, Term *term, Scalar type)
{
    if (term->weak && scalar_is_float(type))
        return term_host(code, term->name, term->value, type_of(type));
    if (term->type == type)
        return term;
    bool exact = term->known && !scalar_is_float(term->type) && scalar_holds(type, term->least, term->most);
    if (term->literal && type != SCALAR_HALF && (exact || scalar_is_float(type)))
        return term_const(code, type, term->value.number);
    if (term->known && term->weak)
        return term_host(code, term->name,
                         (Quantity){as_stored(number_float(trunc(term->value.number.f)), type)},
                         type_of(type));
    Term *cast = term_op(code, OP_CAST, type, term, NULL, NULL);
    if (exact && cast->op == OP_CAST) {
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
