/* From the terms of a stage to the Stage itself. */
#include "ir/bounds.h"
#include "ir/splice.h"

enum { DEAD = -1, LIVE = -2 };

typedef struct {
    Arena *arena;
    const Shape *domain;
    int axes[MAX_RANK]; /* the stage's axis behind each that the user sees; -1 for one made by None */
} Finishing;

static void mark_subscripts(const Read *read)
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (read->values[axis])
            read->values[axis]->place = LIVE;
}

static void mark_live(const Code *code, const Stored *stores, Stage *stage)
{
    FOR_EACH (Term, term, code->terms)
        term->place = DEAD;
    FOR_EACH (Read, read, code->reads)
        read->place = DEAD;
    for (const Stored *store = stores; store < stores + stage->store_count; store++) {
        store->value->place = LIVE;
        if (store->during)
            store->during->place = LIVE;
        if (store->write)
            mark_subscripts(store->write);
    }
    for (guint at = code->terms->len; at-- > 0;) {
        const Term *term = code->terms->pdata[at];
        if (term->place == DEAD)
            continue;
        for (int i = 0; i < 3 && term->args[i]; i++)
            term->args[i]->place = LIVE;
        if (term->read) {
            mark_subscripts(term->read);
            term->read->place = LIVE;
        }
    }
    FOR_EACH (Term, term, code->terms)
        term->place = term->place == LIVE ? stage->code_count++ : DEAD;
    FOR_EACH (Read, read, code->reads)
        read->place = read->place == LIVE ? stage->read_count++ : DEAD;
}

static Instr instruction(const Finishing *finishing, const Term *term)
{
    Instr instr = {term->op, term->type, .offset = term->offset, .read = term->read ? term->read->place : 0};
    for (; instr.arg_count < 3 && term->args[instr.arg_count]; instr.arg_count++)
        instr.args[instr.arg_count] = term->args[instr.arg_count]->place;
    instr.name = term->op == OP_UNIFORM ? arena_printf(finishing->arena, "%s", term->name) : term->name;
    if (term->op == OP_CONST || term->op == OP_UNIFORM)
        instr.value = term->value;
    instr.border = term->border;
    instr.summing = term->summing;
    instr.turns = term->op == OP_COUNTER ? counter_turns(term) : 0;
    instr.axis = term->axis;
    instr.loops = term->loops;
    instr.exact = term->exact;
    instr.least = (int64_t)MIN(term->least, INT64_MAX);
    instr.most = (int64_t)MIN(term->most, INT64_MAX);
    if (term->weak)
        instr.value.number.f = (float)instr.value.number.f;
    if (term->op == OP_INDEX && (instr.axis = finishing->axes[term->axis]) < 0)
        return (Instr){OP_CONST, term->type};
    return instr;
}

static Subscript along(int axis)
{
    return (Subscript){axis, -1, axis >= 0};
}

static Access read_access(const Finishing *finishing, const Read *read)
{
    const Region *region = &read->region;
    int rank = region->buffer->shape.rank;
    Access access = {*region, ARENA_COPY(finishing->arena, Subscript, read->at, rank)};
    access.region.box = ARENA_COPY(finishing->arena, Span, region->box, rank);
    access.region.reach = access.region.box;
    for (int axis = 0; axis < rank; axis++) {
        Subscript *at = &access.at[axis];
        at->axis = read->broadcast || at->axis < 0 || at->scale == 0 ? -1 : finishing->axes[at->axis];
        at->scale = at->axis < 0 ? 0 : at->scale;
        at->value = read->values[axis] ? read->values[axis]->place : -1;
    }
    Shape shape = region_shape(region);
    for (int i = 0; read->broadcast && i < shape.rank; i++) {
        int axis = finishing->domain->rank - shape.rank + i;
        if (axis >= 0 && region->axes[i] >= 0 && shape.dims[i] == finishing->domain->dims[axis])
            access.at[region->axes[i]] = along(finishing->axes[axis]);
    }
    if (shape_count(finishing->domain) == 0)
        access.region.reach = ARENA_NEW(finishing->arena, Span, rank);
    else if (region->reach != region->box)
        access.region.reach = ARENA_COPY(finishing->arena, Span, region->reach, rank);
    return access;
}

