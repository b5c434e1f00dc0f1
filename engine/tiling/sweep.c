/* Running the tiles of one pass. Each of several threads takes a tile through reading, computing and writing,
 * so the three overlap. */
#include "runtime/host_memory.h"
#include "runtime/instance.h"
#include "tiling/edit.h"
#include "tiling/plans.h"
#include "tiling/stitch.h"
#include "tiling/totals.h"

#include <string.h>

enum { PAGE = 4096, CHECK_IN_MICROSECONDS = 20000 };

typedef struct {
    Run *run;
    const Pass *pass;
    GHashTable *stores;
    GHashTable *totals; /* by Buffer */
    GPtrArray *states;  /* the bytes that the last tile handed on */
    bool is_ordered;
    Stitcher *stitcher; /* or NULL; it writes the results */

    GCond changed; /* with the run's lock, over what follows */
    Span tiles;    /* those of this rank that nobody has taken */
    int64_t turn;  /* the tile that may next take a state or add to the totals */
    int working;
    GError *error;
} Sweep;

typedef struct {
    Sweep *sweep;
    Device *device;
    int number;
    TilePlan *plan;
    Instance *instance; /* of that plan */
    HostMemory *memory; /* for its ports, one after another */
    int64_t clock;
} Lane;

static const TilePort *port_at(const TileGraph *graph, guint index)
{
    return &g_array_index(graph->ports, TilePort, index);
}

/* Where a port starts in a lane's memory or, past the last, where that ends. */
static size_t port_offset(const TileGraph *graph, guint index)
{
    size_t offset = 0;
    for (guint i = 0; i < index; i++)
        offset += (size_t)round_up((int64_t)buffer_bytes(port_at(graph, i)->buffer), PAGE);
    return offset;
}

static void *port_data(const Lane *lane, guint index)
{
    return (char *)lane->memory->data + port_offset(&lane->plan->graph, index);
}

/* Charges the time since the last stage to this one. */
static void end_stage(Lane *lane, const char *stage, double *seconds, size_t bytes, int64_t tile)
{
    Run *run = lane->sweep->run;
    int64_t now = timeline_now();
    if (stage && run->options->timeline)
        timeline_add_stage(run->options->timeline, stage, bytes,
                           (Interval){lane->clock, now, tile, lane->number + 1});
    g_mutex_lock(&run->lock);
    *seconds += (double)(now - lane->clock) / 1e9;
    run->progress.bytes_read += seconds == &run->progress.reading ? bytes : 0;
    run->progress.bytes_written += seconds == &run->progress.writing ? bytes : 0;
    g_mutex_unlock(&run->lock);
    lane->clock = now;
}

static bool is_stopped(void *run)
{
    return atomic_load(&((Run *)run)->stopped);
}

static bool make_ready(Lane *lane, Tile **tile, const TileGraph *graph, GError **error)
{
    if (lane->instance && g_bytes_equal(lane->plan->graph.key, graph->key))
        return true;
    Run *run = lane->sweep->run;
    g_clear_pointer(&lane->instance, instance_free);
    g_clear_pointer(&lane->plan, tile_plan_release);
    if (!(lane->plan = tile_plan_find(lane->device, tile, graph, error)))
        return false;
    size_t bytes = port_offset(graph, graph->ports->len);
    if (!lane->memory || lane->memory->bytes < bytes) {
        g_clear_pointer(&lane->memory, host_memory_free);
        size_t usual = lane->sweep->pass->estimate.port_bytes + (size_t)graph->ports->len * PAGE;
        if (!(lane->memory = host_memory_new(lane->device, MAX(bytes, usual), error)))
            return false;
    }
    const Plan *plan = lane->plan->plan;
    InstanceOptions options = {.timeline = run->options->timeline,
                               .first_track = lane->number * plan->queue_count,
                               .cancelled = is_stopped,
                               .cancel_data = run};
    if (options.timeline)
        options.outline = timeline_add_plan(options.timeline, plan);
    if (!(lane->instance = instance_new(lane->device, plan, &options, error)))
        return false;
    for (guint i = 0; i < graph->ports->len; i++)
        instance_bind_host(lane->instance, port_at(&lane->plan->graph, i)->buffer, port_data(lane, i));
    end_stage(lane, "compile", &run->progress.compiling, 0, NO_ITEM);
    return true;
}

/* Reads the tile's boxes from their stores, or writes those that need no combining. */
static bool move_boxes(Lane *lane, const TileGraph *graph, bool outputs, int64_t number, GError **error)
{
    cldag_progress *progress = &lane->sweep->run->progress;
    size_t bytes = 0;
    for (guint i = 0; i < graph->ports->len; i++) {
        const TilePort *port = port_at(graph, i);
        if (port->is_output != outputs || port->state >= 0 || port->place.combine)
            continue;
        const BufferStore *store = g_hash_table_lookup(lane->sweep->stores, port->place.piece.buffer);
        if (!(outputs ? store_write(store, port->place.piece.box, port_data(lane, i), error)
                      : store_read(store, port->place.piece.box, port_data(lane, i), error)))
            return false;
        bytes += buffer_bytes(port->buffer);
    }
    end_stage(lane, outputs ? "write" : "read", outputs ? &progress->writing : &progress->reading, bytes,
              number);
    return true;
}

