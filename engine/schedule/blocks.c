/* Chooses the register tile of a parallel stage. Each candidate is built, so that the cost model sees the
 * loads and the arithmetic that its points really share. */

#include "ir/bounds.h"
#include "ir/queries.h"
#include "ir/splice.h"
#include "schedule/cost.h"
#include "schedule/limits.h"
#include "schedule/patterns.h"
#include "schedule/schedule.h"

#include <math.h>

enum {
    /* A CPU could do this many operations while it waits for the result of one, and of a turn of a loop. */
    LATENCY = 5,
    TURN_LATENCY = 10,
    LOOP_OPERATIONS = 4, /* of the loop along x */
    GPU_ACCUMULATORS = 64,

    LONGEST_UNROLLED = 24,
    WIDE_ROW = 1024, /* in a narrower one, too many of a GPU's warps lie at an end */
};

/* A larger block must gain this much, to pay for its compiling. */
static const double WORTH = 0.93;

/* A filter's rows come again from the second cache, which the time of its traffic does not hide. So only this
 * share of that time counts. With more arrays, several rows of each would be too many streams. */
static const double FILTER_TRAFFIC = 0.2;

typedef struct {
    Arena *arena;
    const Target *target;
    const Schedule *base;
    Span interior[MAX_RANK];   /* by axis */
    int64_t extents[MAX_RANK]; /* by loop: of the domain or the tile */
    int accumulators;
    bool calls, tiled;
    bool gathers;            /* on a GPU: it has no loop, and computes positions even in its interior */
    const Stage *along_rows; /* for a GPU, NULL or the stage with its innermost loops written out */

    double turns, edge_operations, bytes;
    double
        waits; /* on a CPU, the operations that one point's loops take however little else there is to do */

    Schedule best;
    double seconds;
} Search;

static Span loop_span(const Nest *nest, const Span *box, int loop)
{
    int axis = nest->axis_of[loop];
    return axis >= 0 && nest->extents[loop] == nest->stage->domain.dims[axis]
               ? box[axis]
               : (Span){0, nest->extents[loop]};
}

/* The share of points that fall to blocks. A warp with one work-item at an edge waits for it. */
static double inner_share(const Search *search, const Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    double share = 1;
    for (int loop = 0; loop < nest->count; loop++) {
        Span span = schedule->interior[loop];
        double extent = (double)nest->extents[loop], lost = extent - (double)(span.hi - span.lo);
        double block = loop == schedule->row_loop ? schedule->rows : 1;
        if (loop == nest->x)
            block = (double)schedule_block_width(schedule);
        if (block > (double)MIN(span.hi - span.lo, round_up(search->extents[loop], WARP)))
            return 0;
        if (!search->target->cpu)
            lost += (span.lo > 0) * (block - 1) + (span.hi < nest->extents[loop]) * block / 2;
        /* A CPU takes the rows that are left over one at a time, which tells where there are few. */
        else if (loop == schedule->row_loop && !search->tiled && search->turns > 0 && extent < 2 * WARP)
            lost += (double)((span.hi - span.lo) % schedule->rows);
        share *= MAX(1 - lost / extent, 0) * MIN((double)search->extents[loop] / block, 1);
    }
    return share;
}

/* No block pays where the launch is most of the time. Above that, a CPU's choice is the same at every
 * size. */
static double block_seconds(const Search *search, Cost cost)
{
    double seconds = cost_seconds(search->target, cost),
           launch = cost_seconds(search->target, (Cost){.points = 1});
    return search->target->cpu ? MAX(seconds - launch, search->tiled ? 0 : launch / 2) : seconds;
}

typedef struct {
    int rows, vectors;
    bool periodic_rows, periodic_x;
    const Stage *stage; /* NULL, or the form of the stage to make it from */
} Block;

