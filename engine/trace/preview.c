#include "trace/preview.h"

#include "base/number.h"
#include "base/order.h"
#include "io/print.h"

#include <inttypes.h>
#include <math.h>
#include <png.h>

enum {
    MOST_IN_WORDS = 12,   /* numbers */
    MOST_TABLE_ROWS = 12, /* that are shown of a list of records */
    FEWEST_IN_PLOT = 16,  /* rows, for a few columns to be curves rather than a picture */
    CLIPPED_SHARE = 200,  /* one pixel in so many is beyond each end of the scale */
    OVERSAMPLING = 4,     /* elements read from a file for each pixel's side */
};

/* What is shown: the middle slice of all but the last axes, as rows, columns and channels. */
typedef struct {
    int first_axis; /* those before it are cut */
    int64_t rows, columns, channels;
    bool is_plot;
} View;

static int lanes_of(Type type)
{
    return type.kind == TYPE_NUMBER ? type.lanes : 1;
}

static View view_of(Type type, const Shape *shape)
{
    View view = {shape->rank, 1, 1, lanes_of(type)};
    const int64_t *dims = shape->dims;
    int axis = shape->rank;
    if (view.channels == 1 && axis >= 2 && dims[axis - 1] <= MOST_SERIES &&
        (axis > 2 || dims[0] >= FEWEST_IN_PLOT))
        view.channels = dims[--axis];
    if (axis > 0)
        view.columns = dims[--axis];
    if (axis > 0)
        view.rows = dims[--axis];
    view.first_axis = axis;
    view.is_plot = view.rows == 1 || view.columns == 1;
    return view;
}

/* Counts through the lanes of vectors too. */
static double value_at(const Array *array, int64_t index)
{
    Type type = array->type;
    int lanes = lanes_of(type);
    size_t size = scalar_size(type.scalar);
    const char *at =
        (const char *)array->data +
        (type_is_scalar(type) ? (size_t)index * size
                              : (size_t)(index / lanes) * type_size(type) + (size_t)(index % lanes) * size);
    double value = number_as_double(number_load(type.scalar, at));
    return type.kind == TYPE_COMPLEX ? hypot(value, number_as_double(number_load(type.scalar, at + size)))
                                     : value;
}

static void find_range(Preview *preview, const Array *array)
{
    for (int64_t i = shape_count(&array->shape) * lanes_of(array->type); i-- > 0;) {
        double value = value_at(array, i);
        if (isfinite(value)) {
            preview->least = MIN(preview->least, value);
            preview->most = MAX(preview->most, value);
        } else {
            ++*(isnan(value) ? &preview->nans : &preview->infinities);
        }
    }
}

/* The part of `length` elements that makes point `index` of `count`. */
static Span share_of(int64_t length, int64_t index, int64_t count)
{
    return (Span){length * index / count, length * (index + 1) / count};
}

static void make_plot(Preview *preview, const Array *slice, const View *view, int side)
{
    int64_t length = view->rows * view->columns, points = MIN(length, side);
    preview->channels = (int)MIN(view->channels, MOST_SERIES);
    preview->series = g_array_new(false, false, sizeof(double));
    for (int64_t point = 0; point < points; point++) {
        Span span = share_of(length, point, points);
        for (int channel = 0; channel < preview->channels; channel++) {
            double ends[] = {NAN, NAN};
            for (int64_t i = span.lo; i < span.hi; i++) {
                double value = value_at(slice, i * view->channels + channel);
                ends[0] = isfinite(value) ? fmin(ends[0], value) : ends[0];
                ends[1] = isfinite(value) ? fmax(ends[1], value) : ends[1];
            }
            g_array_append_vals(preview->series, ends, 2);
        }
    }
}

/* One NaN makes the mean NaN, so that it stays visible however far the picture shrinks. */
static double block_mean(const Array *slice, const View *view, Span rows, Span columns, int channel)
{
    double sum = 0;
    for (int64_t y = rows.lo; y < rows.hi; y++)
        for (int64_t x = columns.lo; x < columns.hi; x++)
            sum += value_at(slice, (y * view->columns + x) * view->channels + channel);
    return sum / (double)((rows.hi - rows.lo) * (columns.hi - columns.lo));
}

/* Colour in bytes is shown as it is. Otherwise a few hot pixels must not make the rest black. */
static void choose_scale(Preview *preview, Type type, const double *values, size_t count)
{
    g_autoptr(GArray) finite = g_array_new(false, false, sizeof(double));
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            g_array_append_val(finite, values[i]);
    preview->white = UINT8_MAX;
    if (finite->len == 0 || (type.scalar == SCALAR_UCHAR && preview->channels == 3))
        return;
    g_array_sort(finite, compare_doubles);
    const double *sorted = &g_array_index(finite, double, 0);
    guint last = finite->len - 1, clipped = finite->len / CLIPPED_SHARE;
    clipped = sorted[clipped] < sorted[last - clipped] ? clipped : 0;
    preview->black = sorted[clipped];
    preview->white = sorted[last - clipped];
}

