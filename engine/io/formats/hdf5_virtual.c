/* Virtual datasets. The library would fill in a source that it cannot open, and decode the others on one
 * core, so cldag checks every source and reads them itself wherever they are mapped by plain slices. */
#include "io/formats/hdf5.h"
#include "io/rearrange.h"

#include <string.h>

enum { MOST_OPEN_SOURCES = 16, MOST_SOURCES_FOR_LIBRARY = 256, DEEPEST_NESTING = 8 };

typedef struct {
    const char *file, *path;
    Shape shape;
    Origin *origin; /* while it is open */
    int users;
} Source;

/* Axes of one index are passed over, and the others pair up in order. */
typedef struct {
    Source *source;
    Transfer here, there;
} Mapping;

struct Hdf5Mosaic {
    const Origin *origin;
    GArray *mappings;
    GHashTable *sources;
    char fill[2 * sizeof(double)];
    GMutex lock;
    int open_sources;
};

static void free_mosaic(void *data)
{
    Hdf5Mosaic *mosaic = data;
    g_array_unref(mosaic->mappings);
    g_hash_table_unref(mosaic->sources);
    g_mutex_clear(&mosaic->lock);
    g_free(mosaic);
}

static void free_source(void *source)
{
    origin_free(((Source *)source)->origin);
    g_free(source);
}

static bool use_source(Hdf5Mosaic *mosaic, Source *source, GError **error)
{
    static _Thread_local int depth;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mosaic->lock);
    if (!source->origin) {
        g_autoptr(GError) cause = NULL;
        if (++depth <= DEEPEST_NESTING)
            source->origin =
                origin_open_as(&hdf5_format, (Location){g_strdup(source->file), g_strdup(source->path)},
                               &(Declared){0}, &cause);
        depth--;
        if (!source->origin)
            return file_fail(&mosaic->origin->file, error,
                             "a source of the virtual dataset %s is missing or damaged\n%s",
                             mosaic->origin->part, cause ? cause->message : "its sources lead back to it");
        mosaic->open_sources++;
    }
    source->users++;
    return true;
}

static void leave_source(Hdf5Mosaic *mosaic, Source *source)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mosaic->lock);
    if (--source->users == 0 && mosaic->open_sources > MOST_OPEN_SOURCES) {
        g_clear_pointer(&source->origin, origin_free);
        mosaic->open_sources--;
    }
}

/* Where the library would look: at the name itself if it is absolute, then under HDF5_VDS_PREFIX, beside the
 * dataset's file, and in the working folder. */
static char *find_file(const char *holder, const char *name)
{
    if (g_str_equal(name, ".") || (g_path_is_absolute(name) && g_file_test(name, G_FILE_TEST_EXISTS)))
        return g_strdup(g_str_equal(name, ".") ? holder : name);
    const char *tail = g_path_is_absolute(name) ? strrchr(name, '/') + 1 : name,
               *prefix = g_getenv("HDF5_VDS_PREFIX");
    g_autofree char *real = realpath(holder, NULL);
    g_autofree char *beside = g_path_get_dirname(holder),
                    *really_beside = g_path_get_dirname(real ? real : holder);
    const char *folders[] = {prefix ? prefix : beside, beside, ".", really_beside};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], tail, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(beside, name, NULL);
}

/* In these names %% is a percent sign, and %b counts the files of a series. */
static const char *mapping_name(Arena *arena, ssize_t (*get)(hid_t, size_t, char *, size_t), hid_t properties,
                                size_t index, int block)
{
    size_t size = (size_t)MAX(get(properties, index, NULL, 0), 0) + 1;
    g_autofree char *stored = g_malloc0(size);
    get(properties, index, stored, size);
    GString *name = g_string_new(NULL);
    for (const char *at = stored; *at; at++) {
        if (*at == '%' && at[1] && *++at == 'b')
            g_string_append_printf(name, "%d", block);
        else
            g_string_append_c(name, *at);
    }
    return arena_adopt(arena, g_string_free(name, FALSE), g_free);
}

