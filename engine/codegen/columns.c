/* Reductions across rows. A work-item walks down a strip of columns with a total for each: one vector of them
 * on a GPU, and on a CPU enough to read whole pages. */
#include "codegen/accumulate.h"
#include "codegen/prefetch.h"

enum { GROUP = 128 };

typedef struct {
    Writer *writer;
    int lanes, vectors; /* in a strip */
    bool spread;
    bool whole;         /* it is all of a CPU's short row, so its totals stay in registers */
    const char *across; /* strips in a row */
    int *reductions, count;
} Strip;

/* Opens a block that runs for each vector j of the strip. */
static void open_vectors(const Strip *strip, bool placed)
{
    Writer *writer = strip->writer;
    emit_for(writer, "j", "0", "vectors", "1")->unroll = strip->whole ? UNROLL_FULLY : UNROLL_FREELY;
    if (placed && strip->spread)
        spread_lanes(writer, "strip", strip->across);
    else if (placed)
        emit_index(writer, "x", "min(from + j * %d, %s - %d)", strip->lanes,
                   loop_extent(writer, writer->at.nest.x), strip->lanes);
}

static void reset_totals(const Strip *strip, Total total, const char *first)
{
    for (int i = 0; i < strip->count; i++)
        total_declare(strip->writer, strip->reductions[i],
                      (Total){total.stem, text(strip->writer, "[%d]", strip->vectors), total.lanes}, "");
    open_vectors(strip, false);
    for (int i = 0; i < strip->count; i++)
        total_reset(strip->writer, strip->reductions[i], total, first);
    emit_end(strip->writer);
}

static void write_block(const Strip *strip, Total total)
{
    Writer *writer = strip->writer;
    Total block = {"block", "[j]", strip->lanes};
    reset_totals(strip, block, "top");
    emit_index(writer, "bottom", "min(top + %d, last)", BLOCK);
    emit_for(writer, "row", "top", "bottom", "1")->unroll = writer->target->cpu ? UNROLL_FREELY : 8;
    loops_decode(writer, writer->at.nest.reduced, "row");
    for (int i = 0; i < strip->count; i++)
        values_write(writer, instr_at(writer, strip->reductions[i])->args, 1, 1U << writer->at.nest.x);
    open_vectors(strip, true);
    for (int i = 0; i < strip->count; i++)
        total_add(writer, strip->reductions[i], block, "row");
    stores_write(writer, (Stores){writer->at.nest.reduced, true});
    int down = g_bit_nth_msf(writer->at.nest.reduced, -1);
    if (writer->target->cpu && strip->lanes > 1 && down >= 0)
        loads_prefetch(writer, down, strip->whole ? "32" : prefetch_distance(writer, down, 2));
    emit_end(writer);
    emit_end(writer);

    open_vectors(strip, false);
    for (int i = 0; i < strip->count; i++)
        total_merge(writer, strip->reductions[i], total, block);
    emit_end(writer);
}

/* Finds the work-item's strip, or opens a loop over those of a tile. */
static void open_strips(Strip *strip, const char *lo, const char *hi)
{
    Writer *writer = strip->writer;
    const char *length = loop_extent(writer, writer->at.nest.x);
    int64_t width = (int64_t)strip->lanes * strip->vectors,
            columns = writer->at.nest.extents[writer->at.nest.x];
    /* On a CPU the last strip takes any columns that do not fill a vector, since that vector steps back. */
    int64_t across = ceil_div(writer->target->cpu ? columns - strip->lanes + 1 : columns, width);
    int64_t items =
        across * nest_points(&writer->at.nest, nest_outer(&writer->at.nest) & ~writer->at.nest.reduced);
    strip->across = loop_arg(writer, writer->at.nest.x, "across", across);
    if (lo) {
        const char *each = size_arg(writer, "each", items / writer->at.nest.extents[0]);
        emit_for(writer, "item", text(writer, "%s * %s", lo, each), text(writer, "%s * %s", hi, each), "1");
    } else {
        writer->group_size = writer->target->cpu ? 1 : gpu_group_size(writer, GROUP);
        writer->groups = ceil_div(items, writer->group_size);
        emit_index(writer, "item", "%s", writer->item);
    }
    emit_index(writer, "strip", "item %% %s", strip->across);
    emit_index(writer, "from", "strip * %d", (int)width);
    if (!lo)
        emit_return_if(writer, text(writer, "item >= %s", size_arg(writer, "items", items)));
    if (writer->target->cpu)
        emit_let(writer, "int", "vectors", "strip == %s - 1 ? (%s - from + %d) / %d : %d", strip->across,
                 length, strip->lanes - 1, strip->lanes, strip->vectors++);
    else
        emit_let(writer, "int", "vectors", "1");
    loops_decode(writer, ~writer->at.nest.reduced, text(writer, "item / %s", strip->across));
}

void write_column_reduction(Writer *writer, const char *lo, const char *hi)
{
    Strip strip = {writer, writer->schedule->lanes, 1};
    g_autofree int *reductions = strip.reductions = reductions_of(writer, 1, &strip.count);
    if (writer->target->cpu) {
        int64_t vectors = ceil_div(writer->at.nest.extents[writer->at.nest.x], strip.lanes);
        strip.whole = loop_is_short(writer, writer->at.nest.x) &&
                      vectors * writer->at.nest.stage->code_count <= MOST_INSTRUCTIONS / 4;
        strip.vectors = strip.whole ? (int)vectors : MAX(CPU_STRIP / strip.lanes / strip.count, 1);
    } else {
        /* The few results may be stored in any way. */
        Stage reading = *writer->at.nest.stage;
        Nest nest = writer->at.nest;
        reading.write_count *= !stage_stores_only_results(&reading);
        nest.stage = &reading;
        strip.spread = strip.lanes > 1 && (nest.extents[nest.x] % strip.lanes != 0 ||
                                           !nest_is_aligned(&nest, strip.lanes, true));
    }
    writer->at.lanes = strip.lanes;
    open_strips(&strip, lo, hi);

    int64_t rows = nest_points(&writer->at.nest, writer->at.nest.reduced);
    const char *each =
        size_arg(writer, "part", ceil_div(rows, writer->schedule->parted ? writer->at.nest.extents[0] : 1));
    emit_index(writer, "first", "%s * %s", writer->schedule->parted ? "i0" : "0", each);
    emit_index(writer, "last", "min(first + %s, %s)", each, size_arg(writer, "rows", rows));
    Total total = {"total", "[j]", strip.lanes};
    reset_totals(&strip, total, "first");
    emit_for(writer, "top", "first", "last", number(writer, BLOCK));
    write_block(&strip, total);
    emit_end(writer);

    open_vectors(&strip, true);
    for (int i = 0; i < strip.count; i++)
        total_finish(writer, reductions[i], total);
    stores_write(writer, (Stores){writer->at.nest.reduced, false});
    emit_end(writer);
    if (lo)
        emit_end(writer);
}
