/* libtiff's way to a file's bytes, and the catching of its errors. */
#include "io/formats/tiff.h"

#include <string.h>

static GError **first_error(TiffStream *stream)
{
    return stream->error ? NULL : &stream->error;
}

bool tiff_stream_flush(TiffStream *stream)
{
    bool changed = stream->window_changed;
    stream->window_changed = false;
    return !changed || file_write(stream->file, stream->window_start, stream->window, stream->window_size,
                                  first_error(stream));
}

/* Returns where the next `bytes` lie in the window, having moved it if need be. */
static char *slide_window(TiffStream *stream, size_t bytes)
{
    int64_t inside = stream->at - stream->window_start;
    if (stream->window_size > 0 && inside >= 0 && inside + (int64_t)bytes <= TIFF_WINDOW)
        return stream->window + inside;
    if (!tiff_stream_flush(stream))
        return NULL;
    stream->window_start = stream->at;
    stream->window_size = (size_t)CLAMP(stream->size - stream->at, 0, TIFF_WINDOW);
    memset(stream->window + stream->window_size, 0, TIFF_WINDOW - stream->window_size);
    if (file_read(stream->file, stream->at, stream->window, stream->window_size, first_error(stream)))
        return stream->window;
    stream->window_size = 0;
    return NULL;
}

static tmsize_t on_read(thandle_t handle, void *into, tmsize_t wanted)
{
    TiffStream *stream = handle;
    size_t bytes = (size_t)CLAMP(stream->size - stream->at, 0, wanted);
    if (bytes == 0)
        return 0;
    if (bytes > TIFF_WINDOW) {
        if (!tiff_stream_flush(stream) ||
            !file_read(stream->file, stream->at, into, bytes, first_error(stream)))
            return -1;
    } else {
        const char *from = slide_window(stream, bytes);
        if (!from)
            return -1;
        memcpy(into, from, bytes);
    }
    stream->at += (int64_t)bytes;
    return (tmsize_t)bytes;
}

static tmsize_t on_write(thandle_t handle, void *from, tmsize_t bytes)
{
    TiffStream *stream = handle;
    for (size_t done = 0, part; done < (size_t)bytes && !stream->placed_strip; done += part) {
        part = MIN((size_t)bytes - done, (size_t)TIFF_WINDOW);
        char *to = slide_window(stream, part);
        if (!to)
            return -1;
        memcpy(to, (char *)from + done, part);
        stream->window_size = MAX(stream->window_size, (size_t)(to - stream->window) + part);
        stream->window_changed = true;
        stream->at += (int64_t)part;
        stream->size = MAX(stream->size, stream->at);
    }
    return bytes;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    TiffStream *stream = handle;
    int64_t end = stream->placed_strip ? stream->placed_strip : stream->size;
    offset += (toff_t)(whence == SEEK_END ? end : whence == SEEK_CUR ? stream->at : 0);
    if (offset > INT64_MAX / 2)
        return (toff_t)-1;
    stream->at = (int64_t)offset;
    return offset;
}

static toff_t on_size(thandle_t handle)
{
    return (toff_t)((TiffStream *)handle)->size;
}

static int on_close(thandle_t handle G_GNUC_UNUSED)
{
    return 0;
}

G_GNUC_PRINTF(4, 0)
static int on_error(TIFF *tiff G_GNUC_UNUSED, void *handle, const char *module G_GNUC_UNUSED,
                    const char *format, va_list args)
{
    TiffStream *stream = handle;
    g_autofree char *message = g_strdup_vprintf(format, args);
    file_fail(stream->file, first_error(stream),
              "the TIFF file is damaged, truncated or of an unknown kind: %s", message);
    return 1;
}

/* Warnings about tags are everyday, but a decoder's warning means that it made up pixels. */
G_GNUC_PRINTF(4, 0)
static int on_warning(TIFF *tiff, void *handle, const char *module, const char *format, va_list args)
{
    bool is_damage = module && (strcmp(module, "JPEGLib") == 0 || g_str_has_prefix(module, "Fax") ||
                                g_str_has_prefix(module, "PackBits") || strcmp(module, "LibJpeg") == 0 ||
                                strcmp(module, "_TIFFCheckDirNumberAndOffset") == 0);
    return is_damage ? on_error(tiff, handle, module, format, args) : 1;
}

bool tiff_stream_open(TiffStream *stream, const File *file, int64_t size, const char *mode)
{
    *stream = (TiffStream){.file = file, .size = size};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, stream);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, stream);
    stream->tiff = TIFFClientOpenExt(file->path, mode, stream, on_read, on_write, on_seek, on_close, on_size,
                                     NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return stream->tiff != NULL;
}

bool tiff_stream_fail(TiffStream *stream, GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(&stream->error);
    return cause ? fail(error, ERROR_DATA, "%s", cause->message)
                 : file_fail(stream->file, error, "the TIFF file is damaged or truncated");
}

void tiff_stream_close(TiffStream *stream)
{
    g_clear_pointer(&stream->tiff, TIFFClose);
    g_clear_error(&stream->error);
}
