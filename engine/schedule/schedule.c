#include "schedule/schedule.h"

#include "ir/bounds.h"
#include "ir/queries.h"
#include "schedule/cost.h"
#include "schedule/limits.h"

enum {
    /* A work-item of a CPU does enough to hide the cost of starting it, and little enough to share work
       evenly. */
    LEAST_OPERATIONS = 1 << 16,
    ITEMS_PER_UNIT = 48,
    NARROW_ROW = 1024,
    STRIP_VECTORS = 256,
    STREAMS = 4,
    SHORT_BODY = 12, /* instructions */
    MANY_VALUES = 24,
    /* Of short loops: the longest around x, and how often they must run. */
    SHORT_LOOP = 16,
    FEWEST_CELLS = 1 << 10,
};

int64_t schedule_vector_step(const Schedule *schedule)
{
    return schedule->periodic_x ? 1 : schedule_block_width(schedule) / schedule->vectors;
}

int64_t schedule_block_width(const Schedule *schedule)
{
    return (int64_t)schedule->span * schedule->lanes * schedule->vectors;
}

static void find_short_loops(Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    int64_t cell = 1;
    for (int loop = nest->x; loop > 0 && nest->extents[loop] <= (loop == nest->x ? FIXED_ROW : SHORT_LOOP) &&
                             nest_points(nest, (1U << loop) - 1) >= FEWEST_CELLS;
         loop--) {
        schedule->short_loops |= 1U << loop;
        schedule->cell = cell *= nest->extents[loop];
    }
}

static bool is_turned(const Nest *nest, const Instr *instr, int loop)
{
    if (instr->op != OP_LOAD || instr->type == SCALAR_HALF)
        return false;
    const Access *read = &nest->stage->reads[instr->read];
    int64_t along, across;
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
        if (read->at[axis].value >= 0 || read->at[axis].border != BORDER_NONE)
            return false;
    return type_part_count(read->region.buffer->type) == 1 && access_step(nest, read, loop, &along) &&
           along == 1 && access_step(nest, read, nest->x, &across) && ABS(across) > SHORT_AXIS;
}

static bool choose_transposed(Arena *arena, const Target *target, Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    if (nest->x == 0 || nest->extents[nest->x] < TURNED_SIDE ||
        stage_has(nest->stage, OP_COUNTER, OP_COUNTER) ||
        (!target->cpu && MIN(target->group_size, target->group_dims[0]) < GPU_GROUP))
        return false;
    bool *turned = ARENA_NEW(arena, bool, nest->stage->code_count);
    size_t bytes = 0;
    int loop = nest->x;
    while (bytes == 0 && loop-- > 0) {
        for (int value = 0; value < nest->stage->code_count && nest->extents[loop] >= TURNED_SIDE; value++) {
            turned[value] = is_turned(nest, &nest->stage->code[value], loop);
            bytes += turned[value] ? scalar_size(nest->stage->code[value].type) : 0;
        }
    }
    schedule->turned = turned;
    schedule->turned_loop = loop;
    schedule->turned_bytes = bytes;
    return bytes > 0 && bytes * TURNED_SIDE * (TURNED_SIDE + 1) <= MIN(target->local_bytes, TURNED_BYTES);
}

/* Whether a stage only does plain arithmetic on bytes and shorts along its rows. */
static bool is_narrow_arithmetic(const Nest *nest)
{
    const Stage *stage = nest->stage;
    for (int i = 0; i < stage->read_count; i++)
        if (type_size(stage->reads[i].region.buffer->type) > sizeof(int16_t) ||
            access_is_gathered(nest, &stage->reads[i]))
            return false;
    for (int i = 0; i < stage->code_count; i++)
        if (scalar_is_float(stage->code[i].type))
            return false;
    return !stage_has(stage, OP_DIV, OP_MOD) && !stage_has(stage, OP_CALL, OP_CALL);
}

/* OpenCL's vectors stop at 16 lanes, a quarter of a register of bytes. Given a plain loop, the compiler fills
 * it. */
static bool suits_plain_loop(const Nest *nest)
{
    const Stage *stage = nest->stage;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        int64_t step;
        if (type_size(stage_access(stage, i)->region.buffer->type) > sizeof(int16_t) ||
            !access_step(nest, stage_access(stage, i), nest->x, &step) || step != 1)
            return false;
    }
    return !stage_has(stage, OP_CALL, OP_RESULT) && nest->extents[nest->x] >= NARROW_ROW;
}

/* If a stage only picks among neighbouring bytes or shorts, as a median or an erosion does, how many of them
 * fill a register. Otherwise 0. It converts nothing, so its vectors can be longer than OpenCL's. */
