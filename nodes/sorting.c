#include "sorting.h"

#include "infer.h"
#include "keys.h"
#include "launch.h"
#include "scan.h"

#include <inttypes.h>

enum {
    CPU_TILE_BYTES = 1 << 18,
    GPU_ITEM_KEYS = 16,
    LEAST_GPU_RUN = 16,
    CPU_LANES = 16,
    MOST_ABREAST = 8,
    LONGEST_TURNED_ROW = 128, /* a CPU fills rows up to 256, so shorter ones are quicker as columns */
    DIGITS = 256,
    LEAST_CPU_RADIX_ROW = 512,    /* for one pass */
    RADIX_LOCAL_BYTES = 32 << 10, /* for keys of up to 4 bytes */
};

static int64_t tile_length(const Steps *steps, Scalar scalar)
{
    int64_t size = (int64_t)scalar_size(scalar), tile = GPU_ITEM_KEYS * group_size(steps);
    if (steps->target->cpu)
        return CPU_TILE_BYTES / MAX(size, 4);
    while ((tile + tile / 16) * size > (int64_t)steps->target->local_bytes)
        tile /= 2;
    return tile;
}

bool suits_column_sort(const Steps *steps, Scalar scalar, Lines lines)
{
    return steps->target->cpu && !steps->plain && lines.inner >= CPU_LANES / 2 &&
           lines.length <= tile_length(steps, working_scalar(scalar)) / CPU_LANES;
}

void add_column_sort(Steps *steps, Region out, Region in, Lines lines)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t tile = tile_length(steps, scalar),
            levels = g_bit_storage((gulong)MAX(lines.length, CPU_LANES) - 1);
    int64_t abreast = MIN(tile / CPU_LANES >> levels, MOST_ABREAST), strip = CPU_LANES * abreast;
    add_launch(steps, key_program(steps, "sort", scalar, DEFINES("TILE", number_word(steps, tile))),
               "sort_columns",
               groups_for(steps, lines.outer * ceil_div(lines.inner, strip), 4 * strip << levels),
               ARGS(reads(steps, in), writes(steps, out), LINES_ARGS(steps, lines), long_arg(steps, levels),
                    long_arg(steps, abreast)));
}

static void add_turned_sort(Steps *steps, Region out, Region in, int64_t length)
{
    Type type = in.buffer->type;
    Shape rows = {2, {region_count(&in) / length, length}};
    Region columns = with_axes_last(steps, reshaped(steps, in, type, &rows), 1);
    Region sorted = new_array(steps, "columns", type, &columns.buffer->shape);
    add_column_sort(steps, sorted, columns, (Lines){1, length, rows.dims[0]});
    add_indexed(steps, reshaped(steps, out, type, &rows), BORDER_NONE, "a[i1, i0]",
                NAMES(array_named("a", sorted)));
}

static void add_merge_sort(Steps *steps, Region out, Region in, int64_t length)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in), rows = count / length, tile = tile_length(steps, scalar);
    int64_t run = MIN((int64_t)1 << g_bit_storage((gulong)MAX(length, LEAST_GPU_RUN) - 1), tile);
    int64_t runs = ceil_div(length, run);
    int64_t groups =
        steps->target->cpu ? groups_for(steps, rows * runs, 16 * run) : ceil_div(rows, tile / run) * runs;
    const Program *program = key_program(steps, "sort", scalar, DEFINES("TILE", number_word(steps, tile)));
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

/* Longer tiles leave a GPU's group in longer runs, where it has room for them and there are enough. */
static int64_t radix_tile_length(const Steps *steps, Scalar scalar, int64_t count)
{
    int64_t tile = tile_length(steps, scalar);
    bool room = scalar_size(scalar) <= 4 && steps->target->local_bytes >= RADIX_LOCAL_BYTES * 3 / 2;
    return !steps->target->cpu && room && count / (2 * tile) >= enough_groups(steps) ? 2 * tile : tile;
}

/* A stable sort by the bits of the keys from `low` up to `high`. The result has only the `kept` bits. */
static void add_radix_sort(Steps *steps, Region out, Region in, int64_t length, int low, int high,
                           int64_t kept)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in), tile = radix_tile_length(steps, scalar, count),
            tiles = ceil_div(length, tile);
    int64_t groups = count / length * tiles;
    const Program *program = key_program(steps, "radix", scalar, DEFINES("TILE", number_word(steps, tile)));
    Arg length_arg = long_arg(steps, length), tiles_arg = long_arg(steps, tiles);
    for (int64_t shift = low; shift < high; shift += 8) {
        Region counts = new_list(steps, "counts", SCALAR_UINT, groups * DIGITS);
        Region ends = new_list(steps, "ends", SCALAR_LONG, groups * DIGITS);
        Region moved = shift + 8 < high ? new_list(steps, "moved", scalar, count) : out;
        Arg shift_arg = long_arg(steps, shift);
        add_launch(steps, program, "count_digits", groups,
                   ARGS(reads(steps, in), writes(steps, counts), length_arg, tiles_arg, shift_arg));
        add_scan(steps, ends, counts, (Lines){1, groups * DIGITS, 1});
        add_launch(steps, program, "move_by_digit", groups,
                   ARGS(reads(steps, in), reads(steps, ends), writes(steps, moved), length_arg, tiles_arg,
                        shift_arg, long_arg(steps, shift + 8 < high ? -1 : kept)));
        in = moved;
    }
}

/* On a GPU, a pass over a byte of the keys costs about as much as two rounds of merging. A CPU merges with
 * vectors, which wins unless at most half of the bits need a pass. */
