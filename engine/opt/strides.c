/* Deals the elements of a row into one row for each remainder of a stride, as a polyphase filter does: see
 * pass_strides. */
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/cost.h"

enum { LEAST_REUSE = 8, FEWEST_LOADS = 1 << 16, LONGEST_STRIDE = 16, SHORTEST_ROW = 16 };

typedef struct {
    const Stage *stage;
    const unsigned *variation;
    int x;
    const Access *like;
    int last;  /* the axis of its rows */
    Span span; /* of the positions in a row, counted from the start of the buffer */
    Region copy;
} Dealing;

/* Whether only the last subscript of a read moves along x, and that in the same strides as `like`. */
static bool is_served(const Dealing *dealing, const Access *read)
{
    const Access *like = dealing->like;
    int last = dealing->last;
    if (read->region.buffer != like->region.buffer || read->region.moves)
        return false;
    const Subscript *at = &read->at[last];
    for (int axis = 0; axis <= last; axis++)
        if ((read->at[axis].axis == dealing->x) != (axis == last) ||
            (read->at[axis].value >= 0 && dealing->variation[read->at[axis].value] >> dealing->x & 1))
            return false;
    return at->scale == like->at[last].scale && !region_reaches_nothing(&read->region) &&
           (at->border == BORDER_NONE || (at->border == like->at[last].border &&
                                          box_equal(1, &read->region.box[last], &like->region.box[last])));
}

/* The positions that a read asks for in a row, before any border. */
static Span asked_span(const Dealing *dealing, const Access *read)
{
    const Subscript *at = &read->at[dealing->last];
    if (at->border == BORDER_NONE)
        return read->region.reach[dealing->last];
    const Instr *rest = at->value < 0 ? &(Instr){0} : &dealing->stage->code[at->value];
    int64_t start = read->region.box[dealing->last].lo + at->offset;
    return (Span){start + MAX(rest->least, INT32_MIN),
                  start + MIN(rest->most, INT32_MAX) +
                      at->scale * (dealing->stage->domain.dims[dealing->x] - 1) + 1};
}

static Stage *dealing_stage(Arena *arena, const Dealing *dealing)
{
    int last = dealing->last;
    Border borders[MAX_RANK] = {0}, border = dealing->like->at[last].border;
    Span box[MAX_RANK];
    for (int axis = 0; axis < last; axis++)
        box[axis] = dealing->copy.box[axis];
    box[last] = border == BORDER_NONE ? dealing->span : dealing->like->region.box[last];
    /* The last round of the deal may be short. */
    borders[last] = border == BORDER_NONE ? BORDER_CLAMP : border;
    Region source = region_boxed(arena, dealing->like->region.buffer, box);

    g_auto(Code) code;
    code_begin(&code, &dealing->copy.buffer->shape);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis <= last; axis++)
        positions[axis] = term_axis(&code, axis);
    positions[last] = term_sum(&code, term_plus(&code, positions[last], dealing->span.lo - box[last].lo),
                               dealing->like->at[last].scale, term_axis(&code, last + 1));
    code_copy(&code, code_access(&code, &source, positions, borders),
              code_access(&code, &dealing->copy, NULL, NULL));
    return stage_unroll_axes(arena, code_build(&code, arena), 1U << last);
}

static Term *read_copy(Code *code, Splice *splice, int value, const Read *read)
{
    const Dealing *dealing = splice->data;
    const Instr *load = &splice->stage->code[value];
    const Access *was = load->op == OP_LOAD ? &splice->stage->reads[load->read] : NULL;
    if (!was || !is_served(dealing, was))
        return NULL;
    int last = dealing->last;
    Term *positions[MAX_RANK];
    Border borders[MAX_RANK] = {0};
    Span box[MAX_RANK];
    for (int axis = 0; axis <= last + 1; axis++)
        box[axis] = axis < last ? was->region.box[axis] : dealing->copy.box[axis];
    for (int axis = 0; axis < last; axis++) {
        positions[axis] = read_position(code, read, axis);
        borders[axis] = read->at[axis].border;
    }
    const Subscript *at = &was->at[last];
    int64_t offset = was->region.box[last].lo + at->offset - dealing->span.lo;
    Term *stride = term_size(code, at->scale),
         *rest = at->value < 0 ? term_const(code, SCALAR_LONG, number_int(offset))
                               : term_plus(code, splice->terms[at->value], offset);
    positions[last] = term_binary(code, OP_MOD, rest, stride);
    positions[last + 1] =
        term_sum(code, term_axis(code, dealing->x), 1, term_binary(code, OP_FLOOR_DIV, rest, stride));
    Region region = region_boxed(code->arena, dealing->copy.buffer, box);
    return splice_instr(code, splice, value, code_access(code, &region, positions, borders));
}

