/* Stencils on a GPU. A work-item takes four columns and keeps each level's last rows in registers, wide
 * enough for the later levels, so work-items never wait for each other. Only those near an edge run the code
 * that applies borders. */
#include "codegen/walk.h"

enum { LANES = WINDOW_LANES, GROUP = 128, ITEMS_PER_UNIT = 2048, ROWS_AHEAD = 4 };

typedef struct {
    Walk walk;
    int first; /* the column of the vector being written, relative to the work-item's own */
} Windows;

static int halo_of(const Levels *levels, int index)
{
    return levels->halos[levels->lines[index].level].x;
}

/* A cell of a line, by rows back from the newest and by column; NULL if the line has none there. */
static const char *cell(const Walk *walk, int index, int behind, int column)
{
    int halo = halo_of(walk->levels, index);
    if (column < -halo || column >= LANES + halo)
        return NULL;
    return text(walk->writer, "line%d[%d][%d]", index, behind, column + halo);
}

static int rows_behind(const Walk *walk, int index)
{
    return walk->levels->halos[walk->levels->lines[index].level].y - walk->levels->halos[walk->level].y;
}

static const char *supply(Writer *writer, int value)
{
    const Windows *windows = writer->supplier;
    const Walk *walk = &windows->walk;
    const Tap *tap = levels_tap(walk->levels, walk->level, value);
    if (!tap || !(writer->varies[value] >> writer->x & 1))
        return NULL;
    const char *items[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        items[lane] =
            cell(walk, tap->line, rows_behind(walk, tap->line) - tap->dy, windows->first + lane + tap->dx);
        items[lane] =
            items[lane] ? items[lane] : text(writer, "(%s)0", lanes_type(writer->stage->code[value].type, 1));
    }
    return vector_of(writer, writer->stage->code[value].type, items, LANES);
}

/* Fills the rows of a line that lie beyond the domain, before the level reads them. */
static void fix_rows(const Walk *walk, int index)
{
    Writer *writer = walk->writer;
    Border border = walk->levels->lines[index].border_y;
    int radius = levels_radius_y(walk->levels, walk->level, index), halo = halo_of(walk->levels, index);
    for (int outwards = -1; outwards <= 1; outwards += 2) {
        for (int gap = 0; gap < radius; gap++) {
            line(writer, "if (r == %s) {",
                 outwards < 0 ? text(writer, "%d", gap) : text(writer, "%s - %d", walk->height, gap + 1));
            for (int distance = 1; gap + distance <= radius; distance++) {
                int edge = rows_behind(walk, index) - outwards * gap;
                for (int column = -halo; column < LANES + halo; column++)
                    line(writer, "%s = %s;", cell(walk, index, edge - outwards * distance, column),
                         border == BORDER_ZERO
                             ? "0"
                             : cell(walk, index, edge + outwards * border_source(border, distance), column));
            }
            line(writer, "}");
        }
    }
}

/* Fills the cells of a line's newest row that lie beyond the domain. */
static void fix_columns(const Walk *walk, int index)
{
    Writer *writer = walk->writer;
    const Line *kept = &walk->levels->lines[index];
    int halo = halo_of(walk->levels, index);
    for (int outwards = -1; outwards <= 1; outwards += 2) {
        for (int edge = -halo; edge < LANES + halo; edge++) {
            if (outwards < 0 ? edge > 0 || edge % LANES != 0 : edge < 0)
                continue;
            for (int distance = 1; distance <= kept->radius_x; distance++) {
                const char *to = cell(walk, index, 0, edge + outwards * distance);
                const char *from =
                    kept->border_x == BORDER_ZERO
                        ? "0"
                        : cell(walk, index, 0, edge - outwards * border_source(kept->border_x, distance));
                if (to && from)
                    line(writer, "if (%s == %d) %s = %s;", outwards < 0 ? "-left" : "right", edge, to, from);
            }
        }
    }
}

static void place_vector(const Windows *windows, bool edged)
{
    Writer *writer = windows->walk.writer;
    writer->layout = edged ? LANES_SPREAD : LANES_PACKED;
    if (!edged) {
        line(writer, "const %s x = left + %d;", writer->idx, windows->first);
        return;
    }
    const char *type = lanes_type(writer->index, LANES);
    line(writer, "const %s at = left + %d + (%s)(0, 1, 2, 3);", type, windows->first, type);
    Border border = windows->walk.levels->wraps_x ? BORDER_WRAP : BORDER_CLAMP;
    line(writer, "const %s x = %s;", type,
         border_text(writer, border, "at", loop_extent(writer, writer->x), writer->index, LANES, false));
}

