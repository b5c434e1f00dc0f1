#include "tiling/passes.h"

#include "tiling/cost.h"
#include "tiling/edit.h"
#include "tiling/fetch.h"
#include "tiling/lodging.h"
#include "tiling/shape.h"

#include <math.h>
#include <string.h>

enum {
    MOST_HALVINGS = 6,     /* of the nodes behind a buffer, before all that they make is stored */
    MERGE_REACH = 8,       /* how many later passes may join one */
    MOST_SECOND_TRIES = 3, /* of storing a buffer that several passes compute */
    LIKELY_STEPS = 64,     /* of a loop whose count comes from data */
    FETCH_COST = 10,       /* of an element, over that of storing it */
    MOST_UNROLLED = 256,   /* nodes of a loop's steps */
};

/* A negative position takes the buffer out of the stored ones. */
static void set_ready(Passes *passes, const Buffer *buffer, int position)
{
    void *old;
    uintptr_t scrambled = (uintptr_t)buffer * UINT64_C(0x9e3779b97f4a7c15);
    scrambled ^= scrambled >> 29;
    if (g_hash_table_steal_extended(passes->ready, buffer, NULL, &old))
        passes->mark -= scrambled * (GPOINTER_TO_UINT(old) + 1U);
    if (position < 0)
        return;
    g_hash_table_insert(passes->ready, (void *)buffer, GINT_TO_POINTER(position));
    passes->mark += scrambled * ((guint)position + 1U);
}

static void store(Passes *passes, const Buffer *buffer)
{
    set_ready(passes, buffer, flow_last_writer(passes->flow, buffer)->position);
}

static void store_all(Passes *passes, const GPtrArray *buffers)
{
    FOR_EACH (const Buffer, buffer, buffers)
        store(passes, buffer);
}

/* Those of the pieces' buffers that are not stored from the start. */
static void store_written(Passes *passes, const GArray *pieces)
{
    for (guint i = 0; i < pieces->len; i++)
        if (flow_last_writer(passes->flow, g_array_index(pieces, Piece, i).buffer))
            store(passes, g_array_index(pieces, Piece, i).buffer);
}

static bool is_stored(const Passes *passes, const Buffer *buffer)
{
    return g_hash_table_contains(passes->ready, buffer);
}

static Tile *whole_tile(const Pass *pass)
{
    Pass whole = *pass;
    whole.lengths = pass->space;
    Tile *tile = tile_numbered(&whole, 0);
    tile->pass = pass;
    return tile;
}

static TileCost whole_cost(const Pass *pass)
{
    Pass whole = *pass;
    whole.lengths = pass->space;
    g_autoptr(Tile) tile = tile_numbered(&whole, 0);
    return tile_cost(tile, NULL);
}

/* The unit that makes a buffer if its own work is the better thing to cut, since only then can pieces be
 * combined or run in order. */
static const Unit *root_unit(const Flow *flow, const Buffer *buffer)
{
    const Unit *unit = flow_sole_writer(flow, buffer);
    if (!unit || !(unit->division.combined | unit->division.ordered) ||
        !limits_find_large(flow->limits, unit->bytes))
        return NULL;
    for (guint i = 0; i < unit->writes->len; i++)
        if (flow_sole_writer(flow, g_array_index(unit->writes, Piece, i).buffer) != unit)
            return NULL;
    return unit;
}

static Pass *pass_new(Passes *passes, const Piece *target)
{
    const Flow *flow = passes->flow;
    Root root = {target->buffer, .rank = target->buffer->shape.rank};
    memcpy(root.space, target->box, sizeof root.space);
    if ((root.unit = root_unit(flow, target->buffer))) {
        root.buffer = NULL;
        root.rank = root.unit->division.domain.rank;
        box_of_shape(&root.unit->division.domain, root.space);
    }
    Pass *pass = ARENA_NEW(passes->arena, Pass, 1);
    *pass = (Pass){PASS_TILES, passes, flow_last_writer(flow, target->buffer)->position,
                   arena_array(passes->arena, sizeof(Root)), shape_of_box(root.rank, root.space)};
    for (int axis = 0; axis < root.rank; axis++)
        pass->space.dims[axis] = MAX(pass->space.dims[axis], 1);
    pass->lengths = pass->space;
    g_array_append_val(pass->roots, root);
    return pass;
}

