/* Stencils on a GPU. A work-item takes a few columns and keeps each level's last rows in registers. It either
 * computes them wide enough for the later levels, or gets the neighbouring columns from the others of its
 * warp: see WindowCut. Only warps near an edge run the code that applies borders. */

#include "codegen/prefetch.h"
#include "codegen/walk.h"
#include "ir/bounds.h"
#include "ir/function.h"
#include "schedule/window.h"

enum { GROUP = 128, ROWS_AHEAD = 3, FEW_LOADS = 2 };

typedef struct {
    Walk walk;
    WindowCut cut;
    bool whole; /* each vector lies wholly inside the domain or wholly outside */
    bool hopes; /* the interior leaves extreme quotients to the code for edges, and so has no branch */
    const bool *computed; /* by instruction, in the walk being written */
    int first;            /* the column of the vector being written, relative to the work-item's own */
} Windows;

static int halo_of(const Windows *windows, int index)
{
    return window_halo(windows->cut, windows->walk.levels, &windows->walk.levels->lines[index]);
}

/* A cell of a line, by rows back from the newest and by column; NULL if the line has none there. */
static const char *cell(const Windows *windows, int index, int behind, int column)
{
    int halo = halo_of(windows, index);
    if (column < -halo || column >= windows->cut.lanes + halo)
        return NULL;
    return text(windows->walk.writer, "line%d[%d][%d]", index, behind, column + halo);
}

static int rows_behind(const Walk *walk, int index)
{
    return walk->levels->halos[walk->levels->lines[index].level].below -
           walk->levels->halos[walk->level].below;
}

static const char *supply(Writer *writer, int value)
{
    const Windows *windows = writer->supplier;
    const Walk *walk = &windows->walk;
    const Tap *tap = levels_tap(walk->levels, walk->level, value);
    if (!tap || !(writer->at.nest.varies[value] >> writer->at.nest.x & 1))
        return NULL;
    const char *items[WINDOW_LANES];
    for (int lane = 0; lane < windows->cut.lanes; lane++) {
        items[lane] =
            cell(windows, tap->line, rows_behind(walk, tap->line) - tap->dy, windows->first + lane + tap->dx);
        items[lane] =
            items[lane] ? items[lane] : text(writer, "(%s)0", lanes_type(instr_at(writer, value)->type, 1));
    }
    return vector_of(writer, instr_at(writer, value)->type, items, windows->cut.lanes);
}

/* Fills the rows of a line that lie beyond the domain, before the level reads them. */
static void fix_rows(const Windows *windows, int index)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    Border border = walk->levels->lines[index].border_y;
    int halo = halo_of(windows, index);
    for (int outwards = -1; outwards <= 1; outwards += 2) {
        int radius = levels_radius_y(walk->levels, walk->level, index, outwards);
        for (int gap = 0; gap < radius; gap++) {
            emit_if(writer, "r == %s",
                    outwards < 0 ? text(writer, "%d", gap) : text(writer, "%s - %d", walk->height, gap + 1));
            emit_do(writer, "BRANCH()");
            for (int distance = 1; gap + distance <= radius; distance++) {
                int edge = rows_behind(walk, index) - outwards * gap;
                for (int column = -halo; column < windows->cut.lanes + halo; column++)
                    emit_set(writer, cell(windows, index, edge - outwards * distance, column), "%s",
                             border == BORDER_ZERO
                                 ? "0"
                                 : cell(windows, index, edge + outwards * border_source(border, distance),
                                        column));
            }
            emit_end(writer);
        }
    }
}

/* Fills the cells of a line's newest row that lie beyond the domain. */
static void fix_columns(const Windows *windows, int index)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Line *kept = &walk->levels->lines[index];
    int halo = halo_of(windows, index);
    for (int outwards = -1; outwards <= 1; outwards += 2) {
        for (int edge = -halo; edge < windows->cut.lanes + halo; edge++) {
            if (outwards < 0 ? edge > 0 || edge % windows->cut.lanes != 0
                             : edge < 0 || (windows->whole && (edge + 1) % windows->cut.lanes != 0))
                continue;
            for (int distance = 1; distance <= kept->radius_x; distance++) {
                const char *to = cell(windows, index, 0, edge + outwards * distance);
                const char *from =
                    kept->border_x == BORDER_ZERO
                        ? "0"
                        : cell(windows, index, 0, edge - outwards * border_source(kept->border_x, distance));
                if (!to || !from)
                    continue;
                emit_if(writer, "%s == %d", outwards < 0 ? "-left" : "right", edge);
                emit_set(writer, to, "%s", from);
                emit_end(writer);
            }
        }
    }
}

