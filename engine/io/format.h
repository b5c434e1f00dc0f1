/* What each file format provides. A new format is one file and one line in format.c. */
#pragma once

#include "io/file.h"
#include "io/read.h"

/* Limits on what a file may claim to hold. */
enum { LONGEST_IMAGE_SIDE = 1000000, LARGEST_RECORD = 1 << 20 };

typedef struct Format Format;

/* An open file, and the array as the file stores it. */
typedef struct {
    Arena *arena; /* owns the origin itself and the format's state */
    const Format *format;
    File file;
    int64_t file_size;
    Declared declared;

    /* Set by the format's `open`. */
    Type type; /* a record may be packed */
    Shape shape;
    bool transposed;   /* the first axis varies fastest */
    bool has_channels; /* the last axis is an image's colour */
    int64_t start;     /* of the data, in a file that flat_read serves */
    bool swapped;      /* its bytes are in the other order */
    bool keeps_place;  /* `read` changes the state */
    void *state;

    void *decoded; /* NULL, or the whole array, from pages_new, which then serves every read */
} Origin;

typedef enum {
    AXES_EXACT, /* the file says how many axes it has */
    AXES_PAGES, /* a single page may stand for a stack of one */
    AXES_TABLE, /* an axis of length 1 may be left out */
} Axes;

struct Format {
    const char *extensions[4];
    Axes axes;

    bool (*open)(Origin *origin, GError **error);
    /* One of these two, unless `open` sets `decoded`. `read` gives whole elements from any byte offset in the
     * array; `decode` gives it all. */
    bool (*read)(Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
    bool (*decode)(Origin *origin, void *into, GError **error);

    /* Arrays reach the rest with a vector's lanes as a last axis. NULL, or says why the format cannot hold
     * this one, and what to do; free the text with g_free. */
    char *(*refuse)(Type type, const Shape *shape);
    /* Either `encode`, or, where the file holds the array's bytes as they are, where they start and a
     * function that writes everything around them. */
    bool (*encode)(const File *file, const Array *array, GError **error);
    int64_t (*data_start)(Type type, const Shape *shape);
    bool (*surround)(const File *file, Type type, const Shape *shape, GError **error);
};

extern const Format npy_format, raw_format, pgm_format, png_format, jpeg_format, tiff_format, text_format;

/* By extension, in any letter case. */
const Format *format_of(const char *path, GError **error);
bool path_has_extension(const char *path, const char *extension);

Origin *origin_open(const char *path, const Declared *declared, GError **error);
void origin_free(Origin *origin);
size_t origin_bytes(const Origin *origin);
bool origin_read(Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
/* Some of the file's own bytes, with a zero after them. Free them with g_free. */
char *origin_load(const Origin *origin, int64_t offset, size_t bytes, GError **error);

/* For formats whose data lies plainly from `start` on: checks that it is all there, and reads it. */
bool flat_check(const Origin *origin, GError **error);
bool flat_read(Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
/* The same from any place in the file. */
bool flat_read_at(const Origin *origin, int64_t position, size_t bytes, void *into, GError **error);
/* Reverses the bytes of each of `count` scalars. */
void swap_bytes(void *data, size_t size, size_t count);

/* For images: sets the type and shape, within the limits. One page or one channel adds no axis. */
bool origin_set_image(Origin *origin, Type type, int64_t pages, int64_t height, int64_t width,
                      int64_t channels, GError **error);

/* What an image format can hold. */
typedef struct {
    const char *name;
    bool holds_ushort;
    unsigned channels; /* bit c is set if it holds c channels */
    const char *shapes;
    int64_t longest_side;
} ImageLimits;

char *image_refuse(const ImageLimits *limits, Type type, const Shape *shape);
int image_channels(const Shape *shape);
