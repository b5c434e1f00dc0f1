/* PNG, through libpng. Gamma is never applied. */
#include "io/format.h"
#include "io/formats/exif.h"
#include "io/rearrange.h"

#include <libdeflate.h>
#include <png.h>
#include <string.h>

enum { READ_SIZE = 1 << 16, LONGEST_CHUNK = 1 << 30, FASTEST = 1 };

typedef struct {
    const File *file;
    int64_t at;
    GError **error;
    png_structp png;
    png_infop info;
} Stream;

static void on_error(png_structp png, png_const_charp message)
{
    Stream *stream = png_get_error_ptr(png);
    file_fail(stream->file, stream->error, "not a valid PNG file: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png G_GNUC_UNUSED, png_const_charp message G_GNUC_UNUSED)
{
}

static void on_read(png_structp png, png_bytep data, size_t bytes)
{
    Stream *stream = png_get_io_ptr(png);
    if (!file_read(stream->file, stream->at, data, bytes, stream->error))
        png_longjmp(png, 1);
    stream->at += (int64_t)bytes;
}

static void on_write(png_structp png, png_bytep data, size_t bytes)
{
    Stream *stream = png_get_io_ptr(png);
    if (!file_write(stream->file, stream->at, data, bytes, stream->error))
        png_longjmp(png, 1);
    stream->at += (int64_t)bytes;
}

static bool describe(png_structp png, png_infop info, Origin *origin, GError **error)
{
    png_uint_32 size = 0, across = 0, down = 0;
    png_bytep exif = NULL;
    int unit = PNG_RESOLUTION_UNKNOWN;
    if (png_get_eXIf_1(png, info, &size, &exif))
        origin->calibration.orientation = exif_orientation(exif, size);
    png_get_pHYs(png, info, &across, &down, &unit);
    picture_calibrate(origin, unit == PNG_RESOLUTION_METER ? across / 100.0 : 0, down / 100.0, "cm");
    return origin_set_image(
        origin, type_of(png_get_bit_depth(png, info) == 16 ? SCALAR_USHORT : SCALAR_UCHAR),
        png_get_image_height(png, info), png_get_image_width(png, info), png_get_channels(png, info), error);
}

/* A graph that declares a third axis has no use for a palette's indices. */
static bool wants_colours(png_structp png, png_infop info, const Origin *origin)
{
    const Declared *declared = &origin->declared;
    return origin_wants_picture(origin) ||
           (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE &&
            (declared->type.lanes > 1 || (declared->has_shape && declared->shape.rank == 3)));
}

/* Joins the data of the IDAT chunks at the start of `chunks`, and returns its size; 0 if any chunk is
 * damaged. */
static size_t join_image_data(unsigned char *chunks, size_t size)
{
    enum { FRAME = 12 }; /* a chunk's length, name and checksum */
    size_t joined = 0;
    for (size_t at = 0, length;
         size - at >= FRAME && (length = png_get_uint_32(chunks + at)) <= size - at - FRAME;
         at += length + FRAME) {
        const unsigned char *name = chunks + at + 4;
        if (libdeflate_crc32(0, name, length + 4) != png_get_uint_32(name + 4 + length))
            return 0;
        if (memcmp(name, "IDAT", 4) != 0)
            return memcmp(name, "IEND", 4) == 0 ? joined : 0;
        memmove(chunks + joined, name + 4, length);
        joined += length;
    }
    return 0;
}

static inline int paeth(int left, int above, int corner)
{
    int to_left = ABS(above - corner), to_above = ABS(left - corner),
        to_corner = ABS(left + above - 2 * corner);
    int other = to_above <= to_corner ? above : corner;
    return to_left <= MIN(to_above, to_corner) ? left : other;
}

/* `from` starts with the filter's number. A pixel has `step` bytes. */
static bool unfilter_row(const unsigned char *restrict from, const unsigned char *restrict above,
                         unsigned char *restrict row, size_t bytes, size_t step)
{
    int filter = *from++;
    for (size_t i = 0; i < (filter == PNG_FILTER_VALUE_UP ? bytes : step); i++)
        row[i] = (unsigned char)(from[i] + (filter < PNG_FILTER_VALUE_UP
                                                ? 0
                                                : above[i] >> (filter == PNG_FILTER_VALUE_AVG)));
    if (filter == PNG_FILTER_VALUE_NONE)
        memcpy(row, from, bytes);
    for (size_t i = step; filter == PNG_FILTER_VALUE_SUB && i < bytes; i++)
        row[i] = (unsigned char)(from[i] + row[i - step]);
    for (size_t i = step; filter == PNG_FILTER_VALUE_AVG && i < bytes; i++)
        row[i] = (unsigned char)(from[i] + (row[i - step] + above[i]) / 2);
    for (size_t i = step; filter == PNG_FILTER_VALUE_PAETH && i < bytes; i++)
        row[i] = (unsigned char)(from[i] + paeth(row[i - step], above[i], above[i - step]));
    return filter < PNG_FILTER_VALUE_LAST;
}

/* Decodes pixels that need no expanding with libdeflate, which is much faster than libpng's zlib. Whatever is
 * damaged or unusual is left to libpng. `start` is that of the first IDAT chunk. */
static bool read_plain_pixels(const Origin *origin, int64_t start, unsigned char *into)
{
    size_t height = (size_t)origin->shape.dims[0], row = origin_bytes(origin) / height,
           size = height * (row + 1);
    size_t stored = (size_t)(origin->file_size - start), step = row / (size_t)origin->shape.dims[1];
    g_autofree unsigned char *chunks = (unsigned char *)file_load(&origin->file, start, stored, NULL);
    g_autofree unsigned char *filtered = g_try_malloc(size), *zeros = g_malloc0(row);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool done = chunks && filtered && decompressor &&
                libdeflate_zlib_decompress(decompressor, chunks, join_image_data(chunks, stored), filtered,
                                           size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    for (size_t y = 0; done && y < height; y++)
        done = unfilter_row(filtered + y * (row + 1), y ? into + (y - 1) * row : zeros, into + y * row, row,
                            step);
    if (done && G_BYTE_ORDER == G_LITTLE_ENDIAN)
        swap_bytes(into, type_size(origin->type), origin_bytes(origin) / type_size(origin->type));
    return done;
}

/* Reads the header into `described`, or if that is NULL, the pixels. */
static bool read_stream(Stream *stream, const Origin *origin, Origin *described, unsigned char *into)
{
    png_structp png = stream->png;
    png_infop info = stream->info;
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, stream, on_read);
    png_set_compression_buffer_size(png, READ_SIZE);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf\0pHYs", 2);
    png_read_info(png, info);
    if (png_get_image_width(png, info) > LONGEST_IMAGE_SIDE && described)
        return describe(png, info, described, stream->error);
    bool is_whole_bytes = png_get_bit_depth(png, info) >= 8;
    size_t stored_row = png_get_rowbytes(png, info);
    if (wants_colours(png, info, origin))
        png_set_expand(png);
    png_set_packing(png);
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (described)
        return describe(png, info, described, stream->error);
    int64_t height = png_get_image_height(png, info);
    size_t row = png_get_rowbytes(png, info);
    if (row * (size_t)height != origin_bytes(origin))
        png_error(png, "it changed while it was being read");
    /* libpng has read the first IDAT chunk's length and name. */
    if (passes == 1 && row == stored_row && is_whole_bytes && read_plain_pixels(origin, stream->at - 8, into))
        return true;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < height; y++)
            png_read_row(png, into + (size_t)y * row, NULL);
    png_read_end(png, NULL);
    return true;
}

static bool read_file(const Origin *origin, Origin *described, void *into, GError **error)
{
    Stream stream = {&origin->file, 0, error};
    stream.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &stream, on_error, on_warning);
    stream.info = png_create_info_struct(stream.png);
    bool done = stream.info ? read_stream(&stream, origin, described, into)
                            : file_fail_errno(stream.file, error, "read");
    png_destroy_read_struct(&stream.png, &stream.info, NULL);
    return done;
}

