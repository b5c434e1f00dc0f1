/* A loop of stencils, or on a CPU of separate problems, takes several steps in each launch. Its body is
 * written out that many times, and the copies then share a window or tiles like any other stages. */

#include "opt/passes.h"
#include "opt/stencils.h"
#include "opt/steps.h"
#include "schedule/limits.h"

typedef struct {
    Pipeline *pipeline;
    Task *task;
    Loop *loop;
    int walked; /* 0, or the steps that a wavefront is cut for */
} Stepping;

static bool body_reads(const Loop *loop, const Buffer *buffer)
{
    FOR_EACH (const Task, task, loop->body.tasks)
        if (task_open_stage(task) && group_reads(&(StageGroup){(const Stage **)&task->stage, 1}, buffer))
            return true;
    return false;
}

static const char *objection_to(const Target *target, const Loop *loop)
{
    if (!loop_is_plain(loop))
        return "its count is not known, or it writes a carry in part";
    FOR_EACH (const Task, task, loop->body.tasks) {
        const Stage *stage = task_open_stage(task);
        if (task->settled)
            return "its stages are kept apart";
        if (!stage || (stage->reduced && !target->cpu))
            return "its body is not all maps";
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
            if (write->region.moves && body_reads(loop, write->region.buffer))
                return "it reads an array that it writes at a place that moves";
    }
    return loop->body.tasks->len > 0 && loop->carry_count > 0 ? NULL : "it carries nothing";
}

static Placement place_steps(const Stepping *steps, Stretch stretch)
{
    g_autoptr(Arena) arena = arena_new();
    StageGroup group = stretch_write_out(arena, stretch, NULL);
    return group_place(steps->pipeline, &group);
}

/* The count of steps that is cheapest for each; then as few as take the same number of launches, so that
 * those are evenly long. */
static int choose_steps(const Stepping *steps, Stretch stretch, const char **objection)
{
    /* More steps must gain this much, to pay for their compiling. Steps that are left over take a kernel of
     * their own. */
    const double worth = 0.97, leftover = 1.1;
    static const int counts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12};
    int64_t total = steps->loop->count;
    int best = 1, instructions = 0;
    double least = G_MAXDOUBLE;
    FOR_EACH (const Task, task, steps->loop->body.tasks)
        instructions += task->stage->code_count;
    for (size_t i = 0;
         i < G_N_ELEMENTS(counts) && counts[i] <= total && counts[i] * instructions <= 2 * MOST_INSTRUCTIONS;
         i++) {
        stretch.count = counts[i];
        Placement placement = place_steps(steps, stretch);
        if (counts[i] > 1 && placement.place == PLACE_MEMORY) {
            *objection = placement.objection;
            break;
        }
        double seconds = placement.seconds / counts[i] * (best > 1 && total % counts[i] ? leftover : 1);
        if (seconds < least * worth) {
            least = placement.seconds / counts[i] * (total % counts[i] ? leftover : 1);
            best = counts[i];
        } else if (counts[i] > 2 * best + 1) {
            break;
        }
    }
    return (int)ceil_div(total, ceil_div(total, best));
}

/* The loop's body as a wavefront that has not been cut, or NULL. */
static Wavefront *body_wavefront(const Stepping *steps, Arena *arena, Stretch stretch, const char **objection)
{
    const GPtrArray *body = steps->loop->body.tasks;
    StageGroup group = {ARENA_NEW(arena, const Stage *, body->len), (int)body->len,
                        arena_table(arena, NULL, NULL)};
    FOR_EACH (const Task, task, body) {
        const Stage *stage = group.stages[task_at] = task->stage;
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
            if (write->region.moves)
                g_hash_table_add(group.kept, (void *)write);
    }
    return wavefront_new(arena, steps->pipeline->target, &group, stretch, objection);
}

/* The count of steps that is cheapest for each in a wavefront, or 0 if the loop cannot be one. */
static int choose_wavefront(const Stepping *steps, Stretch stretch, const char **objection)
{
    enum { MOST_STEPS = 64 };
    const Target *target = steps->pipeline->target;
    g_autoptr(Arena) arena = arena_new();
    Wavefront *front = target->cpu ? body_wavefront(steps, arena, stretch, objection) : NULL;
    if (!front)
        return 0;

    int64_t total = steps->loop->count;
    int best = stretch.count = 1;
    /* Single steps move less than their estimate, once they update in place or leapfrog. */
    double least = 0.9 * place_steps(steps, stretch).seconds * (double)total;
    for (int count = 2; count <= MIN(total, MOST_STEPS); count++) {
        int64_t launches = ceil_div(total, count);
        if (ceil_div(total, launches) != count)
            continue;
        if (wavefront_fit(arena, target, front, count))
            break;
        double seconds = cost_seconds(target, front->cost) * (double)launches;
        best = seconds < least ? count : best;
        least = MIN(least, seconds);
    }
    *objection = "computing the overlap twice would cost more than storing it";
    return best;
}

