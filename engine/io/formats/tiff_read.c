/* Opening a TIFF file: which pages make the array, what its axes are, and what happens to the samples. */
#include "io/formats/tiff.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LARGEST_SPARE_TILE = 1 << 30, GDAL_NODATA = 42113 };

/* What is known while a file is being opened. */
typedef struct {
    Origin *origin;
    TiffSeries *series;
    TiffStream *stream;
    TiffNotes notes;
    int number;         /* of the series that the name picks, or -1 */
    bool ignores_notes; /* the name asks for the pages */
} Opening;

static const TiffPage *first_page(const TiffSeries *series)
{
    return &g_array_index(series->pages, TiffPage, 0);
}

static Type sample_type(const TiffPixels *pixels)
{
    unsigned bits = pixels->bits;
    bool is_whole = bits == 8 || bits == 16 || bits == 32 || bits == 64;
    switch (pixels->sample_format) {
    case SAMPLEFORMAT_IEEEFP:
        return type_parse(bits == 16 ? "half" : bits == 32 ? "float" : bits == 64 ? "double" : "");
    case SAMPLEFORMAT_COMPLEXIEEEFP: return type_parse(bits == 64 ? "cfloat" : bits == 128 ? "cdouble" : "");
    case SAMPLEFORMAT_INT: return is_whole ? type_of(scalar_integer(bits / 8, true)) : (Type){0};
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID:
        if (is_whole)
            return type_of(scalar_integer(bits / 8, false));
        return bits > 0 && bits < 16 ? type_of(bits < 8 ? SCALAR_UCHAR : SCALAR_USHORT) : (Type){0};
    default: return (Type){0};
    }
}

/* The number of axes that the graph asks for besides a page's own, or -1 if it does not say. */
static int wanted_stack_rank(const Origin *origin, bool has_samples)
{
    const Declared *declared = &origin->declared;
    int page_rank = 2 + (declared->channels ? declared->channels > 1 : has_samples);
    int rank = declared->shape.rank + (declared->type.kind == TYPE_NUMBER && declared->type.lanes > 1);
    return declared->has_shape ? MAX(rank - page_rank, 0) : -1;
}

static bool order_pages(Opening *opening, const GArray *all, GError **error)
{
    const Origin *origin = opening->origin;
    const GArray *order = opening->notes.order;
    GArray *pages = opening->series->pages = arena_array(origin->arena, sizeof(TiffPage));
    for (guint i = 0; i < order->len; i++) {
        int64_t number = g_array_index(order, int64_t, i);
        if (number < 0 || number >= all->len ||
            (i > 0 && !tiff_pixels_equal(&g_array_index(all, TiffPage, number).pixels,
                                         &first_page(opening->series)->pixels)))
            return file_fail(
                &origin->file, error,
                "the file is truncated: its description promises %u pages, but page %u is missing\n"
                "to read those that it has, name it as %s:pages",
                order->len, i, origin->file.path);
        g_array_append_val(pages, g_array_index(all, TiffPage, number));
    }
    return true;
}

