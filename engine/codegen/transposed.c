/* Maps with a read that runs through memory along another loop than the writes do. Such a read is made for a
 * square tile at a time, along its own grain, and turned: in registers on a CPU, through local memory on a
 * GPU. */
#include "codegen/writer.h"

enum {
    SMALLEST = 32,
    GPU_GROUP = 256,
    GPU_TILE_BYTES = 20 << 10,
    CPU_TILE_X = 32,
    CPU_TILE_Y = 2048,
    AHEAD_BYTES = 128
};

typedef struct {
    Writer *writer;
    int y;        /* the loop along which the turned reads run */
    bool *turned; /* by instruction */
    size_t bytes; /* of the turned reads at one point */
} Tiles;

static bool runs_along(const Writer *writer, const Instr *instr, int loop)
{
    int64_t along, across;
    const Access *read = &writer->stage->reads[instr->read];
    if (instr->op != OP_LOAD || instr->type == SCALAR_HALF || type_part_count(read->region.buffer->type) > 1)
        return false;
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
        if (read->at[axis].value >= 0 || read->at[axis].border != BORDER_NONE)
            return false;
    return access_step(writer, read, loop, &along) && along == 1 &&
           access_step(writer, read, writer->x, &across) && ABS(across) > SHORT_AXIS;
}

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
    unsigned others = outer_loops(writer) & ~(1U << tiles->y);
    int64_t across = ceil_div(writer->extents[writer->x] - spare, width),
            down = ceil_div(writer->extents[tiles->y] - spare, height);
    const char *columns = size_arg(writer, "across", across), *rows = size_arg(writer, "down", down);
    line(writer, "const %s item = %s, column = item %% %s, row = item / %s %% %s;", writer->idx, item,
         columns, columns, rows);
    line(writer, "const %s left = column * %d, right = column == %s - 1 ? %s : left + %d;", writer->idx,
         width, columns, loop_extent(writer, writer->x), width);
    line(writer, "const %s top = row * %d, bottom = row == %s - 1 ? %s : top + %d;", writer->idx, height,
         rows, loop_extent(writer, tiles->y), height);
    loops_decode(writer, others, text(writer, "item / %s / %s", columns, rows));
    return across * down * loops_count(writer, others);
}

static void write_for_gpu(const Tiles *tiles)
{
    Writer *writer = tiles->writer;
    const char *idx = writer->idx;
    int side = tiles->bytes * 64 * 65 <= MIN(GPU_TILE_BYTES, writer->target->local_bytes) ? 64 : SMALLEST;
    writer->group_size = GPU_GROUP;
    for (int value = 0; value < writer->stage->code_count; value++)
        if (tiles->turned[value])
            line(writer, "local %s tile%d[%d][%d];", scalar_name(writer->stage->code[value].type), value,
                 side, side + 1);
    writer->groups = place_tile(tiles, "get_group_id(0)", side, side, 0);
    line(writer, "const int lane = get_local_id(0) %% %d, first = get_local_id(0) / %d;", side, side);
    const char *loop = text(writer, "for (int k = 0; k < %d; k++)", side * side / GPU_GROUP);
    const char *j = text(writer, "const int j = first + k * %d;", GPU_GROUP / side);

    line(writer, "#pragma unroll");
    bool *outer = scope_open(writer, loop);
    line(writer, "%s", j);
    line(writer, "const %s x = min(left + j, right - 1), i%d = min(top + lane, bottom - 1);", idx, tiles->y);
    for (int value = 0; value < writer->stage->code_count; value++)
        if (tiles->turned[value])
            line(writer, "tile%d[j][lane] = %s;", value, load_text(writer, &writer->stage->code[value]));
    scope_close(writer, outer);
    line(writer, "barrier(CLK_LOCAL_MEM_FENCE);");

    line(writer, "#pragma unroll 4");
    outer = scope_open(writer, loop);
    line(writer, "%s", j);
    line(writer, "const %s x = left + lane, i%d = top + j;", idx, tiles->y);
    line(writer, "if (x < right && i%d < bottom) {", tiles->y);
    stores_write(writer, 0, true);
    line(writer, "}");
    scope_close(writer, outer);
}

