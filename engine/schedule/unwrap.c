#include "schedule/unwrap.h"

#include "ir/queries.h"
#include "ir/splice.h"

/* How far a stage's points go on past both ends of each axis. */
typedef struct {
    int64_t before[MAX_RANK], after[MAX_RANK];
} Margin;

/* An array that the group writes and reads. Its margin is by the axes of the domain. */
typedef struct {
    const Access *write; /* the first */
    Margin margin;
    Region region; /* the larger array */
} Ring;

typedef struct {
    const StageGroup *group;
    const Shape *domain;
    unsigned axes;     /* that wrap */
    GHashTable *rings; /* by buffer */
    Margin *margins;   /* by stage */
    const Margin *margin;
} Unwrapping;

static Ring *ring_of(const Unwrapping *unwrapping, const Access *access)
{
    return g_hash_table_lookup(unwrapping->rings, access->region.buffer);
}

/* The axis of the domain that wraps and runs along this axis of a ring; or -1. */
static int wrapping_axis(const Unwrapping *unwrapping, const Ring *ring, int axis)
{
    int along = ring->write->at[axis].axis;
    return along >= 0 && unwrapping->axes >> along & 1 ? along : -1;
}

static void find_rings(Arena *arena, Unwrapping *unwrapping)
{
    const StageGroup *group = unwrapping->group;
    GHashTable *written = arena_table(arena, NULL, NULL);
    for (int i = 0; i < group->count; i++) {
        const Stage *stage = group->stages[i];
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
            const Buffer *buffer = read->region.buffer;
            Ring ring = {g_hash_table_lookup(written, buffer)};
            if (ring.write && !ring_of(unwrapping, read))
                g_hash_table_insert(unwrapping->rings, (void *)buffer, ARENA_COPY(arena, Ring, &ring, 1));
            for (const Subscript *at = read->at; ring.write && at < read->at + buffer->shape.rank; at++)
                unwrapping->axes |= at->border == BORDER_WRAP && at->axis >= 0 ? 1U << at->axis : 0;
        }
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
            if (!g_hash_table_contains(written, write->region.buffer))
                g_hash_table_insert(written, (void *)write->region.buffer, (void *)write);
    }
    /* A stage that goes past the ends does so with all that it writes. */
    for (int i = 0; i < group->count; i++) {
        const Stage *stage = group->stages[i];
        bool any = false;
        for (int write = 0; write < stage->write_count; write++)
            any = any || ring_of(unwrapping, &stage->writes[write]);
        for (const Access *write = stage->writes; any && write < stage->writes + stage->write_count; write++)
            if (!ring_of(unwrapping, write))
                g_hash_table_insert(unwrapping->rings, (void *)write->region.buffer,
                                    ARENA_COPY(arena, Ring, &(Ring){write}, 1));
    }
}

/* Whether an access runs once around its ring along each axis that wraps, and along no other axis of it. */
static bool goes_around(const Unwrapping *unwrapping, const Ring *ring, const Access *access)
{
    const Region *region = &access->region;
    unsigned found = 0;
    for (int axis = 0; axis < region->buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        int along = wrapping_axis(unwrapping, ring, axis);
        int64_t extent = region->buffer->shape.dims[axis];
        if (along >= 0 &&
            (at->axis != along || at->scale != 1 || at->value >= 0 || 4 * ABS(at->offset) > extent ||
             (at->border != BORDER_WRAP && at->border != BORDER_NONE) ||
             region->box[axis].hi - region->box[axis].lo != extent ||
             extent != unwrapping->domain->dims[along]))
            return false;
        found |= along >= 0 ? 1U << along : 0;
    }
    return found == unwrapping->axes && !region->moves;
}

static void widen(Margin *margin, const Margin *other, int axis, int64_t offset)
{
    margin->before[axis] = MAX(margin->before[axis], other->before[axis] - offset);
    margin->after[axis] = MAX(margin->after[axis], other->after[axis] + offset);
}

/* A stage goes as far as any ring that it writes is read, and the ring then holds all that its writers
 * make. */
