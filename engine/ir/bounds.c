#include "ir/bounds.h"

#include "ir/linear.h"
#include "ir/queries.h"
#include "ir/splice.h"

#include <string.h>

static void begin_within(Code *code, const Stage *stage, const Span *box)
{
    code_begin(code, &stage->domain);
    for (int axis = 0; axis < stage->domain.rank; axis++)
        term_axis_within(code, axis, box[axis]);
}

void stage_needs(const Stage *stage, const Span *box, Span (*needs)[MAX_RANK])
{
    g_auto(Code) code;
    begin_within(&code, stage, box);
    bool *wanted = ARENA_NEW(code.arena, bool, stage->code_count);
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        access_mark_values(stage_access(stage, i), wanted);
    stage_mark_inputs(stage, wanted);
    Splice splice = {stage, .wanted = wanted};
    splice_code(&code, &splice);
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Region *region = &splice_access(&code, &splice, stage_access(stage, i))->region;
        memcpy(needs[i], region->reach, (size_t)region->buffer->shape.rank * sizeof(Span));
    }
}

void access_crop(Arena *arena, Access *access, const Span *box)
{
    Region *region = &access->region;
    int rank = region->buffer->shape.rank;
    Span cropped[MAX_RANK];
    Subscript at[MAX_RANK];
    bool changed = false;
    for (int axis = 0; axis < rank; axis++) {
        Span was = cropped[axis] = region->box[axis];
        at[axis] = access->at[axis];
        if (region->moves && region->moves[axis])
            continue;
        cropped[axis] = (Span){MAX(was.lo, box[axis].lo), MIN(was.hi, box[axis].hi)};
        if (cropped[axis].lo >= cropped[axis].hi)
            return;
        at[axis].offset -= cropped[axis].lo - was.lo;
        changed = changed || cropped[axis].lo != was.lo || cropped[axis].hi != was.hi;
    }
    if (changed) {
        region->box = ARENA_COPY(arena, Span, cropped, rank);
        access->at = ARENA_COPY(arena, Subscript, at, rank);
    }
}

void stage_tighten(Arena *arena, Stage *stage)
{
    for (int i = 0; i < stage->read_count + stage->write_count && shape_count(&stage->domain) > 0; i++) {
        Access *access = (Access *)stage_access(stage, i);
        Region *region = &access->region;
        int rank = region->buffer->shape.rank;
        Span box[MAX_RANK], reach[MAX_RANK];
        for (int axis = 0; axis < rank; axis++) {
            const Subscript *at = &access->at[axis];
            box[axis] = region->box[axis];
            reach[axis] = region->reach[axis];
            if (region->moves || at->border != BORDER_NONE || at->value >= 0)
                continue;
            int64_t travel = at->axis < 0 ? 0 : at->scale * (stage->domain.dims[at->axis] - 1);
            int64_t lo = box[axis].lo + at->offset + MIN(travel, 0);
            box[axis] = (Span){lo, lo + ABS(travel) + 1};
            reach[axis] = (Span){MAX(reach[axis].lo, lo), MIN(reach[axis].hi, box[axis].hi)};
        }
        access_crop(arena, access, box);
        if (memcmp(reach, region->reach, (size_t)rank * sizeof(Span)) != 0)
            region->reach = ARENA_COPY(arena, Span, reach, rank);
    }
}

Stage *stage_restrict(Arena *arena, const Stage *stage, const Span *box)
{
    Shape domain = {stage->domain.rank};
    for (int axis = 0; axis < domain.rank; axis++)
        domain.dims[axis] = box[axis].hi - box[axis].lo;
    g_auto(Code) code;
    code_begin(&code, &domain);
    code.reduced = stage->reduced;
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < domain.rank; axis++)
        indices[axis] = term_sum(&code, term_axis(&code, axis), 1,
                                 term_host(&code, "origin", (Quantity){number_int(box[axis].lo)}, (Type){0}));
    splice_stage(&code, &(Splice){stage, indices});
    Stage *part = code_build(&code, arena);
    for (int i = 0; i < part->read_count + part->write_count; i++)
        access_crop(arena, (Access *)stage_access(part, i), stage_access(part, i)->region.reach);
    return part;
}