/* Returns the condition on which the vector may be stored. */
static const char *place_vector(const Windows *windows, bool edged)
{
    Writer *writer = windows->walk.writer;
    int lanes = windows->cut.lanes;
    const char *width = loop_extent(writer, writer->at.nest.x), *type = lanes_type(writer->index, lanes);
    bool wraps = windows->walk.levels->wraps_x,
         near = writer->at.nest.extents[writer->at.nest.x] >= 2 * WARP * lanes;
    writer->at.layout = edged && !windows->whole ? LANES_SPREAD : LANES_PACKED;
    if (writer->at.layout == LANES_SPREAD) {
        emit_let(writer, type, "at", "left + %d + (%s)(0, 1%s)", windows->first, type,
                 lanes > 2 ? ", 2, 3" : "");
        emit_let(
            writer, type, "x", "%s",
            border_text(writer, wraps ? BORDER_WRAP : BORDER_CLAMP, "at", width, writer->index, lanes, near));
        return "true";
    }
    emit_index(writer, "at", "left + %d", windows->first);
    emit_index(writer, "x", "%s",
               !edged  ? "at"
               : wraps ? border_text(writer, BORDER_WRAP, "at", width, writer->index, 1, near)
                       : text(writer, "clamp(at, (%s)0, %s - %d)", writer->idx, width, lanes));
    return "x == at";
}

static void write_vectors(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    Halo halo = windows->cut.exchanges ? (Halo){0} : levels->halos[walk->level];
    bool last = walk->level == levels->count - 1;
    for (windows->first = -(int)round_up(halo.left, windows->cut.lanes);
         windows->first < windows->cut.lanes + halo.right; windows->first += windows->cut.lanes) {
        emit_block(writer);
        const char *placed = place_vector(windows, edged);
        for (int lane = 0; lane < windows->cut.lanes; lane++)
            if (windows->first + lane < -halo.left ||
                windows->first + lane >= windows->cut.lanes + halo.right)
                writer->at.idle_lanes |= 1U << lane;
        walk_compute(walk, 0);
        for (int index = 0; index < levels->line_count; index++) {
            int value = levels->lines[index].value;
            for (int lane = 0; lane < windows->cut.lanes && levels->lines[index].level == walk->level;
                 lane++) {
                const char *to = cell(windows, index, 0, windows->first + lane),
                           *from = value_text(writer, value, false);
                if (to)
                    emit_set(writer, to, "%s",
                             value_is_vector(writer, value) ? lane_of(writer, from, lane) : from);
            }
        }
        if (last) {
            emit_if(writer, "y >= top && y < bottom && stores && %s", placed);
            stores_write(writer, (Stores){0});
            emit_end(writer);
        }
        if (windows->first == 0 && (!edged || (windows->whole && !walk->levels->wraps_y)))
            loads_prefetch(writer, walk->loop_y,
                           text(writer, "(int)min(%s - 1 - r, (%s)%d)", walk->height, writer->idx,
                                writer->at.loads->len > FEW_LOADS ? 1 : ROWS_AHEAD));
        emit_end(writer);
    }
}

/* Whether any level reads a line this far along the row. */
static bool is_read_at(const Windows *windows, int index, int dx)
{
    const Levels *levels = windows->walk.levels;
    for (int value = 0; value < levels->stage->code_count; value++)
        if (windows->computed[value] && levels->taps[value].line == index &&
            levels->taps[value].dx * dx >= dx * dx)
            return true;
    return false;
}

static int word_count(const Windows *windows, int index)
{
    return scalar_size(instr_at(windows->walk.writer, windows->walk.levels->lines[index].value)->type) >
                   sizeof(uint32_t)
               ? 2
               : 1;
}

