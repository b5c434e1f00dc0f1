/* Arrays in CSV, TSV and text files: what other parts need besides the format itself. */
#pragma once

#include "io/read.h"

/* Reads rows of any lengths into one 1-D array, and appends each row's length, an int64_t, to `lengths`.
 * The type may be unknown. */
Array *text_read_rows(const char *path, Type type, GArray *lengths, GError **error);

/* Appends the headings of the cells that append_cells gives for an element called `name`, which may be "". */
void append_headings(GString *out, Type type, const char *name, const char *separator);

/* Text has no type or rank of its own, so a file of whole numbers or of one row looks unlike its fellows. If
 * the paths are of text, declares what is left open so that it fits them all, with at least this many
 * axes. */
void text_declare_alike(const GPtrArray *paths, int least_rank, Declared *declared);
