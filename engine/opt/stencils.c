#include "opt/stencils.h"

#include "ir/roles.h"
#include "opt/by_rows.h"
#include "opt/combine.h"
#include "opt/grouping.h"
#include "opt/inline.h"
#include "opt/passes.h"
#include "schedule/limits.h"
#include "schedule/tiles.h"
#include "schedule/window.h"

#include <math.h>
#include <string.h>

/* Tiles take long to plan and to compile, so they must gain this much, and this many seconds. */
static const double TILES_WORTH = 0.9, TILES_LEAST_SECONDS = 1e-4;

/* A window by rows keeps so many lines that few warps run at once, and in a volume many lie at an edge. */
static const double BY_ROWS_SLOWDOWN = 1.6;
enum { MOST_BLOCK_ROWS = 8 };

/* The parameters for a wavefront's tiles and interiors. */
enum { WAVEFRONT_BYTES = 96 };

bool task_joins_window(const Usage *usage, const Task *task)
{
    const Stage *stage = task->stage;
    if (stage->reduced || stage_has(stage, OP_COUNTER, OP_COUNTER))
        return false;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        Touches writes = usage_writes(usage, read->region.buffer);
        Offset offset;
        for (const Touch *write = writes.at; write < writes.at + MIN(writes.count, 32); write++)
            if (write->task->scope == task->scope && task_open_stage(write->task) &&
                !write->task->stage->reduced && shape_equal(&write->task->stage->domain, &stage->domain) &&
                read_follows(&stage->domain, read, touch_access(write), &offset) &&
                (offset.dy != 0 || offset.dx != 0))
                return true;
    }
    return false;
}

bool stage_wants_register_tiles(const Target *target, const Stage *stage)
{
    enum { LONG_SUM = 32 };
    if (stage->reduced || !stage_has(stage, OP_COUNTER, OP_COUNTER) || stage_has_uneven_loops(stage))
        return false;
    Cost cost = stage_cost(target, stage);
    /* Alone, each turn of a long sum waits for the last, and a CPU cannot look far enough ahead to hide that.
     */
    bool waits = false;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        waits = waits || (target->cpu && instr->op == OP_COUNTER && instr->turns >= LONG_SUM);
    cost.operations *= waits ? 3 : 1;
    return cost_seconds(target, cost) > 3 * cost_seconds(target, (Cost){cost.bytes, 0, cost.points});
}

bool stage_reads_other_planes(const Stage *stage)
{
    int y = plane_of(&stage->domain).y;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            if (at->border != BORDER_NONE && at->axis >= 0 && at->axis < y)
                return true;
    return false;
}

static bool group_reads_other_planes(const StageGroup *group)
{
    for (int i = 0; i < group->count; i++)
        if (stage_reads_other_planes(group->stages[i]))
            return true;
    return false;
}

/* A group in a sliding window. */
typedef struct {
    Stage *stage;
    Cost cost;
    double seconds; /* infinity if it cannot be one */
} Window;

static Window flat_window(Arena *arena, const Target *target, const StageGroup *group, const char **objection)
{
    Window window = {group_combine(arena, group, true, objection), .seconds = INFINITY};
    const Stage *stage = window.stage;
    if (stage && !stage_has(stage, OP_SHIFT, OP_SHIFT))
        *objection = "none of them reads a neighbour";
    else if (stage && !parameters_fit(target, stage_parameter_bytes(stage)))
        *objection = "the kernel would take too many arguments";
    else if (stage && !(*objection = window_cost(target, stage, &window.cost)))
        window.seconds = cost_seconds(target, window.cost);
    return window;
}

static Window best_window(Arena *arena, const Target *target, const StageGroup *group, const char **objection)
{
    if (!group_reads_other_planes(group))
        return flat_window(arena, target, group, objection);
    *objection = "it reads other planes, which would no longer be in the cache";
    Window best = {.seconds = INFINITY};
    for (int rows = 2; rows <= MOST_BLOCK_ROWS; rows += 2) {
        StageGroup by_rows = group_by_rows(arena, group, rows);
        Window window =
            by_rows.count ? flat_window(arena, target, &by_rows, objection) : (Window){.seconds = INFINITY};
        if (isinf(window.seconds))
            break;
        window.cost.operations *= BY_ROWS_SLOWDOWN;
        window.seconds = cost_seconds(target, window.cost);
        best = window.seconds < best.seconds ? window : best;
    }
    return best;
}