/* The buffers that a pass computes on its way and that an earlier pass could store, the last first. */
static GPtrArray *storable_buffers(const Pass *pass)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(Tile) tile = whole_tile(pass);
    FOR_EACH (const Unit, unit, tile->units)
        for (guint i = 0; i < unit->writes->len; i++) {
            const Buffer *buffer = g_array_index(unit->writes, Piece, i).buffer;
            if (flow_last_writer(pass->all->flow, buffer)->position < pass->position &&
                !is_stored(pass->all, buffer) && !g_ptr_array_find(found, buffer, NULL))
                g_ptr_array_add(found, (void *)buffer);
        }
    return found;
}

/* A reduction along the first axis is best cut along that axis, which only a pass of its own can do. */
static bool reduces_first_axis(const Flow *flow, const Buffer *buffer)
{
    const Unit *unit = root_unit(flow, buffer);
    if (!unit || !limits_find_large(flow->limits, unit->bytes / 4) ||
        buffer_bytes(buffer) > limits_least(flow->limits) / 8)
        return false;
    int first = 0;
    while (first < unit->division.domain.rank - 1 && unit->division.domain.dims[first] == 1)
        first++;
    return unit->division.combined >> first & 1;
}

static bool contains_all(const GPtrArray *some, const GPtrArray *others)
{
    FOR_EACH (const Buffer, buffer, others)
        if (!g_ptr_array_find((GPtrArray *)some, buffer, NULL))
            return false;
    return true;
}

/* The time of the pass if these buffers are stored first, with what that adds to earlier passes. */
static double try_storing(Passes *passes, Pass *pass, const GPtrArray *buffers, const TileCost *unstored)
{
    store_all(passes, buffers);
    double seconds = pass_guess_shape(pass) ? pass->estimate.seconds : INFINITY;
    if (buffers->len > 0)
        seconds += MAX(unstored->computing - whole_cost(pass).computing, 0) + unstored->reading;
    FOR_EACH (const Buffer, buffer, buffers) {
        seconds += cost_of_storing(buffer);
        set_ready(passes, buffer, -1);
    }
    return seconds;
}

/* Decides which axes may be cut, and stores what the tiles along them would share. */
static bool choose_axes(Passes *passes, Pass *pass)
{
    const Unit *unit = pass_root(pass, 0)->unit;
    int rank = pass->space.rank;
    g_autoptr(Arena) arena = arena_new();
    /* What each axis needs stored, then nothing, then all of that. */
    GPtrArray *needs[MAX_RANK + 2], *best = NULL;
    needs[rank] = arena_list(arena);
    needs[rank + 1] = arena_list(arena);
    unsigned cuttable = 0, tried[MAX_RANK + 2] = {0}, best_axes = 0;
    for (int axis = 0; axis < rank; axis++) {
        needs[axis] = arena_list(arena);
        if (pass->space.dims[axis] < 2 || (unit && unit->division.whole >> axis & 1))
            continue;
        cuttable |= 1U << axis;
        tile_find_shared(pass, axis, needs[axis]);
        FOR_EACH (const Buffer, buffer, needs[axis])
            if (!g_ptr_array_find(needs[rank + 1], buffer, NULL))
                g_ptr_array_add(needs[rank + 1], (void *)buffer);
    }
    TileCost unstored = whole_cost(pass);
    double least = INFINITY;
    for (int i = 0; i < rank + 2; i++) {
        for (int axis = 0; axis < rank; axis++)
            tried[i] |= contains_all(needs[i], needs[axis]) ? cuttable & 1U << axis : 0;
        bool is_new = true;
        for (int j = 0; j < i; j++)
            is_new &= tried[j] != tried[i];
        pass->axes = tried[i];
        double seconds = is_new ? try_storing(passes, pass, needs[i], &unstored) : INFINITY;
        if (seconds < least) {
            least = seconds;
            best = needs[i];
            best_axes = tried[i];
        }
    }
    pass->axes = best ? best_axes : cuttable;
    if (best)
        store_all(passes, best);
    return best && pass_guess_shape(pass);
}

