/* The values of a --sweep: a list such as "1,2,4", or a range such as "1:3:0.5". */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The texts of the values, which the arena owns; there is at least one. A range leaves out its end, and
 * counts in decimals: 0:0.4:0.1 gives exactly 0, 0.1, 0.2 and 0.3. Errors are ERROR_USAGE. */
GPtrArray *sweep_values(Arena *arena, const char *name, const char *text, GError **error);
