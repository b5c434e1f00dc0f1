/* Arrays as text for people. */
#pragma once

#include "io/array.h"

/* A scalar's value, or rows in nested brackets, with no final newline. Past 1,000 elements only the ends of
 * each axis are shown. Free it with g_free. */
char *array_text(const Array *array);

/* Appends one element as the cells of a table: a cell for each lane and field, and "1+2j" for a complex
 * number.
 */
void append_cells(GString *out, Type type, const void *element, const char *separator);
