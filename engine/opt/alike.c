#include "opt/alike.h"

#include "schedule/limits.h"

typedef struct {
    GPtrArray *tasks;
    bool closed; /* something has read its results, so no later task may join */
    Task *merged;
} Set;

typedef struct {
    Arena *arena;
    GHashTable *by_task, *by_buffer; /* the latest Set like a task; the open sets that write a buffer */
    Set *joined;
} Gathering;

static void close_sets(Region *region, bool writes, void *data)
{
    GPtrArray *sets = writes ? NULL : g_hash_table_lookup(((Gathering *)data)->by_buffer, region->buffer);
    while (sets && sets->len > 0)
        ((Set *)g_ptr_array_steal_index(sets, sets->len - 1))->closed = true;
}

static void register_set(Region *region, bool writes, void *data)
{
    Gathering *gathering = data;
    if (writes && !g_hash_table_contains(gathering->by_buffer, region->buffer))
        g_hash_table_insert(gathering->by_buffer, (void *)region->buffer, arena_list(gathering->arena));
    if (writes)
        g_ptr_array_add(g_hash_table_lookup(gathering->by_buffer, region->buffer), gathering->joined);
}

static Set *join_set(Gathering *gathering, Task *task)
{
    Set *set = g_hash_table_lookup(gathering->by_task, task);
    if (!set || set->closed) {
        set = gathering->joined = ARENA_NEW(gathering->arena, Set, 1);
        set->tasks = arena_list(gathering->arena);
        g_hash_table_insert(gathering->by_task, task, set);
        task_visit(task, register_set, gathering);
    }
    g_ptr_array_add(set->tasks, task);
    return set;
}

static int fewest(const Likeness *likeness)
{
    return likeness->fewest ? likeness->fewest : FEWEST_MERGED;
}

static void merge_scope(Pipeline *pipeline, const Likeness *likeness, Scope *scope)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) by_task = g_hash_table_new(likeness->hash, likeness->equal);
    g_autoptr(GHashTable) by_buffer = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) tasks = scope_take(scope);
    Gathering gathering = {arena, by_task, by_buffer};
    Set **sets = ARENA_NEW(arena, Set *, tasks->len);
    FOR_EACH (Task, task, tasks) {
        task_visit_nested(task, close_sets, &gathering);
        sets[task_at] = likeness->eligible(task, likeness->data) ? join_set(&gathering, task) : NULL;
    }
    FOR_EACH (Task, task, tasks) {
        Set *set = sets[task_at];
        Task *const *members = set ? (Task *const *)set->tasks->pdata : NULL;
        int count = set ? (int)set->tasks->len : 0;
        if (count >= fewest(likeness) && task == members[0] &&
            (set->merged = likeness->merge(pipeline, members, count, likeness->data))) {
            task_join_nodes(pipeline, set->merged, members, count);
            pipeline_note(pipeline, task, "is one launch with %d others like it", count - 1);
        }
        if (!set || !set->merged)
            g_ptr_array_add(scope->tasks, task);
        else if (task == members[count - 1])
            g_ptr_array_add(scope->tasks, set->merged);
    }
}

void merge_alike(Pipeline *pipeline, const Likeness *likeness)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        if (scope->tasks->len >= (guint)fewest(likeness))
            merge_scope(pipeline, likeness, scope);
}
