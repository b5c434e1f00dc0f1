/* Kernels in which each point is computed by itself. */
#include "codegen/writer.h"

enum {
    /* A work-item of a CPU does enough to hide the cost of starting it, and little enough to share work
       evenly. */
    LEAST_OPERATIONS = 1 << 16,
    ITEMS_PER_UNIT = 48,
    GPU_GROUP = 256,
    NARROW_ROW = 1024,
};

static void write_invariants(Writer *writer)
{
    int count;
    g_autofree int *values = stores_values(writer, 0, true, &count);
    values_write(writer, values, count, 1U << writer->x);
}

/* Only aligned vectors can bypass the cache, so the second vector of a row overlaps the first to get there.
 */
static void step_to_alignment(Writer *writer)
{
    const Store *store = &writer->stage->stores[0];
    Scalar type = writer->stage->code[store->value].type;
    Address address = address_of(writer, &writer->stage->writes[store->write], type, store->offset);
    if (address.step == 1 && !address.lanes)
        line(writer, "if (RARELY(at == lo && hi - lo >= %d)) at -= (size_t)%s / %zu %% %d;",
             2 * writer->lanes, address.pointer, scalar_size(type), writer->lanes);
}

static void write_loop(Writer *writer, const char *header, int lanes, bool inside)
{
    bool *outer = scope_open(writer, header);
    writer->lanes = lanes;
    writer->inside = inside;
    if (lanes > 1 && writer->target->cpu)
        line(writer, "const %s x = min(at, hi - %d);", writer->idx, lanes);
    stores_write(writer, 0, true);
    if (writer->target->cpu && lanes > 1)
        loads_prefetch(writer, writer->x, CPU_AHEAD);
    if (writer->streams && lanes > 1)
        step_to_alignment(writer);
    writer->lanes = 1;
    writer->inside = false;
    scope_close(writer, outer);
}

/* The last vector steps back to end with the row, which is harmless since a stage never reads what it writes.
 */
static void write_cpu_row(Writer *writer, int lanes)
{
    const char *idx = writer->idx;
    const char *scalars = text(writer, "for (%s x = from; x < to; x++)", idx);
    if (lanes == 1) {
        write_loop(writer, scalars, 1, false);
        return;
    }
    Span inner = inner_span(writer);
    bool edged = inner.lo > 0 || inner.hi < writer->extents[writer->x];
    if (edged) {
        line(writer, "const %s lo = max(from, %s), end = min(to, %s), hi = end - lo < %d ? lo : end;", idx,
             size_arg(writer, "lo", inner.lo), size_arg(writer, "hi", inner.hi), lanes);
        write_loop(
            writer,
            text(writer, "for (%s x = from == lo ? hi : from; x < to; x = x + 1 == lo ? hi : x + 1)", idx), 1,
            false);
    } else {
        line(writer, "const %s lo = from, hi = to;", idx);
    }
    write_loop(writer, text(writer, "for (%s at = lo; at < hi; at += %d)", idx, lanes), lanes, true);
}

/* OpenCL's vectors stop at 16 lanes, a quarter of a register of bytes. Given a plain loop, the compiler fills
 * it. */
static bool is_narrow_arithmetic(const Writer *writer)
{
    const Stage *stage = writer->stage;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        int64_t step;
        if (type_size(stage_access(stage, i)->region.buffer->type) > sizeof(int16_t) ||
            !access_step(writer, stage_access(stage, i), writer->x, &step) || step != 1)
            return false;
    }
    for (int i = 0; i < stage->code_count; i++)
        if (scalar_is_float(stage->code[i].type))
            return false;
    return !stage_has(stage, OP_DIV, OP_MOD) && !stage_has(stage, OP_CALL, OP_APPLY) &&
           writer->extents[writer->x] >= NARROW_ROW;
}

