/* Deciding whether a job's graph runs whole or in tiles, and running it in tiles. */
#include "base/machine.h"
#include "io/location.h"
#include "io/place.h"
#include "job/job.h"
#include "runtime/fit.h"
#include "tiling/cost.h"
#include "tiling/tiling.h"

enum {
    SURELY_FITS = 1 << 24,    /* without asking the system */
    WORTH_SKIPPING = 1 << 22, /* bytes of a file that need not be read */
};

/* The rest of what is available is for the driver, its compiler and the page cache. */
static const double USABLE_SHARE = 0.8;

static Link *link_of(const cldag_job *job, const Buffer *buffer)
{
    return g_hash_table_lookup(job->by_name, buffer->name);
}

/* Verifying and tuning compare whole outputs, and the caller's OpenCL buffers are used where they lie.
 * An input that is given up may be an output too, whose tiles would overwrite the halos of others. */
static bool may_tile(const cldag_job *job)
{
    FOR_EACH (const Link, link, job->links)
        if (link->given.memory || (link->given_up && link_has_array(link)))
            return false;
    return !job->poison && !job->whole;
}

static Limits find_limits(const cldag_job *job)
{
    const cldag_engine *engine = job->engine;
    const Seat *seat = &job->ranks.seat;
    Limits limits = {
        job->graph, engine->device->info->target, job->reference, job->memory,
        SIZE_MAX,   (int)engine->devices->len,    seat->size,     machine_cores(seat->host_size)};
    limits.cached_bytes = seat->size == 1 ? machine_memory() / 2 : 0;
    if (!limits.host_bytes)
        limits.host_bytes = (size_t)((double)machine_memory() * USABLE_SHARE) / (size_t)seat->host_size;
    FOR_EACH (const Device, device, engine->devices) {
        const Target *target = &device->info->target;
        limits.target.allocation_bytes = MIN(limits.target.allocation_bytes, target->allocation_bytes);
        limits.single_threaded |= device->info->quirks.single_threaded;
        limits.target.shares_memory &= target->shares_memory;
        limits.device_bytes = MIN(limits.device_bytes, (size_t)((double)target->global_bytes * USABLE_SHARE));
    }
    limits.device_bytes = job->memory ? MIN(limits.device_bytes, job->memory) : limits.device_bytes;
    return limits;
}

/* All ranks must cut the graph alike, so they go by the least that any of them has. */
static void agree_on_limits(const Ranks *ranks, Limits *limits)
{
    g_autofree Limits *all = g_new(Limits, ranks->seat.size);
    ranks_gather(ranks, limits, sizeof *limits, all);
    for (const Limits *other = all; other < all + ranks->seat.size; other++) {
        limits->host_bytes = MIN(limits->host_bytes, other->host_bytes);
        limits->device_bytes = MIN(limits->device_bytes, other->device_bytes);
        limits->target.allocation_bytes =
            MIN(limits->target.allocation_bytes, other->target.allocation_bytes);
        limits->devices = MIN(limits->devices, other->devices);
        limits->cores = MIN(limits->cores, other->cores);
    }
}

/* The host's memory for whole inputs and outputs, apart from the caller's own. */
static size_t port_bytes(const cldag_job *job)
{
    size_t bytes = 0;
    FOR_EACH (const Link, link, job->links)
        if (link->buffer && (!link_has_array(link) || link->conversion))
            bytes += MIN(buffer_bytes(link->buffer), SIZE_MAX / 4 / job->links->len);
    return bytes;
}

static bool plan_fits(const cldag_job *job, const Plan *plan, const Limits *limits)
{
    if (!plan->target.shares_memory)
        return port_bytes(job) <= limits->host_bytes && (!job->memory || plan->device_bytes <= job->memory);
    size_t bytes = port_bytes(job);
    FOR_EACH (const Storage, storage, plan->storages)
        bytes += storage->kind == STORAGE_SCRATCH || storage->kind == STORAGE_IMAGE ? storage->bytes : 0;
    FOR_EACH (const Port, output, plan->outputs)
        if (output->storage->overwritten && !link_has_array(link_of(job, output->storage->buffer)) &&
            link_of(job, output->buffer) && !link_has_array(link_of(job, output->buffer)))
            bytes -= output->storage->bytes;
    return bytes <= limits->host_bytes;
}

static void count_read(Region *region, bool writes, void *counts)
{
    if (!writes)
        ((double *)counts)[region->buffer->id] +=
            (double)box_count(region->buffer->shape.rank, region->reach);
}

