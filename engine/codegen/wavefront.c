/* Stages and steps that walk down a CPU's tile together: see schedule/wavefront.h.
 *
 * Along each axis the tile runs from `lo` and its number to `hi` and its number. `later` counts the steps
 * that follow the one in hand. `cell` is x, and `lap` and a number what must be added to another index, for
 * the place in a ring: they differ from the indices beyond the ends of an axis that wraps. */
#include "schedule/wavefront.h"
#include "codegen/prefetch.h"
#include "ir/formula.h"

#include <math.h>

/* Keeps the number of a row from being negative. */
enum { ROWS_BEFORE = 1 << 14 };

/* The rows of the very next turn would be fetched by the loop that reads them. */
enum { TURNS_AHEAD = 2 };

/* Register tiles and prefetching would save less of so short a launch than loading their code takes. */
static const double BRIEF_SECONDS = 1e-4;

typedef struct {
    Writer *writer;
    const Wavefront *front;
    const Schedule *schedules; /* by stage */
    int x;
    bool brief;
    int fetches;       /* the queued rows that each loop along x prefetches */
    Statement *tables; /* where those of values that differ from step to step go */

    const WaveStage *part; /* being written */
    const char *lo[MAX_RANK], *hi[MAX_RANK];
} Walking;

static bool wraps(const Walking *walking, int axis)
{
    return walking->front->wraps >> axis & 1;
}

/* Where the row of a field that an access is in has x = 0, as `pointer` plus `start` cells into its ring. */
static Address locate_row(const Walking *walking, const Access *access, const WaveField *field)
{
    Writer *writer = walking->writer;
    const Wavefront *front = walking->front;
    const Ring *ring = &front->rings[field->ring];
    int64_t cells = shape_count(&front->cells), distance = field->place * cells + front->origins[walking->x];
    Address address = {text(writer, "-(long)lo%d", walking->x), "private", .step = 1, .step_text = "1"};
    if (ring->versions > 1)
        address.pointer =
            text(writer, "%s + (long)((uint)(step + %d) %% %d) * %d", address.pointer,
                 access->region.buffer == &field->now, ring->versions, (int)(ring->fields * cells));
    for (int axis = MAX(front->walked, 0); axis < walking->x; axis++) {
        Subscript at = access->at[axis];
        int64_t stride = shape_stride(&front->cells, axis);
        at.offset += access->region.box[axis].lo - (wraps(walking, axis) ? FIELD_PADDING : 0);
        if (axis > front->walked && at.border == BORDER_NONE) {
            distance += at.offset * stride;
            at.offset = 0;
        }
        Position asked = subscript_position(writer, &at);
        const char *extent = at.border == BORDER_NONE
                                 ? NULL
                                 : size_arg(writer, loop_name(writer, axis), field->extents.dims[axis]);
        if (at.border == BORDER_ZERO)
            address.present = text(writer, "%1$s & (%2$s >= 0) & (%2$s < %3$s)",
                                   address.present ? address.present : "1", asked.text, extent);
        const char *row = text(
            writer, "(%s - lo%d%s)",
            extent ? border_text(writer, at.border, asked.text, extent, asked.type, 1, true) : asked.text,
            axis, wraps(walking, axis) ? text(writer, " + lap%d", axis) : "");
        distance += axis > front->walked ? front->origins[axis] * stride : 0;
        address.pointer = axis > front->walked
                              ? text(writer, "%s + (long)%s * %d", address.pointer, row, (int)stride)
                              : text(writer, "%s + (long)((uint)(%s + %d) %% %d) * %d", address.pointer, row,
                                     ROWS_BEFORE, ring->height, (int)(ring->versions * ring->fields * cells));
    }
    address.start = distance;
    return address;
}

static bool locate_field(Writer *writer, const Access *access, Address *address)
{
    const Walking *walking = writer->supplier;
    const WaveField *field = wavefront_field(walking->front, access->region.buffer);
    if (!field)
        return false;
    const Subscript *at = &access->at[walking->x];
    *address = locate_row(walking, access, field);
    int start = (int)(address->start + access->region.box[walking->x].lo + at->offset - FIELD_PADDING);
    const char *row = define(writer, text(writer, "%s *", scalar_name(field->now.type.scalar)),
                             text(writer, "ring%d + (%s) + cell", field->ring, address->pointer));
    address->pointer =
        at->value < 0 ? text(writer, "(%s + %d)", row, start)
                      : text(writer, "(%s + (%s + %d))", row, value_text(writer, at->value, false), start);
    address->shift = at->value < 0 ? start & (writer->at.lanes - 1) : 0;
    return true;
}

