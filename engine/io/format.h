/* What each file format provides. A new format is one file in io/formats and one line in format.c. */
#pragma once

#include "io/origin.h"

typedef enum {
    AXES_EXACT, /* the file says how many axes it has */
    AXES_PAGES, /* a single page may stand for a stack of one */
    AXES_TABLE, /* an axis of length 1 may be left out */
} Axes;

struct Format {
    const char *extensions[6];
    const char *name;
    const char *missing; /* in a build without the format's library, the package that has it */
    Axes axes;
    bool has_parts;           /* a name may go on after a colon */
    const char *default_part; /* if parts are paths, and each can be written alone: the one that none means */
    bool writes_parts;        /* a part means something to `encode` too */
    bool is_folder;           /* `open` gets no open file */
    bool may_be_empty;

    bool (*open)(Origin *origin, GError **error);
    /* These two are called by many threads at once. `read` gives whole elements from any byte offset in the
     * array. `decode` gives the chunk at a box, as an array of the chunk's shape even where the box is
     * less. */
    bool (*read)(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error);
    bool (*decode)(const Origin *origin, const Span *box, void *into, GError **error);
    /* Where a name may lead to other arrays than it spells: adds the names of those, made with g_malloc. */
    void (*list_sources)(const Origin *origin, GPtrArray *names);

    /* Opens what writing will need, so that a missing library is found before a run. It may be NULL. */
    bool (*load_writer)(const File *file, GError **error);
    /* To the rest, an array that is being written is an origin too: its file has the output's path, and its
     * part, type, shape and calibration are set. A vector's lanes are a last axis.
     *
     * NULL, or says why the format cannot hold this array, and what to do; free the text with g_free. */
    char *(*refuse)(const Origin *array);
    /* Then one of three. Where the file holds the array's bytes as they are: where they start, and a function
     * that writes everything around them. */
    int64_t (*data_start)(const Origin *array);
    bool (*surround)(const File *file, const Origin *array, GError **error);
    /* Or a function that writes the whole file, reading the array as it goes. */
    bool (*encode)(const File *file, const Origin *array, GError **error);
    /* Or one that also puts the result in its place, whole or not at all. */
    bool (*save)(const Origin *array, GError **error);
    /* Where that copies the rest of a file, this does it once for several arrays of that file. */
    bool (*save_together)(const Origin *const *arrays, size_t count, GError **error);
};

extern const Format npy_format, raw_format, cf32_format, netpbm_format, png_format, jpeg_format, tiff_format,
    text_format, hdf5_format, zarr_format, fits_format, wav_format, flac_format, number_format, query_format;

/* By the extension of the name's file, in any letter case. */
const Format *format_of(const char *name, GError **error);
bool path_has_extension(const char *name, const char *extension);
/* The same for the first `length` bytes of a path. */
const Format *format_by_name(const char *path, size_t length);
/* Fails with what to install, if this build lacks the format's library. */
bool format_check_built(const Format *format, const char *path, GError **error);
/* Whether reading and writing its files is likely to be bound by the processor. */
bool format_is_compressed(const Format *format);

/* For encoders: some of the array's bytes, which last until `*buffer` is freed or used again. */
const void *array_view(const Origin *array, size_t offset, size_t bytes, void **buffer, GError **error);
/* Copies all of its bytes into a file. `change`, if not NULL, alters each run of elements on the way. */
bool array_copy(const Origin *array, const File *file, int64_t offset,
                void (*change)(Type type, void *data, size_t count), GError **error);

/* What an image format can hold. */
typedef struct {
    const char *name;
    bool holds_ushort;
    unsigned channels; /* bit c is set if it holds c channels */
    const char *shapes;
    int64_t longest_side;
} ImageLimits;

char *image_refuse(const ImageLimits *limits, const Origin *array);
int image_channels(const Shape *shape);
