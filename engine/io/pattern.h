/* Paths with the shell's wildcards: *, ? and [a-z]. */
#pragma once

#include "base/error.h"

/* Whether a path has wildcards and is not itself the name of a file. */
bool path_is_pattern(const char *path);

/* The files that match, never folders, in natural order (p2 before p10). No match is an ERROR_USAGE.
 * The result owns its strings. */
GPtrArray *pattern_expand(const char *pattern, GError **error);

/* Finds the text that a pattern's wildcards stand for, by which the files of two patterns pair up. */
GRegex *pattern_compile(const char *pattern);
/* The text of each run of wildcards in `path`, joined by slashes. Free it with g_free. */
char *pattern_key(const GRegex *pattern, const char *path);

/* For sorting an array of strings, in which runs of digits compare as numbers. */
int compare_naturally(const void *a, const void *b);