/* A host value of the loop's variable is passed for each step of the launch. */
static const char *value_by_step(Writer *writer, const char *meaning, Scalar type, Quantity value)
{
    Walking *walking = writer->supplier;
    const Stretch *stretch = &walking->front->stretch;
    if (!stretch->loop || !formula_uses(value.formula, stretch->loop->depth))
        return NULL;
    const char *name = text(writer, "by_step_%s", uniform_parameter(writer, meaning, type, value)),
               *list = "";
    for (const Statement *table = walking->tables->first; table; table = table->next)
        if (g_str_has_prefix(table->name, text(writer, "%s[", name)))
            return text(writer, "%s[step]", name);
    for (int step = 0; step < walking->front->most_steps; step++) {
        Quantity own = {value.number,
                        formula_restep(unit_arena(writer->unit), value.formula, stretch->loop->depth,
                                       stretch->scale, stretch->first + MIN(step, stretch->count - 1))};
        list = text(writer, "%s%s, ", list, uniform_parameter(writer, meaning, type, own));
    }
    statement_add(writer->arena, walking->tables,
                  (Statement){STATEMENT_VARIABLE, scalar_name(type), text(writer, "%s[]", name),
                              text(writer, "{%s}", list)});
    return text(writer, "%s[step]", name);
}

/* Whether a stage touches memory at places that change along an axis. */
static bool touches_memory(const Walking *walking, int axis)
{
    const Nest *nest = &walking->writer->schedule->nest;
    for (int i = 0; i < nest->stage->read_count + nest->stage->write_count; i++) {
        const Access *access = stage_access(nest->stage, i);
        if (!wavefront_field(walking->front, access->region.buffer) && access_loops(nest, access) >> axis & 1)
            return true;
    }
    return false;
}

/* Whether it does the same at every place along an axis, even beyond the domain. */
static bool is_free(const Walking *walking, int axis)
{
    return !stage_axis_matters(walking->part->stage, axis) && !touches_memory(walking, axis);
}

/* Whether the vectors at the ends of a row can step back into the interior: the stage reads only memory, and
 * a ring has room for what they store in vain. */
static bool steps_back(const Walking *walking)
{
    const Schedule *schedule = walking->writer->schedule;
    const Stage *stage = walking->part->stage;
    Span interior = schedule->interior[walking->x];
    for (int i = 0; i < stage->read_count; i++)
        if (wavefront_field(walking->front, stage->reads[i].region.buffer))
            return false;
    return !walking->part->escapes && !wraps(walking, walking->x) && touches_memory(walking, walking->x) &&
           interior.hi - interior.lo >= schedule->lanes && walking->part->phase == PHASE_STEP;
}

/* Defines the index along an axis before x, from its place in the walk. */
static void enter_row(const Walking *walking, int axis, const char *place, bool inside)
{
    Writer *writer = walking->writer;
    const char *name = loop_name(writer, axis);
    emit_index(
        writer, name, "%s",
        inside || !wraps(walking, axis)
            ? place
            : border_text(writer, BORDER_WRAP, place, loop_extent(writer, axis), writer->index, 1, false));
    if (wraps(walking, axis))
        emit_index(writer, text(writer, "lap%d", axis), "%s - %s", place, name);
}

static void write_vectors(const Walking *walking, const Stage *stage)
{
    Writer *writer = walking->writer;
    writer_use(writer, stage, writer->schedule->lanes);
    stores_prepare(writer, (Stores){0}, 1U << walking->x);
    int streams = walking->part->phase == PHASE_STEP ? prefetch_take(writer, walking->fetches) : 0;
    int lanes = writer->at.lanes;
    Span interior = writer->schedule->interior[walking->x];
    if (steps_back(walking)) {
        emit_for(writer, "at", text(writer, "from & -%d", lanes), "(from < to ? to : 0)",
                 number(writer, lanes))
            ->unroll = 1;
        emit_index(writer, "x", "min(max(at, %s), %s - %d)", size_arg(writer, "lo", interior.lo),
                   size_arg(writer, "hi", interior.hi), lanes);
    } else {
        emit_for(writer, "x", "from", "to", number(writer, lanes))->unroll = 1;
    }
    emit_index(writer, "cell", "x");
    prefetch_step(writer, streams);
    stores_write(writer, (Stores){0});
    emit_end(writer);
}

