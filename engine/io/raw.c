/* An array's bytes and nothing else, so the graph must declare their type and shape. */
#include "io/format.h"

#include <inttypes.h>

static bool fail_undeclared(const Source *source, GError **error)
{
    return fail(
        error, ERROR_USAGE,
        "%s: a .raw file does not say what it holds\n"
        "declare the input's type and shape, and give a value to all of its dimensions but one (w=512)",
        source->file.path);
}

static bool raw_open(Source *source, GError **error)
{
    const Declared *declared = &source->declared;
    if (declared->type.kind == TYPE_UNKNOWN)
        return fail_undeclared(source, error);
    Shape *shape = &source->shape;
    *shape = declared->has_shape ? declared->shape : (Shape){1, {ANY_LENGTH}};
    source->type = declared->type;
    if (source->type.kind == TYPE_NUMBER && source->type.lanes > 1 && shape->rank < MAX_RANK) {
        *shape = shape_with_axis(shape, shape->rank, source->type.lanes);
        source->type.lanes = 1;
    }

    int64_t *unknown = NULL;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != ANY_LENGTH)
            continue;
        if (unknown)
            return fail_undeclared(source, error);
        unknown = &shape->dims[axis];
        *unknown = 1;
    }
    size_t bytes = 0;
    if (!shape_bytes(shape, type_size(source->type), &bytes))
        return file_fail(&source->file, error, "the declared shape is too large");
    if (unknown)
        *unknown = source->file_size / (int64_t)MAX(bytes, 1);
    return (int64_t)source_bytes(source) == source->file_size ||
           file_fail(&source->file, error,
                     "has %" PRId64 " bytes, but the declared type and shape need %s%zu", source->file_size,
                     unknown ? "a multiple of " : "", bytes);
}

const Format raw_format = {.extensions = {".raw"}, .open = raw_open, .read = flat_read};
