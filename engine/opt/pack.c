/* Where a loop reads an array across its rows, many times over, a transposed copy lets it read whole vectors.
 */
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/cost.h"

#include <string.h>

enum { LEAST_REUSE = 8 };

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
    return found >= 0 && last_long_axis(shape, shape->rank) > found && !read->region.moves ? found : -1;
}

static void rotate(void *items, size_t size, int from, int rank)
{
    char moved[sizeof(Subscript)], *at = (char *)items + (size_t)from * size;
    memcpy(moved, at, size);
    memmove(at, at + size, (size_t)(rank - 1 - from) * size);
    memcpy((char *)items + (size_t)(rank - 1) * size, moved, size);
}

/* The same read of a buffer that has `axis` last. */
static Access turned(Arena *arena, const Access *read, const Buffer *packed, int axis)
{
    int rank = packed->shape.rank;
    Access access = {region_whole(arena, packed), ARENA_COPY(arena, Subscript, read->at, rank)};
    Span *box = ARENA_COPY(arena, Span, read->region.box, rank),
         *reach = ARENA_COPY(arena, Span, read->region.reach, rank);
    rotate(access.at, sizeof(Subscript), axis, rank);
    rotate(box, sizeof(Span), axis, rank);
    rotate(reach, sizeof(Span), axis, rank);
    access.region.box = box;
    access.region.reach = reach;
    return access;
}

static Stage *transposition(Arena *arena, const Region *from, const Buffer *packed, int axis)
{
    Region to = turned(arena, &(Access){*from, access_in_order(arena, from).at}, packed, axis).region;
    Shape domain = box_shape(&to);
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *positions[MAX_RANK];
    for (int i = 0; i < domain.rank; i++)
        positions[i] = term_axis(&code, i == axis ? domain.rank - 1 : i - (i > axis));
    for (int i = 0; i < type_part_count(packed->type); i++) {
        Part part = type_part(packed->type, i);
        code_store(&code, code_access(&code, &to, NULL, NULL), (int)part.offset,
                   term_read(&code, from, positions, NULL, part), NULL);
    }
    return code_build(&code, arena);
}

static void pack(Pipeline *pipeline, Scope *scope, Task *task)
{
    Stage *stage = task->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *counts = stage_frequencies(&(Target){0}, stage, 1);
    for (int value = 0; value < stage->code_count; value++) {
        const Access *read = stage->code[value].op == OP_LOAD && stage->code[value].loops
                                 ? &stage->reads[stage->code[value].read]
                                 : NULL;
        int axis = read ? strided_axis(stage, read, variation) : -1;
        if (axis < 0 || counts[value] * (double)shape_count(&stage->domain) <
                            LEAST_REUSE * (double)shape_count(&read->region.buffer->shape))
            continue;
        const Buffer *buffer = read->region.buffer;
        Shape shape = buffer->shape;
        rotate(shape.dims, sizeof(int64_t), axis, shape.rank);
        const Buffer *packed = pipeline_buffer(pipeline, buffer->name, buffer->type, &shape).buffer;
        Region all = {0};
        for (Access *other = stage->reads; other < stage->reads + stage->read_count; other++) {
            if (other->region.buffer != buffer || strided_axis(stage, other, variation) != axis)
                continue;
            Region touched = other->region;
            touched.box = touched.reach;
            region_widen(pipeline->arena, &all, &touched, !all.buffer);
            *other = turned(pipeline->arena, other, packed, axis);
        }
        Task *copy = task_new_stage(pipeline, transposition(pipeline->arena, &all, packed, axis), task);
        copy->helps = true;
        g_ptr_array_add(scope->tasks, copy);
    }
}

void pass_pack(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            if (task_open_stage(task) && stage_has(task->stage, OP_COUNTER, OP_COUNTER) &&
                !stage_has_uneven_loops(task->stage))
                pack(pipeline, scope, task);
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