/* What lies outside `from` to `done`: as vectors, unless those would touch memory beyond the domain. */
static void write_ends(const Walking *walking, const char *done)
{
    Writer *writer = walking->writer;
    int x = walking->x, lanes = touches_memory(walking, x) ? 1 : writer->schedule->lanes;
    const char *lo = lanes > 1 ? "first" : walking->lo[x], *hi = lanes > 1 ? "stop" : walking->hi[x];
    writer_use(writer, walking->part->stage, lanes);
    emit_index(writer, "left", "min(max(from, %s), %s)", lo, hi);
    emit_index(writer, "gap", "min(max(%s, left), %s) - left", done, hi);
    emit_for(writer, "rest", lo, text(writer, "%s - gap", hi), number(writer, lanes))->unroll =
        UNROLL_NOR_VECTORISE;
    emit_index(writer, "cell", "rest < left ? rest : rest + gap");
    const char *type = lanes_type(writer->index, lanes), *places[OPENCL_LANES];
    for (int lane = 0; lane < lanes; lane++)
        places[lane] = text(writer, "cell + %d", lane);
    writer->at.layout = lanes > 1 ? LANES_SPREAD : LANES_PACKED;
    const char *place = define(writer, type, vector_of(writer, writer->index, places, lanes));
    Margin margin = wavefront_widest_margin(walking->front, x);
    emit_let(writer, type, "x", "%s",
             border_text(writer,
                         wraps(walking, x) ? BORDER_WRAP
                         : lanes > 1       ? BORDER_CLAMP
                                           : BORDER_NONE,
                         place, loop_extent(writer, x), writer->index, lanes,
                         MAX(margin.before, margin.after) + lanes < writer->at.nest.extents[x]));
    stores_write(writer, (Stores){0});
    emit_end(writer);
}

/* Fills the cells beyond the domain, in the row that the stage has just written. */
static void write_borders(const Walking *walking)
{
    Writer *writer = walking->writer;
    const Stage *stage = walking->part->stage;
    for (int right = 0; right < 2; right++) {
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
            const WaveField *field = wavefront_field(walking->front, write->region.buffer);
            if (!field || field->border == BORDER_NONE)
                continue;
            const char *width = loop_extent(writer, walking->x);
            emit_if(writer, right ? "stop >= %s" : "first <= 0", width);
            Address row = locate_row(walking, write, field);
            const char *edge = define(writer, text(writer, "%s *", scalar_name(field->now.type.scalar)),
                                      text(writer, "ring%d + (%s + %d + %s)", field->ring, row.pointer,
                                           (int)row.start - right, right ? width : "0"));
            for (int distance = 1, outwards = right ? 1 : -1; distance <= field->radius; distance++)
                emit_set(
                    writer, text(writer, "%s[%d]", edge, outwards * distance), "%s",
                    field->border == BORDER_ZERO
                        ? "0"
                        : text(writer, "%s[%d]", edge, -outwards * border_source(field->border, distance)));
            emit_end(writer);
        }
    }
}

/* The condition on which the register tile at `place` and each axis's number can run. */
static const char *block_fits(const Walking *walking)
{
    Writer *writer = walking->writer;
    const Schedule *schedule = writer->schedule;
    const char *fits = "true";
    for (int axis = 0; axis < walking->x; axis++) {
        int rows = axis == schedule->row_loop ? schedule->rows : 1;
        const char *end = is_free(walking, axis) ? NULL : size_arg(writer, "hi", schedule->interior[axis].hi);
        if (end)
            fits = text(writer, "%s && place%d >= %s && place%d + %d <= %s", fits, axis,
                        size_arg(writer, "lo", schedule->interior[axis].lo), axis, rows,
                        walking->part->escapes ? text(writer, "min(%s, %s)", end, walking->hi[axis]) : end);
    }
    return fits;
}

static void write_rows(const Walking *walking)
{
    Writer *writer = walking->writer;
    const Schedule *schedule = writer->schedule;
    int x = walking->x, blocked = schedule->row_loop;
    bool all_blocks = schedule->block, memory = touches_memory(walking, x);
    for (int axis = 0; axis < x; axis++)
        all_blocks = all_blocks && is_free(walking, axis);
    emit_let(writer, "bool", "inner", "%s", schedule->block ? block_fits(walking) : "false");
    if (schedule->block && schedule->block->store_count > 0) {
        emit_if(writer, "inner");
        for (int axis = 0; axis < x; axis++)
            enter_row(walking, axis, text(writer, "place%d", axis), true);
        write_vectors(walking, schedule->block);
        emit_end(writer);
    }
    if (blocked < 0)
        emit_block(writer);
    else
        emit_for(writer, "row", text(writer, "max(place%d, %s)", blocked, walking->lo[blocked]),
                 text(writer, "min(place%d + %d, %s)", blocked, schedule->rows, walking->hi[blocked]), "1")
            ->unroll = 1;
    for (int axis = 0; axis < x; axis++)
        enter_row(walking, axis, axis == blocked ? "row" : text(writer, "place%d", axis),
                  is_free(walking, axis));
    /* The vectors for the ends of a row can also do the few rows that no block does. */
    bool ends = !is_free(walking, x), rows = !all_blocks && (!schedule->block || memory || !ends);
    if (rows) {
        emit_if(writer, "!inner");
        write_vectors(walking, schedule->row);
        emit_end(writer);
    }
    if (ends)
        write_ends(walking, rows ? "to" : "inner ? to : from");
    write_borders(walking);
    if (walking->fetches > 0)
        prefetch_queue_rows(writer, walking->schedules, walking->front->walked,
                            TURNS_AHEAD * walking->front->turn);
    emit_end(writer);
}

