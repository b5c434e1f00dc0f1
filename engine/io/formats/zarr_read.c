/* Opening a Zarr array: its type, chunks and codecs, from a description of version 2 or 3. */
#include "base/number.h"
#include "io/formats/npy.h"
#include "io/formats/zarr.h"

#include <string.h>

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
    return (is_sound && shape_bytes(shape, SHARD_ENTRY_BYTES, &bytes)) ||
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

static bool add_codec(Origin *origin, ZarrStore *store, const char *name, const json_t *settings,
                      GError **error)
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
            const char *type = zarr_text(settings, "dtype"), *stored = zarr_text(settings, "astype");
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

static bool open_version_2(Origin *origin, ZarrStore *store, const json_t *description, GError **error)
{
    origin->swapped = *zarr_text(description, "dtype") == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
    store->separator = *zarr_text(description, "dimension_separator") == '/' ? '/' : '.';
    for (int axis = 0; *zarr_text(description, "order") == 'F' && axis < origin->shape.rank; axis++)
        store->order[axis] = origin->shape.rank - 1 - axis;
    const json_t *filters = json_object_get(description, "filters");
    for (size_t i = 0; i <= json_array_size(filters); i++) {
        const json_t *codec = i < json_array_size(filters) ? json_array_get(filters, i)
                                                           : json_object_get(description, "compressor");
        if (json_is_object(codec) && !add_codec(origin, store, zarr_text(codec, "id"), codec, error))
            return false;
    }
    return read_shape(origin, json_object_get(description, "chunks"), origin->shape.rank, &origin->chunk,
                      error);
}

static bool add_transpose(Origin *origin, ZarrStore *store, const json_t *order, GError **error)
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

static bool add_codecs(Origin *origin, ZarrStore *store, const json_t *codecs, GError **error);

static bool add_shards(Origin *origin, ZarrStore *store, const json_t *settings, GError **error)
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
    store->index_is_first = g_str_equal(zarr_text(settings, "index_location"), "start");
    const json_t *index_codecs = json_object_get(settings, "index_codecs");
    for (size_t i = 0; i < json_array_size(index_codecs); i++) {
        const json_t *codec = json_array_get(index_codecs, i);
        store->index_has_checksum = g_str_equal(zarr_text(codec, "name"), "crc32c");
        if (i != store->index_has_checksum ||
            g_str_equal(zarr_text(json_object_get(codec, "configuration"), "endian"), "big"))
            return fail_unknown(origin, "index codec", zarr_text(codec, "name"), error);
    }
    return add_codecs(origin, store, json_object_get(settings, "codecs"), error);
}

static bool add_codecs(Origin *origin, ZarrStore *store, const json_t *codecs, GError **error)
{
    bool added = true;
    for (size_t i = 0; added && i < json_array_size(codecs); i++) {
        const json_t *codec = json_array_get(codecs, i), *settings = json_object_get(codec, "configuration");
        const char *name = json_is_string(codec) ? json_string_value(codec) : zarr_text(codec, "name");
        if (g_str_equal(name, "bytes"))
            origin->swapped = g_str_equal(zarr_text(settings, "endian"),
                                          G_BYTE_ORDER == G_LITTLE_ENDIAN ? "big" : "little");
        else if (g_str_equal(name, "transpose"))
            added = add_transpose(origin, store, json_object_get(settings, "order"), error);
        else if (g_str_equal(name, "sharding_indexed") && json_array_size(codecs) == 1 && !store->is_sharded)
            added = add_shards(origin, store, settings, error);
        else
            added = add_codec(origin, store, name, settings, error);
    }
    return added;
}

static bool open_version_3(Origin *origin, ZarrStore *store, const json_t *description, GError **error)
{
    const json_t *grid = json_object_get(description, "chunk_grid"),
                 *keys = json_object_get(description, "chunk_key_encoding");
    if (!g_str_equal(zarr_text(grid, "name"), "regular"))
        return fail_unknown(origin, "chunk grid", zarr_text(grid, "name"), error);
    if (json_array_size(json_object_get(description, "storage_transformers")) > 0)
        return fail_unknown(origin, "setting", "storage_transformers", error);
    bool has_old_keys = g_str_equal(zarr_text(keys, "name"), "v2");
    if (!has_old_keys && !g_str_equal(zarr_text(keys, "name"), "default"))
        return fail_unknown(origin, "chunk key encoding", zarr_text(keys, "name"), error);
    const char *separator = zarr_text(json_object_get(keys, "configuration"), "separator");
    store->separator = (*separator ? *separator == '.' : has_old_keys) ? '.' : '/';
    store->prefix = has_old_keys ? "" : "c";
    return read_shape(origin, json_object_get(json_object_get(grid, "configuration"), "chunk_shape"),
                      origin->shape.rank, &origin->chunk, error) &&
           add_codecs(origin, store, json_object_get(description, "codecs"), error);
}

static void free_store(void *data)
{
    ZarrStore *store = data;
    g_hash_table_unref(store->sound_shards);
    g_mutex_clear(&store->lock);
    g_free(store);
}

static bool open_array(Origin *origin, GError **error)
{
    ZarrNode node;
    const json_t *multiscale = NULL;
    if (!zarr_find_array(origin, &node, &multiscale, error) ||
        !read_shape(origin, json_object_get(node.description, "shape"), -1, &origin->shape, error))
        return false;
    const char *type = zarr_text(node.description, node.version == 2 ? "dtype" : "data_type");
    origin->type = type_named(type, node.version);
    if (origin->type.kind == TYPE_UNKNOWN)
        return fail_unknown(origin, "data type", *type ? type : "structured", error);
    ZarrStore *store = origin->state = arena_adopt(origin->arena, g_new(ZarrStore, 1), free_store);
    *store = (ZarrStore){node.folder, "", .order = {0, 1, 2, 3, 4, 5, 6, 7},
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

static void list_sources(const Origin *origin, GPtrArray *names)
{
    g_ptr_array_add(names, g_strdup(((const ZarrStore *)origin->state)->folder));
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
    .decode = zarr_decode,
    .list_sources = list_sources,
    .load_writer = load_writer,
    .refuse = zarr_refuse,
    .save = zarr_save,
};
