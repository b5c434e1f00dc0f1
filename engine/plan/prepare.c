#include "plan/copies.h"
#include "plan/passes.h"
#include "plan/usage.h"

static void prepare_kernel(Flow *flow, Scope *scope, Task *task)
{
    const Kernel *kernel = task->kernel;
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        if (arg->in.buffer && arg->out.buffer) {
            scope_add_copy(flow, scope, task, &arg->in, &arg->out);
            arg->in = arg->out;
        } else if (arg->out.buffer && arg->clear) {
            scope_add_zeros(flow, scope, task, &arg->out);
        }
    }
}

static void make_byte_copy(Task *task)
{
    if (task->kind != TASK_MAP || !map_is_copy(task->map))
        return;
    Region from = task->map->reads[0].region, to = task->map->writes[0].region;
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
        if (loop->loop->until.buffer)
            return true;
    return false;
}

/* The regions of steps that never run must be zeros, so such a buffer is cleared before its first writer.
 * Maps the task to the buffers. */
static GHashTable *find_unfinished(Flow *flow, const Usage *usage)
{
    GHashTable *before = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Buffer, buffer, flow->buffers) {
        Touches writes = usage_writes(usage, buffer), reads = usage_reads(usage, buffer);
        bool unfinished = false;
        for (int i = 0; i < writes.count; i++)
            unfinished = unfinished || (writes.at[i].region->moves && may_be_skipped(writes.at[i].task));
        if (!unfinished)
            continue;
        Scope *home = buffer->role == BUFFER_OUTPUT ? &flow->main : writes.at[0].task->scope->loop->scope;
        for (int i = 0; i < writes.count + reads.count && home->loop; i++) {
            Scope *other = (i < writes.count ? writes.at[i] : reads.at[i - writes.count]).task->scope;
            while (home->loop && scope_common(home, other) != home)
                home = home->loop->scope;
        }
        Task *first = task_within(writes.at[0].task, home);
        if (!g_hash_table_contains(before, first))
            g_hash_table_insert(before, first, arena_list(flow->arena));
        g_ptr_array_add(g_hash_table_lookup(before, first), (void *)buffer);
    }
    return before;
}

void pass_prepare(Flow *flow)
{
    g_autoptr(Usage) usage = usage_new(flow);
    g_autoptr(GHashTable) unfinished = find_unfinished(flow, usage);
    GPtrArray *scopes = flow_scopes(flow);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            GPtrArray *buffers = g_hash_table_lookup(unfinished, task);
            for (guint i = 0; buffers && i < buffers->len; i++) {
                Region whole = region_whole(flow->arena, buffers->pdata[i]);
                scope_add_zeros(flow, scope, task, &whole);
            }
            if (task->kind == TASK_KERNEL)
                prepare_kernel(flow, scope, task);
            g_ptr_array_add(scope->tasks, task);
        }
        FOR_EACH (Task, task, scope->tasks)
            if (task->helps || !flow->options.reference)
                make_byte_copy(task);
    }
}
