#include "batch/lane.h"

#include <string.h>

static void bind_sockets(const Lane *lane, bool to_memory)
{
    FOR_EACH (const Socket, socket, lane->variant->sockets)
        instance_bind_host(lane->instance, socket->buffer,
                           to_memory && socket->is_on_host ? lane_data(lane, socket, 0) : NULL);
}

static void disconnect(Lane *lane)
{
    if (!lane->instance)
        return;
    bind_sockets(lane, false);
    variant_give_back(lane->variant, g_steal_pointer(&lane->instance));
}

void lane_switch(Lane *lane, Variant *variant)
{
    disconnect(lane);
    if (lane->variant)
        variants_release(lane->variants, lane->variant);
    lane->variant = variant;
    lane->has_memory = false;
}

void lane_clear(Lane *lane)
{
    lane_switch(lane, NULL);
    for (guint i = 0; lane->memory && i < lane->memory->len; i++)
        g_clear_pointer((HostMemory **)&lane->memory->pdata[i], host_memory_free);
    g_clear_pointer(&lane->memory, g_ptr_array_unref);
}

bool lane_holds(const Lane *lane, const Socket *socket)
{
    if (!lane->variant->is_oversized)
        return socket->is_on_host;
    g_autofree char *path =
        socket->feed ? inputs_path(lane->variants->inputs, socket->feed, lane->outputs->items->first) : NULL;
    FOR_EACH (const Sink, sink, lane->outputs->sinks)
        if (sink_takes_files(lane->outputs, sink) && g_str_equal(sink->name, socket->buffer->name))
            return false;
    return socket->is_on_host && !path;
}

bool lane_allocate(Lane *lane, GError **error)
{
    const Variant *variant = lane->variant;
    if (!lane->memory)
        lane->memory = g_ptr_array_new();
    g_ptr_array_set_size(lane->memory, (int)MAX(lane->memory->len, variant->sockets->len));
    FOR_EACH (const Socket, socket, variant->sockets) {
        HostMemory **memory = (HostMemory **)&lane->memory->pdata[socket->number];
        size_t bytes = socket->bytes * (size_t)variant->group;
        if (!lane_holds(lane, socket) || (*memory && (*memory)->bytes >= bytes))
            continue;
        g_clear_pointer(memory, host_memory_free);
        if (!(*memory = host_memory_new(lane->variants->device, bytes, error)))
            return false;
        /* The places of a group that hold no item are computed too. */
        if (variant->group > 1)
            memset((*memory)->data, 0, bytes);
    }
    return lane->has_memory = true;
}

void *lane_data(const Lane *lane, const Socket *socket, int64_t index)
{
    const HostMemory *memory = lane->memory->pdata[socket->number];
    return (char *)memory->data + (size_t)(index % lane->variant->group) * socket->bytes;
}

Array lane_output(const Lane *lane, const char *name, int64_t index)
{
    const Socket *socket = variant_output(lane->variant, name);
    Array array = {socket->buffer->type, socket->shape, lane_data(lane, socket, index)};
    if (socket->rows)
        array.shape.dims[0] = *(const int64_t *)lane_data(lane, socket->rows, index);
    return array;
}

/* Binding anew costs a CPU device new buffer objects, so a thread keeps its instance if it can. */
void lane_share(Lane *lane)
{
    if (lane->variant->most_instances < (guint)lane->variants->threads)
        disconnect(lane);
}

bool lane_connect(Lane *lane, GError **error)
{
    if (!lane->instance && (lane->instance = variant_take(lane->variants, lane->variant, error)))
        bind_sockets(lane, true);
    return lane->instance != NULL;
}

static bool execute_apart(Instance *instance, double *milliseconds, GError **error)
{
    if (!instance_run(instance, PHASE_UPLOAD, error))
        return false;
    int64_t start = timeline_now();
    if (!instance_run(instance, PHASE_MAIN, error))
        return false;
    *milliseconds = (double)(timeline_now() - start) / 1e6;
    return instance_run(instance, PHASE_DOWNLOAD, error);
}

bool lane_execute(Lane *lane, int64_t first, bool measure, cldag_stats *stats, GError **error)
{
    const Variant *variant = lane->variant;
    instance_set_item(lane->instance, first);
    double milliseconds = 0;
    bool done = measure ? execute_apart(lane->instance, &milliseconds, error)
                        : instance_run(lane->instance, PHASE_ITEM, error);
    *stats = (cldag_stats){.execute_ms = milliseconds / (double)variant->group,
                           .launches = instance_launches(lane->instance),
                           .queues = variant->plan->queue_count,
                           .device_bytes = variant->plan->device_bytes * variant->most_instances};
    return done;
}
