/* Maps with a read that runs through memory along another loop than the writes do. Such a read is made for a
 * square tile at a time, along its own grain, and turned: in registers on a CPU, through local memory on a
 * GPU. */
#include "codegen/writer.h"

enum { CPU_TILE_X = 32, CPU_TILE_Y = 2048, AHEAD_BYTES = 128 };

typedef struct {
    Writer *writer;
    int y;              /* the loop along which the turned reads run */
    const bool *turned; /* by instruction */
    size_t bytes;       /* of the turned reads at one point */
} Tiles;

static const char *supply(Writer *writer, int value)
{
    const Tiles *tiles = writer->supplier;
    return tiles->turned[value] ? text(writer, writer->target->cpu ? "tile%d[j]" : "tile%d[lane][j]", value)
                                : NULL;
}

/* Defines `left` and `top` for the tile that `item` names, and the other loops' indices. Returns the number
 * of tiles. */
static int64_t place_tile(const Tiles *tiles, const char *item, int width, int height, int spare)
{
    Writer *writer = tiles->writer;
    unsigned others = nest_outer(&writer->at.nest) & ~(1U << tiles->y);
    int64_t across = ceil_div(writer->at.nest.extents[writer->at.nest.x] - spare, width),
            down = ceil_div(writer->at.nest.extents[tiles->y] - spare, height);
    const char *columns = size_arg(writer, "across", across), *rows = size_arg(writer, "down", down);
    emit_index(writer, "item", "%s", item);
    emit_index(writer, "column", "item %% %s", columns);
    emit_index(writer, "row", "item / %s %% %s", columns, rows);
    emit_index(writer, "left", "column * %d", width);
    emit_index(writer, "right", "column == %s - 1 ? %s : left + %d", columns,
               loop_extent(writer, writer->at.nest.x), width);
    emit_index(writer, "top", "row * %d", height);
    emit_index(writer, "bottom", "row == %s - 1 ? %s : top + %d", rows, loop_extent(writer, tiles->y),
               height);
    loops_decode(writer, others, text(writer, "item / %s / %s", columns, rows));
    return across * down * nest_points(&writer->at.nest, others);
}

static void write_for_gpu(const Tiles *tiles)
{
    Writer *writer = tiles->writer;

    int side = tiles->bytes * 64 * 65 <= MIN(TURNED_BYTES, writer->target->local_bytes) ? 64 : TURNED_SIDE;
    writer->group_size = GPU_GROUP;
    for (int value = 0; value < writer->at.nest.stage->code_count; value++)
        if (tiles->turned[value])
            emit_variable(writer, text(writer, "local %s", scalar_name(instr_at(writer, value)->type)),
                          text(writer, "tile%d[%d][%d]", value, side, side + 1), NULL);
    writer->groups = place_tile(tiles, "get_group_id(0)", side, side, 0);
    emit_let(writer, "int", "lane", "get_local_id(0) %% %d", side);
    emit_let(writer, "int", "first", "get_local_id(0) / %d", side);
    const char *turns = number(writer, side * side / GPU_GROUP);

    emit_for(writer, "k", "0", turns, "1")->unroll = UNROLL_FULLY;
    emit_let(writer, "int", "j", "first + k * %d", GPU_GROUP / side);
    emit_index(writer, "x", "min(left + j, right - 1)");
    emit_index(writer, text(writer, "i%d", tiles->y), "min(top + lane, bottom - 1)");
    for (int value = 0; value < writer->at.nest.stage->code_count; value++)
        if (tiles->turned[value])
            emit_set(writer, text(writer, "tile%d[j][lane]", value), "%s", load_text(writer, value));
    emit_end(writer);
    emit_barrier(writer);

    emit_for(writer, "k", "0", turns, "1")->unroll = 4;
    emit_let(writer, "int", "j", "first + k * %d", GPU_GROUP / side);
    emit_index(writer, "x", "left + lane");
    emit_index(writer, text(writer, "i%d", tiles->y), "top + j");
    emit_if(writer, "x < right && i%d < bottom", tiles->y);
    stores_write(writer, (Stores){0});
    emit_end(writer);
    emit_end(writer);
}

/* Interleaving the first half of the rows with the second, once for each bit of a row's number, transposes
 * them. */
static void turn_block(const Tiles *tiles, int value)
{
    Writer *writer = tiles->writer;
    const Instr *load = &writer->at.nest.stage->code[value];
    int lanes = writer->schedule->lanes;
    const char *type = lanes_type(load->type, lanes), *rows[OPENCL_LANES], *mixed[OPENCL_LANES];
    emit_variable(writer, type, text(writer, "tile%d[%d]", value, lanes), NULL);
    emit_block(writer);
    emit_index(writer, "x", "block_x");
    emit_index(writer, text(writer, "i%d", tiles->y), "block_y");
    Address address = address_of(writer, &writer->at.nest.stage->reads[load->read], load->type, 0);
    for (int row = 0; row < lanes; row++)
        rows[row] = define(
            writer, type,
            text(writer, "LOAD(global, %s, %s + %d * %s)", type, address.pointer, row, address.step_text));
    for (int row = 0; row < lanes; row++)
        emit_do(writer, "PREFETCH(%s + %d * %s + %d)", address.pointer, row, address.step_text,
                AHEAD_BYTES / (int)scalar_size(load->type));
    for (int bit = 1; bit < lanes; bit *= 2) {
        for (int row = 0; row < lanes; row++) {
            int picks[OPENCL_LANES];
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] = lane % 2 * lanes + row % 2 * (lanes / 2) + lane / 2;
            mixed[row] = shuffle_text(
                writer, load->type, (const char *[]){rows[row / 2], rows[row / 2 + lanes / 2]}, picks, lanes);
        }
        for (int row = 0; row < lanes; row++)
            rows[row] = mixed[row];
    }
    for (int row = 0; row < lanes; row++)
        emit_set(writer, text(writer, "tile%d[%d]", value, row), "%s", rows[row]);
    emit_end(writer);
}

/* The last block of each row and column of tiles steps back to end with the domain. */
static void write_for_cpu(const Tiles *tiles)
{
    Writer *writer = tiles->writer;

    int lanes = writer->schedule->lanes;
    writer->group_size = 1;
    writer->groups = place_tile(tiles, writer->item, CPU_TILE_X * (int)MAX(sizeof(float) / tiles->bytes, 1),
                                CPU_TILE_Y, lanes - 1);
    emit_for(writer, "at_y", "top", "bottom", number(writer, lanes));
    emit_for(writer, "at_x", "left", "right", number(writer, lanes));
    emit_index(writer, "block_y", "min(at_y, bottom - %d)", lanes);
    emit_index(writer, "block_x", "min(at_x, right - %d)", lanes);
    for (int value = 0; value < writer->at.nest.stage->code_count; value++)
        if (tiles->turned[value])
            turn_block(tiles, value);
    emit_for(writer, "j", "0", number(writer, lanes), "1");
    emit_index(writer, "x", "block_x");
    emit_index(writer, text(writer, "i%d", tiles->y), "block_y + j");
    writer->at.lanes = lanes;
    stores_write(writer, (Stores){0});
    emit_end(writer);
    emit_end(writer);
    emit_end(writer);
}

void write_transposed(Writer *writer)
{
    const Schedule *schedule = writer->schedule;
    Tiles tiles = {writer, schedule->turned_loop, schedule->turned, schedule->turned_bytes};
    writer->supply = supply;
    writer->supplier = &tiles;
    (writer->target->cpu ? write_for_cpu : write_for_gpu)(&tiles);
}
