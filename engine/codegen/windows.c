/* Stencils on a GPU. A work-item takes four columns and keeps each level's last rows in registers, wide
 * enough for the later levels, so work-items never wait for each other. Only those near an edge run the code
 * that applies borders. */
#include "codegen/walk.h"
#include "ir/bounds.h"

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
    if (!tap || !(writer->at.nest.varies[value] >> writer->at.nest.x & 1))
        return NULL;
    const char *items[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        items[lane] =
            cell(walk, tap->line, rows_behind(walk, tap->line) - tap->dy, windows->first + lane + tap->dx);
        items[lane] =
            items[lane] ? items[lane] : text(writer, "(%s)0", lanes_type(instr_at(writer, value)->type, 1));
    }
    return vector_of(writer, instr_at(writer, value)->type, items, LANES);
}

/* Fills the rows of a line that lie beyond the domain, before the level reads them. */
static void fix_rows(const Walk *walk, int index)
{
    Writer *writer = walk->writer;
    Border border = walk->levels->lines[index].border_y;
    int radius = levels_radius_y(walk->levels, walk->level, index), halo = halo_of(walk->levels, index);
    for (int outwards = -1; outwards <= 1; outwards += 2) {
        for (int gap = 0; gap < radius; gap++) {
            emit_if(writer, "r == %s",
                    outwards < 0 ? text(writer, "%d", gap) : text(writer, "%s - %d", walk->height, gap + 1));
            for (int distance = 1; gap + distance <= radius; distance++) {
                int edge = rows_behind(walk, index) - outwards * gap;
                for (int column = -halo; column < LANES + halo; column++)
                    emit_set(
                        writer, cell(walk, index, edge - outwards * distance, column), "%s",
                        border == BORDER_ZERO
                            ? "0"
                            : cell(walk, index, edge + outwards * border_source(border, distance), column));
            }
            emit_end(writer);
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
                if (!to || !from)
                    continue;
                emit_if(writer, "%s == %d", outwards < 0 ? "-left" : "right", edge);
                emit_set(writer, to, "%s", from);
                emit_end(writer);
            }
        }
    }
}

static void place_vector(const Windows *windows, bool edged)
{
    Writer *writer = windows->walk.writer;
    writer->at.layout = edged ? LANES_SPREAD : LANES_PACKED;
    if (!edged) {
        emit_index(writer, "x", "left + %d", windows->first);
        return;
    }
    const char *type = lanes_type(writer->index, LANES);
    emit_let(writer, type, "at", "left + %d + (%s)(0, 1, 2, 3)", windows->first, type);
    Border border = windows->walk.levels->wraps_x ? BORDER_WRAP : BORDER_CLAMP;
    emit_let(writer, type, "x", "%s",
             border_text(writer, border, "at", loop_extent(writer, writer->at.nest.x), writer->index, LANES,
                         false));
}

static void write_vectors(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    int overlap = (int)round_up(levels->halos[walk->level].x, LANES);
    bool last = walk->level == levels->count - 1;
    for (windows->first = -overlap; windows->first <= overlap; windows->first += LANES) {
        emit_if(writer, last ? "y >= top" : "true");
        place_vector(windows, edged);

        walk_compute(walk, 0);
        for (int index = 0; index < levels->line_count; index++) {
            int value = levels->lines[index].value;
            for (int lane = 0; lane < LANES && levels->lines[index].level == walk->level; lane++) {
                const char *to = cell(walk, index, 0, windows->first + lane),
                           *from = value_text(writer, value, false);
                if (to)
                    emit_set(writer, to, "%s",
                             value_is_vector(writer, value) ? lane_of(writer, from, lane) : from);
            }
        }
        if (last)
            stores_write(writer, (Stores){0});
        if (!edged && windows->first == 0)
            loads_prefetch(writer, walk->loop_y,
                           text(writer, "(int)min(bottom - 1 - y, (%s)%d)", writer->idx, ROWS_AHEAD));
        emit_end(writer);
    }
}

