/* Stencils on a CPU. A work-item takes a strip a few hundred columns wide, and keeps each stage's last rows
 * in a ring of private lines that stays in the cache. Borders cost nothing inside a row: a line is padded
 * once it is written, and a row beyond the domain is just another line of the ring. */
#include "codegen/walk.h"

#include <stdlib.h>

enum {
    LINE_BYTES = 40 << 10, /* for all lines, within a first-level cache */
    NARROWEST = 256,
    WIDEST = 4096,
    ITEMS_PER_UNIT = 8,
};

typedef struct {
    Walk walk;
    int lanes;
    int overlap; /* columns computed on either side of the strip */
    int margin;  /* cells of a line before the strip */
    int strip;
} Lines;

static const char *supply(Writer *writer, int value)
{
    const Walk *walk = writer->supplier;
    const Tap *tap = stages_tap(walk->stages, walk->stage, value);
    if (!tap || !(writer->varies[value] >> writer->x & 1))
        return NULL;
    return text(writer, "vload%d(0, read%d_%d + cell + %d)", writer->lanes, tap->line, tap->dy + WIDEST_HALO,
                tap->dx);
}

static const char *ring_row(const Lines *lines, int index, const char *row)
{
    return text(lines->walk.writer, "(%s - top + %d) %% %d", row, lines->walk.halo.y,
                lines->walk.stages->lines[index].rows);
}

/* Points to each row that the stage reads. A zero border has an extra row in the ring that is never written.
 */
static void point_to_rows(const Lines *lines)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    const Stages *stages = walk->stages;
    for (int index = 0; index < stages->line_count; index++) {
        const Line *kept = &stages->lines[index];
        const char *type = lanes_type(writer->map->code[kept->value].type, 1);
        if (kept->stage == walk->stage)
            line(writer, "%s *write%d = line%d[%s];", type, index, index, ring_row(lines, index, "r"));
        bool wanted[2 * WIDEST_HALO + 1] = {0};
        for (int value = 0; value < writer->map->code_count && kept->stage < walk->stage; value++) {
            const Tap *tap = stages_tap(stages, walk->stage, value);
            int behind = tap ? stages->halos[kept->stage].y - stages->halos[walk->stage].y - tap->dy : -1;
            if (tap && tap->line == index && behind >= 0 && behind < kept->rows)
                wanted[tap->dy + WIDEST_HALO] = true;
        }
        for (int dy = -WIDEST_HALO; dy <= WIDEST_HALO; dy++) {
            if (!wanted[dy + WIDEST_HALO])
                continue;
            const char *row = text(writer, "(r + %d)", dy);
            Border border = dy == 0 || stages->wraps_y ? BORDER_NONE : kept->border_y;
            const char *slot = ring_row(
                lines, index, border_text(writer, border, row, walk->height, writer->index, 1, true));
            if (border == BORDER_ZERO)
                slot = text(writer, "%s < 0 || %s >= %s ? %d : %s", row, row, walk->height, kept->rows, slot);
            line(writer, "const %s *read%d_%d = line%d[%s];", type, index, dy + WIDEST_HALO, index, slot);
        }
    }
}

static void pad_lines(const Lines *lines, bool left)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    const Stages *stages = walk->stages;
    const char *width = loop_extent(writer, writer->x);
    int outwards = left ? -1 : 1;
    line(writer, "if (%s) {", left ? "from == 0" : text(writer, "hi == %s", width));
    line(writer, "const int edge = %s + %d;", left ? "0" : text(writer, "%s - 1 - from", width),
         lines->margin);
    for (int index = 0; index < stages->line_count; index++) {
        const Line *kept = &stages->lines[index];
        for (int distance = 1;
             distance <= kept->radius_x && kept->stage == walk->stage && kept->border_x != BORDER_ZERO;
             distance++)
            line(writer, "write%d[edge + %d] = write%d[edge + %d];", index, outwards * distance, index,
                 -outwards * border_source(kept->border_x, distance));
    }
    line(writer, "}");
}

