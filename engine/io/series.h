/* An array that is written as a file for each index of its first axis, because its file's name has {index} or
 * {index:04} in it. write.h does this for such names, so only it and the checks of paths need this. */
#pragma once

#include "io/array.h"

bool path_is_series(const char *name);
/* The name of one of the files. Free it with g_free. */
char *series_name(const char *name, int64_t index);

typedef struct Series Series;

/* Fails if the format cannot hold a slice. The array is written from its data, unless a draft is opened. */
Series *series_new(const char *name, const Array *array, GError **error);
void series_free(Series *series);

/* The draft is a folder with a file for each slice. With no path it is a hidden one, which goes when the
 * series is freed. Returns its descriptor, or -1. */
int series_open_draft(Series *series, const char *draft, GError **error);
bool series_put(const Series *series, const Span *box, const void *data, GError **error);
/* Puts each file in its place, on all cores. */
bool series_commit(Series *series, GError **error);
