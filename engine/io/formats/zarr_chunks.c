/* Reading one chunk of a Zarr array, from a file of its own or from a shard. */
#include "io/formats/zarr.h"
#include "io/rearrange.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

enum { CHECKSUM_BYTES = 4 };

/* Narrows `stored` from a whole shard to one of its chunks. That is empty if the chunk was never written. */
static bool find_in_shard(ZarrStore *store, const File *file, const char *key, int64_t number, Span *stored,
                          GError **error)
{
    int64_t entries = shape_count(&store->shard) * SHARD_ENTRY_BYTES,
            size = entries + store->index_has_checksum * CHECKSUM_BYTES;
    int64_t index = store->index_is_first ? 0 : stored->hi - size;
    if (size > stored->hi)
        return file_fail(file, error, "the shard %s is truncated", key);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    if (store->index_has_checksum && !g_hash_table_contains(store->sound_shards, key)) {
        g_autofree char *bytes = file_load(file, index, (size_t)size, error);
        g_autofree char *checked = bytes ? scratch_new((size_t)entries, error) : NULL;
        if (!checked || !codecs_decode(&(Codecs){1, {{CODEC_CRC32C}}}, bytes, (size_t)size, checked,
                                       (size_t)entries, file, key, error))
            return false;
        g_hash_table_add(store->sound_shards, g_strdup(key));
    }
    g_clear_pointer(&locker, g_mutex_locker_free);
    uint64_t entry[2];
    if (!file_read(file, index + number * SHARD_ENTRY_BYTES, entry, sizeof entry, error))
        return false;
    uint64_t offset = GUINT64_FROM_LE(entry[0]), bytes = GUINT64_FROM_LE(entry[1]),
             end = (uint64_t)stored->hi;
    bool is_absent = offset == UINT64_MAX && bytes == UINT64_MAX;
    if (!is_absent && (offset > end || bytes > end - offset || bytes == 0))
        return file_fail(file, error, "the shard %s is damaged", key);
    *stored = is_absent ? (Span){0} : (Span){(int64_t)offset, (int64_t)(offset + bytes)};
    return true;
}

static bool decode_bytes(const Origin *origin, const File *file, const char *key, Span stored, void *into,
                         GError **error)
{
    const ZarrStore *store = origin->state;
    size_t size = type_size(origin->type), bytes = (size_t)shape_count(&origin->chunk) * size;
    size_t length = (size_t)(stored.hi - stored.lo);
    Shape turned = origin->chunk;
    bool is_turned = false;
    for (int axis = 0; axis < turned.rank; axis++) {
        turned.dims[axis] = origin->chunk.dims[store->order[axis]];
        is_turned |= store->order[axis] != axis;
    }
    g_autofree void *scratch = is_turned ? scratch_new(bytes, error) : NULL;
    void *plain = is_turned ? scratch : into;
    bool is_plain = store->codecs.count == 0 && length == bytes;
    g_autofree char *packed = plain && !is_plain ? file_load(file, stored.lo, length, error) : NULL;
    g_autofree char *name = g_strdup_printf("the chunk %s", key);
    if (is_plain ? !plain || !file_read(file, stored.lo, plain, bytes, error)
                 : !packed || !codecs_decode(&store->codecs, packed, length, plain, bytes, file, name, error))
        return false;
    if (origin->swapped)
        swap_bytes(plain, scalar_size(origin->type.scalar), bytes / scalar_size(origin->type.scalar));
    if (is_turned) {
        int64_t dense[MAX_RANK], from[MAX_RANK], to[MAX_RANK];
        dense_strides(&turned, size, dense);
        dense_strides(&origin->chunk, size, to);
        for (int axis = 0; axis < turned.rank; axis++)
            from[store->order[axis]] = dense[axis];
        rearrange_block(&origin->chunk, size, plain, from, into, to);
    }
    return true;
}

bool zarr_decode(const Origin *origin, const Span *box, void *into, GError **error)
{
    ZarrStore *store = origin->state;
    g_autoptr(GString) key = g_string_new(origin->shape.rank || *store->prefix ? store->prefix : "0");
    int64_t number = 0;
    for (int axis = 0; axis < origin->shape.rank; axis++) {
        int64_t index = box[axis].lo / origin->chunk.dims[axis],
                together = store->is_sharded ? store->shard.dims[axis] : 1;
        if (key->len > 0)
            g_string_append_c(key, store->separator);
        g_string_append_printf(key, "%" PRId64, index / together);
        number = number * together + index % together;
    }
    g_autofree char *path = g_build_filename(store->folder, key->str, NULL);
    File file = {origin->file.path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status = {0};
    /* A link that leads nowhere is a chunk that is lost, not one that was never written. */
    bool is_absent = file.fd < 0 && errno == ENOENT && lstat(path, &status) != 0 &&
                     g_file_test(store->folder, G_FILE_TEST_IS_DIR);
    bool done = is_absent || (file.fd >= 0 && fstat(file.fd, &status) == 0) ||
                file_fail(&file, error, "cannot read the chunk %s: %s", key->str, g_strerror(errno));
    Span stored = {0, status.st_size};
    if (done && !is_absent && store->is_sharded)
        is_absent = (done = find_in_shard(store, &file, key->str, number, &stored, error)) && stored.hi == 0;
    if (is_absent)
        fill_elements(into, store->fill, type_size(origin->type), (size_t)shape_count(&origin->chunk));
    done = done && (is_absent || decode_bytes(origin, &file, key->str, stored, into, error));
    file_close(&file);
    return done;
}
