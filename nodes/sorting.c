#include "sorting.h"

#include "infer.h"
#include "launch.h"
#include "scan.h"

#include <inttypes.h>

enum {
    CPU_TILE_BYTES = 1 << 18,
    GPU_ITEM_KEYS = 16,
    LEAST_GPU_RUN = 16,
    DIGITS = 256,
    RADIX_LOCAL_BYTES = 32 << 10
};

Scalar key_scalar(Scalar scalar)
{
    return scalar_is_float(scalar) ? scalar_integer(scalar_size(scalar), true) : scalar;
}

static int64_t tile_length(const Steps *steps, Scalar scalar)
{
    int64_t size = (int64_t)scalar_size(scalar), tile = GPU_ITEM_KEYS * group_size(steps);
    if (steps->target->cpu)
        return CPU_TILE_BYTES / MAX(size, 4);
    while ((tile + tile / 16) * size > (int64_t)steps->target->local_bytes)
        tile /= 2;
    return tile;
}

static const Program *sort_program(Steps *steps, const char *files, Scalar scalar, int64_t tile)
{
    Scalar key = key_scalar(scalar);
    uint64_t last = UINT64_MAX >> (64 - 8 * scalar_size(key) + scalar_is_signed(key));
    return load_program(steps, files,
                        DEFINES("T", scalar_name(scalar), "KEY", scalar_name(key), "FLOATS",
                                key == scalar ? "0" : "1", "TILE", number_word(steps, tile), "LAST",
                                TEXT(steps, "((KEY)%" PRIu64 "UL)", last)));
}

static void add_merge_sort(Steps *steps, Region out, Region in, int64_t length)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in), rows = count / length, tile = tile_length(steps, scalar);
    int64_t run = MIN((int64_t)1 << g_bit_storage((gulong)MAX(length, LEAST_GPU_RUN) - 1), tile);
    int64_t runs = ceil_div(length, run);
    int64_t groups =
        steps->target->cpu ? groups_for(steps, rows * runs, 16 * run) : ceil_div(rows, tile / run) * runs;
    const Program *program = sort_program(steps, "keys sort", scalar, tile);
    Arg rows_arg = long_arg(steps, rows), length_arg = long_arg(steps, length);

    Region sorted = run < length ? new_list(steps, "runs", scalar, count) : out;
    add_launch(steps, program, "sort_tiles", groups,
               ARGS(reads(steps, in), writes(steps, sorted), rows_arg, length_arg, long_arg(steps, run)));
    for (; run < length; run *= 2) {
        Region splits = new_list(steps, "splits", SCALAR_LONG, rows * runs);
        Region merged = 2 * run < length ? new_list(steps, "runs", scalar, count) : out;
        Arg run_arg = long_arg(steps, run);
        add_launch(steps, program, "split_runs", groups_for(steps, rows * runs, 1024),
                   ARGS(reads(steps, sorted), writes(steps, splits), rows_arg, length_arg, run_arg));
        add_launch(steps, program, "merge_runs", groups,
                   ARGS(reads(steps, sorted), reads(steps, splits), writes(steps, merged), rows_arg,
                        length_arg, run_arg));
        sorted = merged;
    }
}

static void add_radix_sort(Steps *steps, Region out, Region in, int64_t length)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in), tile = tile_length(steps, scalar), tiles = ceil_div(length, tile);
    int64_t groups = count / length * tiles, bits = 8 * (int64_t)scalar_size(scalar);
    const Program *program = sort_program(steps, "keys radix", scalar, tile);
    Arg length_arg = long_arg(steps, length), tiles_arg = long_arg(steps, tiles);
    for (int64_t shift = 0; shift < bits; shift += 8) {
        Region counts = new_list(steps, "counts", SCALAR_UINT, groups * DIGITS);
        Region ends = new_list(steps, "ends", SCALAR_LONG, groups * DIGITS);
        Region moved = shift + 8 < bits ? new_list(steps, "moved", scalar, count) : out;
        Arg shift_arg = long_arg(steps, shift);
        add_launch(steps, program, "count_digits", groups,
                   ARGS(reads(steps, in), writes(steps, counts), length_arg, tiles_arg, shift_arg));
        add_scan(steps, ends, counts, (Lines){1, groups * DIGITS, 1});
        add_launch(steps, program, "move_by_digit", groups,
                   ARGS(reads(steps, in), reads(steps, ends), writes(steps, moved), length_arg, tiles_arg,
                        shift_arg));
        in = moved;
    }
}

/* On a GPU, a pass over a byte of the keys costs about as much as two rounds of merging. */
void add_row_sort(Steps *steps, Region out, Region in, int64_t length)
{
    Scalar scalar = in.buffer->type.scalar;
    size_t bytes = scalar_size(scalar);
    bool radix = group_size(steps) == DIGITS && steps->target->local_bytes >= RADIX_LOCAL_BYTES &&
                 bytes <= sizeof(uint32_t) && length > tile_length(steps, scalar) << (2 * bytes - 2);
    (radix ? add_radix_sort : add_merge_sort)(steps, out, in, length);
}

static const char *name_value(Steps *steps, GString *body, const char *type, const char *value)
{
    const char *name = TEXT(steps, "t%zu", body->len);
    g_string_append_printf(body, "%s %s = %s; ", type, name, value);
    return name;
}

/* Batcher's merge exchange, which takes any count. */
void write_network(Steps *steps, GString *body, const char *type, const char **terms, int count)
{
    for (int i = 0; i < count; i++)
        terms[i] = name_value(steps, body, type, terms[i]);
    int top = 1 << (g_bit_storage((gulong)count - 1) - 1);
    for (int p = top; p > 0; p /= 2)
        for (int q = top, side = 0, distance = p; distance > 0; distance = q - p, q /= 2, side = p)
            for (int i = 0; i + distance < count; i++)
                if ((i & p) == side) {
                    const char *pair = TEXT(steps, "(%s, %s)", terms[i], terms[i + distance]);
                    terms[i] = name_value(steps, body, type, TEXT(steps, "min%s", pair));
                    terms[i + distance] = name_value(steps, body, type, TEXT(steps, "max%s", pair));
                }
}

Region with_axes_last(Steps *steps, Region in, unsigned mask)
{
    Shape shape = region_shape(&in), moved = {0};
    const char *terms[MAX_RANK];
    bool in_place = true;
    for (unsigned last = 0; last <= 1; last++)
        for (int axis = 0; axis < shape.rank; axis++)
            if ((mask >> axis & 1) == last) {
                in_place = in_place && axis == moved.rank;
                terms[axis] = TEXT(steps, "i%d", moved.rank);
                moved.dims[moved.rank++] = shape.dims[axis];
            }
    if (in_place)
        return without_half(steps, in);
    Region out = new_array(steps, "rows", type_of(working_scalar(in.buffer->type.scalar)), &moved);
    add_indexed(steps, out, BORDER_NONE, TEXT(steps, "a[%s]", subscripts(steps, shape.rank, terms)),
                NAMES(array_named("a", in)));
    return out;
}
