#include "io/fitted.h"

#include "io/rearrange.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Conversion goes by chunks that stay in the cache. A gap below NEAR costs less to read than to skip. */
enum { CHUNK = 256 << 10, NEAR = 8 << 10 };

static bool fail_shape(const Fitted *fitted, GError **error, const char *need)
{
    g_autofree char *text = shape_text(&fitted->shape);
    return file_fail(&fitted->origin->file, error, "holds %s of shape %s, but %s",
                     type_name(fitted->origin->type), text, need);
}

static bool fit_colour(Fitted *fitted, int channels, GError **error)
{
    const Origin *origin = fitted->origin;
    Shape *shape = &fitted->shape;
    bool has_axis = origin->has_channels || (origin->format->axes == AXES_EXACT && shape->rank > 2);
    int64_t stored = has_axis ? shape->dims[shape->rank - 1] : 1;
    if (!type_is_scalar(origin->type) || shape->rank < 2 || stored < 1 || stored > 4)
        return fail_shape(fitted, error, "'channels' needs an image: h, w or h, w, c with c up to 4");
    shape->rank -= has_axis;
    if (channels > 1)
        shape->dims[shape->rank++] = channels;
    if (stored != channels) {
        fitted->from_channels = (int)stored;
        fitted->to_channels = channels;
    }
    return true;
}

/* The type that a record from a file gets when none is declared: its fields in OpenCL C's layout. */
static Type laid_out(Arena *arena, Type type)
{
    if (type.kind != TYPE_RECORD)
        return type;
    Record *record = ARENA_COPY(arena, Record, type.record, 1);
    record->fields = ARENA_COPY(arena, Field, record->fields, (size_t)record->field_count);
    for (int i = 0; i < record->field_count; i++)
        record->fields[i].type = laid_out(arena, record->fields[i].type);
    record_lay_out(record);
    type.record = record;
    return type;
}

static bool fit_type(Fitted *fitted, Type declared, GError **error)
{
    Origin *origin = fitted->origin;
    Type stored = origin->type;
    fitted->type = declared.kind == TYPE_UNKNOWN ? laid_out(origin->arena, stored) : declared;
    if (type_equal(stored, fitted->type))
        return true;
    if (type_is_scalar(stored) && declared.kind == TYPE_NUMBER && declared.lanes > 1) {
        Shape *shape = &fitted->shape;
        if (shape->rank == 0 || shape->dims[shape->rank - 1] != declared.lanes || fitted->to_channels == 1)
            return fail_shape(fitted, error,
                              arena_printf(origin->arena, "%s needs a last axis of %d", type_name(declared),
                                           declared.lanes));
        shape->rank--;
        stored.lanes = declared.lanes;
    }
    fitted->conversion = conversion_new(stored, fitted->type, &origin->file, error);
    if (!fitted->conversion)
        return false;
    if (conversion_is_copy(fitted->conversion))
        g_clear_pointer(&fitted->conversion, conversion_free);
    return true;
}

static void fit_rank(Fitted *fitted, const Declared *declared)
{
    const Origin *origin = fitted->origin;
    Shape *shape = &fitted->shape;
    int wanted = declared->has_shape ? declared->shape.rank : 0;
    bool is_single = declared->has_shape && wanted == 0 && shape_count(shape) == 1;
    bool is_one_page = origin->format->axes == AXES_PAGES && origin->shape.rank == 2 + origin->has_channels;
    if (is_one_page && wanted == shape->rank + 1) {
        *shape = shape_with_axis(shape, 0, 1);
    } else if (is_single || (origin->format->axes == AXES_TABLE && !declared->channels)) {
        for (int axis = shape->rank - 1; axis >= 0 && shape->rank > wanted; axis--)
            if (shape->dims[axis] == 1)
                *shape = shape_without_axis(shape, axis);
    }
}

bool fitted_open(Fitted *fitted, const char *path, const Declared *declared, GError **error)
{
    *fitted = (Fitted){origin_open(path, declared, error)};
    if (!fitted->origin)
        return false;
    fitted->shape = fitted->origin->shape;
    if ((declared->channels && !fit_colour(fitted, declared->channels, error)) ||
        !fit_type(fitted, declared->type, error))
        return false;
    fit_rank(fitted, declared);
    size_t bytes = 0;
    return shape_bytes(&fitted->shape, type_size(fitted->type), &bytes) ||
           fail_shape(fitted, error, "that is more than 2^62 bytes once converted");
}

void fitted_close(Fitted *fitted)
{
    g_clear_pointer(&fitted->conversion, conversion_free);
    g_clear_pointer(&fitted->origin, origin_free);
}

/* What one call reads: a block of the fitted array, and the evenly spaced runs of stored bytes that it is in.
 */
typedef struct {
    Fitted *fitted;
    int axis;
    Span span;
    Shape shape, stored_shape;
    size_t runs, first, run, stride;
} Request;