/* Where a pass does not fit, takes some of its work away. Returns false if it has only its own left. */
static bool store_more(Passes *passes, const Pass *pass, int attempt)
{
    g_autoptr(GPtrArray) buffers = storable_buffers(pass);
    bool stored = false;
    FOR_EACH (const Buffer, buffer, buffers)
        if (root_unit(passes->flow, buffer) || attempt >= MOST_HALVINGS) {
            store(passes, buffer);
            stored = true;
        }
    if (!stored && buffers->len > 0)
        store(passes, buffers->pdata[(buffers->len - 1) / 2]);
    return buffers->len > 0;
}

static bool refuse(const Pass *pass, const GError *refusal, GError **error)
{
    if (refusal)
        return fail(error, refusal->code, "%s", refusal->message);
    const Limits *limits = pass->all->flow->limits;
    g_autoptr(Tile) tile = whole_tile(pass);
    const Unit *largest = tile->units->pdata[0];
    FOR_EACH (const Unit, unit, tile->units)
        largest = unit->bytes > largest->bytes ? unit : largest;
    size_t bytes = pass_needs(pass);
    bool is_single_array = bytes <= limits_least(limits);
    g_autofree char *needs = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *limit = g_format_size_full(
        is_single_array ? limits->target.allocation_bytes : limits_least(limits), G_FORMAT_SIZE_IEC_UNITS);
    return fail_at(
        error, ERROR_DEVICE, largest->node->where,
        "<%s> '%s' cannot be cut small enough: it needs about %s of memory, and the limit%s is %s\n"
        "%s",
        largest->node->element, largest->node->name, needs,
        is_single_array ? " for one array on this device" : "", limit,
        largest->node->kind == NODE_KERNEL
            ? "allow more memory, or give the kernel a region at a time with <for> or <repeat>"
            : "allow more memory, or give the node less at a time");
}

Passes *passes_for_steps(Arena *arena, const Pass *loop, Span steps, GError **error)
{
    const Unit *unit = pass_root(loop, 0)->unit;
    Unrolled *unrolled = ARENA_NEW(arena, Unrolled, 1);
    if (!loop_unroll(arena, unit, steps, unrolled, error))
        return NULL;
    GArray *targets = g_array_append_vals(arena_array(arena, sizeof(Piece)), unrolled->written->data,
                                          unrolled->written->len);
    for (int i = 0; i <= unit->node->loop->carry_count; i++) {
        Piece piece = {i < unit->node->loop->carry_count ? unrolled->nexts[i] : unrolled->until};
        if (!piece.buffer)
            continue;
        box_of_shape(&piece.buffer->shape, piece.box);
        g_array_append_val(targets, piece);
    }
    Passes *passes =
        passes_new(arena, loop->all->flow->limits, unrolled->nodes, targets, loop->all->chunks, error);
    if (passes)
        passes->unrolled = unrolled;
    return passes;
}

/* More steps at a time mean fewer sweeps over the carries, but wider halos. */
static bool choose_steps(Passes *passes, Pass *pass, GError **error)
{
    const Unit *unit = pass_root(pass, 0)->unit;
    const LoopNode *loop = unit->node->loop;
    pass->kind = PASS_LOOP;
    pass->lengths = pass->space;
    pass->estimate = (Estimate){0};
    store_written(passes, unit->reads);

    int64_t most = loop->until || loop->control.kind != LOOP_REPEAT
                       ? 1
                       : MIN(loop->count, MAX(MOST_UNROLLED / MAX(loop->body->len, 1), 1));
    for (int64_t steps = 1; loop->count > 0 && pass->steps < most; steps = MIN(steps * 4, most)) {
        if (pass->first && cost_of_planning(steps * loop->body->len) > pass->estimate.seconds)
            break;
        const Passes *some =
            passes_for_steps(passes->arena, pass, (Span){0, steps}, steps == 1 ? error : NULL);
        double rounds =
            loop->control.kind == LOOP_REPEAT
                ? (double)MIN(loop->count, loop->control.formula ? LIKELY_STEPS : INT64_MAX) / (double)steps
                : 1;
        if (!some || (pass->first && passes_seconds(some) * rounds > 0.8 * pass->estimate.seconds))
            return pass->first != NULL;
        pass->steps = steps;
        pass->first = some;
        pass->estimate = (Estimate){.seconds = passes_seconds(some) * rounds};
        FOR_EACH (const Pass, inner, some->list) {
            pass->estimate.bytes_read += inner->estimate.bytes_read * rounds;
            pass->estimate.bytes_written += inner->estimate.bytes_written * rounds;
            pass->estimate.host_bytes = MAX(pass->estimate.host_bytes, inner->estimate.host_bytes);
            pass->estimate.device_bytes = MAX(pass->estimate.device_bytes, inner->estimate.device_bytes);
        }
    }
    return true;
}

