#include "io/read.h"

#include "io/fitted.h"
#include "io/parallel.h"
#include "io/pattern.h"
#include "io/text.h"

#include <string.h>

struct Reader {
    Fitted first;
    GPtrArray *paths;  /* of a pattern's files, else NULL */
    int64_t *starts;   /* if they are joined: where each starts on the first axis, and where the last ends */
    Declared declared; /* for each of them */
    Shape shape;
    Calibration calibration;
    ChunkCache *cache;
};

static bool check_like_first(const Reader *reader, const Fitted *layer, GError **error)
{
    const Fitted *first = &reader->first;
    Shape expected = first->shape;
    if (reader->starts)
        expected.dims[0] = layer->shape.dims[0];
    if (type_equal(layer->type, first->type) && shape_equal(&layer->shape, &expected))
        return true;
    g_autofree char *shape = shape_text(&layer->shape), *first_shape = shape_text(&first->shape);
    return file_fail(
        &layer->origin->file, error, "holds %s %s, which cannot be stacked with the %s %s of %s\n%s",
        type_name(layer->type), shape, type_name(first->type), first_shape, first->origin->file.path,
        type_equal(layer->type, first->type)
            ? "declare the input ragged=\"yes\", or give each file a run of its own with 'cldag batch'"
            : "declare the input's type, so that every file is converted to it");
}

/* Whether a file is a stack of frames rather than one frame. */
static bool has_pages(const char *path, const Declared *stack)
{
    g_auto(Fitted) file = {0};
    return fitted_open(&file, path, stack, NULL) && file.shape.rank == stack->shape.rank &&
           file.selection.source[0] != NO_SOURCE && file.origin->format->axes != AXES_TABLE &&
           !file.origin->format->may_be_empty &&
           (!fitted_ends_in_colour(&file) || file.selection.shape.rank > 3);
}

static bool count_pages(void *data, int64_t index, GError **error)
{
    Reader *reader = data;
    g_auto(Fitted) file = {0};
    if (!fitted_open(&file, reader->paths->pdata[index], &reader->declared, error) ||
        !check_like_first(reader, &file, error))
        return false;
    reader->starts[index + 1] = file.shape.dims[0];
    return true;
}

static bool open_joined(Reader *reader, GError **error)
{
    enum { COST_OF_OPENING = 64 << 10 };
    guint count = reader->paths->len;
    reader->starts = g_new0(int64_t, count + 1);
    if (!fitted_open(&reader->first, reader->paths->pdata[0], &reader->declared, error) ||
        !parallel_for(count, (size_t)count * COST_OF_OPENING, count_pages, reader, error))
        return false;
    for (guint i = 0; i < count; i++)
        reader->starts[i + 1] = MIN(reader->starts[i + 1], INT64_MAX - reader->starts[i]) + reader->starts[i];
    reader->shape = reader->first.shape;
    reader->shape.dims[0] = reader->starts[count];
    reader->calibration = reader->first.calibration;
    return true;
}

static bool open_stacked(Reader *reader, const char *pattern, GError **error)
{
    Declared *declared = &reader->declared;
    declared->has_shape = declared->has_shape && declared->shape.rank > 0;
    if (declared->has_shape)
        declared->shape = shape_without_axis(&declared->shape, 0);
    text_declare_alike(reader->paths, 0, declared);
    if (!fitted_open(&reader->first, reader->paths->pdata[0], declared, error))
        return false;
    const Shape *each = &reader->first.shape;
    if (each->rank == MAX_RANK)
        return fail(error, ERROR_DATA, "%s: a stack of these files has more than %d axes", pattern, MAX_RANK);
    reader->shape = shape_with_axis(each, 0, reader->paths->len);
    reader->calibration = calibration_with_axis(&reader->first.calibration, 0);
    return true;
}

static bool open_pattern(Reader *reader, const char *pattern, GError **error)
{
    GPtrArray *paths = reader->paths = pattern_expand(pattern, error);
    if (!paths)
        return false;
    const Declared *declared = &reader->declared;
    bool joins = declared->joins_pages && declared->has_shape && declared->shape.rank > 0 &&
                 (has_pages(paths->pdata[0], declared) || has_pages(paths->pdata[paths->len - 1], declared));
    size_t bytes = 0;
    return (joins ? open_joined(reader, error) : open_stacked(reader, pattern, error)) &&
           (shape_bytes(&reader->shape, type_size(reader->first.type), &bytes) ||
            fail(error, ERROR_DATA, "%s: a stack of these files has more than 2^62 bytes", pattern));
}

Reader *reader_open(const char *path, const Declared *declared, GError **error)
{
    g_autoptr(Reader) reader = g_new0(Reader, 1);
    reader->cache = chunk_cache_new();
    if (declared)
        reader->declared = *declared;
    if (path_is_pattern(path)) {
        if (!open_pattern(reader, path, error))
            return NULL;
    } else {
        if (!fitted_open(&reader->first, path, &reader->declared, error))
            return NULL;
        reader->shape = reader->first.shape;
        reader->calibration = reader->first.calibration;
    }
    reader->first.origin->cache = reader->cache;
    return g_steal_pointer(&reader);
}

void reader_free(Reader *reader)
{
    if (!reader)
        return;
    fitted_close(&reader->first);
    g_clear_pointer(&reader->paths, g_ptr_array_unref);
    chunk_cache_free(reader->cache);
    g_free(reader->starts);
    g_free(reader);
}