static bool suits_radix_sort(const Steps *steps, Scalar scalar, int64_t length, int passes)
{
    if (steps->target->cpu)
        return 2 * passes <= (int)scalar_size(scalar) && length >= LEAST_CPU_RADIX_ROW << (2 * passes - 2);
    size_t local_bytes = scalar_size(scalar) > 4 ? RADIX_LOCAL_BYTES * 3 / 2 : RADIX_LOCAL_BYTES;
    return group_size(steps) == DIGITS && steps->target->local_bytes >= local_bytes &&
           length > tile_length(steps, scalar) << (2 * passes - 2);
}

/* Only the bits from `low` up to `high` are out of order. */
static void add_sort_by_bits(Steps *steps, Region out, Region in, int64_t length, int low, int high)
{
    Scalar scalar = in.buffer->type.scalar;
    if (length <= LONGEST_TURNED_ROW &&
        suits_column_sort(steps, scalar, (Lines){1, length, region_count(&in) / length}))
        add_turned_sort(steps, out, in, length);
    else if (suits_radix_sort(steps, scalar, length, (high - low) / 8))
        add_radix_sort(steps, out, in, length, low, high, -1);
    else
        add_merge_sort(steps, out, in, length);
}

/* Either result may lack a buffer. */
static void add_plain_sort(Steps *steps, Region order, Region out, Region in, int64_t length)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in);
    add_launch(steps, load_program(steps, "plain_sort", DEFINES("T", scalar_name(scalar))), "plain_sort",
               count / length,
               ARGS(reads(steps, in),
                    writes(steps, out.buffer ? out : new_list(steps, "values", scalar, count)),
                    writes(steps, order.buffer ? order : new_list(steps, "places", SCALAR_LONG, count)),
                    writes(steps, new_list(steps, "values", scalar, count)),
                    writes(steps, new_list(steps, "places", SCALAR_LONG, count)), long_arg(steps, length)));
}

void add_row_sort(Steps *steps, Region out, Region in, int64_t length)
{
    if (steps->plain)
        add_plain_sort(steps, (Region){0}, out, in, length);
    else
        add_sort_by_bits(steps, out, in, length, 0, 8 * (int)scalar_size(in.buffer->type.scalar));
}

/* In a map over a row: an element of it. */
static const char *at_text(Steps *steps, const char *array, int rank, const char *place)
{
    const char *terms[MAX_RANK] = {0};
    terms[rank - 1] = place;
    return TEXT(steps, "%s[%s]", array, subscripts(steps, rank, terms));
}

/* Each key is packed above its place in one integer, so that sorting those is stable. A long key takes two
 * rounds, its lower half first. */
void add_row_order(Steps *steps, Region order, Region out, Region in, int64_t length)
{
    if (steps->plain) {
        add_plain_sort(steps, order, out, in, length);
        return;
    }
    Scalar scalar = in.buffer->type.scalar, key = key_scalar(scalar);
    Shape shape = region_shape(&in);
    int rank = shape.rank, key_bits = 8 * (int)scalar_size(key), bits = MIN(key_bits, 32);
    Scalar packed = bits < 32 && length <= 1 << (32 - bits) ? SCALAR_UINT : SCALAR_LONG;
    int width = 8 * (int)scalar_size(packed);
    const char *type = scalar_name(packed), *here = TEXT(steps, "i%d", rank - 1);
    /* Flipping the top bit turns a signed order into an unsigned one, and back. */
    const char *top = TEXT(steps, "%s(%" PRIu64 ")", type, (uint64_t)1 << (width - 1));
    Region before = {0};
    for (int done = 0; done < key_bits; done += bits) {
        bool last = done + bits == key_bits,
             flips = (last && scalar_is_signed(key)) != scalar_is_signed(packed);
        const char *value = at_text(steps, "a", rank, done ? at_text(steps, "before", rank, here) : here);
        /* -0 equals 0, and adding 0 makes it so. */
        const char *body =
            TEXT(steps, "x = %s%s; part = %s(%s(%s(%s) >> %d) << %s(%d)); (part ^ %s) | %s(%s)", value,
                 scalar_is_float(scalar) ? " + 0" : "", type, type, "long", key_text(steps, "x", scalar),
                 done, type, width - bits, flips ? top : TEXT(steps, "%s(0)", type), type, here);
        Ingredient earlier = done ? array_named("before", before) : (Ingredient){0};
        Region keys = new_array(steps, "keys", type_of(packed), &shape);
        add_indexed(steps, keys, BORDER_NONE, body, NAMES(array_named("a", in), earlier));
        int64_t places = ((int64_t)1 << MIN(width - bits, 32)) - 1;
        if (bits == key_bits && packed == SCALAR_LONG && suits_radix_sort(steps, packed, length, bits / 8)) {
            add_radix_sort(steps, order, keys, length, width - bits, width, places);
            break;
        }
        Region sorted = new_array(steps, "sorted", type_of(packed), &shape);
        add_sort_by_bits(steps, sorted, keys, length, width - bits, width);
        const char *place = TEXT(steps, "%s & %" PRId64, at_text(steps, "sorted", rank, here), places);
        before = last ? order : new_array(steps, "order", type_of(SCALAR_UINT), &shape);
        add_indexed(steps, before, BORDER_NONE, done ? at_text(steps, "before", rank, place) : place,
                    NAMES(array_named("sorted", sorted), earlier));
    }
    if (out.buffer)
        add_indexed(steps, out, BORDER_NONE, at_text(steps, "a", rank, at_text(steps, "order", rank, here)),
                    NAMES(array_named("a", in), array_named("order", order)));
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