static bool read_notes(Opening *opening, const TiffPage *page, GError **error)
{
    const char *description = "";
    if (!tiff_turn_to(opening->stream, page, error))
        return false;
    if (!opening->ignores_notes)
        TIFFGetField(opening->stream->tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    return tiff_read_notes(opening->origin, description, page, opening->number, &opening->notes, error);
}

static bool find_pages(Opening *opening, GError **error)
{
    const Origin *origin = opening->origin;
    TiffNotes *notes = &opening->notes;
    const GArray *all = tiff_list_pages(origin, opening->stream, error);
    const TiffPage *head = all ? &g_array_index(all, TiffPage, 0) : NULL;
    if (!all || !read_notes(opening, head, error))
        return false;
    if (notes->series_count > 0 && opening->number >= notes->series_count)
        return file_fail(&origin->file, error, "has no series %d; the first is 0", opening->number);
    /* An input of three axes gets the pages of every series, if they are alike. */
    bool wants_all = notes->series_count > 1 && opening->number < 0 &&
                     wanted_stack_rank(origin, head->pixels.samples > 1) == 1 &&
                     tiff_choose_pages(origin, all, -1, NULL);
    if (notes->order && !wants_all)
        return order_pages(opening, all, error);
    opening->series->pages =
        tiff_choose_pages(origin, all, notes->series_count ? -1 : opening->number, error);
    if (!opening->series->pages)
        return false;
    const TiffPage *first = first_page(opening->series);
    return first->directory == head->directory || notes->series_count || read_notes(opening, first, error);
}

static bool read_palette(Opening *opening, GError **error)
{
    uint16_t *colours[3];
    TiffSeries *series = opening->series;
    if (series->pixels.bits > 16 ||
        !TIFFGetField(opening->stream->tiff, TIFFTAG_COLORMAP, colours, colours + 1, colours + 2))
        return file_fail(&opening->origin->file, error, "its palette is missing");
    size_t count = (size_t)3 << series->pixels.bits;
    /* Many programs store 8-bit colours where the standard asks for 16. */
    int shift = 0;
    for (size_t i = 0; i < count; i++)
        shift = colours[i % 3][i / 3] > UINT8_MAX ? 8 : shift;
    unsigned char *palette = ARENA_NEW(opening->origin->arena, unsigned char, count);
    for (size_t i = 0; i < count; i++)
        palette[i] = (unsigned char)(colours[i % 3][i / 3] >> shift);
    series->palette = palette;
    return true;
}

static bool plan_picture(Opening *opening, GError **error)
{
    TiffSeries *series = opening->series;
    const TiffPage *page = first_page(series);
    bool is_grey = page->photometric <= PHOTOMETRIC_MINISBLACK;
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(opening->stream->tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    series->divides_by_alpha =
        extra_count == 1 && *extras == EXTRASAMPLE_ASSOCALPHA && page->pixels.planes == 1;
    series->inverts = page->photometric == PHOTOMETRIC_MINISWHITE;
    if (page->photometric == PHOTOMETRIC_PALETTE && page->pixels.samples == 1)
        return read_palette(opening, error);
    series->stretches = page->pixels.bits < 8;
    series->is_rendered |= !is_grey && page->photometric != PHOTOMETRIC_RGB &&
                           page->photometric != PHOTOMETRIC_CFA &&
                           (page->photometric != PHOTOMETRIC_YCBCR || page->compression != COMPRESSION_JPEG ||
                            page->pixels.planes > 1);
    return true;
}

static Number absent_value(TIFF *tiff)
{
    const TIFFField *field = TIFFFindField(tiff, GDAL_NODATA, TIFF_ANY);
    uint32_t count = 0;
    const char *text = NULL;
    if (field && TIFFFieldDataType(field) == TIFF_ASCII && TIFFFieldSetGetCountSize(field) == 4)
        TIFFGetField(tiff, GDAL_NODATA, &count, &text);
    else if (field && TIFFFieldDataType(field) == TIFF_ASCII && !TIFFFieldPassCount(field))
        TIFFGetField(tiff, GDAL_NODATA, &text);
    g_autofree char *ended = count ? g_strndup(text, count) : g_strdup(text ? text : "0");
    return number_float(g_ascii_strtod(ended, NULL));
}

/* Sets the type, and the shape of one page. */
static bool describe_page(Opening *opening, GError **error)
{
    Origin *origin = opening->origin;
    TiffSeries *series = opening->series;
    const TiffPage *page = first_page(series);
    const TiffPixels *pixels = &page->pixels;
    series->pixels = *pixels;
    Type type = sample_type(pixels);
    if (type.kind == TYPE_UNKNOWN)
        return file_fail(&origin->file, error, "OpenCL has no type for its samples, of %d bits in format %d",
                         pixels->bits, pixels->sample_format);
    for (const TiffPage *other = page; other < page + series->pages->len; other++) {
        series->is_rendered |= other->is_irregular;
        if (!TIFFIsCODECConfigured(other->compression))
            return file_fail(&origin->file, error,
                             "uses compression %d, which libtiff cannot decode\nsave it with Deflate or LZW",
                             other->compression);
    }
    if (!tiff_turn_to(opening->stream, page, error) ||
        (origin_wants_picture(origin) && !plan_picture(opening, error)))
        return false;
    char reason[1024] = "they are CIELAB";
    bool is_lab = page->photometric == PHOTOMETRIC_CIELAB; /* libtiff's colours for it are far off */
    if (series->is_rendered && (is_lab || !TIFFRGBAImageOK(opening->stream->tiff, reason)))
        return file_fail(&origin->file, error, "its colours cannot be turned into RGB: %s\nsave it as RGB%s",
                         reason,
                         page->is_irregular ? "" : ", or leave 'channels' out to get the stored values");
    series->absent = absent_value(opening->stream->tiff);
    series->is_swapped = origin->swapped = TIFFIsByteSwapped(opening->stream->tiff);
    series->is_signed =
        opening->notes.has_signed_values && pixels->bits == 16 && type.scalar == SCALAR_USHORT;
    bool is_rgb = series->palette || (series->is_rendered && pixels->samples > 1);
    series->planes = series->is_rendered ? 1 : pixels->planes;
    series->channels = is_rgb ? 3 : pixels->samples / pixels->planes;
    type = is_rgb || series->is_rendered ? type_of(SCALAR_UCHAR)
           : series->is_signed           ? type_of(SCALAR_SHORT)
                                         : type;
    return origin_set_image(origin, type, pixels->height, pixels->width, series->channels, error);
}

/* Where the rows of the pages are in the shape that tifffile noted, or -2 if it is not a shape of such pages.
 * It may have last axes of length 1, and a single row may lack its axis. */
static int noted_y_axis(const TiffSeries *series, const Shape *shape)
{
    const TiffPixels *pixels = &series->pixels;
    bool has_colour = series->channels > 1;
    for (int x = shape->rank - 1; x >= 0; x--) {
        int y = x - 1, later_axes = shape->rank - 1 - x;
        if (later_axes > 0 && (shape->dims[x + 1] != series->channels || (has_colour && later_axes > 1)))
            break;
        if ((later_axes > 0 || !has_colour) && shape->dims[x] == pixels->width &&
            (y < 0 ? 1 : shape->dims[y]) == pixels->height &&
            (series->planes == 1 || (y > 0 && later_axes == 0 && shape->dims[y - 1] == series->planes)))
            return y;
    }
    return -2;
}

/* Turns tifffile's shape into the axes that the pages run through. */
static bool stack_from_shape(const TiffSeries *series, const TiffNotes *notes, Shape *stack, char *letters)
{
    TiffSeries stored = *series;
    stored.planes = series->pixels.planes;
    stored.channels = series->pixels.samples / stored.planes;
    int y = noted_y_axis(&stored, &notes->shape);
    *stack = notes->shape;
    stack->rank = MAX(y - (stored.planes > 1), 0);
    g_strlcpy(letters, notes->axes, (size_t)stack->rank + 1);
    return y > -2;
}

static void squeeze(Shape *stack, char *letters)
{
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        if (stack->dims[axis] == 1) {
            memmove(letters + axis, letters + axis + 1, (size_t)(stack->rank - axis));
            *stack = shape_without_axis(stack, axis);
        }
    }
}

/* The array has the axes that it was saved with, unless the graph asks for another number of them. Sets the
 * letters of those before a page's. */
static bool describe_axes(Opening *opening, char *letters, GError **error)
{
    Origin *origin = opening->origin;
    TiffSeries *series = opening->series;
    const TiffNotes *notes = &opening->notes;
    Shape stack = notes->stack;
    g_strlcpy(letters, stack.rank ? notes->stack_axes : "", MAX_RANK + 1);
    bool has_shape = notes->shape.rank > 0 && stack_from_shape(series, notes, &stack, letters);
    if (!tiff_complete_pages(origin, series->pages, shape_count(&stack), error))
        return false;

    /* Planes that the graph does not take for colour are an axis, or are pages if it asks for three axes. */
    int64_t pages = series->pages->len;
    bool has_planes = series->planes > 1;
    int wanted = wanted_stack_rank(origin, series->channels > 1 || has_planes);
    bool merges_planes =
        has_planes && !origin_wants_channels(origin, series->planes) && wanted == 0 && pages > 1;
    bool fits_notes =
        shape_count(&stack) == pages && stack.rank + 3 <= MAX_RANK + (series->channels + has_planes == 1);
    if (fits_notes && wanted != stack.rank && (!has_shape || wanted >= 0))
        squeeze(&stack, letters);
    if (!fits_notes || merges_planes || (wanted >= 0 && wanted != stack.rank)) {
        stack = (Shape){pages > 1, {merges_planes ? pages * series->planes : pages}};
        *letters = '\0';
    }
    origin->has_planes = has_planes && !merges_planes;
    if (origin->has_planes)
        origin->shape = shape_with_axis(&origin->shape, 0, series->planes);
    for (int axis = stack.rank - 1; axis >= 0; axis--)
        origin->shape = shape_with_axis(&origin->shape, 0, stack.dims[axis]);
    series->y_axis = stack.rank + origin->has_planes;

    const Declared *declared = &origin->declared;
    if (has_shape && fits_notes && !declared->channels && !series->is_rendered &&
        (!declared->has_shape ||
         shape_with_lanes(&declared->shape, declared->type).rank == notes->shape.rank)) {
        origin->shape = notes->shape;
        series->y_axis = noted_y_axis(series, &notes->shape);
        stack_from_shape(series, notes, &stack, letters);
    }
    series->x_axis = series->y_axis + 1;
    return true;
}

/* The shortest decimal whose reciprocal is that number, as far as a float can tell. */
static double step_of(float resolution)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    double step = g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.6g", 1.0 / resolution), NULL);
    return (float)(1 / step) == resolution ? step : 1.0 / resolution;
}