/* It is taken to read the array once. Scattered places take longer. */
static void plan_fetch(Passes *passes, Pass *pass, const Unit *unit)
{
    store_written(passes, unit->reads);
    const Buffer *values = pass_root(pass, 0)->buffer;
    pass->kind = PASS_FETCH;
    pass->estimate = (Estimate){.seconds = FETCH_COST * cost_of_storing(values),
                                .host_bytes = passes->flow->limits->host_bytes / 2,
                                .bytes_read = (double)(unit->bytes - buffer_bytes(values)),
                                .bytes_written = (double)buffer_bytes(values)};
}

static bool plan_pass(Passes *passes, Pass *pass, GError **error)
{
    const Unit *last = passes->flow->units->pdata[pass->position];
    if (node_is_fetch(last->node)) {
        plan_fetch(passes, pass, last);
        return true;
    }
    g_autoptr(GPtrArray) behind = storable_buffers(pass);
    FOR_EACH (const Buffer, buffer, behind)
        if (reduces_first_axis(passes->flow, buffer) ||
            node_is_fetch(flow_last_writer(passes->flow, buffer)->node))
            store(passes, buffer);
    const Unit *unit = pass_root(pass, 0)->unit;
    g_autoptr(GError) refusal = NULL;
    for (int attempt = 0;
         !choose_axes(passes, pass) || !(pass_surely_fits(pass) || pass_fit_shape(pass, &refusal));
         attempt++) {
        if (store_more(passes, pass, attempt))
            continue;
        if (unit && unit->node->kind == NODE_LOOP)
            return choose_steps(passes, pass, error);
        return pass_fit_shape(pass, &refusal) || refuse(pass, refusal, error);
    }
    return true;
}

/* The box around all that is written of a buffer. */
static Piece written_piece(const Flow *flow, const Buffer *buffer)
{
    Piece piece = {NULL};
    const GPtrArray *writers = g_hash_table_lookup(flow->writers, buffer);
    FOR_EACH (const Unit, unit, writers)
        for (guint i = 0; i < unit->writes->len; i++) {
            const Piece *write = &g_array_index(unit->writes, Piece, i);
            if (write->buffer != buffer)
                continue;
            piece = piece.buffer ? piece : *write;
            box_widen(buffer->shape.rank, piece.box, write->box);
        }
    return piece;
}

/* Makes the passes for the stored buffers that a unit is the last to write. */
static bool plan_results(Passes *passes, const Unit *unit, const GArray *targets, GError **error)
{
    for (guint i = 0; i < unit->writes->len; i++) {
        const Buffer *buffer = g_array_index(unit->writes, Piece, i).buffer;
        if (!is_stored(passes, buffer) || flow_last_writer(passes->flow, buffer) != unit)
            continue;
        g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Piece));
        for (guint j = 0; j < targets->len; j++)
            if (g_array_index(targets, Piece, j).buffer == buffer)
                g_array_append_val(pieces, g_array_index(targets, Piece, j));
        Piece written = written_piece(passes->flow, buffer);
        if (pieces->len == 0)
            g_array_append_val(pieces, written);
        for (guint j = 0; j < pieces->len; j++) {
            Pass *pass = pass_new(passes, &g_array_index(pieces, Piece, j));
            g_autoptr(GPtrArray) results = pass_results(pass);
            store_all(passes, results);
            if (!plan_pass(passes, pass, error))
                return false;
            g_ptr_array_insert(passes->list, 0, pass);
            if (pass_root(pass, 0)->unit)
                return true;
        }
    }
    return true;
}

