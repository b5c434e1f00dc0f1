/* A loop whose body is stages that read only near neighbours becomes a loop of one stage that takes several
 * steps. The stencil generator then keeps the steps between in the cache, or in registers. */

#include "ir/roles.h"
#include "opt/budget.h"
#include "opt/passes.h"

enum { MOST_STEPS = 16, MOST_STENCIL_STEPS = 6 };

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    Task *task;
    Loop *loop;
    const Shape *domain;
    Budget step;
} Tiling;

/* The write that a read of the body depends on: its own buffer's, or for a carry that of its `next`. */
static const Access *source_of(const Tiling *tiling, const Buffer *buffer)
{
    for (int i = 0; i < tiling->loop->carry_count; i++)
        if (tiling->loop->carries[i].current.buffer == buffer)
            buffer = tiling->loop->carries[i].next.buffer;
    Touches writes = usage_writes(tiling->usage, buffer);
    return writes.count > 0 && writes.at[0].task->scope == &tiling->loop->body ? touch_access(&writes.at[0])
                                                                               : NULL;
}

static const char *weigh_reads(Tiling *tiling, const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        const Access *write = source_of(tiling, read->region.buffer);
        Offset offset;
        if (read->region.moves)
            return "a region moves from step to step";
        if (!write)
            continue;
        Access renamed = *write;
        renamed.region.buffer = read->region.buffer;
        if (!read_follows(tiling->domain, read, &renamed, &offset))
            return "a map takes other points than near neighbours";
        tiling->step.stencil = tiling->step.stencil || offset.dy != 0 || offset.dx != 0;
    }
    return NULL;
}

static const char *weigh_body(Tiling *tiling)
{
    if (tiling->loop->until.buffer)
        return "`until` is tested after each step";
    FOR_EACH (const Task, task, tiling->loop->body.tasks) {
        const Stage *stage = task->stage;
        if (task->kind != TASK_STAGE || stage->reduced)
            return "its body is not all maps";
        tiling->domain = tiling->domain ? tiling->domain : &stage->domain;
        if (!shape_equal(tiling->domain, &stage->domain))
            return "its maps differ in shape";
        for (int i = 0; i < stage->write_count; i++)
            if (!region_is_whole(&stage->writes[i].region) ||
                usage_writes(tiling->usage, stage->writes[i].region.buffer).count > 1)
                return "a map writes only part of a buffer";
    }
    FOR_EACH (const Task, task, tiling->loop->body.tasks) {
        const char *objection = weigh_reads(tiling, task->stage);
        if (objection)
            return objection;
        tiling->step = budget_sum(tiling->step, budget_of(task->stage, (Offset){0}));
    }
    return tiling->domain && tiling->loop->carry_count > 0 ? NULL : "it carries nothing";
}

/* A stage of the body at step scale * s + offset. */
static const Stage *at_step(const Tiling *tiling, const Stage *stage, int64_t scale, int64_t offset)
{
    Arena *arena = tiling->pipeline->arena;
    Stage *moved = ARENA_COPY(arena, Stage, stage, 1);
    moved->code = ARENA_COPY(arena, Instr, stage->code, stage->code_count);
    for (Instr *instr = moved->code; instr < moved->code + moved->code_count; instr++)
        instr->value.formula =
            formula_restep(arena, instr->value.formula, tiling->loop->depth, scale, offset);
    return moved;
}

/* `steps` steps from step scale * s + first, as one stage from each carry's `current` to its `next`. */
static Stage *weld_steps(const Tiling *tiling, int steps, int64_t scale, int64_t first)
{
    const Loop *loop = tiling->loop;
    g_autofree const Buffer **next = g_new(const Buffer *, loop->carry_count),
                            **current = g_new(const Buffer *, loop->carry_count);
    for (int i = 0; i < loop->carry_count; i++) {
        next[i] = loop->carries[i].next.buffer;
        current[i] = loop->carries[i].current.buffer;
    }
    Weld *weld = weld_new(tiling->pipeline, tiling->domain, 0, tiling->step.stencil);
    for (int step = 0; step < steps; step++) {
        FOR_EACH (const Task, task, loop->body.tasks)
            weld_add(weld, at_step(tiling, task->stage, scale, first + step));
        weld_pass_on(weld, next, current, loop->carry_count);
    }
    for (int i = 0; i < loop->carry_count; i++)
        weld_keep(weld, source_of(tiling, next[i]), &loop->carries[i].next);
    return weld_finish(weld);
}

static const char *objection_to(const Tiling *tiling, int steps)
{
    Budget budget = tiling->step;
    FOR_EACH (const Task, task, tiling->loop->body.tasks)
        budget.repeated += budget_of(task->stage, (Offset){.dx = (steps - 1) * tiling->step.halo_x}).repeated;
    return budget_review(tiling->pipeline->target, &budget, weld_steps(tiling, steps, 0, 0));
}

/* The most steps that pay; then as few as take the same number of launches, so that those are evenly long. */
static int choose_steps(const Tiling *tiling, const char **objection)
{
    int64_t count = tiling->loop->count;
    int most = tiling->step.stencil ? MOST_STENCIL_STEPS : MOST_STEPS, steps = 1;
    while (steps < MIN(most, count) && !(*objection = objection_to(tiling, steps + 1)))
        steps++;
    return (int)ceil_div(count, ceil_div(count, steps));
}

static Task *welded_task(const Tiling *tiling, int steps, int64_t scale, int64_t first)
{
    const GPtrArray *body = tiling->loop->body.tasks;
    Task *task = task_new_stage(tiling->pipeline, weld_steps(tiling, steps, scale, first), tiling->task);
    task_join_nodes(tiling->pipeline, task, (Task *const *)body->pdata, (int)body->len);
    task->steps = steps;
    return task;
}

/* The steps that are left over run once, before the loop. */
static Task *take_first_steps(const Tiling *tiling, int steps)
{
    Task *task = welded_task(tiling, steps, 0, 0);
    Stage *stage = task->stage;
    for (Carried *carry = tiling->loop->carries; carry < tiling->loop->carries + tiling->loop->carry_count;
         carry++) {
        Region between = pipeline_buffer_like(tiling->pipeline, &carry->current);
        for (int i = 0; i < stage->read_count; i++)
            if (stage->reads[i].region.buffer == carry->current.buffer)
                stage->reads[i].region.buffer = carry->init.buffer;
        for (int i = 0; i < stage->write_count; i++)
            if (stage->writes[i].region.buffer == carry->next.buffer)
                stage->writes[i].region.buffer = between.buffer;
        carry->init = between;
    }
    return task;
}

static void tile(Pipeline *pipeline, const Usage *usage, Scope *scope, Task *task)
{
    Tiling tiling = {pipeline, usage, task, task->loop};
    Loop *loop = task->loop;
    const char *objection = loop->steps.buffer ? "it counts its steps" : weigh_body(&tiling);
    int steps = objection ? 1 : choose_steps(&tiling, &objection);
    if (steps == 1) {
        if (objection)
            pipeline_note(pipeline, task, "takes one step at a time: %s", objection);
        return;
    }
    pipeline_note(pipeline, task, "takes %d steps in each launch", steps);
    if (loop->count % steps != 0)
        g_ptr_array_add(scope->tasks, take_first_steps(&tiling, (int)(loop->count % steps)));
    Task *body = welded_task(&tiling, steps, steps, loop->count % steps);
    g_ptr_array_set_size(loop->body.tasks, 0);
    g_ptr_array_add(loop->body.tasks, body);
    loop->count /= steps;
}

void pass_tile(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            if (task->kind == TASK_LOOP)
                tile(pipeline, usage, scope, task);
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
