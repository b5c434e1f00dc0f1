/* From the options to a batch that is ready for its workers. */
#include "base/machine.h"
#include "batch/resume.h"
#include "batch/worker.h"
#include "io/format.h"
#include "runtime/source.h"

#include <math.h>

enum {
    SAMPLES = 8,
    MOST_THREADS = 256,
    /* One each to read, to compute and to write, and one to spare. */
    THREADS_FOR_A_PIPE = 4,
};

/* The bytes for this process's arrays. The rest of what is available is for the driver and the page cache. */
static size_t memory_for_arrays(const Batch *batch)
{
    return batch->options->memory
               ? batch->options->memory
               : machine_memory() / 5 * 4 / (size_t)team_ranks(batch->team)->seat.host_size;
}

static bool try_item(Batch *batch, Worker *worker, int64_t index, Variant **variant, GError **error)
{
    *variant = worker_open(worker, index, error);
    if (!*variant || !batch->outputs)
        return *variant != NULL;
    Variants *variants = batch->devices->pdata[0];
    return outputs_check(batch->outputs, *variant, index, error) &&
           (!variants->device || variant_prepare(variants, *variant, error));
}

/* Takes items from all over the batch as far as they can go yet, until one gets there. If none does, the
 * fault is the graph's or the command's, unless their files are simply bad; then *sample is NULL, and each
 * item will say why. */
static bool find_sample(Batch *batch, Worker *worker, Variant **sample, GError **error)
{
    int64_t count = batch->items->count == ENDLESS ? SAMPLES : batch->items->count;
    int64_t tries = batch->inputs->uniform ? 1 : MIN(count, SAMPLES);
    /* A stack cannot be laid out without a sample. */
    bool may_stack = batch->inputs->first_stack || batch->inputs->has_pipes ||
                     (batch->items->sweeps->len > 0 && !batch->items->is_watched);
    g_autoptr(GError) fault = NULL;
    for (int64_t i = 0; i < tries; i++) {
        g_autoptr(GError) cause = NULL;
        if (try_item(batch, worker, (count - 1) / MAX(tries - 1, 1) * i, sample, &cause))
            return true;
        if (!fault && (cause->code != ERROR_DATA || may_stack))
            fault = g_steal_pointer(&cause);
    }
    /* The only good items may lie between those. Opening one is cheap, but compiling is not. */
    int64_t next = tries < SAMPLES ? count : 0;
    while (next < count && !worker_open(worker, next, NULL))
        next++;
    if (next < count && try_item(batch, worker, next, sample, NULL))
        return true;
    *sample = NULL;
    return !fault || fail(error, (ErrorCode)fault->code, "%s", fault->message);
}

/* Shards differ in size by one item at most. */
static Span shard_of(int64_t count, int shard, int shards)
{
    int64_t each = count / shards, over = count % shards;
    return (Span){shard * each + MIN(shard, over), (shard + 1) * each + MIN(shard + 1, over)};
}

/* If no item can be read, the graph still names its files when it is expanded as for a picture. */
static GPtrArray *list_sources(const Batch *batch, const Variant *sample)
{
    if (sample)
        return source_paths(sample->graph);
    const Document *document = batch->inputs->document;
    Graph *graph = graph_expand(document, batch->inputs->bindings, EXPAND_DRAW, NULL);
    GPtrArray *paths = graph ? source_paths(graph) : g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(document_file(document)->path));
    if (graph)
        arena_free(graph->arena);
    return paths;
}

bool batch_find_items(Batch *batch, const Document *document, GError **error)
{
    return (batch->items = items_new(document, batch->options, error)) &&
           (batch->inputs = inputs_new(document, batch->items, error));
}

bool batch_drop_unreadable_items(Batch *batch)
{
    Variants *variants = variants_new(batch->inputs, batch->options, NULL);
    Worker *worker = worker_new(batch, variants, 0);
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    bool are_unreadable = true;
    for (int64_t i = 0; are_unreadable && i < batch->items->count; i++) {
        GError *cause = NULL;
        are_unreadable = !worker_open(worker, i, &cause) && cause->code == ERROR_DATA;
        if (cause)
            g_ptr_array_add(causes, cause);
    }
    worker_free(worker);
    variants_free(variants);
    if (!are_unreadable)
        return false;
    FOR_EACH (const GError, cause, causes)
        batch_tell(batch, CLDAG_ITEM_FAILED, cause_at, cause->message);
    batch->items->count = 0;
    return true;
}

