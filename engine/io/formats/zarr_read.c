/* Reading Zarr arrays of versions 2 and 3, with shards, and finding them in groups. */
#include "base/number.h"
#include "io/codec.h"
#include "io/formats/npy.h"
#include "io/formats/zarr.h"
#include "io/pattern.h"
#include "io/rearrange.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum { DEEPEST_GROUP = 8, MOST_LISTED = 30, ENTRY_BYTES = 16, CHECKSUM_BYTES = 4 };

typedef struct {
    const char *folder, *prefix;
    char separator;
    Codecs codecs;
    int order[MAX_RANK]; /* the array's axes, in the order in which a chunk stores them */
    char fill[2 * sizeof(double)];

    /* A shard is a file of several chunks, with an index of where they are. */
    bool is_sharded, index_is_first, index_has_checksum;
    Shape shard; /* in chunks */
    GMutex lock;
    GHashTable *sound_shards;
} Store;

/* The description of an array or a group. Its JSON lives in the origin's arena. */
typedef struct {
    const char *folder;
    int version;
    bool is_array;
    const json_t *description, *attributes;
} Node;

char *zarr_folder(const Origin *origin)
{
    g_autofree char *inside = g_canonicalize_filename(origin->part ? origin->part : "", "/");
    char *folder = g_build_filename(origin->file.path, inside, NULL);
    for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/';)
        folder[--length] = '\0';
    return folder;
}

static void release_json(void *json)
{
    json_decref(json);
}

/* Leaves *json NULL if there is no such file. */
static bool load_json(const Origin *origin, const char *folder, const char *name, const json_t **json,
                      GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    if (!g_file_get_contents(path, &text, NULL, &cause))
        return file_fail(&origin->file, error, "%s", cause->message);
    /* Python writes NaN bare, and Jansson's integers are signed. As strings, both can be read. */
    json_error_t fault;
    json_t *loaded = json_loads(text, 0, &fault);
    if (!loaded) {
        g_autoptr(GRegex) awkward = g_regex_new(
            "\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*FAIL)|-?Infinity|NaN|(?<![\\d.])\\d{19,}(?![\\d.eE])",
            G_REGEX_RAW, 0, NULL);
        g_autofree char *quoted = g_regex_replace(awkward, text, -1, 0, "\"\\0\"", 0, NULL);
        loaded = json_loads(quoted ? quoted : text, 0, &fault);
    }
    *json = arena_adopt(origin->arena, loaded, release_json);
    return loaded || file_fail(&origin->file, error, "%s is damaged on line %d", path, fault.line);
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The description is NULL if the folder is neither. */
static bool load_node(const Origin *origin, const char *folder, Node *node, GError **error)
{
    *node = (Node){folder, 3};
    if (!load_json(origin, folder, "zarr.json", &node->description, error))
        return false;
    if (node->description) {
        node->is_array = g_str_equal(text_of(node->description, "node_type"), "array");
        node->attributes = json_object_get(node->description, "attributes");
        return true;
    }
    node->version = 2;
    if (!load_json(origin, folder, ".zarray", &node->description, error))
        return false;
    node->is_array = node->description != NULL;
    return (node->is_array || load_json(origin, folder, ".zgroup", &node->description, error)) &&
           load_json(origin, folder, ".zattrs", &node->attributes, error);
}

static const char *inside(const Origin *origin, const char *folder, const char *name)
{
    return arena_adopt(origin->arena, g_build_filename(folder, name, NULL), g_free);
}

static const json_t *multiscale_of(const Node *group)
{
    const json_t *ome = json_object_get(group->attributes, "ome");
    return json_array_get(json_object_get(ome ? ome : group->attributes, "multiscales"), 0);
}

/* An OME-Zarr image counts as one array. */
static void list_arrays(const Origin *origin, const char *folder, int depth, GPtrArray *found)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        Node node;
        if (*name == '.' || !load_node(origin, inside(origin, folder, name), &node, NULL) ||
            !node.description)
            continue;
        if (node.is_array || multiscale_of(&node))
            g_ptr_array_add(found, (void *)node.folder);
        else if (depth < DEEPEST_GROUP)
            list_arrays(origin, node.folder, depth + 1, found);
    }
}