static double window_seconds(const Target *target, const StageGroup *group, const char **objection)
{
    g_autoptr(Arena) arena = arena_new();
    return best_window(arena, target, group, objection).seconds;
}

/* Adds the accesses that a stage of a tile has to memory, to the reads and writes of `sides`. */
static void add_outside(GArray **sides, const Stage *stage)
{
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        if (stage_access(stage, i)->region.buffer->id >= 0)
            g_array_append_vals(sides[i >= stage->read_count], stage_access(stage, i), 1);
}

/* A stage with no code, only the accesses of all the tiles' stages to memory. */
static Stage *outside_of(Arena *arena, const Tiling *tiling, const Region *table)
{
    GArray *sides[2] = {arena_array(arena, sizeof(Access)), arena_array(arena, sizeof(Access))};
    const Wavefront *front = tiling->wavefront;
    for (int i = 0; i < (front ? front->stage_count : tiling->stage_count); i++)
        add_outside(sides, front ? front->stages[i].stage : tiling->stages[i].stage);
    if (table)
        g_array_append_val(sides[0], ((Access){*table, access_in_order(arena, table).at}));
    Stage outside = {front ? front->frame : tiling->stages[tiling->stage_count - 1].stage->domain,
                     .reads = (Access *)sides[0]->data, .writes = (Access *)sides[1]->data,
                     .read_count = (int)sides[0]->len, .write_count = (int)sides[1]->len};
    return ARENA_COPY(arena, Stage, &outside, 1);
}

const char *wavefront_fit(Arena *arena, const Target *target, Wavefront *front, int steps)
{
    if (!wavefront_cut(arena, target, front, steps))
        return "their rows would not fit the cache";
    int bytes = WAVEFRONT_BYTES, instructions = 0;
    for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++) {
        const Stage *stage = part->stage;
        instructions += stage->code_count;
        for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
            bytes += instr->op != OP_UNIFORM
                         ? 0
                         : (int)scalar_size(instr->type) * (instr->value.formula ? steps + 1 : 1);
        for (int i = 0; i < stage->read_count + stage->write_count; i++)
            bytes += stage_access(stage, i)->region.moves ? (int)sizeof(int32_t) * (steps + 1) : 0;
    }
    bytes += stage_parameter_bytes(outside_of(arena, &(Tiling){front}, NULL));
    return instructions > MOST_INSTRUCTIONS ? "the kernel is long enough already"
           : !parameters_fit(target, bytes) ? "the kernel would take too many arguments"
                                            : NULL;
}

static Wavefront *single_wavefront(Arena *arena, const Target *target, const StageGroup *group,
                                   const char **objection)
{
    Wavefront *front = wavefront_new(arena, target, group, (Stretch){.count = 1}, objection);
    return front && !(*objection = wavefront_fit(arena, target, front, 1)) ? front : NULL;
}

static double wavefront_seconds(const Target *target, const StageGroup *group, const char **objection)
{
    g_autoptr(Arena) arena = arena_new();
    const Wavefront *front = single_wavefront(arena, target, group, objection);
    return front ? cost_seconds(target, front->cost) : INFINITY;
}

Task *wavefront_task(Pipeline *pipeline, const Wavefront *front, const Task *like)
{
    Tiling *tiling = ARENA_COPY(pipeline->arena, Tiling, (&(Tiling){front, .cost = front->cost}), 1);
    Task *task = task_new_stage(pipeline, outside_of(pipeline->arena, tiling, NULL), like);
    task->tiling = tiling;
    task->settled = true;
    return task;
}