/* Gives the dealing its copy, if all of that can be filled and is read often enough. */
static bool plan_copy(Pipeline *pipeline, Dealing *dealing)
{
    const Stage *stage = dealing->stage;
    const Buffer *buffer = dealing->like->region.buffer;
    int last = dealing->last;
    g_autofree double *counts = stage_frequencies(&(Target){0}, stage, 1);
    Span reach[MAX_RANK] = {0}, box = dealing->like->region.box[last];
    double loads = 0;
    for (int value = 0; value < stage->code_count; value++) {
        const Access *read = stage->code[value].op == OP_LOAD ? &stage->reads[stage->code[value].read] : NULL;
        if (!read || !is_served(dealing, read))
            continue;
        if (dealing->like->at[last].border != BORDER_NONE &&
            !box_contains(1, &box, &read->region.reach[last]))
            return false;
        for (int axis = 0; axis <= last; axis++) {
            Span own = axis < last ? read->region.reach[axis] : asked_span(dealing, read);
            reach[axis] = loads > 0 ? span_union(reach[axis], own) : own;
        }
        loads += counts[value] * (double)shape_count(&stage->domain);
    }
    for (int axis = 0; axis < last; axis++)
        if (reach[axis].hi - reach[axis].lo < buffer->shape.dims[axis])
            return false;
    dealing->span = reach[last];
    Shape shape = shape_with_axis(&buffer->shape, last, dealing->like->at[last].scale);
    shape.dims[last + 1] = ceil_div(dealing->span.hi - dealing->span.lo, shape.dims[last]);
    double count = (double)shape_count(&shape);
    if (loads < MAX(LEAST_REUSE * count, FEWEST_LOADS) ||
        count * (double)type_size(buffer->type) > (double)pipeline->target->allocation_bytes / 4)
        return false;
    dealing->copy = pipeline_buffer(pipeline, buffer->name, buffer->type, &shape);
    return true;
}

static void deal(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = pipeline->target->cpu ? task_open_stage(task) : NULL;
    int x = stage && !stage->reduced && !stage_has_uneven_loops(stage) ? stage->domain.rank - 1 : -1;
    /* Each copy leaves fewer strided reads, so the search starts again. */
    for (int i = 0; x >= 0 && stage->domain.dims[x] >= SHORTEST_ROW && i < stage->read_count; i++) {
        const Access *like = &stage->reads[i];
        int last = like->region.buffer->shape.rank - 1;
        if (last < 0 || last + 1 == MAX_RANK || like->at[last].axis != x || like->at[last].scale < 2 ||
            like->at[last].scale > LONGEST_STRIDE)
            continue;
        g_autofree unsigned *variation = stage_variation(stage);
        Dealing dealing = {stage, variation, x, like, last};
        if (!is_served(&dealing, like) || !plan_copy(pipeline, &dealing))
            continue;
        Task *made = task_new_stage(pipeline, dealing_stage(pipeline->arena, &dealing), task);
        made->helps = made->apart = true;
        g_ptr_array_add(scope->tasks, made);
        stage = task->stage =
            splice_alone(pipeline->arena, (Splice){stage, .replace = read_copy, .data = &dealing});
        i = -1;
    }
    g_ptr_array_add(scope->tasks, task);
}

void pass_strides(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, deal);
}
