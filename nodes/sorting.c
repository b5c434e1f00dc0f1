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
    RADIX_LOCAL_BYTES = 32 << 10, /* for keys of up to 4 bytes */
    RANK_DIGIT_BITS = 11,
    MOST_TARGETS = 4,         /* ranks that are found together */
    MOST_SEARCHED_RANKS = 16, /* for more, sorting is quicker */
    LEAST_SEARCHED_ROW = 1 << 14,
};

Scalar key_scalar(Scalar scalar)
{
    return scalar_is_float(scalar) ? scalar_integer(scalar_size(scalar), true) : scalar;
}

/* Turns the bits of a float into a signed integer of the same order, and back. */
static const char *flip_text(Steps *steps, const char *bits, Scalar key)
{
    int top = 8 * (int)scalar_size(key) - 1;
    return TEXT(steps, "(%s ^ %s >> %d & %" PRId64 ")", bits, bits, top, INT64_MAX >> (63 - top));
}

const char *key_text(Steps *steps, const char *value, Scalar scalar)
{
    if (!scalar_is_float(scalar))
        return value;
    Scalar key = key_scalar(scalar);
    const char *bits = TEXT(steps, "as_%s(%s(%s))", scalar_name(key), scalar_name(scalar), value);
    return TEXT(steps, "where(%s != %s, %" PRId64 ", %s)", value, value,
                key == SCALAR_INT ? INT32_MAX : INT64_MAX, flip_text(steps, bits, key));
}

const char *unkeyed_text(Steps *steps, const char *key, Scalar scalar)
{
    if (!scalar_is_float(scalar))
        return key;
    return TEXT(steps, "as_%s%s", scalar_name(scalar), flip_text(steps, key, key_scalar(scalar)));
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

static const Program *sort_program(Steps *steps, const char *files, Scalar scalar, const char *const *more)
{
    Scalar key = key_scalar(scalar);
    uint64_t last = UINT64_MAX >> (64 - 8 * scalar_size(key) + scalar_is_signed(key));
    const char *const *defines =
        DEFINES("T", scalar_name(scalar), "KEY", scalar_name(key), "BITS",
                scalar_name(scalar_integer(scalar_size(key), false)), "FLOATS", key == scalar ? "0" : "1",
                "LAST", TEXT(steps, "((KEY)%" PRIu64 "UL)", last));
    return load_program(steps, files, joined_defines(steps, defines, more));
}

static void add_merge_sort(Steps *steps, Region out, Region in, int64_t length)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in), rows = count / length, tile = tile_length(steps, scalar);
    int64_t run = MIN((int64_t)1 << g_bit_storage((gulong)MAX(length, LEAST_GPU_RUN) - 1), tile);
    int64_t runs = ceil_div(length, run);
    int64_t groups =
        steps->target->cpu ? groups_for(steps, rows * runs, 16 * run) : ceil_div(rows, tile / run) * runs;
    const Program *program =
        sort_program(steps, "keys sort", scalar, DEFINES("TILE", number_word(steps, tile)));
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

/* A stable sort by the bits of the keys from `low` up to `high`. */
static void add_radix_sort(Steps *steps, Region out, Region in, int64_t length, int low, int high)
{
    Scalar scalar = in.buffer->type.scalar;
    int64_t count = region_count(&in), tile = tile_length(steps, scalar), tiles = ceil_div(length, tile);
    int64_t groups = count / length * tiles;
    const Program *program =
        sort_program(steps, "keys radix", scalar, DEFINES("TILE", number_word(steps, tile)));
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
                        shift_arg));
        in = moved;
    }
}

/* Only the bits from `low` up to `high` are out of order. On a GPU, a pass over a byte of them costs about as
 * much as two rounds of merging. */
