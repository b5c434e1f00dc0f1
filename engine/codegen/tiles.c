/* Several stages in one kernel. A CPU's work-item or a GPU's work-group takes a tile, and computes of each
 * stage in turn the box that the tile needs, into arrays of its own. The boxes come from the tiling's
 * table. */
#include "codegen/writer.h"

static const char *bound(Writer *writer, const Tiling *tiling, Extent extent, int loop, int side)
{
    if (extent.grid_axis < 0)
        return loop_arg(writer, loop, "bound", side ? extent.fixed.hi : extent.fixed.lo);
    const Array *table = (const Array *)writer->arrays->data;
    while (table->buffer != tiling->table.buffer)
        table++;
    return define(writer, writer->idx,
                  text(writer, "%s[tile%d * %d + %d]", table->name, extent.grid_axis, tiling->columns,
                       extent.column + side));
}

static void place_arrays(Writer *writer, const Tiling *tiling)
{
    const char *space = writer->target->cpu ? "private" : "local";
    for (const TileSlot *slot = tiling->slots; slot < tiling->slots + tiling->slot_count; slot++)
        emit_variable(writer, text(writer, "%s %s", space, scalar_name(slot->scalar)),
                      text(writer, "slot%d[%d] __attribute__((aligned(64)))", (int)(slot - tiling->slots),
                           (int)slot->count),
                      NULL);
    for (const TileArray *own = tiling->arrays; own < tiling->arrays + tiling->array_count; own++) {
        const char *origin = "0";
        for (int axis = 0; axis < own->layout.rank; axis++)
            origin = text(writer, "%s + %s * %d", origin, bound(writer, tiling, own->extents[axis], axis, 0),
                          (int)shape_stride(&own->layout, axis));
        Array array = {own->buffer, text(writer, "slot%d", own->slot),  space, true, &own->layout,
                       0,           define(writer, writer->idx, origin)};
        g_array_append_val(writer->arrays, array);
    }
}

static void write_stage(Writer *writer, const Tiling *tiling, const TileStage *part)
{
    Schedule schedule =
        schedule_choose(writer->arena, writer->target, part->stage, (Constraints){.tile = &part->most});
    const char *lo[MAX_RANK], *hi[MAX_RANK];
    if (part->in_place)
        schedule_leave_interior(writer->arena, &schedule);
    emit_block(writer);
    writer->schedule = &schedule;
    writer->at.nest = schedule.nest;
    writer->at.streams = schedule.streams && part->escapes;
    writer_use(writer, part->stage, 1);
    for (int loop = 0; loop < schedule.nest.count; loop++) {
        lo[loop] = bound(writer, tiling, part->extents[schedule.nest.axis_of[loop]], loop, 0);
        hi[loop] = bound(writer, tiling, part->extents[schedule.nest.axis_of[loop]], loop, 1);
    }
    if (!part->stage->reduced)
        write_box(writer, lo, hi, &part->most);
    else
        (schedule.form == FORM_ROWS ? write_row_reduction : write_column_reduction)(writer, lo[0], hi[0]);
    emit_end(writer);
    writer->schedule = NULL;
}

void write_tiles(Writer *writer, const Tiling *tiling)
{
    writer->groups = shape_count(&tiling->grid);
    writer->group_size = writer->target->cpu ? 1 : gpu_group_size(writer, 2 * GPU_GROUP);
    const char *position =
        define(writer, writer->idx, writer->target->cpu ? writer->item : "get_group_id(0)");
    for (int axis = tiling->grid.rank; axis-- > 0;) {
        const char *count = size_arg(writer, text(writer, "tiles %d", axis), tiling->grid.dims[axis]);
        emit_index(writer, text(writer, "tile%d", axis), "%s %% %s", position, count);
        position = define(writer, writer->idx, text(writer, "%s / %s", position, count));
    }
    place_arrays(writer, tiling);
    for (int i = 0; i < tiling->stage_count; i++) {
        if (i > 0 && !writer->target->cpu)
            emit_barrier(writer);
        write_stage(writer, tiling, &tiling->stages[i]);
    }
}
