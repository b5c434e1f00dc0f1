/* Finding a dataset in an HDF5 or NeXus file, and reading it. */
#include "io/formats/hdf5.h"
#include "io/rearrange.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED = 30, MOST_DEFAULTS = 8, SLAB_BYTES = 4 << 20 };

typedef struct {
    const char *path; /* in the file */
    hid_t id, memory_type;
    bool is_decoded_here; /* chunk by chunk with `codecs`, or from the mosaic's sources */
    Codecs codecs;
    Hdf5Mosaic *mosaic;
    GPtrArray *raw_files; /* the paths of any plain files that hold its bytes */
    const char *holder;   /* the file that it is in, where a link may have led */
    struct stat opened;   /* that file's status at the time */
    GList link;
} Dataset;

/* The library shares what it knows of a file among all who have it open. So a dataset that stays open while
 * another program rewrites its file would mislead every later reader, and is closed first. */
static GQueue open_datasets = G_QUEUE_INIT;

static void release(Dataset *dataset)
{
    if (!dataset->link.data)
        return;
    g_queue_unlink(&open_datasets, &dataset->link);
    h5.H5Idec_ref(dataset->id);
    dataset->link.data = NULL;
}

static void release_outdated(void)
{
    for (GList *link = open_datasets.head, *next; link; link = next) {
        Dataset *dataset = link->data;
        struct stat now;
        next = link->next;
        if (stat(dataset->holder, &now) == 0 && status_is_same_file(&now, &dataset->opened) &&
            !status_is_unchanged(&now, &dataset->opened))
            release(dataset);
    }
}

static void close_dataset(void *data)
{
    Dataset *dataset = data;
    g_auto(Hdf5Turn) turn = {0};
    if (hdf5_begin(&turn, NULL, NULL)) {
        release(dataset);
        hdf5_hold(&turn, dataset->memory_type);
    }
    g_free(dataset);
}

static herr_t note_dataset(hid_t group, const char *name, const H5L_info_t *link, void *names)
{
    hid_t object = link->type == H5L_TYPE_SOFT ? H5I_INVALID_HID : h5.H5Oopen(group, name, H5P_DEFAULT);
    /* What cannot be opened may well be the one that is meant. */
    if (object >= 0 ? h5.H5Iget_type(object) == H5I_DATASET : link->type != H5L_TYPE_SOFT)
        g_ptr_array_add(names, g_strconcat("/", name, NULL));
    if (object >= 0)
        h5.H5Idec_ref(object);
    return 0;
}

static bool fail_listing(Hdf5Turn *turn, const GPtrArray *names, const char *problem)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MOST_LISTED); i++)
        g_string_append_printf(list, "\n%s:%s", turn->file->path, (char *)names->pdata[i]);
    if (names->len > MOST_LISTED)
        g_string_append_printf(list, "\nand %u more", names->len - MOST_LISTED);
    g_autofree char *valid = g_utf8_make_valid(list->str, -1);
    return file_fail(turn->file, turn->error, "%s%s%s", problem, names->len ? "\nname one of these:" : "",
                     valid);
}

/* A NeXus group stands for its signal, or for the group that it names as its default. */
static hid_t open_path(Hdf5Turn *turn, Arena *arena, hid_t file, const char **path)
{
    hid_t object = hdf5_hold(turn, h5.H5Oopen(file, *path, H5P_DEFAULT));
    for (int i = 0; i < MOST_DEFAULTS && object >= 0 && h5.H5Iget_type(object) == H5I_GROUP; i++) {
        g_auto(GStrv) signal = hdf5_texts(turn, object, "signal");
        g_auto(GStrv) usual = hdf5_texts(turn, object, "default");
        if (!*signal && !*usual)
            break;
        *path = arena_adopt(arena, g_build_filename(*path, *signal ? *signal : *usual, NULL), g_free);
        object = hdf5_hold(turn, h5.H5Oopen(file, *path, H5P_DEFAULT));
    }
    return object;
}

