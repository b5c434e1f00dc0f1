/* Stencils on a CPU. A work-item takes a strip a few hundred columns wide. For each row one loop runs all the
 * levels, each a vector behind those whose columns it needs. Earlier rows wait in a ring of private lines
 * that stays in the cache; neighbouring columns come from shuffling the last three vectors, which is twice as
 * fast as loading them unaligned.
 *
 * Borders cost almost nothing. A row beyond the domain is just another line of the ring. Vectors are laid out
 * from the edge that a strip touches, so one beyond that edge is a fixed shuffle of its neighbour. */
#include "codegen/walk.h"
#include "schedule/window.h"

enum {
    LINE_BYTES = 26 << 10, /* for all lines, leaving room in a first-level cache for what streams by */
    NARROWEST = 256,
    WIDEST = 2048,
    ITEMS_PER_UNIT = 40,
    ROWS_AHEAD = 3, /* of prefetching */
};

/* One row of one line, as one level reads it. */
typedef struct {
    int level, line, dy;
    bool sideways; /* at other columns than the level's own */
} Reading;

typedef struct {
    Walk walk;
    GArray *readings;
    bool surveying; /* only listing the readings */
    int *lags;      /* by level, in vectors */
    bool *direct;   /* by line: it passes to its readers in a register */
    int lanes, strip;
    int overlap; /* columns computed before the strip */
} Lines;

static Reading *reading_at(const Lines *lines, guint index)
{
    return &g_array_index(lines->readings, Reading, index);
}

static const char *line_type(const Lines *lines, int index, int lanes)
{
    return lanes_type(instr_at(lines->walk.writer, lines->walk.levels->lines[index].value)->type, lanes);
}

static int lag_behind_line(const Lines *lines, const Reading *reading)
{
    return lines->lags[reading->level] - lines->lags[lines->walk.levels->lines[reading->line].level];
}

static int margin(const Lines *lines)
{
    return lines->lags[lines->walk.levels->count - 1] * lines->lanes;
}

static int line_length(const Lines *lines)
{
    return (int)round_up(lines->strip + lines->overlap + 2 * margin(lines) + lines->lanes, 64) + MOST_LANES;
}

/* Lines of one type and height share a ring, named after the first, so that one register points to all their
 * newest rows. Where the processor may not run loads ahead of stores, each store whose pointer must be
 * reloaded stalls the loop. Sets *offset to the line's place in a slot of the ring, and returns the slot's
 * size through *size. */
static int ring_of(const Lines *lines, int index, int *offset, int *size)
{
    const Line *all = lines->walk.levels->lines;
    int first = -1;
    *size = 0;
    for (int other = 0; other < lines->walk.levels->line_count; other++) {
        if (lines->direct[other] || all[other].rows != all[index].rows ||
            line_type(lines, other, 1) != line_type(lines, index, 1))
            continue;
        first = first < 0 ? other : first;
        *offset = other == index ? *size : *offset;
        *size += line_length(lines);
    }
    return first;
}

/* Whether the level keeps the row's last three vectors, as `before`, `here` and `after`. */
static bool has_window(const Lines *lines, const Reading *reading)
{
    return reading->sideways || (lines->direct[reading->line] && lag_behind_line(lines, reading) > 1);
}

static const char *vector_from(const Lines *lines, guint index, int ahead)
{
    const Reading *reading = reading_at(lines, index);
    Writer *writer = lines->walk.writer;
    if (lines->direct[reading->line])
        return text(writer, "made%d", reading->line);
    int offset = 0, size;
    ring_of(lines, reading->line, &offset, &size);
    return text(writer, "LOAD(private, %s, read%u + cell + %d)",
                line_type(lines, reading->line, lines->lanes), index,
                offset + (ahead - lines->lags[reading->level]) * lines->lanes);
}

