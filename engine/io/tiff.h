/* TIFF, through libtiff: what its reader and writer share. */
#pragma once

#include "io/format.h"

#include <tiffio.h>

enum { TIFF_WINDOW = 4096 };

/* libtiff's view of a file. libtiff reads and writes a few bytes at a time, so those go through a window. */
typedef struct {
    TIFF *tiff;
    const File *file;
    int64_t at, size;
    GError *error; /* the first that the file or libtiff reported */

    /* If not 0, libtiff is adding a strip that the file already holds at this offset. */
    int64_t placed_strip;

    int64_t window_start;
    size_t window_size;
    bool window_changed;
    char window[TIFF_WINDOW];
} TiffStream;

/* `size` is where the file ends. tiff_stream_close must follow, even after a failure. */
bool tiff_stream_open(TiffStream *stream, const File *file, int64_t size, const char *mode);
/* Writes out what the window holds. */
bool tiff_stream_flush(TiffStream *stream);
/* Hands over the error behind a failed call, and returns false. */
bool tiff_stream_fail(TiffStream *stream, GError **error);
void tiff_stream_close(TiffStream *stream);

/* What other programs note in the description of the first page. */
typedef struct {
    Shape shape;       /* of the array that tifffile or cldag saved; no axes if there is none */
    bool is_truncated; /* tifffile listed only the first page */
    int64_t images;    /* of an ImageJ stack, else 0 */
} TiffNotes;

TiffNotes tiff_notes(TIFF *tiff);

bool tiff_open(Origin *origin, GError **error);
bool tiff_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
