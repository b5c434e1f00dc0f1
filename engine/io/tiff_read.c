#include "base/number.h"
#include "io/rearrange.h"
#include "io/tiff.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_SPARE_TILE = 1 << 30 };

/* What all pages of a file have in common. */
typedef struct {
    uint32_t height, width;
    uint16_t samples, bits, sample_format;
    uint16_t uses_palette; /* only when the graph asks for colour: otherwise the indices are the data */
} Pixels;

/* How one page is cut up. A strip is a tile as wide as the page; a band is a row of tiles. */
typedef struct {
    uint32_t tile_height, tile_width;
    uint16_t planes;
    size_t tile_bytes, tile_row_bytes;
    bool is_tiled;
} Tiling;

typedef struct {
    uint64_t directory;
    int64_t start;  /* of its pixels if they lie in the file as they do in memory, else 0 */
    uint16_t plane; /* of the directory, where planes count as pages */
} Page;

typedef struct {
    TiffStream stream;
    Pixels pixels;
    GArray *pages;
    bool planes_are_pages, keeps_place;
    GMutex lock;
    size_t pixel_bytes, row_bytes, page_bytes;

    const Page *current; /* NULL, or the page that libtiff and `tiling` describe */
    Tiling tiling;
    char *band; /* decoded, for reads that want only a part of it */
    Span held;  /* its bytes in the array */
} TiffFile;

