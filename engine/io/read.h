/* Reading arrays from files, as a graph declares them.
 *
 * A path names an array (see location.h), or is a pattern (see pattern.h), whose files are stacked on a new
 * first axis. Errors name the file. They are ERROR_DATA, but for an unknown extension, a pattern that matches
 * nothing and a .raw file whose type or shape is not declared, which are ERROR_USAGE. */
#pragma once

#include "io/array.h"

enum { ANY_LENGTH = -1 };

/* What the graph says of an input. Zeros, or a NULL pointer, take the data as it is. */
typedef struct {
    Type type; /* values are converted to it; a vector's lanes are the file's last axis */
    bool has_shape;
    /* The rank settles what a file leaves open, such as whether one column of text is 1-D or 2-D. The
     * lengths, which may be ANY_LENGTH, serve only .raw. Comparing the result with the declaration is left to
     * the caller.
     */
    Shape shape;
    int channels;     /* 1, 3 or 4 converts an image's colour */
    bool joins_pages; /* a pattern's files that have the declared rank are joined along their first axis */
} Declared;

Array *array_read(const char *path, const Declared *declared, GError **error);

/* The same in steps: opening finds the type and shape without reading the data (text is parsed at once).
 * Any number of threads may read through one reader at once. */
typedef struct Reader Reader;

Reader *reader_open(const char *path, const Declared *declared, GError **error);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* A record type that was not declared lives as long as the reader. */
Type reader_type(const Reader *reader);
const Shape *reader_shape(const Reader *reader);

/* It lives as long as the reader. */
const Calibration *reader_calibration(const Reader *reader);

/* Whether each slice along the axis is spread over the whole array, so that many are best read at once. */
bool reader_scatters(const Reader *reader, int axis);

/* The shape of the chunks in which the data is compressed, or ones. Boxes on that grid share no chunk. */
Shape reader_chunk(const Reader *reader);
/* A chunk that a read takes only a part of stays decoded until the rest has been read. This limits the memory
 * for such chunks, which is otherwise a quarter of what is free. */
void reader_limit_cache(Reader *reader, size_t bytes);

/* Reads a box, and of it only every steps[axis]-th index, as a dense array. NULL steps are ones. The work is
 * shared among the cores, and needs little memory besides `into`. */
bool reader_read_box(Reader *reader, const Span *box, const int64_t *steps, void *into, GError **error);
/* The same for the box that keeps only `span` of one axis, and for the whole array. */
bool reader_read_span(Reader *reader, int axis, Span span, void *into, GError **error);
bool reader_read(Reader *reader, void *into, GError **error);

/* Arrays of unequal size, packed one after another. */
typedef struct {
    Array *values;  /* 1-D */
    Array *offsets; /* long, count + 1 */
    Array *shapes;  /* long, count by rank */
} Ragged;

/* A pattern gives an array for each file, a text file one for each row, and any other file one for each index
 * of its first axis. The declared shape is that of one such array. */
Ragged *ragged_read(const char *path, const Declared *declared, GError **error);
void ragged_free(Ragged *ragged);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ragged, ragged_free)
