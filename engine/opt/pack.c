/* Where a stage reads an array many times over, a copy in a better layout pays: transposed, so that reads
 * across its rows become whole vectors; or padded, so that gathers need no border. */
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/cost.h"

enum { LEAST_REUSE = 8, FEWEST_LOADS = 1 << 16, WIDEST_PADDING = 8 };

/* The copy holds the positions of `spans`, counted from the start of `box`, with its axes in `order`. */
typedef struct {
    Region source;
    int order[MAX_RANK];
    Span spans[MAX_RANK];
    Border borders[MAX_RANK];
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
        *span = span->lo == span->hi ? own : (Span){MIN(span->lo, own.lo), MAX(span->hi, own.hi)};
    }
    *layout = wider;
    return true;
}

static Stage *copy_into(Arena *arena, const Layout *layout, const Region *to)
{
    g_auto(Code) code;
    code_begin(&code, &to->buffer->shape);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < code.domain.rank; axis++)
        positions[layout->order[axis]] =
            term_plus(&code, term_axis(&code, axis), layout->spans[layout->order[axis]].lo);
    code_copy(&code, code_access(&code, &layout->source, positions, layout->borders),
              code_access(&code, to, NULL, NULL));
    return code_build(&code, arena);
}

static Access read_of_copy(Arena *arena, const Layout *layout, const Access *read, const Region *copy)
{
    Access access = {*copy, ARENA_NEW(arena, Subscript, copy->buffer->shape.rank)};
    for (int axis = 0; axis < copy->buffer->shape.rank; axis++) {
        int from = layout->order[axis];
        access.at[axis] = read->at[from];
        access.at[axis].offset +=
            read->region.box[from].lo - layout->source.box[from].lo - layout->spans[from].lo;
        access.at[axis].border = BORDER_NONE;
    }
    return access;
}

/* Serves all reads like this one from a copy, if they are made often enough. */
static void pack(Pipeline *pipeline, Scope *scope, Task *task, const Access *like, double loads)
{
    Stage *stage = task->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    int turned = strided_axis(stage, like, variation), rank = like->region.buffer->shape.rank;
    if (like->region.moves || (turned < 0 && !gathers_past_border(stage, like, variation)))
        return;
    Layout layout = {like->region};
    Span *box = ARENA_COPY(pipeline->arena, Span, like->region.box, rank);
    for (int axis = 0; axis < rank; axis++) {
        layout.order[axis] = turned < 0 || axis < turned ? axis : axis < rank - 1 ? axis + 1 : turned;
        box[axis] = like->at[axis].border == BORDER_NONE ? (Span){0, like->region.buffer->shape.dims[axis]}
                                                         : box[axis];
    }
    layout.source.box = layout.source.reach = box;
    g_autoptr(GPtrArray) served = g_ptr_array_new();
    for (Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        if (read->region.buffer == like->region.buffer && !read->region.moves &&
            !region_reaches_nothing(&read->region) && strided_axis(stage, read, variation) == turned &&
            include(&layout, stage, read))
            g_ptr_array_add(served, read);
    Shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = layout.spans[layout.order[axis]].hi - layout.spans[layout.order[axis]].lo;
    if (!g_ptr_array_find(served, like, NULL) || loads < LEAST_REUSE * (double)shape_count(&shape))
        return;
    Region copy = pipeline_buffer(pipeline, like->region.buffer->name, like->region.buffer->type, &shape);
    Task *copying = task_new_stage(pipeline, copy_into(pipeline->arena, &layout, &copy), task);
    copying->helps = true;
    g_ptr_array_add(scope->tasks, copying);
    FOR_EACH (Access, read, served)
        *read = read_of_copy(pipeline->arena, &layout, read, &copy);
}

static void pack_reads(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = task_open_stage(task);
    if (!stage || stage_has_uneven_loops(stage) ||
        (!stage->reduced && !stage_has(stage, OP_COUNTER, OP_COUNTER) && stage->domain.rank < 2))
        return;
    g_autofree double *counts = stage_frequencies(&(Target){0}, stage, 1);
    for (int value = 0; value < stage->code_count; value++)
        if (stage->code[value].op == OP_LOAD &&
            counts[value] * (double)shape_count(&stage->domain) >= FEWEST_LOADS)
            pack(pipeline, scope, task, &stage->reads[stage->code[value].read],
                 counts[value] * (double)shape_count(&stage->domain));
}

void pass_pack(Pipeline *pipeline)
{
    pipeline_prefix_tasks(pipeline, pack_reads);
}
