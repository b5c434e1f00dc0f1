/* A carry that only keeps another's last value costs a copy in every step. Over two steps, the arrays can
 * change parts instead: see pass_leapfrog. */
#include "ir/roles.h"
#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/passes.h"
#include "opt/steps.h"

/* A smaller array's copy costs less than more code does. */
enum { LEAST_BYTES = 1 << 16 };

/* The buffer of which a write stores an exact copy, or NULL. */
static const Buffer *copied_buffer(const Stage *stage, const Access *write)
{
    const Buffer *from = NULL, *to = write->region.buffer;
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Instr *load = &stage->code[store->value];
        if (&stage->writes[store->write] != write)
            continue;
        const Access *read = load->op == OP_LOAD ? &stage->reads[load->read] : NULL;
        if (!read || load->offset != store->offset || (from && from != read->region.buffer) ||
            !region_is_whole(&read->region))
            return NULL;
        from = read->region.buffer;
        if (!type_equal(from->type, to->type) || !shape_equal(&from->shape, &to->shape))
            return NULL;
        for (int axis = 0; axis < to->shape.rank; axis++) {
            Subscript a = read->at[axis], b = write->at[axis];
            if (a.axis != b.axis || a.scale != b.scale || a.offset != b.offset || a.value >= 0 ||
                b.value >= 0)
                return NULL;
        }
    }
    return region_is_whole(&write->region) && access_fills(stage, write) ? from : NULL;
}

typedef struct {
    Pipeline *pipeline;
    Task *task;
    int leader, follower; /* the follower's `next` is a copy of the leader's `current` */
    Task *copier;
} Leapfrog;

static bool find_carries(const Usage *usage, Leapfrog *frog)
{
    const Loop *loop = frog->task->loop;
    for (frog->follower = 0; frog->follower < loop->carry_count; frog->follower++) {
        const Buffer *next = loop->carries[frog->follower].next.buffer;
        Touches writes = usage_writes(usage, next);
        if (writes.count != 1 || usage_reads(usage, next).count != 1 || buffer_bytes(next) < LEAST_BYTES)
            continue;
        frog->copier = writes.at->task;
        const Buffer *copied = copied_buffer(frog->copier->stage, touch_access(writes.at));
        for (frog->leader = 0; frog->leader < loop->carry_count; frog->leader++)
            if (frog->leader != frog->follower && loop->carries[frog->leader].current.buffer == copied)
                return true;
    }
    return false;
}

/* Whether each step is stages that write a `next` of its own for every carry, and nothing that moves. */
static bool can_write_out(const Usage *usage, const Loop *loop)
{
    FOR_EACH (const Task, task, loop->body.tasks) {
        for (int i = 0; task_open_stage(task) && i < task->stage->write_count; i++)
            if (task->stage->writes[i].region.moves)
                return false;
        if (!task_open_stage(task) || task->steps > 1)
            return false;
    }
    for (const Carried *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        Touches writes = usage_writes(usage, carry->next.buffer);
        for (const Carried *other = loop->carries; other < carry; other++)
            if (other->next.buffer == carry->next.buffer)
                return false;
        if (!carry->init.buffer || writes.count == 0 || writes.at->task->scope != &loop->body)
            return false;
    }
    return loop_is_plain(loop) && loop->count >= 4;
}

/* Adds a step to `tasks`, without its copy, and moves `states` on. The leader's goes to `lead`. */
static void add_step(const Leapfrog *frog, GPtrArray *tasks, Stretch stretch, Region *states,
                     const Region *lead, bool last)
{
    Pipeline *pipeline = frog->pipeline;
    const Loop *loop = stretch.loop;
    Region *to = ARENA_NEW(pipeline->arena, Region, loop->carry_count);
    for (int i = 0; i < loop->carry_count; i++)
        to[i] = i == frog->follower         ? states[frog->leader]
                : i == frog->leader && lead ? *lead
                : last                      ? loop->carries[i].next
                                            : pipeline_buffer_like(pipeline, &loop->carries[i].next);
    stretch.from = states;
    stretch.to = to;
    StageGroup group = stretch_write_out(pipeline->arena, stretch, pipeline);
    FOR_EACH (const Task, task, loop->body.tasks) {
        Task *own = ARENA_COPY(pipeline->arena, Task, task, 1);
        own->stage = (Stage *)group.stages[task_at];
        g_ptr_array_add(tasks, own);
    }
    for (int i = 0; i < loop->carry_count; i++)
        states[i] = to[i];
}

/* An odd step runs before the loop. */
static void rewrite(const Leapfrog *frog, Scope *scope)
{
    Loop *loop = frog->task->loop;
    const Region *spare = &loop->carries[frog->follower].next;
    if (!(frog->copier->stage = stage_without(frog->pipeline->arena, frog->copier->stage, spare->buffer)))
        g_ptr_array_remove(loop->body.tasks, frog->copier);
    g_autofree Region *states = g_new(Region, loop->carry_count);
    int odd = (int)(loop->count % 2);
    for (int i = 0; i < loop->carry_count; i++)
        states[i] = loop->carries[i].init;
    if (odd)
        add_step(frog, scope->tasks, (Stretch){loop, 1, 0, 0}, states, NULL, false);
    for (int i = 0; i < loop->carry_count; i++) {
        loop->carries[i].init = states[i];
        states[i] = loop->carries[i].current;
    }
    GPtrArray *body = arena_list(frog->pipeline->arena);
    add_step(frog, body, (Stretch){loop, 1, 2, odd}, states, spare, false);
    add_step(frog, body, (Stretch){loop, 1, 2, odd + 1}, states, NULL, true);
    g_ptr_array_set_size(loop->body.tasks, 0);
    g_ptr_array_extend(loop->body.tasks, body, NULL, NULL);
    loop->count /= 2;
    pipeline_note(frog->pipeline, frog->task, "takes two steps at a time, so that '%s' needs no copy",
                  spare->buffer->name);
}

void pass_leapfrog(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            Leapfrog frog = {pipeline, task};
            if (task->kind == TASK_LOOP && can_write_out(usage, task->loop) && find_carries(usage, &frog))
                rewrite(&frog, scope);
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
