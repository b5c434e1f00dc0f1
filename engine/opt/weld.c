#include "opt/weld.h"

#include "ir/queries.h"
#include "opt/factor.h"
#include "schedule/limits.h"

Plane plane_of(const Shape *domain)
{
    Plane plane = {.x = last_long_axis(domain, domain->rank), .channels = 1};
    if (plane.x >= 0 && domain->dims[plane.x] <= SHORT_AXIS) {
        plane.channels = (int)domain->dims[plane.x];
        plane.x = last_long_axis(domain, plane.x);
    }
    if (plane.x < 0 || domain->dims[plane.x] < NARROWEST_STENCIL)
        return (Plane){-1, -1, plane.channels};
    plane.y = last_long_axis(domain, plane.x);
    return plane;
}

/* A subscript that cannot leave its box has no use for a border, and an index that is always 0 is no index.
 */
static Subscript simplified(const Shape *domain, Subscript at, int64_t extent)
{
    if (at.axis >= 0 && domain->dims[at.axis] == 1)
        at.axis = -1;
    at.scale = at.axis < 0 ? 0 : at.scale;
    int64_t travel = at.axis < 0 ? 0 : at.scale * (domain->dims[at.axis] - 1);
    if (at.value < 0 && at.offset + MIN(travel, 0) >= 0 && at.offset + MAX(travel, 0) < extent)
        at.border = BORDER_NONE;
    return at;
}

bool read_offset(const Shape *domain, const Access *read, Offset *offset, Subscript centre[MAX_RANK])
{
    Plane plane = plane_of(domain);
    Shape box = box_shape(&read->region);
    unsigned seen = 0, shifted = 0, repeated = 0;
    bool gathers = false;
    *offset = (Offset){0};
    for (int axis = 0; axis < box.rank; axis++) {
        Subscript at = centre[axis] = simplified(domain, read->at[axis], box.dims[axis]);
        gathers = gathers || at.value >= 0;
        if (at.axis < 0 || (at.axis != plane.x && at.axis != plane.y))
            continue;
        repeated |= seen & 1U << at.axis;
        seen |= 1U << at.axis;
        if (at.border == BORDER_NONE || at.value >= 0)
            continue;
        if (at.scale != 1 || box.dims[axis] != domain->dims[at.axis] ||
            ABS(at.offset) > (at.axis == plane.x ? LONGEST_OFFSET : WIDEST_HALO) ||
            2 * ABS(at.offset) >= box.dims[axis])
            return false;
        *(at.axis == plane.x ? &offset->dx : &offset->dy) = (int)at.offset;
        *(at.axis == plane.x ? &offset->border_x : &offset->border_y) = at.border;
        centre[axis] = (Subscript){at.axis, -1, 1};
        shifted |= 1U << at.axis;
    }
    return !shifted || (!gathers && !(shifted & repeated));
}

bool read_follows(const Shape *domain, const Access *read, const Access *write, Offset *offset)
{
    Subscript centre[MAX_RANK];
    if (!region_same(&read->region, &write->region) || !read_offset(domain, read, offset, centre))
        return false;
    Shape box = box_shape(&read->region);
    for (int axis = 0; axis < box.rank; axis++) {
        Subscript a = centre[axis], b = simplified(domain, write->at[axis], box.dims[axis]);
        if (a.axis != b.axis || a.scale != b.scale || a.offset != b.offset || a.value >= 0 ||
            a.border != BORDER_NONE)
            return false;
    }
    return true;
}

/* What a write stored. */
typedef struct {
    const Access *write;
    GArray *stores; /* Store, with values of the weld */
} Written;

struct Weld {
    Pipeline *pipeline;
    Rewrite *rewrite;
    Arena *scratch;
    Shape domain;
    Plane plane;
    bool stencil;
    GHashTable *by_write, *by_buffer; /* Written */
};

