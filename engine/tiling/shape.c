#include "tiling/shape.h"

#include "plan/plan.h"
#include "tiling/cost.h"
#include "tiling/tile_graph.h"

#include <math.h>

enum { MOST_LANES = 12, SAMPLED_TILES = 6, MOST_ATTEMPTS = 8, DEEP_CUT = 8 };

/* How the memory of a tile follows from its cost. */
typedef struct {
    double fill; /* the share of its temporaries that its plan has room for at once */
    double skew; /* how much larger than the middle tile the largest is */
} Scale;

typedef struct {
    Shape lengths;
    TileCost cost;
    int lanes;      /* the best number that fits, or 0 */
    double seconds; /* with those or, if none fits, with two */
    double memory;  /* to compare shapes by */
} Trial;

/* The rest is for small stored buffers, and for the chunks that readers keep decoded. */
static double tile_share(const Passes *passes)
{
    return g_hash_table_size(passes->chunks) > 0 ? 0.75 : 0.875;
}

/* A node that has no temporaries in the graph may get some when it is lowered. */
static double scalable_bytes(const TileCost *cost)
{
    return cost->temporaries + (cost->bytes_read + cost->bytes_written) / 16;
}

static Estimate estimate(const Pass *pass, const TileCost *cost, Scale scale, int lanes)
{
    const Limits *limits = pass->all->flow->limits;
    double ports = scale.skew * (cost->bytes_read + cost->bytes_written);
    double lane = ports + scale.skew * scale.fill * scalable_bytes(cost),
           count = (double)pass_tile_count(pass);
    double in_flight = MIN(limits->devices * lanes, count), whole_tiles = pass_whole_tiles(pass);
    return (Estimate){
        .seconds = cost_of_pass(pass, cost, lanes),
        .port_bytes = (size_t)ports,
        .host_bytes = (size_t)(in_flight * (limits->target.shares_memory ? lane : ports) + cost->totals),
        .device_bytes = (size_t)(MIN(lanes, count) * lane),
        .bytes_read = whole_tiles * cost->bytes_read,
        .bytes_written = cost->bytes_combined + whole_tiles * (cost->bytes_written - cost->bytes_combined),
    };
}

static bool fits(const Pass *pass, const TileCost *cost, Scale scale, const Estimate *needs)
{
    const Limits *limits = pass->all->flow->limits;
    return !cost->unsound &&
           (double)needs->host_bytes <= (double)limits->host_bytes * tile_share(pass->all) &&
           needs->device_bytes <= limits->device_bytes &&
           scale.skew * cost->largest <= (double)limits->target.allocation_bytes;
}

/* The search comes back to the same shapes many times. */
static TileCost middle_cost(const Pass *pass)
{
    const Passes *passes = pass->all;
    uintptr_t words[MAX_RANK + 2] = {(uintptr_t)pass->roots, passes->mark};
    for (int axis = 0; axis < pass->space.rank; axis++)
        words[axis + 2] = (uintptr_t)pass->lengths.dims[axis];
    g_autoptr(GBytes) key = g_bytes_new(words, sizeof words);
    TileCost *cost = g_hash_table_lookup(passes->costs, key);
    if (!cost) {
        g_autoptr(Tile) tile = tile_numbered(pass, pass_middle_tile(pass));
        *(cost = ARENA_NEW(passes->arena, TileCost, 1)) = tile_cost(tile, NULL);
        g_hash_table_insert(passes->costs,
                            arena_adopt(passes->arena, g_steal_pointer(&key), (GDestroyNotify)g_bytes_unref),
                            cost);
    }
    return *cost;
}

static Trial try_lengths(Pass *pass, Scale scale, const Shape *lengths)
{
    pass->lengths = *lengths;
    Trial trial = {*lengths, middle_cost(pass)};
    trial.seconds = cost_of_pass(pass, &trial.cost, 2);
    trial.memory = trial.cost.bytes_read + trial.cost.bytes_written + trial.cost.totals +
                   MAX(scale.fill, 0.05) * scalable_bytes(&trial.cost) + 1;
    const Limits *limits = pass->all->flow->limits;
    int64_t most = limits->single_threaded
                       ? 1
                       : MIN(CLAMP(limits->cores / limits->devices, 2, MOST_LANES), pass_tile_count(pass));
    for (int lanes = 1; lanes <= most; lanes++) {
        Estimate needs = estimate(pass, &trial.cost, scale, lanes);
        /* A second lane also hides waits for the disk, which the costs know nothing of. */
        double seconds = needs.seconds * (lanes == 1 && most > 1 ? 1.1 : 1);
        if (fits(pass, &trial.cost, scale, &needs) && (!trial.lanes || seconds < trial.seconds)) {
            trial.lanes = lanes;
            trial.seconds = seconds;
        }
    }
    return trial;
}

