/* Reductions along the innermost loop. A team of work-items (one, on a CPU) sweeps the points of one result,
 * once for each phase of reductions and once more if something is stored at every point. Later sweeps find
 * the row in the cache. */
#include "codegen/accumulate.h"

enum { GPU_GROUP = 256, POINTS_PER_MEMBER = 16, CPU_ITEM_POINTS = 1 << 15, MOST_CPU_ITEMS = 1 << 15 };

typedef struct {
    Writer *writer;
    int lanes;
    bool edged;                /* borders along x leave the ends of a row to scalar code */
    const char *team, *member; /* "1" and "0" on a CPU */
    const char *span, *spans;  /* a row is cut into `spans` of this length, each summed by itself */
    int *reductions, reduction_count;
    bool stores;
} Sweep;

static void write_points(const Sweep *sweep, const char *header, int lanes)
{
    Writer *writer = sweep->writer;
    bool *outer = scope_open(writer, header);
    writer->lanes = lanes;
    writer->inside = lanes > 1 && sweep->edged;
    const char *place = text(writer, "row * %s + %s", loop_extent(writer, writer->x), x_lanes(writer));
    for (int i = 0; i < sweep->reduction_count; i++)
        total_add(writer, sweep->reductions[i], (Total){lanes > 1 ? "lanes" : "block", NULL, lanes}, place);
    if (sweep->stores)
        stores_write(writer, writer->reduced, true);
    if (writer->target->cpu && lanes > 1)
        loads_prefetch(writer, writer->x, CPU_AHEAD);
    writer->lanes = 1;
    writer->inside = false;
    scope_close(writer, outer);
}

static void write_span(const Sweep *sweep)
{
    Writer *writer = sweep->writer;
    const char *idx = writer->idx, *team = sweep->team, *member = sweep->member;
    int lanes = sweep->lanes;
    if (lanes == 1) {
        if (!writer->target->cpu)
            line(writer, "#pragma unroll 4");
        write_points(sweep, text(writer, "for (%s x = from + %s; x < to; x += %s)", idx, member, team), 1);
        return;
    }
    if (sweep->edged) {
        Span inner = inner_span(writer);
        line(writer, "const %s lo = clamp(%s, from, to), end = clamp(%s, lo, to);", idx,
             size_arg(writer, "lo", inner.lo), size_arg(writer, "hi", inner.hi));
    } else {
        line(writer, "const %s lo = from, end = to;", idx);
    }
    line(writer, "const %s hi = end - (end - lo) %% %d;", idx, lanes);
    if (!writer->target->cpu)
        line(writer, "#pragma unroll 4");
    write_points(
        sweep,
        text(writer, "for (%s x = lo + %s * %d; x < hi; x += %s * %d)", idx, member, lanes, team, lanes),
        lanes);
    write_points(
        sweep,
        sweep->edged
            ? text(writer, "for (%s x = from == lo ? hi : from; x < to; x = x + 1 == lo ? hi : x + 1)", idx)
            : text(writer, "for (%s x = hi + %s; x < to; x += %s)", idx, member, team),
        1);
}

static void start_totals(const Sweep *sweep, Total total, const char *first)
{
    for (int i = 0; i < sweep->reduction_count; i++) {
        total_declare(sweep->writer, sweep->reductions[i], total, "");
        total_reset(sweep->writer, sweep->reductions[i], total, first);
    }
}

static void write_invariants(const Sweep *sweep, unsigned except)
{
    Writer *writer = sweep->writer;
    int count = 0;
    g_autofree int *values = stores_values(writer, writer->reduced, true, &count);
    values_write(writer, values, sweep->stores ? count : 0, except);
    for (int i = 0; i < sweep->reduction_count; i++)
        values_write(writer, writer->stage->code[sweep->reductions[i]].args, 1, except);
}

/* Joins the members' totals, and gives each member the result. */
static void share_totals(const Sweep *sweep)
{
    Writer *writer = sweep->writer;
    for (int i = 0; i < sweep->reduction_count; i++)
        total_copy(writer, sweep->reductions[i], (Total){"shared", "[slot]", 1}, (Total){"total", NULL, 1});
    line(writer, "barrier(CLK_LOCAL_MEM_FENCE);");
    line(writer, "for (int gap = %s / 2; gap > 0; gap /= 2) {", sweep->team);
    line(writer, "if (member < gap) {");
    for (int i = 0; i < sweep->reduction_count; i++)
        total_merge(writer, sweep->reductions[i], (Total){"shared", "[slot]", 1},
                    (Total){"shared", "[slot + gap]", 1});
    line(writer, "}");
    line(writer, "barrier(CLK_LOCAL_MEM_FENCE);");
    line(writer, "}");
    for (int i = 0; i < sweep->reduction_count; i++)
        total_copy(writer, sweep->reductions[i], (Total){"total", NULL, 1},
                   (Total){"shared", "[slot - member]", 1});
}

