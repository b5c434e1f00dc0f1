/* Stages that write every other element of an array differ by a point where its length is odd. Without that
 * point they have one domain, and so can become one stage that stores whole vectors. */
#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/combine.h"
#include "opt/passes.h"
#include "schedule/limits.h"

/* The last points cost launches of their own. */
enum { FEWEST_POINTS = 1 << 16, MOST_WRITERS = 64 };

/* Sets `common` to the least of the writers' domains. False unless they interleave, none has more than a
 * point to spare along any axis, and nothing needs those points before the last of them has run. */
static bool find_common(const Target *target, Touches writes, Touches reads, Shape *common)
{
    const Task *last = writes.at[writes.count - 1].task;
    Shape most = {0};
    int instructions = 0, bytes = 0;
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++) {
        const Stage *stage = task_open_stage(write->task);
        if (!stage || stage->reduced || stage->write_count > 1 || write->task->scope != last->scope ||
            write->region->moves || stage_stores_in_loops(stage) || access_fills(stage, stage->writes))
            return false;
        if (write == writes.at)
            *common = most = stage->domain;
        if (stage->domain.rank != most.rank)
            return false;
        instructions += stage->code_count;
        bytes += stage_parameter_bytes(stage);
        for (int axis = 0; axis < most.rank; axis++) {
            common->dims[axis] = MIN(common->dims[axis], stage->domain.dims[axis]);
            most.dims[axis] = MAX(most.dims[axis], stage->domain.dims[axis]);
            if (most.dims[axis] > common->dims[axis] + 1)
                return false;
        }
    }
    const Task *reader = reads.count ? task_within(reads.at->task, last->scope) : NULL;
    return (!reader || reader->position > last->position) && !shape_equal(common, &most) &&
           shape_count(common) >= FEWEST_POINTS && instructions <= MOST_INSTRUCTIONS &&
           parameters_fit(target, bytes);
}

/* The points of a stage that lie within `common`, but along the axes of `beyond` lie past it. NULL if there
 * are none. */
static Stage *corner_of(Arena *arena, const Stage *stage, const Shape *common, unsigned beyond)
{
    Span box[MAX_RANK];
    for (int axis = 0; axis < common->rank; axis++)
        box[axis] = beyond >> axis & 1 ? (Span){common->dims[axis], stage->domain.dims[axis]}
                                       : (Span){0, common->dims[axis]};
    return box_count(common->rank, box) > 0 ? stage_squeeze(arena, stage_restrict(arena, stage, box)) : NULL;
}

/* One task for the same corner of all the writers, or NULL if none has it. */
static Task *corners_task(Pipeline *pipeline, Touches writes, const Shape *common, unsigned beyond)
{
    Arena *arena = pipeline->arena;
    const Stage *stages[MOST_WRITERS];
    Task *owners[MOST_WRITERS];
    StageGroup group = {stages, 0, arena_table(arena, NULL, NULL)};
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++) {
        owners[group.count] = write->task;
        if ((stages[group.count] = corner_of(arena, write->task->stage, common, beyond)))
            g_hash_table_add(group.kept, stages[group.count++]->writes);
    }
    if (group.count == 0)
        return NULL;
    const char *objection; /* none reads another's results, so there is none */
    Task *task = task_new_stage(pipeline, group_combine(arena, &group, false, &objection), owners[0]);
    task_join_nodes(pipeline, task, owners, group.count);
    return task;
}

static void peel(Pipeline *pipeline, Touches writes, const Shape *common)
{
    Task *last = writes.at[writes.count - 1].task;
    guint place = 0;
    g_ptr_array_find(last->scope->tasks, last, &place);
    for (unsigned beyond = 1; beyond < 1U << common->rank; beyond++) {
        Task *corners = corners_task(pipeline, writes, common, beyond);
        if (corners)
            g_ptr_array_insert(last->scope->tasks, (int)++place, corners);
    }
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++)
        write->task->stage = corner_of(pipeline->arena, write->task->stage, common, 0);
}

void pass_peel(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    FOR_EACH (const Buffer, buffer, pipeline->buffers) {
        Touches writes = usage_writes(usage, buffer);
        Shape common;
        if (writes.count > 1 && writes.count <= MOST_WRITERS &&
            find_common(pipeline->target, writes, usage_reads(usage, buffer), &common))
            peel(pipeline, writes, &common);
    }
}