/* Offers the cell that a neighbour wants in `column`, or takes that column from the neighbour. */
static void exchange_cell(const Windows *windows, int index, int column, bool takes)
{
    Writer *writer = windows->walk.writer;
    Scalar scalar = instr_at(writer, windows->walk.levels->lines[index].value)->type;
    int distance = (int)wide_floor_div(column, windows->cut.lanes),
        source = column - distance * windows->cut.lanes, words = word_count(windows, index);
    const char *own = cell(windows, index, 0, source), *type = lanes_type(scalar, 1), *taken[2];
    bool narrow = scalar < SCALAR_INT;
    for (int word = 0; word < words; word++) {
        const char *slot = text(writer, "passed%d[%d]", index, source * words + word);
        const char *bits = text(writer,
                                words > 1 ? "as_uint2(%s).s%d"
                                : narrow  ? "(uint)%s"
                                          : "as_uint(%s)",
                                own, word);
        taken[word] = text(writer, "TAKE(%s, %s, %d)", slot, bits, distance);
        if (!takes)
            emit_do(writer, "OFFER(%s, %s)", slot, bits);
    }
    if (takes)
        emit_set(writer, cell(windows, index, 0, column), narrow ? "(%s)%s" : "as_%s(%s)", type,
                 vector_of(writer, SCALAR_UINT, taken, words));
}

/* A border may want a cell on a side that no level reads. */
static void exchange(const Windows *windows, bool edged)
{
    const Levels *levels = windows->walk.levels;
    for (int takes = 0; takes < 2; takes++) {
        bool any = false;
        for (int index = 0; index < levels->line_count; index++) {
            const Line *kept = &levels->lines[index];
            for (int dx = -kept->radius_x; dx <= kept->radius_x && kept->level == windows->walk.level; dx++) {
                if (dx == 0 ||
                    !(is_read_at(windows, index, dx) || (edged && kept->border_x >= BORDER_REFLECT)))
                    continue;
                exchange_cell(windows, index, dx < 0 ? dx : windows->cut.lanes - 1 + dx, takes);
                any = true;
            }
        }
        if (any)
            emit_do(windows->walk.writer, "MEET()");
    }
}

static void write_level(Windows *windows, bool edged)
{
    const Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    const Levels *levels = walk->levels;
    int ahead = levels->halos[walk->level].below;
    emit_block(writer);
    /* Outside its useful rows a level repeats the nearest, which is cheaper than a branch. */
    emit_index(writer, "r", "clamp(y + %1$d, top - %2$d, bottom - 1 + %1$d)", ahead,
               levels->halos[walk->level].above);
    walk_enter_row(walk, edged);
    for (int index = 0; index < levels->line_count; index++) {
        int halo = halo_of(windows, index);
        for (int behind = levels->lines[index].rows;
             levels->lines[index].level == walk->level && --behind > 0;)
            for (int column = -halo; column < windows->cut.lanes + halo; column++)
                emit_set(writer, cell(windows, index, behind, column), "%s",
                         cell(windows, index, behind - 1, column));
        if (edged && !levels->wraps_y) {
            emit_if(writer, "r == y + %d", ahead);
            fix_rows(windows, index);
            emit_end(writer);
        }
    }
    if (!edged && windows->hopes)
        writer->at.sure = variable(writer, "bool", "true");
    walk_compute(walk, 1U << writer->at.nest.x);
    write_vectors(windows, edged);
    if (writer->at.sure)
        emit_set(writer, "sure", "sure & (%s | (r != y + %d))", writer->at.sure, ahead);
    if (windows->cut.exchanges)
        exchange(windows, edged);
    for (int index = 0; index < levels->line_count && edged && !levels->wraps_x; index++)
        if (levels->lines[index].level == walk->level)
            fix_columns(windows, index);
    emit_end(writer);
}

static void write_walk(Windows *windows, bool edged)
{
    Walk *walk = &windows->walk;
    Writer *writer = walk->writer;
    windows->computed = stage_computed(writer->arena, writer->at.nest.stage, writer->at.choices);
    /* Three is the usual height of a line, whose rows then never move. A compiler unrolls a loop with an
     * exchange in it only if no turns are left over. */
    int early = walk->halo.above + walk->halo.below;
    const char *turns = number(writer, edged || early == 0 ? 1 : 3);
    emit_for(writer, "upper", text(writer, "top - %d", early), "bottom", turns)->unroll = 1;
    emit_for(writer, "turn", "0", turns, "1")->unroll = UNROLL_FULLY;
    emit_index(writer, "y", "upper + turn");
    for (walk->level = 0; walk->level < walk->levels->count; walk->level++)
        write_level(windows, edged);
    emit_end(writer);
    if (!edged && windows->hopes) {
        emit_if(writer, windows->cut.exchanges ? "!(sure = all_sure(sure))" : "!sure");
        emit_do(writer, "break");
        emit_end(writer);
    }
    emit_end(writer);
}

