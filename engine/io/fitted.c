#include "io/fitted.h"

#include <string.h>

static bool fail_shape(const Fitted *fitted, GError **error, const char *need)
{
    g_autofree char *text = shape_text(&fitted->shape);
    return file_fail(&fitted->origin->file, error, "holds %s of shape %s, but %s",
                     type_name(fitted->origin->type), text, need);
}

/* The stored axis of an image's colour, or NO_SOURCE. */
static int colour_axis(const Origin *origin)
{
    return origin->has_planes     ? origin->shape.rank - 3
           : origin->has_channels ? origin->shape.rank - 1
                                  : NO_SOURCE;
}

static void flip(Selection *selection, int axis)
{
    int64_t length = selection->shape.dims[axis];
    selection_narrow(selection, axis, length - 1, length, -1);
}

/* Exif's orientations 2 to 4 mirror the picture, and 5 to 8 exchange its axes first. */
static void turn_upright(Selection *selection, int y, int orientation)
{
    if (orientation >= 5)
        selection_move_axis(selection, y, y + 1);
    if (orientation % 4 == 2 || orientation % 4 == 3)
        flip(selection, y + 1);
    if (orientation % 4 == 3 || orientation % 4 == 0)
        flip(selection, y);
}

/* The array as the file's writer means it, and then the slice of it. */
static bool select_elements(Fitted *fitted, const char *name, GError **error)
{
    Origin *origin = fitted->origin;
    Selection *selection = &fitted->selection;
    int rank = origin->shape.rank, orientation = origin->calibration.orientation;
    *selection = selection_of_all(&origin->shape);
    for (int axis = 0; origin->transposed && axis < rank; axis++)
        selection_move_axis(selection, rank - 1, axis);
    bool moves_planes = origin->has_planes && origin_wants_channels(origin, origin->shape.dims[rank - 3]);
    if (moves_planes)
        selection_move_axis(selection, rank - 3, rank - 1);
    if (orientation && (origin->must_turn || origin_wants_picture(origin))) {
        int y = rank - 2 - (origin->has_channels || moves_planes);
        turn_upright(selection, y, orientation);
        origin->calibration.orientation = 0;
        AxisScale *rows = &origin->calibration.axes[selection->source[y]];
        AxisScale *columns = &origin->calibration.axes[selection->source[y + 1]];
        if (*rows->name) {
            g_strlcpy(rows->name, "Y", LABEL_SIZE);
            g_strlcpy(columns->name, "X", LABEL_SIZE);
        }
    }
    return !origin->slice || selection_slice(selection, origin->slice, name, error);
}

bool fitted_ends_in_colour(const Fitted *fitted)
{
    const Selection *selection = &fitted->selection;
    int colour = colour_axis(fitted->origin);
    return colour != NO_SOURCE && selection->shape.rank > 0 &&
           selection->source[selection->shape.rank - 1] == colour;
}

static bool fit_colour(Fitted *fitted, int channels, GError **error)
{
    const Origin *origin = fitted->origin;
    Shape *shape = &fitted->shape;
    bool has_axis = fitted_ends_in_colour(fitted) || (origin->format->axes == AXES_EXACT && shape->rank > 2);
    int64_t stored = has_axis ? shape->dims[shape->rank - 1] : 1;
    if (!type_is_scalar(origin->type) || shape->rank < 2 || stored < 1 || stored > 4 ||
        shape->rank - has_axis == MAX_RANK)
        return fail_shape(fitted, error, "'channels' needs an image: h, w or h, w, c with c up to 4");
    if (stored != channels) {
        fitted->from_channels = (int)stored;
        fitted->to_channels = channels;
        fitted->shared_axes -= has_axis;
    } else if (has_axis && channels == 1) {
        selection_drop_axis(&fitted->selection, --fitted->shared_axes);
    }
    shape->rank -= has_axis;
    if (channels > 1)
        shape->dims[shape->rank++] = channels;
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
        fitted->shared_axes = --shape->rank;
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
    bool is_one_page = origin->format->axes == AXES_PAGES &&
                       fitted->selection.shape.rank == 2 + fitted_ends_in_colour(fitted);
    if (is_one_page && wanted == shape->rank + 1) {
        *shape = shape_with_axis(shape, 0, 1);
        selection_add_axis(&fitted->selection);
        fitted->shared_axes++;
    } else if (is_single || (origin->format->axes == AXES_TABLE && !declared->channels)) {
        for (int axis = fitted->shared_axes - 1; axis >= 0 && shape->rank > wanted; axis--) {
            if (shape->dims[axis] == 1) {
                *shape = shape_without_axis(shape, axis);
                selection_drop_axis(&fitted->selection, axis);
                fitted->shared_axes--;
            }
        }
    }
}

static void fit_calibration(Fitted *fitted)
{
    const Selection *selection = &fitted->selection;
    const Origin *origin = fitted->origin;
    Calibration *calibration = &fitted->calibration;
    *calibration = origin->calibration;
    calibration->rank = shape_with_lanes(&fitted->shape, fitted->type).rank;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        AxisScale *scale = &calibration->axes[axis];
        int kept = fitted->from_channels ? fitted->shared_axes : selection->shape.rank;
        int source = axis < kept ? selection->source[axis] : NO_SOURCE;
        *scale = source == NO_SOURCE ? (AxisScale){0} : origin->calibration.axes[source];
        scale->source = source;
        if (source == NO_SOURCE)
            continue;
        scale->first = selection->first[source];
        scale->stride = selection->step[axis];
        scale->position += (double)scale->first * scale->step;
        scale->step *= (double)ABS(scale->stride);
    }
}

bool fitted_open(Fitted *fitted, const char *path, const Declared *declared, GError **error)
{
    *fitted = (Fitted){origin_open(path, declared, error)};
    Origin *origin = fitted->origin;
    if (!origin || !select_elements(fitted, path, error))
        return false;
    fitted->shape = fitted->selection.shape;
    fitted->shared_axes = fitted->shape.rank;
    if ((declared->channels && !fit_colour(fitted, declared->channels, error)) ||
        !fit_type(fitted, declared->type, error))
        return false;
    fit_rank(fitted, declared);
    fit_calibration(fitted);
    if (shape_count(&fitted->selection.shape) > 0)
        origin->wanted = transfer_new(&fitted->selection, origin->shape.rank, origin, 0);
    size_t bytes = 0;
    return shape_bytes(&fitted->shape, type_size(fitted->type), &bytes) ||
           fail_shape(fitted, error, "that is more than 2^62 bytes once converted");
}

void fitted_close(Fitted *fitted)
{
    g_clear_pointer(&fitted->conversion, conversion_free);
    g_clear_pointer(&fitted->origin, origin_free);
}

Shape fitted_chunk(const Fitted *fitted)
{
    const Origin *origin = fitted->origin;
    Shape chunk = fitted->shape;
    for (int axis = 0; axis < fitted->shared_axes; axis++) {
        int source = fitted->selection.source[axis];
        int64_t side = origin->is_chunked && source != NO_SOURCE ? origin->chunk.dims[source] : 1;
        chunk.dims[axis] = MAX(MIN(side / ABS(fitted->selection.step[axis]), chunk.dims[axis]), 1);
    }
    return chunk;
}