static void write_vectors(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    int overlap = (int)round_up(levels->halos[walk->level].x, LANES);
    bool last = walk->level == levels->count - 1;
    for (windows->first = -overlap; windows->first <= overlap; windows->first += LANES) {
        bool *outer = scope_open(writer, last ? "if (y >= top)" : "");
        place_vector(windows, edged);

        walk_compute(walk, 0);
        for (int index = 0; index < levels->line_count; index++) {
            int value = levels->lines[index].value;
            for (int lane = 0; lane < LANES && levels->lines[index].level == walk->level; lane++) {
                const char *to = cell(walk, index, 0, windows->first + lane),
                           *from = value_text(writer, value, false);
                if (to)
                    line(writer, "%s = %s;", to,
                         value_is_vector(writer, value) ? lane_of(writer, from, lane) : from);
            }
        }
        if (last)
            stores_write(writer, 0, true);
        if (!edged && windows->first == 0)
            loads_prefetch(writer, walk->loop_y,
                           text(writer, "(int)min(bottom - 1 - y, (%s)%d)", writer->idx, ROWS_AHEAD));
        scope_close(writer, outer);
    }
}

static void write_level(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    int ahead = levels->halos[walk->level].y;
    bool *outer = scope_open(writer, "");
    /* Before its first useful row a level repeats that one, which is cheaper than a branch. */
    line(writer, "const %s r = max(y + %d, top - %d);", writer->idx, ahead, ahead);
    walk_enter_row(walk, edged);
    for (int index = 0; index < levels->line_count; index++) {
        int halo = halo_of(levels, index);
        for (int behind = levels->lines[index].rows;
             levels->lines[index].level == walk->level && --behind > 0;)
            for (int column = -halo; column < LANES + halo; column++)
                line(writer, "%s = %s;", cell(walk, index, behind, column),
                     cell(walk, index, behind - 1, column));
        if (edged && !levels->wraps_y) {
            line(writer, "if (r == y + %d) {", ahead);
            fix_rows(walk, index);
            line(writer, "}");
        }
    }
    walk_compute(walk, 1U << writer->x);
    write_vectors(windows, edged);
    for (int index = 0; index < levels->line_count && edged && !levels->wraps_x; index++)
        if (levels->lines[index].level == walk->level)
            fix_columns(walk, index);
    scope_close(writer, outer);
}

static void write_walk(Windows *windows, bool edged)
{
    Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    if (!edged)
        line(writer, "#pragma unroll 3"); /* the usual height of a line, whose rows then never move */
    line(writer, "for (%s y = top - %d; y < bottom; y++) {", writer->idx, 2 * walk->halo.y);
    for (walk->level = 0; walk->level < walk->levels->count; walk->level++)
        write_level(windows, edged);
    line(writer, "}");
}

void write_window_stencil(Writer *writer)
{
    g_autoptr(Levels) levels =
        levels_new(writer->stage, last_long_axis(&writer->stage->domain, writer->stage->domain.rank));
    Windows windows;
    Walk *walk = &windows.walk;
    writer->lanes = LANES;
    walk_begin(walk, writer, levels, supply);

    /* A warp never spans two bands, so that all of it takes the same branch. */
    int64_t strips = round_up(ceil_div(writer->extents[writer->x], LANES), WARP);
    int64_t most = 16 * MAX(walk->halo.y, 1);
    int64_t items = walk_place(walk, strips, (int64_t)ITEMS_PER_UNIT * writer->target->compute_units,
                               MIN(2 * walk->halo.y + 2, most), most);
    writer->group_size = gpu_group_size(writer, GROUP);
    writer->groups = ceil_div(items, writer->group_size);

    const char *idx = writer->idx, *width = loop_extent(writer, writer->x);
    int overlap = (int)round_up(walk->halo.x, LANES);
    line(writer, "const %s left = strip * %d, right = %s - 1 - left, warp = left / %d * %d;", idx, LANES,
         width, LANES * WARP, LANES * WARP);
    line(writer, "if (right < 0) return;");
    for (int index = 0; index < levels->line_count; index++)
        line(writer, "%s line%d[%d][%d] = {{0}};",
             lanes_type(writer->stage->code[levels->lines[index].value].type, 1), index,
             levels->lines[index].rows, LANES + 2 * halo_of(levels, index));
    line(writer, "if (warp >= %d && warp + %d <= %s && top >= %d && bottom + %d <= %s) {", overlap,
         LANES * WARP + overlap, width, walk->halo.y, walk->halo.y, walk->height);
    write_walk(&windows, false);
    line(writer, "} else {");
    write_walk(&windows, true);
    line(writer, "}");
}