/* Gives `merged`, which is a copy of a pass, the roots of another too. The other's first `skipped` axes
 * stay whole. */
static void join_roots(Pass *merged, const Pass *other, int skipped)
{
    GArray *roots = arena_array(merged->all->arena, sizeof(Root));
    merged->roots = g_array_append_vals(roots, merged->roots->data, merged->roots->len);
    for (int axis = 0; axis < merged->space.rank; axis++)
        if (axis + skipped >= other->space.rank || !(other->axes >> (axis + skipped) & 1) ||
            other->space.dims[axis + skipped] != merged->space.dims[axis])
            merged->axes &= ~(1U << axis);
    for (guint i = 0; i < other->roots->len; i++) {
        Root root = *pass_root(other, i);
        root.first += skipped;
        g_array_append_val(roots, root);
    }
    for (guint i = 0; i < roots->len; i++)
        if (pass_root(merged, i)->unit)
            merged->axes &= ~(pass_root(merged, i)->unit->division.ordered >> pass_root(merged, i)->first);
}

/* Two passes are one if that is quicker, as it is when they read or compute the same. */
static bool try_merging(Passes *passes, Pass *pass, const Pass *later)
{
    bool single = pass_tile_count(pass) == 1 && pass_tile_count(later) == 1;
    bool swaps = pass->space.rank > later->space.rank;
    for (int from_end = 0; later->kind == PASS_TILES && from_end <= (pass->space.rank != later->space.rank);
         from_end++) {
        Pass merged = swaps && from_end ? *later : *pass;
        merged.position = pass->position;
        join_roots(&merged, swaps && from_end ? pass : later,
                   from_end * ABS(pass->space.rank - later->space.rank));
        merged.axes = single ? 0 : merged.axes;
        double apart = pass->estimate.seconds + later->estimate.seconds;
        g_autoptr(GError) refusal = NULL;
        /* A measured pass would seem quicker than one that is only guessed, and so stay apart from it. */
        if ((merged.axes || single) && !whole_cost(&merged).unsound && pass_guess_shape(&merged) &&
            merged.estimate.seconds < apart &&
            (pass_surely_fits(&merged) || pass_fit_shape(&merged, &refusal))) {
            *pass = merged;
            g_autoptr(GPtrArray) results = pass_results(later);
            FOR_EACH (const Buffer, buffer, results)
                set_ready(passes, buffer, pass->position);
            return true;
        }
    }
    return false;
}

static void merge_passes(Passes *passes)
{
    GPtrArray *list = passes->list;
    for (guint i = 0; i < list->len; i++) {
        Pass *pass = list->pdata[i];
        for (guint j = i + 1; pass->kind == PASS_TILES && j < list->len && j <= i + MERGE_REACH; j++)
            if (try_merging(passes, pass, list->pdata[j]))
                g_ptr_array_remove_index(list, j--);
    }
}

static Pass *decoding_pass(Passes *passes, const Buffer *input)
{
    Pass *pass = ARENA_NEW(passes->arena, Pass, 1);
    double bytes = (double)buffer_bytes(input);
    *pass =
        (Pass){PASS_DECODE, passes, .roots = arena_array(passes->arena, sizeof(Root)),
               .estimate = {.bytes_read = bytes, .bytes_written = bytes}, .reads = arena_list(passes->arena)};
    g_array_append_val(pass->roots, (Root){input});
    g_ptr_array_add(pass->reads, (void *)input);
    return pass;
}

/* Lists what each pass reads, and puts a PASS_DECODE before the first that wants one. */
static void find_reads(Passes *passes)
{
    g_autoptr(GHashTable) decoded = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < passes->list->len; i++) {
        Pass *pass = passes->list->pdata[i];
        g_autoptr(Tile) whole = whole_tile(pass);
        pass->reads = arena_list(passes->arena);
        pass->plans = arena_table(passes->arena, NULL, NULL);
        FOR_EACH (const Windows, windows, whole->windows)
            if (windows->origin == ORIGIN_STORED)
                g_ptr_array_add(pass->reads, (void *)windows->buffer);
        if (pass->kind != PASS_TILES)
            continue;
        g_autoptr(Tile) typical = tile_numbered(pass, pass_middle_tile(pass));
        g_autoptr(GPtrArray) inputs = g_ptr_array_new();
        tile_cost(typical, inputs);
        FOR_EACH (const Buffer, input, inputs)
            if (g_hash_table_add(decoded, (void *)input))
                g_ptr_array_insert(passes->list, (gint)i++, decoding_pass(passes, input));
    }
}