static void consider(Search *search, const Span *box, int row_loop, Block block, int lanes)
{
    int rows = block.rows, vectors = block.vectors;
    const Target *target = search->target;
    Schedule schedule = *search->base;
    const Nest *nest = &schedule.nest;
    const Stage *source = block.stage ? block.stage : nest->stage;
    int count = rows * vectors;
    if (schedule.walked && (schedule.brief || rows > LONGEST_RUN || vectors > 1 || block.periodic_rows ||
                            row_loop != nest->x - 1))
        return;

    /* In place, only a single vector can overlap the one before it, and so spare a row its scalar end. */
    if (target->cpu && schedule.in_place && vectors > 1 && search->turns == 0)
        return;
    /* A function's constants and partial results fill a CPU's registers. */
    if (target->cpu && search->calls && count > target->vector_registers / 8)
        return;
    if (count > 1 && (count * source->code_count > 2 * MOST_INSTRUCTIONS ||
                      count * search->accumulators * (target->cpu ? 1 : lanes) >
                          (target->cpu ? target->vector_registers * 3 / 4 : GPU_ACCUMULATORS)))
        return;
    schedule.row_loop = rows > 1 ? row_loop : -1;
    schedule.rows = rows;
    schedule.vectors = vectors;
    schedule.lanes = lanes;
    schedule.periodic_rows = block.periodic_rows;
    schedule.periodic_x = block.periodic_x;
    if (!target->cpu && !search->tiled && search->turns == 0 && nest->x > 0 && gathers_across_rows(nest))
        schedule.span = WARP / 2;
    if (!target->cpu && !search->tiled && search->turns > 0 && nest->x > 0) {

        while (schedule.span > 1 && schedule_block_width(&schedule) > nest->extents[nest->x])
            schedule.span /= 2;
    }
    for (int loop = 0; loop < nest->count; loop++)
        schedule.interior[loop] = loop_span(nest, box, loop);
    schedule.streams = schedule_can_stream(&schedule, rows);
    double share = inner_share(search, &schedule);
    if (share == 0)
        return;
    schedule.block = stage_specialise(
        search->arena, source, box,
        (Copies){rows > 1 ? nest->axis_of[row_loop] : 0, rows, 1, block.periodic_rows},
        (Copies){nest->axis_of[nest->x], vectors, schedule_vector_step(&schedule), block.periodic_x});
    Nest inner = nest_around(search->arena, nest, schedule.block);
    if (!target->cpu && lanes > 1 &&
        (!nest_is_aligned(&inner, lanes, false) || nest->extents[nest->x] % lanes != 0))
        return;
    double operations = stage_operations(target, schedule.block, lanes);
    /* A GPU's work-item spends some operations on finding its place, and needs several loads in flight: the
     * more so where each waits for the arithmetic of its position. */
    operations = target->cpu ? MAX(operations, search->waits) + LOOP_OPERATIONS
                             : operations + (search->gathers ? 300.0 : 40.0) / lanes;
    /* A warp's loads are shared less when its work-items lie in fewer columns. */
    operations *= 1 + (target->cpu ? 0 : 0.2 / schedule.span);
    operations = operations / count + (1 - share) * search->edge_operations;
    double points = (double)shape_count(&nest->stage->domain);
    double seconds =
        block_seconds(search, (Cost){search->bytes * (schedule.streams == search->base->streams ? 1 : 1.3),
                                     points * operations, points / count / (target->cpu ? 1 : lanes)});
    if (seconds < search->seconds * WORTH) {
        search->best = schedule;
        search->seconds = seconds;
    }
}

static void consider_shapes(Search *search, const Span *box, int lanes)
{
    static const int shapes[][2] = {{1, 1}, {2, 1}, {1, 2}, {4, 1}, {2, 2}, {1, 4}, {4, 2},
                                    {8, 1}, {2, 4}, {6, 2}, {4, 4}, {8, 2}, {8, 4}};
    const Nest *nest = &search->base->nest;
    bool loops = search->turns > 0, cpu = search->target->cpu;
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        int rows = shapes[i][0], vectors = shapes[i][1];

        if (!loops &&
            (cpu ? rows * vectors > 4 : rows * vectors > 8 || (vectors > 1 && (rows > 1 || lanes > 1))))
            continue;
        for (int loop = nest->x - 1; loop >= (rows > 1 ? MAX(nest->x - 2, 0) : nest->x - 1); loop--)
            consider(search, box, loop, (Block){rows, vectors}, lanes);
    }
    /* Neighbouring columns share what they read along a row, once the loop along it is written out. */
    for (int rows = 1; rows <= (nest->x > 0 ? 4 : 1) && search->along_rows && lanes == 1; rows *= 2)
        consider(search, box, nest->x - 1, (Block){rows, LONGEST_RUN, rows > 1, true, search->along_rows}, 1);
    int down = nest->x > 0 ? period_along(nest, nest->x - 1) : 1, across = period_along(nest, nest->x);
    if (down * across == 1 || (!cpu && (lanes > 1 || search->tiled)) || search->base->in_place)
        return;
    consider(search, box, nest->x - 1, (Block){1, across, false, across > 1}, lanes);
    for (int rows = down; rows > 1 && rows <= (cpu ? down : 8); rows *= 2)
        consider(search, box, nest->x - 1, (Block){rows, across, true, across > 1}, lanes);
}

