#include "ir/rewrite.h"

#include "ir/queries.h"

struct Rewrite {
    Arena *arena, *scratch;
    Shape domain;
    unsigned reduced;
    GPtrArray *code, *accesses; /* Instr and Access, in `scratch` */
    GHashTable *values, *access_numbers;
    GArray *stores;
};

static guint mix(guint hash, guint64 word)
{
    return (guint)(((hash ^ word) * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

static guint hash_instr(const void *key)
{
    const Instr *instr = key;
    const guint64 words[] = {instr->op,
                             instr->type,
                             (guint64)instr->args[0],
                             (guint64)instr->args[1],
                             (guint64)instr->read,
                             (guint64)instr->offset,
                             instr->value.number.u};
    guint hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = mix(hash, words[i]);
    return hash;
}

static gboolean same_instr(const void *a, const void *b)
{
    return instr_equal(a, b);
}

static guint hash_access(const void *key)
{
    const Access *access = key;
    guint hash = (guint)access->region.buffer->id;
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        hash = mix(mix(hash, (guint64)(access->region.box[axis].lo + at->offset)), (guint64)at->value);
    }
    return hash;
}

static gboolean same_access(const void *p, const void *q)
{
    const Access *a = p, *b = q;
    if (!region_same(&a->region, &b->region))
        return false;
    for (const Subscript *s = a->at, *t = b->at; s < a->at + a->region.buffer->shape.rank; s++, t++)
        if (s->axis != t->axis || s->value != t->value || s->scale != t->scale || s->offset != t->offset ||
            s->border != t->border)
            return false;
    return true;
}

Rewrite *rewrite_new(Arena *arena, const Shape *domain, unsigned reduced)
{
    Rewrite *rewrite = g_new(Rewrite, 1);
    Arena *scratch = arena_new();
    *rewrite = (Rewrite){arena,
                         scratch,
                         *domain,
                         reduced,
                         arena_list(scratch),
                         arena_list(scratch),
                         g_hash_table_new(hash_instr, same_instr),
                         g_hash_table_new(hash_access, same_access),
                         g_array_new(FALSE, FALSE, sizeof(Store))};
    return rewrite;
}

Rewrite *rewrite_new_with_first_axis(Arena *arena, const Stage *stage, int64_t extent,
                                     Subscript places[MAX_RANK])
{
    Shape domain = {stage->domain.rank + 1, {extent}};
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        domain.dims[axis + 1] = stage->domain.dims[axis];
        places[axis] = (Subscript){axis + 1, -1, 1};
    }
    return rewrite_new(arena, &domain, stage->reduced << 1);
}

int rewrite_narrow(const Rewrite *rewrite, int value)
{
    const Instr *cast = rewrite_instr(rewrite, value);
    if (cast->op != OP_CAST || cast->type != SCALAR_INT ||
        rewrite_instr(rewrite, cast->args[0])->type >= SCALAR_INT)
        return -1;
    return cast->args[0];
}

/* The language widens bytes and shorts to int. Where that changes nothing they stay narrow, so that more fit
 * a vector. */
static int keep_narrow(Rewrite *rewrite, const Instr *instr)
{
    bool converts = instr->op == OP_CAST || instr->op == OP_ROUND,
         picks = instr->op >= OP_MIN && instr->op <= OP_XOR;
    int a = converts || picks ? rewrite_narrow(rewrite, instr->args[0]) : -1;
    int b = picks ? rewrite_narrow(rewrite, instr->args[1]) : -1;
    if (a < 0 || rewrite_instr(rewrite, a)->type != (b < 0 ? instr->type : rewrite_instr(rewrite, b)->type))
        return -1;
    return converts ? a : rewrite_cast(rewrite, SCALAR_INT, rewrite_binary(rewrite, instr->op, a, b));
}

int rewrite_emit(Rewrite *rewrite, Instr instr)
{
    int narrow = keep_narrow(rewrite, &instr);
    if (narrow >= 0)
        return narrow;
    for (int i = instr.arg_count; i < 3; i++)
        instr.args[i] = 0;
    void *known;
    if (g_hash_table_lookup_extended(rewrite->values, &instr, NULL, &known))
        return GPOINTER_TO_INT(known);
    int value = (int)rewrite->code->len;
    g_ptr_array_add(rewrite->code, ARENA_COPY(rewrite->scratch, Instr, &instr, 1));
    g_hash_table_insert(rewrite->values, rewrite->code->pdata[value], GINT_TO_POINTER(value));
    return value;
}

const Instr *rewrite_instr(const Rewrite *rewrite, int value)
{
    return rewrite->code->pdata[value];
}

int rewrite_constant(Rewrite *rewrite, Scalar type, int64_t number)
{
    Number value = scalar_is_float(type) ? number_float((double)number) : number_int(number);
    return rewrite_emit(rewrite, (Instr){OP_CONST, type, .value = {value}});
}

int rewrite_binary(Rewrite *rewrite, Op op, int a, int b)
{
    Scalar type = op >= OP_LT && op <= OP_NE ? SCALAR_UCHAR : rewrite_instr(rewrite, a)->type;
    return rewrite_emit(rewrite, (Instr){op, type, 2, {a, b}});
}

int rewrite_cast(Rewrite *rewrite, Scalar type, int value)
{
    if (rewrite_instr(rewrite, value)->type == type)
        return value;
    return rewrite_emit(rewrite, (Instr){OP_CAST, type, 1, {value}});
}

static int access_number(Rewrite *rewrite, const Access *access)
{
    int rank = access->region.buffer->shape.rank;
    Subscript at[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        at[axis] = access->at[axis];
        if (at[axis].axis < 0 || at[axis].scale == 0)
            at[axis] = (Subscript){-1, at[axis].value, 0, at[axis].offset, at[axis].border};
    }
    Access key = {access->region, at};
    void *known;
    if (g_hash_table_lookup_extended(rewrite->access_numbers, &key, NULL, &known))
        return GPOINTER_TO_INT(known);
    int number = (int)rewrite->accesses->len;
    key.at = ARENA_COPY(rewrite->scratch, Subscript, at, rank);
    g_ptr_array_add(rewrite->accesses, ARENA_COPY(rewrite->scratch, Access, &key, 1));
    g_hash_table_insert(rewrite->access_numbers, rewrite->accesses->pdata[number], GINT_TO_POINTER(number));
    return number;
}

int rewrite_load(Rewrite *rewrite, const Access *read, Scalar type, int offset)
{
    if (region_reaches_nothing(&read->region))
        return rewrite_constant(rewrite, type, 0);
    return rewrite_emit(rewrite,
                        (Instr){OP_LOAD, type, .read = access_number(rewrite, read), .offset = offset});
}

void rewrite_store(Rewrite *rewrite, const Access *write, int offset, int value)
{
    Store store = {access_number(rewrite, write), offset, value};
    g_array_append_val(rewrite->stores, store);
}

/* scale * value + addend, where an addend of -1 is absent. */
static int scale_and_add(Rewrite *rewrite, int64_t scale, int value, int addend)
{
    if (scale != 1 || addend >= 0)
        value = rewrite_cast(rewrite, SCALAR_LONG, value);
    if (scale != 1)
        value = rewrite_binary(rewrite, OP_MUL, value, rewrite_constant(rewrite, SCALAR_LONG, scale));
    return addend < 0 ? value
                      : rewrite_binary(rewrite, OP_ADD, value, rewrite_cast(rewrite, SCALAR_LONG, addend));
}

Access rewrite_access(Rewrite *rewrite, const Splice *splice, const int *values, const Access *access,
                      Subscript at[MAX_RANK])
{
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++) {
        Subscript old = access->at[axis];
        at[axis] = old;
        at[axis].value = old.value < 0 ? -1 : values[old.value];
        if (!splice->places || old.axis < 0)
            continue;
        Subscript place = splice->places[old.axis];
        at[axis].axis = place.axis;
        at[axis].scale = old.scale * place.scale;
        at[axis].offset += old.scale * place.offset;
        if (place.value >= 0)
            at[axis].value = scale_and_add(rewrite, old.scale, place.value, at[axis].value);
    }
    return (Access){access->region, at};
}

