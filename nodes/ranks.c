#include "ranks.h"

#include "keys.h"
#include "launch.h"
#include "sorting.h"

enum {
    RANK_DIGIT_BITS = 11,
    MOST_TARGETS = 4,         /* ranks that are found together */
    MOST_SEARCHED_RANKS = 16, /* for more, sorting is quicker */
    LEAST_SEARCHED_ROW = 1 << 14,
};

/* See kernels/ranks.cl. */
static void add_rank_search(Steps *steps, Region out, Region rows, Region ranks)
{
    Scalar scalar = rows.buffer->type.scalar;
    Shape shape = region_shape(&rows);
    int64_t row_count = shape.dims[0], length = shape.dims[1], count = region_count(&ranks);
    int64_t copies = ceil_div(length, INT32_MAX), parts = ceil_div(enough_groups(steps) / 2, row_count);
    parts = round_up(MIN(parts, ceil_div(length, LEAST_SEARCHED_ROW)), copies);
    const Program *program = key_program(steps, "ranks", scalar,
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

void add_ranked_values(Steps *steps, Region out, Region lines, Region ranks)
{
    Shape shape = region_shape(&lines), wanted = region_shape(&ranks);
    bool has_room = steps->target->cpu || steps->target->local_bytes > (MOST_TARGETS * sizeof(uint32_t))
                                                                           << RANK_DIGIT_BITS;
    if (!steps->plain && shape.dims[2] == 1 && has_room && shape.dims[1] >= LEAST_SEARCHED_ROW &&
        wanted.dims[1] * wanted.dims[2] <= MOST_SEARCHED_RANKS) {
        for (int64_t first = 0, each = MOST_TARGETS / wanted.dims[2]; first < wanted.dims[1]; first += each) {
            int64_t end = MIN(first + each, wanted.dims[1]);
            add_rank_search(steps, region_slice(steps->arena, &out, 1, first, end), lines,
                            region_slice(steps->arena, &ranks, 1, first, end));
        }
        return;
    }
    Region sorted = new_array(steps, "sorted", lines.buffer->type, &shape);
    if (shape.dims[2] > 1)
        add_column_sort(steps, sorted, lines, lines_along(&shape, 1));
    else
        add_row_sort(steps, sorted, lines, shape.dims[1]);
    add_indexed(steps, out, BORDER_NONE, "sorted[i0, ranks[i0, i1, i2, i3], i3]",
                NAMES(array_named("sorted", sorted), array_named("ranks", ranks)));
}
