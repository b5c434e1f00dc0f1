/* TIFF: what the parts of its reader and writer share. libtiff reads and writes the directories, and decodes
 * every compression but Deflate and PackBits, whose damage it lets pass. */
#pragma once

#include "base/number.h"
#include "io/format.h"

#include <tiffio.h>

enum { TIFF_WINDOW = 4096 };
/* No mapping, and strips as the file has them. */
#define TIFF_READING "rmc"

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

/* What the pages of a series have in common. */
typedef struct {
    uint32_t height, width;
    uint16_t samples, bits, sample_format;
    uint16_t planes; /* 1, or as many as the samples if each lies apart */
} TiffPixels;

/* A strip is a tile as wide as the page. */
typedef struct {
    uint64_t offset, bytes;
} TiffTile;

typedef struct {
    uint64_t directory;
    TiffPixels pixels;
    uint16_t photometric, compression, predictor;
    bool is_preview; /* it is flagged as a thumbnail or a mask */
    bool is_tiled, has_reversed_bits;
    bool is_irregular; /* its tiles are not plain rows of pixels: their colour is subsampled, say */
    uint32_t tile_height, tile_width;
    uint32_t tile_count;
    const TiffTile *tiles; /* plane after plane; NULL if the file does not list the page */
    int64_t start;         /* of its pixels if they lie in the file as they do in memory, else 0 */
} TiffPage;

/* What tifffile, ImageJ or an OME writer notes in the description of the first page. */
typedef struct {
    Shape shape;             /* of the array that tifffile or cldag saved, or no axes */
    char axes[MAX_RANK + 1]; /* its letters, or "" */
    Shape stack;             /* or else the axes that the pages run through, slowest first, or none */
    char stack_axes[7];      /* T, Z and C in some order; OME may split each in two */
    GArray *order;           /* NULL, or for each place in the stack the number of its page */
    int series_count;        /* of an OME file */
    bool has_signed_values;  /* ImageJ has added 32768 to them */
    AxisScale x, y, z, time; /* a unit without a step is that of the resolution tags */
} TiffNotes;

/* `page` is the first. `series` picks one of an OME file's images. */
bool tiff_read_notes(const Origin *origin, const char *description, const TiffPage *page, int series,
                     TiffNotes *notes, GError **error);
bool tiff_read_ome(const Origin *origin, const char *description, const TiffPage *page, int series,
                   TiffNotes *notes, GError **error);

/* How an array is written as pages. */
typedef struct {
    TiffPixels pixels;
    int stack_rank;          /* the axes before those of a page */
    int y;                   /* the axis of the rows */
    char axes[MAX_RANK + 1]; /* a letter for each, Q where none is known */
} TiffLayout;

/* The description of the first page, and what the resolution tags are to count pixels per, in metres: 0 if
 * the description gives that unit. Free it with g_free. */
char *tiff_describe(const Origin *array, const TiffLayout *layout, double *resolution_unit);
/* NULL if OME-TIFF cannot hold the array. */
char *tiff_describe_ome(const Origin *array, const TiffLayout *layout);

/* The page's GeoTIFF tags as a calibration's attributes, which live in the arena; or NULL. */
const char *tiff_read_geography(Arena *arena, TIFF *tiff);
/* Sets them again, unless the pixels have been thinned out or turned. */
void tiff_write_geography(TIFF *tiff, const Calibration *calibration, int y_axis);

/* An open series of pages. */
typedef struct {
    GArray *pages;
    TiffPixels pixels;  /* as they are stored */
    int y_axis, x_axis; /* in the origin's shape; a single row may have no y axis, which is -1 */
    int channels;       /* that lie together in the array */
    int planes;         /* of a page in the array */
    bool is_swapped;
    GAsyncQueue *spare_streams;

    /* What happens to the stored samples. */
    bool is_rendered;             /* libtiff turns the page into RGB */
    const unsigned char *palette; /* three bytes for each index, or NULL */
    bool inverts, stretches, divides_by_alpha, is_signed;
    Number absent; /* the value of a tile that the file leaves out */
} TiffSeries;

/* Lists the file's pages, all of which the origin's arena owns. The stream is left at any of them. */
GArray *tiff_list_pages(const Origin *origin, TiffStream *stream, GError **error);
/* The pages of the image, without its previews; or those of the kind with that number, unless it is -1. */
GArray *tiff_choose_pages(const Origin *origin, const GArray *all, int kind, GError **error);
/* Adds pages that the file holds but does not list, or fails, if there are fewer than `promised`. */
bool tiff_complete_pages(const Origin *origin, GArray *pages, int64_t promised, GError **error);
/* Makes a page the one that libtiff describes and decodes. */
bool tiff_turn_to(TiffStream *stream, const TiffPage *page, GError **error);
bool tiff_pixels_equal(const TiffPixels *a, const TiffPixels *b);
/* The bytes of one row of one plane, as it is stored. */
size_t tiff_row_bytes(const TiffPixels *pixels, uint32_t width);

bool tiff_open(Origin *origin, GError **error);
bool tiff_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
bool tiff_decode(const Origin *origin, const Span *box, void *into, GError **error);
void tiff_free_stream(void *stream);