int rewrite_position(Rewrite *rewrite, Subscript place, Scalar type)
{
    if (place.axis < 0 && place.value < 0)
        return rewrite_constant(rewrite, type, place.offset);
    int sum = place.value < 0 ? -1 : rewrite_cast(rewrite, type, place.value);
    if (place.axis >= 0) {
        int index = rewrite_emit(rewrite, (Instr){OP_INDEX, type, .axis = place.axis});
        if (place.scale != 1)
            index = rewrite_binary(rewrite, OP_MUL, index, rewrite_constant(rewrite, type, place.scale));
        sum = sum < 0 ? index : rewrite_binary(rewrite, OP_ADD, sum, index);
    }
    if (place.offset == 0)
        return sum;
    Instr offset = {OP_UNIFORM, type, .name = "offset", .value = {number_int(place.offset)}};
    return rewrite_binary(rewrite, OP_ADD, sum, rewrite_emit(rewrite, offset));
}

static int splice_instr(Rewrite *rewrite, const Splice *splice, const int *values, int old)
{
    Instr instr = splice->stage->code[old];
    for (int i = 0; i < instr.arg_count; i++)
        instr.args[i] = values[instr.args[i]];
    Subscript at[MAX_RANK];
    Access read;
    if (instr.op == OP_LOAD)
        read = rewrite_access(rewrite, splice, values, &splice->stage->reads[instr.read], at);
    int value = splice->replace
                    ? splice->replace(rewrite, splice, old, &instr, instr.op == OP_LOAD ? &read : NULL)
                    : -1;
    if (value >= 0)
        return value;
    if (instr.op == OP_LOAD)
        return rewrite_load(rewrite, &read, instr.type, instr.offset);
    if (instr.op == OP_INDEX && splice->places)
        return rewrite_position(rewrite, splice->places[instr.axis], instr.type);
    return rewrite_emit(rewrite, instr);
}