static bool find_in_group(const Origin *origin, Node *node, GError **error)
{
    GPtrArray *found = arena_list(origin->arena);
    list_arrays(origin, node->folder, 0, found);
    if (found->len == 1)
        return load_node(origin, found->pdata[0], node, error);
    g_ptr_array_sort(found, compare_naturally);
    g_autoptr(GString) list = g_string_new(found->len ? "\nname one of these:" : "");
    for (guint i = 0; i < MIN(found->len, MOST_LISTED); i++)
        g_string_append_printf(list, "\n%s", (char *)found->pdata[i]);
    return file_fail(&origin->file, error, "is a group of %u arrays%s", found->len, list->str);
}

static bool find_array(const Origin *origin, Node *node, const json_t **multiscale, GError **error)
{
    const char *folder = arena_adopt(origin->arena, zarr_folder(origin), g_free);
    if (!load_node(origin, folder, node, error) ||
        (node->description && !node->is_array && !multiscale_of(node) && !find_in_group(origin, node, error)))
        return false;
    *multiscale = node->is_array ? NULL : multiscale_of(node);
    const char *finest = text_of(json_array_get(json_object_get(*multiscale, "datasets"), 0), "path");
    if (*multiscale && !load_node(origin, inside(origin, node->folder, finest), node, error))
        return false;
    if (node->is_array)
        return true;
    if (!g_file_test(origin->file.path, G_FILE_TEST_EXISTS))
        return file_fail_errno(&origin->file, error, "read");
    return file_fail(&origin->file, error, "%s is not a Zarr array: it has no .zarray or zarr.json",
                     node->folder);
}

static bool fail_unknown(const Origin *origin, const char *what, const char *name, GError **error)
{
    g_autofree char *shown = g_strescape(name, NULL);
    return file_fail(&origin->file, error, "cldag cannot read Zarr's %s '%.40s'", what, shown);
}

static bool read_shape(const Origin *origin, const json_t *list, int rank, Shape *shape, GError **error)
{
    bool is_sound = json_is_array(list) && json_array_size(list) <= MAX_RANK &&
                    (rank < 0 || rank == (int)json_array_size(list));
    *shape = (Shape){is_sound ? (int)json_array_size(list) : 0};
    for (int axis = 0; axis < shape->rank; axis++) {
        const json_t *length = json_array_get(list, (size_t)axis);
        is_sound &=
            json_is_integer(length) && (shape->dims[axis] = json_integer_value(length)) >= (rank >= 0);
    }
    size_t bytes = 0;
    return (is_sound && shape_bytes(shape, ENTRY_BYTES, &bytes)) ||
           file_fail(&origin->file, error,
                     "its shape or that of its chunks is damaged, or has more than %d axes", MAX_RANK);
}

/* Version 2 names types as NumPy's files do, such as "<u2", and version 3 as its programs do, such as
 * "uint16". */
static Type type_named(const char *name, int version)
{
    if (version == 2)
        return strlen(name) > 2 ? type_of_numpy_code(name[1], strtoul(name + 2, NULL, 10)) : (Type){0};
    bool is_bool = g_str_equal(name, "bool");
    if (!is_bool && !g_regex_match_simple("^(u?int|float|complex)(8|16|32|64|128)$", name, G_REGEX_RAW, 0))
        return (Type){0};
    return type_of_numpy_code(*name, is_bool ? 1 : strtoul(strpbrk(name, G_CSET_DIGITS), NULL, 10) / 8);
}

static void read_fill(const json_t *value, Scalar scalar, char *into)
{
    const char *text = json_string_value(value);
    if (text && g_str_has_prefix(text, "0x"))
        number_store(number_uint(g_ascii_strtoull(text, NULL, 16)),
                     scalar_integer(scalar_size(scalar), false), into);
    else if (text)
        number_store(scalar_is_float(scalar) ? number_float(g_ascii_strtod(text, NULL))
                                             : number_uint(g_ascii_strtoull(text, NULL, 10)),
                     scalar, into);
    else
        number_store(json_is_real(value) ? number_float(json_real_value(value))
                                         : number_int(json_integer_value(value) + json_is_true(value)),
                     scalar, into);
}