static const char *supply(Writer *writer, int value)
{
    Lines *lines = writer->supplier;
    const Tap *tap = levels_tap(lines->walk.levels, lines->walk.level, value);
    if (!tap || !(writer->at.nest.varies[value] >> writer->at.nest.x & 1))
        return NULL;
    Reading wanted = {lines->walk.level, tap->line, tap->dy};
    guint index = 0;
    while (index < lines->readings->len &&
           (reading_at(lines, index)->level != wanted.level ||
            reading_at(lines, index)->line != wanted.line || reading_at(lines, index)->dy != wanted.dy))
        index++;
    if (index == lines->readings->len)
        g_array_append_val(lines->readings, wanted);
    reading_at(lines, index)->sideways |= tap->dx != 0;
    if (lines->surveying || !has_window(lines, reading_at(lines, index)))
        return lines->surveying ? "" : vector_from(lines, index, 0);

    const char *items[MOST_LANES];
    for (int lane = 0, lanes = lines->lanes; lane < lanes; lane++) {
        int column = lane + tap->dx;
        const char *vector = text(writer, "%s%u",
                                  column < 0       ? "before"
                                  : column < lanes ? "here"
                                                   : "after",
                                  index);
        items[lane] = lane_of(writer, vector, (column + lanes) % lanes);
    }
    return tap->dx == 0 ? text(writer, "here%u", index)
                        : vector_of(writer, instr_at(writer, value)->type, items, lines->lanes);
}

/* Writes each level once and throws the text away, to learn what it reads. */
static void survey(Lines *lines)
{
    Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    Statement *kept = writer->at.statement;
    writer->at.statement = ARENA_NEW(writer->arena, Statement, 1);
    lines->surveying = true;
    for (walk->level = 0; walk->level < levels->count; walk->level++) {
        emit_block(writer);
        walk_compute(walk, 0);
        emit_end(writer);
    }
    lines->surveying = false;
    writer->at.statement = kept;

    for (guint i = 0; i < lines->readings->len; i++) {
        const Reading *reading = reading_at(lines, i);
        int source = levels->lines[reading->line].level;
        bool newest = levels->halos[source].y - levels->halos[reading->level].y == ABS(reading->dy);
        int lag = lines->lags[source] + reading->sideways + newest;
        for (int level = reading->level; level < levels->count; level++)
            lines->lags[level] = MAX(lines->lags[level], lag);
    }
    for (int index = 0; index < levels->line_count; index++)
        lines->direct[index] = levels->lines[index].rows == 1;
    for (guint i = 0; i < lines->readings->len; i++)
        lines->direct[reading_at(lines, i)->line] &= lag_behind_line(lines, reading_at(lines, i)) <= 2;
}

/* The slot that a line's row was written to. */
static const char *ring_slot(const Lines *lines, int index, const char *row)
{
    const Line *kept = &lines->walk.levels->lines[index];
    return text(lines->walk.writer, "(uint)(%s - top + %d) %% %d", row,
                4 * lines->walk.halo.y - lines->walk.levels->halos[kept->level].y, kept->rows);
}

static void declare_rings(const Lines *lines)
{
    const Levels *levels = lines->walk.levels;
    bool zeros = false;
    for (int index = 0; index < levels->line_count; index++)
        zeros = zeros || levels->lines[index].border_y == BORDER_ZERO;
    for (int index = 0, offset = 0, size; index < levels->line_count; index++)
        if (!lines->direct[index] && ring_of(lines, index, &offset, &size) == index)
            emit_variable(lines->walk.writer, line_type(lines, index, 1),
                          text(lines->walk.writer, "ring%d[%d][%d] __attribute__((aligned(64)))", index,
                               levels->lines[index].rows + zeros, size),
                          "{{0}}");
}

/* Points to the rows that the levels write and read. A zero border has an extra row in the ring that is never
 * written. */
