/* JPEG, through libjpeg-turbo. */
#include "io/format.h"
#include "io/formats/exif.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>

#define EXIF_MARK "Exif\0"

enum { QUALITY = 95, WRITE_SIZE = 1 << 16 };

typedef struct {
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    const File *file;
    GError **error;
    int64_t at;
    JOCTET *buffer;
} Stream;

static void on_error(j_common_ptr jpeg)
{
    Stream *stream = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    file_fail(stream->file, stream->error, "%s: %s",
              jpeg->is_decompressor ? "not a valid JPEG file" : "cannot write", message);
    longjmp(stream->escape, 1);
}

/* Bytes before a marker do no harm in the header. After pixels they show that those were misread, unless they
 * only repeat one value. */
static bool is_padding(j_decompress_ptr jpeg)
{
    size_t count = (size_t)jpeg->err->msg_parm.i[0];
    const Stream *stream = jpeg->client_data;
    const JOCTET *end = jpeg->src->next_input_byte;
    return jpeg->input_scan_number == 0 ||
           (count <= (size_t)(end - stream->buffer) && (end[-1] == 0 || count > 8) &&
            memcmp(end - count, end - count + 1, count - 1) == 0);
}

/* libjpeg only warns of damaged or missing data, and makes up the pixels. */
static void on_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA && is_padding((j_decompress_ptr)jpeg))
        return;
    if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static struct jpeg_error_mgr *catch_errors(Stream *stream)
{
    jpeg_std_error(&stream->errors);
    stream->errors.error_exit = on_error;
    stream->errors.emit_message = on_message;
    return &stream->errors;
}

static bool has_inks(j_decompress_ptr jpeg)
{
    return jpeg->out_color_space == JCS_CMYK;
}

static bool describe(j_decompress_ptr jpeg, Origin *origin, GError **error)
{
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker && !origin->must_turn;
         marker = marker->next) {
        origin->must_turn =
            marker->data_length > sizeof EXIF_MARK && memcmp(marker->data, EXIF_MARK, sizeof EXIF_MARK) == 0;
        if (origin->must_turn)
            origin->calibration.orientation =
                exif_orientation(marker->data + sizeof EXIF_MARK, marker->data_length - sizeof EXIF_MARK);
    }
    picture_calibrate(origin, jpeg->density_unit ? jpeg->X_density : 0, jpeg->Y_density,
                      jpeg->density_unit == 1 ? "inch" : "cm");
    return origin_set_image(origin, type_of(SCALAR_UCHAR), jpeg->image_height, jpeg->image_width,
                            has_inks(jpeg) && origin_wants_picture(origin) ? 3 : jpeg->num_components, error);
}

/* Adobe's files hold 255 less each ink. */
static void read_inks(j_decompress_ptr jpeg, bool as_picture, JSAMPLE *into)
{
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    int to_inks = jpeg->saw_Adobe_marker ? UINT8_MAX : 0, to_light = UINT8_MAX ^ to_inks;
    while (jpeg->output_scanline < jpeg->output_height) {
        jpeg_read_scanlines(jpeg, row, 1);
        for (const JSAMPLE *pixel = *row; pixel < *row + (size_t)4 * jpeg->output_width; pixel += 4)
            for (int i = 0; i < 4 - as_picture; i++)
                *into++ =
                    (JSAMPLE)(as_picture ? ((pixel[i] ^ to_light) * (pixel[3] ^ to_light) + UINT8_MAX / 2) /
                                               UINT8_MAX
                                         : pixel[i] ^ to_inks);
    }
}

/* Reads the header into `described`, or if that is NULL, the pixels. */
static bool read_stream(Stream *stream, j_decompress_ptr jpeg, const Origin *origin, Origin *described,
                        JSAMPLE *into)
{
    if (setjmp(stream->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, origin->state, (unsigned long)origin->file_size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, described ? UINT16_MAX : 0);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space != JCS_GRAYSCALE && jpeg->out_color_space != JCS_RGB && !has_inks(jpeg))
        return file_fail(stream->file, stream->error,
                         "holds colours of an unknown kind\nsave it as RGB or grey");
    if (described)
        return describe(jpeg, described, stream->error);
    jpeg_start_decompress(jpeg);
    if (has_inks(jpeg))
        read_inks(jpeg, origin_wants_picture(origin), into);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row =
            into + (size_t)jpeg->output_scanline * jpeg->output_width * (size_t)jpeg->output_components;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    return jpeg_finish_decompress(jpeg);
}