static void find_bounds(Walking *walking, int axis)
{
    Writer *writer = walking->writer;
    const WaveStage *part = walking->part;
    Margin margin = part->margins[axis], growth = part->escapes ? (Margin){0} : walking->front->growth[axis];
    const char *lo = text(writer, "lo%d - %d - later * %d", axis, margin.before, growth.before),
               *hi = text(writer, "hi%d + %d + later * %d", axis, margin.after, growth.after);
    if (!wraps(walking, axis)) {
        lo = text(writer, "max(%s, (%s)0)", lo, writer->idx);
        hi = text(writer, "min(%s, %s)", hi, loop_extent(writer, axis));
    }
    walking->lo[axis] = define(writer, writer->idx, lo);
    walking->hi[axis] = define(writer, writer->idx, hi);
}

/* Whole vectors cover the row from `first` to `stop`, and those from `from` to `to` lie in the interior. */
static void place_vectors(const Walking *walking)
{
    Writer *writer = walking->writer;
    int x = walking->x, lanes = writer->schedule->lanes;
    Span interior = writer->schedule->interior[x];
    emit_index(writer, "first", "%s & -%d", walking->lo[x], lanes);
    emit_index(writer, "stop", "max((%s + %d) & -%d, first)", walking->hi[x], lanes - 1, lanes);
    bool free = is_free(walking, x);
    lanes = steps_back(walking) ? 1 : lanes;
    emit_index(writer, "from", free ? "first" : "clamp(%s, first, stop)",
               free ? "" : size_arg(writer, "lo", round_up(interior.lo, lanes)));
    emit_index(writer, "to", free ? "stop" : "clamp(%s, from, stop)",
               free ? "" : size_arg(writer, "hi", interior.hi / lanes * lanes));
}

/* Register tiles keep to the rows of the turn, though some of those may not be needed. */
static void open_axis(Walking *walking, int axis)
{
    Writer *writer = walking->writer;
    const Wavefront *front = walking->front;
    int rows = axis == writer->schedule->row_loop ? writer->schedule->rows : 1;
    const char *first = walking->lo[axis];
    if (axis == front->walked) {
        const char *top = define(writer, writer->idx,
                                 text(writer, "y + %d + later * %d", walking->part->margins[axis].after,
                                      front->growth[axis].after));
        first = walking->lo[axis] = define(writer, writer->idx, text(writer, "max(%s, %s)", top, first));
        walking->hi[axis] = define(writer, writer->idx,
                                   text(writer, "min(%s + %d, %s)", top, front->turn, walking->hi[axis]));
        if (!walking->part->escapes)
            first = text(writer, "%1$s + ((%2$s - %1$s) & -%3$d)", top, first, rows);
    }
    emit_for(writer, text(writer, "place%d", axis), first, walking->hi[axis], number(writer, rows))->unroll =
        1;
}

static Schedule schedule_stage(const Walking *walking, const WaveStage *part)
{
    Writer *writer = walking->writer;
    Schedule schedule = schedule_choose(
        writer->arena, writer->target, part->stage,
        (Constraints){.tile = &walking->front->tile, .walked = true, .brief = walking->brief});
    if (part->in_place)
        schedule_leave_interior(writer->arena, &schedule);

    for (int i = 0; i < part->stage->write_count; i++)
        schedule.streams &= access_is_aligned(&schedule.nest, &part->stage->writes[i], schedule.lanes);
    return schedule;
}

/* The rows that each loop along x must prefetch, for all loops together to keep up with memory. */
static int count_fetches(const Wavefront *front, const Schedule *schedules)
{
    double rows = 0, loops = 0;
    for (int i = 0; i < front->stage_count && front->walked >= 0; i++) {
        int steps = front->stages[i].phase == PHASE_STEP ? front->most_steps : 0;
        rows += MAX(steps, 1) * prefetch_count_rows(schedules, &schedules[i], front->walked);
        loops += front->stages[i].in_place ? 0 : (double)steps / schedules[i].rows;
    }
    return rows > 0 && loops > 0 ? (int)ceil(rows / loops) : 0;
}

