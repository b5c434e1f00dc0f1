#include "io/read.h"

#include "io/fitted.h"
#include "io/pattern.h"
#include "io/text.h"

#include <string.h>

struct Reader {
    Fitted first;
    GPtrArray *paths;  /* of a pattern's files, else NULL */
    Declared declared; /* for each of them */
    Shape shape;
};

static bool open_stack(Reader *reader, const char *pattern, GError **error)
{
    reader->paths = pattern_expand(pattern, error);
    if (!reader->paths)
        return false;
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
    size_t bytes = 0;
    return shape_bytes(&reader->shape, type_size(reader->first.type), &bytes) ||
           fail(error, ERROR_DATA, "%s: a stack of these files has more than 2^62 bytes", pattern);
}

Reader *reader_open(const char *path, const Declared *declared, GError **error)
{
    g_autoptr(Reader) reader = g_new0(Reader, 1);
    if (declared)
        reader->declared = *declared;
    if (path_is_pattern(path))
        return open_stack(reader, path, error) ? g_steal_pointer(&reader) : NULL;
    if (!fitted_open(&reader->first, path, &reader->declared, error))
        return NULL;
    reader->shape = reader->first.shape;
    return g_steal_pointer(&reader);
}

void reader_free(Reader *reader)
{
    if (!reader)
        return;
    fitted_close(&reader->first);
    g_clear_pointer(&reader->paths, g_ptr_array_unref);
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

bool reader_is_shareable(const Reader *reader)
{
    const Origin *origin = reader->first.origin;
    return reader->paths || origin->decoded || (origin->format->read && !origin->keeps_place);
}

bool reader_scatters(const Reader *reader, int axis)
{
    return axis > 0 || (!reader->paths && reader->first.origin->transposed);
}

static bool read_layer(const Reader *reader, int64_t index, int axis, Span span, void *into, GError **error)
{
    g_auto(Fitted) layer = {0};
    const Fitted *first = &reader->first;
    if (!fitted_open(&layer, reader->paths->pdata[index], &reader->declared, error))
        return false;
    if (type_equal(layer.type, first->type) && shape_equal(&layer.shape, &first->shape))
        return fitted_read(&layer, axis, span, into, error);
    g_autofree char *shape = shape_text(&layer.shape), *first_shape = shape_text(&first->shape);
    return file_fail(
        &layer.origin->file, error, "holds %s %s, which cannot be stacked with the %s %s of %s\n%s",
        type_name(layer.type), shape, type_name(first->type), first_shape, first->origin->file.path,
        type_equal(layer.type, first->type)
            ? "declare the input ragged=\"yes\", or give each file a run of its own with 'cldag batch'"
            : "declare the input's type, so that every file is converted to it");
}

bool reader_read_span(Reader *reader, int axis, Span span, void *into, GError **error)
{
    if (!reader->paths)
        return fitted_read(&reader->first, axis, span, into, error);
    Span files = axis == 0 ? span : (Span){0, reader->shape.dims[0]};
    Shape each = reader->first.shape;
    if (axis > 0)
        each.dims[axis - 1] = span.hi - span.lo;
    size_t bytes = (size_t)shape_count(&each) * type_size(reader->first.type);
    for (int64_t i = files.lo; i < files.hi; i++)
        if (!read_layer(reader, i, axis > 0 ? axis - 1 : WHOLE_ARRAY, span,
                        (char *)into + (size_t)(i - files.lo) * bytes, error))
            return false;
    return true;
}

bool reader_read(Reader *reader, void *into, GError **error)
{
    return reader_read_span(reader, WHOLE_ARRAY, (Span){0}, into, error);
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
