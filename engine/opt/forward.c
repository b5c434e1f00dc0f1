/* Points the readers of a copy at the original: see pass_forward. */
#include "ir/copies.h"
#include "ir/roles.h"
#include "ir/writers.h"
#include "opt/passes.h"

typedef struct {
    Pipeline *pipeline;
    Writers *writers;
    Task *task;
} Forward;

/* The elements of `read`, which lies in `to`, as a region of `from`. */
static Region in_source(Arena *arena, const Region *read, const Region *from, const Region *to,
                        const int *match)
{
    int rank = from->buffer->shape.rank;
    Span *box = ARENA_COPY(arena, Span, from->box, rank);
    int8_t *axes = ARENA_NEW(arena, int8_t, read->rank);
    for (int i = 0; i < read->rank; i++)
        axes[i] = -1;
    for (int axis = 0; axis < rank; axis++) {
        if (match[axis] < 0)
            continue;
        int64_t by = from->box[axis].lo - to->box[match[axis]].lo;
        box[axis] = (Span){read->box[match[axis]].lo + by, read->box[match[axis]].hi + by};
        for (int i = 0; i < read->rank; i++)
            if (read->axes[i] == match[axis])
                axes[i] = (int8_t)axis;
    }
    return (Region){from->buffer, box, .reach = box, .rank = read->rank, .axes = axes};
}

static bool forward_subscripts(Arena *arena, Access *read, int rank, const int *match)
{
    unsigned matched = 0;
    Subscript *at = ARENA_NEW(arena, Subscript, rank);
    for (int axis = 0; axis < rank; axis++) {
        at[axis] = match[axis] < 0 ? (Subscript){.axis = -1, .value = -1} : read->at[match[axis]];
        matched |= match[axis] < 0 ? 0 : 1U << match[axis];
    }
    /* An axis of extent 1 that the source lacks has one element to give, unless its border gives zeros. */
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
        if (!(matched >> axis & 1) && read->at[axis].border == BORDER_ZERO)
            return false;
    read->at = at;
    return true;
}

static void forward_read(Region *read, bool writes, void *data)
{
    const Forward *forward = data;
    Touch touch = {forward->task, read};
    const Touch *write = writes || region_count(read) == 0 ? NULL : writers_find(forward->writers, read);
    if (!write || write->task->kind != TASK_STAGE || !stage_is_copy(write->task->stage) ||
        touch_is_fixed(&touch))
        return;
    const Region *from = &write->task->stage->reads[0].region, *to = write->region;
    int match[MAX_RANK];
    if (!boxes_match(from, to, match))
        return;

    Arena *arena = forward->pipeline->arena;
    Region source = from->moves ? *from : in_source(arena, read, from, to, match);
    if (from->moves && !region_same(read, to))
        return;
    bool usable =
        forward->task->kind == TASK_STAGE
            ? forward_subscripts(arena, touch_access(&touch), from->buffer->shape.rank, match)
            : region_is_whole(&source) && (forward->task->kind != TASK_LOOP ||
                                           shape_equal(&source.buffer->shape, &read->buffer->shape));
    if (usable)
        *read = source;
}

/* In the order of running, so that a chain of copies ends at its first source. */
static void forward_scope(Forward *forward, const Scope *scope)
{
    FOR_EACH (Task, task, scope->tasks) {
        forward->task = task;
        task_visit(task, forward_read, forward);
        if (task->kind == TASK_LOOP)
            forward_scope(forward, &task->loop->body);
    }
}

void pass_forward(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    Forward forward = {pipeline, writers_new(pipeline, usage)};
    forward_scope(&forward, &pipeline->once);
    forward_scope(&forward, &pipeline->main);
}
