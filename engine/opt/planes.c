/* An array is kept as planes if all points agree on their place along its last axis: a constant, or the turn
 * of a sweep. Neighbouring points then lie side by side. A carry is turned before its loop and turned back
 * after it. */
#include "ir/roles.h"
#include "ir/splice.h"
#include "opt/passes.h"

#include <string.h>

enum { MOST_PLANES = 32, FEWEST_POINTS = 1024, FEWEST_LINES = 64, FEWEST_STEPS = 4 };

static bool has_short_last_axis(const Buffer *buffer)
{
    return buffer->shape.dims[buffer->shape.rank - 1] <= MOST_PLANES;
}

static bool could_be_planes(const Target *target, const Buffer *buffer)
{
    int64_t planes = buffer->shape.rank < 2 ? 0 : buffer->shape.dims[buffer->shape.rank - 1];
    return planes > 1 && (target->cpu || has_short_last_axis(buffer)) &&
           shape_count(&buffer->shape) >=
               planes * (has_short_last_axis(buffer) ? FEWEST_POINTS : FEWEST_LINES);
}

/* Sweeps count only on a CPU, where the gain has been measured. */
static bool picks_plane(const Target *target, const Stage *stage, const Subscript *at)
{
    int way;
    return at->axis < 0 && (at->value < 0 || (target->cpu && !stage_has_uneven_loops(stage) &&
                                              subscript_counter(stage, at, &way) >= 0));
}

/* Whether only stages touch a buffer, each a plane at a time; and `loop`, if that is not NULL. */
static bool is_touched_by_plane(const Target *target, const Usage *usage, const Buffer *buffer,
                                const Task *loop)
{
    for (int side = 0; side < 2; side++) {
        Touches touches = (side ? usage_writes : usage_reads)(usage, buffer);
        for (const Touch *touch = touches.at; touch < touches.at + touches.count; touch++) {
            const Stage *stage = task_open_stage(touch->task);
            if (touch->task != loop &&
                (!stage || touch->region->moves ||
                 !picks_plane(target, stage, &touch_access(touch)->at[buffer->shape.rank - 1])))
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

/* Copies between an array and its planes; if those are few, a whole point at a time. */
static Task *turning(Pipeline *pipeline, const Task *loop, const Region *points, const Region *planes,
                     bool back)
{
    g_auto(Code) code;
    int rank = points->buffer->shape.rank;
    /* A long axis is transposed, which goes in the order of the result. */
    bool few = has_short_last_axis(points->buffer), by_point = few || back;
    code_begin(&code, &(by_point ? points : planes)->buffer->shape);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        positions[axis] = term_axis(&code, (axis + (by_point ? rank - 1 : 1)) % rank);
    const Read *sides[] = {code_access(&code, points, by_point ? NULL : positions, NULL),
                           code_access(&code, planes, by_point ? positions : NULL, NULL)};
    code_copy(&code, sides[back], sides[!back]);
    Stage *stage = code_build(&code, pipeline->arena);
    Task *task = task_new_stage(
        pipeline, few ? stage_unroll_axes(pipeline->arena, stage, 1U << (rank - 1)) : stage, loop);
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
        bool own = carry->init.buffer && could_be_planes(pipeline->target, current) &&
                   next->role == BUFFER_TEMPORARY && region_is_whole(&carry->next) &&
                   shape_equal(&next->shape, &current->shape);
        for (const Carried *other = loop->carries; other < loop->carries + loop->carry_count; other++)
            own = own && (other == carry || (other->next.buffer != next && other->next.buffer != current));
        if (!own || !is_touched_by_plane(pipeline->target, usage, current, task) ||
            !is_touched_by_plane(pipeline->target, usage, next, task))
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
        if (buffer->role == BUFFER_TEMPORARY && could_be_planes(pipeline->target, buffer) &&
            usage_reads(usage, buffer).count > 0 &&
            is_touched_by_plane(pipeline->target, usage, buffer, NULL))
            move_to_planes(pipeline, usage, buffer);
    }
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks)
            turn_carries(pipeline, usage, scope, task);
    }
}
