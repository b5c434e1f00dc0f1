/* Reductions along the innermost loop. A team of work-items (one, on a CPU) sweeps the points of one result,
 * once for each phase of reductions and once more if something is stored at every point. Later sweeps find
 * the row in the cache. */
#include "codegen/accumulate.h"
#include "codegen/prefetch.h"
#include "schedule/cost.h"

enum {
    POINTS_PER_MEMBER = 16,
    NARROWEST_TEAM = 8,
    MANY_TOTALS = 16,
    LONG_BODY = 24, /* instructions, which have loads enough in flight without unrolling */
    CPU_ITEM_POINTS = 1 << 15,
    MOST_CPU_ITEMS = 1 << 15,
    LONGEST_KEPT_ROW = 1 << 14
};

typedef struct {
    Writer *writer;
    int lanes;
    bool edged;                /* borders along x leave the ends of a row to scalar code */
    const char *team, *member; /* "1" and "0" on a CPU */
    const char *width;         /* the members that share a span; the others take the next ones */
    const char *span, *spans;  /* a row is cut into `spans` of this length, each summed by itself */
    int *reductions, reduction_count;
    bool stores;
    bool flat;     /* the totals are so many, and their sums so short, that a span has none of its own */
    bool rereads;  /* there are several sweeps */
    int kept;      /* 0, or a costly value that one sweep keeps for the later ones */
    bool has_kept; /* it has done so */
} Sweep;

static const char *supply_kept(Writer *writer, int value)
{
    const Sweep *sweep = writer->supplier;
    if (value != sweep->kept || !sweep->has_kept)
        return NULL;
    return writer->at.lanes > 1 ? text(writer, "LOAD(private, %s, kept + x)", value_type(writer, value))
                                : "kept[x]";
}

/* The body of a statement that is open, which it ends. Only the lanes that are `fresh` count, unless that is
 * NULL. */
static void write_turn(const Sweep *sweep, int lanes, const char *fresh)
{
    Writer *writer = sweep->writer;

    writer->at.lanes = lanes;
    writer->at.nest.inside = lanes > 1 && sweep->edged;
    const char *place =
        text(writer, "row * %s + %s", loop_extent(writer, writer->at.nest.x), x_lanes(writer));
    Total total = {lanes > 1 ? "lanes" : sweep->flat ? "total" : "block", NULL, lanes};
    for (int i = 0; i < sweep->reduction_count; i++) {
        int reduction = sweep->reductions[i];
        Scalar type = total_type(writer, reduction);
        const char *held = total_value(writer, reduction, total),
                   *before = fresh && (writer->at.done || instr_at(writer, reduction)->op == OP_REDUCE_SUM)
                                 ? define(writer, lanes_type(type, lanes), held)
                                 : NULL;
        total_add(writer, reduction, total, place);
        if (before)
            emit_set(writer, held, "%s ? %s : %s", mask_text(writer, fresh, writer->index, type, lanes), held,
                     before);
    }
    if (sweep->stores)
        stores_write(writer, (Stores){writer->at.nest.reduced, true});
    if (sweep->kept && !sweep->has_kept && writer->at.known[sweep->kept])
        emit_do(writer, lanes > 1 ? "STORE(private, %1$s, kept + x, v%2$d)" : "kept[x] = (%1$s)v%2$d",
                value_type(writer, sweep->kept), sweep->kept);
    if (writer->target->cpu && lanes > 1 && !writer->schedule->block && !fresh)
        loads_prefetch(writer, writer->at.nest.x, CPU_AHEAD);

    emit_end(writer);
}

/* A GPU needs several loads in flight, but takes turns that are left over one at a time. */
static int unrolling(const Sweep *sweep)
{
    const Stage *stage = sweep->writer->at.nest.stage;
    if (sweep->writer->target->cpu || stage_has(stage, OP_COUNTER, OP_COUNTER))
        return UNROLL_FREELY;
    if (stage->store_count > MANY_TOTALS)
        return 1;
    return sweep->rereads || sweep->lanes == 1 ? 4 : stage->code_count > LONG_BODY ? 1 : 2;
}