static void count_reads(const GPtrArray *nodes, double *counts)
{
    FOR_EACH (const Node, node, nodes) {
        /* A map with a step reads less than the box around it. */
        for (int i = 0; node->kind == NODE_MAP && i < node->stage->read_count; i++) {
            const Access *read = &node->stage->reads[i];
            double count = (double)box_count(read->region.buffer->shape.rank, read->region.reach);
            for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
                count /= read->at[axis].value < 0 ? (double)MAX(ABS(read->at[axis].scale), 1) : 1;
            counts[read->region.buffer->id] += count;
        }
        if (node->kind != NODE_MAP)
            node_visit_regions(node, count_read, counts);
        if (node->kind == NODE_LOOP)
            count_reads(node->loop->body, counts);
    }
}

static double file_bytes(const cldag_job *job)
{
    double bytes = 0;
    FOR_EACH (const Link, link, job->links)
        bytes += link->reader && link->buffer ? (double)buffer_bytes(link->buffer) : 0;
    return bytes;
}

/* Whether much of some large buffer is never read, so that much of a file may not be needed. */
static bool may_skip_data(const cldag_job *job)
{
    if (file_bytes(job) < WORTH_SKIPPING)
        return false;
    g_autofree double *counts = g_new0(double, job->graph->buffers->len);
    count_reads(job->graph->nodes, counts);
    FOR_EACH (const Buffer, buffer, job->graph->buffers)
        if (buffer->role != BUFFER_OUTPUT && buffer_bytes(buffer) >= WORTH_SKIPPING &&
            counts[buffer->id] < (double)shape_count(&buffer->shape) / 2)
            return true;
    return false;
}

static Passes *plan_tiles(const cldag_job *job, const Limits *limits, GError **error)
{
    g_autoptr(GHashTable) readers = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Link, link, job->links)
        if (link->reader && link->buffer)
            g_hash_table_insert(readers, (void *)link->buffer, link->reader);
    return tiling_plan(limits, readers, error);
}

/* For a graph that fits, tiles pay if they keep several devices busy, or leave out much of the files that
 * they read. A loop is quickest where its carries stay on the device, so none may be cut. */
static bool tiles_pay(const cldag_job *job, const Passes *passes)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new(NULL, NULL);
    double read = 0, whole = 0;
    bool shared = false;
    FOR_EACH (const Pass, pass, passes->list) {
        if (pass->kind != PASS_TILES || pass_ordered_axis(pass) >= 0)
            return false;
        shared |= passes->flow->limits->devices > 1 && pass_tile_count(pass) > 1;
        FOR_EACH (const Buffer, buffer, pass->reads)
            if (buffer->role == BUFFER_INPUT && link_of(job, buffer) && link_of(job, buffer)->reader &&
                g_hash_table_add(inputs, (void *)buffer))
                whole += (double)buffer_bytes(buffer);
    }
    FOR_EACH (const Pass, pass, passes->list)
        for (int64_t number = 0; !shared && number < pass_tile_count(pass) && read < whole; number++) {
            g_autoptr(Tile) tile = tile_numbered(pass, number);
            read += tile_cost(tile, NULL).bytes_read;
        }
    return shared || (read < whole * 0.6 && whole - read >= WORTH_SKIPPING);
}

/* Whether the planner refuses a graph for its size alone. */
static bool is_only_too_large(const cldag_job *job, const PlanOptions *options)
{
    Target roomy = job->engine->device->info->target;
    roomy.global_bytes = roomy.allocation_bytes = SIZE_MAX / 2;
    g_autoptr(Plan) plan = plan_new(job->graph, &roomy, options, NULL);
    return plan != NULL;
}

