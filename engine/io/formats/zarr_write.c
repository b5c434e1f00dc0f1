/* Writing a Zarr array of version 2. Its folder is made under a hidden name, and then takes its place.
 * Writers of one array take turns. */
#include "io/formats/npy.h"
#include "io/formats/zarr.h"
#include "io/lock.h"
#include "io/parallel.h"
#include "io/place.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 2 << 20, LONGEST_CHUNK_SIDE = 1024 };

typedef struct {
    const Origin *array;
    File folder;
    bool syncs; /* because an array is replaced */
    Shape chunk;
    Transfer all;
    Tiles chunks;
} Writing;

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_array(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "zarr.json", NULL);
    json_auto_t *description = json_load_file(path, JSON_DECODE_INT_AS_REAL, NULL);
    return holds(folder, ".zarray") ||
           g_strcmp0(json_string_value(json_object_get(description, "node_type")), "array") == 0;
}

/* The folders that hold the array inside its store, innermost first. */
static GPtrArray *groups_above(const char *folder)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);
    while (!path_has_extension(folder, ".zarr") && strchr(folder + 1, '/') &&
           format_of(folder, NULL) == &zarr_format) {
        g_ptr_array_add(groups, g_path_get_dirname(folder));
        folder = groups->pdata[groups->len - 1];
    }
    return groups;
}

char *zarr_refuse(const Origin *array)
{
    if (array->type.kind == TYPE_RECORD)
        return g_strdup_printf("cldag writes numbers to Zarr, not records of %s\nwrite a .npy or .h5 file",
                               type_name(array->type));
    g_autofree char *folder = zarr_folder(array);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (g_file_test(folder, G_FILE_TEST_EXISTS) && !is_array(folder) &&
        (!listing || g_dir_read_name(listing)))
        return g_strdup_printf("it is a group, or something else than a Zarr array, and would be lost\n"
                               "name an array inside it, as in %s/result, or choose another path",
                               folder);
    g_autoptr(GPtrArray) groups = groups_above(folder);
    FOR_EACH (const char, group, groups)
        if (holds(group, ".zarray") || holds(group, "zarr.json"))
            return g_strdup_printf(
                "%s is an array, or a group of version 3, and cannot hold an array of version 2\n"
                "choose another path",
                group);
    return NULL;
}

/* Planes are cut into squares, so that a box along any axis wastes little. */
static Shape chunk_shape(const Origin *array)
{
    Shape chunk = array->shape;
    int64_t room = CHUNK_BYTES / (int64_t)type_size(array->type);
    for (int axis = chunk.rank - 1; axis >= 0; room /= chunk.dims[axis--]) {
        int64_t length = MAX(chunk.dims[axis], 1), side = axis > 0 ? MIN(room, LONGEST_CHUNK_SIDE) : room;
        chunk.dims[axis] = ceil_div(length, ceil_div(length, MAX(side, 1)));
    }
    return chunk;
}

static bool write_file(const Writing *writing, const char *name, const void *bytes, size_t size,
                       GError **error)
{
    File file = {writing->folder.path,
                 openat(writing->folder.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    if (file.fd < 0)
        return file_fail_errno(&file, error, "write");
    bool written = file_write(&file, 0, bytes, size, error) && (!writing->syncs || file_sync(&file, error));
    return (close(file.fd) == 0 || (written && file_fail_errno(&file, error, "write"))) && written;
}

static bool write_json(const Writing *writing, const char *name, const json_t *json, GError **error)
{
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));
    return !text || write_file(writing, name, text, strlen(text), error);
}

