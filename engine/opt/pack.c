/* Where a stage reads an array many times over, a copy in a better layout pays: transposed, so that reads
 * across its rows become whole vectors; padded, so that reads need no border; and on a GPU with the taps of
 * an interpolation side by side, so that one load takes them all. */
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/cost.h"
#include "schedule/limits.h"

enum { LEAST_REUSE = 8, FEWEST_LOADS = 1 << 16, WIDEST_PADDING = 8, CACHED_WALKS = 2, EDGE_COST = 4 };

/* The copy holds the positions of `spans`, counted from the start of `box`, with its axes in `order`. */
typedef struct {
    Region source;
    int order[MAX_RANK];
    Span spans[MAX_RANK];
    Border borders[MAX_RANK];
    /* NULL, or a read whose neighbours are copied beside each element, along one more axis: `taps` of them
     * along each axis, from `lowest` on. */
    const Access *tapped;
    int64_t taps[MAX_RANK], lowest[MAX_RANK];
} Layout;

/* The axis of the buffer along which a read's lanes lie far apart; or -1. */
static int strided_axis(const Stage *stage, const Access *read, const unsigned *variation)
{
    int x = last_long_axis(&stage->domain, stage->domain.rank), found = -1;
    const Shape *shape = &read->region.buffer->shape;
    for (int axis = 0; axis < shape->rank && x >= 0; axis++) {
        const Subscript *at = &read->at[axis];
        if ((at->value >= 0 && variation[at->value] >> x & 1) || (at->axis == x && found >= 0))
            return -1;
        found = at->axis == x ? axis : found;
    }
    return found >= 0 && last_long_axis(shape, shape->rank) > found ? found : -1;
}

static bool has_border(const Access *read)
{
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
        if (read->at[axis].border != BORDER_NONE)
            return true;
    return false;
}

static bool gathers_past_border(const Stage *stage, const Access *read, const unsigned *variation)
{
    int x = last_long_axis(&stage->domain, stage->domain.rank);
    for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank && x >= 0; at++)
        if (at->border != BORDER_NONE && at->value >= 0 && variation[at->value] >> x & 1)
            return true;
    return false;
}

/* Widens the layout to serve a read. Returns false, and leaves it as it was, if it cannot. */
static bool include(Layout *layout, const Stage *stage, const Access *read)
{
    Layout wider = *layout;
    const Region *source = &layout->source;
    for (int axis = 0; axis < source->buffer->shape.rank; axis++) {
        const Subscript *at = &read->at[axis];
        Span box = read->region.box[axis], reach = read->region.reach[axis], *span = &wider.spans[axis];
        Wide least = reach.lo, most = reach.hi - 1;
        if (at->border != BORDER_NONE) {
            int64_t travel = at->axis < 0 ? 0 : at->scale * (stage->domain.dims[at->axis] - 1);
            const Instr *rest = at->value < 0 ? &(Instr){0} : &stage->code[at->value];
            least = (Wide)box.lo + at->offset + rest->least + MIN(travel, 0);
            most = (Wide)box.lo + at->offset + rest->most + MAX(travel, 0);
            int64_t widest = MAX(WIDEST_PADDING, (box.hi - box.lo) / 2);
            if (least < box.lo - widest || most >= box.hi + widest || box.lo != source->box[axis].lo ||
                box.hi != source->box[axis].hi ||
                (wider.borders[axis] != BORDER_NONE && wider.borders[axis] != at->border))
                return false;
            wider.borders[axis] = at->border;
        } else if (reach.lo < source->box[axis].lo || reach.hi > source->box[axis].hi) {
            return false;
        }
        Span own = {(int64_t)least - source->box[axis].lo, (int64_t)most + 1 - source->box[axis].lo};
        *span = span_union(*span, own);
    }
    *layout = wider;
    return true;
}

/* Finds whether the reads are two or four taps around one position. */
static void find_taps(Layout *layout, const GPtrArray *reads)
{
    const Access *first = reads->pdata[0];
    int rank = first->region.buffer->shape.rank;
    int64_t count = 1;
    for (int axis = rank; axis-- > 0;) {
        Span span = {0, 1};
        FOR_EACH (const Access, read, reads) {
            int64_t offset = access_offset_between(first, read, axis);
            span = span_union(span, (Span){offset, offset + 1});
            if (!accesses_move_alike(first, read))
                return;
        }
        bool joins = count * (span.hi - span.lo) <= LONGEST_RUN && span.hi - span.lo != 3;
        layout->lowest[axis] = span.lo;
        count *= layout->taps[axis] = joins ? span.hi - span.lo : 1;
    }
    if (count == 1 || rank == MAX_RANK || type_size(first->region.buffer->type) > sizeof(float))
        return;
    layout->tapped = first;
    for (int axis = 0; axis < rank; axis++)
        layout->spans[axis].hi -= layout->taps[axis] - 1;
}