static void write_row(const Lines *lines)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    const Stages *stages = walk->stages;
    const char *idx = writer->idx, *width = loop_extent(writer, writer->x);
    int lanes = lines->lanes, overlap = (int)round_up(stages->halos[walk->stage].x, lanes);
    bool last = walk->stage == stages->count - 1;
    if (stages->wraps_x)
        line(writer, "const %s lo = from - %d, hi = to + %d;", idx, overlap, overlap);
    else
        line(writer, "const %s lo = max(from - %d, (%s)0), hi = min(to + %d, %s);", idx, overlap, idx,
             overlap, width);

    /* A vector that would cross the domain's edge steps back to end there. */
    bool *outer = scope_open(writer, text(writer, "for (%s at = lo; at < hi; at += %d)", idx, lanes));
    if (stages->wraps_x) {
        line(writer, "at = at < %s && at > %s - %d ? %s - %d : at;", width, width, lanes, width, lanes);
        line(writer, "const %s x = at < 0 ? at + %s : at >= %s ? at - %s : at, cell = at - from + %d;", idx,
             width, width, width, lines->margin);
    } else {
        line(writer, "const %s x = min(at, %s - %d), cell = x - from + %d;", idx, width, lanes,
             lines->margin);
    }
    walk_compute(walk, 0);
    for (int index = 0; index < stages->line_count; index++)
        if (stages->lines[index].stage == walk->stage)
            line(writer, "vstore%d(%s, 0, write%d + cell);", lanes,
                 value_text(writer, stages->lines[index].value, true), index);
    if (last)
        stores_write(writer, 0, true);
    scope_close(writer, outer);
    if (!last && !stages->wraps_x && walk->halo.x > 0) {
        pad_lines(lines, true);
        pad_lines(lines, false);
    }
}

static void write_stage(const Lines *lines)
{
    const Walk *walk = &lines->walk;
    Writer *writer = walk->writer;
    int ahead = walk->stages->halos[walk->stage].y;
    const char *inside = walk->stages->wraps_y
                             ? ""
                             : text(writer, " && y + %d >= 0 && y + %d < %s", ahead, ahead, walk->height);
    bool *outer = scope_open(writer, text(writer, "if (y >= top - %d%s)", 2 * ahead, inside));
    line(writer, "const %s r = y + %d;", writer->idx, ahead);
    walk_enter_row(walk, walk->stages->wraps_y);
    point_to_rows(lines);
    walk_compute(walk, 1U << writer->x);
    write_row(lines);
    scope_close(writer, outer);
}

static int strip_width(const Writer *writer, const Stages *stages)
{
    size_t column = 0;
    for (const Line *kept = stages->lines; kept < stages->lines + stages->line_count; kept++)
        column += (size_t)kept->rows * scalar_size(writer->map->code[kept->value].type);
    if (getenv("T_STRIP"))
        return atoi(getenv("T_STRIP"));
    int strip = WIDEST;
    while (strip > NARROWEST && (size_t)strip * column > LINE_BYTES)
        strip /= 2;
    return strip;
}

void write_line_stencil(Writer *writer)
{
    g_autoptr(Stages) stages = stages_new(writer->map);
    Lines lines = {.lanes = writer->lanes = writer->width, .strip = strip_width(writer, stages)};
    Walk *walk = &lines.walk;
    walk_begin(walk, writer, stages, supply);
    lines.overlap = (int)round_up(walk->halo.x, lines.lanes);
    lines.margin = 2 * lines.overlap;

    /* The last strip takes any columns that do not fill a vector. */
    int64_t strips = ceil_div(writer->extents[writer->x] - lines.lanes + 1, lines.strip);
    writer->group_size = 1;
    writer->groups = walk_place(walk, strips, (int64_t)ITEMS_PER_UNIT * writer->target->compute_units,
                                8 * walk->halo.y + 8, 1024);
    line(writer, "const %s from = strip * %d, to = strip == %s - 1 ? %s : from + %d;", writer->idx,
         lines.strip, size_arg(writer, "strips", strips), loop_extent(writer, writer->x), lines.strip);
    for (int index = 0; index < stages->line_count; index++) {
        const Line *kept = &stages->lines[index];
        line(writer, "%s line%d[%d][%d] __attribute__((aligned(64))) = {{0}};",
             lanes_type(writer->map->code[kept->value].type, 1), index,
             kept->rows + (kept->border_y == BORDER_ZERO), lines.strip + 2 * lines.margin + 2 * lines.lanes);
    }
    line(writer, "for (%s y = top - %d; y < bottom; y++) {", writer->idx, 2 * walk->halo.y);
    for (walk->stage = 0; walk->stage < stages->count; walk->stage++)
        write_stage(&lines);
    line(writer, "}");
}