/* The rest of the planner sees only the accesses of a window by rows, as the group's own stages make them. */
static Task *window_task(Pipeline *pipeline, const StageGroup *group, const Task *like)
{
    Arena *arena = pipeline->arena;
    const char *objection;
    Window window = best_window(arena, pipeline->target, group, &objection);
    Task *task = task_new_stage(pipeline, window.stage, like);
    task->settled = true;
    if (!group_reads_other_planes(group))
        return task;
    GArray *writes = arena_array(arena, sizeof(Access));
    for (int i = 0; i < group->count; i++)
        for (int k = 0; k < group->stages[i]->write_count; k++)
            if (g_hash_table_contains(group->kept, &group->stages[i]->writes[k]))
                g_array_append_vals(writes, &group->stages[i]->writes[k], 1);
    Stage outside = {group->stages[0]->domain, .reads = window.stage->reads, .writes = (Access *)writes->data,
                     .read_count = window.stage->read_count, .write_count = (int)writes->len};
    task->stage = ARENA_COPY(arena, Stage, &outside, 1);
    task->tiling = ARENA_COPY(arena, Tiling, (&(Tiling){.window = window.stage, .cost = window.cost}), 1);
    return task;
}

static double tiles_seconds(const Target *target, const StageGroup *group, const char **objection)
{
    g_autoptr(Arena) arena = arena_new();
    const Tiling *tiling = tiling_new(arena, target, group, true, objection);
    if (!tiling)
        return INFINITY;
    int bytes = stage_parameter_bytes(outside_of(arena, tiling, NULL));
    for (int i = 0; i < group->count; i++)
        bytes += stage_parameter_bytes(group->stages[i]) / 3;
    *objection = parameters_fit(target, bytes)
                     ? "computing the overlap of tiles twice would cost more than storing it"
                     : "the kernel would take too many arguments";
    return parameters_fit(target, bytes) ? cost_seconds(target, tiling->cost) / TILES_WORTH : INFINITY;
}

static double inline_seconds(const Target *target, const StageGroup *group)
{
    g_autoptr(Arena) arena = arena_new();
    const Stage *stage = group_inline(arena, group);
    return stage && parameters_fit(target, stage_parameter_bytes(stage))
               ? cost_seconds(target, stage_cost(target, stage))
               : INFINITY;
}

/* Whether a stage reads each element several times. */
static bool rereads(const Stage *stage)
{
    double bytes = 0;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        bytes += (double)(MIN(box_count(read->region.buffer->shape.rank, read->region.reach),
                              shape_count(&stage->domain)) *
                          (int64_t)type_size(read->region.buffer->type));
    return bytes > stage_bytes(stage, NULL);
}

Placement group_place(const Pipeline *pipeline, const StageGroup *group)
{
    const Target *target = pipeline->target;

    Placement best = {PLACE_MEMORY};
    double traffic = 0;
    for (int i = 0; i < group->count; i++) {
        Cost cost = stage_cost(target, group->stages[i]);
        best.seconds += cost_seconds(target, cost);
        traffic += cost_seconds(target, (Cost){cost.bytes, 0, cost.points}) -
                   (group->repeats ? 0 : cost_seconds(target, (Cost){0, 0, 1}));
    }
    /* A window also serves a single stage, whose neighbours it loads only once. In a volume, register tiles
     * do that nearly as well. */
    double gain = group->count > 1                            ? 1
                  : target->cpu || !rereads(group->stages[0]) ? 0
                  : group_reads_other_planes(group)           ? 0.8
                                                              : 1.25;
    double sliding = gain == 0
                         ? INFINITY
                         : (target->cpu ? wavefront_seconds : window_seconds)(target, group, &best.objection);
    if (sliding < best.seconds * gain)
        best = (Placement){target->cpu ? PLACE_WAVEFRONT : PLACE_WINDOW, MIN(sliding, best.seconds)};
    else if (!best.objection)
        best.objection = "computing the overlap of windows twice would cost more than storing it";
    if (group->count > 1 && !(target->cpu && isfinite(sliding)) &&
        traffic * (double)(1 + group->repeats) > TILES_LEAST_SECONDS) {
        const char *objection;
        double tiles = tiles_seconds(target, group, &objection);
        best = tiles < best.seconds ? (Placement){PLACE_TILES, tiles} : best;
    }
    /* Outside a loop, pass_inline has had its turn. */
    double inlined = group->count > 1 && group->repeats > 0 ? inline_seconds(target, group) : INFINITY;
    best = inlined < best.seconds ? (Placement){PLACE_INLINE, inlined} : best;
    return best;
}

