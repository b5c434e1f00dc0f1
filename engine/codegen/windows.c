/* Stencils on a GPU. A work-item takes four columns and keeps each stage's last rows in registers, wide
 * enough for the later stages, so work-items never wait for each other. Only those near an edge run the code
 * that applies borders. */
#include "codegen/walk.h"

enum { LANES = WINDOW_LANES, GROUP = 128, ITEMS_PER_UNIT = 2048, ROWS_AHEAD = 4 };

typedef struct {
    Walk walk;
    int first; /* the column of the vector being written, relative to the work-item's own */
} Windows;

static int halo_of(const Stages *stages, int index)
{
    return stages->halos[stages->lines[index].stage].x;
}

/* A cell of a line, by rows back from the newest and by column; NULL if the line has none there. */
static const char *cell(const Walk *walk, int index, int behind, int column)
{
    int halo = halo_of(walk->stages, index);
    if (column < -halo || column >= LANES + halo)
        return NULL;
    return text(walk->writer, "line%d[%d][%d]", index, behind, column + halo);
}

static int rows_behind(const Walk *walk, int index)
{
    return walk->stages->halos[walk->stages->lines[index].stage].y - walk->stages->halos[walk->stage].y;
}

static const char *supply(Writer *writer, int value)
{
    const Windows *windows = writer->supplier;
    const Walk *walk = &windows->walk;
    const Tap *tap = stages_tap(walk->stages, walk->stage, value);
    if (!tap || !(writer->varies[value] >> writer->x & 1))
        return NULL;
    const char *items[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        items[lane] =
            cell(walk, tap->line, rows_behind(walk, tap->line) - tap->dy, windows->first + lane + tap->dx);
        items[lane] =
            items[lane] ? items[lane] : text(writer, "(%s)0", lanes_type(writer->map->code[value].type, 1));
    }
    return vector_of(writer, writer->map->code[value].type, items, LANES);
}

/* Fills the rows of a line that lie beyond the domain, before the stage reads them. */
static void fix_rows(const Walk *walk, int index)
{
    Writer *writer = walk->writer;
    Border border = walk->stages->lines[index].border_y;
    int radius = stages_radius_y(walk->stages, walk->stage, index), halo = halo_of(walk->stages, index);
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
    const Line *kept = &walk->stages->lines[index];
    int halo = halo_of(walk->stages, index);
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
    Border border = windows->walk.stages->wraps_x ? BORDER_WRAP : BORDER_CLAMP;
    line(writer, "const %s x = %s;", type,
         border_text(writer, border, "at", loop_extent(writer, writer->x), writer->index, LANES, false));
}

static void write_vectors(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Stages *stages = walk->stages;
    int overlap = (int)round_up(stages->halos[walk->stage].x, LANES);
    bool last = walk->stage == stages->count - 1;
    for (windows->first = -overlap; windows->first <= overlap; windows->first += LANES) {
        bool *outer = scope_open(writer, last ? "if (y >= top)" : "");
        place_vector(windows, edged);

        walk_compute(walk, 0);
        for (int index = 0; index < stages->line_count; index++) {
            int value = stages->lines[index].value;
            for (int lane = 0; lane < LANES && stages->lines[index].stage == walk->stage; lane++) {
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

static void write_stage(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Stages *stages = walk->stages;
    int ahead = stages->halos[walk->stage].y;
    bool *outer = scope_open(writer, "");
    /* Before its first useful row a stage repeats that one, which is cheaper than a branch. */
    line(writer, "const %s r = max(y + %d, top - %d);", writer->idx, ahead, ahead);
    walk_enter_row(walk, edged);
    for (int index = 0; index < stages->line_count; index++) {
        int halo = halo_of(stages, index);
        for (int behind = stages->lines[index].rows;
             stages->lines[index].stage == walk->stage && --behind > 0;)
            for (int column = -halo; column < LANES + halo; column++)
                line(writer, "%s = %s;", cell(walk, index, behind, column),
                     cell(walk, index, behind - 1, column));
        if (edged && !stages->wraps_y) {
            line(writer, "if (r == y + %d) {", ahead);
            fix_rows(walk, index);
            line(writer, "}");
        }
    }
    walk_compute(walk, 1U << writer->x);
    write_vectors(windows, edged);
    for (int index = 0; index < stages->line_count && edged && !stages->wraps_x; index++)
        if (stages->lines[index].stage == walk->stage)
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
    for (walk->stage = 0; walk->stage < walk->stages->count; walk->stage++)
        write_stage(windows, edged);
    line(writer, "}");
}

void write_window_stencil(Writer *writer)
{
    g_autoptr(Stages) stages =
        stages_new(writer->map, last_long_axis(&writer->map->domain, writer->map->domain.rank));
    Windows windows;
    Walk *walk = &windows.walk;
    writer->lanes = LANES;
    walk_begin(walk, writer, stages, supply);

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
    for (int index = 0; index < stages->line_count; index++)
        line(writer, "%s line%d[%d][%d] = {{0}};",
             lanes_type(writer->map->code[stages->lines[index].value].type, 1), index,
             stages->lines[index].rows, LANES + 2 * halo_of(stages, index));
    line(writer, "if (warp >= %d && warp + %d <= %s && top >= %d && bottom + %d <= %s) {", overlap,
         LANES * WARP + overlap, width, walk->halo.y, walk->halo.y, walk->height);
    write_walk(&windows, false);
    line(writer, "} else {");
    write_walk(&windows, true);
    line(writer, "}");
}