static bool write_chunk(void *data, int64_t index, GError **error)
{
    const Writing *writing = data;
    size_t size = type_size(writing->array->type), bytes = (size_t)shape_count(&writing->chunk) * size;
    g_autofree char *plain = g_malloc(2 * bytes + BLOSC_OVERHEAD);
    Span box[MAX_RANK];
    Transfer part;
    tiles_box(&writing->chunks, index, box);
    transfer_clip(&writing->all, box, &part);
    part.data = plain;
    dense_strides(&writing->chunk, size, part.strides);
    if (transfer_count(&part) < shape_count(&writing->chunk))
        memset(plain, 0, bytes);
    g_autoptr(GString) key = g_string_new(part.rank ? "" : "0");
    for (int axis = 0; axis < part.rank; axis++)
        g_string_append_printf(key, "%s%" PRId64, axis ? "." : "", box[axis].lo / writing->chunk.dims[axis]);
    if (!origin_read(writing->array, &part, error))
        return false;
    int64_t packed = blosc_encode(size, plain, bytes, plain + bytes);
    return packed > 0 ? write_file(writing, key->str, plain + bytes, (size_t)packed, error)
                      : file_fail(&writing->folder, error, "cannot write: Blosc failed to compress it");
}

static json_t *lengths_of(const Shape *shape)
{
    json_t *list = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        json_array_append_new(list, json_integer(shape->dims[axis]));
    return list;
}

static bool write_array(Writing *writing, GError **error)
{
    const Origin *array = writing->array;
    writing->chunk = chunk_shape(array);
    writing->all = transfer_of_all(&array->shape);
    writing->chunks = tiles_aligned(&writing->all, &writing->chunk);
    g_autofree char *type = numpy_code_of(array->type);
    /* With no fill value, other readers do not take zeros for missing data. */
    json_auto_t *description = json_pack(
        "{si so so ss s{ss ss si si si} sn sn ss}", "zarr_format", 2, "shape", lengths_of(&array->shape),
        "chunks", lengths_of(&writing->chunk), "dtype", type, "compressor", "id", "blosc", "cname", "lz4",
        "clevel", 5, "shuffle", 1, "blocksize", 0, "fill_value", "filters", "order", "C");
    json_auto_t *attributes = zarr_attributes(array);
    return parallel_for(origin_bytes(array) ? writing->chunks.count : 0, origin_bytes(array), write_chunk,
                        writing, error) &&
           write_json(writing, ".zarray", description, error) &&
           write_json(writing, ".zattrs", attributes, error) &&
           (!writing->syncs || file_sync(&writing->folder, error));
}

/* What was at the target ends up under the draft's name. Network file systems cannot exchange two names. */
static bool put_in_place(const char *draft, const char *target)
{
    if (rename(draft, target) == 0 || renameat2(AT_FDCWD, draft, AT_FDCWD, target, RENAME_EXCHANGE) == 0)
        return true;
    g_autofree char *aside = g_strdup_printf("%s.%08x.old", target, g_random_int());
    if (errno != EINVAL || rename(target, aside) != 0)
        return false;
    bool is_placed = rename(draft, target) == 0;
    int cause = errno;
    rename(aside, is_placed ? draft : target);
    errno = cause;
    return is_placed;
}

/* A group's summary of all its arrays would now be wrong, and readers do without it. */
static bool mark_groups(const char *folder, GError **error)
{
    static const char description[] = "{\"zarr_format\": 2}\n";
    g_autoptr(GPtrArray) groups = groups_above(folder);
    FOR_EACH (const char, group, groups) {
        g_autofree char *path = g_build_filename(group, ".zgroup", NULL),
                        *summary = g_build_filename(group, ".zmetadata", NULL);
        unlink(summary);
        if (!holds(group, ".zgroup") && !file_save(path, description, strlen(description), error))
            return false;
    }
    return true;
}

bool zarr_save(const Origin *array, GError **error)
{
    g_autofree char *folder = zarr_folder(array), *target = path_follow(folder), *reason = zarr_refuse(array);
    if (reason)
        return file_fail(&array->file, error, "%s", reason);
    g_autoptr(PathLock) lock = path_lock(target, "lock");
    struct stat old;
    Writing writing = {array, {array->file.path, -1}, stat(target, &old) == 0};
    g_autofree char *draft = draft_folder_open(target, &writing.folder);
    if (writing.folder.fd < 0)
        return file_fail_errno(&array->file, error, "write");
    if (writing.syncs)
        fchmod(writing.folder.fd, old.st_mode & 07777);
    bool saved = write_array(&writing, error) && mark_groups(folder, error) &&
                 (put_in_place(draft, target) || file_fail_errno(&array->file, error, "write"));
    remove_tree(draft);
    file_close(&writing.folder);
    return saved;
}