static int picking_lanes(const Target *target, const Nest *nest)
{
    const Stage *stage = nest->stage;
    Scalar type = stage->code[stage->stores->value].type;
    bool picks = type <= SCALAR_USHORT && nest->extents[nest->x] >= NARROW_ROW / 4;
    for (const Instr *instr = stage->code; picks && instr < stage->code + stage->code_count; instr++)
        picks = instr->type == type && (instr->op == OP_LOAD || instr->op == OP_CONST ||
                                        (instr->op >= OP_MIN && instr->op <= OP_XOR));
    for (int i = 0; picks && i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        int64_t step;
        picks = type_is_scalar(access->region.buffer->type) && access_step(nest, access, nest->x, &step) &&
                step == 1;
    }
    return picks ? MAX(MIN(target->vector_bytes, CACHE_LINE) / (int)scalar_size(type), OPENCL_LANES) : 0;
}

/* A math function is a long chain in which each step waits for the last. A vector of two registers makes two
 * such chains, side by side. Doubles are that wide already, and gathers and states would fill the
 * registers. */
static bool waits_on_functions(const Nest *nest)
{
    const Stage *stage = nest->stage;
    bool calls = false;
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        bool vector = nest->varies[value] >> nest->x & 1;
        if (vector && (scalar_size(instr->type) > sizeof(float) || instr->op == OP_STATE))
            return false;
        calls = calls || (vector && instr->op == OP_CALL && call_is_long(instr->name));
    }
    bool loops = stage_has(stage, OP_COUNTER, OP_COUNTER);
    for (int i = 0; calls && i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        int64_t step = access_linear_step(nest, access, &access->region.buffer->shape, nest->x);
        calls = !access_is_gathered(nest, access) && ABS(step) <= (loops ? SHORT_AXIS : 1);
    }
    return calls;
}

static int cpu_lanes(Arena *arena, const Target *target, Schedule *schedule, int lanes)
{
    const Nest *nest = &schedule->nest;
    if (schedule->form == FORM_POINTS && is_narrow_arithmetic(nest)) {
        Nest row = nest_around(arena, nest, schedule_row(arena, nest));
        int picking = schedule->tiled ? 0 : picking_lanes(target, &row);
        schedule->row = picking ? row.stage : schedule->row;
        lanes = picking ? picking : suits_plain_loop(nest) && !schedule->walked ? 1 : OPENCL_LANES;
    } else if (waits_on_functions(nest) && stage_calls_much(target, nest->stage)) {
        lanes = MIN(2 * lanes, OPENCL_LANES);
    } else if (schedule->walked &&
               scalar_size(nest->stage->code[nest->stage->stores->value].type) > sizeof(float)) {
        /* A wavefront's vectors start at multiples of their length, so shorter ones are more often aligned in
         * memory. */
        lanes = MAX(lanes / 2, SHORT_AXIS);
    }
    while (lanes > nest->extents[nest->x])
        lanes = nest->count > 1 && lanes > 4 ? lanes / 2 : 1;
    return lanes;
}

/* The most values that change along x and are needed at once, in the order of the code. */
static int most_live(const Nest *nest)
{
    const Stage *stage = nest->stage;
    g_autofree bool *needed = g_new0(bool, stage->code_count);
    int live = 0, most = 0;
    for (int value = stage->code_count, inputs[MAX_RANK]; value-- > 0;) {
        live -= needed[value];
        for (int i = instr_inputs(stage, &stage->code[value], inputs); i-- > 0;)
            if (!needed[inputs[i]] && nest->varies[inputs[i]] >> nest->x & 1)
                live += needed[inputs[i]] = true;
        most = MAX(most, live);
    }
    return most;
}

/* Narrow types get more lanes, so that a work-item still moves several words. */
static int gpu_lanes(const Schedule *schedule, int lanes)
{
    const Nest *nest = &schedule->nest;
    /* So many values are work enough for a work-item, and lanes of them would overflow its registers. */
    if (most_live(nest) >= MANY_VALUES || (nest->reduced && nest->stage->store_count >= MANY_VALUES))
        return 1;
    if (schedule->form != FORM_POINTS)
        return schedule->form != FORM_ROWS || nest_is_aligned(nest, lanes, true) ? lanes : 1;
    size_t widest = 1;
    for (int i = 0; i < nest->stage->read_count + nest->stage->write_count; i++)
        widest = MAX(widest, type_size(stage_access(nest->stage, i)->region.buffer->type));
    for (int most = lanes * (int)MAX(sizeof(float) / widest, 1); most > lanes; most /= 2)
        if (nest_is_aligned(nest, most, true))
            return most;
    return lanes;
}

/* The lanes of a vector take their turns together. */
static bool loops_differ_along_x(const Nest *nest)
{
    for (int value = 0; value < nest->stage->code_count; value++)
        if (nest->stage->code[value].op == OP_COUNTER && nest->varies[value] >> nest->x & 1)
            return true;
    return false;
}