static bool is_better(const Trial *trial, const Trial *best)
{
    return best->lanes ? trial->lanes && trial->seconds < best->seconds
                       : trial->lanes || trial->memory < best->memory;
}

/* Shortens, to the next power of two, the axis that frees the most memory for the least time. */
static bool shorten(Pass *pass, Scale scale, unsigned axes, Trial *trial)
{
    Trial from = *trial;
    pass->lengths = from.lengths;
    double least = INFINITY, before = cost_of_pass(pass, &from.cost, 2);
    for (int axis = 0; axis < pass->space.rank; axis++) {
        Shape lengths = from.lengths;
        if (!(axes >> axis & 1) || lengths.dims[axis] < 2)
            continue;
        lengths.dims[axis] = (int64_t)1 << (g_bit_storage((gulong)(lengths.dims[axis] * 3 / 4)) - 1);
        Trial shorter = try_lengths(pass, scale, &lengths);
        /* The first cut may cost more in halos and copies than it saves, where a deeper one pays. */
        if (shorter.memory >= from.memory && from.lengths.dims[axis] == pass->space.dims[axis]) {
            lengths.dims[axis] = MAX(lengths.dims[axis] / DEEP_CUT, 1);
            shorter = try_lengths(pass, scale, &lengths);
        }
        double gain = log(from.memory / shorter.memory);
        double loss = log(cost_of_pass(pass, &shorter.cost, 2) / before);
        double price = MIN(loss, 0) + (MAX(loss, 0) + 0.005) / gain;
        if (gain > 1e-3 && price < least) {
            least = price;
            *trial = shorter;
        }
    }
    return least < INFINITY;
}

/* Tries lengths between the powers of two, and ones that leave no short tile at the end. */
static void refine(Pass *pass, Scale scale, Trial *best)
{
    static const double growths[] = {1, 1.5, 1.2};
    for (size_t i = 0; i < G_N_ELEMENTS(growths); i++)
        for (int axis = 0; axis < pass->space.rank; axis++) {
            Shape lengths = best->lengths;
            int64_t extent = pass->space.dims[axis],
                    wanted = (int64_t)((double)lengths.dims[axis] * growths[i]);
            lengths.dims[axis] = ceil_div(extent, ceil_div(extent, wanted));
            if (lengths.dims[axis] == best->lengths.dims[axis])
                continue;
            Trial trial = try_lengths(pass, scale, &lengths);
            if (is_better(&trial, best))
                *best = trial;
        }
}

/* Shortens the tiles along some axes until they fit and get no quicker. */
static Trial descend(Pass *pass, Scale scale, unsigned axes, Trial trial)
{
    Trial best = trial;
    for (int worse = 0; worse < 2 && shorten(pass, scale, axes, &trial);) {
        if (is_better(&trial, &best))
            best = trial;
        else
            worse += best.lanes > 0;
    }
    return best;
}

static bool choose(Pass *pass, Scale scale)
{
    /* Slabs of the first axis follow one another in the files. The wider search can miss them. */
    unsigned first = pass->axes & -pass->axes;
    Trial whole = try_lengths(pass, scale, &pass->space), best = descend(pass, scale, first, whole);
    /* So can it miss slabs that follow the chunks of a compressed input. */
    for (int axis = 0; axis < pass->space.rank && g_hash_table_size(pass->all->chunks) > 0; axis++) {
        Trial slabs = descend(pass, scale, pass->axes & ~first & 1U << axis, whole);
        best = is_better(&slabs, &best) ? slabs : best;
    }
    if (pass->axes != first) {
        Trial other = descend(pass, scale, pass->axes, whole);
        best = is_better(&other, &best) ? other : best;
    }
    if (best.lanes)
        refine(pass, scale, &best);
    pass->lengths = best.lengths;
    pass->lanes = MAX(best.lanes, 1);
    pass->estimate = estimate(pass, &best.cost, scale, pass->lanes);
    return best.lanes > 0;
}

bool pass_guess_shape(Pass *pass)
{
    pass->measured = false;
    return choose(pass, (Scale){0.5, 1}) || choose(pass, (Scale){0, 1});
}

