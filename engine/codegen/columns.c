/* Reductions across rows. A work-item walks down a strip of columns with a total for each: one vector of them
 * on a GPU, and on a CPU enough to read whole pages. */
#include "codegen/accumulate.h"

enum { GPU_GROUP = 128 };

typedef struct {
    Writer *writer;
    int lanes, vectors; /* in a strip */
    bool spread;
    const char *across; /* strips in a row */
    int *reductions, count;
} Strip;

/* Opens a block that runs for each vector j of the strip. */
static bool *open_vectors(const Strip *strip, bool placed)
{
    Writer *writer = strip->writer;
    bool *outer = scope_open(writer, "for (int j = 0; j < vectors; j++)");
    if (placed && strip->spread)
        spread_lanes(writer, "strip", strip->across);
    else if (placed)
        line(writer, "const %s x = min(from + j * %d, %s - %d);", writer->idx, strip->lanes,
             loop_extent(writer, writer->x), strip->lanes);
    return outer;
}

static void reset_totals(const Strip *strip, Total total, const char *first)
{
    for (int i = 0; i < strip->count; i++)
        total_declare(strip->writer, strip->reductions[i],
                      (Total){total.stem, text(strip->writer, "[%d]", strip->vectors), total.lanes}, "");
    bool *outer = open_vectors(strip, false);
    for (int i = 0; i < strip->count; i++)
        total_reset(strip->writer, strip->reductions[i], total, first);
    scope_close(strip->writer, outer);
}

static void write_block(const Strip *strip, Total total)
{
    Writer *writer = strip->writer;
    Total block = {"block", "[j]", strip->lanes};
    reset_totals(strip, block, "top");
    line(writer, "const %s bottom = min(top + %d, last);", writer->idx, BLOCK);
    if (!writer->target->cpu)
        line(writer, "#pragma unroll 4");
    bool *rows = scope_open(writer, text(writer, "for (%s row = top; row < bottom; row++)", writer->idx));
    loops_decode(writer, writer->reduced, "row");
    for (int i = 0; i < strip->count; i++)
        values_write(writer, writer->stage->code[strip->reductions[i]].args, 1, 1U << writer->x);
    bool *vectors = open_vectors(strip, true);
    for (int i = 0; i < strip->count; i++)
        total_add(writer, strip->reductions[i], block, "row");
    stores_write(writer, writer->reduced, true);
    if (writer->target->cpu && strip->lanes > 1)
        loads_prefetch(writer, g_bit_nth_msf(writer->reduced, -1), "2");
    scope_close(writer, vectors);
    scope_close(writer, rows);

    vectors = open_vectors(strip, false);
    for (int i = 0; i < strip->count; i++)
        total_merge(writer, strip->reductions[i], total, block);
    scope_close(writer, vectors);
}

static void place_item(Strip *strip)
{
    Writer *writer = strip->writer;
    const char *idx = writer->idx, *length = loop_extent(writer, writer->x);
    int64_t width = (int64_t)strip->lanes * strip->vectors, columns = writer->extents[writer->x];
    /* On a CPU the last strip takes any columns that do not fill a vector, since that vector steps back. */
    int64_t across = ceil_div(writer->target->cpu ? columns - strip->lanes + 1 : columns, width);
    int64_t items = across * loops_count(writer, outer_loops(writer) & ~writer->reduced);
    writer->group_size = writer->target->cpu ? 1 : gpu_group_size(writer, GPU_GROUP);
    writer->groups = ceil_div(items, writer->group_size);

    strip->across = size_arg(writer, "across", across);
    line(writer, "const %s item = get_global_id(0), strip = item %% %s, from = strip * %d;", idx,
         strip->across, (int)width);
    line(writer, "if (item >= %s) return;", size_arg(writer, "items", items));
    if (writer->target->cpu)
        line(writer, "const int vectors = strip == %s - 1 ? (%s - from + %d) / %d : %d;", strip->across,
             length, strip->lanes - 1, strip->lanes, strip->vectors++);
    else
        line(writer, "const int vectors = 1;");
    loops_decode(writer, ~writer->reduced, text(writer, "item / %s", strip->across));
}

void write_column_reduction(Writer *writer)
{
    Strip strip = {writer, writer->width, 1};
    g_autofree int *reductions = strip.reductions = reductions_of(writer, 1, &strip.count);
    if (writer->target->cpu) {
        strip.lanes = cpu_lanes(writer);
        strip.vectors = MAX(CPU_STRIP / strip.lanes / strip.count, 1);
    } else {
        strip.spread = strip.lanes > 1 && (writer->extents[writer->x] % strip.lanes != 0 ||
                                           !accesses_are_aligned(writer, strip.lanes));
    }
    writer->lanes = strip.lanes;
    place_item(&strip);

    const char *idx = writer->idx;
    int64_t rows = loops_count(writer, writer->reduced);
    const char *each = size_arg(writer, "part", ceil_div(rows, writer->work.parted ? writer->extents[0] : 1));
    line(writer, "const %s first = %s * %s, last = min(first + %s, %s);", idx,
         writer->work.parted ? "i0" : "0", each, each, size_arg(writer, "rows", rows));
    Total total = {"total", "[j]", strip.lanes};
    reset_totals(&strip, total, "first");
    bool *outer = scope_open(writer, text(writer, "for (%s top = first; top < last; top += %d)", idx, BLOCK));
    write_block(&strip, total);
    scope_close(writer, outer);

    outer = open_vectors(&strip, true);
    for (int i = 0; i < strip.count; i++)
        total_finish(writer, reductions[i], total);
    stores_write(writer, writer->reduced, false);
    scope_close(writer, outer);
}