static bool open_header(Origin *origin, GError **error)
{
    origin->is_chunked = true;
    return read_file(origin, origin, NULL, error);
}

static bool decode(const Origin *origin, const Span *box G_GNUC_UNUSED, void *into, GError **error)
{
    return read_file(origin, NULL, into, error);
}

static char *refuse(const Origin *array)
{
    static const ImageLimits limits = {"PNG", true, 0xf << 1, "(h, w) or (h, w, c) with c up to 4",
                                       LONGEST_IMAGE_SIDE};
    return image_refuse(&limits, array);
}

/* Subtracts the row above, and gives 16-bit samples their high byte first. */
static void filter_row(const unsigned char *restrict row, const unsigned char *restrict above,
                       unsigned char *restrict to, size_t bytes, size_t sample_size)
{
    for (size_t i = 0; i < bytes; i++)
        to[i] = (unsigned char)(row[i] - above[i]);
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
        swap_bytes(to, sample_size, bytes / sample_size);
}

/* The image data is made here because libdeflate compresses several times faster than libpng's zlib. */
static unsigned char *compress_rows(const File *file, const Origin *array, size_t *compressed_size,
                                    GError **error)
{
    size_t height = (size_t)array->shape.dims[0], row = origin_bytes(array) / height,
           size = height * (row + 1);
    size_t room = libdeflate_zlib_compress_bound(NULL, size);
    g_autofree unsigned char *filtered = scratch_new(size, error), *zeros = g_malloc0(row);
    g_autofree unsigned char *compressed = filtered ? scratch_new(room, error) : NULL;
    g_autofree void *loaded = NULL;
    const unsigned char *pixels =
        compressed ? array_view(array, 0, origin_bytes(array), &loaded, error) : NULL;
    if (!pixels)
        return NULL;
    for (size_t y = 0; y < height; y++, pixels += row) {
        filtered[y * (row + 1)] = PNG_FILTER_VALUE_UP;
        filter_row(pixels, y ? pixels - row : zeros, filtered + y * (row + 1) + 1, row,
                   type_size(array->type));
    }
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST);
    if (!compressor) {
        file_fail_errno(file, error, "write");
        return NULL;
    }
    *compressed_size = libdeflate_zlib_compress(compressor, filtered, size, compressed, room);
    libdeflate_free_compressor(compressor);
    return g_steal_pointer(&compressed);
}

