/* An engine: the devices that it opens when they are first needed, and the host memory that it hands out. */
#include "job/handles.h"
#include "runtime/host_memory.h"

static void open_devices(cldag_engine *engine)
{
    GError **error = &engine->refusal;
    bool shared = engine->seat.size > 1;
    if (!engine->context && !engine->id)
        devices_open(!engine->choice && shared ? "all" : engine->choice, engine->seat.host_rank,
                     shared ? engine->seat.host_size : 1, engine->devices, error);
    else if ((engine->device = device_open(engine->id, engine->context, error)))
        g_ptr_array_add(engine->devices, engine->device);
    engine->device = engine->refusal ? NULL : engine->devices->pdata[0];
}

cldag_engine *cldag_engine_new(const cldag_engine_options *options)
{
    cldag_engine *engine = g_new0(cldag_engine, 1);
    g_mutex_init(&engine->lock);
    engine->blocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)host_memory_free);
    engine->devices = g_ptr_array_new_with_free_func((GDestroyNotify)device_close);
    if (options) {
        engine->choice = g_strdup(options->device);
        engine->context = options->context;
        engine->id = options->device_id;
    }
    /* Opening retains the context. If it fails, so will every later use. */
    if (engine->context)
        open_devices(engine);
    return engine;
}

void cldag_engine_free(cldag_engine *engine)
{
    if (!engine)
        return;
    g_hash_table_unref(engine->blocks);
    g_ptr_array_unref(engine->devices);
    g_clear_error(&engine->refusal);
    g_mutex_clear(&engine->lock);
    g_free(engine->choice);
    g_free(engine);
}

Device *engine_device(cldag_engine *engine, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&engine->lock);
    if (!engine->device && !engine->refusal)
        open_devices(engine);
    if (engine->refusal)
        fail(error, engine->refusal->code, "%s", engine->refusal->message);
    return engine->device;
}

const char *cldag_engine_open(cldag_engine *engine, cldag_error **error)
{
    GError *cause = NULL;
    Device *device = engine_device(engine, &cause);
    return api_result(device ? device->info->name : NULL, &cause, error);
}

void *cldag_engine_alloc(cldag_engine *engine, size_t bytes, cldag_error **error)
{
    GError *cause = NULL;
    Device *device = engine_device(engine, &cause);
    HostMemory *block = device ? host_memory_new(device, bytes, &cause) : NULL;
    if (!block)
        return api_result(NULL, &cause, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&engine->lock);
    g_hash_table_insert(engine->blocks, block->data, block);
    return block->data;
}

void cldag_engine_release(cldag_engine *engine, void *memory)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&engine->lock);
    g_hash_table_remove(engine->blocks, memory);
}