static void write_span(const Sweep *sweep)
{
    Writer *writer = sweep->writer;
    const char *team = sweep->width,
               *member = writer->target->cpu ? "0" : text(writer, "(member & (%s - 1))", team);
    int lanes = sweep->lanes, unroll = unrolling(sweep);
    if (lanes == 1) {
        emit_for(writer, "x", text(writer, "from + %s", member), "to", team)->unroll = unroll;
        write_turn(sweep, 1, NULL);
        return;
    }
    Span inner = nest_inner_span(&writer->at.nest);
    emit_index(writer, "lo", sweep->edged ? "clamp(%s, from, to)" : "from",
               sweep->edged ? size_arg(writer, "lo", inner.lo) : "");
    emit_index(writer, "end", sweep->edged ? "clamp(%s, lo, to)" : "to",
               sweep->edged ? size_arg(writer, "hi", inner.hi) : "");
    emit_index(writer, "hi", "end - (end - lo) %% %d", lanes);
    emit_for(writer, "x", text(writer, "lo + %s * %d", member, lanes), "hi",
             text(writer, "%s * %d", team, lanes))
        ->unroll = unroll;
    write_turn(sweep, lanes, NULL);
    /* A last vector steps back to end with the row, which is quicker than the rest one by one. */
    if (writer->target->cpu && stores_can_overlap(writer)) {
        emit_if(writer, "hi < end && hi > lo");
        emit_index(writer, "x", "end - %d", lanes);
        writer->at.lanes = lanes;
        writer->at.streams = false;
        writer->at.done = writer->schedule->in_place && sweep->stores ? "hi" : NULL;
        write_turn(sweep, lanes, text(writer, "%s >= hi", x_lanes(writer)));
        emit_set(writer, "hi", "hi > lo ? end : hi");
    }
    emit_for(writer, "rest", text(writer, "from + %s", member), "to - (hi - lo)", team)->unroll =
        writer->target->cpu ? UNROLL_NOR_VECTORISE : 1;
    emit_index(writer, "x", "rest < lo ? rest : rest + (hi - lo)");
    write_turn(sweep, 1, NULL);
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
    if (sweep->stores)
        stores_prepare(writer, (Stores){writer->at.nest.reduced, true}, except);
    for (int i = 0; i < sweep->reduction_count; i++)
        values_write(writer, instr_at(writer, sweep->reductions[i])->args, 1, except);
}

/* Joins the members' totals, and gives each member the result. */
static void share_totals(const Sweep *sweep)
{
    Writer *writer = sweep->writer;
    for (int i = 0; i < sweep->reduction_count; i++)
        total_copy(writer, sweep->reductions[i], (Total){"shared", "[slot]", 1}, (Total){"total", NULL, 1});
    emit_barrier(writer);
    emit_for(writer, "width", "1", sweep->team, "width");
    emit_let(writer, "int", "gap", "%s >> (32 - clz((int)width))", sweep->team);
    emit_if(writer, "member < gap");
    for (int i = 0; i < sweep->reduction_count; i++)
        total_merge(writer, sweep->reductions[i], (Total){"shared", "[slot]", 1},
                    (Total){"shared", "[slot + gap]", 1});
    emit_end(writer);
    emit_barrier(writer);
    emit_end(writer);
    for (int i = 0; i < sweep->reduction_count; i++)
        total_copy(writer, sweep->reductions[i], (Total){"total", NULL, 1},
                   (Total){"shared", "[slot - member]", 1});
}

static void write_sweep(const Sweep *sweep)
{
    Writer *writer = sweep->writer;
    const char *length = loop_extent(writer, writer->at.nest.x);
    Total total = {"total", NULL, 1}, block = {"block", NULL, 1}, lanes = {"lanes", NULL, sweep->lanes};
    write_invariants(sweep, writer->at.nest.reduced);
    start_totals(
        sweep, total,
        text(writer, "first / %s * %s + first %% %s * %s", sweep->spans, length, sweep->spans, sweep->span));

    if (sweep->width == sweep->team)
        emit_for(writer, "span", "first", "last", "1");
    else
        emit_for(writer, "span", text(writer, "first + (member >> popcount(%s - 1))", sweep->width), "last",
                 text(writer, "(%s >> popcount(%s - 1))", sweep->team, sweep->width));
    if (writer->at.nest.reduced & nest_outer(&writer->at.nest))
        emit_index(writer, "row", "span / %s", sweep->spans);
    else
        emit_index(writer, "row", "0");
    emit_index(writer, "from", "(span - row * %s) * %s", sweep->spans, sweep->span);
    emit_index(writer, "to", "min(from + %s, %s)", sweep->span, length);
    loops_decode(writer, writer->at.nest.reduced, "row");
    write_invariants(sweep, 1U << writer->at.nest.x);
    if (!sweep->flat)
        start_totals(sweep, block, text(writer, "row * %s + from", length));
    if (sweep->lanes > 1)
        start_totals(sweep, lanes, text(writer, "row * %s + from", length));
    write_span(sweep);
    for (int i = 0; i < sweep->reduction_count && !sweep->flat; i++) {
        if (sweep->lanes > 1)
            total_fold(writer, sweep->reductions[i], block, lanes);
        total_merge(writer, sweep->reductions[i], total, block);
    }
    emit_end(writer);

    if (!writer->target->cpu && sweep->reduction_count > 0)
        share_totals(sweep);
    for (int i = 0; i < sweep->reduction_count; i++)
        total_finish(writer, sweep->reductions[i], total);
}

