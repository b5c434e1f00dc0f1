/* Adds the clearing and copying that kernels and loops expect: see pass_prepare. */
#include "ir/copies.h"
#include "ir/usage.h"
#include "opt/passes.h"
#include "plan/legalise/updates.h"

/* A fill of up to this many bytes costs no more than its launch. */
enum { SMALL_FILL = 1 << 16 };

/* The argument whose region must start as zeros, if the write is one. */
static Arg *cleared_arg(const Touch *write)
{
    for (int i = 0; write->task->kind == TASK_KERNEL && i < write->task->kernel->arg_count; i++) {
        Arg *arg = &write->task->kernel->args[i];
        if (&arg->out == write->region)
            return arg->clear && !arg->in.buffer ? arg : NULL;
    }
    return NULL;
}

/* One fill serves all of a small buffer's writers if each wants its region cleared. */
static bool is_cleared_whole(const Pipeline *pipeline, const Buffer *buffer, Touches writes)
{
    if (pipeline->options.reference || writes.count < 2 ||
        buffer_bytes(buffer) / (size_t)writes.count > SMALL_FILL)
        return false;
    for (int i = 0; i < writes.count; i++)
        if (!cleared_arg(&writes.at[i]) || writes.at[i].region->moves ||
            writes.at[i].task->scope != writes.at[0].task->scope)
            return false;
    return true;
}

static void prepare_kernel(Pipeline *pipeline, Scope *scope, Task *task, const bool *cleared)
{
    const Kernel *kernel = task->kernel;
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        if (arg->in.buffer && arg->out.buffer) {
            scope_add_copy(pipeline, scope, task, &arg->in, &arg->out);
            arg->in = arg->out;
        } else if (arg->out.buffer && arg->clear && !cleared[arg->out.buffer->id]) {
            scope_add_zeros(pipeline, scope, task, &arg->out);
        }
    }
}

static void make_byte_copy(Task *task)
{
    if (task->kind != TASK_STAGE || !stage_is_copy(task->stage))
        return;
    Region from = task->stage->reads[0].region, to = task->stage->writes[0].region;
    if (from.moves || to.moves || !region_is_dense(&from) || !region_is_dense(&to) ||
        from.buffer == to.buffer)
        return;
    task->kind = TASK_COPY;
    task->bytes.from = from;
    task->bytes.to = to;
}

static bool may_be_skipped(const Task *task)
{
    for (const Task *loop = task->scope->loop; loop; loop = loop->scope->loop)
        if (loop->loop->until.buffer || loop->loop->control.formula)
            return true;
    return false;
}

/* A loop reads its `next` and `until` at the end of each step, so from inside its body. */
static Scope *scope_of(const Touch *touch)
{
    Task *task = touch->task;
    if (task->kind != TASK_LOOP)
        return task->scope;
    bool inside = touch->region == &task->loop->until;
    for (int i = 0; i < task->loop->carry_count; i++)
        inside = inside || touch->region == &task->loop->carries[i].next;
    return inside ? &task->loop->body : task->scope;
}

/* The regions of steps that never run must be zeros. Returns the task to clear such a buffer before, or
 * NULL. */
static Task *first_of_unfinished(Pipeline *pipeline, const Buffer *buffer, Touches writes, Touches reads)
{
    bool unfinished = false;
    for (int i = 0; i < writes.count; i++)
        unfinished = unfinished || (writes.at[i].region->moves && may_be_skipped(writes.at[i].task));
    if (!unfinished)
        return NULL;
    Scope *home = buffer->role == BUFFER_OUTPUT ? &pipeline->main : writes.at[0].task->scope;
    if (home->loop && writes.at[0].region->moves)
        home = home->loop->scope;
    for (int i = 0; i < writes.count + reads.count; i++) {
        Scope *other = scope_of(i < writes.count ? &writes.at[i] : &reads.at[i - writes.count]);
        while (home->loop && scope_common(home, other) != home)
            home = home->loop->scope;
    }
    return task_within(writes.at[0].task, home);
}

