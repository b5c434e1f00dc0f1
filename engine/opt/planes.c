/* An array is kept as planes if all points agree on their place along its last axes: a constant, a step of a
 * loop, or the turn of a sweep. Neighbouring points then lie side by side. A carry is turned before its loop
 * and turned back after it. */
#include "ir/roles.h"
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/nest.h"

#include <string.h>

enum { FEW_PLANES = 32, FEWEST_POINTS = 1024, FEWEST_LINES = 64, FEWEST_STEPS = 4 };

static int64_t plane_count(const Buffer *buffer, int axes)
{
    return shape_stride(&buffer->shape, buffer->shape.rank - axes - 1);
}

/* All but a few planes at constant places are left to CPUs, where the gain has been measured. */
static bool picks_plane(const Target *target, const Touch *touch, int axis)
{
    const Stage *stage = task_open_stage(touch->task);
    const Subscript *at = stage ? &touch_access(touch)->at[axis] : NULL;
    int way;
    if (!at || at->axis >= 0)
        return false;
    if (!target->cpu)
        return at->value < 0 && !touch->region->moves;
    return at->value < 0 || (!stage_has_uneven_loops(stage) && subscript_counter(stage, at, &way) >= 0);
}

/* The last axes of a buffer, up to `most`, of which every task but `loop` takes one plane at a time. */
static int plane_axes(const Target *target, const Usage *usage, const Buffer *buffer, const Task *loop,
                      int most)
{
    int rank = buffer->shape.rank, axes = MIN(target->cpu ? rank - 1 : rank > 1, most);
    for (int side = 0; side < 2; side++) {
        Touches touches = (side ? usage_writes : usage_reads)(usage, buffer);
        for (const Touch *touch = touches.at; touch < touches.at + touches.count; touch++)
            for (int i = 0; i < axes && touch->task != loop; i++)
                axes = picks_plane(target, touch, rank - 1 - i) ? axes : i;
    }
    for (; axes > 0; axes--) {
        int64_t planes = plane_count(buffer, axes);
        if (planes > 1 && (planes <= FEW_PLANES || target->cpu) &&
            shape_count(&buffer->shape) >= planes * (planes <= FEW_PLANES ? FEWEST_POINTS : FEWEST_LINES))
            return axes;
    }
    return 0;
}

/* A copy of one item for each of `rank` axes, with the last `axes` first. */
static void *last_first(Arena *arena, const void *items, size_t size, int rank, int axes)
{
    char *turned = arena_alloc(arena, (size_t)rank, size);
    memcpy(turned, (const char *)items + (size_t)(rank - axes) * size, (size_t)axes * size);
    memcpy(turned + (size_t)axes * size, items, (size_t)(rank - axes) * size);
    return turned;
}

static Region planes_for(Pipeline *pipeline, const Buffer *buffer, int axes, BufferRole role)
{
    Shape shape = {buffer->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[(axis + axes) % shape.rank] = buffer->shape.dims[axis];
    Region planes = pipeline_buffer(pipeline, buffer->name, buffer->type, &shape);
    ((Buffer *)planes.buffer)->role = role;
    return planes;
}

/* Moves every stage's accesses of a buffer to a new one, and returns that. */
static Region move_to_planes(Pipeline *pipeline, const Usage *usage, const Buffer *buffer, int axes)
{
    Region planes = planes_for(pipeline, buffer, axes, buffer->role);
    Arena *arena = pipeline->arena;
    int rank = buffer->shape.rank;
    for (int side = 0; side < 2; side++) {
        Touches touches = (side ? usage_writes : usage_reads)(usage, buffer);
        for (const Touch *touch = touches.at; touch < touches.at + touches.count; touch++) {
            if (touch->task->kind != TASK_STAGE)
                continue;
            Access *access = (Access *)touch_access(touch),
                   turned = {planes, last_first(arena, access->at, sizeof(Subscript), rank, axes)};
            turned.region.box = last_first(arena, access->region.box, sizeof(Span), rank, axes);
            turned.region.reach = last_first(arena, access->region.reach, sizeof(Span), rank, axes);
            if (access->region.moves)
                turned.region.moves = last_first(arena, access->region.moves, sizeof(Formula *), rank, axes);
            *access = turned;
        }
    }
    return planes;
}

/* Copies between an array and its planes. A few are copied a whole point at a time. Many are transposed,
 * which goes in the order of the result. */
static Task *turning(Pipeline *pipeline, const Task *loop, const Region *points, const Region *planes,
                     int axes, bool back)
{
    g_auto(Code) code;
    int rank = points->buffer->shape.rank;
    bool few = plane_count(points->buffer, axes) <= FEW_PLANES, by_point = few || back;
    code_begin(&code, &(by_point ? points : planes)->buffer->shape);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        positions[axis] = term_axis(&code, (axis + (by_point ? rank - axes : axes)) % rank);
    const Read *sides[] = {code_access(&code, points, by_point ? NULL : positions, NULL),
                           code_access(&code, planes, by_point ? positions : NULL, NULL)};
    code_copy(&code, sides[back], sides[!back]);
    Stage *stage = code_build(&code, pipeline->arena);
    if (few)
        stage = stage_unroll_axes(pipeline->arena, stage, (1U << rank) - (1U << (rank - axes)));
    Task *task = task_new_stage(pipeline, stage, loop);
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
        bool own = carry->init.buffer && next->role == BUFFER_TEMPORARY && region_is_whole(&carry->next) &&
                   shape_equal(&next->shape, &current->shape);
        for (const Carried *other = loop->carries; other < loop->carries + loop->carry_count; other++)
            own = own && (other == carry || (other->next.buffer != next && other->next.buffer != current));
        int axes = own ? plane_axes(pipeline->target, usage, current, task, MAX_RANK) : 0;
        if (!(axes = plane_axes(pipeline->target, usage, next, task, axes)))
            continue;
        Region init = planes_for(pipeline, current, axes, BUFFER_TEMPORARY),
               final = planes_for(pipeline, current, axes, BUFFER_TEMPORARY);
        g_ptr_array_add(scope->tasks, turning(pipeline, task, &carry->init, &init, axes, false));
        g_ptr_array_add(after, turning(pipeline, task, &carry->final, &final, axes, true));
        *carry = (Carried){init, final, move_to_planes(pipeline, usage, current, axes),
                           move_to_planes(pipeline, usage, next, axes)};
    }
    g_ptr_array_add(scope->tasks, task);
    g_ptr_array_extend(scope->tasks, after, NULL, NULL);
}

void pass_planes(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    for (guint id = 0, count = pipeline->buffers->len; id < count; id++) {
        const Buffer *buffer = pipeline->buffers->pdata[id];
        int axes = buffer->role == BUFFER_TEMPORARY && usage_reads(usage, buffer).count > 0
                       ? plane_axes(pipeline->target, usage, buffer, NULL, MAX_RANK)
                       : 0;
        if (axes > 0)
            move_to_planes(pipeline, usage, buffer, axes);
    }
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks)
            turn_carries(pipeline, usage, scope, task);
    }
}