/* The phase after which everything that is stored at each point is known; -1 if nothing is. */
static int storing_phase(Writer *writer, const int *phases)
{
    int count, phase = -1;
    const int *values = stores_values(writer, (Stores){writer->at.nest.reduced, true}, &count);
    for (int i = 0; i < count; i++)
        phase = MAX(phase, phases[values[i]]);
    return phase;
}

/* Marks what a sweep of this phase computes for its reductions. */
static bool *needed_for(Writer *writer, const int *phases, int phase)
{
    const Stage *stage = writer->at.nest.stage;
    bool *needed = ARENA_NEW(writer->arena, bool, stage->code_count);
    for (int value = stage->code_count, inputs[MAX_RANK]; value-- > 0;)
        if (op_reduces(stage->code[value].op) ? phases[value] == phase : needed[value])
            for (int i = instr_inputs(stage, &stage->code[value], inputs); i-- > 0;)
                needed[inputs[i]] = true;
    return needed;
}

/* The many stages of a tile share one stack. */
static int longest_kept_row(const Writer *writer)
{
    return writer->schedule->tiled ? LONGEST_KEPT_ROW / 8 : LONGEST_KEPT_ROW;
}

/* On a CPU, the last long function or fold of the last reductions, where stores follow them, as in a softmax.
 */
static int value_to_keep(Writer *writer, const int *phases, int phase)
{
    const Nest *nest = &writer->at.nest;
    if (!writer->target->cpu || writer->schedule->plain || nest->reduced != 1U << nest->x ||
        nest->extents[nest->x] > longest_kept_row(writer))
        return 0;
    const bool *needed = needed_for(writer, phases, phase);
    for (int value = nest->stage->code_count; value-- > 0;) {
        const Instr *instr = &nest->stage->code[value];
        bool costly = op_folds(instr->op) || (instr->op == OP_CALL && call_is_long(instr->name));
        if (needed[value] && costly && !instr->loops && nest->varies[value] >> nest->x & 1)
            return value;
    }
    return 0;
}

static void write_result(Sweep *sweep, int64_t spans)
{
    Writer *writer = sweep->writer;
    const char *count = loop_arg(writer, g_bit_nth_lsf(writer->at.nest.reduced, -1), "all spans", spans);
    loops_decode(writer, ~writer->at.nest.reduced, "result");
    if (writer->schedule->parted) {
        const char *each = size_arg(writer, "part", ceil_div(spans, writer->at.nest.extents[0]));
        emit_index(writer, "first", "i0 * %s", each);
        emit_index(writer, "last", "live ? min(first + %s, %s) : 0", each, count);
    } else {
        emit_index(writer, "first", "0");
        emit_index(writer, "last", "live ? %s : 0", count);
    }
    int most;
    g_autofree int *phases = stage_phases(writer->at.nest.stage, &most);
    int storing = storing_phase(writer, phases),
        kept = storing == most ? value_to_keep(writer, phases, most) : 0;
    if (kept)
        emit_variable(writer, lanes_type(instr_at(writer, kept)->type, 1),
                      text(writer, "kept[%d]", longest_kept_row(writer)), NULL);
    writer->supply = supply_kept;
    writer->supplier = sweep;
    for (int phase = 1; phase <= MAX(most, storing + 1); phase++) {
        g_autofree int *reductions = reductions_of(writer, phase, &sweep->reduction_count);
        sweep->reductions = reductions;
        sweep->stores = phase == storing + 1;
        sweep->kept = phase >= most ? kept : 0;
        sweep->has_kept = kept && phase > most;
        write_sweep(sweep);
    }
    emit_if(writer, "live && %s == 0", sweep->member);
    stores_write(writer, (Stores){writer->at.nest.reduced, false});
    emit_end(writer);
}

/* The members of a group meet in local memory, which must hold a total of each reduction for each. */
static int64_t largest_group(const Writer *writer)
{
    size_t bytes = 0;
    for (int value = 0; value < writer->at.nest.stage->code_count; value++) {
        Op op = instr_at(writer, value)->op;
        if (op_reduces(op))
            bytes += MAX(scalar_size(total_type(writer, value)), sizeof(float)) +
                     (op_finds_place(op) ? scalar_size(writer->index) : 0);
    }
    int64_t group = gpu_group_size(writer, GPU_GROUP);
    while (group > 1 && (size_t)group * bytes >= writer->target->local_bytes)
        group /= 2;
    return group;
}