/* The carry of which the buffer is the `next`, or NULL. */
static Carried *carry_of(const Usage *usage, const Buffer *buffer)
{
    Touches reads = usage_reads(usage, buffer);
    const Task *last = reads.count ? reads.at[reads.count - 1].task : NULL;
    for (int i = 0; last && last->kind == TASK_LOOP && i < last->loop->carry_count; i++)
        if (last->loop->carries[i].next.buffer == buffer)
            return &last->loop->carries[i];
    return NULL;
}

/* Whether a read only copies a whole buffer, which pass_share might save by handing its storage on. */
static bool takes_over(const Touch *read)
{
    const Task *task = read->task;
    bool copies = task->kind == TASK_LOOP || (task->kind == TASK_COPY && region_is_whole(&task->bytes.to)) ||
                  (task->kind == TASK_STAGE && stage_is_copy(task->stage) &&
                   region_is_whole(&task->stage->writes->region));
    for (int i = 0; task->kind == TASK_KERNEL && i < task->kernel->arg_count; i++)
        copies |= read->region == &task->kernel->args[i].in && task->kernel->args[i].out.buffer;
    return copies && region_is_whole(read->region);
}

/* Where a loop's kernels store to the same places at every step, the gaps stay zero once they have been
 * cleared. Returns the task to clear the buffer before, or NULL; a carry's `next` is cleared by its loop. */
static Task *clear_once(const Usage *usage, const Buffer *buffer, bool *cleared)
{
    Touches writes = usage_writes(usage, buffer), reads = usage_reads(usage, buffer);
    Task *loop = writes.count ? writes.at[0].task->scope->loop : NULL;
    Carried *carry = carry_of(usage, buffer);
    bool wanted = false;
    if (!loop || loop->loop->count <= 2)
        return NULL;
    for (int i = 0; i < writes.count; i++) {
        const Arg *arg = cleared_arg(&writes.at[i]);
        if (writes.at[i].task->scope->loop != loop || writes.at[i].region->moves || (arg && !arg->steady))
            return NULL;
        wanted |= arg != NULL;
    }
    for (int i = 0; i < reads.count && !carry; i++)
        wanted &= !takes_over(&reads.at[i]);
    if (!(*cleared = wanted) || !carry)
        return wanted ? loop : NULL;
    carry->primed = carry->zeroed = true;
    return NULL;
}

/* Maps each task to the buffers that are cleared whole before it, and marks those whose writers then need no
 * more. */
static GHashTable *find_whole_fills(Pipeline *pipeline, const Usage *usage, bool *cleared)
{
    GHashTable *before = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Buffer, buffer, pipeline->buffers) {
        Touches writes = usage_writes(usage, buffer);
        const Carried *carry = carry_of(usage, buffer);
        if (carry && carry->keeps)
            continue;
        Task *first = pipeline->options.reference ? NULL : clear_once(usage, buffer, &cleared[buffer->id]);
        if (!cleared[buffer->id]) {
            cleared[buffer->id] = is_cleared_whole(pipeline, buffer, writes);
            first = cleared[buffer->id]
                        ? writes.at[0].task
                        : first_of_unfinished(pipeline, buffer, writes, usage_reads(usage, buffer));
        }
        if (!first)
            continue;
        if (!g_hash_table_contains(before, first))
            g_hash_table_insert(before, first, arena_list(pipeline->arena));
        g_ptr_array_add(g_hash_table_lookup(before, first), (void *)buffer);
    }
    return before;
}

void pass_prepare(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autofree bool *cleared = g_new0(bool, pipeline->buffers->len + 1);
    g_autoptr(GHashTable) fills = find_whole_fills(pipeline, usage, cleared);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            GPtrArray *buffers = g_hash_table_lookup(fills, task);
            for (guint i = 0; buffers && i < buffers->len; i++) {
                Region whole = region_whole(pipeline->arena, buffers->pdata[i]);
                scope_add_zeros(pipeline, scope, task, &whole);
            }
            if (task->kind == TASK_KERNEL)
                prepare_kernel(pipeline, scope, task, cleared);
            g_ptr_array_add(scope->tasks, task);
        }
        FOR_EACH (Task, task, scope->tasks)
            if (task->helps || !pipeline->options.reference)
                make_byte_copy(task);
    }
    prepare_updates(pipeline);
}
