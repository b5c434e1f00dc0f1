#include "batch/variants.h"

#include "batch/digest.h"
#include "batch/once.h"
#include "batch/widen.h"
#include "runtime/fit.h"
#include "runtime/module.h"
#include "runtime/source.h"
#include "runtime/tuning.h"

enum {
    MOST_IDLE_VARIANTS = 8,
    /* An upload, a computation and a download at once, and one to spare. */
    INSTANCES_ON_A_GPU = 4,
    /* A group stays in the processor's cache, and a batch has several. It is smaller where some of its places
     * may stay empty: if items differ in form, or a pipe is slow. */
    GROUP_BYTES = 4 << 20,
    SPARSE_GROUP_BYTES = 1 << 20,
    GROUP_BYTES_INSIDE = 64 << 20,
    LEAST_GROUPS = 8,
    /* A CPU's driver compiles each kernel again as it is first launched, and does not say for how long. That
     * takes up to this many times as long as building the programs did. */
    LATE_COMPILING = 4,
};

Variants *variants_new(Inputs *inputs, const cldag_batch_options *options, Timeline *timeline)
{
    Variants *variants = g_new(Variants, 1);
    *variants = (Variants){inputs, options, timeline, .recent = G_QUEUE_INIT};
    g_mutex_init(&variants->lock);
    g_mutex_init(&variants->engine_lock);
    return variants;
}

static void variant_free(void *data)
{
    Variant *variant = data;
    /* The first instance holds what the others share. */
    for (guint i = variant->instances->len; i-- > 0;)
        instance_free(variant->instances->pdata[i]);
    g_clear_pointer(&variant->plan, plan_free);
    g_async_queue_unref(variant->idle);
    g_mutex_clear(&variant->lock);
    arena_free(variant->graph->arena);
}

void variants_set_device(Variants *variants, Device *device)
{
    variants->device = device;
    if (tuning_is_possible(variants->inputs->document))
        g_queue_clear_full(&variants->recent, variant_free);
}

void variants_free(Variants *variants)
{
    if (g_queue_remove(&variants->recent, variants->lender))
        g_queue_push_tail(&variants->recent, variants->lender);
    g_queue_clear_full(&variants->recent, variant_free);
    g_clear_pointer(&variants->once, g_bytes_unref);
    cldag_engine_free(variants->engine);
    g_clear_pointer(&variants->device, device_close);
    g_mutex_clear(&variants->engine_lock);
    g_mutex_clear(&variants->lock);
    g_free(variants);
}

static uint64_t digest_sources(const Graph *graph)
{
    g_autoptr(Digest) digest = digest_new();
    digest_add_text(digest, CLDAG_VERSION);
    FOR_EACH (const SourceFile, file, graph->files)
        digest_add_text(digest, file->text);
    FOR_EACH (const Entry, entry, graph->entries) {
        g_autoptr(Source) source = source_new(entry->program);
        digest_add_text(digest, source->digest);
    }
    return digest_value(digest);
}

/* Several outputs may count their rows with one buffer. */
static Socket *add_socket(Variant *variant, const Buffer *buffer, const Feed *feed, bool is_on_host)
{
    Socket *socket = NULL;
    FOR_EACH (Socket, other, variant->sockets)
        socket = other->buffer == buffer ? other : socket;
    if (!socket) {
        socket = ARENA_NEW(variant->graph->arena, Socket, 1);
        *socket = (Socket){buffer, feed, buffer->shape, buffer_bytes(buffer), (int)variant->sockets->len};
        g_ptr_array_add(variant->sockets, socket);
        variant->host_bytes += socket->bytes;
    }
    socket->is_on_host |= is_on_host;
    return socket;
}

static void add_sockets(const Inputs *inputs, Variant *variant)
{
    FOR_EACH (const Buffer, input, variant->graph->inputs) {
        const Feed *feed = inputs_feed(inputs, input);
        variant->shared[input_at] = feed->kind == FEED_SHARED;
        if (feed->kind != FEED_SHARED)
            add_socket(variant, input, feed, feed->kind != FEED_CARRIED);
        else
            variant->shared_bytes += buffer_bytes(input);
    }
    FOR_EACH (const Buffer, output, variant->graph->outputs) {
        /* If no output is bound, all are shown. */
        bool is_wanted = inputs->items->outputs->len == 0 || items_column(inputs->items, output->name);
        Socket *socket = add_socket(variant, output, NULL, is_wanted);
        socket->rows = output->rows ? add_socket(variant, output->rows, NULL, is_wanted) : NULL;
    }
}