/* Interleaving the first half of the rows with the second, once for each bit of a row's number, transposes
 * them. */
static void turn_block(const Tiles *tiles, int value)
{
    Writer *writer = tiles->writer;
    const Instr *load = &writer->stage->code[value];
    int lanes = writer->width;
    const char *type = lanes_type(load->type, lanes), *rows[MOST_LANES], *mixed[MOST_LANES];
    line(writer, "%s tile%d[%d];", type, value, lanes);
    line(writer, "{");
    line(writer, "const %s x = block_x, i%d = block_y;", writer->idx, tiles->y);
    Address address = address_of(writer, &writer->stage->reads[load->read], load->type, 0);
    for (int row = 0; row < lanes; row++)
        rows[row] = define(
            writer, type,
            text(writer, "LOAD(global, %s, %s + %d * %s)", type, address.pointer, row, address.step_text));
    for (int row = 0; row < lanes; row++)
        line(writer, "PREFETCH(%s + %d * %s + %d);", address.pointer, row, address.step_text,
             AHEAD_BYTES / (int)scalar_size(load->type));
    for (int bit = 1; bit < lanes; bit *= 2) {
        for (int row = 0; row < lanes; row++) {
            int picks[MOST_LANES];
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] = lane % 2 * lanes + row % 2 * (lanes / 2) + lane / 2;
            mixed[row] = shuffle_text(
                writer, load->type, (const char *[]){rows[row / 2], rows[row / 2 + lanes / 2]}, picks, lanes);
        }
        for (int row = 0; row < lanes; row++)
            rows[row] = mixed[row];
    }
    for (int row = 0; row < lanes; row++)
        line(writer, "tile%d[%d] = %s;", value, row, rows[row]);
    line(writer, "}");
}

/* The last block of each row and column of tiles steps back to end with the domain. */
static void write_for_cpu(const Tiles *tiles)
{
    Writer *writer = tiles->writer;
    const char *idx = writer->idx;
    int lanes = writer->width;
    writer->group_size = 1;
    writer->groups =
        place_tile(tiles, "get_global_id(0)", CPU_TILE_X * (int)MAX(sizeof(float) / tiles->bytes, 1),
                   CPU_TILE_Y, lanes - 1);
    line(writer, "for (%s at_y = top; at_y < bottom; at_y += %d) {", idx, lanes);
    line(writer, "for (%s at_x = left; at_x < right; at_x += %d) {", idx, lanes);
    line(writer, "const %s block_y = min(at_y, bottom - %d), block_x = min(at_x, right - %d);", idx, lanes,
         lanes);
    for (int value = 0; value < writer->stage->code_count; value++)
        if (tiles->turned[value])
            turn_block(tiles, value);
    bool *outer = scope_open(writer, text(writer, "for (int j = 0; j < %d; j++)", lanes));
    line(writer, "const %s x = block_x, i%d = block_y + j;", idx, tiles->y);
    writer->lanes = lanes;
    stores_write(writer, 0, true);
    scope_close(writer, outer);
    line(writer, "}");
    line(writer, "}");
}

bool write_transposed(Writer *writer)
{
    const Stage *stage = writer->stage;
    g_autofree bool *turned = g_new0(bool, stage->code_count);
    Tiles tiles = {writer, writer->x, turned};
    while (tiles.bytes == 0 && tiles.y-- > 0) {
        for (int value = 0; value < stage->code_count && writer->extents[tiles.y] >= SMALLEST; value++) {
            turned[value] = runs_along(writer, &stage->code[value], tiles.y);
            tiles.bytes += turned[value] ? scalar_size(stage->code[value].type) : 0;
        }
    }
    if (tiles.bytes == 0 || writer->extents[writer->x] < SMALLEST ||
        tiles.bytes * SMALLEST * (SMALLEST + 1) > MIN(writer->target->local_bytes, GPU_TILE_BYTES) ||
        (!writer->target->cpu && gpu_group_size(writer, GPU_GROUP) < GPU_GROUP))
        return false;
    writer->supply = supply;
    writer->supplier = &tiles;
    (writer->target->cpu ? write_for_cpu : write_for_gpu)(&tiles);
    return true;
}