int *rewrite_splice(Rewrite *rewrite, const Splice *splice)
{
    int *values = g_new0(int, splice->stage->code_count);
    for (int i = 0; i < splice->stage->code_count; i++)
        values[i] = splice_instr(rewrite, splice, values, i);
    return values;
}

void rewrite_splice_whole(Rewrite *rewrite, const Splice *splice)
{
    const Stage *stage = splice->stage;
    g_autofree int *values = rewrite_splice(rewrite, splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        Subscript at[MAX_RANK];
        Access write = rewrite_access(rewrite, splice, values, &stage->writes[store->write], at);
        rewrite_store(rewrite, &write, store->offset, values[store->value]);
    }
}

static void mark_subscripts(const Access *access, int *live)
{
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++)
        if (access->at[axis].value >= 0)
            live[access->at[axis].value] = true;
}

/* For each value its number among the live ones, or -1. */
static int *number_live_values(const Rewrite *rewrite, int *count)
{
    int *live = g_new0(int, rewrite->code->len + 1);
    for (guint i = 0; i < rewrite->stores->len; i++) {
        Store store = g_array_index(rewrite->stores, Store, i);
        live[store.value] = true;
        mark_subscripts(rewrite->accesses->pdata[store.write], live);
    }
    for (int value = (int)rewrite->code->len; value-- > 0;) {
        const Instr *instr = rewrite_instr(rewrite, value);
        for (int i = 0; i < instr->arg_count && live[value]; i++)
            live[instr->args[i]] = true;
        if (live[value] && instr->op == OP_LOAD)
            mark_subscripts(rewrite->accesses->pdata[instr->read], live);
    }
    for (guint value = 0; value < rewrite->code->len; value++)
        live[value] = live[value] ? (*count)++ : -1;
    return live;
}

/* Moves an access to `list` at its first use; `places` holds each one's place there, plus one. */
static int keep_access(Rewrite *rewrite, int number, const int *numbers, int *places, GArray *list)
{
    if (!places[number]) {
        Access access = *(Access *)rewrite->accesses->pdata[number];
        int rank = access.region.buffer->shape.rank;
        access.at = ARENA_COPY(rewrite->arena, Subscript, access.at, rank);
        for (Subscript *at = access.at; at < access.at + rank; at++)
            at->value = at->value < 0 ? -1 : numbers[at->value];
        places[number] = (int)g_array_append_val(list, access)->len;
    }
    return places[number] - 1;
}

Stage *rewrite_finish(Rewrite *rewrite)
{
    Arena *arena = rewrite->arena;
    Stage *stage = ARENA_NEW(arena, Stage, 1);
    *stage = (Stage){rewrite->domain, rewrite->reduced, .store_count = (int)rewrite->stores->len};
    g_autofree int *numbers = number_live_values(rewrite, &stage->code_count);
    g_autofree int *places = g_new0(int, rewrite->accesses->len + 1);
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(Access));
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(Access));

    stage->code = ARENA_NEW(arena, Instr, stage->code_count);
    FOR_EACH (const Instr, old, rewrite->code) {
        if (numbers[old_at] < 0)
            continue;
        Instr *instr = &stage->code[numbers[old_at]];
        *instr = *old;
        for (int i = 0; i < instr->arg_count; i++)
            instr->args[i] = numbers[instr->args[i]];
        if (instr->op == OP_LOAD)
            instr->read = keep_access(rewrite, instr->read, numbers, places, reads);
    }
    stage->stores = ARENA_COPY(arena, Store, rewrite->stores->data, stage->store_count);
    for (Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        *store = (Store){keep_access(rewrite, store->write, numbers, places, writes), store->offset,
                         numbers[store->value]};
    stage->reads = ARENA_COPY(arena, Access, reads->data, reads->len);
    stage->read_count = (int)reads->len;
    stage->writes = ARENA_COPY(arena, Access, writes->data, writes->len);
    stage->write_count = (int)writes->len;
    stage_tighten(arena, stage);

    g_hash_table_unref(rewrite->values);
    g_hash_table_unref(rewrite->access_numbers);
    g_array_unref(rewrite->stores);
    arena_free(rewrite->scratch);
    g_free(rewrite);
    return stage;
}