static void count_loops(Search *search)
{
    const Stage *stage = search->base->nest.stage;
    g_autofree double *counts = stage_frequencies(search->target, stage, 1);
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *chains = g_new0(double, stage->code_count); /* the longest from a state */
    for (int value = 0, inputs[MAX_RANK]; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        for (int i = instr->loops ? instr_inputs(stage, instr, inputs) : 0; i-- > 0;)
            chains[value] = MAX(chains[value], chains[inputs[i]]);
        if (instr->op == OP_STATE || op_folds(instr->op))
            chains[value] = TURN_LATENCY;
        else if (chains[value] > 0)
            chains[value] += LATENCY * instr_operations(search->target, stage, value, variation);
        search->waits = MAX(search->waits, chains[value] * counts[value]);
        if (op_folds(instr->op) || instr->op == OP_STATE) {
            search->turns = MAX(search->turns, counts[value]);
            /* An inner loop's sum only passes through the outer loop's. */
            bool passes = op_folds(instr->op) && stage->code[instr->args[1]].op == instr->op;
            search->accumulators += passes ? 0 : scalar_size(instr->type) > sizeof(float) ? 2 : 1;
        }
    }
}

/* Writes out innermost loops of up to `most` turns, and has longer sums take a run's worth at a time. */
static const Stage *unroll_innermost(Arena *arena, const Target *target, const Stage *stage, int most)
{
    return splice_alone(arena, (Splice){stage, .unrolled = most, .stride = LONGEST_RUN,
                                        .contracts = target->has_fma, .overruns = true});
}

/* The ends of a row are scalar code. Where they are a rim that is only copied, they need little of it. */
static void choose_ends(Arena *arena, Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    const Stage *stage = nest->stage;
    Span interior = schedule->interior[nest->x], box[MAX_RANK];
    Span sides[] = {{0, interior.lo}, {interior.hi, nest->extents[nest->x]}};
    for (int axis = 0; axis < stage->domain.rank; axis++)
        box[axis] = (Span){0, stage->domain.dims[axis]};
    for (int side = 0; side < 2 && interior.lo < interior.hi; side++) {
        box[nest->axis_of[nest->x]] = sides[side];
        const Stage *end = sides[side].lo < sides[side].hi
                               ? stage_specialise(arena, stage, box, (Copies){0}, (Copies){0})
                               : NULL;
        schedule->ends[side] = end && 2 * end->code_count < stage->code_count ? end : NULL;
    }
}

/* Whether a stage makes one array from the neighbours in another, with any weights, and has no loop or
 * period. */
static bool is_plain_filter(const Nest *nest)
{
    const Stage *stage = nest->stage;
    const Buffer *source = NULL;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        if (!(access_loops(nest, access) >> nest->x & 1))
            continue;
        source = source ? source : access->region.buffer;
        if (access_has_computed_index(access) ||
            access->region.buffer != (i < stage->read_count ? source : stage->writes->region.buffer))
            return false;
    }
    return !stage_has(stage, OP_COUNTER, OP_COUNTER) && period_along(nest, nest->x) == 1;
}

const Stage *schedule_row(Arena *arena, const Nest *nest)
{
    Span box[MAX_RANK];
    stage_interior(nest->stage, box);
    for (int axis = 0; axis < nest->stage->domain.rank; axis++)
        box[axis] = axis == nest->axis_of[nest->x] ? box[axis] : (Span){0, nest->stage->domain.dims[axis]};
    return stage_specialise(arena, nest->stage, box, (Copies){0}, (Copies){0});
}

