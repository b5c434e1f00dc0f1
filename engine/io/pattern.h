/* Paths with the shell's wildcards: *, ? and [a-z]. Each may have a part and a slice after it (see
 * location.h), which hold no wildcards and pass to every match. */
#pragma once

#include "base/error.h"

/* Whether a path has wildcards and is not itself the name of a file. */
bool path_is_pattern(const char *name);

/* The files that match, and folders that are arrays, in natural order (p2 before p10). No match is an
 * ERROR_USAGE. The result owns its strings. */
GPtrArray *pattern_expand(const char *name, GError **error);

/* Finds the text that a pattern's wildcards stand for, by which the files of two patterns pair up. */
GRegex *pattern_compile(const char *name);
/* The text of each run of wildcards in a match, joined by slashes. Free it with g_free. */
char *pattern_key(const GRegex *pattern, const char *name);

/* For sorting an array of strings, in which runs of digits compare as numbers. */
int compare_naturally(const void *a, const void *b);