static bool add_codec(Origin *origin, Store *store, const char *name, const json_t *settings, GError **error)
{
    static const struct {
        const char *name;
        CodecKind kind;
    } known[] = {{"zlib", CODEC_ZLIB},   {"gzip", CODEC_GZIP},     {"zstd", CODEC_ZSTD},
                 {"blosc", CODEC_BLOSC}, {"lz4", CODEC_LZ4},       {"shuffle", CODEC_SHUFFLE},
                 {"delta", CODEC_DELTA}, {"crc32c", CODEC_CRC32C}, {"fletcher32", CODEC_FLETCHER32}};
    name += g_str_has_prefix(name, "numcodecs.") ? strlen("numcodecs.") : 0;
    /* These say nothing to a reader. */
    if (g_str_equal(name, "bitround"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(known) && store->codecs.count < MOST_CODECS; i++) {
        if (!g_str_equal(name, known[i].name))
            continue;
        json_int_t size = json_integer_value(json_object_get(settings, "elementsize"));
        Codec codec = {known[i].kind, size > 0 ? (size_t)size : 4};
        if (codec.kind == CODEC_DELTA) {
            const char *type = text_of(settings, "dtype"), *stored = text_of(settings, "astype");
            codec.element_size = type_size(origin->type);
            if (scalar_is_float(origin->type.scalar) || origin->swapped ||
                (*stored && !g_str_equal(stored, type)) || !type_equal(type_named(type, 2), origin->type))
                break;
        }
        store->codecs.codecs[store->codecs.count++] = codec;
        return codec_load(codec.kind, &origin->file, error);
    }
    return fail_unknown(origin, "codec", name, error);
}

static bool open_version_2(Origin *origin, Store *store, const json_t *description, GError **error)
{
    origin->swapped = *text_of(description, "dtype") == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
    store->separator = *text_of(description, "dimension_separator") == '/' ? '/' : '.';
    for (int axis = 0; *text_of(description, "order") == 'F' && axis < origin->shape.rank; axis++)
        store->order[axis] = origin->shape.rank - 1 - axis;
    const json_t *filters = json_object_get(description, "filters");
    for (size_t i = 0; i <= json_array_size(filters); i++) {
        const json_t *codec = i < json_array_size(filters) ? json_array_get(filters, i)
                                                           : json_object_get(description, "compressor");
        if (json_is_object(codec) && !add_codec(origin, store, text_of(codec, "id"), codec, error))
            return false;
    }
    return read_shape(origin, json_object_get(description, "chunks"), origin->shape.rank, &origin->chunk,
                      error);
}

static bool add_transpose(Origin *origin, Store *store, const json_t *order, GError **error)
{
    int before[MAX_RANK];
    memcpy(before, store->order, sizeof before);
    unsigned seen = 0;
    for (int axis = 0; axis < origin->shape.rank; axis++) {
        size_t taken = (size_t)json_integer_value(json_array_get(order, (size_t)axis)) % MAX_RANK;
        store->order[axis] = before[taken];
        seen |= 1U << taken;
    }
    return seen == (1U << origin->shape.rank) - 1 ||
           file_fail(&origin->file, error, "the order of its axes is damaged");
}

static bool add_codecs(Origin *origin, Store *store, const json_t *codecs, GError **error);

static bool add_shards(Origin *origin, Store *store, const json_t *settings, GError **error)
{
    store->is_sharded = true;
    store->shard = origin->chunk;
    if (!read_shape(origin, json_object_get(settings, "chunk_shape"), origin->shape.rank, &origin->chunk,
                    error))
        return false;
    for (int axis = 0; axis < origin->shape.rank; axis++) {
        if (store->shard.dims[axis] % origin->chunk.dims[axis])
            return file_fail(&origin->file, error, "its chunks do not divide its shards");
        store->shard.dims[axis] /= origin->chunk.dims[axis];
    }
    store->index_is_first = g_str_equal(text_of(settings, "index_location"), "start");
    const json_t *index_codecs = json_object_get(settings, "index_codecs");
    for (size_t i = 0; i < json_array_size(index_codecs); i++) {
        const json_t *codec = json_array_get(index_codecs, i);
        store->index_has_checksum = g_str_equal(text_of(codec, "name"), "crc32c");
        if (i != store->index_has_checksum ||
            g_str_equal(text_of(json_object_get(codec, "configuration"), "endian"), "big"))
            return fail_unknown(origin, "index codec", text_of(codec, "name"), error);
    }
    return add_codecs(origin, store, json_object_get(settings, "codecs"), error);
}

static bool add_codecs(Origin *origin, Store *store, const json_t *codecs, GError **error)
{
    bool added = true;
    for (size_t i = 0; added && i < json_array_size(codecs); i++) {
        const json_t *codec = json_array_get(codecs, i), *settings = json_object_get(codec, "configuration");
        const char *name = json_is_string(codec) ? json_string_value(codec) : text_of(codec, "name");
        if (g_str_equal(name, "bytes"))
            origin->swapped =
                g_str_equal(text_of(settings, "endian"), G_BYTE_ORDER == G_LITTLE_ENDIAN ? "big" : "little");
        else if (g_str_equal(name, "transpose"))
            added = add_transpose(origin, store, json_object_get(settings, "order"), error);
        else if (g_str_equal(name, "sharding_indexed") && json_array_size(codecs) == 1 && !store->is_sharded)
            added = add_shards(origin, store, settings, error);
        else
            added = add_codec(origin, store, name, settings, error);
    }
    return added;
}

static bool open_version_3(Origin *origin, Store *store, const json_t *description, GError **error)
{
    const json_t *grid = json_object_get(description, "chunk_grid"),
                 *keys = json_object_get(description, "chunk_key_encoding");
    if (!g_str_equal(text_of(grid, "name"), "regular"))
        return fail_unknown(origin, "chunk grid", text_of(grid, "name"), error);
    if (json_array_size(json_object_get(description, "storage_transformers")) > 0)
        return fail_unknown(origin, "setting", "storage_transformers", error);
    bool has_old_keys = g_str_equal(text_of(keys, "name"), "v2");
    if (!has_old_keys && !g_str_equal(text_of(keys, "name"), "default"))
        return fail_unknown(origin, "chunk key encoding", text_of(keys, "name"), error);
    const char *separator = text_of(json_object_get(keys, "configuration"), "separator");
    store->separator = (*separator ? *separator == '.' : has_old_keys) ? '.' : '/';
    store->prefix = has_old_keys ? "" : "c";
    return read_shape(origin, json_object_get(json_object_get(grid, "configuration"), "chunk_shape"),
                      origin->shape.rank, &origin->chunk, error) &&
           add_codecs(origin, store, json_object_get(description, "codecs"), error);
}

static void free_store(void *data)
{
    Store *store = data;
    g_hash_table_unref(store->sound_shards);
    g_mutex_clear(&store->lock);
    g_free(store);
}

static bool open_array(Origin *origin, GError **error)
{
    Node node;
    const json_t *multiscale = NULL;
    if (!find_array(origin, &node, &multiscale, error) ||
        !read_shape(origin, json_object_get(node.description, "shape"), -1, &origin->shape, error))
        return false;
    const char *type = text_of(node.description, node.version == 2 ? "dtype" : "data_type");
    origin->type = type_named(type, node.version);
    if (origin->type.kind == TYPE_UNKNOWN)
        return fail_unknown(origin, "data type", *type ? type : "structured", error);
    Store *store = origin->state = arena_adopt(origin->arena, g_new(Store, 1), free_store);
    *store = (Store){node.folder, "", .order = {0, 1, 2, 3, 4, 5, 6, 7},
                     .sound_shards = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_mutex_init(&store->lock);
    const json_t *fill = json_object_get(node.description, "fill_value");
    for (int part = 0; part < type_part_count(origin->type); part++)
        read_fill(json_is_array(fill) ? json_array_get(fill, (size_t)part)
                  : part              ? NULL
                                      : fill,
                  origin->type.scalar, store->fill + type_part(origin->type, part).offset);
    zarr_read_calibration(node.attributes, json_object_get(node.description, "dimension_names"), origin);
    zarr_read_ome_calibration(multiscale, origin);
    origin->is_chunked = true;
    return (node.version == 2 ? open_version_2 : open_version_3)(origin, store, node.description, error);
}

/* Narrows `stored` from a whole shard to one of its chunks. That is empty if the chunk was never written. */
static bool find_in_shard(Store *store, const File *file, const char *key, int64_t number, Span *stored,
                          GError **error)
{
    int64_t entries = shape_count(&store->shard) * ENTRY_BYTES,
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
    if (!file_read(file, index + number * ENTRY_BYTES, entry, sizeof entry, error))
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
    const Store *store = origin->state;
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

static bool decode(const Origin *origin, const Span *box, void *into, GError **error)
{
    Store *store = origin->state;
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

static void list_sources(const Origin *origin, GPtrArray *names)
{
    g_ptr_array_add(names, g_strdup(((const Store *)origin->state)->folder));
}

static bool load_writer(const File *file, GError **error)
{
    return codec_load(CODEC_BLOSC, file, error);
}

const Format zarr_format = {
    .extensions = {".zarr"},
    .name = "Zarr",
    .has_parts = true,
    .default_part = "/",
    .is_folder = true,
    .open = open_array,
    .decode = decode,
    .list_sources = list_sources,
    .load_writer = load_writer,
    .refuse = zarr_refuse,
    .save = zarr_save,
};