static bool find_margins(Unwrapping *unwrapping)
{
    for (int i = unwrapping->group->count; i-- > 0;) {
        const Stage *stage = unwrapping->group->stages[i];
        Margin *margin = &unwrapping->margins[i];
        if (!shape_equal(&stage->domain, unwrapping->domain) || stage->reduced ||
            stage_stores_in_loops(stage))
            return false;
        int rings = 0;
        for (int write = 0; write < stage->write_count; write++) {
            const Ring *ring = ring_of(unwrapping, &stage->writes[write]);
            for (int axis = 0; ring && axis < stage->domain.rank; axis++)
                widen(margin, &ring->margin, axis, 0);
            rings += ring != NULL;
            if (ring && !goes_around(unwrapping, ring, &stage->writes[write]))
                return false;
        }
        if (rings > 0 && rings < stage->write_count)
            return false;
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
            Ring *ring = ring_of(unwrapping, read);
            if (ring && !goes_around(unwrapping, ring, read))
                return false;
            for (int axis = 0; ring && axis < read->region.buffer->shape.rank; axis++)
                if (wrapping_axis(unwrapping, ring, axis) >= 0)
                    widen(&ring->margin, margin, read->at[axis].axis, read->at[axis].offset);
        }
    }
    return true;
}

/* An access of the larger array, by a stage with the margin in hand. */
static const Read *ring_access(Code *code, const Unwrapping *unwrapping, const Ring *ring,
                               const Access *access, const Read *spliced)
{
    int rank = access->region.buffer->shape.rank;
    Read read = {ring->region};
    Span *box = ARENA_COPY(code->arena, Span, access->region.box, rank);
    for (int axis = 0; axis < rank; axis++)
        box[axis] = wrapping_axis(unwrapping, ring, axis) < 0 ? box[axis] : ring->region.box[axis];
    read.region.box = read.region.reach = box;
    for (int axis = 0; axis < rank; axis++) {
        int along = wrapping_axis(unwrapping, ring, axis);
        if (along < 0)
            read_subscript(code, &read, axis, read_position(code, spliced, axis), 0,
                           spliced->at[axis].border);
        else
            read_subscript(code, &read, axis, term_axis(code, along),
                           access->at[axis].offset - unwrapping->margin->before[along] +
                               ring->margin.before[along],
                           BORDER_NONE);
    }
    return read_intern(code, &read);
}

/* A read of memory that goes once around takes a wrapping border, which is cheaper than an index that
 * wraps. */
static Term *read_around(Code *code, Splice *splice, int value, const Read *read)
{
    const Unwrapping *unwrapping = splice->data;
    if (!read)
        return NULL;
    const Instr *load = &splice->stage->code[value];
    const Access *access = &splice->stage->reads[load->read];
    const Ring *ring = ring_of(unwrapping, access);
    Read around = *read;
    around.region.reach = access->region.reach;
    for (int axis = 0; !ring && axis < access->region.buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        if (at->axis >= 0 && unwrapping->axes >> at->axis & 1 && at->scale == 1 && at->value < 0 &&
            (at->border == BORDER_WRAP || at->border == BORDER_NONE) &&
            access->region.box[axis].hi - access->region.box[axis].lo == unwrapping->domain->dims[at->axis])
            read_subscript(code, &around, axis, term_axis(code, at->axis),
                           at->offset - unwrapping->margin->before[at->axis], BORDER_WRAP);
    }
    return term_load(code,
                     ring ? ring_access(code, unwrapping, ring, access, read) : read_intern(code, &around),
                     (Part){load->type, (size_t)load->offset});
}

