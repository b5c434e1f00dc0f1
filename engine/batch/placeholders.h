/* {stem}, {index}, {index:04}, {shard}, a sweep's {name} and a manifest's {column} in the text of a
 * binding. */
#pragma once

#include "batch/items.h"

/* Fails at a placeholder that means nothing. Sets *varies if one depends on the item. */
bool placeholders_check(const Items *items, const char *text, bool *varies, GError **error);

/* Free the result with g_free. */
char *placeholders_fill(const Items *items, const char *text, int64_t index);

bool placeholders_has(const char *text, const char *name);

/* What {stem} gives for a file: its name without folder or extension. Free it with g_free. */
char *path_stem(const char *path);

/* The length of the text before its first placeholder. */
size_t placeholders_start(const char *text);