static bool write_stream(Stream *stream, const Origin *array, const unsigned char *data, size_t size)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                       PNG_COLOR_TYPE_RGB_ALPHA};
    png_structp png = stream->png;
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_write_fn(png, stream, on_write, NULL);
    png_set_IHDR(png, stream->info, (png_uint_32)array->shape.dims[1], (png_uint_32)array->shape.dims[0],
                 8 * (int)type_size(array->type), colour_types[image_channels(&array->shape) - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_uint_32 across = picture_density(array, 1, 1, PNG_UINT_31_MAX),
                down = picture_density(array, 0, 1, PNG_UINT_31_MAX);
    if (across && down)
        png_set_pHYs(png, stream->info, across, down, PNG_RESOLUTION_METER);
    png_write_info(png, stream->info);
    if (array->calibration.orientation) {
        unsigned char exif[EXIF_SIZE];
        exif_write(array->calibration.orientation, exif);
        png_write_chunk(png, (png_const_bytep) "eXIf", exif, sizeof exif);
    }
    for (size_t at = 0; at < size; at += LONGEST_CHUNK)
        png_write_chunk(png, (png_const_bytep) "IDAT", data + at, MIN(size - at, (size_t)LONGEST_CHUNK));
    png_write_chunk(png, (png_const_bytep) "IEND", NULL, 0);
    return true;
}

static bool encode(const File *file, const Origin *array, GError **error)
{
    size_t size = 0;
    g_autofree unsigned char *data = compress_rows(file, array, &size, error);
    if (!data)
        return false;
    Stream stream = {file, 0, error};
    stream.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &stream, on_error, on_warning);
    stream.info = png_create_info_struct(stream.png);
    bool done =
        stream.info ? write_stream(&stream, array, data, size) : file_fail_errno(file, error, "write");
    png_destroy_write_struct(&stream.png, &stream.info);
    return done;
}

const Format png_format = {
    .extensions = {".png"},
    .name = "PNG",
    .open = open_header,
    .decode = decode,
    .refuse = refuse,
    .encode = encode,
};