static const Stage *lengthen(Arena *arena, Unwrapping *unwrapping, const Stage *stage, const Margin *margin)
{
    Shape domain = stage->domain;
    for (int axis = 0; axis < domain.rank; axis++)
        domain.dims[axis] += margin->before[axis] + margin->after[axis];
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < domain.rank; axis++)
        indices[axis] =
            domain.dims[axis] == stage->domain.dims[axis]
                ? term_axis(&code, axis)
                : term_binary(&code, OP_MOD, term_plus(&code, term_axis(&code, axis), -margin->before[axis]),
                              term_size(&code, stage->domain.dims[axis]));
    unwrapping->margin = margin;
    Splice splice = {stage, indices, read_around, unwrapping};
    splice_code(&code, &splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Access *write = &stage->writes[store->write];
        const Ring *ring = ring_of(unwrapping, write);
        const Read *spliced = splice_access(&code, &splice, write);
        code_store(&code, ring ? ring_access(&code, unwrapping, ring, write, spliced) : spliced,
                   store->offset, splice.terms[store->value], NULL);
    }
    return code_build(&code, arena);
}

/* Copies from a ring what must reach memory. */
static const Stage *keeping(Arena *arena, const Unwrapping *unwrapping, const Stage *stage)
{
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        const Ring *ring = ring_of(unwrapping, write);
        if (!ring || !g_hash_table_contains(unwrapping->group->kept, write))
            continue;
        const Read *own = splice_access(&code, &(Splice){stage}, write);
        code_copy(&code, ring_access(&code, unwrapping, ring, write, own), own);
    }
    return code.stores->len > 0 ? code_build(&code, arena) : NULL;
}

static void make_rings(Arena *arena, Unwrapping *unwrapping)
{
    const StageGroup *group = unwrapping->group;
    for (int i = 0; i < group->count; i++) {
        for (int write = 0; write < group->stages[i]->write_count; write++) {
            Ring *ring = ring_of(unwrapping, &group->stages[i]->writes[write]);
            for (int axis = 0; ring && axis < unwrapping->domain->rank; axis++)
                widen(&ring->margin, &unwrapping->margins[i], axis, 0);
        }
    }
    GHashTableIter rings;
    const Buffer *buffer;
    Ring *ring;
    for (g_hash_table_iter_init(&rings, unwrapping->rings);
         g_hash_table_iter_next(&rings, (void **)&buffer, (void **)&ring);) {
        Buffer *larger = ARENA_COPY(arena, Buffer, buffer, 1);
        for (int axis = 0; axis < buffer->shape.rank; axis++) {
            int along = wrapping_axis(unwrapping, ring, axis);
            larger->shape.dims[axis] +=
                along < 0 ? 0 : ring->margin.before[along] + ring->margin.after[along];
        }
        ring->region = region_whole(arena, larger);
    }
}

StageGroup group_unwrap(Arena *arena, const StageGroup *group)
{
    Unwrapping unwrapping = {group, &group->stages[0]->domain, .rings = arena_table(arena, NULL, NULL),
                             .margins = ARENA_NEW(arena, Margin, group->count)};
    find_rings(arena, &unwrapping);
    if (!unwrapping.axes || !find_margins(&unwrapping))
        return *group;
    for (int i = 0; i < group->count; i++)
        for (const Access *write = group->stages[i]->writes;
             write < group->stages[i]->writes + group->stages[i]->write_count; write++)
            if (!write_invert(NULL, group->stages[i], write, NULL, NULL))
                return *group;
    make_rings(arena, &unwrapping);
    StageGroup made = {ARENA_NEW(arena, const Stage *, 2 * group->count), 0, arena_table(arena, NULL, NULL),
                       group->repeats};
    for (int i = 0; i < group->count; i++) {
        const Stage *stage = group->stages[i],
                    *longer = made.stages[made.count++] =
                        lengthen(arena, &unwrapping, stage, &unwrapping.margins[i]);
        for (int store = 0; store < stage->store_count; store++) {
            const Access *write = &stage->writes[stage->stores[store].write];
            if (!ring_of(&unwrapping, write) && g_hash_table_contains(group->kept, write))
                g_hash_table_add(made.kept, &longer->writes[longer->stores[store].write]);
        }
        unwrapping.margin = &(const Margin){0};
        const Stage *copy = keeping(arena, &unwrapping, stage);
        for (int write = 0; copy && write < copy->write_count; write++)
            g_hash_table_add(made.kept, &copy->writes[write]);
        made.stages[made.count] = copy;
        made.count += copy != NULL;
    }
    return made;
}