static void declare_lines(const Windows *windows)
{
    Writer *writer = windows->walk.writer;
    const Levels *levels = windows->walk.levels;
    for (int index = 0; index < levels->line_count; index++) {
        emit_variable(writer, lanes_type(instr_at(writer, levels->lines[index].value)->type, 1),
                      text(writer, "line%d[%d][%d]", index, levels->lines[index].rows,
                           windows->cut.lanes + 2 * halo_of(windows, index)),
                      "{{0}}");
        if (windows->cut.exchanges && levels->lines[index].radius_x > 0)
            emit_variable(writer, "local uint",
                          text(writer, "passed%d[%d][%d]", index,
                               windows->cut.lanes * word_count(windows, index), WARP),
                          NULL);
    }
}

void write_window_stencil(Writer *writer)
{
    const Stage *stage = writer->at.nest.stage;
    g_autoptr(Levels) levels = levels_new(stage, last_long_axis(&stage->domain, stage->domain.rank));
    Windows windows = {.cut = window_cut(writer->target, levels)};
    windows.whole = stage->domain.dims[levels->axis_x] % windows.cut.lanes == 0;
    Walk *walk = &windows.walk;
    int lanes = writer->at.lanes = windows.cut.lanes, overlap = windows.cut.overlap;
    walk_begin(walk, writer, levels, supply);
    declare_lines(&windows);

    Span interior[MAX_RANK];
    stage_interior(stage, interior);
    for (int axis = 0; axis < stage->domain.rank; axis++)
        if (axis != levels->axis_x && axis != levels->axis_y)
            interior[axis] = (Span){0, stage->domain.dims[axis]};
    Span columns = interior[levels->axis_x],
         rows = levels->axis_y < 0 ? (Span){0, 1} : interior[levels->axis_y];
    int64_t halo = round_up(halo_x(walk->halo), lanes) * !windows.cut.exchanges;
    columns = (Span){columns.lo + halo, columns.hi - halo};
    rows = (Span){rows.lo + walk->halo.above, rows.hi - walk->halo.below};
    int useful = lanes * WARP - 2 * overlap;
    Span inner = {ceil_div(columns.lo + overlap, useful), wide_floor_div(columns.hi - overlap, useful)};

    /* A warp never spans two bands, so that all of it takes the same branch. */
    int64_t items = walk_place(walk, windows.cut, inner, rows);
    writer->group_size = gpu_group_size(writer, windows.cut.exchanges ? WARP : GROUP);
    writer->groups = ceil_div(items, writer->group_size);
    emit_index(writer, "warp", "strip / %d * %d - %d", WARP, useful, overlap);
    emit_index(writer, "left", "warp + strip %% %d * %d", WARP, lanes);
    emit_index(writer, "right", "%s - 1 - left", loop_extent(writer, writer->at.nest.x));
    emit_let(writer, "bool", "stores", "left >= warp + %d && left < warp + %d", overlap,
             lanes * WARP - overlap);
    if (!windows.cut.exchanges)
        emit_return_if(writer, "right < 0");

    for (int value = 0; value < stage->code_count && !writer->schedule->in_place; value++)
        windows.hopes |= value_is_quotient(writer, value);
    emit_variable(writer, "bool", "sure",
                  text(writer, "warp >= %s && warp + %d <= %s && top >= %s && bottom <= %s",
                       size_arg(writer, "left", columns.lo), lanes * WARP,
                       size_arg(writer, "right", columns.hi), size_arg(writer, "top", rows.lo),
                       size_arg(writer, "bottom", rows.hi)));
    emit_if(writer, "sure");
    writer->at.choices = stage_choices(writer->arena, stage, interior);
    write_walk(&windows, false);
    emit_end(writer);
    emit_if(writer, "!sure");
    write_walk(&windows, true);
    emit_end(writer);
}