static uint16_t short_field(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *tiff, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static bool is_planar(TIFF *tiff)
{
    return short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
}

static Pixels page_pixels(TIFF *tiff, bool wants_colour)
{
    Pixels pixels = {long_field(tiff, TIFFTAG_IMAGELENGTH), long_field(tiff, TIFFTAG_IMAGEWIDTH),
                     short_field(tiff, TIFFTAG_SAMPLESPERPIXEL), short_field(tiff, TIFFTAG_BITSPERSAMPLE),
                     short_field(tiff, TIFFTAG_SAMPLEFORMAT)};
    pixels.uses_palette = wants_colour && short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_PALETTE &&
                          pixels.samples == 1 && pixels.bits <= 8;
    return pixels;
}

static Type sample_type(const Pixels *pixels)
{
    unsigned bits = pixels->bits;
    bool is_whole = bits == 8 || bits == 16 || bits == 32 || bits == 64;
    switch (pixels->sample_format) {
    case SAMPLEFORMAT_IEEEFP:
        return is_whole && bits > 8 ? type_parse(bits == 16   ? "half"
                                                 : bits == 32 ? "float"
                                                              : "double")
                                    : (Type){0};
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

static Tiling page_tiling(TIFF *tiff, const Pixels *pixels)
{
    /* libjpeg undoes the subsampling of JPEG pages, if it is asked to. */
    if (short_field(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR)
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    uint16_t planes = is_planar(tiff) ? pixels->samples : 1;
    if (TIFFIsTiled(tiff))
        return (Tiling){long_field(tiff, TIFFTAG_TILELENGTH),
                        long_field(tiff, TIFFTAG_TILEWIDTH),
                        planes,
                        TIFFTileSize64(tiff),
                        TIFFTileRowSize64(tiff),
                        true};
    return (Tiling){MIN(long_field(tiff, TIFFTAG_ROWSPERSTRIP), pixels->height), pixels->width, planes,
                    TIFFStripSize64(tiff), TIFFScanlineSize64(tiff)};
}

/* Whether a decoded strip is already a band of the array. */
static bool strips_are_bands(const TiffFile *file, const Tiling *tiling)
{
    return !tiling->is_tiled && tiling->planes == 1 && file->pixels.bits % 8 == 0 &&
           !file->pixels.uses_palette;
}

static int64_t plain_start(TiffFile *file, const Tiling *tiling)
{
    TIFF *tiff = file->stream.tiff;
    if (short_field(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE || !strips_are_bands(file, tiling) ||
        short_field(tiff, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB)
        return 0;
    uint64_t start = TIFFGetStrileOffset(tiff, 0), strip_bytes = tiling->tile_height * file->row_bytes;
    for (uint32_t strip = 0; strip < TIFFNumberOfStrips(tiff); strip++)
        if (TIFFGetStrileOffset(tiff, strip) != start + strip * strip_bytes ||
            TIFFGetStrileByteCount(tiff, strip) < MIN(strip_bytes, file->page_bytes - strip * strip_bytes))
            return 0;
    return start <= (uint64_t)file->stream.size ? (int64_t)start : 0;
}

static bool describe_pixels(Origin *origin, TiffFile *file, int64_t pages, GError **error)
{
    const Pixels *pixels = &file->pixels;
    Type type = sample_type(pixels);
    if (type.kind == TYPE_UNKNOWN)
        return file_fail(&origin->file, error, "OpenCL has no type for its samples, of %d bits in format %d",
                         pixels->bits, pixels->sample_format);
    int channels = pixels->uses_palette ? 3 : pixels->samples;
    file->pixel_bytes = type_size(type) * (size_t)channels;
    file->row_bytes = file->pixel_bytes * pixels->width;
    file->page_bytes = file->row_bytes * pixels->height;
    if (!origin_set_image(origin, type, pixels->height, pixels->width, channels, error))
        return false;
    if (pages > 1)
        origin->shape = shape_with_axis(&origin->shape, 0, pages);
    return true;
}

static bool add_page(Origin *origin, TiffFile *file, GError **error)
{
    TIFF *tiff = file->stream.tiff;
    Pixels pixels = page_pixels(tiff, origin->declared.channels);
    uint16_t planes = file->planes_are_pages && is_planar(tiff) ? pixels.samples : 1;
    pixels.samples /= planes;
    if (file->pages->len == 0) {
        file->pixels = pixels;
        if (!describe_pixels(origin, file, 1, error))
            return false;
    } else if (long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) {
        return true;
    } else if (memcmp(&pixels, &file->pixels, sizeof pixels) != 0) {
        return file_fail(
            &origin->file, error,
            "page %u differs from page 0 in size or type\nsplit the file, with tiffsplit for example",
            file->pages->len);
    }
    Tiling tiling = page_tiling(tiff, &pixels);
    uint64_t row_bits = (uint64_t)tiling.tile_width * (pixels.samples / tiling.planes) * pixels.bits;
    if (tiling.tile_height == 0 || tiling.tile_width == 0 || tiling.tile_row_bytes != (row_bits + 7) / 8 ||
        tiling.tile_bytes != tiling.tile_row_bytes * tiling.tile_height ||
        long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return file_fail(&origin->file, error,
                         "holds subsampled colour or 3-D tiles\nsave it as plain pages");
    if (tiling.tile_bytes > MAX(file->page_bytes, (size_t)LARGEST_SPARE_TILE))
        return file_fail(&origin->file, error, "the file claims tiles that are far larger than its pages");
    Page page = {TIFFCurrentDirOffset(tiff), planes == 1 ? plain_start(file, &tiling) : 0};
    file->keeps_place |= !page.start;
    for (; page.plane < planes; page.plane++)
        g_array_append_val(file->pages, page);
    return true;
}

/* ImageJ past 4 GB, and tifffile on request, list only the first page. The pixels of the others follow it. */
static void add_unlisted_pages(TiffFile *file, const TiffNotes *notes)
{
    const Pixels *pixels = &file->pixels;
    int64_t samples = (int64_t)pixels->height * pixels->width * pixels->samples;
    Page page = g_array_index(file->pages, Page, 0);
    for (int64_t left = notes->is_truncated ? shape_count(&notes->shape) / samples : notes->images;
         left > 1 && page.start && page.start < file->stream.size; left--) {
        page.start += (int64_t)file->page_bytes;
        g_array_append_val(file->pages, page);
    }
}

/* tifffile saves an array of 3 or 4 frames as the planes of one RGB image, just as it saves a planar photo.
 * Only the type and the declaration tell them apart. */
static bool holds_stack_as_planes(TIFF *tiff, const TiffNotes *notes, const Declared *declared)
{
    uint16_t samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
    const Shape *shape = &declared->shape;
    bool is_photo = short_field(tiff, TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_MINISBLACK &&
                    short_field(tiff, TIFFTAG_BITSPERSAMPLE) == 8;
    bool wants_colour = declared->channels || declared->type.lanes > 1 ||
                        (declared->has_shape && shape->rank > 0 && shape->dims[shape->rank - 1] == samples);
    return notes->shape.rank > 2 && samples > 1 && is_planar(tiff) && !is_photo && !wants_colour;
}

static bool holds_grey_or_rgb(TIFF *tiff)
{
    uint16_t colours = PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &colours);
    return colours <= PHOTOMETRIC_PALETTE ||
           (colours == PHOTOMETRIC_YCBCR && short_field(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG);
}

/* The array gets back the axes that it was saved with, unless the graph asks for others. */
static void take_noted_shape(Origin *origin, const TiffFile *file, const TiffNotes *notes)
{
    const Declared *declared = &origin->declared;
    bool is_interleaved = origin->has_channels && is_planar(file->stream.tiff);
    int rank = declared->has_shape ? declared->shape.rank + (declared->type.lanes > 1) : notes->shape.rank;
    if (rank > 0 && rank == notes->shape.rank && !declared->channels && !is_interleaved &&
        shape_count(&notes->shape) == shape_count(&origin->shape))
        origin->shape = notes->shape;
}

static void free_file(void *data)
{
    TiffFile *file = data;
    tiff_stream_close(&file->stream);
    g_array_unref(file->pages);
    free(file->band);
    g_free(file);
}

bool tiff_open(Origin *origin, GError **error)
{
    TiffFile *file = origin->state = arena_adopt(origin->arena, g_new0(TiffFile, 1), free_file);
    file->pages = g_array_new(FALSE, FALSE, sizeof(Page));
    TiffStream *stream = &file->stream;
    /* No mapping, and strips as the file has them. */
    if (!tiff_stream_open(stream, &origin->file, origin->file_size, "rmc"))
        return tiff_stream_fail(stream, error);
    TiffNotes notes = tiff_notes(stream->tiff);
    file->planes_are_pages = holds_stack_as_planes(stream->tiff, &notes, &origin->declared);
    if (origin->declared.channels && !holds_grey_or_rgb(stream->tiff))
        return file_fail(&origin->file, error,
                         "'channels' converts grey and RGB, but this image has other colours\n"
                         "save it as RGB, or leave 'channels' out to get the stored values");
    if (!add_page(origin, file, error))
        return false;
    if (TIFFLastDirectory(stream->tiff))
        add_unlisted_pages(file, &notes);
    while (!TIFFLastDirectory(stream->tiff)) {
        if (!TIFFReadDirectory(stream->tiff))
            return tiff_stream_fail(stream, error);
        if (!add_page(origin, file, error))
            return false;
    }
    g_clear_error(&stream->error);
    const Page *last = &g_array_index(file->pages, Page, file->pages->len - 1);
    if (last->start && last->start + (int64_t)file->page_bytes > origin->file_size)
        return file_fail(&origin->file, error, "the file is truncated");
    origin->swapped = TIFFIsByteSwapped(stream->tiff);
    if (!describe_pixels(origin, file, file->pages->len, error))
        return false;
    take_noted_shape(origin, file, &notes);
    return true;
}

/* Sample `index` of a row whose samples are packed from the high bit down. */
static unsigned packed_sample(const unsigned char *row, size_t index, unsigned bits)
{
    unsigned value = 0;
    for (size_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

/* Puts one row of one tile in its place among the pixels at `to`. */
static void place_row(const TiffFile *file, const unsigned char *row, size_t width, int plane, char *to)
{
    const Pixels *pixels = &file->pixels;
    size_t planes = file->tiling.planes, share = file->pixel_bytes / planes,
           samples = pixels->samples / planes;
    uint16_t *palette[3];
    if (pixels->uses_palette &&
        TIFFGetField(file->stream.tiff, TIFFTAG_COLORMAP, palette, palette + 1, palette + 2)) {
        for (size_t i = 0; i < 3 * width; i++)
            to[i] = (char)(palette[i % 3][packed_sample(row, i / 3, pixels->bits)] >> 8);
    } else if (pixels->bits % 8) {
        Scalar scalar = pixels->bits < 8 ? SCALAR_UCHAR : SCALAR_USHORT;
        for (size_t i = 0; i < width * samples; i++)
            number_store(number_int(packed_sample(row, i, pixels->bits)), scalar,
                         to + (i * planes + (size_t)plane) * scalar_size(scalar));
    } else if (planes == 1) {
        memcpy(to, row, width * pixels->samples * (pixels->bits / 8));
    } else {
        rearrange_strided(row, share, to + (size_t)plane * share, file->pixel_bytes, share, width);
    }
}

static bool decode_tile(TiffFile *file, uint32_t y, uint32_t x, int plane, void *into, size_t bytes,
                        GError **error)
{
    TIFF *tiff = file->stream.tiff;
    plane += file->current->plane;
    tmsize_t got =
        file->tiling.is_tiled
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, (uint16_t)plane), into,
                                  (tmsize_t)bytes)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, (uint16_t)plane), into, (tmsize_t)bytes);
    return (got == (tmsize_t)bytes && !file->stream.error) || tiff_stream_fail(&file->stream, error);
}

static bool decode_band(TiffFile *file, uint32_t y, size_t rows, char *into, GError **error)
{
    const Tiling *tiling = &file->tiling;
    if (strips_are_bands(file, tiling))
        return decode_tile(file, y, 0, 0, into, rows * file->row_bytes, error);
    size_t bytes = tiling->is_tiled ? tiling->tile_bytes : rows * tiling->tile_row_bytes;
    g_autofree unsigned char *tile = pages_new(bytes, error);
    for (int plane = 0; tile && plane < tiling->planes; plane++) {
        for (size_t x = 0; x < file->pixels.width; x += tiling->tile_width) {
            if (!decode_tile(file, y, (uint32_t)x, plane, tile, bytes, error))
                return false;
            for (size_t row = 0; row < rows; row++)
                place_row(file, tile + row * tiling->tile_row_bytes,
                          MIN(tiling->tile_width, file->pixels.width - x), plane,
                          into + row * file->row_bytes + x * file->pixel_bytes);
        }
    }
    return tile != NULL;
}

static bool turn_to(TiffFile *file, const Page *page, GError **error)
{
    if (file->current == page)
        return true;
    TiffStream *stream = &file->stream;
    file->current = NULL;
    if (TIFFCurrentDirOffset(stream->tiff) != page->directory &&
        !TIFFSetSubDirectory(stream->tiff, page->directory))
        return tiff_stream_fail(stream, error);
    g_clear_error(&stream->error);
    file->current = page;
    file->tiling = page_tiling(stream->tiff, &file->pixels);
    return true;
}

/* Reads from `offset` up to the end of its band at most, and sets *bytes to how much that was. */
static bool read_from_band(TiffFile *file, size_t offset, size_t *bytes, char *into, GError **error)
{
    if ((int64_t)offset < file->held.lo || (int64_t)offset >= file->held.hi) {
        if (!turn_to(file, &g_array_index(file->pages, Page, offset / file->page_bytes), error))
            return false;
        size_t inside = offset % file->page_bytes, height = file->tiling.tile_height;
        uint32_t y = (uint32_t)(inside / file->row_bytes / height * height);
        size_t rows = MIN(height, file->pixels.height - y);
        size_t start = offset - inside + y * file->row_bytes, size = rows * file->row_bytes;
        if (offset == start && *bytes >= size) {
            *bytes = size;
            return decode_band(file, y, rows, into, error);
        }
        free(file->band);
        file->held = (Span){0};
        file->band = pages_new(size, error);
        if (!file->band || !decode_band(file, y, rows, file->band, error))
            return false;
        file->held = (Span){(int64_t)start, (int64_t)(start + size)};
    }
    *bytes = MIN(*bytes, (size_t)file->held.hi - offset);
    memcpy(into, file->band + (offset - (size_t)file->held.lo), *bytes);
    return true;
}

/* The same for a plain page, and the plain pages that lie right after it. */
static bool read_from_plain(const Origin *origin, const Page *page, size_t inside, size_t *bytes, char *into,
                            GError **error)
{
    const TiffFile *file = origin->state;
    size_t reach = file->page_bytes;
    for (const Page *next = page + 1; reach < inside + *bytes && next->start == page->start + (int64_t)reach;
         next++)
        reach += file->page_bytes;
    *bytes = MIN(*bytes, reach - inside);
    return flat_read_at(origin, page->start + (int64_t)inside, *bytes, into, error);
}

bool tiff_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    TiffFile *file = origin->state;
    g_autoptr(GMutexLocker) locker = file->keeps_place ? g_mutex_locker_new(&file->lock) : NULL;
    for (size_t done = 0, part; done < bytes; done += part) {
        part = bytes - done;
        size_t at = offset + done;
        const Page *page = &g_array_index(file->pages, Page, at / file->page_bytes);
        if (page->start
                ? !read_from_plain(origin, page, at % file->page_bytes, &part, (char *)into + done, error)
                : !read_from_band(file, at, &part, (char *)into + done, error))
            return false;
    }
    return true;
}
