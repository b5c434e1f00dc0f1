#include "opt/by_rows.h"

#include "ir/queries.h"
#include "ir/splice.h"
#include "schedule/limits.h"
#include "schedule/window.h"

enum { FARTHEST = 4, MOST_ROWS = 32 };

typedef struct {
    Arena *arena;
    const StageGroup *group;
    int rows;
    int z, y; /* axes of the group's domain. The new one has the blocks of rows at z, and the planes at y. */
    Shape domain;
    bool wraps;          /* rows beyond the domain are those of its other end, and else they go unused */
    Span *needed;        /* by stage: its rows, counted from the block's first */
    GHashTable *buffers; /* for each that the group writes, an array of one for each row */
    int stage, row;      /* in hand */
} Rows;

/* The axis of the buffer along which an access takes the point's own row or a near one; or -1. */
static int row_axis(const Rows *rows, const Access *access)
{
    int found = -1;
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        Span box = access->region.box[axis];
        if (at->value >= 0 || access->region.moves)
            return -1;
        if (at->axis != rows->y)
            continue;
        if (found >= 0 || at->scale != 1 || ABS(at->offset) > FARTHEST || at->border > BORDER_WRAP ||
            box.hi - box.lo != rows->group->stages[0]->domain.dims[rows->y])
            return -1;
        found = axis;
    }
    return found;
}

/* Widens the rows of the stages that a read meets. Returns false if it takes other rows of theirs than near
 * ones. */
static bool ask_writers(Rows *rows, int reader, const Access *read)
{
    int axis = row_axis(rows, read);
    for (int i = 0; i < reader; i++) {
        const Stage *stage = rows->group->stages[i];
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
            if (!regions_meet(&write->region, &read->region))
                continue;
            if (axis < 0 || axis != row_axis(rows, write) ||
                !box_equal(1, &read->region.box[axis], &write->region.box[axis]))
                return false;
            Span own = rows->needed[reader];
            int64_t offset = read->at[axis].offset;
            rows->needed[i] =
                span_union(rows->needed[i], (Span){own.lo + MIN(offset, 0), own.hi + MAX(offset, 0)});
        }
    }
    rows->wraps = rows->wraps || (axis >= 0 && read->at[axis].border == BORDER_WRAP);
    return true;
}

static bool find_rows(Rows *rows)
{
    const StageGroup *group = rows->group;
    int64_t instructions = 0;
    for (int i = group->count; i-- > 0;) {
        const Stage *stage = group->stages[i];
        if (!shape_equal(&stage->domain, &group->stages[0]->domain) || stage->reduced ||
            stage_has(stage, OP_REDUCE_SUM, OP_SHIFT))
            return false;
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
            if (row_axis(rows, write) < 0)
                return false;
            if (g_hash_table_contains(group->kept, write))
                rows->needed[i] = span_union(rows->needed[i], (Span){0, rows->rows});
        }
        Span own = rows->needed[i];
        instructions += (own.hi - own.lo) * stage->code_count;
        if (own.lo == own.hi || MAX(-own.lo, own.hi) >= MOST_ROWS || instructions > 2 * MOST_INSTRUCTIONS)
            return false;
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
            if (!ask_writers(rows, i, read))
                return false;
    }
    return true;
}

static Term *block_start(const Rows *rows, Code *code)
{
    return term_sum(code, NULL, rows->rows, term_axis(code, rows->z));
}

/* The index of the row in hand, inside the domain. */
static Term *row_index(const Rows *rows, Code *code)
{
    int64_t height = rows->group->stages[0]->domain.dims[rows->y];
    Term *row = term_plus(code, block_start(rows, code), rows->row);
    return rows->wraps ? term_binary(code, OP_MOD, row, term_size(code, height))
                       : term_binary(code, OP_MIN, term_binary(code, OP_MAX, row, term_size(code, 0)),
                                     term_size(code, height - 1));
}

/* The same access of another row of the block: in memory, or with `own` in that row's own array. */
static const Read *at_row(Rows *rows, Code *code, const Read *access, int axis, int row, bool own,
                          Border border)
{
    Read moved = *access;
    const Buffer *buffer = access->region.buffer;
    Span *box = ARENA_COPY(rows->arena, Span, access->region.box, buffer->shape.rank),
         *reach = ARENA_COPY(rows->arena, Span, access->region.reach, buffer->shape.rank);
    reach[axis] = box[axis];
    moved.region.reach = reach;
    if (own) {
        if (!g_hash_table_contains(rows->buffers, buffer))
            g_hash_table_insert(rows->buffers, (void *)buffer, ARENA_NEW(rows->arena, Buffer, 2 * MOST_ROWS));
        Buffer *array = (Buffer *)g_hash_table_lookup(rows->buffers, buffer) + MOST_ROWS + row;
        *array = *buffer;
        moved.region.buffer = array;
    }
    read_subscript(code, &moved, axis, own ? term_axis(code, rows->z) : block_start(rows, code),
                   own ? 0 : row, border);
    return read_intern(code, &moved);
}