/* False if the selection is not one slice of each axis. */
static bool read_selection(hid_t space, const Shape *shape, Transfer *selection)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    bool is_all = h5.H5Sget_select_type(space) == H5S_SEL_ALL;
    if (!is_all &&
        (h5.H5Sget_simple_extent_ndims(space) != shape->rank || h5.H5Sis_regular_hyperslab(space) <= 0 ||
         h5.H5Sget_regular_hyperslab(space, start, stride, count, block) < 0))
        return false;
    *selection = (Transfer){shape->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        Indices *indices = &selection->axes[axis];
        *indices = (Indices){0, shape->dims[axis], 1};
        if (is_all)
            continue;
        bool is_run = count[axis] == 1 || stride[axis] == block[axis];
        if ((!is_run && block[axis] != 1) ||
            MAX(MAX(count[axis], block[axis]), MAX(stride[axis], start[axis] >> 16)) > INT32_MAX)
            return false;
        *indices = (Indices){(int64_t)start[axis], (int64_t)(count[axis] * block[axis]),
                             is_run ? 1 : (int64_t)stride[axis]};
    }
    return true;
}

static int next_long_axis(const Transfer *selection, int axis)
{
    while (axis < selection->rank && selection->axes[axis].count == 1)
        axis++;
    return axis;
}

static bool axes_pair_up(const Mapping *mapping)
{
    for (int a = 0, b = 0;; a++, b++) {
        a = next_long_axis(&mapping->here, a);
        b = next_long_axis(&mapping->there, b);
        if (a == mapping->here.rank || b == mapping->there.rank)
            return a == mapping->here.rank && b == mapping->there.rank;
        if (mapping->here.axes[a].count != mapping->there.axes[b].count)
            return false;
    }
}

static bool lies_inside(const Transfer *selection, const Shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        Indices indices = selection->axes[axis];
        if (indices.start + (indices.count - 1) * indices.step >= shape->dims[axis])
            return false;
    }
    return true;
}

/* A chunk is as long as the first source's on the first axis, and on any other that the source cuts. */
static void choose_chunk(Origin *origin, const Mapping *mapping)
{
    const Origin *source = mapping->source->origin;
    for (int a = 0, b = 0; source->is_chunked && a < origin->shape.rank; a++) {
        Indices here = mapping->here.axes[a];
        b = here.count == 1 ? b : next_long_axis(&mapping->there, b);
        int64_t side = here.count == 1 ? 1 : MIN(source->chunk.dims[b], here.count);
        b += here.count > 1;
        bool is_whole = side == here.count && a > 0 && here.count > 1;
        origin->chunk.dims[a] =
            MAX(is_whole ? origin->shape.dims[a] : MIN(side * here.step, origin->shape.dims[a]), 1);
    }
}

static Source *find_source(Hdf5Mosaic *mosaic, const char *holder, hid_t properties, size_t index, int block)
{
    Arena *arena = mosaic->origin->arena;
    const char *file = mapping_name(arena, h5.H5Pget_virtual_filename, properties, index, block);
    const char *path = mapping_name(arena, h5.H5Pget_virtual_dsetname, properties, index, block);
    char *key = arena_printf(arena, "%zu:%s%s", strlen(file), file, path);
    Source *source = g_hash_table_lookup(mosaic->sources, key);
    if (!source) {
        source = g_new(Source, 1);
        *source = (Source){arena_adopt(arena, find_file(holder, file), g_free), path};
        g_hash_table_insert(mosaic->sources, key, source);
    }
    return source;
}

/* As for the library, a series ends at the first source that is missing. */
static void add_series(Hdf5Mosaic *mosaic, const char *holder, hid_t properties, size_t index,
                       const Source *first)
{
    Source *next;
    for (int block = 1; (next = find_source(mosaic, holder, properties, index, block)) != first &&
                        use_source(mosaic, next, NULL);
         block++)
        leave_source(mosaic, next);
}

static bool add_mapping(Hdf5Turn *outer, Hdf5Mosaic *mosaic, Origin *origin, const char *holder,
                        hid_t properties, size_t index, bool *is_plain)
{
    g_auto(Hdf5Turn) turn = {0};
    hdf5_begin(&turn, outer->file, outer->error);
    Source *source = find_source(mosaic, holder, properties, index, 0);
    add_series(mosaic, holder, properties, index, source);
    if (!use_source(mosaic, source, turn.error))
        return false;
    source->shape = source->origin->shape;
    Mapping mapping = {source};
    bool is_sliced = read_selection(hdf5_hold(&turn, h5.H5Pget_virtual_vspace(properties, index)),
                                    &origin->shape, &mapping.here) &&
                     read_selection(hdf5_hold(&turn, h5.H5Pget_virtual_srcspace(properties, index)),
                                    &source->shape, &mapping.there);
    bool is_short = is_sliced && (!lies_inside(&mapping.there, &source->shape) ||
                                  transfer_count(&mapping.there) != transfer_count(&mapping.here));
    *is_plain &= is_sliced && axes_pair_up(&mapping) && type_equal(source->origin->type, origin->type);
    if (*is_plain && index == 0)
        choose_chunk(origin, &mapping);
    leave_source(mosaic, source);
    g_array_append_val(mosaic->mappings, mapping);
    return !is_short ||
           file_fail(turn.file, turn.error, "%s:%s lacks a part of what the virtual dataset %s takes from it",
                     source->file, source->path, origin->part);
}