Task *group_task(Pipeline *pipeline, const StageGroup *group, Place place, const Task *like)
{
    Arena *arena = pipeline->arena;
    const char *objection;
    if (place == PLACE_INLINE)
        return task_new_stage(pipeline, group_inline(arena, group), like);
    if (place == PLACE_WAVEFRONT)
        return wavefront_task(pipeline, single_wavefront(arena, pipeline->target, group, &objection), like);
    if (place == PLACE_WINDOW)
        return window_task(pipeline, group, like);
    Tiling *tiling =
        place == PLACE_TILES ? tiling_new(arena, pipeline->target, group, false, &objection) : NULL;
    if (!tiling)
        return NULL;
    void *data;
    int64_t count = (int64_t)tiling->rows * tiling->columns + 1;
    tiling->table = pipeline_table(pipeline, SCALAR_INT, count, &data);
    memcpy(data, tiling->bounds, (size_t)count * sizeof(int32_t));
    Task *task = task_new_stage(pipeline, outside_of(arena, tiling, &tiling->table), like);
    task->tiling = tiling;
    task->settled = true;
    return task;
}

/* Most stages have no neighbours at all, so one by itself is placed only once that matters. */
static const Placement *placement_of(Grouping *grouping, Cluster *cluster)
{
    Placement *placement = cluster->state;
    if (placement->seconds == 0) {
        g_autoptr(Arena) arena = arena_new();
        StageGroup group = grouping_group(grouping, arena, &cluster, 1);
        *placement = group_place(grouping->pipeline, &group);
    }
    return placement;
}

static void *start(Grouping *grouping, const Task *task)
{
    return task->stage->reduced ? NULL : ARENA_NEW(grouping->arena, Placement, 1);
}

static void *join(Grouping *grouping, Cluster *const *clusters, int count, bool siblings G_GNUC_UNUSED,
                  const char **objection)
{
    g_autoptr(Arena) arena = arena_new();
    int instructions = 0;
    for (int i = 0; i < count; i++)
        FOR_EACH (const Task, task, clusters[i]->tasks)
            instructions += task->stage->code_count;
    *objection = "the kernel is long enough already";
    if (instructions > MOST_INSTRUCTIONS)
        return NULL;
    StageGroup group = grouping_group(grouping, arena, clusters, count);
    Placement together = group_place(grouping->pipeline, &group);
    double apart = 0;
    for (int i = 0; i < count; i++)
        apart += placement_of(grouping, clusters[i])->seconds;
    *objection = together.objection ? together.objection
                                    : "computing the overlap twice would cost more than storing it";
    return together.place != PLACE_MEMORY && together.seconds < apart
               ? ARENA_COPY(grouping->arena, Placement, &together, 1)
               : NULL;
}

static Task *build(Grouping *grouping, Cluster *cluster)
{
    const Task *first = cluster->tasks->pdata[0];
    if (cluster->tasks->len == 1 && !stage_has_edges(first->stage))
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    StageGroup group = grouping_group(grouping, arena, &cluster, 1);
    return g_hash_table_size(group.kept) == 0
               ? NULL
               : group_task(grouping->pipeline, &group, placement_of(grouping, cluster)->place, first);
}

void pass_stencils(Pipeline *pipeline)
{
    group_stages(pipeline, &(Policy){start, NULL, join, build, .explains = true});
}

static void *start_any(Grouping *grouping, const Task *task G_GNUC_UNUSED)
{
    return ARENA_NEW(grouping->arena, Placement, 1);
}

void pass_slabs(Pipeline *pipeline)
{
    if (pipeline->target->cpu)
        group_stages(pipeline, &(Policy){start_any, NULL, join, build});
}