static bool check_carries(const Variant *variant, GError **error)
{
    FOR_EACH (const Socket, input, variant->sockets) {
        const char *name = input->feed ? input->feed->column->carried : NULL;
        const Socket *output = name ? variant_output(variant, name) : NULL;
        if (name && !output)
            return fail(error, ERROR_USAGE, "the graph makes no output '%s'", name);
        if (!output || (type_equal(input->buffer->type, output->buffer->type) &&
                        shape_equal(&input->shape, &output->shape)))
            continue;
        g_autofree char *from = shape_text(&output->shape), *to = shape_text(&input->shape);
        return fail(error, ERROR_USAGE,
                    "output '%s' is %s %s, so it cannot be carried to input '%s', which is %s %s\n"
                    "declare one type for both, and start the input with an array of the output's shape",
                    name, type_name(output->buffer->type), from, input->buffer->name,
                    type_name(input->buffer->type), to);
    }
    return true;
}

static double bytes_inside(const Graph *graph)
{
    double bytes = 0;
    FOR_EACH (const Buffer, buffer, graph->buffers)
        bytes += (double)buffer_bytes(buffer);
    return bytes;
}

/* It follows from the whole batch and the item's form alone, so that a resumed batch rounds as the first
 * did. */
static int64_t best_group(const Variants *variants, const Variant *variant)
{
    const Items *items = variants->inputs->items;
    if (variants->options->reference || variants->inputs->values_vary || items->has_carries ||
        items->is_watched || items->sweeps->len > 0)
        return 1;
    FOR_EACH (const Socket, socket, variant->sockets)
        if (socket->rows)
            return 1;
    double inside = bytes_inside(variant->graph);
    size_t limit = variants->options->memory;
    double room = limit ? MIN((double)limit / LEAST_GROUPS, GROUP_BYTES_INSIDE) : GROUP_BYTES_INSIDE;
    bool is_full = variants->inputs->uniform && !variants->inputs->has_pipes;
    int64_t group = LARGEST_GROUP, bytes = is_full ? GROUP_BYTES : SPARSE_GROUP_BYTES;
    while (group > 1 && (variant->host_bytes > (size_t)(bytes / group) || inside * (double)group > room ||
                         group * LEAST_GROUPS > items->count))
        group /= 2;
    return group;
}

/* Names made in a <for> are known only now. */
static bool check_names(const Inputs *inputs, const Graph *graph, GError **error)
{
    FOR_EACH (const Buffer, input, graph->inputs)
        if (!inputs_feed(inputs, input))
            return fail(error, ERROR_USAGE,
                        "input '%s' has no data\nbind it for all items (%s=FILE) or for each", input->name,
                        input->name);
    FOR_EACH (const Column, column, inputs->items->outputs) {
        bool exists = false;
        FOR_EACH (const Buffer, output, graph->outputs)
            exists |= g_str_equal(output->name, column->name);
        if (!exists)
            return fail(error, ERROR_USAGE, "the graph makes no output '%s'", column->name);
    }
    return true;
}

/* Tuned values change no result, and a dry run has no device to look them up for. So the digest leaves them
 * out. */
static Graph *expand(const Variants *variants, const Cursor *cursor, uint64_t *digest, GError **error)
{
    const Document *document = variants->inputs->document;
    Graph *graph = graph_expand(document, cursor_bindings(cursor), EXPAND_RUN, error);
    if (!graph)
        return NULL;
    *digest = digest_sources(graph);
    if (!variants->device || !tuning_is_possible(document))
        return graph;
    g_autoptr(Bindings) bindings = bindings_copy(cursor_bindings(cursor));
    g_autofree char *tuned = tuning_apply(variants->device, document, bindings);
    if (!tuned)
        return graph;
    arena_free(graph->arena);
    return graph_expand(document, bindings, EXPAND_RUN, error);
}

static Variant *variant_new(const Variants *variants, const Cursor *cursor, GError **error)
{
    uint64_t digest = 0;
    Graph *graph = expand(variants, cursor, &digest, error);
    if (!graph)
        return NULL;
    Arena *arena = graph->arena;
    if (!check_names(variants->inputs, graph, error)) {
        arena_free(arena);
        return NULL;
    }
    Variant *variant = ARENA_NEW(arena, Variant, 1);
    *variant = (Variant){
        .graph = graph,
        .digest = digest,
        .sockets = arena_list(arena),
        .form = arena_printf(arena, "%s", cursor_form(cursor)),
        .shared = ARENA_NEW(arena, bool, graph->inputs->len),
        .instances = arena_list(arena),
        .idle = g_async_queue_new(),
    };
    g_mutex_init(&variant->lock);
    add_sockets(variants->inputs, variant);
    if (!check_carries(variant, error)) {
        variant_free(variant);
        return NULL;
    }
    int64_t group = best_group(variants, variant);
    variant->group = group > 1 && graph_widen(graph, variant->shared, group) ? group : 1;
    variant->host_bytes *= (size_t)variant->group;
    return variant;
}