/* Each result has `rows` of `length` points. Returns the members that share a span. */
static int64_t start_teams(Sweep *sweep, int64_t results, int64_t rows, int64_t length)
{
    Writer *writer = sweep->writer;
    int64_t team = 1, group = writer->group_size = largest_group(writer);
    /* The fewer rows are in flight, the more of each a later sweep finds in the cache. */
    int share = sweep->rereads ? POINTS_PER_MEMBER : 4 * POINTS_PER_MEMBER;
    while (team < group && team * (results * team < NARROW_LAUNCH ? sweep->lanes : share) < length * rows)
        team *= 2;
    int64_t width = team;
    while (width > NARROWEST_TEAM && 2 * team / width <= rows && width * share > length)
        width /= 2;
    writer->groups = ceil_div(results, group / team);
    sweep->team = size_arg(writer, "team", team);
    sweep->width = rows > 1 ? size_arg(writer, "width", width) : sweep->team;
    sweep->member = "member";
    for (int value = 0; value < writer->at.nest.stage->code_count; value++)
        if (op_reduces(instr_at(writer, value)->op))
            total_declare(writer, value, (Total){"shared", text(writer, "[%d]", (int)group), 1}, "local ");
    const char *count = size_arg(writer, "results", results);
    emit_let(writer, "int", "slot", "get_local_id(0)");
    emit_let(writer, "int", "member", "slot & (%s - 1)", sweep->team);
    emit_block(writer);
    emit_index(writer, "mine", "(%s)get_group_id(0) * (%d / %s) + slot / %s", writer->idx, (int)group,
               sweep->team, sweep->team);
    emit_index(writer, "result", "min(mine, %s - 1)", count);
    emit_let(writer, "bool", "live", "mine < %s", count);
    return width;
}

/* Gives a CPU's work-item the results from `top` up to `bottom`. */
static void place_item(Writer *writer, int64_t results, int64_t points)
{
    int rows = writer->schedule->rows;
    int64_t each = round_up(
        MAX(ceil_div((int64_t)CPU_ITEM_POINTS * rows, points), ceil_div(results, MOST_CPU_ITEMS)), rows);
    each = writer->at.nest.stage->band ? writer->at.nest.stage->band : each;
    writer->groups = ceil_div(results, each);
    writer->group_size = 1;
    const char *band = size_arg(writer, "band", each);
    emit_index(writer, "top", "%s * %s", writer->item, band);
    emit_index(writer, "bottom", "min(top + %s, %s)", band, size_arg(writer, "results", results));
}

/* The last block steps back to end with the results that are `done` by then. */
static void open_results(Writer *writer, const char *done)
{
    int rows = writer->schedule->rows;
    emit_let(writer, "bool", "live", "true");
    emit_for(writer, "next", "top", "bottom", number(writer, rows));
    emit_index(writer, "result", "min(next, %s - %d)", done, rows);
    if (writer->schedule->block)
        writer_use(writer, writer->schedule->block, writer->at.lanes);
}

void write_row_reduction(Writer *writer, const char *lo, const char *hi)
{
    int64_t length = writer->at.nest.extents[writer->at.nest.x],
            rows = nest_points(&writer->at.nest, writer->at.nest.reduced & nest_outer(&writer->at.nest));
    int64_t results = nest_points(&writer->at.nest, ~writer->at.nest.reduced),
            parts = writer->schedule->parted ? writer->at.nest.extents[0] : 1, team = 1;
    Sweep sweep = {writer, writer->schedule->lanes, .team = "1", .member = "0"};
    int most;
    g_autofree int *phases = stage_phases(writer->at.nest.stage, &most);
    sweep.width = sweep.team;
    sweep.rereads = most > 1 || storing_phase(writer, phases) > 0;
    if (writer->target->cpu) {
        Span inner = nest_inner_span(&writer->at.nest);

        sweep.edged = inner.lo > 0 || inner.hi < length;
        if (lo) {
            const char *each = size_arg(writer, "each", results / writer->at.nest.extents[0]);
            emit_index(writer, "top", "%s * %s", lo, each);
            emit_index(writer, "bottom", "%s * %s", hi, each);
        } else {
            place_item(writer, results, ceil_div(length * rows, parts));
        }
        open_results(writer, lo ? "bottom" : size_arg(writer, "results", results));
    } else {
        team = start_teams(&sweep, results, rows >= parts ? rows / parts : 1, length);
    }
    sweep.flat = !writer->target->cpu && sweep.lanes == 1 &&
                 writer->at.nest.stage->store_count > MANY_TOTALS &&
                 length * rows <= parts * team * 4 * BLOCK;
    int64_t step = team * sweep.lanes, span = MIN(step * (writer->target->cpu ? 4 : 1) * BLOCK,
                                                  round_up(ceil_div(length * rows, parts), step));
    int64_t spans = ceil_div(length, span);
    sweep.span = loop_arg(writer, writer->at.nest.x, "span", span);
    sweep.spans = loop_arg(writer, writer->at.nest.x, "spans", spans);
    write_result(&sweep, spans * rows);
    writer->supply = NULL;
    emit_end(writer);
}
