/* Stages whose points are all computed by themselves. The interior goes to the schedule's register tiles, and
 * the edges to forms of the stage that still have their borders. */

#include "codegen/prefetch.h"
#include "schedule/cost.h"

enum { SHORT_CODE = 64 }; /* the instructions of a row that is worth writing out */

static bool has_edges(const Schedule *schedule, int loop)
{
    return schedule->interior[loop].lo > 0 || schedule->interior[loop].hi < schedule->nest.extents[loop];
}

static const char *both(Writer *writer, const char *a, const char *b)
{
    return a ? text(writer, "%s && %s", a, b) : b;
}

/* Narrows a condition to where `span` points from `first` on lie in the interior of a loop, and before any
 * `hi`. */
static const char *within(Writer *writer, const char *condition, int loop, const char *first, int64_t span,
                          const char *hi)
{
    Span interior = writer->schedule->interior[loop];
    if (interior.lo > 0)
        condition = both(writer, condition,
                         text(writer, "%s >= %s", first, loop_arg(writer, loop, "lo", interior.lo)));
    if (interior.hi < writer->at.nest.extents[loop])
        condition =
            both(writer, condition,
                 text(writer, "%s + %d <= %s", first, (int)span, loop_arg(writer, loop, "hi", interior.hi)));
    return hi && span > 1 ? both(writer, condition, text(writer, "%s + %d <= %s", first, (int)span, hi))
                          : condition;
}

/* The condition for a block's outer loops, whose row loop is at `top`; NULL if there is none. */
static const char *rows_within(Writer *writer, const char *const *lo, const char *const *hi)
{
    const Schedule *schedule = writer->schedule;
    const char *condition =
        lo && schedule->periodic_rows ? text(writer, "top >= %s", lo[schedule->row_loop]) : NULL;
    for (int loop = 0; loop < schedule->nest.x; loop++)
        condition = loop == schedule->row_loop
                        ? within(writer, condition, loop, "top", schedule->rows, hi ? hi[loop] : NULL)
                        : within(writer, condition, loop, loop_name(writer, loop), 1, NULL);
    return condition;
}

static void enter_block(Writer *writer)
{
    if (writer->schedule->row_loop >= 0)
        emit_index(writer, loop_name(writer, writer->schedule->row_loop), "top / %d",
                   writer->schedule->periodic_rows ? writer->schedule->rows : 1);
    writer_use(writer, writer->schedule->block, writer->schedule->lanes);
}

/* Opens a statement that runs for each row of a block, from `lo` up to `hi`. Either may be NULL. */
static void open_rows(Writer *writer, const char *const *lo, const char *const *hi)
{
    const Schedule *schedule = writer->schedule;
    const char *end = text(writer, "top + %d", schedule->rows);
    if (schedule->row_loop < 0)
        emit_block(writer);
    else
        emit_for(writer, loop_name(writer, schedule->row_loop),
                 lo && schedule->periodic_rows ? text(writer, "max(top, %s)", lo[schedule->row_loop]) : "top",
                 hi ? text(writer, "min(%s, %s)", end, hi[schedule->row_loop]) : end, "1")
            ->unroll = 1;
}

/* How far before `from` the first store is aligned. A line may bypass the cache only if aligned vectors store
 * all of it, which leaves out those at the ends. */
static const char *misalignment(Writer *writer)
{
    const Stage *stage = writer->at.nest.stage;
    const Access *write = &stage->writes[stage->stores->write];
    Scalar type = instr_at(writer, stage->stores->value)->type;
    int64_t step;
    if (stage->stores->during || !access_step(&writer->at.nest, write, writer->at.nest.x, &step) ||
        step != 1 || !type_is_scalar(write->region.buffer->type))
        return NULL;
    emit_variable(writer, writer->idx, "early", NULL);
    emit_block(writer);
    emit_index(writer, "x", "from");
    int lanes = writer->at.lanes, line = MAX(CACHE_LINE / (int)scalar_size(type), lanes);
    emit_set(writer, "early", "(size_t)%s / %zu %% %d", address_of(writer, write, type, 0).pointer,
             scalar_size(type), line);
    emit_end(writer);
    emit_index(writer, "lines", "from - early + ((early + %d) & -%d)", lanes + line - 1, line);
    emit_index(writer, "streamed", "max(to - %d - lines, (%s)0) & -%d", lanes, writer->idx, line);
    writer->at.whole_line = text(writer, "(u%1$s)(x - lines) < (u%1$s)streamed", writer->idx);
    return text(writer, "early %% %d", lanes);
}

