/* Reading arrays of unequal size, from the files of a pattern, the rows of a text or the slices of one
 * file. */
#include "io/format.h"
#include "io/pattern.h"
#include "io/read.h"
#include "io/text.h"

#include <string.h>

/* Makes the two tables from the shapes of `count` arrays, one after another in `dims`; one shape serves
 * all. */
static bool add_tables(Ragged *ragged, int64_t count, int rank, const GArray *dims, GError **error)
{
    ragged->offsets = array_new(type_of(SCALAR_LONG), &(Shape){1, {count + 1}}, error);
    ragged->shapes =
        ragged->offsets ? array_new(type_of(SCALAR_LONG), &(Shape){2, {count, rank}}, error) : NULL;
    if (!ragged->shapes)
        return false;
    int64_t *offsets = ragged->offsets->data, *shapes = ragged->shapes->data;
    offsets[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t elements = 1;
        for (int64_t at = i * rank; at < (i + 1) * rank; at++) {
            shapes[at] = g_array_index(dims, int64_t, at % dims->len);
            elements *= shapes[at];
        }
        if (__builtin_add_overflow(offsets[i], elements, &offsets[i + 1]))
            return fail(error, ERROR_DATA, "the files hold more than 2^63 elements");
    }
    return true;
}

static bool read_rows(Ragged *ragged, const char *path, const Declared *declared, GArray *dims,
                      GError **error)
{
    ragged->values = text_read_rows(path, declared->type, dims, error);
    return ragged->values && add_tables(ragged, dims->len, 1, dims, error);
}

static bool read_slices(Ragged *ragged, const char *path, const Declared *declared, GArray *dims,
                        GError **error)
{
    Declared whole = *declared;
    whole.has_shape = declared->has_shape && declared->shape.rank < MAX_RANK;
    if (whole.has_shape)
        whole.shape = shape_with_axis(&declared->shape, 0, ANY_LENGTH);
    ragged->values = array_read(path, &whole, error);
    if (!ragged->values)
        return false;
    Shape shape = ragged->values->shape;
    ragged->values->shape = (Shape){1, {shape_count(&shape)}};
    /* A file with one axis is a single row. */
    bool is_row = shape.rank < 2;
    g_array_append_vals(dims, is_row ? ragged->values->shape.dims : shape.dims + 1,
                        is_row ? 1 : (guint)shape.rank - 1);
    return add_tables(ragged, is_row ? 1 : shape.dims[0], (int)dims->len, dims, error);
}

static bool measure_files(const GPtrArray *paths, const Declared *declared, const Reader *first, GArray *dims,
                          GError **error)
{
    FOR_EACH (const char, path, paths) {
        g_autoptr(Reader) reader = reader_open(path, declared, error);
        if (!reader)
            return false;
        const Shape *shape = reader_shape(reader);
        if (shape->rank != reader_shape(first)->rank || !type_equal(reader_type(reader), reader_type(first)))
            return fail(
                error, ERROR_DATA,
                "%s: holds %s with %d axes, but %s holds %s with %d\n"
                "the arrays of a ragged input share both: declare its type, and for images its channels",
                path, type_name(reader_type(reader)), shape->rank, (char *)paths->pdata[0],
                type_name(reader_type(first)), reader_shape(first)->rank);
        g_array_append_vals(dims, shape->dims, (guint)shape->rank);
    }
    return true;
}

static bool read_files(Ragged *ragged, const char *pattern, const Declared *declared, GArray *dims,
                       GError **error)
{
    g_autoptr(GPtrArray) paths = pattern_expand(pattern, error);
    if (!paths)
        return false;
    Declared each = *declared;
    text_declare_alike(paths, 1, &each);
    g_autoptr(Reader) first = reader_open(paths->pdata[0], &each, error);
    if (!first || !measure_files(paths, &each, first, dims, error) ||
        !add_tables(ragged, paths->len, reader_shape(first)->rank, dims, error))
        return false;
    const int64_t *offsets = ragged->offsets->data;
    ragged->values = array_new(reader_type(first), &(Shape){1, {offsets[paths->len]}}, error);
    if (!ragged->values)
        return false;
    each.type = reader_type(first);
    arena_adopt(ragged->values->arena, g_steal_pointer(&first), (GDestroyNotify)reader_free);

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(Reader) reader = reader_open(paths->pdata[i], &each, error);
        if (reader && shape_count(reader_shape(reader)) != offsets[i + 1] - offsets[i])
            return fail(error, ERROR_DATA, "%s: the file changed while it was being read",
                        (char *)paths->pdata[i]);
        if (!reader ||
            !reader_read(reader, (char *)ragged->values->data + (size_t)offsets[i] * type_size(each.type),
                         error))
            return false;
    }
    return true;
}

Ragged *ragged_read(const char *path, const Declared *declared, GError **error)
{
    g_autoptr(Ragged) ragged = g_new0(Ragged, 1);
    g_autoptr(GArray) dims = g_array_new(FALSE, FALSE, sizeof(int64_t));
    Declared wanted = declared ? *declared : (Declared){0};
    bool done = path_is_pattern(path) ? read_files(ragged, path, &wanted, dims, error)
                : format_of(path, NULL) == &text_format && !*location_suffix(path)
                    ? read_rows(ragged, path, &wanted, dims, error)
                    : read_slices(ragged, path, &wanted, dims, error);
    return done ? g_steal_pointer(&ragged) : NULL;
}

void ragged_free(Ragged *ragged)
{
    if (!ragged)
        return;
    array_free(ragged->values);
    array_free(ragged->offsets);
    array_free(ragged->shapes);
    g_free(ragged);
}