Type reader_type(const Reader *reader)
{
    return reader->first.type;
}

const Shape *reader_shape(const Reader *reader)
{
    return &reader->shape;
}

const Calibration *reader_calibration(const Reader *reader)
{
    return &reader->calibration;
}

bool reader_scatters(const Reader *reader, int axis)
{
    return axis > 0 || (!reader->paths && reader->first.origin->transposed);
}

Shape reader_chunk(const Reader *reader)
{
    Shape chunk = fitted_chunk(&reader->first);
    return reader->paths && !reader->starts ? shape_with_axis(&chunk, 0, 1) : chunk;
}

void reader_limit_cache(Reader *reader, size_t bytes)
{
    chunk_cache_limit(reader->cache, bytes);
}

/* A box of a pattern's array, which is read file by file. */
typedef struct {
    const Reader *reader;
    const Indices *box;
    char *into;
    size_t slice_bytes;
    int64_t first_file, file_step;
} Layers;

static bool read_layer(void *data, int64_t piece, GError **error)
{
    const Layers *layers = data;
    const Reader *reader = layers->reader;
    int64_t index = layers->first_file + piece * layers->file_step;
    Span held =
        reader->starts ? (Span){reader->starts[index], reader->starts[index + 1]} : (Span){index, index + 1};
    Transfer all = {1, {layers->box[0]}, layers->into, {(int64_t)layers->slice_bytes}}, part;
    if (!transfer_clip(&all, &held, &part))
        return true;
    Indices box[MAX_RANK];
    memcpy(box, layers->box, (size_t)reader->shape.rank * sizeof *box);
    box[0] = part.axes[0];
    box[0].start -= held.lo;

    g_auto(Fitted) other = {0};
    if (index > 0) {
        if (!fitted_open(&other, reader->paths->pdata[index], &reader->declared, error) ||
            !check_like_first(reader, &other, error))
            return false;
        if (reader->starts && other.shape.dims[0] != held.hi - held.lo)
            return file_fail(&other.origin->file, error, "the file changed while it was being read");
        other.origin->cache = reader->cache;
        other.origin->cache_file = index;
    }
    return fitted_read(index > 0 ? &other : &reader->first, box + !reader->starts, part.data, error);
}

static int64_t file_holding(const Reader *reader, int64_t index)
{
    int64_t lo = 0, hi = reader->paths->len;
    while (hi - lo > 1)
        *(reader->starts[(lo + hi) / 2] <= index ? &lo : &hi) = (lo + hi) / 2;
    return lo;
}

static bool read_layers(const Reader *reader, const Indices *box, void *into, GError **error)
{
    Layers layers = {reader, box, into, type_size(reader->first.type), box->start, box->step};
    for (int axis = 1; axis < reader->shape.rank; axis++)
        layers.slice_bytes *= (size_t)box[axis].count;
    int64_t files = box->count;
    if (reader->starts) {
        layers.first_file = file_holding(reader, box->start);
        layers.file_step = 1;
        files = file_holding(reader, box->start + (box->count - 1) * box->step) - layers.first_file + 1;
    }
    size_t bytes = MAX(layers.slice_bytes * (size_t)box->count, (size_t)files * (64 << 10));
    return parallel_for(files, bytes, read_layer, &layers, error);
}

bool reader_read_box(Reader *reader, const Span *box, const int64_t *steps, void *into, GError **error)
{
    Indices indices[MAX_RANK] = {0};
    for (int axis = 0; axis < reader->shape.rank; axis++) {
        int64_t step = steps ? steps[axis] : 1;
        indices[axis] = (Indices){box[axis].lo, ceil_div(box[axis].hi - box[axis].lo, step), step};
        if (indices[axis].count == 0 && !(reader->paths && axis > 0))
            return true;
    }
    chunk_cache_begin_read(reader->cache);
    return reader->paths ? read_layers(reader, indices, into, error)
                         : fitted_read(&reader->first, indices, into, error);
}

bool reader_read_span(Reader *reader, int axis, Span span, void *into, GError **error)
{
    Span box[MAX_RANK];
    for (int i = 0; i < reader->shape.rank; i++)
        box[i] = i == axis ? span : (Span){0, reader->shape.dims[i]};
    return reader_read_box(reader, box, NULL, into, error);
}

bool reader_read(Reader *reader, void *into, GError **error)
{
    return reader_read_span(reader, -1, (Span){0}, into, error);
}

Array *array_read(const char *path, const Declared *declared, GError **error)
{
    g_autoptr(Reader) reader = reader_open(path, declared, error);
    if (!reader)
        return NULL;
    g_autoptr(Array) array = array_new(reader_type(reader), &reader->shape, NULL);
    if (!array) {
        g_autofree char *shape = shape_text(&reader->shape);
        fail(error, ERROR_DATA,
             "%s: %s of shape %s does not fit in this machine's memory\n"
             "'cldag batch --frames' takes a stack one slice at a time",
             path, type_name(reader_type(reader)), shape);
        return NULL;
    }
    if (!reader_read(reader, array->data, error))
        return NULL;
    if (array->type.kind == TYPE_RECORD && reader->declared.type.kind == TYPE_UNKNOWN)
        arena_adopt(array->arena, g_steal_pointer(&reader), (GDestroyNotify)reader_free);
    return g_steal_pointer(&array);
}