/* Short rows and plain maps go straight through memory. A stencil meets its next rows all at once. */
static void prefetch_points(Writer *writer, bool long_rows)
{
    const Schedule *schedule = writer->schedule;
    int x = schedule->nest.x;
    if (!long_rows || (!schedule->block && !schedule->tiled && !stage_has_edges(schedule->nest.stage))) {
        loads_prefetch(writer, x, CPU_AHEAD);
    } else if (x > 0 && stage_bytes(schedule->nest.stage, NULL) > (double)writer->target->cache_bytes) {
        int down = schedule->row_loop < 0 ? x - 1 : schedule->row_loop,
            rows = writer->at.nest.stage == schedule->block ? schedule->rows : 1;
        loads_prefetch_rows(writer, down, rows);
        /* A tile's last stage finds what it reads in the cache, so it would wait for nothing but its stores.
         */
        if (schedule->tiled && !stage_has_edges(schedule->nest.stage))
            stores_prefetch_rows(writer, down, rows);
    }
}

/* From `from` up to `to`, which hold at least one step or none. The first and last steps overlap their
 * neighbours, unless the steps fit exactly. */
static void write_cpu_vectors(Writer *writer, int vectors, bool aligns)
{
    int step = writer->at.lanes * vectors, period = writer->schedule->periodic_x ? vectors : 1;
    bool runs = step > 1 && !loop_is_short(writer, writer->at.nest.x);
    bool blends = step > 1 && writer->schedule->in_place && stores_can_overlap(writer);
    stores_prepare(writer, (Stores){0}, 1U << writer->at.nest.x);
    if (step == 1) {
        emit_for(writer, "x", "from", "to", "1");
    } else if (!runs) {
        int64_t steps = ceil_div(writer->at.nest.extents[writer->at.nest.x], step);
        writer->at.streams &= !has_edges(writer->schedule, writer->at.nest.x);
        emit_for(writer, "at", "from", "to", number(writer, step))->unroll =
            steps * writer->at.nest.stage->code_count <= SHORT_CODE ? UNROLL_FREELY : 1;
        emit_index(writer, "x", "min(at, to - %d) / %d", step, period);
        writer->at.done = blends ? "at" : NULL;
    } else {
        const char *early = aligns && writer->at.lanes > 1 && period == 1 ? misalignment(writer) : NULL;
        writer->at.streams &= early || !has_edges(writer->schedule, writer->at.nest.x);
        emit_variable(writer, writer->idx, "at",
                      early ? text(writer, "from < to ? from - %s : to", early) : "from");
        /* Only a plain loop lets the compiler step its pointers, so a step that overlaps is a run of its
         * own. */
        emit_for(writer, "run", "0", "3", "1")->unroll = 1;
        emit_index(writer, "first", "min(max(at, from), to - %d)", step);
        emit_index(writer, "stop", "at >= to ? first : first != at ? first + 1 : to - %d", step - 1);
        writer->at.done = blends ? variable(writer, writer->idx, "at") : NULL;
        emit_set(writer, "at", "at + (stop - first + %1$d - 1) / %1$d * %1$d", step);
        emit_for(writer, "x", text(writer, "first / %d", period),
                 text(writer, "(stop + %d) / %d", period - 1, period), number(writer, step / period))
            ->unroll = 1;
    }
    stores_write(writer, (Stores){0});
    if (step > 1 && !writer->at.loops)
        prefetch_points(writer, runs);
    if (runs)
        emit_end(writer);
    emit_end(writer);
}

/* The points of a row from `lo` up to `hi` that lie outside `from` to `to`. */
static void write_cpu_ends(Writer *writer, const char *lo, const char *hi)
{
    const Schedule *schedule = writer->schedule;
    int x = schedule->nest.x;
    for (int side = 0; side < 2; side++) {
        if (!schedule->ends[side])
            continue;
        const char *edge = side ? loop_arg(writer, x, "hi", schedule->interior[x].hi)
                                : loop_arg(writer, x, "lo", schedule->interior[x].lo);
        edge = define(writer, writer->idx, text(writer, "min(max(%s, %s), %s)", edge, lo, hi));
        emit_for(writer, "x", side ? edge : lo, side ? hi : edge, "1")->unroll = UNROLL_NOR_VECTORISE;
        writer_use(writer, schedule->ends[side], 1);
        stores_write(writer, (Stores){0});
        emit_end(writer);
        *(side ? &hi : &lo) = edge;
    }
    emit_for(writer, "rest", lo, text(writer, "%s - (to - from)", hi), "1")->unroll = UNROLL_NOR_VECTORISE;
    emit_index(writer, "x", "rest < from ? rest : rest + (to - from)");
    stores_write(writer, (Stores){0});
    emit_end(writer);
}

