#include "opt/grouping.h"

#include "ir/roles.h"
#include "schedule/limits.h"

enum {
    /* A stage with more groups of readers than this is worth keeping in memory. */
    MOST_READERS = 32,
    /* Matching more reads with more writes of one buffer would take too long. */
    MOST_PAIRS = 1 << 14,
    /* Sharing a smaller array saves less than running side by side does. */
    LEAST_SHARED_BYTES = 1 << 12,
};

#define NOT_FUSED "is not fused with what reads it: %s"

/* The groups that read the stage in hand, earliest first, behind its own. */
typedef struct {
    Cluster *clusters[MOST_READERS + 1];
    const char *objections[MOST_READERS + 1];
    int count;
} Readers;

static Cluster *leader_of(Cluster *cluster)
{
    while (cluster->leader != cluster)
        cluster = cluster->leader = cluster->leader->leader;
    return cluster;
}

static bool add_reader(Readers *readers, Cluster *cluster, const char *objection)
{
    int at = 1;
    while (at < readers->count && readers->clusters[at]->position < cluster->position)
        at++;
    if (at == readers->count || readers->clusters[at] != cluster) {
        if (readers->count > MOST_READERS)
            return false;
        for (int i = readers->count++; i > at; i--) {
            readers->clusters[i] = readers->clusters[i - 1];
            readers->objections[i] = readers->objections[i - 1];
        }
        readers->clusters[at] = cluster;
        readers->objections[at] = NULL;
    }
    readers->objections[at] = readers->objections[at] ? readers->objections[at] : objection;
    return true;
}

static bool find_readers(const Grouping *grouping, const Task *task, Readers *readers)
{
    const Stage *stage = task->stage;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        Touches reads = usage_reads(grouping->usage, write->region.buffer);
        if ((int64_t)reads.count * (usage_writes(grouping->usage, write->region.buffer).count - 1) >
            MOST_PAIRS)
            return false;
        for (const Touch *read = reads.at; read < reads.at + reads.count; read++) {
            const Task *outer = task_within(read->task, grouping->scope);
            if (!outer || outer->position <= task->position || !regions_meet(read->region, &write->region))
                continue;
            Cluster *cluster = leader_of(&grouping->clusters[outer->position]);
            const char *objection = outer->kind == TASK_LOOP    ? "a loop lies between them"
                                    : outer->kind != TASK_STAGE ? "its reader is not a map"
                                    : !cluster->state           ? "its reader has a schedule of its own"
                                    : grouping->policy->check_read
                                        ? grouping->policy->check_read(task, write, outer, touch_access(read))
                                        : NULL;
            if (!add_reader(readers, cluster, objection))
                return false;
        }
    }
    return true;
}

/* Joins the first `count` clusters, or says why not. */
static const char *try_joining(Grouping *grouping, Cluster *const *clusters, int count, int needed_at,
                               bool siblings)
{
    Cluster *last = clusters[count - 1];
    const char *objection = NULL;
    for (int i = 1; i < count; i++)
        needed_at = MIN(needed_at, clusters[i]->needed_at);
    if (needed_at <= last->position)
        return "something else needs its readers' results in between";
    void *state = grouping->policy->join(grouping, clusters, count, siblings, &objection);
    if (!state)
        return objection;
    for (int i = 0; i < count - 1; i++) {
        GPtrArray *smaller = clusters[i]->tasks;
        if (smaller->len > last->tasks->len) {
            smaller = last->tasks;
            last->tasks = clusters[i]->tasks;
        }
        g_ptr_array_extend(last->tasks, smaller, NULL, NULL);
        clusters[i]->leader = last;
    }
    last->state = state;
    last->needed_at = needed_at;
    return NULL;
}

static const char *join_readers(Grouping *grouping, const Readers *readers, int count)
{
    for (int i = 1; i < count; i++)
        if (readers->objections[i])
            return readers->objections[i];
    return try_joining(grouping, readers->clusters, count,
                       count < readers->count ? readers->clusters[count]->position : G_MAXINT, false);
}

/* Whether two regions of a buffer are channels of the same pixels, and so the same cache lines. */
static bool are_channels(const Region *a, const Region *b)
{
    int last = a->buffer->shape.rank - 1;
    return last > 0 && (size_t)a->buffer->shape.dims[last] * type_size(a->buffer->type) <= CACHE_LINE &&
           box_intersect(last, a->reach, b->reach, NULL);
}

/* `latest` holds, for each buffer, the nearest later stage that touches it; and for NULL the nearest
 * reduction. */
static void join_sibling(Grouping *grouping, const Task *task, GHashTable *latest)
{
    Cluster *own = &grouping->clusters[task->position];
    const Stage *stage = task->stage;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        const Touch *other = g_hash_table_lookup(latest, access->region.buffer);
        if (other && other->task != task && own->leader == own &&
            (regions_meet(other->region, &access->region) || are_channels(other->region, &access->region)) &&
            region_bytes(&access->region) >= LEAST_SHARED_BYTES)
            try_joining(grouping, (Cluster *[]){own, leader_of(&grouping->clusters[other->task->position])},
                        2, own->needed_at, true);
    }
    /* Reductions that share nothing else can share their last round. */
    const Touch *reduction = g_hash_table_lookup(latest, NULL);
    if (stage->reduced && reduction && own->leader == own)
        try_joining(grouping, (Cluster *[]){own, leader_of(&grouping->clusters[reduction->task->position])},
                    2, own->needed_at, true);
    if (stage->reduced)
        g_hash_table_insert(latest, NULL, ARENA_COPY(grouping->arena, Touch, &(Touch){(Task *)task}, 1));
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        Touch touch = {(Task *)task, (Region *)&stage_access(stage, i)->region};
        g_hash_table_insert(latest, (void *)touch.region->buffer,
                            ARENA_COPY(grouping->arena, Touch, &touch, 1));
    }
}