Hdf5Mosaic *hdf5_open_mosaic(Hdf5Turn *turn, Origin *origin, const char *path, hid_t properties,
                             hid_t memory_type, bool *is_read_here)
{
    Hdf5Mosaic *mosaic = arena_adopt(origin->arena, g_new(Hdf5Mosaic, 1), free_mosaic);
    *mosaic = (Hdf5Mosaic){origin, g_array_new(FALSE, FALSE, sizeof(Mapping)),
                           g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_source)};
    g_mutex_init(&mosaic->lock);
    size_t count = 0;
    h5.H5Pget_virtual_count(properties, &count);
    *is_read_here = origin->type.kind != TYPE_RECORD;
    for (size_t i = 0; i < count; i++)
        if (!add_mapping(turn, mosaic, origin, path, properties, i, is_read_here))
            return NULL;
    if (*is_read_here)
        h5.H5Pget_fill_value(properties, memory_type, mosaic->fill);
    /* The library keeps them all open, and takes one that it cannot open for missing. */
    if (*is_read_here || g_hash_table_size(mosaic->sources) <= MOST_SOURCES_FOR_LIBRARY)
        return mosaic;
    file_fail(turn->file, turn->error,
              "the virtual dataset %s has more than %d sources, of other types or shapes than its own\n"
              "give it their type, and map them by plain slices",
              origin->part, MOST_SOURCES_FOR_LIBRARY);
    return NULL;
}

void hdf5_list_mosaic(Hdf5Mosaic *mosaic, GPtrArray *names)
{
    g_autoptr(GList) sources = g_hash_table_get_values(mosaic->sources);
    for (GList *link = sources; link; link = link->next) {
        Source *source = link->data;
        if (use_source(mosaic, source, NULL)) {
            hdf5_format.list_sources(source->origin, names);
            leave_source(mosaic, source);
        }
    }
}

/* `part` is what a chunk takes from the mapping's place in the virtual dataset. */
static bool read_mapping(Hdf5Mosaic *mosaic, const Mapping *mapping, const Transfer *part, GError **error)
{
    Transfer there = mapping->there;
    there.data = part->data;
    for (int a = 0, b = 0; (a = next_long_axis(&mapping->here, a)) < part->rank; a++, b++) {
        Indices here = mapping->here.axes[a], *indices = &there.axes[b = next_long_axis(&mapping->there, b)];
        indices->start += (part->axes[a].start - here.start) / here.step * indices->step;
        indices->count = part->axes[a].count;
        there.strides[b] = part->strides[a];
    }
    Source *source = mapping->source;
    if (!use_source(mosaic, source, error))
        return false;
    bool done = shape_equal(&source->origin->shape, &source->shape) &&
                        type_equal(source->origin->type, mosaic->origin->type)
                    ? origin_read(source->origin, &there, error)
                    : file_fail(&source->origin->file, error, "the file changed while it was being read");
    leave_source(mosaic, source);
    return done;
}

bool hdf5_read_mosaic(Hdf5Mosaic *mosaic, const Span *box, void *into, GError **error)
{
    const Origin *origin = mosaic->origin;
    size_t size = type_size(origin->type);
    int64_t strides[MAX_RANK];
    dense_strides(&origin->chunk, size, strides);
    bool is_filled = false;
    for (guint i = 0; i <= mosaic->mappings->len; i++) {
        const Mapping *mapping =
            i < mosaic->mappings->len ? &g_array_index(mosaic->mappings, Mapping, i) : NULL;
        Transfer part;
        if (mapping && !transfer_clip(&mapping->here, box, &part))
            continue;
        if (!is_filled && !(mapping && transfer_count(&part) == box_count(part.rank, box)))
            fill_elements(into, mosaic->fill, size, (size_t)shape_count(&origin->chunk));
        is_filled = true;
        if (!mapping)
            break;
        part.data = into;
        for (int axis = 0; axis < part.rank; axis++) {
            part.data += (part.axes[axis].start - box[axis].lo) * strides[axis];
            part.strides[axis] = strides[axis] * part.axes[axis].step;
        }
        if (!read_mapping(mosaic, mapping, &part, error))
            return false;
    }
    return true;
}