/* Narrows *span to the x for which least <= scale * x <= most. */
static void solve(Span *span, Wide scale, Wide least, Wide most)
{
    Wide lo = -wide_floor_div(scale > 0 ? -least : -most, scale),
         hi = wide_floor_div(scale > 0 ? most : least, scale) + 1;
    *span = (Span){(int64_t)CLAMP(lo, span->lo, span->hi), (int64_t)CLAMP(hi, span->lo, span->hi)};
}

bool stage_points_for(const Stage *stage, const Access *write, const Span *box, Span *points)
{
    for (int axis = 0; axis < stage->domain.rank; axis++)
        points[axis] = (Span){0, stage->domain.dims[axis]};
    for (int axis = 0; axis < write->region.buffer->shape.rank; axis++) {
        const Subscript *at = &write->at[axis];
        int64_t start = write->region.box[axis].lo + at->offset;
        if (at->value >= 0 || write->region.moves)
            return false;
        if (at->axis >= 0)
            solve(&points[at->axis], at->scale, box[axis].lo - start, box[axis].hi - 1 - start);
    }
    return true;
}

bool access_fills(const Stage *stage, const Access *write)
{
    for (int axis = 0; axis < write->region.buffer->shape.rank; axis++) {
        const Subscript *at = &write->at[axis];
        int64_t extent = write->region.box[axis].hi - write->region.box[axis].lo;
        /* The step is tested too, since tiles list the writes of several stages under the domain of one. */
        if (at->value >= 0 || (at->axis < 0 ? 1 : stage->domain.dims[at->axis]) != extent ||
            (extent > 1 && ABS(at->scale) != 1))
            return false;
    }
    return true;
}

typedef struct {
    const Shape *domain;
    Span *box;
    bool narrowed;
} Interior;

static const Wide FAR = (Wide)1 << 120;

/* Narrows the interior to where least <= sum <= most, if a single index decides that and most points
 * remain. */
static bool prefer(Interior *interior, Linear sum, Wide least, Wide most)
{
    int64_t scale;
    const Term *index = linear_take_index(&sum, &scale);
    for (int i = 0; !index && i < sum.count; i++) {
        /* A quotient is within bounds where its dividend is within `by` times them. */
        Term *quotient = sum.terms[i], *by = quotient->args[1];
        Linear dividend = {0};
        if (quotient->op != OP_FLOOR_DIV || !by->known || by->least < 1 || by->least > LITERAL_OFFSET ||
            !linear_add(&dividend, 1, quotient->args[0]))
            continue;
        Wide low, high;
        scale = sum.scales[i];
        sum.scales[i] = 0;
        linear_range(&sum, &low, &high);
        Span span = {(int64_t)quotient->least, (int64_t)quotient->most + 1};
        solve(&span, scale, least - low, most - high);
        return prefer(interior, dividend, span.lo * by->least, span.hi * by->least - 1);
    }
    if (!index)
        return false;
    Wide low, high;
    linear_range(&sum, &low, &high);
    Span *span = &interior->box[index->axis], part = *span;
    solve(&part, scale, least - low, most - high);
    if (2 * (part.hi - part.lo) <= interior->domain->dims[index->axis])
        return false;
    interior->narrowed = interior->narrowed || part.lo != span->lo || part.hi != span->hi;
    *span = part;
    return true;
}

static void prefer_decided(Interior *interior, const Term *term)
{
    Term *a = term->args[0], *b = term->args[1];
    Linear sum = {0};
    if (!b || scalar_is_float(a->type) || !linear_add(&sum, 1, a))
        return;
    if (term->op == OP_MOD && b->known && b->least > LITERAL_OFFSET / 2)
        prefer(interior, sum, 0, b->least - 1);
    bool picks = term->op == OP_MIN || term->op == OP_MAX;
    if ((picks || (term->op >= OP_LT && term->op <= OP_NE)) && linear_add(&sum, -1, b) &&
        !prefer(interior, sum, -FAR, picks || term->op == OP_LE ? 0 : -1))
        prefer(interior, sum, picks || term->op == OP_LT ? 0 : 1, FAR);
}

static void prefer_inside(Interior *interior, Code *code, const Read *read)
{
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
        Linear sum = {0};
        if (read->at[axis].border != BORDER_NONE && linear_add(&sum, 1, read_position(code, read, axis)))
            prefer(interior, sum, 0, read->region.box[axis].hi - read->region.box[axis].lo - 1);
    }
}