/* Takes the variant of this form if there is one, and otherwise adds `fresh` unless that is NULL. */
static Variant *use(Variants *variants, const char *form, Variant *fresh)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&variants->lock);
    GList *link = variants->recent.head;
    while (link && !g_str_equal(((Variant *)link->data)->form, form))
        link = link->next;
    Variant *variant = link ? link->data : fresh;
    if (link)
        g_queue_delete_link(&variants->recent, link);
    if (variant) {
        g_queue_push_head(&variants->recent, variant);
        variant->users++;
    }
    return variant;
}

Variant *variants_get(Variants *variants, const Cursor *cursor, GError **error)
{
    Variant *variant = use(variants, cursor_form(cursor), NULL);
    Variant *fresh = variant ? NULL : variant_new(variants, cursor, error);
    if (fresh && (variant = use(variants, fresh->form, fresh)) != fresh)
        variant_free(fresh);
    return variant;
}

void variants_release(Variants *variants, Variant *variant)
{
    GQueue dropped = G_QUEUE_INIT;
    g_mutex_lock(&variants->lock);
    variant->users--;
    /* Idle variants may keep an eighth of the device's memory, but the latest always stays. */
    size_t bytes = 0, room = variants->device ? variants->device->info->target.global_bytes / 8 : 0;
    int idle = 0;
    for (GList *link = variants->recent.head, *next; link; link = next) {
        next = link->next;
        Variant *each = link->data;
        if (each->users > 0)
            continue;
        bytes += each->plan ? each->plan->device_bytes * each->instances->len : 0;
        if (link != variants->recent.head && (++idle > MOST_IDLE_VARIANTS || bytes > room)) {
            g_queue_push_head(&dropped, each);
            g_queue_delete_link(&variants->recent, link);
        }
    }
    g_mutex_unlock(&variants->lock);
    g_queue_clear_full(&dropped, variant_free);
}

const Socket *variant_output(const Variant *variant, const char *name)
{
    FOR_EACH (const Socket, socket, variant->sockets)
        if (!socket->feed && g_str_equal(socket->buffer->name, name))
            return socket;
    return NULL;
}

/* How many instances there is room for, beside the arrays of the threads' items. */
static size_t count_fitting(const Variants *variants, const Variant *variant, int threads)
{
    const Plan *plan = variant->plan;
    size_t limit = variants->options->memory, bytes = MAX(plan->device_bytes, 1);
    size_t fitting = MAX(plan->target.global_bytes / 4 * 3 / bytes, 1);
    if (!plan->target.shares_memory)
        return limit ? MIN(fitting, limit / bytes) : fitting;
    size_t scratch = 1, taken = variant->shared_bytes + (size_t)threads * variant->host_bytes;
    FOR_EACH (const Storage, storage, plan->storages)
        scratch += storage->kind == STORAGE_SCRATCH || storage->kind == STORAGE_IMAGE ? storage->bytes : 0;
    return taken > variants->memory ? 0 : MIN(fitting, (variants->memory - taken) / scratch);
}

static bool mark_oversized(const Variants *variants, Variant *variant, GError **error)
{
    g_clear_pointer(&variant->plan, plan_free);
    variant->is_oversized = !variants->inputs->items->has_carries;
    return variant->is_oversized ||
           fail(error, ERROR_USAGE,
                "an item does not fit in memory, and one with --carry cannot be cut into tiles");
}