static void write_stage(Walking *walking, const WaveStage *part, const Schedule *schedule)
{
    Writer *writer = walking->writer;
    walking->part = part;
    emit_block(writer);
    writer->schedule = schedule;
    writer->at.nest = schedule->nest;
    writer->at.streams = schedule->streams;
    writer_use(writer, part->stage, 1);
    for (int axis = 0; axis <= walking->x; axis++)
        find_bounds(walking, axis);
    place_vectors(walking);
    for (int axis = 0; axis < walking->x; axis++)
        open_axis(walking, axis);
    write_rows(walking);
    for (int axis = 0; axis <= walking->x; axis++)
        emit_end(writer);
    writer->schedule = NULL;
}

static void place_tile(const Walking *walking)
{
    Writer *writer = walking->writer;
    const Wavefront *front = walking->front;
    const char *position = define(writer, writer->idx, writer->item);
    writer->groups = shape_count(&front->grid);
    writer->group_size = 1;
    for (int axis = walking->x; axis >= 0; axis--) {
        const char *count = size_arg(writer, text(writer, "tiles %d", axis), front->grid.dims[axis]),
                   *size = size_arg(writer, text(writer, "tile %d", axis), front->tile.dims[axis]);
        emit_index(writer, text(writer, "lo%d", axis), "%s %% %s * %s", position, count, size);
        emit_index(writer, text(writer, "hi%d", axis), "min(lo%d + %s, %s)", axis, size,
                   size_arg(writer, loop_name(writer, axis), front->frame.dims[axis]));
        position = define(writer, writer->idx, text(writer, "%s / %s", position, count));
    }
    /* Lanes that nothing needs would be slow on whatever numbers the stack holds. */
    for (const Ring *ring = front->rings; ring < front->rings + front->ring_count; ring++)
        emit_variable(writer, scalar_name(ring->scalar),
                      text(writer, "ring%d[%d] __attribute__((aligned(64)))", (int)(ring - front->rings),
                           (int)(shape_count(&front->cells) * ring->height * ring->versions * ring->fields)),
                      "{0}");
}

void write_wavefront(Writer *writer, const Wavefront *front)
{
    Schedule *schedules = ARENA_NEW(writer->arena, Schedule, front->stage_count);
    Walking walking = {writer,
                       front,
                       schedules,
                       front->frame.rank - 1,
                       !front->stretch.loop && cost_seconds(writer->target, front->cost) < BRIEF_SECONDS,
                       .tables = writer->at.statement};
    for (int i = 0; i < front->stage_count; i++) {
        schedules[i] = schedule_stage(&walking, &front->stages[i]);
        writer->index = MAX(writer->index, schedules[i].nest.index);
    }
    writer->idx = scalar_name(writer->index);
    walking.fetches = walking.brief ? 0 : count_fetches(front, schedules);

    writer->supplier = &walking;
    writer->locate = locate_field;
    writer->by_step = value_by_step;
    Statement *root = writer->at.statement;
    writer->at.statement = ARENA_NEW(writer->arena, Statement, 1);
    place_tile(&walking);
    if (walking.fetches > 0)
        prefetch_begin(writer);
    const char *steps = front->stretch.loop ? size_arg(writer, "steps", front->stretch.count) : "1";
    if (front->walked < 0) {
        emit_block(writer);
    } else {
        Margin margin = wavefront_widest_margin(front, front->walked);
        emit_for(writer, "y",
                 text(writer, "lo%d - %d", front->walked,
                      (int)round_up(margin.before + margin.after, front->turn)),
                 text(writer, "hi%d", front->walked), number(writer, front->turn));
    }
    for (Phase phase = PHASE_LOAD; phase <= PHASE_STORE; phase++) {
        emit_for(writer, "step",
                 phase == PHASE_LOAD   ? "-1"
                 : phase == PHASE_STEP ? "0"
                                       : text(writer, "%s - 1", steps),
                 phase == PHASE_LOAD ? "0" : steps, "1")
            ->unroll = 1;
        emit_index(writer, "later", "%s - 1 - step", steps);
        for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++)
            if (part->phase == phase)
                write_stage(&walking, part, &schedules[part - front->stages]);
        emit_end(writer);
    }
    emit_end(writer);
    statement_add(writer->arena, root, *writer->at.statement);
    writer->at.statement = root;
}
