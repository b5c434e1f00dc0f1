/* Reading a box of a fitted file: it is cut into pieces, which the cores read and convert side by side. */
#include "io/fitted.h"
#include "io/parallel.h"
#include "io/rearrange.h"

#include <inttypes.h>
#include <string.h>

/* A piece that is converted stays in the cache. */
enum { PLAIN_PIECE = 2 << 20, CONVERTED_PIECE = 256 << 10 };

/* A unit is what is converted as one: a pixel if the colour changes, and otherwise an element. */
typedef struct {
    const Fitted *fitted;
    Transfer transfer; /* of the units, if they are converted, and otherwise of the stored elements */
    Tiles pieces;
    bool converts;
    int unit_axis;         /* the stored axis that runs through a unit, or NO_SOURCE */
    Indices unit_indices;  /* in the order of the unit's elements, so the step may be negative */
    int64_t unit_elements; /* once it is converted */
    Indices kept;          /* of those */
} Request;

static bool fail_misfit(const Request *request, const Transfer *piece, const Misfit *misfit, GError **error)
{
    const Fitted *fitted = request->fitted;
    const Selection *selection = &fitted->selection;
    int64_t stored[MAX_RANK], rest = (int64_t)misfit->element / request->unit_elements;
    for (int axis = piece->rank - 1; axis >= 0; rest /= piece->axes[axis--].count)
        stored[axis] = piece->axes[axis].start + rest % piece->axes[axis].count * piece->axes[axis].step;
    g_autoptr(GString) place = g_string_new(NULL);
    for (int axis = 0; axis < fitted->shape.rank; axis++) {
        int source = axis < fitted->shared_axes ? selection->source[axis] : NO_SOURCE;
        int64_t index = source != NO_SOURCE
                            ? (stored[source] - selection->first[source]) / selection->step[axis]
                        : axis < fitted->shared_axes ? 0
                                                     : (int64_t)misfit->element % request->unit_elements;
        g_string_append_printf(place, "%s%" PRId64, axis ? ", " : "", index);
    }
    char text[NUMBER_TEXT_SIZE];
    return file_fail(&fitted->origin->file, error,
                     "element [%s]%s%s is %s, which %s cannot hold exactly\n"
                     "declare a type that can, such as %s, and round or clamp it in a <map>",
                     place->str, misfit->field ? "." : "", misfit->field ? misfit->field : "",
                     number_text(misfit->value, misfit->from, text), scalar_name(misfit->to),
                     scalar_name(misfit->from));
}

