/* The pixels of all pages lie together, uncompressed, and libtiff adds the directories after them. So pages
 * can be written in any order, and read back in one call. */
#include "io/formats/tiff.h"

#include <string.h>

enum { DATA_START = 4096, DIRECTORY_ROOM = 512, NOTES_ROOM = 1 << 24, MOST_CHANNELS = 4 };

/* A short last axis is colour, unless it is known to be the columns. */
static TiffLayout layout_of(const Origin *array)
{
    const Shape *shape = &array->shape;
    const AxisScale *axes = array->calibration.axes;
    int last = shape->rank - 1;
    bool has_channels = last > 1 && shape->dims[last] <= MOST_CHANNELS && axis_letter(&axes[last]) != 'X';
    int y = last - 1 - has_channels;
    bool has_planes = !has_channels && y > 0 && axis_letter(&axes[y - 1]) == 'S' && shape->dims[y - 1] >= 3 &&
                      shape->dims[y - 1] <= MOST_CHANNELS;
    uint16_t samples = (uint16_t)(has_channels ? shape->dims[last] : has_planes ? shape->dims[y - 1] : 1);
    Type type = array->type;
    TiffLayout layout = {{(uint32_t)shape->dims[y], (uint32_t)shape->dims[y + 1], samples,
                          (uint16_t)(8 * type_size(type)),
                          type.kind == TYPE_COMPLEX       ? SAMPLEFORMAT_COMPLEXIEEEFP
                          : scalar_is_float(type.scalar)  ? SAMPLEFORMAT_IEEEFP
                          : scalar_is_signed(type.scalar) ? SAMPLEFORMAT_INT
                                                          : SAMPLEFORMAT_UINT,
                          has_planes ? samples : 1},
                         y - has_planes,
                         y};
    for (int axis = 0; axis < layout.stack_rank; axis++) {
        char letter = axis_letter(&axes[axis]);
        layout.axes[axis] = letter && strchr("TZC", letter) && !strchr(layout.axes, letter) ? letter : 'Q';
    }
    g_strlcat(layout.axes, has_planes ? "SYX" : has_channels ? "YXS" : "YX", sizeof layout.axes);
    return layout;
}

static char *refuse(const Origin *array)
{
    const Shape *shape = &array->shape;
    if (array->type.kind == TYPE_RECORD)
        return g_strdup_printf("TIFF holds numbers, not records of %s\nwrite a .npy or .csv file",
                               type_name(array->type));
    TiffLayout layout = shape->rank >= 2 ? layout_of(array) : (TiffLayout){0};
    if (shape->rank < 2 || shape_count(shape) == 0 ||
        MAX(shape->dims[layout.y], shape->dims[layout.y + 1]) > LONGEST_IMAGE_SIDE) {
        g_autofree char *text = shape_text(shape);
        return g_strdup_printf(
            "TIFF holds images with sides of 1 to %d pixels, and stacks of them; not the shape %s\n"
            "write a .npy file",
            LONGEST_IMAGE_SIDE, text);
    }
    double unit = 0;
    g_autofree char *description = tiff_describe(array, &layout, &unit);
    return description ? NULL
                       : g_strdup("OME-TIFF holds up to three axes of pages, and no half or 64-bit integers\n"
                                  "write a plain .tif file");
}

static int64_t data_start(const Origin *array G_GNUC_UNUSED)
{
    return DATA_START;
}

static void set_resolution(TIFF *tiff, const AxisScale *y, const AxisScale *x, double unit)
{
    double x_step = unit != 0 ? axis_metres(x) / unit : x->step,
           y_step = unit != 0 ? axis_metres(y) / unit : y->step;
    if (x_step == 0 || y_step == 0)
        return;
    TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 1 / ABS(x_step));
    TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 1 / ABS(y_step));
    TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT,
                 unit == 0      ? RESUNIT_NONE
                 : unit == 0.01 ? RESUNIT_CENTIMETER
                                : RESUNIT_INCH);
}

static void describe_page(TIFF *tiff, const TiffPixels *pixels, int orientation)
{
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, pixels->height);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, pixels->width);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, pixels->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, pixels->samples);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, pixels->bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, pixels->sample_format);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                 pixels->planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, pixels->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    if (pixels->samples % 2 == 0)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
    if (orientation)
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, orientation);
}

static bool surround(const File *file, const Origin *array, GError **error)
{
    TiffLayout layout = layout_of(array);
    const TiffPixels *pixels = &layout.pixels;
    const AxisScale *y = &array->calibration.axes[layout.y];
    double unit = 0;
    g_autofree char *description = tiff_describe(array, &layout, &unit);
    int64_t plane_bytes = (int64_t)tiff_row_bytes(pixels, pixels->width) * pixels->height;
    int64_t end = DATA_START + (int64_t)origin_bytes(array), planes = (end - DATA_START) / plane_bytes;
    bool is_big = end + planes * DIRECTORY_ROOM + (int64_t)strlen(description) + NOTES_ROOM > UINT32_MAX;

    TiffStream stream;
    bool written = tiff_stream_open(&stream, file, end, is_big ? "w8" : "w") &&
                   TIFFSetField(stream.tiff, TIFFTAG_IMAGEDESCRIPTION, description);
    for (int64_t plane = 0; written && plane < planes; plane++) {
        uint32_t strip = (uint32_t)(plane % pixels->planes);
        if (strip == 0) {
            describe_page(stream.tiff, pixels, array->calibration.orientation);
            set_resolution(stream.tiff, y, y + 1, unit);
        }
        if (plane == 0)
            tiff_write_geography(stream.tiff, &array->calibration, layout.y);
        stream.placed_strip = DATA_START + plane * plane_bytes;
        written = TIFFWriteRawStrip(stream.tiff, strip, &stream, plane_bytes) == plane_bytes;
        stream.placed_strip = 0;
        written = written && (strip + 1 < pixels->planes || TIFFWriteDirectory(stream.tiff));
    }
    written = (written && tiff_stream_flush(&stream)) || tiff_stream_fail(&stream, error);
    tiff_stream_close(&stream);
    return written;
}

const Format tiff_format = {
    .extensions = {".tif", ".tiff"},
    .name = "TIFF",
    .axes = AXES_PAGES,
    .has_parts = true,
    .open = tiff_open,
    .read = tiff_read,
    .decode = tiff_decode,
    .refuse = refuse,
    .data_start = data_start,
    .surround = surround,
};
