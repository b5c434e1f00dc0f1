#include "codegen/walk.h"

/* With fewer bands, or warps across, too many lie at an edge for those to be cut shorter. */
enum { FEWEST_BANDS = 8, MOST_PIECES = 4 };

void walk_begin(Walk *walk, Writer *writer, const Levels *levels, const char *(*supply)(Writer *, int))
{
    *walk = (Walk){writer, levels, .halo = levels->halo,
                   .loop_y = levels->axis_y < 0 ? -1 : writer->at.nest.loop_of[levels->axis_y]};
    walk->height = walk->loop_y < 0 ? "1" : loop_extent(writer, walk->loop_y);

    for (int value = 0; value < writer->at.nest.stage->code_count; value++) {
        /* What comes from a line is always a vector, and so is all that follows from it. */
        int inputs[MAX_RANK];
        for (int i = instr_inputs(writer->at.nest.stage, &writer->at.nest.stage->code[value], inputs);
             i-- > 0;)
            writer->at.nest.varies[value] |= writer->at.nest.varies[inputs[i]];
        if (levels->taps[value].line >= 0 && !levels->cheap[value])
            writer->at.nest.varies[value] |= 1U << writer->at.nest.x;
    }
    writer->supply = supply;
    writer->supplier = walk;
}

/* Work near an edge takes several times as long, and the launch would wait for it. So the warps at either
 * side go first, and take their bands in pieces. Defines `strip`, `down` and `piece`, and returns the warps.
 */
static int64_t edges_first(Writer *writer, int64_t warps, Span inner, int64_t bands, int pieces)
{
    inner = inner.lo < inner.hi && pieces > 1 ? inner : (Span){MIN(warps, 1), MAX(warps - 1, 1)};
    int64_t middle = inner.hi - inner.lo, early = (warps - middle) * bands * pieces;
    const char *sides = size_arg(writer, "sides", warps - middle), *each = size_arg(writer, "pieces", pieces),
               *first = size_arg(writer, "inner", inner.lo),
               *count = size_arg(writer, "middle", MAX(middle, 1));
    emit_index(writer, "turn", "id / %d", WARP);
    emit_index(writer, "later", "turn - %s", size_arg(writer, "early", early));
    emit_index(writer, "among", "later < 0 ? %s : %s", sides, count);
    emit_index(writer, "line", "(later < 0 ? turn : later) / among");
    emit_index(writer, "across", "(later < 0 ? turn : later) - line * among");
    emit_index(writer, "strip",
               "(across + (later >= 0 ? %1$s : across < %1$s ? 0 : %2$s)) * %3$d + id %% %3$d", first,
               size_arg(writer, "skipped", middle), WARP);
    emit_index(writer, "pieces", "later < 0 ? %s : 1", each);
    emit_index(writer, "piece", "line %% pieces");
    emit_index(writer, "down", "(line < pieces ? %s : line / pieces) - 1",
               size_arg(writer, "all bands", bands));
    return early + middle * bands;
}

int64_t walk_place(Walk *walk, WindowCut cut, Span warps, Span rows)
{
    Writer *writer = walk->writer;
    unsigned planes = nest_outer(&writer->at.nest) & ~(walk->loop_y < 0 ? 0 : 1U << walk->loop_y);
    int64_t height = walk->loop_y < 0 ? 1 : writer->at.nest.extents[walk->loop_y];
    /* The bands at the top and the bottom are no taller than their edges need. */
    bool tall = height >= FEWEST_BANDS * cut.band && cut.band > 1;
    Span middle = tall ? (Span){CLAMP(rows.lo, 1, cut.band), CLAMP(rows.hi, height - cut.band, height - 1)}
                       : (Span){0, height};
    int64_t length = middle.hi - middle.lo, band = ceil_div(length, ceil_div(length, cut.band)),
            bands = ceil_div(length, band) + 2 * tall;
    int pieces = (int)CLAMP(band / (walk->halo.above + walk->halo.below + 2), 1, MOST_PIECES);

    emit_index(writer, "id", "%s", writer->item);
    int64_t items =
        WARP * edges_first(writer, cut.warps, warps, bands * nest_points(&writer->at.nest, planes),
                           cut.warps >= FEWEST_BANDS ? pieces : 1);
    const char *down = size_arg(writer, "bands", bands), *end = size_arg(writer, "end", middle.hi),
               *each = size_arg(writer, "band", band);
    emit_index(writer, "next", "down %% %s * %s + %s", down, each,
               size_arg(writer, "first", tall ? middle.lo : band));
    emit_index(writer, "high", "down %% %s ? min(next - %s, %s) : 0", down, each, end);
    emit_index(writer, "tall", "(high == %1$s ? %2$s : min(next, %1$s)) - high", end, walk->height);
    emit_index(writer, "top", "high + tall * piece / pieces");
    emit_index(writer, "bottom", "high + tall * (piece + 1) / pieces");
    emit_return_if(writer, text(writer, "id >= %s || top == bottom", size_arg(writer, "items", items)));
    loops_decode(writer, planes, text(writer, "down / %s", down));
    for (walk->level = 0; walk->level < walk->levels->count; walk->level++)
        walk_compute(walk, ~planes);
    return items;
}

void walk_enter_row(const Walk *walk, bool edged)
{
    Writer *writer = walk->writer;
    Border border = !edged ? BORDER_NONE : walk->levels->wraps_y ? BORDER_WRAP : BORDER_CLAMP;
    if (walk->loop_y >= 0)
        emit_index(writer, text(writer, "i%d", walk->loop_y), "%s",
                   border_text(writer, border, "r", walk->height, writer->index, 1, true));
}

void walk_compute(const Walk *walk, unsigned except)
{
    const Levels *levels = walk->levels;
    for (const Line *kept = levels->lines; kept < levels->lines + levels->line_count; kept++)
        if (kept->level == walk->level)
            values_write(walk->writer, &kept->value, 1, except);
    if (walk->level == levels->count - 1)
        stores_prepare(walk->writer, (Stores){0}, except);
}