static void calibrate_side(TIFF *tiff, uint32_t tag, const AxisScale *noted, const char *name,
                           AxisScale *axis)
{
    float resolution = 0;
    uint16_t code = RESUNIT_NONE;
    TIFFGetField(tiff, tag, &resolution);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_RESOLUTIONUNIT, &code);
    const char *unit = *noted->unit                 ? noted->unit
                       : code == RESUNIT_INCH       ? "inch"
                       : code == RESUNIT_CENTIMETER ? "cm"
                                                    : "";
    bool is_known = resolution > 0 && (resolution != 1 || *noted->unit || code == RESUNIT_CENTIMETER);
    axis_describe(axis, name, noted->step != 0 ? noted->step : is_known ? step_of(resolution) : 0, unit);
    axis->position = noted->position * axis->step;
}

static void calibrate(const Opening *opening, const char *letters)
{
    Origin *origin = opening->origin;
    const TiffNotes *notes = &opening->notes;
    Calibration *calibration = &origin->calibration;
    TIFF *tiff = opening->stream->tiff;
    int y = opening->series->y_axis;
    if (y < 0)
        return;
    for (int axis = 0; letters[axis]; axis++) {
        AxisScale *scale = &calibration->axes[axis];
        *scale = letters[axis] == 'Z' ? notes->z : letters[axis] == 'T' ? notes->time : *scale;
        g_strlcpy(scale->name, (char[]){letters[axis] == 'Q' ? '\0' : letters[axis], '\0'}, LABEL_SIZE);
    }
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    bool has_last_axis = y + 2 < origin->shape.rank;
    if (orientation > ORIENTATION_TOPLEFT && has_last_axis == origin->has_channels)
        calibration->orientation = orientation;
    calibrate_side(tiff, TIFFTAG_YRESOLUTION, &notes->y, "", &calibration->axes[y]);
    calibrate_side(tiff, TIFFTAG_XRESOLUTION, &notes->x, "", &calibration->axes[y + 1]);
    calibration->rank = origin->shape.rank;
    calibration->attributes = tiff_read_geography(origin->arena, tiff);
    bool is_colour = origin->has_planes && first_page(opening->series)->photometric == PHOTOMETRIC_RGB;
    if (calibration_is_empty(calibration) && !is_colour)
        return;
    g_strlcpy(calibration->axes[y].name, "Y", LABEL_SIZE);
    g_strlcpy(calibration->axes[y + 1].name, "X", LABEL_SIZE);
    if (is_colour || has_last_axis)
        g_strlcpy(calibration->axes[is_colour ? y - 1 : y + 2].name, "S", LABEL_SIZE);
}