static void point_to_rows(const Lines *lines)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    int offset = 0, size;
    for (int index = 0; index < levels->line_count; index++)
        if (!lines->direct[index] && ring_of(lines, index, &offset, &size) == index)
            emit_variable(
                writer, text(writer, "%s *", line_type(lines, index, 1)), text(writer, "write%d", index),
                text(writer, "ring%d[%s]", index,
                     ring_slot(lines, index,
                               text(writer, "y + %d", levels->halos[levels->lines[index].level].y))));
    for (guint index = 0; index < lines->readings->len; index++) {
        const Reading *reading = reading_at(lines, index);
        const Line *kept = &levels->lines[reading->line];
        const char *row = text(writer, "(y + %d)", levels->halos[reading->level].y + reading->dy);
        Border border = reading->dy == 0 || levels->wraps_y ? BORDER_NONE : kept->border_y;
        const char *slot = ring_slot(lines, reading->line,
                                     border_text(writer, border, row, walk->height, writer->index, 1, true));
        if (border == BORDER_ZERO)
            slot = text(writer, "%s < 0 || %s >= %s ? %d : %s", row, row, walk->height, kept->rows, slot);
        int ring = ring_of(lines, reading->line, &offset, &size);
        if (!lines->direct[reading->line])
            emit_variable(writer, text(writer, "const %s *", line_type(lines, reading->line, 1)),
                          text(writer, "read%u", index), text(writer, "ring%d[%s]", ring, slot));
        static const char *const window[] = {"before", "here", "after"};
        for (int i = 0; i < 3 && has_window(lines, reading); i++)
            emit_variable(writer, line_type(lines, reading->line, lines->lanes),
                          text(writer, "%s%u", window[i], index), "0");
    }
}

/* The vector beyond an edge, made from the one at that edge. */
static const char *beyond_edge(const Lines *lines, guint index, bool left)
{
    Writer *writer = lines->walk.writer;
    const Line *kept = &lines->walk.levels->lines[reading_at(lines, index)->line];
    const char *items[MOST_LANES], *here = text(writer, "here%u", index);
    for (int distance = 1, last = lines->lanes - 1; distance <= lines->lanes; distance++) {
        int source = MIN(border_source(kept->border_x, distance), last);
        items[left ? lines->lanes - distance : distance - 1] =
            lane_of(writer, here, left ? source : last - source);
    }
    return kept->border_x == BORDER_ZERO
               ? "0"
               : vector_of(writer, instr_at(writer, kept->value)->type, items, lines->lanes);
}

static void slide_windows(const Lines *lines)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    bool sideways = false;
    for (guint index = 0; index < lines->readings->len; index++) {
        const Reading *reading = reading_at(lines, index);
        if (reading->level == walk->level && has_window(lines, reading)) {
            emit_set(writer, text(writer, "before%u", index), "here%u", index);
            emit_set(writer, text(writer, "here%u", index), "after%u", index);
            emit_set(writer, text(writer, "after%u", index), "%s", vector_from(lines, index, 1));
        }
        sideways = sideways || (reading->level == walk->level && reading->sideways);
    }
    if (!sideways || walk->levels->wraps_x)
        return;
    const char *last = text(writer, "%s - %d", loop_extent(writer, writer->at.nest.x), lines->lanes);
    emit_if(writer, "RARELY((u%s)(column - 1) >= (u%s)(%s - 1))", writer->idx, writer->idx, last);
    for (guint index = 0; index < lines->readings->len; index++) {
        if (reading_at(lines, index)->level != walk->level || !reading_at(lines, index)->sideways)
            continue;
        for (int left = 0; left < 2; left++) {
            emit_if(writer, "column == %s", left ? "0" : last);
            emit_set(writer, text(writer, "%s%u", left ? "before" : "after", index), "%s",
                     beyond_edge(lines, index, left));
            emit_end(writer);
        }
    }
    emit_do(writer, "BRANCH()");
    emit_end(writer);
}