/* `kept` are buffers to store although they could be computed again. */
static Passes *plan_all(Arena *arena, const Flow *flow, const GArray *targets, GHashTable *chunks,
                        const GPtrArray *kept, GError **error)
{
    Passes *passes = ARENA_NEW(arena, Passes, 1);
    *passes = (Passes){arena,
                       flow,
                       chunks,
                       arena_table(arena, NULL, NULL),
                       .costs = arena_table(arena, g_bytes_hash, g_bytes_equal),
                       .list = arena_list(arena)};
    store_all(passes, kept);
    store_written(passes, targets);
    for (guint i = flow->units->len; i-- > 0;)
        if (!plan_results(passes, flow->units->pdata[i], targets, error))
            return NULL;

    /* An earlier pass may have come to store what a later one was going to compute. */
    FOR_EACH (Pass, pass, passes->list)
        if (pass->kind == PASS_TILES)
            pass_guess_shape(pass);
    merge_passes(passes);
    FOR_EACH (Pass, pass, passes->list) {
        g_autoptr(GError) refusal = NULL;
        if (pass->kind == PASS_TILES && !pass->measured && !pass_fit_shape(pass, &refusal)) {
            refuse(pass, refusal, error);
            return NULL;
        }
    }
    find_reads(passes);
    return passes;
}

/* The last buffer before `*position` that several passes compute, at more cost than that of storing it. */
static const Buffer *find_recomputed(const Passes *passes, int *position)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const Buffer *found = NULL;
    int last = -1;
    FOR_EACH (const Pass, pass, passes->list) {
        if (pass->kind != PASS_TILES || pass_tile_count(pass) == 1)
            continue;
        g_autoptr(GPtrArray) buffers = storable_buffers(pass);
        TileCost whole = whole_cost(pass);
        double computing = whole.computing * pass->estimate.bytes_read / MAX(whole.bytes_read, 1);
        FOR_EACH (const Buffer, input, pass->reads)
            computing += g_hash_table_contains(passes->chunks, input)
                             ? cost_of_decoding(passes->flow->limits, input)
                             : 0;
        FOR_EACH (const Buffer, buffer, buffers) {
            int at = flow_last_writer(passes->flow, buffer)->position;
            if (!g_hash_table_add(seen, (void *)buffer) && at < *position && at > last &&
                limits_find_large(passes->flow->limits, buffer_bytes(buffer)) &&
                computing > cost_of_storing(buffer) - saving_of_lodging(passes->flow->limits, buffer)) {
                found = buffer;
                last = at;
            }
        }
    }
    *position = last;
    return found;
}

Passes *passes_new(Arena *arena, const Limits *limits, const GPtrArray *nodes, const GArray *targets,
                   GHashTable *chunks, GError **error)
{
    const Flow *flow = flow_new(arena, limits, nodes);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Passes *best = plan_all(arena, flow, targets, chunks, kept, error);
    int position = G_MAXINT;
    for (int tries = 0; best && tries < MOST_SECOND_TRIES; tries++) {
        const Buffer *buffer = find_recomputed(best, &position);
        if (!buffer)
            break;
        g_ptr_array_add(kept, (void *)buffer);
        Passes *other = plan_all(arena, flow, targets, chunks, kept, NULL);
        double saving = other && lodging_for(other, buffer, false) ? saving_of_lodging(limits, buffer) : 0;
        /* Scratch files take room, and a disk may be slower than the costs suppose. */
        if (other && passes_seconds(other) - saving < (saving > 0 ? 1 : 0.9) * passes_seconds(best))
            best = other;
        else
            g_ptr_array_set_size(kept, (gint)kept->len - 1);
    }
    return best;
}

double passes_seconds(const Passes *passes)
{
    double seconds = 0;
    FOR_EACH (const Pass, pass, passes->list)
        seconds += pass->estimate.seconds;
    return seconds;
}