/* `ragged` says that the box may be narrower than a vector. */
static void write_cpu_rows(Writer *writer, const char *const *lo, const char *const *hi, bool ragged)
{
    const Schedule *schedule = writer->schedule;
    int x = schedule->nest.x;
    bool edged = has_edges(schedule, x) || ragged || schedule->in_place || schedule->periodic_x,
         aligns = (writer->at.streams || ragged) && !schedule->in_place;
    if (edged) {
        int period = schedule->periodic_x ? schedule->vectors : 1;
        emit_index(writer, "from", "min((max(%1$s, %2$s) + %4$d - 1) / %4$d * %4$d, %3$s)",
                   loop_arg(writer, x, "lo", schedule->interior[x].lo), lo[x], hi[x], period);
        emit_index(writer, "end", "min(%1$s, %2$s) / %3$d * %3$d",
                   loop_arg(writer, x, "hi", schedule->interior[x].hi), hi[x], period);
        bool overlaps = stores_can_overlap(writer);
        emit_index(writer, "to",
                   overlaps ? "end - from < %1$d ? from : end"
                            : "from + max(end - from, (%2$s)0) / %1$d * %1$d",
                   schedule->lanes * (overlaps ? 1 : schedule->vectors), writer->idx);
    } else {
        emit_index(writer, "from", "%s", lo[x]);
        emit_index(writer, "to", "%s", hi[x]);
    }
    if (schedule->block) {
        emit_let(writer, "bool", "inner", "%s",
                 both(writer, rows_within(writer, lo, hi),
                      text(writer, "to - from >= %d", schedule->lanes * schedule->vectors)));
        emit_if(writer, "inner");
        enter_block(writer);
        if (schedule->block->store_count > 0)
            write_cpu_vectors(writer, schedule->vectors, aligns);
        emit_end(writer);
    }
    open_rows(writer, lo, hi);
    emit_if(writer, schedule->block ? "!inner" : "true");
    writer_use(writer, schedule->row, schedule->lanes);
    if (schedule->strip)
        sequential_write_strip(writer, "from", "to");
    else
        write_cpu_vectors(writer, 1, aligns);
    emit_end(writer);
    if (edged)
        write_cpu_ends(writer, lo[x], hi[x]);
    emit_end(writer);
}

static void write_cpu_box(Writer *writer, const char *const *lo, const char *const *hi, bool ragged)
{
    const Schedule *schedule = writer->schedule;
    for (int loop = 0; loop < schedule->nest.x; loop++) {
        bool blocked = loop == schedule->row_loop;
        emit_for(writer, blocked ? "top" : loop_name(writer, loop),
                 blocked && schedule->periodic_rows
                     ? text(writer, "%1$s - %1$s %% %2$d", lo[loop], schedule->rows)
                     : lo[loop],
                 hi[loop], number(writer, blocked ? schedule->rows : 1));
    }
    write_cpu_rows(writer, lo, hi, ragged);
    for (int loop = 0; loop < schedule->nest.x; loop++)
        emit_end(writer);
}

/* A work-item takes a box. The last along x also takes any points that would not fill a block. */
static void write_for_cpu(Writer *writer)
{
    const Schedule *schedule = writer->schedule;
    const Nest *nest = &schedule->nest;
    const char *lo[MAX_RANK], *hi[MAX_RANK], *position = define(writer, writer->idx, writer->item);
    writer->groups = writer->group_size = 1;
    for (int loop = nest->count; loop-- > 0;) {
        if (loop_is_short(writer, loop)) {
            lo[loop] = loop_arg(writer, loop, "lo", 0);
            hi[loop] = loop_extent(writer, loop);
            continue;
        }
        int64_t spare = loop == nest->x ? schedule->lanes * schedule->vectors - 1 : 0;
        int64_t count = MAX(ceil_div(nest->extents[loop] - spare, schedule->tile[loop]), 1);
        const char *boxes = size_arg(writer, text(writer, "boxes %d", loop), count);
        const char *size = size_arg(writer, text(writer, "box %d", loop), schedule->tile[loop]);
        const char *box = define(writer, writer->idx, text(writer, "%s %% %s", position, boxes));
        position = define(writer, writer->idx, text(writer, "%s / %s", position, boxes));
        lo[loop] = define(writer, writer->idx, text(writer, "%s * %s", box, size));
        hi[loop] = define(writer, writer->idx,
                          text(writer, "%s == %s - 1 ? %s : %s + %s", box, boxes, loop_extent(writer, loop),
                               lo[loop], size));
        writer->groups *= count;
    }
    write_cpu_box(writer, lo, hi, false);
}