static void add_sort_by_bits(Steps *steps, Region out, Region in, int64_t length, int low, int high)
{
    Scalar scalar = in.buffer->type.scalar;
    int passes = (int)ceil_div(high - low, 8);
    size_t local_bytes = scalar_size(scalar) > 4 ? RADIX_LOCAL_BYTES * 3 / 2 : RADIX_LOCAL_BYTES;
    if (group_size(steps) == DIGITS && steps->target->local_bytes >= local_bytes &&
        length > tile_length(steps, scalar) << (2 * passes - 2))
        add_radix_sort(steps, out, in, length, low, high);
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
        Region keys = new_array(steps, "keys", type_of(packed), &shape),
               sorted = new_array(steps, "sorted", type_of(packed), &shape);
        add_indexed(steps, keys, BORDER_NONE, body, NAMES(array_named("a", in), earlier));
        add_sort_by_bits(steps, sorted, keys, length, width - bits, width);
        const char *place = TEXT(steps, "%s & %" PRId64, at_text(steps, "sorted", rank, here),
                                 ((int64_t)1 << MIN(width - bits, 32)) - 1);
        before = last ? order : new_array(steps, "order", type_of(SCALAR_UINT), &shape);
        add_indexed(steps, before, BORDER_NONE, done ? at_text(steps, "before", rank, place) : place,
                    NAMES(array_named("sorted", sorted), earlier));
    }
    if (out.buffer)
        add_indexed(steps, out, BORDER_NONE, at_text(steps, "a", rank, at_text(steps, "order", rank, here)),
                    NAMES(array_named("a", in), array_named("order", order)));
}

/* See kernels/ranks.cl. */
static void add_rank_search(Steps *steps, Region out, Region rows, Region ranks)
{
    Scalar scalar = rows.buffer->type.scalar;
    Shape shape = region_shape(&rows);
    int64_t row_count = shape.dims[0], length = shape.dims[1], count = region_count(&ranks);
    int64_t copies = ceil_div(length, INT32_MAX), parts = ceil_div(enough_groups(steps) / 2, row_count);
    parts = round_up(MIN(parts, ceil_div(length, LEAST_SEARCHED_ROW)), copies);
    const Program *program = sort_program(steps, "keys ranks", scalar,
                                          DEFINES("TARGETS", number_word(steps, count / row_count),
                                                  "DIGIT_BITS", number_word(steps, RANK_DIGIT_BITS)));
    Region none = {0}, targets = none;
    uint64_t known = 0;
    for (int shift = 8 * (int)scalar_size(scalar); shift > 0; known = UINT64_MAX << shift) {
        shift = MAX(shift - RANK_DIGIT_BITS, 0);
        Region tables = new_list(steps, "digits", SCALAR_UINT, count * copies << RANK_DIGIT_BITS);
        Region next = shift ? new_list(steps, "targets", SCALAR_LONG, 2 * count) : none;
        add_launch(steps, program, "count_next_digit", row_count * parts,
                   ARGS(reads(steps, rows), reads(steps, targets), adds_to(steps, tables),
                        long_arg(steps, length), long_arg(steps, parts), long_arg(steps, copies),
                        long_arg(steps, shift), long_arg(steps, (int64_t)known)));
        add_launch(steps, program, "choose_digit", count,
                   ARGS(reads(steps, tables), reads(steps, known ? none : ranks), reads(steps, targets),
                        writes(steps, next), writes(steps, shift ? none : out), long_arg(steps, copies),
                        long_arg(steps, shift)));
        targets = next;
    }
}

void add_ranked_values(Steps *steps, Region out, Region rows, Region ranks)
{
    Shape shape = region_shape(&rows), wanted = region_shape(&ranks);
    bool has_room = steps->target->cpu || steps->target->local_bytes > (MOST_TARGETS * sizeof(uint32_t))
                                                                           << RANK_DIGIT_BITS;
    if (!steps->plain && has_room && shape.dims[1] >= LEAST_SEARCHED_ROW &&
        wanted.dims[1] * wanted.dims[2] <= MOST_SEARCHED_RANKS) {
        for (int64_t first = 0, each = MOST_TARGETS / wanted.dims[2]; first < wanted.dims[1]; first += each) {
            int64_t end = MIN(first + each, wanted.dims[1]);
            add_rank_search(steps, region_slice(steps->arena, &out, 1, first, end), rows,
                            region_slice(steps->arena, &ranks, 1, first, end));
        }
        return;
    }
    Region sorted = new_array(steps, "sorted", rows.buffer->type, &shape);
    add_row_sort(steps, sorted, rows, shape.dims[1]);
    add_indexed(steps, out, BORDER_NONE, "sorted[i0, ranks[i0, i1, i2]]",
                NAMES(array_named("sorted", sorted), array_named("ranks", ranks)));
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