static void lay_out_plain(Finishing *finishing, Stage *stage)
{
    const Region *out = &stage->writes->region;
    stage->domain.rank = out->buffer->shape.rank;
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        stage->domain.dims[axis] = out->box[axis].hi - out->box[axis].lo;
        stage->writes->at[axis] = along(axis);
    }
    for (int i = 0; i < out->rank; i++)
        finishing->axes[i] = (int)out->axes[i];
}

/* Axes of extent 1 may stand anywhere on either side. */
static void lay_out_reducing(Finishing *finishing, Stage *stage)
{
    const Region *out = &stage->writes->region;
    stage->domain = *finishing->domain;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        finishing->axes[axis] = axis;
    for (int axis = 0, kept = 0; axis < out->buffer->shape.rank; axis++) {
        bool single = out->box[axis].hi - out->box[axis].lo == 1;
        while (kept < stage->domain.rank &&
               ((stage->reduced >> kept & 1) || (!single && stage->domain.dims[kept] == 1)))
            kept++;
        bool matches = kept < stage->domain.rank && single == (stage->domain.dims[kept] == 1);
        stage->writes->at[axis] = along(matches ? kept++ : -1);
    }
}

static void copy_code(const Code *code, const Finishing *finishing, const Stored *stores, Stage *stage)
{
    Arena *arena = finishing->arena;
    mark_live(code, stores, stage);
    stage->code = ARENA_NEW(arena, Instr, stage->code_count);
    FOR_EACH (Term, term, code->terms)
        if (term->place != DEAD)
            stage->code[term->place] = instruction(finishing, term);
    stage->reads = ARENA_NEW(arena, Access, stage->read_count);
    FOR_EACH (Read, read, code->reads)
        if (read->place != DEAD)
            stage->reads[read->place] = read_access(finishing, read);
    stage->stores = ARENA_NEW(arena, Store, stage->store_count);
    for (int i = 0; i < stage->store_count; i++)
        stage->stores[i] = (Store){0, stores[i].offset, stores[i].value->place,
                                   stores[i].during ? stores[i].during->place : 0};
}

Stage *code_finish(Code *code, Arena *arena, Term *const *parts, const Region *out, const Shape *domain,
                   const unsigned *reduced)
{
    Finishing finishing = {arena, domain};
    Type type = out->buffer->type;
    Stage *stage = ARENA_NEW(arena, Stage, 1);
    *stage = (Stage){.reduced = reduced ? *reduced : 0,
                     .writes = ARENA_NEW(arena, Access, 1),
                     .write_count = 1,
                     .store_count = type_part_count(type)};
    *stage->writes = (Access){*out, ARENA_NEW(arena, Subscript, out->buffer->shape.rank)};
    (reduced ? lay_out_reducing : lay_out_plain)(&finishing, stage);

    Stored *stores = ARENA_NEW(code->arena, Stored, stage->store_count);
    for (int i = 0; i < stage->store_count; i++)
        stores[i] = (Stored){.offset = (int)type_part(type, i).offset, .value = parts[i]};
    copy_code(code, &finishing, stores, stage);
    return stage;
}

Stage *code_build(Code *code, Arena *arena)
{
    Finishing finishing = {arena, &code->domain, {0, 1, 2, 3, 4, 5, 6, 7}};
    const Stored *stores = (const Stored *)code->stores->data;
    Stage *stage = ARENA_NEW(arena, Stage, 1);
    *stage = (Stage){code->domain, code->reduced, .store_count = (int)code->stores->len};
    copy_code(code, &finishing, stores, stage);
    stage->writes = ARENA_NEW(arena, Access, stage->store_count);
    for (int i = 0; i < stage->store_count; i++) {
        int first = 0;
        while (stores[first].write != stores[i].write)
            first++;
        stage->stores[i].write = first < i ? stage->stores[first].write : stage->write_count++;
        if (first == i)
            stage->writes[stage->stores[i].write] = read_access(&finishing, stores[i].write);
    }
    if (!code->overruns)
        stage_tighten(arena, stage);
    return stage;
}