/* The block that starts at `top` and `left`, or near an edge its points one by one. Without `hi`, all
 * exist. */
static void write_gpu_block(Writer *writer, const char *const *hi)
{
    const Schedule *schedule = writer->schedule;
    int x = schedule->nest.x, lanes = schedule->lanes, step = (int)schedule_vector_step(schedule);
    const char *inner = within(writer, rows_within(writer, NULL, hi), x, "left",
                               (schedule->vectors - 1) * step + lanes, hi ? hi[x] : NULL);
    emit_if(writer, "%s", !schedule->block ? "false" : inner ? inner : "true");
    if (schedule->block) {
        emit_index(writer, "x", "left / %d", schedule->periodic_x ? schedule->vectors : 1);
        enter_block(writer);
        stores_write(writer, (Stores){0});
    }
    if (inner || !schedule->block) {
        emit_else(writer);
        open_rows(writer, NULL, hi);
        emit_for(writer, "point", "0", number(writer, schedule->vectors * lanes), "1")->unroll = 1;
        emit_index(writer, "x", "left + point / %1$d * %2$d + point %% %1$d", lanes, step);
        emit_if(writer, hi ? "x < %s" : "true", hi ? hi[x] : "");
        stores_write(writer, (Stores){0});
        for (int i = 0; i < 3; i++)
            emit_end(writer);
    }
    emit_end(writer);
}

/* A warp takes a block's rows of neighbouring columns, and the last of each row or column steps back to end
 * with the domain, unless it must keep to a period or works in place. The warps of a group lie one above the
 * other where they have reads in common. */
static void write_gpu_blocks(Writer *writer)
{
    const Schedule *schedule = writer->schedule;
    const Nest *nest = &schedule->nest;
    int64_t width = schedule_block_width(schedule);
    bool exact = schedule->periodic_rows || schedule->periodic_x || schedule->in_place;
    int64_t across = ceil_div(nest->extents[nest->x], width), rows = 1;
    for (int loop = 0; loop < nest->x; loop++)
        rows *= ceil_div(nest->extents[loop], loop == schedule->row_loop ? schedule->rows : 1);
    /* A loop over a large block takes many registers, and smaller groups leave fewer of them unused. */
    bool loops = stage_has(nest->stage, OP_COUNTER, OP_COUNTER);
    int span = schedule->span,
        group = loops && schedule->rows * schedule->vectors * schedule->lanes > 1 ? GPU_GROUP / 2 : GPU_GROUP,
        stack = rows >= 2 * group / span && (loops || span < WARP) ? group / span : 1;
    int64_t items = across * round_up(rows, stack) * span;
    writer->group_size = gpu_group_size(
        writer, items < (int64_t)writer->target->compute_units * GPU_GROUP * 2 ? 2 * WARP : group);
    writer->groups = ceil_div(items, writer->group_size);

    emit_let(writer, text(writer, "u%s", writer->idx), "warp", "get_global_id(0) / %d", span);
    const char *position = text(writer, "warp / %d", stack), *hi[MAX_RANK],
               *left = text(writer, "%s * %d", take_digit(writer, &position, nest->x, across), (int)width);
    emit_index(writer, "row", "%1$s * %2$d + warp %% %2$d", position, stack);
    emit_return_if(writer, text(writer, "row >= %s", size_arg(writer, "rows", rows)));
    position = "row";
    hi[nest->x] = loop_extent(writer, nest->x);
    emit_index(writer, "left", "%s + (%s)(get_global_id(0) %% %d) * %d",
               exact ? left : text(writer, "min(%s, %s - %d)", left, hi[nest->x], (int)width), writer->idx,
               span, schedule->periodic_x ? schedule->vectors : schedule->lanes);
    for (int loop = nest->x; loop-- > 0;) {
        int each = loop == schedule->row_loop ? schedule->rows : 1;
        const char *place =
            loop == 0 ? position : take_digit(writer, &position, loop, ceil_div(nest->extents[loop], each));
        hi[loop] = loop_extent(writer, loop);
        if (each > 1 && exact)
            emit_index(writer, "top", "(%s) * %d", place, each);
        else if (each > 1)
            emit_index(writer, "top", "min((%s)(%s) * %d, %s - %d)", writer->idx, place, each,
                       loop_extent(writer, loop), each);
        else
            emit_index(writer, loop_name(writer, loop), "%s", place);
    }
    if (exact)
        emit_return_if(writer, text(writer, "left >= %s", hi[nest->x]));
    write_gpu_block(writer, exact ? hi : NULL);
}