/* Returns false if the run has stopped instead. */
static bool await_turn(Lane *lane, int64_t number)
{
    Sweep *sweep = lane->sweep;
    g_mutex_lock(&sweep->run->lock);
    while (sweep->turn != number && !is_stopped(sweep->run))
        g_cond_wait(&sweep->changed, &sweep->run->lock);
    g_mutex_unlock(&sweep->run->lock);
    lane->clock = timeline_now();
    return !is_stopped(sweep->run);
}

static void end_turn(Sweep *sweep)
{
    g_mutex_lock(&sweep->run->lock);
    sweep->turn++;
    g_cond_broadcast(&sweep->changed);
    g_mutex_unlock(&sweep->run->lock);
}

static void move_states(const Lane *lane, const TileGraph *graph, bool outputs)
{
    GPtrArray *states = lane->sweep->states;
    for (guint i = 0; i < graph->ports->len; i++) {
        const TilePort *port = port_at(graph, i);
        if (port->is_output != outputs || port->state < 0)
            continue;
        g_ptr_array_set_size(states, MAX((int)states->len, port->state + 1));
        void **state = &states->pdata[port->state];
        if (outputs)
            *state = g_realloc(*state, MAX(buffer_bytes(port->buffer), 1));
        memcpy(outputs ? *state : port_data(lane, i), outputs ? port_data(lane, i) : *state,
               buffer_bytes(port->buffer));
    }
}

static bool stitch(Lane *lane, const TileGraph *graph, int64_t number, GError **error)
{
    Sweep *sweep = lane->sweep;
    guint out = 0;
    while (!port_at(graph, out)->is_output)
        out++;
    bool ok = stitcher_add(sweep->stitcher, sweep->states->pdata[0], port_at(graph, out)->place.piece.box,
                           port_data(lane, out), error);
    end_stage(lane, "write", &sweep->run->progress.writing, buffer_bytes(port_at(graph, out)->buffer),
              number);
    return ok;
}

/* Tiles take their states, and add to the totals, in the order of their numbers. So the results are the same
 * from run to run. */
static bool compute(Lane *lane, const TileGraph *graph, int64_t number, GError **error)
{
    Sweep *sweep = lane->sweep;
    cldag_progress *progress = &sweep->run->progress;
    if (sweep->is_ordered && !await_turn(lane, number))
        return false;
    move_states(lane, graph, false);
    instance_set_item(lane->instance, number);
    if (!instance_run(lane->instance, PHASE_ALL, error))
        return false;
    move_states(lane, graph, true);
    end_stage(lane, NULL, &progress->computing, 0, number);
    if (sweep->stitcher && !stitch(lane, graph, number, error))
        return false;
    if (g_hash_table_size(sweep->totals) == 0 && !sweep->is_ordered)
        return true;
    if (!sweep->is_ordered && !await_turn(lane, number))
        return false;
    for (guint i = 0; i < graph->ports->len; i++) {
        const Sink *sink = &port_at(graph, i)->place;
        if (sink->combine)
            totals_add(g_hash_table_lookup(sweep->totals, sink->piece.buffer), sink->piece.box,
                       port_data(lane, i));
    }
    end_turn(sweep);
    end_stage(lane, NULL, &progress->computing, 0, number);
    return true;
}

static bool run_tile(Lane *lane, int64_t number, GError **error)
{
    g_autoptr(Tile) tile = tile_numbered(lane->sweep->pass, pass_tile_at_turn(lane->sweep->pass, number));
    if (tile->unsound)
        return fail(error, ERROR_DEVICE,
                    "the steps of '%s' write regions that cannot be cut into tiles\n  allow more memory",
                    pass_root(lane->sweep->pass, 0)->unit->node->name);
    TileGraph graph = tile_graph_new(tile);
    return make_ready(lane, &tile, &graph, error) && move_boxes(lane, &graph, false, number, error) &&
           compute(lane, &graph, number, error) &&
           (lane->sweep->stitcher || move_boxes(lane, &graph, true, number, error));
}

static void *work(void *data)
{
    Lane *lane = data;
    Sweep *sweep = lane->sweep;
    Run *run = sweep->run;
    GError *error = NULL;
    lane->clock = timeline_now();
    g_mutex_lock(&run->lock);
    while (sweep->tiles.lo < sweep->tiles.hi && !is_stopped(run)) {
        int64_t number = sweep->tiles.lo++;
        g_mutex_unlock(&run->lock);
        bool ok = run_tile(lane, number, &error);
        g_mutex_lock(&run->lock);
        if (ok) {
            run->progress.tiles_done++;
            run->progress.done += run->share / (double)run->progress.tiles;
            run->progress.launches += instance_launches(lane->instance);
        } else if (!atomic_exchange(&run->stopped, true)) {
            sweep->error = g_steal_pointer(&error);
        }
    }
    g_mutex_unlock(&run->lock);
    g_clear_error(&error);
    g_clear_pointer(&lane->instance, instance_free);
    g_clear_pointer(&lane->memory, host_memory_free);
    g_clear_pointer(&lane->plan, tile_plan_release);

    g_mutex_lock(&run->lock);
    sweep->working--;
    g_cond_broadcast(&sweep->changed);
    g_mutex_unlock(&run->lock);
    return NULL;
}