static bool find_dataset(Hdf5Turn *turn, const Origin *origin, hid_t file, const char **path)
{
    *path = origin->part;
    hid_t object = *path ? open_path(turn, origin->arena, file, path) : H5I_INVALID_HID;
    if (object >= 0 && h5.H5Iget_type(object) == H5I_DATASET)
        return true;
    if (*path && object < 0 && h5.H5Lexists(file, *path, H5P_DEFAULT) > 0) {
        h5.H5Oopen(file, *path, H5P_DEFAULT);
        return hdf5_fail(turn, "%s is damaged, or is a link to something that is missing", *path);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (h5.H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_dataset, names) < 0)
        return hdf5_fail(turn, "the file is damaged");
    if (*path)
        return fail_listing(
            turn, names,
            arena_printf(origin->arena, object < 0 ? "has no dataset %s" : "%s is a group", *path));
    if (names->len != 1)
        return fail_listing(turn, names, arena_printf(origin->arena, "holds %u datasets", names->len));
    *path = arena_printf(origin->arena, "%s", (char *)names->pdata[0]);
    return true;
}

/* Whether the stored bytes are the elements, perhaps in the other byte order. */
static bool is_plain(Hdf5Turn *turn, hid_t stored, hid_t memory_type, Origin *origin)
{
    if (h5.H5Tget_class(stored) == H5T_ENUM)
        stored = hdf5_hold(turn, h5.H5Tget_super(stored));
    if (h5.H5Tequal(stored, memory_type) > 0)
        return true;
    hid_t swapped = hdf5_hold(turn, h5.H5Tcopy(memory_type));
    h5.H5Tset_order(swapped, G_BYTE_ORDER == G_LITTLE_ENDIAN ? H5T_ORDER_BE : H5T_ORDER_LE);
    return origin->swapped = origin->type.kind != TYPE_RECORD && h5.H5Tequal(stored, swapped) > 0;
}

static bool read_shape(Hdf5Turn *turn, const Dataset *dataset, Shape *shape)
{
    hid_t space = hdf5_hold(turn, h5.H5Dget_space(dataset->id));
    hsize_t dims[H5S_MAX_RANK];
    int rank = h5.H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank < 0)
        return hdf5_fail(turn, "%s is damaged", dataset->path);
    if (rank > MAX_RANK)
        return file_fail(turn->file, turn->error, "%s has more than %d axes", dataset->path, MAX_RANK);
    *shape = (Shape){h5.H5Sget_simple_extent_type(space) == H5S_NULL ? 1 : rank};
    for (int axis = 0; axis < rank; axis++)
        shape->dims[axis] = (int64_t)dims[axis];
    size_t bytes = 0;
    return shape_bytes(shape, 1, &bytes) ||
           file_fail(turn->file, turn->error, "%s claims an impossible shape", dataset->path);
}

static const char *holding_file(Arena *arena, hid_t dataset)
{
    size_t size = (size_t)MAX(h5.H5Fget_name(dataset, NULL, 0), 0) + 1;
    char *path = ARENA_NEW(arena, char, size);
    h5.H5Fget_name(dataset, path, size);
    return path;
}

static bool open_contiguous(Origin *origin, const char *path, haddr_t offset, GError **error)
{
    origin->start = (int64_t)offset;
    if (strcmp(path, origin->file.path) != 0) {
        file_close(&origin->file);
        if (!file_open(&origin->file, path, &origin->file_size, error))
            return false;
    }
    return flat_check(origin, error);
}

/* The library would take what a raw file lacks for zeros. */
static bool check_raw_files(Hdf5Turn *turn, Origin *origin, Dataset *dataset, hid_t properties)
{
    char folder[PATH_MAX] = "";
    h5.H5Pget_efile_prefix(hdf5_hold(turn, h5.H5Dget_access_plist(dataset->id)), folder, sizeof folder);
    hsize_t left =
        (hsize_t)shape_count(&origin->shape) * h5.H5Tget_size(hdf5_hold(turn, h5.H5Dget_type(dataset->id)));
    for (int i = 0; left > 0 && i < h5.H5Pget_external_count(properties); i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        h5.H5Pget_external(properties, (unsigned)i, sizeof name - 1, name, &offset, &size);
        char *path = arena_adopt(
            origin->arena, g_build_filename(g_path_is_absolute(name) ? "" : folder, name, NULL), g_free);
        struct stat status;
        size = MIN(size, left);
        left -= size;
        if (stat(path, &status) != 0 || status.st_size < offset || (hsize_t)(status.st_size - offset) < size)
            return file_fail(turn->file, turn->error,
                             "%s keeps its data in %s, which is missing or truncated\n"
                             "HDF5_EXTFILE_PREFIX names the folder of such files",
                             dataset->path, path);
        g_ptr_array_add(dataset->raw_files, path);
    }
    return true;
}