static Shape copy_shape(const Layout *layout)
{
    int rank = layout->source.buffer->shape.rank;
    Shape shape = {rank + (layout->tapped != NULL)};
    int64_t taps = 1;
    for (int axis = 0; axis < rank; axis++) {
        shape.dims[axis] = layout->spans[layout->order[axis]].hi - layout->spans[layout->order[axis]].lo;
        taps *= layout->tapped ? layout->taps[axis] : 1;
    }
    if (layout->tapped)
        shape.dims[rank] = taps;
    return shape;
}

/* The stage that fills the copy, or with `back` that fills the source from it. */
static Stage *copying(Arena *arena, const Layout *layout, const Region *copy, bool back)
{
    int rank = layout->source.buffer->shape.rank;
    Shape domain = copy->buffer->shape;
    for (int axis = 0; axis < rank && back; axis++)
        domain.dims[layout->order[axis]] = copy->buffer->shape.dims[axis];
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *in_source[MAX_RANK], *in_copy[MAX_RANK], *tap = layout->tapped ? term_axis(&code, rank) : NULL;
    in_copy[domain.rank - 1] = tap;
    for (int axis = rank; axis-- > 0;) {
        int from = layout->order[axis];
        in_copy[axis] = term_axis(&code, back ? from : axis);
        in_source[from] = term_plus(&code, in_copy[axis], layout->spans[from].lo);
        if (tap) {
            Term *taps = term_size(&code, layout->taps[from]);
            in_source[from] = term_sum(&code, in_source[from], 1, term_binary(&code, OP_MOD, tap, taps));
            tap = term_binary(&code, OP_FLOOR_DIV, tap, taps);
        }
    }
    const Read *sides[] = {code_access(&code, &layout->source, in_source, layout->borders),
                           code_access(&code, copy, in_copy, NULL)};
    code_copy(&code, sides[back], sides[!back]);
    Stage *stage = code_build(&code, arena);
    return layout->tapped ? stage_unroll_axes(arena, stage, 1U << rank) : stage;
}

static Access access_of_copy(Arena *arena, const Layout *layout, const Access *was, const Region *copy)
{
    Access access = {*copy, ARENA_NEW(arena, Subscript, copy->buffer->shape.rank)};
    int rank = was->region.buffer->shape.rank;
    int64_t tap = 0;
    for (int axis = 0; axis < rank; axis++) {
        int from = layout->order[axis];
        int64_t own = layout->tapped && layout->taps[from] > 1
                          ? access_offset_between(layout->tapped, was, from) - layout->lowest[from]
                          : 0;
        access.at[axis] = was->at[from];
        access.at[axis].offset +=
            was->region.box[from].lo - layout->source.box[from].lo - layout->spans[from].lo - own;
        access.at[axis].border = BORDER_NONE;
        tap = tap * layout->taps[from] + own;
    }
    if (layout->tapped)
        access.at[rank] = (Subscript){-1, -1, .offset = tap};
    return access;
}

static Layout layout_for(Arena *arena, const Access *like, int turned)
{
    int rank = like->region.buffer->shape.rank;
    Layout layout = {like->region};
    Span *box = ARENA_COPY(arena, Span, like->region.box, rank);
    for (int axis = 0; axis < rank; axis++) {
        layout.order[axis] = turned < 0 || axis < turned ? axis : axis < rank - 1 ? axis + 1 : turned;
        box[axis] = like->at[axis].border == BORDER_NONE ? (Span){0, like->region.buffer->shape.dims[axis]}
                                                         : box[axis];
    }
    layout.source.box = layout.source.reach = box;
    return layout;
}

static bool follows_loop(const Stage *stage, const Access *access)
{
    const Shape *shape = &access->region.buffer->shape;
    int value = shape->rank > 0 ? access->at[shape->rank - 1].value : -1;
    return value >= 0 && stage->code[value].loops && shape->dims[shape->rank - 1] >= WARP;
}

/* Whether each lane of a recurrence goes along a row of its own, and so uses a word of each line that it
 * moves. A CPU's first cache keeps the lines of a few such arrays for the next turns. */
static bool walks_apart(const Target *target, const Stage *stage)
{
    int count = 0;
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        count += follows_loop(stage, stage_access(stage, i));
    return stage_has(stage, OP_STATE, OP_STATE) && count > (target->cpu ? CACHED_WALKS : 0);
}

