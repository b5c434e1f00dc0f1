/* Walks each scope from its last task to its first. A stage joins the groups of the stages that read it, and
 * so joins those groups to each other. A group runs where its last member stood, so nothing outside may need
 * its results before. */
#include "ir/roles.h"
#include "opt/budget.h"
#include "opt/passes.h"

typedef struct Member Member;
struct Member {
    Member *leader; /* towards the group's last member, which holds the next two */
    Budget budget;
    int needed_at; /* the first position outside the group that reads from it */
    Offset halo;   /* how far beyond the group's points this member's results are read */
    GPtrArray *tasks;
};

/* A group that reads the stage in hand. */
typedef struct {
    Member *group;
    Offset halo;
    bool stencil;
    const char *objection; /* to the way it reads */
} Reader;

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    Scope *scope;
    Member *members; /* by position */
    GArray *readers;
} Fusion;

/* A stage with more groups of readers than this is worth keeping in memory. */
enum { MOST_READERS = 32 };

static Member *group_of(Member *member)
{
    while (member->leader != member)
        member = member->leader = member->leader->leader;
    return member;
}

static int position_of(const Fusion *fusion, const Member *group)
{
    return (int)(group - fusion->members);
}

static const char *objection_to(const Task *task, const Access *write, const Touch *read, Offset *offset)
{
    const Task *reader = read->task;
    if (reader->kind != TASK_STAGE || reader->scope != task->scope)
        return reader->kind == TASK_LOOP || reader->scope != task->scope ? "a loop lies between them"
                                                                         : "its reader is not a map";
    if (!shape_equal(&task->stage->domain, &reader->stage->domain))
        return "its reader has another shape";
    if (task->stage->reduced && reader->stage->reduced && task->stage->reduced != reader->stage->reduced)
        return "they reduce different axes";
    return read_follows(&task->stage->domain, touch_access(read), write, offset)
               ? NULL
               : "its reader takes other points than near neighbours";
}

static void add_reader(Fusion *fusion, const Task *task, const Access *write, const Touch *read)
{
    const Task *outer = task_within(read->task, fusion->scope);
    if (!outer)
        return;
    Member *member = &fusion->members[outer->position], *group = group_of(member);
    guint at = 0;
    while (at < fusion->readers->len && g_array_index(fusion->readers, Reader, at).group != group)
        at++;
    if (at == fusion->readers->len)
        g_array_append_val(fusion->readers, ((Reader){group}));
    Reader *reader = &g_array_index(fusion->readers, Reader, at);
    Offset offset = {0};
    const char *objection = objection_to(task, write, read, &offset);
    reader->objection = reader->objection ? reader->objection : objection;
    reader->stencil = reader->stencil || offset.dy != 0 || offset.dx != 0;
    reader->halo.dy = MAX(reader->halo.dy, member->halo.dy + ABS(offset.dy));
    reader->halo.dx = MAX(reader->halo.dx, member->halo.dx + ABS(offset.dx));
}

static int earlier_group_first(const void *p, const void *q)
{
    const Reader *a = p, *b = q;
    return (a->group > b->group) - (a->group < b->group);
}

/* Lists the readers, earliest first; false if the stage cannot join any. */
static bool find_readers(Fusion *fusion, const Task *task)
{
    g_array_set_size(fusion->readers, 0);
    for (const Access *write = task->stage->writes; write < task->stage->writes + task->stage->write_count;
         write++) {
        Touches reads = usage_reads(fusion->usage, write->region.buffer);
        if (reads.count > 0 && usage_writes(fusion->usage, write->region.buffer).count > 1)
            return false;
        for (int i = 0; i < reads.count; i++) {
            add_reader(fusion, task, write, &reads.at[i]);
            if (fusion->readers->len > MOST_READERS)
                return false;
        }
    }
    g_array_sort(fusion->readers, earlier_group_first);
    return true;
}

static int needed_after(const Fusion *fusion, guint joined)
{
    if (joined == fusion->readers->len)
        return G_MAXINT;
    return position_of(fusion, g_array_index(fusion->readers, Reader, joined).group);
}

