/* JPEG, through libjpeg-turbo. */
#include "io/format.h"

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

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

/* libjpeg only warns of damaged or missing data, and makes up the pixels. */
static void on_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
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

/* Reads the header into the origin, or if `into` is not NULL, the pixels. */
static bool read_stream(Stream *stream, j_decompress_ptr jpeg, Origin *origin, JSAMPLE *into)
{
    if (setjmp(stream->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, origin->state, (unsigned long)origin->file_size);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space != JCS_GRAYSCALE && jpeg->out_color_space != JCS_RGB)
        return file_fail(stream->file, stream->error, "holds CMYK or other inks\nsave it as RGB or grey");
    if (!into)
        return origin_set_image(origin, type_of(SCALAR_UCHAR), jpeg->image_height, jpeg->image_width,
                                jpeg->num_components, stream->error);
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row =
            into + (size_t)jpeg->output_scanline * jpeg->output_width * (size_t)jpeg->output_components;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    return jpeg_finish_decompress(jpeg);
}

static bool read_file(Origin *origin, void *into, GError **error)
{
    Stream stream = {.file = &origin->file, .error = error};
    struct jpeg_decompress_struct jpeg = {.err = catch_errors(&stream), .client_data = &stream};
    bool done = read_stream(&stream, &jpeg, origin, into);
    jpeg_destroy_decompress(&jpeg);
    return done;
}

static bool open_header(Origin *origin, GError **error)
{
    origin->is_chunked = true;
    origin->state =
        arena_adopt(origin->arena, origin_load(origin, 0, (size_t)origin->file_size, error), g_free);
    return origin->state && read_file(origin, NULL, error);
}

static bool decode(const Origin *origin, const Span *box G_GNUC_UNUSED, void *into, GError **error)
{
    return read_file((Origin *)origin, into, error);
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

static bool write_stream(Stream *stream, j_compress_ptr jpeg, const Array *array)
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
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = (JSAMPLE *)array->data +
                       (size_t)jpeg->next_scanline * jpeg->image_width * (size_t)jpeg->input_components;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

static bool encode(const File *file, const Origin *stored, GError **error)
{
    g_autofree void *loaded = NULL;
    const Array *array = &(Array){stored->type, stored->shape,
                                  (void *)array_view(stored, 0, origin_bytes(stored), &loaded, error)};
    if (!array->data)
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
    bool done = write_stream(&stream, &jpeg, array);
    jpeg_destroy_compress(&jpeg);
    return done;
}

const Format jpeg_format = {
    .extensions = {".jpg", ".jpeg"},
    .open = open_header,
    .decode = decode,
    .refuse = refuse,
    .encode = encode,
};
