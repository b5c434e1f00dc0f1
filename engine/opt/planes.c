/* An array whose last axis is short, and is only ever subscripted by constants, is kept as planes.
 * Neighbouring points then lie side by side. A carry is turned before its loop and turned back after it. */
#include "ir/roles.h"
#include "ir/splice.h"
#include "opt/passes.h"

#include <string.h>

enum { MOST_PLANES = 32, FEWEST_POINTS = 1024, FEWEST_STEPS = 4 };

static bool has_short_last_axis(const Buffer *buffer)
{
    int64_t planes = buffer->shape.rank < 2 ? 0 : buffer->shape.dims[buffer->shape.rank - 1];
    return planes > 1 && planes <= MOST_PLANES && shape_count(&buffer->shape) >= planes * FEWEST_POINTS;
}

/* Whether only stages touch a buffer, each a plane at a time; and `loop`, if that is not NULL. */
static bool is_touched_by_plane(const Usage *usage, const Buffer *buffer, const Task *loop)
{
    for (int side = 0; side < 2; side++) {
        Touches touches = (side ? usage_writes : usage_reads)(usage, buffer);
        for (const Touch *touch = touches.at; touch < touches.at + touches.count; touch++) {
            if (touch->task == loop)
                continue;
            const Subscript *at =
                task_open_stage(touch->task) ? &touch_access(touch)->at[buffer->shape.rank - 1] : NULL;
            if (!at || at->axis >= 0 || at->value >= 0 || touch->region->moves)
                return false;
        }
    }
    return true;
}

static void *last_first(Arena *arena, const void *items, size_t size, int rank)
{
    char *turned = arena_alloc(arena, (size_t)rank, size);
    memcpy(turned, (const char *)items + (size_t)(rank - 1) * size, size);
    memcpy(turned + size, items, (size_t)(rank - 1) * size);
    return turned;
}

static Region planes_for(Pipeline *pipeline, const Buffer *buffer, BufferRole role)
{
    Shape shape = {buffer->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[(axis + 1) % shape.rank] = buffer->shape.dims[axis];
    Region planes = pipeline_buffer(pipeline, buffer->name, buffer->type, &shape);
    ((Buffer *)planes.buffer)->role = role;
    return planes;
}

/* Moves every stage's accesses of a buffer to a new one, and returns that. */
static Region move_to_planes(Pipeline *pipeline, const Usage *usage, const Buffer *buffer)
{
    Region planes = planes_for(pipeline, buffer, buffer->role);
    Arena *arena = pipeline->arena;
    int rank = buffer->shape.rank;
    for (int side = 0; side < 2; side++) {
        Touches touches = (side ? usage_writes : usage_reads)(usage, buffer);
        for (const Touch *touch = touches.at; touch < touches.at + touches.count; touch++) {
            if (touch->task->kind != TASK_STAGE)
                continue;
            Access *access = (Access *)touch_access(touch),
                   turned = {planes, last_first(arena, access->at, sizeof(Subscript), rank)};
            turned.region.box = last_first(arena, access->region.box, sizeof(Span), rank);
            turned.region.reach = last_first(arena, access->region.reach, sizeof(Span), rank);
            *access = turned;
        }
    }
    return planes;
}

/* Copies between an array and its planes, a whole point at a time. */
static Task *turning(Pipeline *pipeline, const Task *loop, const Region *points, const Region *planes,
                     bool back)
{
    g_auto(Code) code;
    int rank = points->buffer->shape.rank;
    code_begin(&code, &points->buffer->shape);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        positions[(axis + 1) % rank] = term_axis(&code, axis);
    const Read *sides[] = {code_access(&code, points, NULL, NULL),
                           code_access(&code, planes, positions, NULL)};
    code_copy(&code, sides[back], sides[!back]);
    Task *task = task_new_stage(
        pipeline, stage_unroll_axes(pipeline->arena, code_build(&code, pipeline->arena), 1U << (rank - 1)),
        loop);
    task->helps = true;
    return task;
}

static void turn_carries(Pipeline *pipeline, const Usage *usage, Scope *scope, Task *task)
{
    Loop *loop = task->kind == TASK_LOOP && loop_is_plain(task->loop) && task->loop->count >= FEWEST_STEPS
                     ? task->loop
                     : NULL;
    g_autoptr(GPtrArray) after = g_ptr_array_new();
    for (int i = 0; loop && i < loop->carry_count; i++) {
        Carried *carry = &loop->carries[i];
        const Buffer *current = carry->current.buffer, *next = carry->next.buffer;
        bool own = carry->init.buffer && has_short_last_axis(current) && next->role == BUFFER_TEMPORARY &&
                   region_is_whole(&carry->next) && shape_equal(&next->shape, &current->shape);
        for (const Carried *other = loop->carries; other < loop->carries + loop->carry_count; other++)
            own = own && (other == carry || (other->next.buffer != next && other->next.buffer != current));
        if (!own || !is_touched_by_plane(usage, current, task) || !is_touched_by_plane(usage, next, task))
            continue;
        Region init = planes_for(pipeline, current, BUFFER_TEMPORARY),
               final = planes_for(pipeline, current, BUFFER_TEMPORARY);
        g_ptr_array_add(scope->tasks, turning(pipeline, task, &carry->init, &init, false));
        g_ptr_array_add(after, turning(pipeline, task, &carry->final, &final, true));
        *carry = (Carried){init, final, move_to_planes(pipeline, usage, current),
                           move_to_planes(pipeline, usage, next)};
    }
    g_ptr_array_add(scope->tasks, task);
    g_ptr_array_extend(scope->tasks, after, NULL, NULL);
}

void pass_planes(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    for (guint id = 0, count = pipeline->buffers->len; id < count; id++) {
        const Buffer *buffer = pipeline->buffers->pdata[id];
        if (buffer->role == BUFFER_TEMPORARY && has_short_last_axis(buffer) &&
            usage_reads(usage, buffer).count > 0 && is_touched_by_plane(usage, buffer, NULL))
            move_to_planes(pipeline, usage, buffer);
    }
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks)
            turn_carries(pipeline, usage, scope, task);
    }
}
