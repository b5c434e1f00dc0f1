/* An open file, and the array as the file stores it. Formats describe it, and this reads any part of it. */
#pragma once

#include "io/calibration.h"
#include "io/chunk_cache.h"
#include "io/file.h"
#include "io/location.h"
#include "io/read.h"
#include "io/selection.h"

/* Limits on what a file may claim to hold. */
enum { LONGEST_IMAGE_SIDE = 1000000, LARGEST_RECORD = 1 << 20 };

typedef struct Format Format;

typedef struct {
    Arena *arena; /* owns the origin itself and the format's state */
    const Format *format;
    File file;
    int64_t file_size;
    const char *part;  /* what the name picks from the file, or NULL */
    const char *slice; /* or NULL; a format that applies the slice itself clears it */
    const char *query; /* or NULL; then the part is the whole name before it */
    Declared declared; /* of the array before it is sliced */

    /* Set by the format's `open`. */
    Type type; /* a record may be packed */
    Shape shape;
    Calibration calibration; /* by stored axis; the rank is filled in */
    bool transposed;         /* the array's axes are the stored ones in reverse */
    bool has_channels;       /* the last axis is an image's colour */
    bool has_planes;         /* the last axis but two is, and goes last if colour is wanted */
    bool must_turn;          /* the calibration's orientation applies even if no picture is wanted */
    void *state;

    /* Where the elements are: in `decoded`, or in chunks, or else behind the format's `read`. */
    void *decoded; /* from pages_new */
    bool is_chunked;
    Shape chunk;
    int64_t start; /* of the data, in a file that flat_read serves */
    bool swapped;  /* its bytes are in the other order */

    /* Set by whoever reads chunks in part: where they are kept, and all that will be read. */
    ChunkCache *cache;
    int64_t cache_file;
    Transfer wanted;
} Origin;

Origin *origin_open(const char *name, const Declared *declared, GError **error);
/* The same in a given format. It takes the location's texts. */
Origin *origin_open_as(const Format *format, Location location, const Declared *declared, GError **error);
void origin_free(Origin *origin);
size_t origin_bytes(const Origin *origin);

/* Reads in this thread alone. Any number of threads may call it at once. */
bool origin_read(const Origin *origin, const Transfer *transfer, GError **error);

/* Some of the file's own bytes, with a zero after them. Free them with g_free. */
char *origin_load(const Origin *origin, int64_t offset, size_t bytes, GError **error);

/* For formats whose data lies plainly from `start` on: checks that it is all there, and reads it. */
bool flat_check(const Origin *origin, GError **error);
bool flat_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
/* The same from any place in the file. */
bool flat_read_at(const Origin *origin, int64_t position, size_t bytes, void *into, GError **error);

/* For images: sets the type and shape, within the limits. One channel adds no axis. */
bool origin_set_image(Origin *origin, Type type, int64_t height, int64_t width, int64_t channels,
                      GError **error);
/* Whether the graph asks for the picture that a viewer shows, rather than the stored numbers. */
static inline bool origin_wants_picture(const Origin *origin)
{
    return origin->declared.channels;
}
/* Whether it asks for a last axis of that many channels, in any way. */
bool origin_wants_channels(const Origin *origin, int64_t channels);