/* For a stage whose sequential loops go through far more memory than the cache holds, a row each turn: the
 * vectors of a strip. A few of each row would leave the hardware nothing to prefetch. Otherwise 0. */
static int strip_vectors(const Target *target, const Nest *nest, int lanes)
{
    const Stage *stage = nest->stage;
    double touched = 0;
    g_autofree double *counts = stage_frequencies(target, stage, 1);
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        if (op_ends_loop(instr->op) && !instr->loops &&
            (!(nest->varies[value] >> nest->x & 1) ||
             stage->code[loop_counter(stage, value)].turns <= 2 * SHORT_AXIS))
            return 0;
        if (instr->op == OP_LOAD && instr->loops && nest->varies[value] >> nest->x & 1)
            touched += counts[value] * (double)scalar_size(instr->type);
    }
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        if (access_is_gathered(nest, stage_access(stage, i)) ||
            ABS(access_inner_step(nest, stage_access(stage, i), nest->x)) > SHORT_AXIS)
            return 0;
    int phases;
    g_free(stage_loop_phases(stage, &phases));
    double bytes = stage_bytes(stage, NULL), points = (double)shape_count(&stage->domain);
    if (bytes <= (double)target->l2_bytes ||
        !(stage_stores_in_loops(stage) ||
          (touched > 0 && touched * points < (SHORT_AXIS + phases - 1) * bytes)))
        return 0;
    /* Later loops should find the strip in the cache. */
    int vectors = STRIP_VECTORS;
    while (phases > 1 && vectors > STRIP_VECTORS / 4 &&
           2 * vectors * lanes * bytes / points > (double)target->l2_bytes)
        vectors /= 2;
    return vectors;
}

/* Fills a work-item's box from the innermost loop outwards, but keeps it narrow where its rows share what
 * they read: the planes of a stencil, or the panel of a product. */
static void choose_tile(const Target *target, Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    const Stage *stage = nest->stage;
    int64_t all = nest_points(nest, ~0U), units = target->compute_units, length = nest->extents[nest->x];
    double operations = stage_operations(target, schedule->row, schedule->lanes);
    int64_t points = MAX((int64_t)(LEAST_OPERATIONS / (operations + 1)) + 1, all / (ITEMS_PER_UNIT * units));
    int64_t widest = INT64_MAX, block = schedule_block_width(schedule), grain = round_up(CACHE_LINE, block);
    if (schedule->strip) {
        int64_t pieces =
            round_up(ceil_div(length, (int64_t)schedule->strip * schedule->lanes), nest->x ? 1 : units);
        points = widest = round_up(ceil_div(length, pieces), schedule->lanes);
        grain = schedule->lanes;
    } else if (nest->x > 0 && stage_has(stage, OP_COUNTER, OP_COUNTER)) {
        widest = MAX((int64_t)((double)target->l2_bytes / (operations * sizeof(float))), grain);
        points = MAX(points, MIN(widest, length) * schedule->rows);
    }
    points = MAX(points, schedule->cell);
    int64_t piece = schedule->cell ? length : MIN(points, widest);
    schedule->tile[nest->x] = MIN(round_up(ceil_div(length, ceil_div(length, piece)), grain), length);
    points /= schedule->tile[nest->x];
    for (int loop = nest->x; loop-- > 0;) {
        int64_t extent = nest->extents[loop], most = MAX(points, 1),
                rows = loop == schedule->row_loop ? schedule->rows : 1;
        if (loop == nest->x - 1 && loop > 0 && stage->read_count > 1)
            most = MIN(
                most,
                MAX((int64_t)target->l2_bytes / (16 * (int64_t)sizeof(float) * schedule->tile[nest->x]), 8));
        most = schedule->short_loops >> loop & 1 ? extent : most;
        schedule->tile[loop] = MIN(round_up(ceil_div(extent, ceil_div(extent, most)), rows), extent);
        points /= schedule->tile[loop];
    }
}

/* Output that is too large to stay in the cache for its readers need not be read into the cache first. */
static bool worth_streaming(const Target *target, const Stage *stage)
{
    size_t bytes = 0;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        const Buffer *buffer = write->region.buffer;
        bytes += buffer->id < 0
                     ? 0
                     : (size_t)box_count(buffer->shape.rank, write->region.reach) * type_size(buffer->type);
    }
    return target->cpu && bytes > target->cache_bytes / 2;
}

/* Lines that are only partly stored wait in a few buffers. If one is pushed out early, that costs far more
 * than fetching it would have. */