/* Rows that are not aligned cannot bypass the cache, so they are fetched in good time instead. */
static void write_stores(const Lines *lines)
{
    Writer *writer = lines->walk.writer;
    const Stage *stage = writer->at.nest.stage;
    bool large = writer->at.streams;
    for (int i = 0; i < stage->write_count; i++)
        writer->at.streams =
            writer->at.streams && access_is_aligned(&writer->at.nest, &stage->writes[i], lines->lanes);
    stores_write(writer, (Stores){0});
    for (int i = 0; i < stage->write_count && large && !writer->at.streams; i++)
        access_prefetch(writer, &stage->writes[i], lines->walk.loop_y, text(writer, "%d", ROWS_AHEAD));
}

/* Outside its part of the strip a level computes values that nothing uses, from the nearest elements that
 * exist. */
static void write_level(const Lines *lines)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    const char *idx = writer->idx, *width = loop_extent(writer, writer->at.nest.x);
    int lanes = lines->lanes, behind = lines->lags[walk->level] * lanes;
    bool last = walk->level == levels->count - 1;
    emit_block(writer);
    emit_index(writer, "r", "y + %d", levels->halos[walk->level].y);
    emit_index(writer, "column", "at - %d", behind);
    slide_windows(lines);

    emit_if(writer, last ? "column >= from && y >= top" : "true");
    walk_enter_row(walk, !last);
    const char *column =
        levels->wraps_x
            ? text(writer, "column < 0 ? column + %1$s : column >= %1$s ? column - %1$s : column", width)
            : "column";
    emit_index(writer, "x", "%s",
               last ? "column" : text(writer, "clamp(%s, (%s)0, %s - %d)", column, idx, width, lanes));
    walk_compute(walk, 0);
    for (int index = 0; index < levels->line_count; index++) {
        const char *value = value_text(writer, levels->lines[index].value, true);
        int offset = 0, size, ring = ring_of(lines, index, &offset, &size);
        if (levels->lines[index].level == walk->level && lines->direct[index])
            emit_set(writer, text(writer, "made%d", index), "%s", value);
        else if (levels->lines[index].level == walk->level)
            emit_do(writer, "STORE(private, %s, write%d + cell + %d, %s)", line_type(lines, index, lanes),
                    ring, offset - behind, value);
    }
    if (last)
        write_stores(lines);
    loads_prefetch(writer, walk->loop_y, text(writer, "%d", ROWS_AHEAD));
    emit_end(writer);
    emit_end(writer);
}

static void write_rows(Lines *lines)
{
    Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    emit_index(writer, "lo", "from == 0 && %d ? 0 : from - %d", !walk->levels->wraps_x, lines->overlap);
    emit_for(writer, "y", text(writer, "top - %d", 2 * walk->halo.y), "bottom", "1");
    point_to_rows(lines);
    for (int index = 0; index < walk->levels->line_count; index++)
        if (lines->direct[index])
            emit_variable(writer, line_type(lines, index, lines->lanes), text(writer, "made%d", index), "0");
    emit_for(writer, "at", "lo", text(writer, "to + %d", margin(lines)), number(writer, lines->lanes));
    emit_let(writer, "size_t", "cell", "at - lo + %d", margin(lines));
    /* Each level takes what the others made in earlier turns of the loop, so none waits for another. */
    for (walk->level = walk->levels->count; walk->level-- > 0;)
        write_level(lines);
    emit_end(writer);
    emit_end(writer);
}

/* Code that only picks among bytes or shorts needs no built-in function, so it can use vectors wider than
 * OpenCL's. */
static int widest_lanes(const Writer *writer)
{
    const Stage *stage = writer->at.nest.stage;
    size_t size = 1;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        bool picks = instr->op <= OP_UNIFORM || instr->op == OP_LOAD || instr->op == OP_SHIFT ||
                     (instr->op >= OP_MIN && instr->op <= OP_XOR);
        if (!picks || instr->type >= SCALAR_INT)
            return writer->schedule->lanes;
        size = MAX(size, scalar_size(instr->type));
    }
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        int64_t step;
        if (!type_is_scalar(stage_access(stage, i)->region.buffer->type) ||
            !access_step(&writer->at.nest, stage_access(stage, i), writer->at.nest.x, &step) || step != 1)
            return writer->schedule->lanes;
    }
    return writer->schedule->lanes * (int)(sizeof(int32_t) / size);
}