/* A work-item takes one point, or one aligned vector. */
static void write_gpu_vectors(Writer *writer)
{
    const Nest *nest = &writer->schedule->nest;
    int lanes = writer->schedule->lanes;
    int64_t per_row = ceil_div(nest->extents[nest->x], lanes),
            items = per_row * nest_points(nest, nest_outer(nest));
    writer->group_size = gpu_group_size(writer, GPU_GROUP);
    writer->groups = ceil_div(items, writer->group_size);

    const char *position = "item", *length = loop_extent(writer, nest->x);
    emit_index(writer, "item", "get_global_id(0)");
    emit_return_if(writer, text(writer, "item >= %s", size_arg(writer, "items", items)));
    emit_index(writer, "left", "%s * %d",
               nest->x > 0 ? take_digit(writer, &position, nest->x, per_row) : "item", lanes);
    loops_decode(writer, nest_outer(nest), position);
    emit_if(writer, "left + %d <= %s", lanes, length);
    emit_index(writer, "x", "left");
    writer->at.lanes = lanes;
    stores_write(writer, (Stores){0});
    if (lanes > 1) {
        emit_else(writer);
        emit_for(writer, "x", "left", length, "1");
        stores_write(writer, (Stores){0});
        emit_end(writer);
    }
    emit_end(writer);
}

/* A work-group takes a stretch of one row, and the last steps back to end with it. So every work-item has a
 * point, and they can all wait for each other. */
static void write_gpu_stretches(Writer *writer)
{
    const Nest *nest = &writer->schedule->nest;
    int64_t per_row = ceil_div(nest->extents[nest->x], GPU_GROUP);
    writer->group_size = GPU_GROUP;
    writer->groups = per_row * nest_points(nest, nest_outer(nest));
    const char *across = size_arg(writer, "across", per_row);
    emit_index(writer, "group", "get_group_id(0)");
    emit_let(writer, "int", "member", "get_local_id(0)");
    emit_index(writer, "x", "min(group %% %1$s * %2$d, %3$s - %2$d) + member", across, GPU_GROUP,
               loop_extent(writer, nest->x));
    loops_decode(writer, nest_outer(nest), text(writer, "group / %s", across));
    stores_write(writer, (Stores){0});
}

void write_points(Writer *writer)
{
    (writer->target->cpu        ? write_for_cpu
     : writer->schedule->staged ? write_gpu_stretches
     : writer->schedule->block  ? write_gpu_blocks
                                : write_gpu_vectors)(writer);
}

void write_box(Writer *writer, const char *const *lo, const char *const *hi, const Shape *most)
{
    const Schedule *schedule = writer->schedule;
    const Nest *nest = &schedule->nest;
    if (writer->target->cpu) {
        write_cpu_box(writer, lo, hi, true);
        return;
    }
    int64_t counts[MAX_RANK], items = 1;
    for (int loop = 0; loop < nest->count; loop++)
        items *= counts[loop] =
            ceil_div(most->dims[nest->axis_of[loop]], loop == schedule->row_loop ? schedule->rows : 1);
    emit_for(writer, "item", "get_local_id(0)", number(writer, items), number(writer, writer->group_size))
        ->unroll = 1;
    const char *position = "(uint)item", *exists = NULL;
    for (int loop = nest->count; loop-- > 0;) {
        const char *name = loop == nest->x              ? "left"
                           : loop == schedule->row_loop ? "top"
                                                        : loop_name(writer, loop);
        emit_index(writer, name, "%s + %s %% %d * %d", lo[loop], position, (int)counts[loop],
                   loop == schedule->row_loop ? schedule->rows : 1);
        position = text(writer, "%s / %d", position, (int)counts[loop]);
        exists = both(writer, exists, text(writer, "%s < %s", name, hi[loop]));
    }
    emit_if(writer, "%s", exists);
    write_gpu_block(writer, hi);
    emit_end(writer);
    emit_end(writer);
}