static void place(Grouping *grouping, Task *task, GHashTable *latest)
{
    Cluster *own = &grouping->clusters[task->position];
    *own = (Cluster){own, NULL, task->position, task->position + 1};
    if (!task_open_stage(task) || !(own->state = grouping->policy->start(grouping, task)))
        return;
    own->tasks = arena_list(grouping->arena);
    g_ptr_array_add(own->tasks, task);
    Readers readers = {{own}, .count = 1};
    if (!find_readers(grouping, task, &readers))
        return;
    own->needed_at = readers.count > 1 ? readers.clusters[1]->position : G_MAXINT;
    const char *objection = readers.count > 1 ? join_readers(grouping, &readers, readers.count) : NULL;
    int willing = 1;
    while (willing < readers.count && !readers.objections[willing])
        willing++;
    if (willing > 2 && willing < readers.count)
        objection = join_readers(grouping, &readers, willing);
    if (objection && readers.count > 2)
        objection = join_readers(grouping, &readers, 2);
    if (objection && !task->helps && grouping->policy->explains)
        pipeline_note(grouping->pipeline, task, NOT_FUSED, objection);
    if (grouping->policy->siblings)
        join_sibling(grouping, task, latest);
}

static int earlier_first(const void *p, const void *q)
{
    return (*(const Task *const *)p)->position - (*(const Task *const *)q)->position;
}

static bool escapes(const Grouping *grouping, const Access *write, Cluster *const *clusters, int count)
{
    Touches reads = usage_reads(grouping->usage, write->region.buffer);
    bool escaping =
        write->region.buffer->role != BUFFER_TEMPORARY || write->region.moves ||
        (int64_t)reads.count * (usage_writes(grouping->usage, write->region.buffer).count - 1) > MOST_PAIRS;
    for (const Touch *read = reads.at; read < reads.at + reads.count && !escaping; read++) {
        const Cluster *reader =
            read->task->scope == grouping->scope ? &grouping->clusters[read->task->position] : NULL;
        escaping = regions_meet(read->region, &write->region);
        for (int i = 0; i < count && reader && reader->leader; i++)
            escaping = escaping && leader_of((Cluster *)reader) != clusters[i];
    }
    return escaping;
}

StageGroup grouping_group(const Grouping *grouping, Arena *arena, Cluster *const *clusters, int count)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    for (int i = 0; i < count; i++)
        g_ptr_array_extend(tasks, clusters[i]->tasks, NULL, NULL);
    g_ptr_array_sort(tasks, earlier_first);
    StageGroup group = {ARENA_NEW(arena, const Stage *, tasks->len), (int)tasks->len,
                        arena_table(arena, NULL, NULL)};
    FOR_EACH (const Task, task, tasks) {
        const Stage *stage = group.stages[task_at] = task->stage;
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
            if (escapes(grouping, write, clusters, count))
                g_hash_table_add(group.kept, (void *)write);
    }
    return group;
}

/* An earlier pass may have said why a member stayed apart from its readers. A sibling may do so still. */
static void retract_notes(const Grouping *grouping, Cluster *cluster)
{
    if (grouping->policy->siblings || grouping->pipeline->notes->len == 0)
        return;
    for (guint i = 0; i + 1 < cluster->tasks->len; i++)
        pipeline_retract(grouping->pipeline, cluster->tasks->pdata[i], NOT_FUSED);
}

static void group_scope(Grouping *grouping)
{
    Scope *scope = grouping->scope;
    g_autoptr(GPtrArray) tasks = scope_take(scope);
    GHashTable *latest = arena_table(grouping->arena, NULL, NULL);
    grouping->clusters = ARENA_NEW(grouping->arena, Cluster, tasks->len);
    for (guint i = tasks->len; i-- > 0;)
        place(grouping, tasks->pdata[i], latest);
    FOR_EACH (Task, task, tasks) {
        Cluster *cluster = &grouping->clusters[task_at];
        if (!cluster->state) {
            g_ptr_array_add(scope->tasks, task);
        } else if (cluster->leader == cluster) {
            g_ptr_array_sort(cluster->tasks, earlier_first);
            Task *whole = grouping->policy->build(grouping, cluster);
            if (whole) {
                retract_notes(grouping, cluster);
                task_join_nodes(grouping->pipeline, whole, (Task *const *)cluster->tasks->pdata,
                                (int)cluster->tasks->len);
                g_ptr_array_add(scope->tasks, whole);
            } else {
                g_ptr_array_extend(scope->tasks, cluster->tasks, NULL, NULL);
            }
        }
    }
}

void group_stages(Pipeline *pipeline, const Policy *policy)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(Arena) arena = arena_new();
        group_scope(&(Grouping){pipeline, policy, usage, scope, arena});
    }
}