static void write_sweep(const Sweep *sweep)
{
    Writer *writer = sweep->writer;
    const char *idx = writer->idx, *length = loop_extent(writer, writer->x);
    Total total = {"total", NULL, 1}, block = {"block", NULL, 1}, lanes = {"lanes", NULL, sweep->lanes};
    write_invariants(sweep, writer->reduced);
    start_totals(
        sweep, total,
        text(writer, "first / %s * %s + first %% %s * %s", sweep->spans, length, sweep->spans, sweep->span));

    bool *outer = scope_open(writer, text(writer, "for (%s span = first; span < last; span++)", idx));
    if (writer->reduced & outer_loops(writer))
        line(writer, "const %s row = span / %s;", idx, sweep->spans);
    else
        line(writer, "const %s row = 0;", idx);
    line(writer, "const %s from = (span - row * %s) * %s, to = min(from + %s, %s);", idx, sweep->spans,
         sweep->span, sweep->span, length);
    loops_decode(writer, writer->reduced, "row");
    write_invariants(sweep, 1U << writer->x);
    start_totals(sweep, block, text(writer, "row * %s + from", length));
    if (sweep->lanes > 1)
        start_totals(sweep, lanes, text(writer, "row * %s + from", length));
    write_span(sweep);
    for (int i = 0; i < sweep->reduction_count; i++) {
        if (sweep->lanes > 1)
            total_fold(writer, sweep->reductions[i], block, lanes);
        total_merge(writer, sweep->reductions[i], total, block);
    }
    scope_close(writer, outer);

    if (!writer->target->cpu && sweep->reduction_count > 0)
        share_totals(sweep);
    for (int i = 0; i < sweep->reduction_count; i++)
        total_finish(writer, sweep->reductions[i], total);
}

/* The phase after which everything that is stored at each point is known; -1 if nothing is. */
static int storing_phase(const Writer *writer, const int *phases)
{
    int count, phase = -1;
    g_autofree int *values = stores_values(writer, writer->reduced, true, &count);
    for (int i = 0; i < count; i++)
        phase = MAX(phase, phases[values[i]]);
    return phase;
}

static void write_result(Sweep *sweep, int64_t spans)
{
    Writer *writer = sweep->writer;
    const char *idx = writer->idx, *count = size_arg(writer, "all spans", spans);
    loops_decode(writer, ~writer->reduced, "result");
    if (writer->work.parted) {
        const char *each = size_arg(writer, "part", ceil_div(spans, writer->extents[0]));
        line(writer, "const %s first = i0 * %s, last = live ? min(first + %s, %s) : 0;", idx, each, each,
             count);
    } else {
        line(writer, "const %s first = 0, last = live ? %s : 0;", idx, count);
    }
    int most;
    g_autofree int *phases = stage_phases(writer->stage, &most);
    int storing = storing_phase(writer, phases);
    for (int phase = 1; phase <= MAX(most, storing + 1); phase++) {
        g_autofree int *reductions = reductions_of(writer, phase, &sweep->reduction_count);
        sweep->reductions = reductions;
        sweep->stores = phase == storing + 1;
        write_sweep(sweep);
    }
    bool *outer = scope_open(writer, text(writer, "if (live && %s == 0)", sweep->member));
    stores_write(writer, writer->reduced, false);
    scope_close(writer, outer);
}

static int64_t start_teams(Sweep *sweep, int64_t results, int64_t length)
{
    Writer *writer = sweep->writer;
    int64_t team = 1, group = writer->group_size = gpu_group_size(writer, GPU_GROUP);
    while (team < group &&
           team * (results * team < NARROW_LAUNCH ? sweep->lanes : POINTS_PER_MEMBER) < length)
        team *= 2;
    writer->groups = ceil_div(results, group / team);
    sweep->team = uniform(writer, "team", writer->index, (Quantity){number_int(team)});
    sweep->member = "member";
    for (int value = 0; value < writer->stage->code_count; value++)
        if (op_reduces(writer->stage->code[value].op))
            total_declare(writer, value, (Total){"shared", text(writer, "[%d]", (int)group), 1}, "local ");
    const char *count = size_arg(writer, "results", results);
    line(writer, "const int slot = get_local_id(0), member = slot & (%s - 1);", sweep->team);
    line(writer, "const %s mine = (%s)get_group_id(0) * (%d / %s) + slot / %s, result = min(mine, %s - 1);",
         writer->idx, writer->idx, (int)group, sweep->team, sweep->team, count);
    line(writer, "const bool live = mine < %s;", count);
    line(writer, "{");
    return team;
}

static void start_items(Writer *writer, int64_t results, int64_t points)
{
    int64_t each = MAX(ceil_div(CPU_ITEM_POINTS, points), ceil_div(results, MOST_CPU_ITEMS));
    writer->groups = ceil_div(results, each);
    writer->group_size = 1;
    const char *band = size_arg(writer, "band", each);
    line(writer, "const %s top = get_global_id(0) * %s, bottom = min(top + %s, %s);", writer->idx, band, band,
         size_arg(writer, "results", results));
    line(writer, "const bool live = true;");
    line(writer, "for (%s result = top; result < bottom; result++) {", writer->idx);
}

void write_row_reduction(Writer *writer)
{
    int64_t length = writer->extents[writer->x],
            rows = loops_count(writer, writer->reduced & outer_loops(writer));
    int64_t results = loops_count(writer, ~writer->reduced),
            parts = writer->work.parted ? writer->extents[0] : 1, team = 1;
    Sweep sweep = {writer, .team = "1", .member = "0"};
    if (writer->target->cpu) {
        Span inner = inner_span(writer);
        sweep.lanes = cpu_lanes(writer);
        sweep.edged = inner.lo > 0 || inner.hi < length;
        start_items(writer, results, ceil_div(length * rows, parts));
    } else {
        sweep.lanes = accesses_are_aligned(writer, writer->width) ? writer->width : 1;
        team = start_teams(&sweep, results, length);
    }
    int64_t step = team * sweep.lanes, span = MIN(step * (writer->target->cpu ? 4 : 1) * BLOCK,
                                                  round_up(ceil_div(length * rows, parts), step));
    int64_t spans = ceil_div(length, span);
    sweep.span = size_arg(writer, "span", span);
    sweep.spans = size_arg(writer, "spans", spans);
    write_result(&sweep, spans * rows);
    line(writer, "}");
}
