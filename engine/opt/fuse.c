/* Joins stages over one domain that read each other's results only at their own point. */
#include "ir/roles.h"
#include "opt/combine.h"
#include "opt/grouping.h"
#include "opt/parts.h"
#include "opt/passes.h"
#include "opt/stencils.h"
#include "schedule/limits.h"
#include "schedule/window.h"

typedef enum { FUSE_MAPS, FUSE_REDUCTIONS, FUSE_ALL } Reach;

/* What a kernel made of several stages would take. */
typedef struct {
    const Shape *domain;
    int instructions, parameter_bytes;
    unsigned reduced;
    bool rows;  /* a stage reads a reduction's result */
    bool alone; /* a stage would lose its register tiles or its window inside a reduction */
    bool serial,
        parallel; /* a stage has loops that keep it scalar; one has heavy arithmetic and no such loops */
} Budget;

static void *start(Grouping *grouping, const Task *task)
{
    const Stage *stage = task->stage;
    const Target *target = grouping->pipeline->target;
    Reach reach = *(const Reach *)grouping->policy->data;
    if (stage->reduced && reach == FUSE_MAPS)
        return NULL;
    Budget budget = {&stage->domain, stage->code_count, stage_parameter_bytes(stage), stage->reduced};
    budget.serial = stage_has_uneven_loops(stage);
    budget.parallel =
        !budget.serial && target->cpu && stage_has(stage, OP_CALL, OP_RESULT) && !stage->reduced;
    if (reach != FUSE_MAPS && !stage->reduced)
        budget.alone = task->apart || stage_wants_register_tiles(target, stage) ||
                       (reach != FUSE_ALL && task_joins_window(grouping->usage, task));
    return ARENA_COPY(grouping->arena, Budget, &budget, 1);
}

static const char *check_read(const Task *writer, const Access *write, const Task *reader, const Access *read)
{
    Offset offset;
    if (!shape_equal(&writer->stage->domain, &reader->stage->domain))
        return "its reader has another shape";
    return read_follows(&writer->stage->domain, read, write, &offset) && offset.dy == 0 && offset.dx == 0
               ? NULL
               : "computing the other points that its reader takes would cost more than storing them";
}

static const char *objection_to(const Target *target, const Budget *budget)
{
    int x = last_long_axis(budget->domain, budget->domain->rank);
    if (budget->instructions > MOST_INSTRUCTIONS)
        return "the kernel is long enough already";
    if (!parameters_fit(target, budget->parameter_bytes))
        return "the kernel would take too many arguments";
    if (budget->reduced && budget->alone)
        return "it is faster outside the reduction";
    if (budget->serial && budget->parallel)
        return "a loop whose length differs from point to point would keep both from using vectors";
    if (budget->rows &&
        (!(budget->reduced >> x & 1) || reduction_parts(target, budget->domain, budget->reduced) > 1))
        return "the reduction is not over rows that fit the cache";
    return NULL;
}

static void *join(Grouping *grouping, Cluster *const *clusters, int count, bool siblings,
                  const char **objection)
{
    Budget sum = *(const Budget *)clusters[0]->state;
    sum.rows = sum.reduced && !siblings;
    for (int i = 1; i < count; i++) {
        const Budget *other = clusters[i]->state;
        if (!shape_equal(sum.domain, other->domain) ||
            (sum.reduced && other->reduced && sum.reduced != other->reduced)) {
            *objection = "they reduce different axes";
            return NULL;
        }
        sum = (Budget){sum.domain,
                       sum.instructions + other->instructions,
                       sum.parameter_bytes + other->parameter_bytes - (siblings ? 1 : 2) * BUFFER_BYTES,
                       sum.reduced | other->reduced,
                       sum.rows || other->rows,
                       sum.alone || other->alone,
                       sum.serial || other->serial,
                       sum.parallel || other->parallel};
    }
    return (*objection = objection_to(grouping->pipeline->target, &sum))
               ? NULL
               : ARENA_COPY(grouping->arena, Budget, &sum, 1);
}