bool schedule_can_stream(const Schedule *schedule, int rows)
{
    const Nest *nest = &schedule->nest;
    double streams = 0;
    size_t narrowest = sizeof(double);
    for (const Access *write = nest->stage->writes; write < nest->stage->writes + nest->stage->write_count;
         write++) {
        int64_t step;
        streams += access_step(nest, write, nest->x, &step) && step > 0 ? (double)rows / (double)step : 0;
        narrowest = MIN(narrowest, type_size(write->region.buffer->type));
    }
    bool whole_lines =
        nest->extents[nest->x] >= NARROW_ROW ||
        ((schedule->walked || schedule->cell) && nest->extents[nest->x] * narrowest % CACHE_LINE == 0);
    return schedule->streams && whole_lines &&
           (streams <= (rows > 1 ? 1 : 2) || schedule->lanes * narrowest >= CACHE_LINE);
}

static bool overwrites(const Stage *stage)
{
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
            if (read->region.buffer == write->region.buffer &&
                box_intersect(read->region.buffer->shape.rank, read->region.reach, write->region.reach, NULL))
                return true;
    return false;
}

/* A core reads memory fastest as several streams, and several totals do not wait for each other. */
static void choose_rows(Arena *arena, Schedule *schedule)
{
    const Nest *nest = &schedule->nest;
    const Stage *stage = nest->stage;
    int axis = nest->axis_of[0];
    if (nest->count != 2 || nest->reduced != 1U << nest->x || schedule->parted || schedule->in_place ||
        schedule->tiled || nest->extents[0] < 16 * STREAMS || stage_has_edges(stage) ||
        stage_has(stage, OP_CALL, OP_CALL) || stage_has(stage, OP_REDUCE_ARGMIN, OP_RESULT) ||
        stage->code_count > SHORT_BODY)
        return;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        if (access_loops(nest, write) & nest->reduced)
            return;
    Span all[MAX_RANK];
    stage_interior(stage, all);
    schedule->rows = STREAMS;
    schedule->block = stage_specialise(arena, stage, all, (Copies){axis, STREAMS, 1}, (Copies){0});
}

Schedule schedule_choose(Arena *arena, const Target *target, const Stage *stage, Constraints constraints)
{
    Schedule schedule = {.nest = nest_new(arena, stage, constraints.tile ? MAX_RANK : constraints.parted),
                         .lanes = 1,
                         .streams = !constraints.plain && worth_streaming(target, stage),
                         .in_place = overwrites(stage),
                         .plain = constraints.plain,
                         .tiled = constraints.tile,
                         .walked = constraints.walked,
                         .brief = constraints.brief,
                         .parted = constraints.parted,
                         .span = target->cpu ? 1 : WARP,
                         .row = stage,
                         .row_loop = -1,
                         .rows = 1,
                         .vectors = 1};
    const Nest *nest = &schedule.nest;
    schedule.form = nest->reduced >> nest->x & 1           ? FORM_ROWS
                    : nest->reduced                        ? FORM_COLUMNS
                    : stage_has(stage, OP_SHIFT, OP_SHIFT) ? FORM_WINDOW
                                                           : FORM_POINTS;
    for (int loop = 0; loop < nest->count; loop++)
        schedule.interior[loop] = (Span){0, nest->extents[loop]};
    if (!constraints.plain && !constraints.walked && schedule.form != FORM_WINDOW)
        find_short_loops(&schedule);
    if (!constraints.plain && !loops_differ_along_x(nest)) {
        schedule.lanes = target_lanes(target);
        if (schedule.form == FORM_POINTS && !constraints.tile && !schedule.in_place &&
            choose_transposed(arena, target, &schedule))
            schedule.form = FORM_TRANSPOSED;
        else if (schedule.form != FORM_WINDOW)
            schedule.lanes = target->cpu ? cpu_lanes(arena, target, &schedule, schedule.lanes)
                                         : gpu_lanes(&schedule, schedule.lanes);
    }
    schedule.streams =
        (schedule.form == FORM_POINTS || schedule.form == FORM_ROWS ? schedule_can_stream(&schedule, 1)
                                                                    : schedule.streams) &&
        !schedule.in_place && (schedule.form != FORM_ROWS || nest_is_aligned(nest, schedule.lanes, false));
    if (schedule.form == FORM_ROWS && target->cpu && schedule.lanes > 1)
        choose_rows(arena, &schedule);
    if (schedule.form != FORM_POINTS)
        return schedule;
    if (target->cpu && schedule.lanes > 1 && !constraints.tile && !schedule.cell &&
        stage_has(stage, OP_COUNTER, OP_COUNTER))
        schedule.strip = strip_vectors(target, nest, schedule.lanes);
    if (!constraints.plain)
        schedule_choose_block(arena, target, &schedule, constraints.tile);
    if (target->cpu && !constraints.tile)
        choose_tile(target, &schedule);
    return schedule;
}