static void write_level(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    int ahead = levels->halos[walk->level].y;
    emit_block(writer);
    /* Before its first useful row a level repeats that one, which is cheaper than a branch. */
    emit_index(writer, "r", "max(y + %d, top - %d)", ahead, ahead);
    walk_enter_row(walk, edged);
    for (int index = 0; index < levels->line_count; index++) {
        int halo = halo_of(levels, index);
        for (int behind = levels->lines[index].rows;
             levels->lines[index].level == walk->level && --behind > 0;)
            for (int column = -halo; column < LANES + halo; column++)
                emit_set(writer, cell(walk, index, behind, column), "%s",
                         cell(walk, index, behind - 1, column));
        if (edged && !levels->wraps_y) {
            emit_if(writer, "r == y + %d", ahead);
            fix_rows(walk, index);
            emit_end(writer);
        }
    }
    walk_compute(walk, 1U << writer->at.nest.x);
    write_vectors(windows, edged);
    for (int index = 0; index < levels->line_count && edged && !levels->wraps_x; index++)
        if (levels->lines[index].level == walk->level)
            fix_columns(walk, index);
    emit_end(writer);
}

static void write_walk(Windows *windows, bool edged)
{
    Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    /* Three is the usual height of a line, whose rows then never move. */
    emit_for(writer, "y", text(writer, "top - %d", 2 * walk->halo.y), "bottom", "1")->unroll =
        edged ? UNROLL_FREELY : 3;
    for (walk->level = 0; walk->level < walk->levels->count; walk->level++)
        write_level(windows, edged);
    emit_end(writer);
}

void write_window_stencil(Writer *writer)
{
    g_autoptr(Levels) levels =
        levels_new(writer->at.nest.stage,
                   last_long_axis(&writer->at.nest.stage->domain, writer->at.nest.stage->domain.rank));
    Windows windows;
    Walk *walk = &windows.walk;
    writer->at.lanes = LANES;
    walk_begin(walk, writer, levels, supply);

    /* A warp never spans two bands, so that all of it takes the same branch. */
    int64_t strips = round_up(ceil_div(writer->at.nest.extents[writer->at.nest.x], LANES), WARP);
    int64_t most = 16 * MAX(walk->halo.y, 1);
    int64_t items = walk_place(walk, strips, (int64_t)ITEMS_PER_UNIT * writer->target->compute_units,
                               MIN(2 * walk->halo.y + 2, most), most);
    writer->group_size = gpu_group_size(writer, GROUP);
    writer->groups = ceil_div(items, writer->group_size);

    const char *width = loop_extent(writer, writer->at.nest.x);
    int overlap = (int)round_up(walk->halo.x, LANES);
    emit_index(writer, "left", "strip * %d", LANES);
    emit_index(writer, "right", "%s - 1 - left", width);
    emit_index(writer, "warp", "left / %d * %d", LANES * WARP, LANES * WARP);
    emit_return_if(writer, "right < 0");
    for (int index = 0; index < levels->line_count; index++)
        emit_variable(writer, lanes_type(instr_at(writer, levels->lines[index].value)->type, 1),
                      text(writer, "line%d[%d][%d]", index, levels->lines[index].rows,
                           LANES + 2 * halo_of(levels, index)),
                      "{{0}}");
    const Stage *stage = writer->at.nest.stage;
    Span interior[MAX_RANK];
    stage_interior(stage, interior);
    for (int axis = 0; axis < stage->domain.rank; axis++)
        if (axis != levels->axis_x && axis != levels->axis_y)
            interior[axis] = (Span){0, stage->domain.dims[axis]};
    Span columns = interior[levels->axis_x],
         rows = levels->axis_y < 0 ? (Span){0, 1} : interior[levels->axis_y];
    emit_if(writer, "warp >= %s && warp + %d <= %s && top >= %s && bottom <= %s",
            size_arg(writer, "left", columns.lo + overlap), LANES * WARP,
            size_arg(writer, "right", columns.hi - overlap), size_arg(writer, "top", rows.lo + walk->halo.y),
            size_arg(writer, "bottom", rows.hi - walk->halo.y));
    writer->at.choices = stage_choices(writer->arena, stage, interior);
    write_walk(&windows, false);
    emit_else(writer);
    write_walk(&windows, true);
    emit_end(writer);
}