static GBytes *encode(const Preview *preview, const double *values, int64_t height, int64_t width)
{
    static const uint8_t magenta[] = {255, 0, 255};
    bool is_coloured = preview->channels == 3 || preview->nans > 0;
    int samples = is_coloured ? 3 : 1;
    double gain = preview->white > preview->black ? UINT8_MAX / (preview->white - preview->black) : 0;
    g_autofree uint8_t *pixels = g_new(uint8_t, (size_t)(height * width * samples));
    for (int64_t i = 0; i < height * width; i++) {
        const double *pixel = values + i * preview->channels;
        bool is_nan = false;
        for (int channel = 0; channel < preview->channels; channel++)
            is_nan |= isnan(pixel[channel]);
        for (int sample = 0; sample < samples; sample++) {
            double level = (pixel[sample % preview->channels] - preview->black) * gain;
            pixels[i * samples + sample] =
                is_nan ? magenta[sample] : (uint8_t)lrint(fmin(fmax(level, 0), UINT8_MAX));
        }
    }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = is_coloured ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree void *file = g_malloc(size);
    return png_image_write_to_memory(&image, file, &size, false, pixels, 0, NULL) ? g_bytes_new(file, size)
                                                                                  : NULL;
}

/* A very thin picture is stretched, so that something of it is seen. */
static int64_t shrunk(int64_t length, int64_t longest, int side)
{
    return MIN(length, MAX(length * side / longest, side / 3));
}

static void make_picture(Preview *preview, const Array *slice, const View *view, int side)
{
    int64_t longest = MAX(view->rows, view->columns);
    int64_t height = shrunk(view->rows, longest, side), width = shrunk(view->columns, longest, side);
    preview->channels = view->channels >= 3 ? 3 : 1;
    size_t count = (size_t)(height * width * preview->channels);
    g_autofree double *values = g_new0(double, count);
    double *value = values;
    for (int64_t y = 0; y < height; y++)
        for (int64_t x = 0; x < width; x++)
            for (int channel = 0; channel < preview->channels; channel++)
                *value++ = block_mean(slice, view, share_of(view->rows, y, height),
                                      share_of(view->columns, x, width), channel);
    choose_scale(preview, slice->type, values, count);
    preview->png = encode(preview, values, height, width);
}

static void describe(Preview *preview, Type type, const Shape *shape)
{
    g_autofree char *lengths = shape_text(shape);
    g_free(preview->form);
    preview->form = g_strconcat(type_name(type), shape->rank ? " " : NULL, lengths, NULL);
    View view = view_of(type, shape);
    if (preview->text || view.first_axis == 0)
        return;
    GString *part = g_string_new("[");
    for (int axis = 0; axis < view.first_axis; axis++)
        g_string_append_printf(part, "%" PRId64 ", ", shape->dims[axis] / 2);
    g_free(preview->part);
    preview->part = g_string_free(g_string_append(part, ":, :]"), false);
}

static char *first_values(const Array *array)
{
    Array head = *array;
    if (head.shape.rank > 0)
        head.shape.dims[0] = MIN(head.shape.dims[0], MOST_TABLE_ROWS);
    if (array->type.kind != TYPE_RECORD)
        return array_text(&head);
    GString *text = g_string_new(NULL);
    const Record *record = array->type.record;
    for (const Field *field = record->fields; field < record->fields + record->field_count; field++) {
        g_string_append(text, field->name);
        for (int cell = field->count * (field->type.kind == TYPE_COMPLEX ? 1 : type_part_count(field->type));
             cell > 0; cell--)
            g_string_append_c(text, '\t');
    }
    for (int64_t i = 0; i < MIN(shape_count(&head.shape), MOST_TABLE_ROWS); i++)
        append_cells(g_string_append_c(text, '\n'), array->type,
                     (const char *)array->data + (size_t)i * type_size(array->type), "\t");
    return g_string_free(text, false);
}

Preview *preview_new(const Array *array, int side)
{
    Preview *preview = g_new(Preview, 1);
    *preview = (Preview){.least = INFINITY, .most = -INFINITY};
    const Shape *shape = &array->shape;
    if (array->type.kind != TYPE_RECORD && shape->rank > 0)
        find_range(preview, array);
    if (array->type.kind == TYPE_RECORD || shape_count(shape) * lanes_of(array->type) <= MOST_IN_WORDS) {
        preview->text = first_values(array);
    } else {
        View view = view_of(array->type, shape);
        int64_t start = 0;
        for (int axis = 0; axis < shape->rank; axis++)
            start = start * shape->dims[axis] + (axis < view.first_axis ? shape->dims[axis] / 2 : 0);
        Array slice = {array->type, .data = (char *)array->data + (size_t)start * type_size(array->type)};
        (view.is_plot ? make_plot : make_picture)(preview, &slice, &view, side);
    }
    describe(preview, array->type, shape);
    return preview;
}

Preview *preview_read(Reader *reader, int side)
{
    const Shape *whole = reader_shape(reader);
    View view = view_of(reader_type(reader), whole);
    int64_t most = (int64_t)side * OVERSAMPLING * (view.is_plot ? side : 1), steps[MAX_RANK];
    Span box[MAX_RANK];
    Shape shape = *whole;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t length = whole->dims[axis];
        box[axis] = axis < view.first_axis && length ? (Span){length / 2, length / 2 + 1} : (Span){0, length};
        steps[axis] = MAX((box[axis].hi - box[axis].lo) / most, 1);
        shape.dims[axis] = (box[axis].hi - box[axis].lo + steps[axis] - 1) / steps[axis];
    }
    g_autoptr(Array) sample = array_new(reader_type(reader), &shape, NULL);
    if (!sample || !reader_read_box(reader, box, steps, sample->data, NULL))
        return NULL;
    Preview *preview = preview_new(sample, side);
    preview->is_sampled = shape_count(&shape) < shape_count(whole);
    describe(preview, sample->type, whole);
    return preview;
}

void preview_free(Preview *preview)
{
    g_free(preview->form);
    g_free(preview->part);
    g_free(preview->text);
    g_clear_pointer(&preview->png, g_bytes_unref);
    g_clear_pointer(&preview->series, g_array_unref);
    g_free(preview);
}
