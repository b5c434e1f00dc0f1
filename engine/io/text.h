/* Arrays in CSV, TSV and text files: what other parts need besides the format itself. */
#pragma once

#include "io/array.h"

/* Reads rows of any lengths into one 1-D array, and appends each row's length, an int64_t, to `lengths`.
 * The type may be unknown. */
Array *text_read_rows(const char *path, Type type, GArray *lengths, GError **error);

/* Appends the headings of the cells that append_cells gives for an element called `name`, which may be "". */
void append_headings(GString *out, Type type, const char *name, const char *separator);