/* Whether the middle tile stands for all: each of its buffers has one writer, and that is no loop. */
static bool is_uniform(const Pass *pass)
{
    g_autoptr(Tile) tile = tile_numbered(pass, pass_middle_tile(pass));
    FOR_EACH (const Unit, unit, tile->units)
        for (guint i = 0; i < unit->writes->len; i++)
            if (unit->node->kind == NODE_LOOP ||
                !flow_sole_writer(pass->all->flow, g_array_index(unit->writes, Piece, i).buffer))
                return false;
    return true;
}

bool pass_surely_fits(const Pass *pass)
{
    enum { MARGIN = 6 };
    Pass copy = *pass;
    Scale scale = {0.5, MARGIN};
    for (Trial trial = try_lengths(&copy, scale, &pass->lengths); !trial.lanes;)
        if (!shorten(&copy, scale, pass->axes, &trial))
            return false;
    return pass_tile_count(pass) > 1 && is_uniform(pass);
}

/* The share of a tile's temporaries that its plan keeps room for, or a negative number if it has no plan. */
static double measure_fill(Tile *tile, GError **error)
{
    const Limits *limits = tile->pass->all->flow->limits;
    TileCost cost = tile_cost(tile, NULL);
    if (cost.unsound)
        return 0;
    Target roomy = limits->target;
    roomy.global_bytes = (size_t)1 << 60;
    g_autoptr(Plan) plan =
        plan_new(tile_graph_new(tile).graph, &roomy, &(PlanOptions){.reference = limits->reference}, error);
    return plan ? MAX((double)plan->device_bytes - cost.bytes_read - cost.bytes_written, 0) /
                      MAX(scalable_bytes(&cost), 1)
                : -1;
}

/* Learns the scale from the tiles as they are. Returns whether they fit by it. */
static bool measure(Pass *pass, Scale *scale, GError **error)
{
    int64_t count = pass_tile_count(pass), samples = MIN(count, SAMPLED_TILES),
            middle = pass_middle_tile(pass);
    g_autoptr(Tile) typical = tile_numbered(pass, middle);
    TileCost cost = tile_cost(typical, NULL);
    double fill = measure_fill(typical, error), skew = 1;
    for (int64_t i = 0; fill >= 0 && count > 1 && i < samples; i++) {
        int64_t number = i * (count - 1) / (samples - 1);
        g_autoptr(Tile) tile = tile_numbered(pass, number);
        TileCost other = tile_cost(tile, NULL);
        double bytes = other.bytes_read + other.bytes_written + other.temporaries;
        double ratio = bytes / MAX(cost.bytes_read + cost.bytes_written + cost.temporaries, 1);
        cost.unsound |= other.unsound;
        if (number != middle && ratio > 1.25 * skew) {
            double own = measure_fill(tile, error);
            fill = own < 0 ? own : MAX(fill, own);
        }
        skew = MAX(skew, ratio);
    }
    if (fill < 0) {
        scale->skew *= 2; /* one of the plan's own arrays may be too large for the device */
        return false;
    }
    *scale = (Scale){fill, skew};
    pass->estimate = estimate(pass, &cost, *scale, pass->lanes);
    return fits(pass, &cost, *scale, &pass->estimate);
}

bool pass_fit_shape(Pass *pass, GError **refusal)
{
    Scale scale = {0.5, 1};
    pass->measured = true;
    if (!choose(pass, scale) && !choose(pass, scale = (Scale){0, 1}))
        return false;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        g_clear_error(refusal);
        Scale before = scale;
        bool fitted = measure(pass, &scale, refusal);
        if (fitted && (attempt > 0 || pass_tile_count(pass) == 1))
            return true;
        if (*refusal && (*refusal)->code != ERROR_DEVICE)
            return false;
        /* After the first measurement the scale only grows, so that the search ends. */
        if (attempt > 0)
            scale = (Scale){MAX(scale.fill, before.fill) * 1.1, MAX(scale.skew, before.skew)};
        Pass measured = *pass;
        bool found = choose(pass, scale);
        if (fitted && (!found || shape_equal(&pass->lengths, &measured.lengths))) {
            *pass = found ? *pass : measured;
            return true;
        }
        if (!found)
            return false;
    }
    return false;
}

size_t pass_needs(const Pass *smallest)
{
    Pass measured = *smallest, *pass = &measured;
    measure(pass, &(Scale){0}, NULL);
    return MAX((size_t)((double)pass->estimate.host_bytes / tile_share(pass->all)) + 1,
               pass->estimate.device_bytes);
}