static Region add_copy(Pipeline *pipeline, GPtrArray *tasks, const Task *task, const Layout *layout,
                       bool back)
{
    Shape shape = copy_shape(layout);
    Region copy = pipeline_buffer(pipeline, layout->source.buffer->name, layout->source.buffer->type, &shape);
    Task *made = task_new_stage(pipeline, copying(pipeline->arena, layout, &copy, back), task);
    made->helps = true;
    made->apart = !back;
    g_ptr_array_add(tasks, made);
    return copy;
}

/* Serves all reads like this one from a copy, if they are made often enough. */
static void pack_read(Pipeline *pipeline, Scope *scope, Task *task, const Access *like, double loads,
                      bool walks)
{
    Stage *stage = task->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    int turned = strided_axis(stage, like, variation);
    bool only_edges = turned < 0 && !gathers_past_border(stage, like, variation);
    if (like->region.moves || (only_edges && !(pipeline->target->cpu && has_border(like))))
        return;
    Layout layout = layout_for(pipeline->arena, like, turned);
    g_autoptr(GPtrArray) served = g_ptr_array_new();
    for (Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        if (read->region.buffer == like->region.buffer && !read->region.moves &&
            !region_reaches_nothing(&read->region) && strided_axis(stage, read, variation) == turned &&
            include(&layout, stage, read))
            g_ptr_array_add(served, read);
    if (!g_ptr_array_find(served, like, NULL))
        return;
    if (turned < 0 && !pipeline->target->cpu)
        find_taps(&layout, served);
    Shape shape = copy_shape(&layout);
    /* The copy of an input will leave a loop around the stage, and so serves all its steps. */
    if (turned >= 0 && follows_loop(stage, like) && like->region.buffer->role == BUFFER_INPUT &&
        scope->loop && loop_is_plain(scope->loop->loop))
        loads *= (double)scope->loop->loop->count;
    /* Without a gather, padding spares only the loads near an edge, about as large a share as it adds. */
    if (only_edges)
        loads *=
            EDGE_COST * (1 - (double)box_count(shape.rank, layout.source.box) / (double)shape_count(&shape));
    if (loads < (turned >= 0 && walks && follows_loop(stage, like) ? 0.5 : LEAST_REUSE) *
                    (double)shape_count(&shape) ||
        (double)shape_count(&shape) * (double)type_size(like->region.buffer->type) >
            (double)pipeline->target->allocation_bytes / 4)
        return;
    Region copy = add_copy(pipeline, scope->tasks, task, &layout, false);
    Access tapped = layout.tapped ? *layout.tapped : (Access){0};
    layout.tapped = layout.tapped ? &tapped : NULL;
    FOR_EACH (Access, read, served)
        *read = access_of_copy(pipeline->arena, &layout, read, &copy);
}

/* A write goes through a copy only if it stores all of its box. */
static void pack_write(Pipeline *pipeline, GPtrArray *after, Task *task, Access *write, double stores)
{
    const Stage *stage = task->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    int turned = strided_axis(stage, write, variation);
    if (write->region.moves || turned < 0 || !follows_loop(stage, write) ||
        stores != (double)box_count(write->region.buffer->shape.rank, write->region.reach))
        return;
    Layout layout = layout_for(pipeline->arena, write, turned);
    if (include(&layout, stage, write)) {
        Region copy = add_copy(pipeline, after, task, &layout, true);
        *write = access_of_copy(pipeline->arena, &layout, write, &copy);
    }
}

static void pack(Pipeline *pipeline, Scope *scope, Task *task)
{
    Stage *stage = task_open_stage(task);
    g_autoptr(GPtrArray) after = g_ptr_array_new();
    if (stage && !stage_has_uneven_loops(stage) &&
        (stage->reduced || stage->domain.rank > 1 || stage_has(stage, OP_COUNTER, OP_COUNTER))) {
        g_autofree double *counts = stage_frequencies(&(Target){0}, stage, 1);
        double points = (double)shape_count(&stage->domain);
        bool walks = walks_apart(pipeline->target, stage);
        for (int value = 0; value < stage->code_count; value++)
            if (stage->code[value].op == OP_LOAD && counts[value] * points >= FEWEST_LOADS)
                pack_read(pipeline, scope, task, &stage->reads[stage->code[value].read],
                          counts[value] * points, walks);
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
            double stores =
                store->during ? points * (double)stage->code[loop_counter(stage, store->during)].turns : 0;
            if (walks && stores >= FEWEST_LOADS)
                pack_write(pipeline, after, task, &stage->writes[store->write], stores);
        }
    }
    g_ptr_array_add(scope->tasks, task);
    g_ptr_array_extend(scope->tasks, after, NULL, NULL);
}

void pass_pack(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, pack);
}