/* A chunk is a tile, or a page if the pages are not all cut alike. */
static bool plan_chunks(Origin *origin, const TiffSeries *series, GError **error)
{
    const TiffPage *first = first_page(series);
    const TiffPixels *pixels = &series->pixels;
    size_t page_bytes = tiff_row_bytes(pixels, pixels->width) * pixels->height;
    bool is_uniform = !series->is_rendered;
    origin->is_chunked =
        series->is_rendered || series->palette || series->inverts || series->divides_by_alpha;
    for (const TiffPage *page = first; page < first + series->pages->len; page++) {
        origin->is_chunked |= !page->start;
        is_uniform &= page->tile_height == first->tile_height && page->tile_width == first->tile_width;
        if (page->start && (origin->file_size - page->start) / pixels->planes < (int64_t)page_bytes)
            return file_fail(&origin->file, error, "the file is truncated");
        if (tiff_row_bytes(pixels, page->tile_width) >
            MAX(page_bytes, LARGEST_SPARE_TILE) / page->tile_height)
            return file_fail(&origin->file, error,
                             "the file claims tiles that are far larger than its pages");
    }
    origin->chunk = origin->shape;
    for (int axis = 0; axis < series->y_axis; axis++)
        origin->chunk.dims[axis] = 1;
    if (is_uniform && series->y_axis >= 0) {
        origin->chunk.dims[series->y_axis] = first->tile_height;
        origin->chunk.dims[series->x_axis] = first->tile_width;
    }
    return true;
}

