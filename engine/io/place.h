/* Where a path leads, found out before anything is written there. */
#pragma once

#include "base/error.h"

/* The same text for all the paths that lead to one file, whether it exists yet or not. NULL for a device.
 * Free it with g_free. */
char *path_identity(const char *path);

/* Fails with ERROR_DATA if the file could not be created or replaced. */
bool path_check_writable(const char *path, GError **error);
