/* An array's bytes and nothing else, so the graph must declare their shape, and in a .raw file their type. */
#include "io/format.h"

#include <inttypes.h>
#include <string.h>

static bool fail_undeclared(const Origin *origin, GError **error)
{
    return fail(
        error, ERROR_USAGE,
        "%s: a .raw file does not say what it holds\n"
        "declare the input's type and shape, and give a value to all of its dimensions but one (w=512)",
        origin->file.path);
}

/* A slice such as [64:] counts the file's elements, whatever shape they are to have, and so skips a header.
 * Where the graph leaves the first axis open, one with an end, such as [10:20], picks from that axis. */
static bool skip_header(Origin *origin, int64_t *bytes, GError **error)
{
    const char *slice = origin->slice;
    bool is_open = origin->shape.rank > 0 && origin->shape.dims[0] == ANY_LENGTH;
    if (!slice || !g_regex_match_simple(is_open ? "^ *\\d* *: *(-\\d+)? *$" : "^[^,:]*:[^,:]*$", slice, 0, 0))
        return true;
    int64_t size = (int64_t)type_size(origin->type);
    Selection elements = selection_of_all(&(Shape){1, {*bytes / size}});
    if (!selection_slice(&elements, slice, origin->file.path, error))
        return false;
    bool reaches_end = elements.first[0] + elements.shape.dims[0] == *bytes / size;
    origin->start = elements.first[0] * size;
    *bytes = reaches_end ? *bytes - origin->start : elements.shape.dims[0] * size;
    origin->slice = NULL;
    return true;
}

static bool open_as(Origin *origin, Type type, GError **error)
{
    const Declared *declared = &origin->declared;
    if (type.kind == TYPE_UNKNOWN)
        return fail_undeclared(origin, error);
    Shape *shape = &origin->shape;
    *shape = declared->has_shape ? declared->shape : (Shape){1, {ANY_LENGTH}};
    origin->type = type;
    if (origin->type.kind == TYPE_NUMBER && origin->type.lanes > 1 && shape->rank < MAX_RANK) {
        *shape = shape_with_axis(shape, shape->rank, origin->type.lanes);
        origin->type.lanes = 1;
    }

    int64_t held = origin->file_size, *unknown = NULL;
    if (!skip_header(origin, &held, error))
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != ANY_LENGTH)
            continue;
        if (unknown)
            return fail_undeclared(origin, error);
        unknown = &shape->dims[axis];
        *unknown = 1;
    }
    size_t bytes = 0;
    if (!shape_bytes(shape, type_size(origin->type), &bytes))
        return file_fail(&origin->file, error, "the declared shape is too large");
    if (unknown)
        *unknown = held / (int64_t)MAX(bytes, 1);
    return (int64_t)origin_bytes(origin) == held ||
           file_fail(&origin->file, error,
                     "has %" PRId64 " bytes%s, but the declared type and shape need %s%zu", held,
                     held < origin->file_size ? " in the slice" : "", unknown ? "a multiple of " : "", bytes);
}

static bool raw_open(Origin *origin, GError **error)
{
    return open_as(origin, origin->declared.type, error);
}

static bool cf32_open(Origin *origin, GError **error)
{
    return open_as(origin, type_parse("cfloat"), error);
}

static char *cf32_refuse(const Origin *array)
{
    if (type_equal(array->type, type_parse("cfloat")))
        return NULL;
    return g_strdup_printf("a .cf32 file holds cfloat, not %s\n"
                           "declare the output with type=\"cfloat\", or write a .raw or .npy file",
                           type_name(array->type));
}

const Format raw_format = {
    .extensions = {".raw"},
    .name = "raw",
    .may_be_empty = true,
    .open = raw_open,
    .read = flat_read,
};

const Format cf32_format = {
    .extensions = {".cf32"},
    .name = "raw",
    .may_be_empty = true,
    .open = cf32_open,
    .read = flat_read,
    .refuse = cf32_refuse,
};
