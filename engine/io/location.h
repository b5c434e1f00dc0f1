/* The text that names an array: FILE, then perhaps :PART for an array inside it, then perhaps a [SLICE].
 *
 *     scan.h5:/exchange/data[10:20, :, ::2]        table.csv:left,right        'raw/p?.tif[0]'
 *
 * A last @spacing or @rate asks for that of the array instead.
 * Text that is the name of an existing file is taken as it is spelt. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

typedef struct {
    char *file;        /* a file, a folder or a pattern; the text starts with it */
    char *part;        /* or NULL */
    char *slice;       /* without its brackets, or NULL */
    const char *query; /* "spacing" or "rate", static; or NULL */
} Location;

Location location_parse(const char *text);
void location_clear(Location *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Location, location_clear)

/* The file alone. Free it with g_free. */
char *location_file(const char *text);
/* What follows the file in the text, which may be "". */
const char *location_suffix(const char *text);

/* Whether the text is a number or a list, such as 1.5 or 2,0.5, which stands for an array of those. */
bool path_is_number(const char *text);

/* As stat. For a folder, the size is that of all the files in it, and the times are their latest. */
bool location_stat(const char *text, struct stat *status);
