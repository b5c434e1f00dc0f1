/* Where a path leads, found out before anything is written there. */
#pragma once

#include "base/error.h"

/* Where the symbolic links at the end of a path lead, even if nothing is there yet. A link that stands for an
 * open descriptor, as /dev/stdout does, or that is in a loop, stays a link. Free the result with g_free. */
char *path_follow(const char *path);

/* The same text for all the names that lead to one file, or to one of the arrays in a file that holds many,
 * whether it exists yet or not. NULL for a device. Free it with g_free. */
char *path_identity(const char *name);

/* Whether writing this replaces one array among others, which an input may reach under another name. */
bool path_is_part(const char *name);
/* The name itself, or a pattern's matches. If it looks inside HDF5 files and Zarr stores, it adds the arrays
 * that reading reaches through links, defaults and virtual datasets. The result owns its strings. */
GPtrArray *path_sources(const char *name, bool looks_inside);

/* Fails with ERROR_DATA if the file could not be created or replaced. */
bool path_check_writable(const char *name, GError **error);