void tiff_free_stream(void *stream)
{
    tiff_stream_close(stream);
    g_free(stream);
}

bool tiff_open(Origin *origin, GError **error)
{
    TiffSeries *series = origin->state = ARENA_NEW(origin->arena, TiffSeries, 1);
    series->spare_streams = arena_adopt(origin->arena, g_async_queue_new_full(tiff_free_stream),
                                        (GDestroyNotify)g_async_queue_unref);
    Opening opening = {origin, series, g_new0(TiffStream, 1),
                       .ignores_notes = g_strcmp0(origin->part, "pages") == 0};
    g_async_queue_push(series->spare_streams, opening.stream);
    gint64 number = -1;
    if (origin->part && !opening.ignores_notes &&
        !g_ascii_string_to_signed(origin->part, 10, 0, INT32_MAX, &number, NULL))
        return fail(error, ERROR_USAGE,
                    "%s: after the colon comes the number of a series, or 'pages', not '%s'",
                    origin->file.path, origin->part);
    opening.number = (int)number;
    if (!tiff_stream_open(opening.stream, &origin->file, origin->file_size, TIFF_READING))
        return tiff_stream_fail(opening.stream, error);
    char letters[MAX_RANK + 1] = {0};
    if (!find_pages(&opening, error) || !describe_page(&opening, error) ||
        !describe_axes(&opening, letters, error))
        return false;
    calibrate(&opening, letters);
    return plan_chunks(origin, series, error);
}