static Term *load_row(Code *code, Splice *splice, int value, const Read *read)
{
    Rows *rows = splice->data;
    const Instr *load = &splice->stage->code[value];
    const Access *access = read ? &splice->stage->reads[load->read] : NULL;
    int axis = access ? row_axis(rows, access) : -1;
    StageGroup earlier = {rows->group->stages, rows->stage};
    bool own = axis >= 0 && group_touches(&earlier, &access->region, false);
    if (axis < 0 || (!own && !stage_reaches_ends(splice->stage, access, axis)))
        return NULL;
    Subscript at = access->at[axis];
    Border beyond = rows->wraps ? BORDER_WRAP : BORDER_CLAMP;
    Part part = {load->type, (size_t)load->offset};
    int offset = (int)at.offset, way = offset < 0 ? -1 : 1;
    if (offset == 0 || at.border == BORDER_WRAP || (at.border == beyond && !own))
        return term_load(code, at_row(rows, code, read, axis, rows->row + offset, own, beyond), part);

    /* The farthest row on the way that is inside, or else zero. */
    bool zero = at.border == BORDER_ZERO;
    Term *term = zero ? term_const(code, load->type, number_int(0))
                      : term_load(code, at_row(rows, code, read, axis, rows->row, own, beyond), part);
    for (int step = zero ? offset : way; step != offset + way; step += way) {
        Term *row = term_plus(code, splice->indices[rows->y], step);
        Term *inside =
            way < 0 ? term_binary(code, OP_LE, term_size(code, 0), row)
                    : term_binary(code, OP_LT, row, term_size(code, splice->stage->domain.dims[rows->y]));
        term = term_select(
            code, inside,
            term_load(code, at_row(rows, code, read, axis, rows->row + step, own, beyond), part), term);
    }
    return term;
}

/* Adds the stage for the row in hand. */
static void add_row(Rows *rows, StageGroup *made)
{
    const Stage *stage = rows->group->stages[rows->stage];
    g_auto(Code) code;
    code_begin(&code, &rows->domain);
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++)
        indices[axis] =
            axis == rows->y ? row_index(rows, &code) : term_axis(&code, axis == rows->z ? rows->y : axis);
    Splice splice = {stage, indices, load_row, rows};
    Term **terms = splice_code(&code, &splice);
    int stores = 0;
    for (int own = 1; own >= 0; own--) {
        stores = (int)code.stores->len;
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
            const Access *write = &stage->writes[store->write];
            if (own ||
                (rows->row >= 0 && rows->row < rows->rows && g_hash_table_contains(rows->group->kept, write)))
                code_store(&code,
                           at_row(rows, &code, splice_access(&code, &splice, write), row_axis(rows, write),
                                  rows->row, own, BORDER_ZERO),
                           store->offset, terms[store->value], NULL);
        }
    }
    const Stage *row = made->stages[made->count++] = code_build(&code, rows->arena);
    for (const Store *store = row->stores + stores; store < row->stores + row->store_count; store++)
        g_hash_table_add(made->kept, &row->writes[store->write]);
}

StageGroup group_by_rows(Arena *arena, const StageGroup *group, int count)
{
    const Shape *domain = &group->stages[0]->domain;
    int y = plane_of(domain).y, z = y < 0 ? -1 : last_long_axis(domain, y);
    Rows rows = {arena,
                 group,
                 count,
                 z,
                 y,
                 *domain,
                 .needed = ARENA_NEW(arena, Span, group->count),
                 .buffers = arena_table(arena, NULL, NULL)};
    if (z < 0 || domain->dims[y] < 2 * MAX(count, FARTHEST) || !find_rows(&rows))
        return (StageGroup){0};
    rows.domain.dims[z] = ceil_div(domain->dims[y], count);
    rows.domain.dims[y] = domain->dims[z];
    StageGroup made = {ARENA_NEW(arena, const Stage *, 2 * MOST_ROWS * group->count), 0,
                       arena_table(arena, NULL, NULL), group->repeats};
    for (; rows.stage < group->count; rows.stage++)
        for (rows.row = (int)rows.needed[rows.stage].lo; rows.row < rows.needed[rows.stage].hi; rows.row++)
            add_row(&rows, &made);
    return made;
}