static Task *group_of_steps(const Stepping *steps, Stretch stretch)
{
    Pipeline *pipeline = steps->pipeline;
    if (steps->walked) {
        const char *objection;
        Wavefront *front = body_wavefront(steps, pipeline->arena, stretch, &objection);
        wavefront_fit(pipeline->arena, pipeline->target, front, steps->walked);
        return wavefront_task(pipeline, front, steps->task);
    }
    StageGroup group = stretch_write_out(pipeline->arena, stretch, NULL);
    Task *task = group_task(pipeline, &group, group_place(pipeline, &group).place, steps->task);
    return !task && group.count == 1 ? task_new_stage(pipeline, (Stage *)group.stages[0], steps->task) : task;
}

static Task *stretch_task(const Stepping *steps, Stretch stretch)
{
    Task *task = group_of_steps(steps, stretch);
    if (task) {
        const GPtrArray *body = steps->loop->body.tasks;
        task_join_nodes(steps->pipeline, task, (Task *const *)body->pdata, (int)body->len);
        task->steps = stretch.count;
    }
    return task;
}

/* The steps that are left over run once, before the loop. Returns false if they cannot be one kernel. */
static bool try_tiling(const Stepping *steps, Scope *scope, Stretch stretch)
{
    Loop *loop = steps->loop;
    int rest = (int)(loop->count % stretch.count);
    Region *starts = ARENA_NEW(steps->pipeline->arena, Region, loop->carry_count),
           *between = ARENA_NEW(steps->pipeline->arena, Region, loop->carry_count);
    for (int i = 0; i < loop->carry_count && rest > 0; i++) {
        starts[i] = loop->carries[i].init;
        between[i] = pipeline_buffer_like(steps->pipeline, &loop->carries[i].current);
    }
    Task *first = rest > 0 ? stretch_task(steps, (Stretch){loop, rest, 0, 0, starts, between}) : NULL;
    Task *body =
        stretch_task(steps, (Stretch){loop, stretch.count, stretch.count, rest, stretch.from, stretch.to});
    if (!body || (rest > 0 && !first))
        return false;
    if (first)
        g_ptr_array_add(scope->tasks, first);
    for (int i = 0; i < loop->carry_count && first; i++)
        loop->carries[i].init = between[i];
    g_ptr_array_set_size(loop->body.tasks, 0);
    g_ptr_array_add(loop->body.tasks, body);
    loop->count /= stretch.count;
    return true;
}

static void tile(Pipeline *pipeline, Scope *scope, Task *task)
{

    Loop *loop = task->loop;
    Stepping steps = {pipeline, task, loop};
    g_autofree Region *currents = g_new(Region, loop->carry_count + 1),
                      *nexts = g_new(Region, loop->carry_count + 1);
    for (int i = 0; i < loop->carry_count; i++) {
        currents[i] = loop->carries[i].current;
        nexts[i] = loop->carries[i].next;
    }
    Stretch stretch = {loop, .from = currents, .to = nexts};
    const char *objection = objection_to(pipeline->target, loop);
    bool possible = !objection;
    steps.walked = possible ? choose_wavefront(&steps, stretch, &objection) : 0;
    stretch.count = !possible ? 1 : steps.walked ? steps.walked : choose_steps(&steps, stretch, &objection);
    while (stretch.count > 1 && !try_tiling(&steps, scope, stretch))
        stretch.count--;
    if (stretch.count > 1)
        pipeline_note(pipeline, task, "takes %d steps in each launch", stretch.count);
    else if (objection && loop->count > 1)
        pipeline_note(pipeline, task, "takes one step at a time: %s", objection);
}

static void rewrite(Pipeline *pipeline, Scope *scope, Task *task)
{
    if (task->kind == TASK_LOOP)
        tile(pipeline, scope, task);
    g_ptr_array_add(scope->tasks, task);
}

void pass_time_tiles(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, rewrite);
}