void schedule_choose_block(Arena *arena, const Target *target, Schedule *schedule, const Shape *tile)
{
    const Nest *nest = &schedule->nest;
    const Stage *stage = nest->stage;
    int x = nest->axis_of[nest->x], lanes = schedule->lanes;
    bool loops = stage_has(stage, OP_COUNTER, OP_COUNTER), edges = stage_has_edges(stage);
    bool aligned = !tile && nest_is_aligned(nest, lanes, false);
    if (!target->cpu && !loops && stores_interleave(nest)) {
        schedule->lanes = 1;
        schedule->staged = !tile && !schedule->in_place && nest->extents[nest->x] >= GPU_GROUP &&
                           MIN(target->group_size, target->group_dims[0]) >= GPU_GROUP &&
                           target->local_bytes >= TURNED_BYTES;
        return;
    }

    bool only_copies = stage->code_count <= stage->store_count;
    if (x < 0 || (!loops && !edges && (target->cpu ? nest->count == 1 || only_copies : aligned)))
        return;

    Search search = {arena, target, schedule, .tiled = tile, .seconds = INFINITY};
    Span rows_only[MAX_RANK];
    stage_interior(stage, search.interior);
    for (int axis = 0; axis < stage->domain.rank; axis++)
        rows_only[axis] = axis == x ? (Span){0, stage->domain.dims[axis]} : search.interior[axis];
    for (int loop = 0; loop < nest->count; loop++)
        search.extents[loop] = tile ? tile->dims[nest->axis_of[loop]] : nest->extents[loop];
    count_loops(&search);
    search.calls = stage_calls_much(target, stage);
    bool x_has_edges = search.interior[x].hi - search.interior[x].lo < stage->domain.dims[x];
    double points = (double)shape_count(&stage->domain);

    if (target->cpu) {
        if (x_has_edges)
            schedule->row = schedule_row(arena, nest);
        schedule->interior[nest->x] = loop_span(nest, search.interior, nest->x);
        if (!schedule->walked && stage_has(stage, OP_SELECT, OP_SELECT))
            choose_ends(arena, schedule);
        if (schedule->strip)
            return;
        search.edge_operations =
            MAX(stage_operations(target, schedule->row, lanes), search.waits) + LOOP_OPERATIONS;
        search.bytes = tile ? 0 : stage_bytes(stage, NULL) * (is_plain_filter(nest) ? FILTER_TRAFFIC : 1);
        search.seconds =
            block_seconds(&search, (Cost){search.bytes, points * search.edge_operations, points});
        search.best = *schedule;
        search.seconds *= tile ? WORTH : 1; /* tiles hold many stages, and are slow to compile */
        consider_shapes(&search, search.interior, lanes);
    } else {
        /* Traffic is left out: it is the same for all, and would hide the gains that let a GPU reach its
         * bandwidth. */
        search.edge_operations = 2 * stage_operations(target, stage, 1) + 40;
        search.best = *schedule;
        search.best.lanes = 1;
        search.gathers =
            !loops && stage_gathers(stage) &&
            stage_gathers(stage_specialise(arena, stage, search.interior, (Copies){0}, (Copies){0}));
        if (!tile && !schedule->in_place && nest->extents[nest->x] == stage->domain.dims[x] &&
            reads_along_rows(nest))
            search.along_rows = unroll_innermost(arena, target, stage, LONGEST_UNROLLED);
        for (int vector = 0; vector <= (lanes > 1 && !tile); vector++) {
            consider_shapes(&search, rows_only, vector ? lanes : 1);
            if (x_has_edges &&
                (loops || tile || period_along(nest, nest->x) > 1 || nest->extents[nest->x] >= WIDE_ROW))
                consider_shapes(&search, search.interior, vector ? lanes : 1);
        }
    }
    *schedule = search.best;
    /* A GPU then loads a run that all lanes share at once, and a CPU a run for each lane. */
    const Stage **usual = schedule->block || !target->cpu ? &schedule->block : &schedule->row;
    if (*usual && loads_along_loop(nest, target->cpu) && (!target->cpu || lanes > 1))
        *usual = unroll_innermost(arena, target, *usual, 0);
}

void schedule_leave_interior(Arena *arena, Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    Span interior[MAX_RANK];
    stage_interior(nest->stage, interior);
    *schedule = (Schedule){FORM_POINTS,
                           *nest,
                           schedule->span == 1 ? schedule->lanes : 1,
                           .tiled = true,
                           .row = schedule->row,
                           .row_loop = -1,
                           .rows = 1,
                           .vectors = 1,
                           .span = schedule->span};
    for (int loop = 0; loop < nest->count; loop++)
        schedule->interior[loop] = loop_span(nest, interior, loop);
    Stage *nothing = ARENA_NEW(arena, Stage, 1);
    nothing->domain = nest->stage->domain;
    schedule->block = nothing;
}