static size_t product(const Shape *shape, int from, int to)
{
    size_t count = 1;
    for (int axis = from; axis < to; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

static bool narrow(Request *request, GError **error)
{
    const Fitted *fitted = request->fitted;
    const Origin *origin = fitted->origin;
    size_t before = product(&fitted->shape, 0, request->axis);
    int64_t length = fitted->shape.dims[request->axis];
    int axis = 0, axes = origin->shape.rank - (fitted->from_channels > 1);
    while (axis < axes && (product(&origin->shape, 0, axis) != before || origin->shape.dims[axis] != length))
        axis++;
    if (axis == axes)
        return file_fail(&origin->file, error, "cannot be sliced along the axis that 'channels' converts");

    size_t after = product(&origin->shape, axis + 1, origin->shape.rank);
    size_t slice = (origin->transposed ? before : after) * type_size(origin->type);
    request->shape.dims[request->axis] = request->stored_shape.dims[axis] =
        request->span.hi - request->span.lo;
    request->runs = origin->transposed ? after : before;
    request->first = (size_t)request->span.lo * slice;
    request->run = (size_t)request->stored_shape.dims[axis] * slice;
    request->stride = (size_t)length * slice;
    return true;
}

static bool gather(const Request *request, char *into, GError **error)
{
    Origin *origin = request->fitted->origin;
    bool is_near = request->runs > 1 && request->stride - request->run < NEAR && request->stride <= CHUNK / 2;
    size_t together = is_near ? CHUNK / request->stride : 1;
    g_autofree char *chunk = is_near ? g_malloc(CHUNK) : NULL;
    for (size_t i = 0; i < request->runs; i += together) {
        size_t runs = MIN(together, request->runs - i);
        char *to = into + i * request->run;
        if (!origin_read(origin, request->first + i * request->stride,
                         (runs - 1) * request->stride + request->run, is_near ? chunk : to, error))
            return false;
        if (is_near)
            rearrange_strided(chunk, request->stride, to, request->run, request->run, runs);
    }
    return true;
}

static bool gather_row_major(const Request *request, void *into, GError **error)
{
    const Origin *origin = request->fitted->origin;
    if (!origin->transposed)
        return gather(request, into, error);
    g_autofree void *stored = pages_new(request->runs * request->run, error);
    if (!stored || !gather(request, stored, error))
        return false;
    rearrange_order(&request->stored_shape, type_size(origin->type), stored, into);
    return true;
}

static bool fail_misfit(const Request *request, const Misfit *misfit, size_t element, GError **error)
{
    g_autoptr(GString) place = g_string_new(NULL);
    for (int axis = 0; axis < request->shape.rank; axis++) {
        size_t index = element / product(&request->shape, axis + 1, request->shape.rank) %
                       (size_t)request->shape.dims[axis];
        g_string_append_printf(place, "%s%" PRId64, axis ? ", " : "",
                               (int64_t)index + (axis == request->axis ? request->span.lo : 0));
    }
    char text[NUMBER_TEXT_SIZE];
    return file_fail(&request->fitted->origin->file, error,
                     "element [%s]%s%s is %s, which %s cannot hold exactly\n"
                     "declare a type that can, such as %s, and round or clamp it in a <map>",
                     place->str, misfit->field ? "." : "", misfit->field ? misfit->field : "",
                     number_text(misfit->value, misfit->from, text), scalar_name(misfit->to),
                     scalar_name(misfit->from));
}

/* Converts stored bytes a chunk at a time: from `stored`, or if that is NULL, from the request's only run. */
static bool convert(const Request *request, const char *stored, char *into, GError **error)
{
    const Fitted *fitted = request->fitted;
    Origin *origin = fitted->origin;
    /* A unit is a pixel if the colour changes, and otherwise an element. */
    size_t unit = fitted->from_channels ? (size_t)fitted->from_channels * type_size(origin->type)
                                        : conversion_from_size(fitted->conversion);
    size_t units = request->runs * request->run / unit, together = MIN(MAX(CHUNK / unit, 1), units);
    size_t per_unit = (size_t)shape_count(&request->shape) / units;
    g_autofree char *chunk = stored ? NULL : g_malloc(together * unit);
    g_autofree char *coloured =
        fitted->from_channels && fitted->conversion ? g_malloc(together * unit * 4) : NULL;
    for (size_t i = 0; i < units; i += together) {
        size_t count = MIN(together, units - i);
        if (!stored && !origin_read(origin, request->first + i * unit, count * unit, chunk, error))
            return false;
        const char *from = stored ? stored + i * unit : chunk;
        char *to = into + i * per_unit * type_size(fitted->type);
        if (fitted->from_channels)
            rearrange_colour(origin->type.scalar, from, fitted->from_channels, coloured ? coloured : to,
                             fitted->to_channels, count);
        Misfit misfit;
        if (fitted->conversion &&
            !conversion_run(fitted->conversion, coloured ? coloured : from, to, count * per_unit, &misfit))
            return fail_misfit(request, &misfit, i * per_unit + misfit.element, error);
    }
    return true;
}

bool fitted_read(Fitted *fitted, int axis, Span span, void *into, GError **error)
{
    Origin *origin = fitted->origin;
    if (shape_count(&fitted->shape) == 0 || (axis != WHOLE_ARRAY && span.lo == span.hi))
        return true;
    Request request = {
        fitted, axis, span, fitted->shape, origin->shape, .runs = 1, .run = origin_bytes(origin)};
    if (axis != WHOLE_ARRAY && span.hi - span.lo < fitted->shape.dims[axis] && !narrow(&request, error))
        return false;
    if (!fitted->conversion && !fitted->from_channels)
        return gather_row_major(&request, into, error);
    if (request.runs == 1 && !origin->transposed)
        return convert(&request, NULL, into, error);
    g_autofree void *stored = pages_new(request.runs * request.run, error);
    return stored && gather_row_major(&request, stored, error) && convert(&request, stored, into, error);
}