static bool make_plan(const Variants *variants, Variant *variant, GError **error)
{
    bool may_tile = variant->group == 1;
    if (may_tile && variant->host_bytes + variant->shared_bytes > variants->memory)
        return mark_oversized(variants, variant, error);
    PlanOptions options = {.reference = variants->options->reference,
                           .shared_inputs = variant->shared,
                           .whole_inputs = variants->inputs->items->has_carries};
    if (!module_sign_entries(variants->device, variant->graph, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    if (!(variant->plan = plan_fitted(variants->device, variant->graph, &options, &refusal)))
        return may_tile && refusal->code == ERROR_DEVICE &&
                       bytes_inside(variant->graph) > (double)variants->device->info->target.allocation_bytes
                   ? mark_oversized(variants, variant, error)
                   : fail(error, (ErrorCode)refusal->code, "%s", refusal->message);
    if (may_tile && count_fitting(variants, variant, 1) == 0)
        return mark_oversized(variants, variant, error);
    size_t fitting = count_fitting(variants, variant, variants->threads);
    size_t useful =
        (size_t)(variant->plan->target.shares_memory ? variants->threads
                                                     : MIN(variants->threads, INSTANCES_ON_A_GPU));
    variant->most_instances = (guint)CLAMP(fitting, 1, useful);
    variant->outline = variants->timeline ? timeline_add_plan(variants->timeline, variant->plan) : NULL;
    return true;
}

static Instance *add_instance(const Variants *variants, Variant *variant, const Instance *leader,
                              GError **error)
{
    GPtrArray *instances = variant->instances;
    InstanceOptions options = {
        .leader = leader,
        .timeline = variants->timeline,
        .outline = variant->outline,
        .first_track =
            (variants->number * variants->threads + (int)instances->len) * variant->plan->queue_count,
    };
    g_autoptr(Instance) instance = instance_new(variants->device, variant->plan, &options, error);
    if (!instance)
        return NULL;
    if (!leader) {
        FOR_EACH (const Buffer, input, variant->graph->inputs) {
            if (!variant->shared[input_at])
                continue;
            void *data = feed_shared_data(inputs_feed(variants->inputs, input), input);
            instance_bind_host(instance, input, data);
            timeline_add_array(variants->timeline, input, &(Array){input->type, input->shape, data}, NO_ITEM,
                               NULL);
        }
        int64_t start = timeline_now();
        if (!instance_run(instance, PHASE_SHARED, error))
            return NULL;
        variant->shared_seconds = (double)(timeline_now() - start) / 1e9;
    }
    g_ptr_array_add(instances, instance);
    return g_steal_pointer(&instance);
}

static const Instance *find_lender(Variants *variants, GBytes *once)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&variants->lock);
    return once && variants->once && g_bytes_equal(once, variants->once) ? variants->lent : NULL;
}

/* A lender keeps its memory to the end, so it must leave room for the others. */
static void offer_to_lend(Variants *variants, Variant *variant, const Instance *first, GBytes *once)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&variants->lock);
    size_t room = variants->device->info->target.global_bytes / 4;
    if (!once || variants->lender || variant->plan->device_bytes * variant->most_instances > room)
        return;
    variant->users++;
    variants->lender = variant;
    variants->lent = first;
    variants->once = g_bytes_ref(once);
}

static bool prepare(Variants *variants, Variant *variant, GError **error)
{
    if (!variant->plan && !make_plan(variants, variant, error))
        return false;
    if (variant->is_oversized)
        return true;
    if (!inputs_load(variants->inputs, error))
        return false;
    g_autoptr(GBytes) once = once_describe(variant->plan);
    Instance *first = add_instance(variants, variant, find_lender(variants, once), error);
    if (!first)
        return false;
    offer_to_lend(variants, variant, first, once);
    variant_give_back(variant, first);
    return true;
}

bool variant_prepare(Variants *variants, Variant *variant, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&variant->lock);
    if (variant->instances->len > 0 || variant->is_oversized)
        return true;
    int64_t start = timeline_now();
    double building = -module_seconds_waited();
    if (!prepare(variants, variant, error))
        return false;
    building += module_seconds_waited();
    double seconds = (double)(timeline_now() - start + 1) / 1e9;
    double late = variants->device->info->target.cpu ? LATE_COMPILING * building : 0;
    double late_in_shared = MIN(late, variant->shared_seconds);
    variant->compiling = (building + late_in_shared) / seconds;
    variant->computing = (variant->shared_seconds - late_in_shared) / seconds;
    variant->late_compiling = late - late_in_shared;
    return true;
}

void variant_charge_wait(const Variant *variant, double seconds, cldag_batch_summary *counts)
{
    counts->compile_seconds += seconds * variant->compiling;
    counts->compute_seconds += seconds * variant->computing;
    counts->plan_seconds += seconds * MAX(1 - variant->compiling - variant->computing, 0);
}

Instance *variant_take(const Variants *variants, Variant *variant, GError **error)
{
    Instance *instance = g_async_queue_try_pop(variant->idle);
    if (instance)
        return instance;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&variant->lock);
    if (variant->instances->len < variant->most_instances)
        return add_instance(variants, variant, variant->instances->pdata[0], error);
    g_clear_pointer(&locked, g_mutex_locker_free);
    return g_async_queue_pop(variant->idle);
}

void variant_give_back(Variant *variant, Instance *instance)
{
    g_async_queue_push(variant->idle, instance);
}