static Shape shape_of(const Transfer *transfer)
{
    Shape shape = {transfer->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = transfer->axes[axis].count;
    return shape;
}

/* Reads the stored elements of the piece's units, one unit after another. */
static bool read_units(const Request *request, const Transfer *piece, char *into, GError **error)
{
    const Origin *origin = request->fitted->origin;
    int64_t size = (int64_t)type_size(origin->type);
    Indices unit = request->unit_indices;
    Shape shape = shape_of(piece);
    Transfer stored = *piece;
    stored.data = into;
    dense_strides(&shape, (size_t)(size * unit.count), stored.strides);
    if (request->unit_axis != NO_SOURCE) {
        int64_t back = unit.step < 0 ? unit.count - 1 : 0;
        stored.axes[request->unit_axis] =
            (Indices){unit.start + back * unit.step, unit.count, ABS(unit.step)};
        stored.strides[request->unit_axis] = back ? -size : size;
        stored.data += back * size;
    }
    return origin_read(origin, &stored, error);
}

static bool convert_units(const Request *request, const Transfer *piece, const char *stored, char *into,
                          GError **error)
{
    const Fitted *fitted = request->fitted;
    Type type = fitted->origin->type;
    size_t units = (size_t)transfer_count(piece);
    g_autofree char *coloured = NULL;
    if (fitted->from_channels) {
        size_t bytes = units * (size_t)fitted->to_channels * type_size(type);
        if (fitted->conversion && !(coloured = scratch_new(bytes, error)))
            return false;
        rearrange_colour(type.scalar, stored, fitted->from_channels, coloured ? coloured : into,
                         fitted->to_channels, units);
    }
    Misfit misfit;
    return !fitted->conversion ||
           conversion_run(fitted->conversion, coloured ? coloured : stored, into,
                          units * (size_t)request->unit_elements, &misfit) ||
           fail_misfit(request, piece, &misfit, error);
}

static bool read_converted(const Request *request, const Transfer *piece, GError **error)
{
    const Fitted *fitted = request->fitted;
    size_t units = (size_t)transfer_count(piece), size = type_size(fitted->type);
    Shape shape = shape_of(piece);
    int64_t strides[MAX_RANK];
    dense_strides(&shape, size * (size_t)request->unit_elements, strides);
    bool is_dense = request->kept.count == request->unit_elements;
    for (int axis = 0; axis < shape.rank; axis++)
        is_dense &= shape.dims[axis] == 1 || strides[axis] == piece->strides[axis];
    if (is_dense && !fitted->conversion && !fitted->from_channels)
        return read_units(request, piece, piece->data, error);

    size_t stored_bytes = units * (size_t)request->unit_indices.count * type_size(fitted->origin->type);
    g_autofree char *stored = scratch_new(stored_bytes, error);
    if (!stored || !read_units(request, piece, stored, error))
        return false;
    if (is_dense)
        return convert_units(request, piece, stored, piece->data, error);
    g_autofree char *converted = fitted->conversion || fitted->from_channels
                                     ? scratch_new(units * (size_t)request->unit_elements * size, error)
                                     : g_steal_pointer(&stored);
    if (!converted || (stored && !convert_units(request, piece, stored, converted, error)))
        return false;
    for (int64_t i = 0; i < request->kept.count; i++)
        rearrange_block(&shape, size,
                        converted + (size_t)(request->kept.start + i * request->kept.step) * size, strides,
                        piece->data + (size_t)i * size, piece->strides);
    return true;
}

static bool read_piece(void *data, int64_t index, GError **error)
{
    const Request *request = data;
    Span box[MAX_RANK];
    Transfer piece;
    tiles_box(&request->pieces, index, box);
    if (!transfer_clip(&request->transfer, box, &piece))
        return true;
    return request->converts ? read_converted(request, &piece, error)
                             : origin_read(request->fitted->origin, &piece, error);
}

bool fitted_read(const Fitted *fitted, const Indices *box, void *into, GError **error)
{
    const Origin *origin = fitted->origin;
    Selection selection = fitted->selection;
    int shared = fitted->shared_axes;
    for (int axis = 0; axis < fitted->shape.rank; axis++) {
        if (box[axis].count == 0)
            return true;
        if (axis < shared)
            selection_narrow(&selection, axis, box[axis].start, box[axis].count, box[axis].step);
    }
    Request request = {fitted, .unit_axis = NO_SOURCE, .unit_indices = {0, 1, 1}, 1, {0, 1, 1}};
    request.converts = fitted->conversion || fitted->from_channels || shared < selection.shape.rank;
    if (shared < selection.shape.rank) {
        request.unit_axis = selection.source[shared];
        request.unit_indices = (Indices){selection.first[request.unit_axis], selection.shape.dims[shared],
                                         selection.step[shared]};
        selection_drop_axis(&selection, shared);
    }
    if (shared < fitted->shape.rank) {
        request.unit_elements = fitted->shape.dims[shared];
        request.kept = box[shared];
    }
    size_t unit = type_size(fitted->type) * (size_t)request.kept.count;
    request.transfer = transfer_new(&selection, origin->shape.rank, into, unit);
    unit = MAX(unit, type_size(origin->type) * (size_t)request.unit_indices.count);
    size_t piece = request.converts || origin->swapped ? CONVERTED_PIECE : PLAIN_PIECE;
    request.pieces = origin->is_chunked ? tiles_aligned(&request.transfer, &origin->chunk)
                                        : tiles_of_size(&request.transfer, (int64_t)(piece / unit));
    /* Decoding costs several times what copying does. */
    size_t work = origin->is_chunked ? 4 * (size_t)request.pieces.count * (size_t)shape_count(&origin->chunk)
                                     : (size_t)transfer_count(&request.transfer);
    return parallel_for(request.pieces.count, work * unit, read_piece, &request, error);
}