static bool plan_reading(Hdf5Turn *turn, Origin *origin, Dataset *dataset, bool has_plain_type)
{
    hid_t properties = hdf5_hold(turn, h5.H5Dget_create_plist(dataset->id));
    H5D_layout_t layout = h5.H5Pget_layout(properties);
    const char *path = dataset->holder;
    haddr_t offset = layout == H5D_CONTIGUOUS ? h5.H5Dget_offset(dataset->id) : HADDR_UNDEF;
    if (has_plain_type && offset <= INT64_MAX && h5.H5Pget_external_count(properties) == 0)
        return open_contiguous(origin, path, offset, turn->error);

    origin->is_chunked = true;
    origin->chunk = shape_leading_part(&origin->shape, SLAB_BYTES / (int64_t)type_size(origin->type));
    if (layout == H5D_CHUNKED) {
        hsize_t dims[H5S_MAX_RANK];
        unsigned options = 0;
        if (h5.H5Pget_chunk(properties, H5S_MAX_RANK, dims) != origin->shape.rank)
            return hdf5_fail(turn, "%s is damaged", dataset->path);
        for (int axis = 0; axis < origin->shape.rank; axis++)
            origin->chunk.dims[axis] = (int64_t)dims[axis];
        h5.H5Pget_chunk_opts(properties, &options);
        dataset->is_decoded_here = has_plain_type && options == 0;
        if (!hdf5_find_codecs(turn, properties, type_size(origin->type), &dataset->codecs,
                              &dataset->is_decoded_here))
            return false;
    } else if (layout == H5D_VIRTUAL) {
        dataset->mosaic =
            hdf5_open_mosaic(turn, origin, path, properties, dataset->memory_type, &dataset->is_decoded_here);
        if (!dataset->mosaic)
            return false;
    }
    if (!dataset->is_decoded_here)
        hdf5_lend_codecs();
    return check_raw_files(turn, origin, dataset, properties);
}

static bool open_dataset(Origin *origin, GError **error)
{
    g_auto(Hdf5Turn) turn = {0};
    if (!hdf5_begin(&turn, &origin->file, error))
        return false;
    release_outdated();
    hid_t file = hdf5_hold(&turn, h5.H5Fopen(origin->file.path, H5F_ACC_RDONLY, hdf5_file_access(&turn)));
    const char *path = NULL;
    if (file < 0)
        return hdf5_fail(&turn, "this is not an HDF5 file, or it is damaged or still being written");
    if (!find_dataset(&turn, origin, file, &path))
        return false;
    origin->part = path;
    Dataset *dataset = origin->state = arena_adopt(origin->arena, g_new0(Dataset, 1), close_dataset);
    *dataset = (Dataset){path, h5.H5Dopen2(file, path, H5P_DEFAULT), H5I_INVALID_HID,
                         .raw_files = arena_list(origin->arena)};
    if (dataset->id < 0)
        return hdf5_fail(&turn, "%s is damaged, or is a link to something that is missing", path);
    dataset->holder = holding_file(origin->arena, dataset->id);
    stat(dataset->holder, &dataset->opened);
    dataset->link.data = dataset;
    g_queue_push_tail_link(&open_datasets, &dataset->link);
    hid_t stored = hdf5_hold(&turn, h5.H5Dget_type(dataset->id));
    dataset->memory_type = hdf5_match_type(&turn, origin->arena, stored, &origin->type);
    if (dataset->memory_type < 0)
        return file_fail(&origin->file, error, "%s holds text or other things that are not numbers", path);
    h5.H5Iinc_ref(dataset->memory_type);
    if (!read_shape(&turn, dataset, &origin->shape))
        return false;
    hdf5_read_calibration(&turn, file, path, dataset->id, origin);
    return plan_reading(&turn, origin, dataset, is_plain(&turn, stored, dataset->memory_type, origin));
}