static int choose_lanes(const Writer *writer, const Walk *walk)
{
    int radius = 0, lanes = widest_lanes(writer);
    for (const Line *kept = walk->levels->lines; kept < walk->levels->lines + walk->levels->line_count;
         kept++) {
        radius = MAX(radius, kept->radius_x);
        lanes = scalar_size(instr_at(writer, kept->value)->type) > sizeof(float)
                    ? MAX(writer->schedule->lanes / 2, SHORT_AXIS)
                    : lanes;
    }
    while (lanes <= radius)
        lanes *= 2;
    while (writer->at.nest.extents[writer->at.nest.x] < narrowest_stencil(lanes, walk->halo.x))
        lanes /= 2;
    return lanes;
}

static int strip_width(const Lines *lines)
{
    const Levels *levels = lines->walk.levels;
    size_t column = 1;
    for (int index = 0; index < levels->line_count; index++)
        if (!lines->direct[index])
            column += (size_t)levels->lines[index].rows *
                      scalar_size(levels->stage->code[levels->lines[index].value].type);

    return CLAMP((int)(LINE_BYTES / column) / 64 * 64, NARROWEST, WIDEST);
}

/* Strips are laid out from the left edge. Where that does not end on the right edge, the last work-item takes
 * a second, narrow strip laid out from there, which overlaps its first. */
static void write_strips(Lines *lines, int64_t strips, int64_t end)
{
    Writer *writer = lines->walk.writer;
    const char *width = loop_extent(writer, writer->at.nest.x), *last = size_arg(writer, "end", end);
    const char *each = size_arg(writer, "strip", round_up(ceil_div(end, strips), lines->lanes));
    emit_index(writer, "first", "strip * %s", each);
    emit_index(writer, "stop", "min(first + %s, %s)", each, last);
    emit_for(writer, "part", "0", text(writer, "1 + (stop == %s && stop < %s && first < stop)", last, width),
             "1")
        ->unroll = 1;
    emit_index(writer, "from", "part ? %1$s - (%1$s - stop + %2$d) / %3$d * %3$d : first", width,
               lines->lanes - 1, lines->lanes);
    emit_index(writer, "to", "part ? %s : stop", width);
    emit_return_if(writer, "from >= to");
    write_rows(lines);
    emit_end(writer);
}

void write_line_stencil(Writer *writer)
{
    g_autoptr(Levels) levels =
        levels_new(writer->at.nest.stage,
                   last_long_axis(&writer->at.nest.stage->domain, writer->at.nest.stage->domain.rank));
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(Reading));
    g_autofree int *lags = g_new0(int, levels->count);
    g_autofree bool *direct = g_new0(bool, levels->line_count);
    Lines lines = {.readings = readings, .lags = lags, .direct = direct};
    Walk *walk = &lines.walk;
    walk_begin(walk, writer, levels, supply);
    lines.lanes = writer->at.lanes = choose_lanes(writer, walk);
    lines.overlap = (int)round_up(walk->halo.x, lines.lanes);
    survey(&lines);
    lines.strip = strip_width(&lines);

    int64_t width = writer->at.nest.extents[writer->at.nest.x], spare = width % lines.lanes;
    int64_t end = spare == 0 ? width : width - spare - lines.overlap, strips = ceil_div(end, lines.strip);
    writer->group_size = 1;
    writer->groups = walk_place(walk, strips,
                                CLAMP(nest_points(&writer->at.nest, nest_outer(&writer->at.nest)) * strips /
                                          ((int64_t)ITEMS_PER_UNIT * writer->target->compute_units),
                                      window_least_band(levels), 1024));
    declare_rings(&lines);
    write_strips(&lines, strips, end);
}
