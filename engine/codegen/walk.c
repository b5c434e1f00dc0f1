#include "codegen/walk.h"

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

/* Work near an edge takes a GPU longer, so it goes first: the warps at either side, starting with the last
 * band. */
static const char *edges_first(Writer *writer, int64_t strips, int64_t bands)
{
    const char *columns = size_arg(writer, "warps", strips / WARP),
               *rows = size_arg(writer, "all bands", bands);
    const char *sides = size_arg(writer, "sides", MIN(strips / WARP, 2)),
               *inner = size_arg(writer, "inner", MAX(strips / WARP - 2, 1));
    emit_index(writer, "turn", "id / %d", WARP);
    emit_index(writer, "later", "turn - %s * %s", sides, rows);
    emit_index(writer, "across", "later < 0 ? turn %% %s * (%s - 1) : 1 + later %% %s", sides, columns,
               inner);
    emit_index(writer, "down", "later < 0 ? turn / %s : later / %s", sides, inner);
    return text(writer, "(((down ? down : %s) - 1) * %s + across) * %d + id %% %d", rows, columns, WARP,
                WARP);
}

int64_t walk_place(Walk *walk, int64_t strips, int64_t tallest)
{
    Writer *writer = walk->writer;
    unsigned planes = nest_outer(&writer->at.nest) & ~(walk->loop_y < 0 ? 0 : 1U << walk->loop_y);
    int64_t height = walk->loop_y < 0 ? 1 : writer->at.nest.extents[walk->loop_y],
            columns = strips * nest_points(&writer->at.nest, planes);
    int64_t bands = ceil_div(height, tallest), band = ceil_div(height, bands);
    bands = ceil_div(height, band);

    const char *across = size_arg(writer, "strips", strips), *down = size_arg(writer, "bands", bands);
    const char *rows = size_arg(writer, "band", band);
    emit_index(writer, "id", "%s", writer->item);
    emit_return_if(writer, text(writer, "id >= %s", size_arg(writer, "items", columns * bands)));
    emit_index(writer, "item", "%s",
               writer->target->cpu ? "id" : edges_first(writer, strips, columns / strips * bands));
    emit_index(writer, "strip", "item %% %s", across);
    emit_index(writer, "top", "item / %s %% %s * %s", across, down, rows);
    emit_index(writer, "bottom", "min(top + %s, (%s)%s)", rows, writer->idx, walk->height);
    loops_decode(writer, planes, text(writer, "item / %s / %s", across, down));
    for (walk->level = 0; walk->level < walk->levels->count; walk->level++)
        walk_compute(walk, ~planes);
    return columns * bands;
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
