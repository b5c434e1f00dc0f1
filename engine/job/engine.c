#include "job/handles.h"
#include "runtime/host_memory.h"

cldag_engine *cldag_engine_new(const cldag_engine_options *options)
{
    cldag_engine *engine = g_new0(cldag_engine, 1);
    g_mutex_init(&engine->lock);
    engine->blocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)host_memory_free);
    if (options) {
        engine->choice = g_strdup(options->device);
        engine->context = options->context;
        engine->id = options->device_id;
    }
    /* Opening retains the context. If it fails, so will every later use. */
    if (engine->context)
        engine->device = device_open(engine->id, engine->context, &engine->refusal);
    return engine;
}

void cldag_engine_free(cldag_engine *engine)
{
    if (!engine)
        return;
    g_hash_table_unref(engine->blocks);
    g_clear_pointer(&engine->device, device_close);
    g_clear_error(&engine->refusal);
    g_mutex_clear(&engine->lock);
    g_free(engine->choice);
    g_free(engine);
}

static Device *open_chosen(const cldag_engine *engine, GError **error)
{
    if (engine->id)
        return device_open(engine->id, NULL, error);
    g_autoptr(GPtrArray) chosen = device_choose(engine->choice, error);
    if (!chosen)
        return NULL;
    if (chosen->len > 1) {
        fail(error, ERROR_USAGE, "'%s' names %u devices, but only a batch can use several", engine->choice,
             chosen->len);
        return NULL;
    }
    return device_open(((const DeviceInfo *)chosen->pdata[0])->id, NULL, error);
}

Device *engine_device(cldag_engine *engine, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&engine->lock);
    if (!engine->device && !engine->refusal)
        engine->device = open_chosen(engine, &engine->refusal);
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
