/* The pixels of all pages lie together, uncompressed, and libtiff adds the directories after them. So pages
 * can be written in any order, and read back in one call. */
#include "io/tiff.h"

enum { DATA_START = 4096, DIRECTORY_ROOM = 512, MOST_CHANNELS = 4 };

typedef struct {
    int64_t pages, height, width, samples;
} Pages;

/* A short last axis is colour. */
static Pages pages_of(const Shape *shape)
{
    const int64_t *last = &shape->dims[shape->rank - 1];
    bool has_channels = shape->rank > 2 && *last <= MOST_CHANNELS;
    Pages pages = {0, last[-1 - has_channels], last[-has_channels], has_channels ? *last : 1};
    pages.pages = shape_count(shape) / (pages.height * pages.width * pages.samples);
    return pages;
}

static char *refuse(const Origin *array)
{
    Type type = array->type;
    const Shape *shape = &array->shape;
    if (type.kind == TYPE_RECORD)
        return g_strdup_printf("TIFF holds numbers, not records of %s\nwrite a .npy or .csv file",
                               type_name(type));
    if (shape->rank >= 2 && shape_count(shape) > 0) {
        Pages pages = pages_of(shape);
        if (MAX(pages.height, pages.width) <= LONGEST_IMAGE_SIDE &&
            shape->rank <= 3 + (shape->dims[shape->rank - 1] <= MOST_CHANNELS))
            return NULL;
    }
    g_autofree char *text = shape_text(shape);
    return g_strdup_printf(
        "TIFF holds (h, w), (pages, h, w), or those with a last axis of up to %d channels, and "
        "sides of 1 to %d pixels; not the shape %s\nwrite a .npy file",
        MOST_CHANNELS, LONGEST_IMAGE_SIDE, text);
}

static int64_t data_start(const Origin *array G_GNUC_UNUSED)
{
    return DATA_START;
}

static void describe_page(TIFF *tiff, Type type, const Pages *pages)
{
    int sample_format = type.kind == TYPE_COMPLEX       ? SAMPLEFORMAT_COMPLEXIEEEFP
                        : scalar_is_float(type.scalar)  ? SAMPLEFORMAT_IEEEFP
                        : scalar_is_signed(type.scalar) ? SAMPLEFORMAT_INT
                                                        : SAMPLEFORMAT_UINT;
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)pages->height);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)pages->width);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)pages->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, (int)pages->samples);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * (int)type_size(type));
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, sample_format);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, pages->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    if (pages->samples % 2 == 0)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
}

static bool add_directories(TiffStream *stream, Type type, const Shape *shape, const Pages *pages)
{
    /* From this tifffile restores the array's shape, axes of length 1 included. */
    g_autofree char *dims = g_strdelimit(g_strdelimit(shape_text(shape), "(", '['), ")", ']');
    g_autofree char *description = g_strdup_printf("{\"shape\": %s}", dims);
    TIFFSetField(stream->tiff, TIFFTAG_IMAGEDESCRIPTION, description);

    int64_t page_bytes = shape_count(shape) / pages->pages * (int64_t)type_size(type);
    for (int64_t page = 0; page < pages->pages; page++) {
        describe_page(stream->tiff, type, pages);
        stream->placed_strip = DATA_START + page * page_bytes;
        bool placed = TIFFWriteRawStrip(stream->tiff, 0, stream, page_bytes) == page_bytes;
        stream->placed_strip = 0;
        if (!placed || !TIFFWriteDirectory(stream->tiff))
            return false;
    }
    return true;
}

static bool surround(const File *file, const Origin *array, GError **error)
{
    Type type = array->type;
    const Shape *shape = &array->shape;
    Pages pages = pages_of(shape);
    int64_t data_end = DATA_START + shape_count(shape) * (int64_t)type_size(type);
    bool is_big = data_end + pages.pages * DIRECTORY_ROOM > UINT32_MAX;
    TiffStream stream;
    bool written = tiff_stream_open(&stream, file, data_end, is_big ? "w8" : "w") &&
                   add_directories(&stream, type, shape, &pages) && tiff_stream_flush(&stream);
    if (!written)
        tiff_stream_fail(&stream, error);
    tiff_stream_close(&stream);
    return written;
}

const Format tiff_format = {
    .extensions = {".tif", ".tiff"},
    .axes = AXES_PAGES,
    .open = tiff_open,
    .read = tiff_read,
    .refuse = refuse,
    .data_start = data_start,
    .surround = surround,
};