static Task *build(Grouping *grouping, Cluster *cluster)
{
    if (cluster->tasks->len == 1)
        return NULL;
    Pipeline *pipeline = grouping->pipeline;
    g_autoptr(Arena) arena = arena_new();
    StageGroup group = grouping_group(grouping, arena, &cluster, 1);
    const char *objection;
    Stage *stage = group_combine(pipeline->arena, &group, false, &objection);
    /* What nothing needs is for `prune` to drop. */
    if (!stage || stage->store_count == 0 || !parameters_fit(pipeline->target, stage_parameter_bytes(stage)))
        return NULL;
    if (!stage_has(stage, OP_REDUCE_SUM, OP_REDUCE_ARGMAX) && stage->reduced)
        return NULL;
    return task_new_stage(pipeline, stage, cluster->tasks->pdata[0]);
}

static void fuse(Pipeline *pipeline, Reach reach, bool siblings)
{
    group_stages(pipeline, &(Policy){start, check_read, join, build, siblings, reach == FUSE_ALL, &reach});
}

static int by_rank(const void *a, const void *b, void *ranks)
{
    return ((const int *)ranks)[(*(const Task *const *)a)->position] -
           ((const int *)ranks)[(*(const Task *const *)b)->position];
}

/* The rank of the last task that a map waits for, if the map could join that; otherwise its own position. */
static int rank_of(const Usage *usage, const Task *task, const int *ranks)
{
    const Stage *stage = task_open_stage(task);
    int last = -1;
    bool joins = false;
    for (int i = 0; stage && !stage->reduced && i < stage->read_count; i++) {
        Touches writes = usage_writes(usage, stage->reads[i].region.buffer);
        if (writes.count > 1)
            return task->position;
        const Task *writer = writes.count ? task_within(writes.at->task, task->scope) : NULL;
        if (!writer || writer->position >= task->position || ranks[writer->position] < last)
            continue;
        joins = (joins || ranks[writer->position] > last) && task_open_stage(writer) &&
                !writer->stage->reduced &&
                !check_read(writer, touch_access(writes.at), task, &stage->reads[i]);
        last = ranks[writer->position];
    }
    return joins ? last : task->position;
}

/* The same for a reduction, and an earlier one over the same axes that runs after all that it waits for. */
static int rank_beside(const Usage *usage, const Task *task, const Task *earlier, const int *ranks)
{
    const Stage *stage = task->stage;
    if (!earlier || earlier->stage->reduced != stage->reduced ||
        !shape_equal(&earlier->stage->domain, &stage->domain))
        return task->position;
    for (int i = 0; i < stage->read_count; i++) {
        Touches writes = usage_writes(usage, stage->reads[i].region.buffer);
        const Task *writer = writes.count ? task_within(writes.at[writes.count - 1].task, task->scope) : NULL;
        if (writes.count > 1 || (writer && ranks[writer->position] > ranks[earlier->position]))
            return task->position;
    }
    return ranks[earlier->position];
}

/* A group runs where its last member stood, so no other reader of its members may stand before that. Each map
 * or reduction therefore first moves up to the task that it could join. */
static void move_up_to_writers(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autofree int *ranks = g_new0(int, scope->tasks->len + 1);
        const Task *reduction = NULL;
        FOR_EACH (const Task, task, scope->tasks) {
            bool reduces = task_open_stage(task) && task->stage->reduced;
            ranks[task_at] =
                reduces ? rank_beside(usage, task, reduction, ranks) : rank_of(usage, task, ranks);
            reduction = reduces ? task : reduction;
        }
        g_ptr_array_sort_with_data(scope->tasks, by_rank, ranks);
    }
}

void pass_fuse_maps(Pipeline *pipeline)
{
    move_up_to_writers(pipeline);
    fuse(pipeline, FUSE_MAPS, false);
}

void pass_fuse_reductions(Pipeline *pipeline)
{
    fuse(pipeline, FUSE_REDUCTIONS, false);
}

void pass_fuse_siblings(Pipeline *pipeline)
{
    move_up_to_writers(pipeline);
    fuse(pipeline, FUSE_REDUCTIONS, true);
}

void pass_fuse_rest(Pipeline *pipeline)
{
    fuse(pipeline, FUSE_ALL, true);
}