static bool read_with_library(Hdf5Turn *turn, const Origin *origin, const Span *box, void *into)
{
    const Dataset *dataset = origin->state;
    int rank = origin->shape.rank;
    hsize_t start[MAX_RANK], count[MAX_RANK], room[MAX_RANK], zeros[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        start[axis] = (hsize_t)box[axis].lo;
        count[axis] = (hsize_t)(box[axis].hi - box[axis].lo);
        room[axis] = (hsize_t)origin->chunk.dims[axis];
    }
    hid_t stored = hdf5_hold(turn, h5.H5Dget_space(dataset->id));
    hid_t memory = hdf5_hold(turn, h5.H5Screate_simple(rank, room, NULL));
    if (rank > 0) {
        h5.H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL);
        h5.H5Sselect_hyperslab(memory, H5S_SELECT_SET, zeros, NULL, count, NULL);
    }
    /* A dataset may ask that what was never written is not filled in. */
    memset(into, 0, (size_t)shape_count(&origin->chunk) * type_size(origin->type));
    return h5.H5Dread(dataset->id, dataset->memory_type, memory, stored, H5P_DEFAULT, into) >= 0 ||
           hdf5_fail(turn, "%s is damaged", dataset->path);
}

static bool decode(const Origin *origin, const Span *box, void *into, GError **error)
{
    const Dataset *dataset = origin->state;
    if (dataset->mosaic && dataset->is_decoded_here)
        return hdf5_read_mosaic(dataset->mosaic, box, into, error);
    hsize_t corner[MAX_RANK], size = 0;
    Shape place = {origin->shape.rank};
    for (int axis = 0; axis < place.rank; axis++)
        corner[axis] = (hsize_t)(place.dims[axis] = box[axis].lo);
    g_auto(Hdf5Turn) turn = {0};
    if (!hdf5_begin(&turn, &origin->file, error))
        return false;
    if (!dataset->link.data)
        return file_fail(&origin->file, error, "the file changed while it was being read");
    /* The library also knows what to put in a chunk that was never written. */
    if (!dataset->is_decoded_here || h5.H5Dget_chunk_storage_size(dataset->id, corner, &size) < 0 ||
        size == 0)
        return read_with_library(&turn, origin, box, into);
    size_t bytes = (size_t)shape_count(&origin->chunk) * type_size(origin->type);
    bool is_direct = dataset->codecs.count == 0 && size == bytes;
    g_autofree void *stored = is_direct ? NULL : scratch_new(size, error);
    uint32_t skipped = 0;
    if (!is_direct && !stored)
        return false;
    if (h5.H5Dread_chunk(dataset->id, H5P_DEFAULT, corner, &skipped, is_direct ? into : stored) < 0)
        return hdf5_fail(&turn, "%s is damaged", dataset->path);
    hdf5_end(&turn);

    Codecs codecs = {0};
    for (int i = 0; i < dataset->codecs.count; i++)
        if (!(skipped >> i & 1))
            codecs.codecs[codecs.count++] = dataset->codecs.codecs[i];
    g_autofree char *index = shape_text(&place);
    g_autofree char *name = g_strdup_printf("the chunk of %s at %s", dataset->path, index);
    if (!is_direct && !codecs_decode(&codecs, stored, size, into, bytes, &origin->file, name, error))
        return false;
    if (origin->swapped)
        swap_bytes(into, scalar_size(origin->type.scalar), bytes / scalar_size(origin->type.scalar));
    return true;
}

/* A reference is named by the path that really holds its object, whatever links led there. */
static void list_sources(const Origin *origin, GPtrArray *names)
{
    const Dataset *dataset = origin->state;
    if (dataset->mosaic)
        hdf5_list_mosaic(dataset->mosaic, names);
    FOR_EACH (const char, raw_file, dataset->raw_files)
        g_ptr_array_add(names, g_strdup(raw_file));
    g_auto(Hdf5Turn) turn = {0};
    hobj_ref_t reference;
    char path[PATH_MAX];
    if (hdf5_begin(&turn, &origin->file, NULL) &&
        h5.H5Rcreate(&reference, dataset->id, ".", H5R_OBJECT, H5I_INVALID_HID) >= 0 &&
        h5.H5Rget_name(dataset->id, H5R_OBJECT, &reference, path, sizeof path) > 0)
        g_ptr_array_add(names, g_strconcat(dataset->holder, ":", path, NULL));
}

const Format hdf5_format = {
    HDF5_NAMES,
    .open = open_dataset,
    .read = flat_read,
    .decode = decode,
    .list_sources = list_sources,
    .load_writer = hdf5_load,
    .refuse = hdf5_refuse,
    .save = hdf5_save,
    .save_together = hdf5_save_together,
};
