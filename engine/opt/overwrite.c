/* Lets stages update a carry where it lies. That halves its memory, and a CPU need not fetch the lines that
 * it stores to. Each such stage gets a copy of the carry to work on, which `share` does away with. */
#include "ir/copies.h"
#include "ir/roles.h"
#include "ir/usage.h"
#include "opt/kernels/in_place.h"
#include "opt/passes.h"

enum {
    FEWEST_STEPS = 4, /* since the carry may first need a copy of its start */
    LONGEST_WAY = 8,  /* tasks; it bounds the search */
};

/* A stage that is to store `new` over `old`. */
typedef struct {
    const Task *task;
    const Buffer *old, *new;
} Overwrite;

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    const Loop *loop;
    GArray *chosen; /* Overwrite */
} Search;

static bool is_chosen(const Search *search, const Buffer *new)
{
    for (guint i = 0; i < search->chosen->len; i++)
        if (g_array_index(search->chosen, Overwrite, i).new == new)
            return true;
    return false;
}

static bool gains(const Search *search, const Task *task)
{
    const Loop *loop = search->loop;
    return task_updates_in_place(task) ||
           (search->pipeline->target->cpu && loop->count >= FEWEST_STEPS && !loop->control.formula);
}

/* Looks for a way in which the last reader of `buffer`, and of each result in turn, hands the storage on
 * until it holds `next`. Adds the stages on that way to those that are chosen. */
static bool hand_on(Search *search, const Buffer *buffer, const Buffer *next, int depth)
{
    Touches reads = usage_reads(search->usage, buffer);
    const Touch *last = reads.count ? &reads.at[reads.count - 1] : NULL;
    if (buffer == next || !last || depth == LONGEST_WAY || last->task->scope != &search->loop->body ||
        !region_is_whole(last->region))
        return buffer == next;
    const Task *task = last->task;
    if (task->kind == TASK_COPY)
        return region_is_whole(&task->bytes.to) && hand_on(search, task->bytes.to.buffer, next, depth + 1);
    for (int i = 0; task->kind == TASK_STAGE && gains(search, task) && i < task->stage->write_count; i++) {
        const Access *write = &task->stage->writes[i];
        const Buffer *new = write->region.buffer;
        bool may_follow =
            new == next || (task_updates_in_place(task) && !loop_carry(search->loop, new, true));
        if (may_follow && usage_writes(search->usage, new).count == 1 && !is_chosen(search, new) &&
            task_can_overwrite(task, buffer, write) && hand_on(search, new, next, depth + 1)) {
            g_array_append_val(search->chosen, ((Overwrite){task, buffer, new}));
            return true;
        }
    }
    return false;
}

void pass_overwrite(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        const Loop *loop = scope->loop ? scope->loop->loop : NULL;
        if (!loop || loop->control.kind != LOOP_REPEAT)
            continue;
        g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(Overwrite));
        for (const Carried *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++)
            if (!carry->primed)
                hand_on(&(Search){pipeline, usage, loop, chosen}, carry->current.buffer, carry->next.buffer,
                        0);
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            for (guint i = 0; i < chosen->len; i++) {
                Overwrite one = g_array_index(chosen, Overwrite, i);
                if (one.task != task)
                    continue;
                Region old = region_whole(pipeline->arena, one.old),
                       new = region_whole(pipeline->arena, one.new);
                scope_add_byte_copy(pipeline, scope, task, &old, &new);
                task_overwrite(task, one.old, one.new);
            }
            g_ptr_array_add(scope->tasks, task);
        }
    }
}