bool job_choose_plan(cldag_job *job, ExpandMode mode, PlanOptions *options, GError **error)
{
    Device *device = job->engine->device;
    bool tiles = may_tile(job), shared = tiles && job->ranks.seat.size > 1 && mode == EXPAND_RUN;
    job->fits_whole = false;
    g_autoptr(GError) refusal = NULL;
    bool may_run_whole = mode == EXPAND_RUN && !(tiles && job->memory && port_bytes(job) > job->memory);
    g_autoptr(Plan) plan = shared          ? NULL
                           : may_run_whole ? plan_fitted(device, job->graph, options, &refusal)
                                           : plan_new(job->graph, &device->info->target, options, &refusal);
    if (refusal && (!tiles || refusal->code != ERROR_DEVICE || !is_only_too_large(job, options))) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    bool is_small =
        plan && !job->memory && plan->device_bytes < SURELY_FITS && port_bytes(job) < WORTH_SKIPPING;
    if (tiles && !is_small) {
        Limits limits = find_limits(job);
        if (shared)
            agree_on_limits(&job->ranks, &limits);
        if (plan && options->roomy && !plan_fits(job, plan, &limits)) {
            options->roomy = false;
            return job_choose_plan(job, mode, options, error);
        }
        if (!plan || !plan_fits(job, plan, &limits))
            return (job->passes = plan_tiles(job, &limits, error));
        Passes *passes = limits.devices > 1 || may_skip_data(job) ? plan_tiles(job, &limits, NULL) : NULL;
        if ((job->fits_whole = passes && tiles_pay(job, passes)))
            return (job->passes = passes);
        if (passes)
            arena_free(passes->arena);
    }
    return (job->plan = g_steal_pointer(&plan));
}

static bool on_progress(const cldag_progress *so_far, void *data)
{
    cldag_job *job = data;
    if (job->on_progress)
        job->on_progress(so_far, job->progress_data);
    return !job_is_cancelled(job);
}

/* Beside the first output that has a file, or else in the working directory. */
static char *scratch_folder(const cldag_job *job)
{
    FOR_EACH (const Buffer, output, job->graph->outputs) {
        const char *path = link_of(job, output)->path;
        g_autofree char *identity = path && !job->scratch ? path_identity(path) : NULL;
        g_autofree char *file = identity ? location_file(path) : NULL;
        if (file)
            return g_path_get_dirname(file);
    }
    return g_strdup(job->scratch ? job->scratch : ".");
}

static Endpoint *add_endpoint(GHashTable *endpoints, const Buffer *buffer, void *data)
{
    Endpoint *endpoint = g_new0(Endpoint, 1);
    endpoint->data = data;
    g_hash_table_insert(endpoints, (void *)buffer, endpoint);
    return endpoint;
}

/* A small output is kept whole and saved as any other, so that it can go to a pipe too. */
static bool add_link(cldag_job *job, Link *link, GHashTable *endpoints, GError **error)
{
    const Buffer *buffer = link->buffer;
    if (link->reader) {
        add_endpoint(endpoints, buffer, NULL)->reader = link->reader;
    } else if (link->ragged) {
        FOR_EACH (const Buffer, input, job->graph->inputs)
            if (link_ragged_part(link, input->name))
                add_endpoint(endpoints, input, link_ragged_part(link, input->name)->data);
    } else {
        bool is_saved = !link->input && link->path;
        Endpoint *endpoint = add_endpoint(endpoints, buffer, NULL);
        if (is_saved)
            *endpoint = (Endpoint){.path = link->path, .calibration = links_calibration(job->links, buffer)};
        if (is_saved && buffer_bytes(buffer) > MIN(job->passes->flow->limits->host_bytes / 64, 1 << 20))
            return true;
        if (!link_load(link, error) || !job_check_apart(job, link, error))
            return false;
        endpoint->data = link_host(link);
        link->attached = true;
    }
    return true;
}

bool job_run_tiles(cldag_job *job, cldag_stats *stats, GError **error)
{
    g_autoptr(GHashTable) endpoints = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool ok = true;
    FOR_EACH (Link, link, job->links)
        ok = ok && (!link->buffer || add_link(job, link, endpoints, error));
    if (!ranks_agree(&job->ranks, ok, error))
        return false;
    FOR_EACH (const Buffer, output, job->graph->outputs)
        if (output->rows)
            add_endpoint(endpoints, output->rows, &job->rows[output_at]);
    g_autofree char *scratch = scratch_folder(job);
    TilingOptions options = {job->engine->devices, &job->ranks, endpoints, scratch,
                             job->timeline,        on_progress, job};
    cldag_progress work;
    ok = tiling_run(job->passes, &options, &work, error);
    *stats =
        (cldag_stats){work.seconds * 1e3, work.seconds * 1e3, (double)job->prepare_ns / 1e6, work.launches};
    FOR_EACH (const Pass, pass, job->passes->list) {
        stats->queues = MAX(stats->queues, pass->lanes);
        stats->device_bytes = MAX(stats->device_bytes, pass->estimate.device_bytes);
    }
    return ok;
}