/* Each round may uncover more: a clamp inside a clamp is a straight line only once the inner one has gone. */
void stage_interior(const Stage *stage, Span *box)
{
    enum { ROUNDS = 8 };
    Interior interior = {&stage->domain, box, stage_has_edges(stage)};
    for (int axis = 0; axis < stage->domain.rank; axis++)
        box[axis] = (Span){0, stage->domain.dims[axis]};
    for (int round = 0; round < ROUNDS && interior.narrowed; round++) {
        g_auto(Code) code;
        begin_within(&code, stage, box);
        splice_code(&code, &(Splice){stage});
        interior.narrowed = false;
        for (guint i = 0, count = code.terms->len; i < count; i++) {
            const Term *term = code.terms->pdata[i];
            if (term->op == OP_LOAD)
                prefer_inside(&interior, &code, term->read);
            else if (term->op < OP_SELECT)
                prefer_decided(&interior, term);
        }
    }
}

int *stage_choices(Arena *arena, const Stage *stage, const Span *box)
{
    int *choices = ARENA_NEW(arena, int, stage->code_count);
    g_auto(Code) code;
    begin_within(&code, stage, box);
    Term **terms = splice_code(&code, &(Splice){stage});
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        const Term *condition = instr->op == OP_SELECT ? terms[instr->args[0]] : NULL;
        choices[value] = condition && condition->literal
                             ? instr->args[number_as_double(condition->value.number) != 0 ? 1 : 2]
                             : value;
    }
    return choices;
}

bool *stage_computed(Arena *arena, const Stage *stage, const int *choices)
{
    bool *needed = ARENA_NEW(arena, bool, stage->code_count);
    for (int i = 0; i < stage->store_count; i++)
        needed[stage->stores[i].value] = true;
    for (int value = stage->code_count, inputs[MAX_RANK]; value-- > 0;) {
        if (needed[value] && choices && choices[value] != value) {
            needed[choices[value]] = true;
            needed[value] = false;
        }
        for (int i = needed[value] ? instr_inputs(stage, &stage->code[value], inputs) : 0; i-- > 0;)
            needed[inputs[i]] = true;
    }
    return needed;
}

Stage *stage_specialise(Arena *arena, const Stage *stage, const Span *box, Copies down, Copies across)
{
    const Copies both[] = {down, across};
    Span firsts[MAX_RANK];
    memcpy(firsts, box, (size_t)stage->domain.rank * sizeof(Span));
    for (int i = 0; i < 2; i++)
        if (both[i].whole)
            firsts[both[i].axis] =
                (Span){ceil_div(box[both[i].axis].lo, both[i].count), box[both[i].axis].hi / both[i].count};
        else if (both[i].count > 1 && stage_axis_matters(stage, both[i].axis))
            firsts[both[i].axis].hi -= (both[i].count - 1) * both[i].step;
    g_auto(Code) code;
    begin_within(&code, stage, firsts);
    code.reduced = stage->reduced;
    code.overruns = true;
    /* Each turn of a recurrence waits for the last, so a processor should see the other copies meanwhile. */
    int count = MAX(down.count, 1) * MAX(across.count, 1);
    bool in_step = stage_has(stage, OP_STATE, OP_STATE);
    Splice *splices = ARENA_NEW(code.arena, Splice, count);
    for (int copy = 0; copy < count; copy++) {
        Term **indices = ARENA_NEW(code.arena, Term *, MAX_RANK);
        for (int axis = 0; axis < stage->domain.rank; axis++)
            indices[axis] = term_axis(&code, axis);
        for (int i = 0; i < 2; i++) {
            int64_t place = i == 0 ? copy / MAX(across.count, 1) : copy % MAX(across.count, 1);
            if (both[i].whole)
                indices[both[i].axis] = term_sum(&code, NULL, both[i].count, indices[both[i].axis]);
            if (place > 0)
                indices[both[i].axis] =
                    term_sum(&code, indices[both[i].axis], 1,
                             term_const(&code, SCALAR_INT, number_int(place * both[i].step)));
        }
        splices[copy] = (Splice){stage, indices};
        if (!in_step)
            splice_code(&code, &splices[copy]);
    }
    if (in_step)
        splice_in_step(&code, splices, count);
    for (const Splice *splice = splices; splice < splices + count; splice++)
        for (int i = 0; i < stage->store_count; i++)
            splice_store(&code, splice, &stage->stores[i]);
    return code_build(&code, arena);
}