static bool read_file(const Origin *origin, Origin *described, void *into, GError **error)
{
    Stream stream = {.file = &origin->file, .error = error, .buffer = origin->state};
    struct jpeg_decompress_struct jpeg = {.err = catch_errors(&stream), .client_data = &stream};
    bool done = read_stream(&stream, &jpeg, origin, described, into);
    jpeg_destroy_decompress(&jpeg);
    return done;
}

static bool open_header(Origin *origin, GError **error)
{
    origin->is_chunked = true;
    origin->state =
        arena_adopt(origin->arena, origin_load(origin, 0, (size_t)origin->file_size, error), g_free);
    return origin->state && read_file(origin, origin, NULL, error);
}

static bool decode(const Origin *origin, const Span *box G_GNUC_UNUSED, void *into, GError **error)
{
    return read_file(origin, NULL, into, error);
}

static char *refuse(const Origin *array)
{
    static const ImageLimits limits = {"JPEG", false, 1 << 1 | 1 << 3, "(h, w) or (h, w, 3)",
                                       JPEG_MAX_DIMENSION};
    return image_refuse(&limits, array);
}

static void rewind_buffer(j_compress_ptr jpeg)
{
    Stream *stream = jpeg->client_data;
    jpeg->dest->next_output_byte = stream->buffer;
    jpeg->dest->free_in_buffer = WRITE_SIZE;
}

static void write_buffer(j_compress_ptr jpeg)
{
    Stream *stream = jpeg->client_data;
    size_t bytes = WRITE_SIZE - jpeg->dest->free_in_buffer;
    if (!file_write(stream->file, stream->at, stream->buffer, bytes, stream->error))
        longjmp(stream->escape, 1);
    stream->at += (int64_t)bytes;
    rewind_buffer(jpeg);
}

static boolean write_full_buffer(j_compress_ptr jpeg)
{
    jpeg->dest->free_in_buffer = 0;
    write_buffer(jpeg);
    return TRUE;
}

static bool write_stream(Stream *stream, j_compress_ptr jpeg, const Origin *array, const JSAMPLE *pixels)
{
    if (setjmp(stream->escape))
        return false;
    jpeg_create_compress(jpeg);
    jpeg->dest = &stream->destination;
    jpeg->image_height = (JDIMENSION)array->shape.dims[0];
    jpeg->image_width = (JDIMENSION)array->shape.dims[1];
    jpeg->input_components = image_channels(&array->shape);
    jpeg->in_color_space = jpeg->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    unsigned across = picture_density(array, 1, 0.0254, UINT16_MAX),
             down = picture_density(array, 0, 0.0254, UINT16_MAX);
    if (across && down) {
        jpeg->density_unit = 1;
        jpeg->X_density = (UINT16)across;
        jpeg->Y_density = (UINT16)down;
    }
    jpeg_start_compress(jpeg, TRUE);
    if (array->calibration.orientation) {
        JOCTET exif[sizeof EXIF_MARK + EXIF_SIZE] = EXIF_MARK;
        exif_write(array->calibration.orientation, exif + sizeof EXIF_MARK);
        jpeg_write_marker(jpeg, JPEG_APP0 + 1, exif, sizeof exif);
    }
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = (JSAMPLE *)pixels +
                       (size_t)jpeg->next_scanline * jpeg->image_width * (size_t)jpeg->input_components;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

static bool encode(const File *file, const Origin *array, GError **error)
{
    g_autofree void *loaded = NULL;
    const JSAMPLE *pixels = array_view(array, 0, origin_bytes(array), &loaded, error);
    if (!pixels)
        return false;
    g_autofree JOCTET *buffer = g_malloc(WRITE_SIZE);
    Stream stream = {
        .destination = {.init_destination = rewind_buffer,
                        .empty_output_buffer = write_full_buffer,
                        .term_destination = write_buffer},
        .file = file,
        .error = error,
        .buffer = buffer,
    };
    struct jpeg_compress_struct jpeg = {.err = catch_errors(&stream), .client_data = &stream};
    bool done = write_stream(&stream, &jpeg, array, pixels);
    jpeg_destroy_compress(&jpeg);
    return done;
}

const Format jpeg_format = {
    .extensions = {".jpg", ".jpeg"},
    .name = "JPEG",
    .open = open_header,
    .decode = decode,
    .refuse = refuse,
    .encode = encode,
};