/* Joins the stage to its first `count` groups of readers, or says why not. */
static const char *try_joining(Fusion *fusion, const Task *task, guint count)
{
    const Reader *readers = &g_array_index(fusion->readers, Reader, 0);
    Member *last = readers[count - 1].group, *member = &fusion->members[task->position];
    Budget budget = {.rows = task->stage->reduced != 0};
    Offset halo = {0};
    int needed_at = needed_after(fusion, count);
    for (const Reader *reader = readers; reader < readers + count; reader++) {
        unsigned reduced = reader->group->budget.reduced;
        if (reader->objection)
            return reader->objection;
        if (reduced && ((budget.reduced && budget.reduced != reduced) ||
                        (task->stage->reduced && task->stage->reduced != reduced)))
            return "they reduce different axes";
        budget = budget_sum(budget, reader->group->budget);
        budget.stencil = budget.stencil || reader->stencil;
        halo = (Offset){MAX(halo.dy, reader->halo.dy), MAX(halo.dx, reader->halo.dx)};
        needed_at = MIN(needed_at, reader->group->needed_at);
    }
    if (needed_at <= position_of(fusion, last))
        return "something else needs its readers' results in between";
    budget = budget_sum(budget, budget_of(task->stage, halo));
    if (count == fusion->readers->len && task->stage->writes[0].region.buffer->role == BUFFER_TEMPORARY)
        budget.parameter_bytes -= (int)(count + 1) * BUFFER_BYTES;
    const char *objection = budget_objection(fusion->pipeline->target, &task->stage->domain, &budget);
    if (objection)
        return objection;

    for (guint i = 0; i < count; i++)
        readers[i].group->leader = last;
    *member = (Member){last, .halo = halo};
    last->budget = budget;
    last->needed_at = needed_at;
    return NULL;
}

static void place(Fusion *fusion, const Task *task)
{
    Member *member = &fusion->members[task->position];
    *member = (Member){member, .needed_at = task->position + 1};
    if (task->kind != TASK_STAGE)
        return;
    member->budget = budget_of(task->stage, (Offset){0});
    if (!find_readers(fusion, task))
        return;
    guint count = fusion->readers->len;
    member->needed_at = needed_after(fusion, 0);
    const char *objection = count > 0 ? try_joining(fusion, task, count) : NULL;
    if (objection && count > 1)
        objection = try_joining(fusion, task, 1);
    if (objection && !task->helps)
        pipeline_note(fusion->pipeline, task, "is not fused with what reads it: %s", objection);
}

static bool escapes(const Fusion *fusion, const Buffer *buffer, const Member *group)
{
    Touches reads = usage_reads(fusion->usage, buffer);
    if (buffer->role != BUFFER_TEMPORARY || usage_writes(fusion->usage, buffer).count > 1)
        return true;
    for (int i = 0; i < reads.count; i++)
        if (reads.at[i].task->scope != fusion->scope ||
            group_of(&fusion->members[reads.at[i].task->position]) != group)
            return true;
    return false;
}

/* The one task for a group, or NULL if its members stay as they are. */
static Task *weld_group(const Fusion *fusion, const Member *group)
{
    Pipeline *pipeline = fusion->pipeline;
    Task *last = group->tasks->pdata[group->tasks->len - 1];
    if (last->kind != TASK_STAGE)
        return NULL;
    bool stencil = budget_wants_stencil(pipeline->target, &last->stage->domain, &group->budget);
    if (group->tasks->len == 1 && !stencil)
        return NULL;
    Weld *weld = weld_new(pipeline, &last->stage->domain, group->budget.reduced, stencil);
    FOR_EACH (const Task, task, group->tasks) {
        weld_add(weld, task->stage);
        for (const Access *write = task->stage->writes;
             write < task->stage->writes + task->stage->write_count; write++)
            if (escapes(fusion, write->region.buffer, group))
                weld_keep(weld, write, &write->region);
    }
    Task *fused = task_new_stage(pipeline, weld_finish(weld), last);

    const char *objection = stencil ? budget_review(pipeline->target, &(Budget){0}, fused->stage) : NULL;
    if (objection) {
        pipeline_note(pipeline, last, "is not made a fused stencil: %s", objection);
        return NULL;
    }
    task_join_nodes(pipeline, fused, (Task *const *)group->tasks->pdata, (int)group->tasks->len);
    return fused;
}

void pass_fuse(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(GArray) readers = g_array_new(FALSE, FALSE, sizeof(Reader));
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        g_autofree Member *members = g_new0(Member, tasks->len + 1);
        Fusion fusion = {pipeline, usage, scope, members, readers};
        for (guint i = tasks->len; i-- > 0;)
            place(&fusion, tasks->pdata[i]);
        FOR_EACH (Task, task, tasks) {
            Member *group = group_of(&members[task_at]);
            group->tasks = group->tasks ? group->tasks : g_ptr_array_new();
            g_ptr_array_add(group->tasks, task);
            if (group == &members[task_at]) {
                Task *fused = weld_group(&fusion, group);
                if (fused)
                    g_ptr_array_add(scope->tasks, fused);
                else
                    g_ptr_array_extend(scope->tasks, group->tasks, NULL, NULL);
                g_ptr_array_unref(group->tasks);
            }
        }
    }
}