/* What streams cannot do. */
static bool check_streams(const Batch *batch, GError **error)
{
    const cldag_batch_options *options = batch->options;
    bool has_pipes = batch->inputs->has_pipes || batch->outputs->has_pipes;
    const char *stream = has_pipes                   ? "a pipe"
                         : options->watch            ? "--watch"
                         : batch->items->has_carries ? "--carry"
                                                     : NULL;
    if (stream && team_ranks(batch->team)->seat.size > 1)
        return fail(error, ERROR_USAGE,
                    "a batch with %s runs in one process\nstart it without mpirun or srun", stream);
    if (options->shards > 1 && (batch->inputs->has_pipes || options->watch || batch->items->has_carries))
        return fail(error, ERROR_USAGE, "a batch with %s cannot be cut into shards", stream);
    if (options->dry_run && batch->inputs->has_pipes)
        return fail(error, ERROR_USAGE, "--dry-run cannot tell what will come from a pipe");
    if (options->resume && (has_pipes || (options->watch && batch->items->has_carries)))
        return fail(error, ERROR_USAGE, "a batch with %s cannot be resumed",
                    has_pipes ? stream : "--watch and --carry");
    return true;
}

bool batch_check_destinations(const Batch *batch, GError **error)
{
    return outputs_check_collisions(batch->outputs, batch->sources, batch->options->reserved, error);
}

static bool describe(Batch *batch, const Document *document, Terms *terms, size_t *item_bytes, GError **error)
{
    const cldag_batch_options *options = batch->options;
    if (!batch->items && !batch_find_items(batch, document, error))
        return false;
    inputs_limit_memory(batch->inputs, memory_for_arrays(batch) / 3);
    g_ptr_array_add(batch->devices, variants_new(batch->inputs, options, batch->timeline));
    terms->items = shard_of(batch->items->count, options->shard, MAX(options->shards, 1));

    g_autoptr(Worker) worker = worker_new(batch, batch->devices->pdata[0], 0);
    Variant *sample = NULL;
    if (!find_sample(batch, worker, &sample, error) ||
        !(batch->outputs =
              outputs_new(batch->items, terms->items, options->shards > 1, sample, worker->cursor, error)) ||
        !check_streams(batch, error))
        return false;
    int64_t group = sample ? sample->group : 1;
    /* A thread that must wait for its turn holds few items, so that the others can work. */
    terms->grain = batch_is_ordered(batch) ? group : MAX(batch->inputs->block / group, 1) * group;
    *item_bytes = sample ? sample->host_bytes : 0;
    /* The shared inputs are read now, while the driver starts, unless the items may have to run in tiles. */
    bool fits = !sample || sample->shared_bytes + sample->host_bytes < memory_for_arrays(batch) / 4;
    batch->sources = team_ranks(batch->team)->seat.rank == 0 ? list_sources(batch, sample) : NULL;
    return (!batch->sources || batch_check_destinations(batch, error)) &&
           (options->dry_run || !fits || inputs_load(batch->inputs, error));
}

typedef struct {
    Batch *batch;
    const Document *document;
    Terms *terms;
    size_t item_bytes;
    GError **error;
} Description;

static void *describe_aside(void *data)
{
    Description *job = data;
    return GINT_TO_POINTER(describe(job->batch, job->document, job->terms, &job->item_bytes, job->error));
}

static bool has_slow_codec(const Items *items)
{
    FOR_EACH (const Column, column, items->columns) {
        g_autofree char *path = column_varies(column) ? items_text(items, column, 0) : NULL;
        const Format *format = path ? format_of(path, NULL) : NULL;
        if (format && format_is_compressed(format))
            return true;
    }
    return false;
}

/* Pinning a thread's memory takes about 1.5 times as long as reading and writing an item, and stalls the
 * whole driver. With T threads and N items the time is then 1.5 T + N / T, which is least at this T. */
static int64_t worth_pinning(int64_t items)
{
    return (int64_t)sqrt((double)items / 1.5);
}

/* A thread for each core, and one more to fill their waits; but no more than have work and memory. */
static int count_threads(const Batch *batch, const Terms *terms, size_t item_bytes, const GPtrArray *opened)
{
    if (batch->options->dry_run)
        return 1;
    int devices = (int)opened->len;
    FOR_EACH (const Device, device, opened)
        if (device->info->quirks.single_threaded)
            return devices;
    int sharers = team_ranks(batch->team)->seat.host_size;
    int64_t cores = machine_cores(sharers);
    size_t room = memory_for_arrays(batch) / 3;
    int64_t turns =
        batch->options->watch ? ENDLESS : ceil_div(terms->items.hi - terms->items.lo, terms->grain);
    int64_t threads = cores + 1;
    if (batch->inputs->has_pipes && batch->outputs->has_pipes && !batch->outputs->has_files)
        threads = MIN(threads, (int64_t)THREADS_FOR_A_PIPE * devices);
    bool is_apart = !((Device *)opened->pdata[0])->info->target.shares_memory;
    if (is_apart && !has_slow_codec(batch->items))
        threads = MIN(threads, worth_pinning(turns));
    threads =
        MIN(MAX(threads, is_apart ? INT64_C(3) * devices : devices), (int64_t)(room / MAX(item_bytes, 1)));
    threads = MIN(batch->options->threads ? batch->options->threads : threads, turns);
    return (int)CLAMP(threads, devices, MAX(MOST_THREADS, devices));
}

