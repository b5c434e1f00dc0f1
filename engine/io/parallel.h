/* Sharing the pieces of one read or write among the cores. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef bool (*PieceFunction)(void *data, int64_t piece, GError **error);

/* Calls the function for each piece from 0 up to `count`, in order of starting. The caller works too, and
 * all callers together have at most one helper for each other core, so calls may nest. `bytes`, the size of
 * the whole work, decides how many helpers are worth starting. The error is that of the first failed
 * piece. */
bool parallel_for(int64_t count, size_t bytes, PieceFunction function, void *data, GError **error);