Weld *weld_new(Pipeline *pipeline, const Shape *domain, unsigned reduced, bool stencil)
{
    Weld *weld = g_new(Weld, 1);
    *weld = (Weld){pipeline,
                   rewrite_new(pipeline->arena, domain, reduced),
                   arena_new(),
                   *domain,
                   plane_of(domain),
                   stencil,
                   g_hash_table_new(NULL, NULL),
                   g_hash_table_new(NULL, NULL)};
    return weld;
}

static int shifted(const Weld *weld, int value, int axis, int offset, Border border)
{
    if (offset == 0)
        return value;
    int narrow = weld->pipeline->target->cpu ? rewrite_narrow(weld->rewrite, value) : -1;
    if (narrow >= 0)
        return rewrite_cast(weld->rewrite, SCALAR_INT, shifted(weld, narrow, axis, offset, border));
    Scalar type = rewrite_instr(weld->rewrite, value)->type;
    return rewrite_emit(
        weld->rewrite, (Instr){OP_SHIFT, type, 1, {value}, .axis = axis, .offset = offset, .border = border});
}

static int stored_value(const Written *written, int offset)
{
    for (guint i = 0; i < written->stores->len; i++)
        if (g_array_index(written->stores, Store, i).offset == offset)
            return g_array_index(written->stores, Store, i).value;
    return -1;
}

static int weld_load(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                     const Access *read)
{
    const Weld *weld = splice->data;
    const Written *written = read ? g_hash_table_lookup(weld->by_buffer, read->region.buffer) : NULL;
    Subscript centre[MAX_RANK];
    Offset offset;
    if (!read || !read_offset(&weld->domain, read, &offset, centre))
        return -1;
    bool inner = written && (written->write->region.buffer != read->region.buffer ||
                             region_same(&read->region, &written->write->region));
    if (!inner && !weld->stencil)
        return -1;
    value = inner ? stored_value(written, instr->offset)
                  : rewrite_load(rewrite, &(Access){read->region, centre}, instr->type, instr->offset);
    return shifted(weld, shifted(weld, value, weld->plane.x, offset.dx, offset.border_x), weld->plane.y,
                   offset.dy, offset.border_y);
}

void weld_add(Weld *weld, const Stage *stage)
{
    g_autofree int *values =
        rewrite_splice(weld->rewrite, &(Splice){stage, .replace = weld_load, .data = weld});
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        Written *written = ARENA_NEW(weld->scratch, Written, 1);
        *written = (Written){write, arena_adopt(weld->scratch, g_array_new(FALSE, FALSE, sizeof(Store)),
                                                (GDestroyNotify)g_array_unref)};
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
            if (&stage->writes[store->write] == write)
                g_array_append_val(written->stores,
                                   ((Store){.offset = store->offset, .value = values[store->value]}));
        g_hash_table_insert(weld->by_write, (void *)write, written);
        g_hash_table_insert(weld->by_buffer, (void *)write->region.buffer, written);
    }
}

void weld_pass_on(Weld *weld, const Buffer *const *from, const Buffer *const *to, int count)
{
    for (int i = 0; i < count; i++)
        g_hash_table_insert(weld->by_buffer, (void *)to[i], g_hash_table_lookup(weld->by_buffer, from[i]));
}

void weld_keep(Weld *weld, const Access *write, const Region *to)
{
    const Written *written = g_hash_table_lookup(weld->by_write, write);
    for (guint i = 0; i < written->stores->len; i++) {
        Store store = g_array_index(written->stores, Store, i);
        rewrite_store(weld->rewrite, &(Access){*to, write->at}, store.offset, store.value);
    }
}

Stage *weld_finish(Weld *weld)
{
    Stage *stage = rewrite_finish(weld->rewrite);
    if (weld->stencil)
        stage = stage_factor(weld->pipeline, stage, weld->plane.y);
    g_hash_table_unref(weld->by_write);
    g_hash_table_unref(weld->by_buffer);
    arena_free(weld->scratch);
    g_free(weld);
    return stage;
}