static void write_for_cpu(Writer *writer)
{
    const char *idx = writer->idx;
    int64_t length = writer->extents[writer->x], rows = loops_count(writer, outer_loops(writer));
    int lanes = is_narrow_arithmetic(writer) ? 1 : cpu_lanes(writer);
    int64_t points = MAX(LEAST_OPERATIONS / (writer->stage->code_count + 1) + 1,
                         length * rows / ((int64_t)ITEMS_PER_UNIT * writer->target->compute_units));
    /* Each piece of a row is a whole number of cache lines, and the last takes what is left over. */
    int64_t piece = round_up(points, 64), pieces = MAX(length / piece, 1), band = MAX(points / length, 1);
    piece = length / pieces / 64 * 64;
    writer->groups = pieces * ceil_div(rows, band);
    writer->group_size = 1;

    const char *count = size_arg(writer, "pieces", pieces), *each = size_arg(writer, "piece", piece);
    line(writer, "const %s item = get_global_id(0), piece = item %% %s;", idx, count);
    line(writer, "const %s from = piece * %s, to = piece == %s - 1 ? %s : from + %s;", idx, each, count,
         loop_extent(writer, writer->x), each);
    const char *header = "";
    if (writer->x > 0) {
        const char *height = size_arg(writer, "band", band);
        line(writer, "const %s top = item / %s * %s, bottom = min(top + %s, %s);", idx, count, height, height,
             size_arg(writer, "rows", rows));
        header = text(writer, "for (%s row = top; row < bottom; row++)", idx);
    }
    bool *outer = scope_open(writer, header);
    loops_decode(writer, outer_loops(writer), "row");
    write_invariants(writer);
    write_cpu_row(writer, lanes);
    scope_close(writer, outer);
}

/* Narrow types get more lanes, so that a work-item still moves several words. */
static int gpu_lanes(const Writer *writer)
{
    size_t widest = 1;
    for (int i = 0; i < writer->work.pointer_count; i++)
        widest = MAX(widest, type_size(writer->work.pointers[i].buffer->type));
    return writer->width > 1 && widest < sizeof(float) ? writer->width * (int)(sizeof(float) / widest)
                                                       : writer->width;
}

/* Where rows are aligned a work-item moves one vector. Elsewhere its lanes lie apart, so that neighbouring
 * work-items still touch neighbouring elements. */
static void write_for_gpu(Writer *writer)
{
    const char *idx = writer->idx, *length = loop_extent(writer, writer->x);
    int lanes = gpu_lanes(writer);
    while (lanes > writer->width && !accesses_are_aligned(writer, lanes))
        lanes /= 2;
    int64_t per_row = ceil_div(writer->extents[writer->x], lanes),
            items = per_row * loops_count(writer, outer_loops(writer));
    writer->group_size = gpu_group_size(writer, GPU_GROUP);
    writer->groups = ceil_div(items, writer->group_size);

    const char *across = size_arg(writer, "across", per_row);
    line(writer, "const %s item = get_global_id(0);", idx);
    line(writer, "if (item >= %s) return;", size_arg(writer, "items", items));
    line(writer, "const %s column = %s;", idx, writer->x > 0 ? text(writer, "item %% %s", across) : "item");
    loops_decode(writer, outer_loops(writer), text(writer, "item / %s", across));
    write_invariants(writer);
    if (lanes == 1) {
        line(writer, "const %s x = column;", idx);
        stores_write(writer, 0, true);
    } else if (accesses_are_aligned(writer, lanes)) {
        line(writer, "%s x = column * %d;", idx, lanes);
        write_loop(writer, text(writer, "if (x + %d <= %s)", lanes, length), lanes, false);
        write_loop(writer, text(writer, "else for (; x < %s; x++)", length), 1, false);
    } else {
        writer->lanes = lanes;
        spread_lanes(writer, "column", across);
        stores_write(writer, 0, true);
    }
}

void write_pointwise(Writer *writer)
{
    (writer->target->cpu ? write_for_cpu : write_for_gpu)(writer);
}