static void hand_over_devices(Batch *batch, GPtrArray *devices, int threads)
{
    for (int i = 0; i < MAX((int)devices->len, 1); i++) {
        if (i > 0)
            g_ptr_array_add(batch->devices, variants_new(batch->inputs, batch->options, batch->timeline));
        Variants *variants = batch->devices->pdata[i];
        if (devices->len)
            variants_set_device(variants, g_steal_pointer(&devices->pdata[i]));
        variants->number = i;
        variants->memory = memory_for_arrays(batch) / MAX(devices->len, 1);
        variants->threads = (int)ceil_div(threads - i, MAX(devices->len, 1));
    }
    batch->counts.devices = (int)devices->len;
    batch->counts.threads = threads;
}

static bool open_journal(Batch *batch, GError **error)
{
    const cldag_batch_options *options = batch->options;
    const Outputs *outputs = batch->outputs;
    if (outputs->sinks->len == 0 || batch->inputs->has_pipes || outputs->has_pipes)
        return !options->resume ||
               fail(error, ERROR_USAGE, "--resume needs an output that is bound to a file");
    g_autofree char *folder =
        options->journal ? g_strdup(options->journal) : g_strconcat(outputs->root, ".cldag-journal", NULL);
    batch->journal = journal_new(folder);
    batch->resumes = options->resume;
    bool leads = team_ranks(batch->team)->seat.rank == 0;
    /* Shards would each read the files of all the others. */
    if (leads && !options->dry_run && options->shard == 0)
        journal_prune(batch->journal);
    if (leads && options->resume && !journal_load(batch->journal, error))
        return false;
    if (!options->dry_run &&
        !journal_start(batch->journal, outputs->has_files || outputs->stacks->len > 0, error))
        return fail(error, ERROR_DATA, "--journal FOLDER keeps the journal elsewhere");
    return !leads || resume_decide(batch, error);
}

static bool open_streams(Batch *batch, GError **error)
{
    if (batch->inputs->has_pipes)
        batch->pipes_in = pipes_new(true, &batch->reads_no_more);
    FOR_EACH (const Feed, feed, batch->inputs->feeds)
        if (feed->kind == FEED_PIPED && !pipes_add(batch->pipes_in, feed->link->path, error))
            return false;
    if (batch->outputs->has_pipes)
        batch->pipes_out = pipes_new(false, &batch->stopped);
    FOR_EACH (const Sink, sink, batch->outputs->sinks)
        if (sink->kind == SINK_PIPE && !pipes_add(batch->pipes_out, sink->path, error))
            return false;
    const Variants *variants = batch->devices->pdata[0];
    return !batch->items->has_carries ||
           (inputs_load(batch->inputs, error) &&
            (batch->carries = carries_new(batch->inputs, variants->device, error)));
}

/* The leader's part of the outputs. */
static bool open_outputs(Batch *batch, GError **error)
{
    outputs_clear_stale(batch->outputs);
    return !batch->outputs->has_tables || (batch->tables = tables_new(batch->outputs, error));
}

static void close_device(void *device)
{
    if (device)
        device_close(device);
}

bool batch_set_up(Batch *batch, const Document *document, Terms *terms, GError **error)
{
    g_autoptr(GPtrArray) devices = g_ptr_array_new_with_free_func(close_device);
    /* The files are looked at while the driver starts. The driver gets the caller's thread, because some set
     * up signal stacks for the thread that starts them. */
    Description description = {batch, document, terms, .error = error};
    GThread *describer = g_thread_new("describe", describe_aside, &description);
    g_autoptr(GError) refusal = NULL;
    const Seat *seat = &team_ranks(batch->team)->seat;
    const char *choice = !batch->options->device && seat->size > 1 ? "all" : batch->options->device;
    bool opened =
        batch->options->dry_run || devices_open(choice, seat->host_rank, seat->host_size, devices, &refusal);
    if (!g_thread_join(describer))
        return false;
    if (!opened)
        return fail(error, (ErrorCode)refusal->code, "%s", refusal->message);
    /* A carry stays on its device. */
    if (batch->items->has_carries && devices->len > 1)
        g_ptr_array_set_size(devices, 1);
    hand_over_devices(batch, devices, count_threads(batch, terms, description.item_bytes, devices));

    int64_t start = timeline_now();
    g_autoptr(Worker) worker = worker_new(batch, batch->devices->pdata[0], 0);
    Variant *sample = NULL;
    if (!find_sample(batch, worker, &sample, error))
        return false;
    /* No thread could start before this was over. */
    if (sample)
        variant_charge_wait(sample, (double)(timeline_now() - start) / 1e9 * batch->counts.threads,
                            &batch->counts);
    if (batch->timeline)
        timeline_add_stage(batch->timeline, "compile", 0, (Interval){start, timeline_now(), NO_ITEM, 0});
    bool runs = !batch->options->dry_run, leads = seat->rank == 0;
    if ((runs && !open_streams(batch, error)) || !open_journal(batch, error) ||
        (runs && leads && !open_outputs(batch, error)))
        return false;
    terms->token = batch->outputs->token;
    terms->is_finished = batch->is_finished;
    return true;
}
