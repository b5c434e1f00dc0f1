#include "io/chunk_cache.h"

#include "base/machine.h"
#include "io/array.h"

typedef struct {
    ChunkKey key;
    GList link; /* in the order of use */
    void *data; /* NULL while it is being decoded */
    size_t bytes;
    int64_t unread, last_read;
    int users;
} Entry;

struct ChunkCache {
    GMutex lock;
    GCond decoded;
    GHashTable *entries;
    GQueue by_use;
    size_t bytes, limit;
    bool has_limit;
    int64_t reads, recent_reads;
};

static guint hash_key(const void *data)
{
    const ChunkKey *key = data;
    return (guint)((uint64_t)key->file * 1000003 + (uint64_t)key->number);
}

static gboolean keys_equal(const void *a, const void *b)
{
    const ChunkKey *x = a, *y = b;
    return x->file == y->file && x->number == y->number;
}

static void free_entry(void *entry)
{
    g_free(((Entry *)entry)->data);
    g_free(entry);
}

ChunkCache *chunk_cache_new(void)
{
    ChunkCache *cache = g_new0(ChunkCache, 1);
    g_mutex_init(&cache->lock);
    g_cond_init(&cache->decoded);
    cache->entries = g_hash_table_new_full(hash_key, keys_equal, NULL, free_entry);
    return cache;
}

void chunk_cache_free(ChunkCache *cache)
{
    g_hash_table_unref(cache->entries);
    g_cond_clear(&cache->decoded);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

void chunk_cache_limit(ChunkCache *cache, size_t bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    cache->limit = bytes;
    cache->has_limit = true;
}

void chunk_cache_begin_read(ChunkCache *cache)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    cache->reads++;
}

static void remove_entry(ChunkCache *cache, Entry *entry)
{
    cache->bytes -= entry->bytes;
    g_queue_unlink(&cache->by_use, &entry->link);
    g_hash_table_remove(cache->entries, &entry->key);
}

static bool make_room(ChunkCache *cache, size_t bytes)
{
    if (!cache->has_limit)
        cache->limit = machine_memory() / 4;
    cache->has_limit = true;
    while (cache->bytes + bytes > cache->limit) {
        Entry *oldest = g_queue_peek_head(&cache->by_use);
        if (!cache->recent_reads)
            cache->recent_reads = machine_cores(1);
        if (!oldest || oldest->users || oldest->last_read + cache->recent_reads >= cache->reads)
            return false;
        remove_entry(cache, oldest);
    }
    return true;
}

/* The chunk's entry with one more user, or NULL if there is no room for it. One without data is the caller's
 * to decode. */
static Entry *take_entry(ChunkCache *cache, const ChunkUse *use)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    Entry *entry;
    while ((entry = g_hash_table_lookup(cache->entries, &use->key)) && !entry->data)
        g_cond_wait(&cache->decoded, &cache->lock);
    if (entry) {
        g_queue_unlink(&cache->by_use, &entry->link);
    } else if (make_room(cache, use->bytes)) {
        entry = g_new(Entry, 1);
        *entry = (Entry){use->key, {.data = entry}, .bytes = use->bytes, .unread = use->elements};
        g_hash_table_insert(cache->entries, &entry->key, entry);
        cache->bytes += use->bytes;
    } else {
        return NULL;
    }
    g_queue_push_tail_link(&cache->by_use, &entry->link);
    entry->last_read = cache->reads;
    entry->users++;
    return entry;
}

static void *decode(const ChunkUse *use, GError **error)
{
    g_autofree void *data = scratch_new(use->bytes, error);
    return data && use->decode(use->context, data, error) ? g_steal_pointer(&data) : NULL;
}

bool chunk_cache_use(ChunkCache *cache, const ChunkUse *use, int64_t elements, GError **error)
{
    Entry *entry = cache && elements < use->elements ? take_entry(cache, use) : NULL;
    if (!entry) {
        g_autofree void *data = decode(use, error);
        if (data)
            use->use(use->context, data);
        return data != NULL;
    }
    if (!entry->data) {
        void *data = decode(use, error);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
        g_cond_broadcast(&cache->decoded);
        if (!(entry->data = data)) {
            remove_entry(cache, entry);
            return false;
        }
    }
    use->use(use->context, entry->data);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    entry->unread -= elements;
    if (--entry->users == 0 && entry->unread <= 0)
        remove_entry(cache, entry);
    return true;
}