/* Each rank takes a run of neighbouring tiles. Those that hand on a state stay together. */
static Span share_of(const Pass *pass, const Seat *seat)
{
    int ordered = pass_ordered_axis(pass);
    int64_t chain = ordered < 0 ? 1 : ceil_div(pass->space.dims[ordered], pass->lengths.dims[ordered]);
    int64_t chains = pass_tile_count(pass) / chain;
    return (Span){ceil_div(chains * seat->rank, seat->size) * chain,
                  ceil_div(chains * (seat->rank + 1), seat->size) * chain};
}

static void run_lanes(Sweep *sweep)
{
    Run *run = sweep->run;
    const GPtrArray *devices = run->options->devices;
    int count = sweep->working =
        (int)MIN(sweep->pass->lanes * run->limits->devices, sweep->tiles.hi - sweep->tiles.lo);
    g_autofree Lane *lanes = g_new(Lane, count);
    g_autofree GThread **threads = g_new(GThread *, count);
    for (int i = 0; i < count; i++) {
        lanes[i] = (Lane){sweep, devices->pdata[i % run->limits->devices], i};
        threads[i] = g_thread_new("cldag tiles", work, &lanes[i]);
    }
    for (bool finished = false, all = false; !all; all = run_check_in(run, finished)) {
        int64_t until = g_get_monotonic_time() + CHECK_IN_MICROSECONDS;
        g_mutex_lock(&run->lock);
        g_cond_broadcast(&sweep->changed); /* the run may have stopped */
        while ((sweep->working > 0 || finished) && g_cond_wait_until(&sweep->changed, &run->lock, until))
            continue;
        finished = sweep->working == 0;
        g_mutex_unlock(&run->lock);
    }
    for (int i = 0; i < count; i++)
        g_thread_join(threads[i]);
}

/* Ranks with unlike devices might cut a pass differently, and then their tiles would not cover it. */
static bool check_alike(Run *run, const Pass *pass, GError **error)
{
    g_autofree char *mine = shape_text(&pass->lengths), *first = run_share_text(run, mine);
    return g_str_equal(mine, first) || fail(error, ERROR_USAGE,
                                            "the ranks would cut the graph differently\n  give them the same "
                                            "files and devices of one kind");
}

bool run_sweep(Run *run, const Pass *pass, GHashTable *stores, GError **error)
{
    const Ranks *ranks = run->options->ranks;
    g_autoptr(GHashTable) totals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)totals_free);
    g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func(g_free), results = pass_results(pass);
    g_autoptr(Tile) first = tile_numbered(pass, 0);
    bool ok = check_alike(run, pass, error);
    for (guint i = 0; ok && i < first->sinks->len; i++) {
        const Sink *sink = &g_array_index(first->sinks, Sink, i);
        Totals *total = sink->combine ? totals_new(sink->piece.buffer, sink->combine, error) : NULL;
        ok = total || !sink->combine;
        if (total)
            g_hash_table_insert(totals, (void *)sink->piece.buffer, total);
    }
    if (!run_agree(run, ok, error))
        return false;

    bool is_ordered = pass_ordered_axis(pass) >= 0;
    const Node *node = is_ordered ? pass_root(pass, 0)->unit->node : NULL;
    g_autoptr(Stitcher) stitcher = NULL;
    if (node && node_is_stitched(node) && !(stitcher = stitcher_new(run, node, stores, error)))
        return false;

    Sweep sweep = {run,    pass,       stores,   totals,
                   states, is_ordered, stitcher, .tiles = share_of(pass, &ranks->seat)};
    sweep.turn = sweep.tiles.lo;
    run->progress.tiles = pass_tile_count(pass);
    run->progress.tiles_done = 0;
    g_cond_init(&sweep.changed);
    run_lanes(&sweep);
    g_cond_clear(&sweep.changed);
    if (sweep.error)
        g_propagate_error(error, sweep.error);
    if (!run_agree(run, !sweep.error, error))
        return false;
    if (stitcher)
        return stitcher_finish(stitcher, error);

    FOR_EACH (const Buffer, buffer, results) {
        BufferStore *store = g_hash_table_lookup(stores, buffer);
        Totals *total = g_hash_table_lookup(totals, buffer);
        if (!(total ? store_set(store, totals_finish(total, ranks), error) : store_publish(store, error)))
            return false;
    }
    return true;
}
