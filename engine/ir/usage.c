#include "ir/usage.h"

/* The touches of buffer b lie together: reads from starts[2b], writes from starts[2b + 1]. */
struct Usage {
    int buffer_count;
    int *starts;
    Touch *touches;
};

/* Touches in the order of running, before they are sorted by slot. */
typedef struct {
    Touch touch;
    int slot;
} Found;

typedef struct {
    Task *task;
    int *starts;
    GArray *found;
} Gathering;

static int slot(const Buffer *buffer, bool writes)
{
    return 2 * buffer->id + writes;
}

static void record(Region *region, bool writes, void *data)
{
    Gathering *gathering = data;
    if (region_count(region) == 0)
        return;
    Found found = {{gathering->task, region}, slot(region->buffer, writes)};
    gathering->starts[found.slot + 2]++;
    g_array_append_val(gathering->found, found);
}

static void walk(Gathering *gathering, Scope *scope)
{
    FOR_EACH (Task, task, scope->tasks) {
        task->scope = scope;
        task->position = (int)task_at;
        if (task->kind == TASK_LOOP)
            walk(gathering, &task->loop->body);
        gathering->task = task;
        task_visit(task, record, gathering);
    }
}

Usage *usage_new(Pipeline *pipeline)
{
    Usage *usage = g_new0(Usage, 1);
    usage->buffer_count = (int)pipeline->buffers->len;
    int slots = 2 * usage->buffer_count + 2;
    usage->starts = g_new0(int, slots);
    g_autoptr(GArray) found = g_array_sized_new(FALSE, FALSE, sizeof(Found), 2 * pipeline->main.tasks->len);
    Gathering gathering = {NULL, usage->starts, found};
    walk(&gathering, &pipeline->once);
    walk(&gathering, &pipeline->main);
    for (int i = 1; i < slots; i++)
        usage->starts[i] += usage->starts[i - 1];
    usage->touches = g_new(Touch, usage->starts[slots - 1] + 1);
    for (const Found *one = (const Found *)found->data; one < (const Found *)found->data + found->len; one++)
        usage->touches[usage->starts[one->slot + 1]++] = one->touch;
    return usage;
}

void usage_free(Usage *usage)
{
    g_free(usage->starts);
    g_free(usage->touches);
    g_free(usage);
}

static Touches touches(const Usage *usage, const Buffer *buffer, bool writes)
{
    if (buffer->id >= usage->buffer_count)
        return (Touches){usage->touches, 0};
    const int *start = usage->starts + slot(buffer, writes);
    return (Touches){usage->touches + start[0], start[1] - start[0]};
}

Touches usage_reads(const Usage *usage, const Buffer *buffer)
{
    return touches(usage, buffer, false);
}

Touches usage_writes(const Usage *usage, const Buffer *buffer)
{
    return touches(usage, buffer, true);
}

Task *task_within(Task *task, const Scope *scope)
{
    while (task && task->scope != scope)
        task = task->scope->loop;
    return task;
}

Scope *scope_common(Scope *a, Scope *b)
{
    while (a && b && a != b) {
        Scope **deeper =
            (a->loop ? a->loop->loop->depth : -1) >= (b->loop ? b->loop->loop->depth : -1) ? &a : &b;
        *deeper = (*deeper)->loop ? (*deeper)->loop->scope : NULL;
    }
    return a == b ? a : NULL;
}
