/* An array's bytes and nothing else, so the graph must declare their type and shape. */
#include "io/format.h"

#include <inttypes.h>

static bool fail_undeclared(const Origin *origin, GError **error)
{
    return fail(
        error, ERROR_USAGE,
        "%s: a .raw file does not say what it holds\n"
        "declare the input's type and shape, and give a value to all of its dimensions but one (w=512)",
        origin->file.path);
}

static bool raw_open(Origin *origin, GError **error)
{
    const Declared *declared = &origin->declared;
    if (declared->type.kind == TYPE_UNKNOWN)
        return fail_undeclared(origin, error);
    Shape *shape = &origin->shape;
    *shape = declared->has_shape ? declared->shape : (Shape){1, {ANY_LENGTH}};
    origin->type = declared->type;
    if (origin->type.kind == TYPE_NUMBER && origin->type.lanes > 1 && shape->rank < MAX_RANK) {
        *shape = shape_with_axis(shape, shape->rank, origin->type.lanes);
        origin->type.lanes = 1;
    }

    int64_t *unknown = NULL;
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
        *unknown = origin->file_size / (int64_t)MAX(bytes, 1);
    return (int64_t)origin_bytes(origin) == origin->file_size ||
           file_fail(&origin->file, error,
                     "has %" PRId64 " bytes, but the declared type and shape need %s%zu", origin->file_size,
                     unknown ? "a multiple of " : "", bytes);
}

const Format raw_format = {.extensions = {".raw"}, .open = raw_open, .read = flat_read};
