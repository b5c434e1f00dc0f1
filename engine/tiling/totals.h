/* The result of a reduction whose pieces come from many tiles, in the host's memory. Floats are held as
 * doubles, so that a sum of many pieces loses nothing more. */
#pragma once

#include "ir/builtin.h"
#include "ranks/ranks.h"

typedef struct Totals Totals;

size_t totals_bytes(const Buffer *buffer);

Totals *totals_new(const Buffer *buffer, Combine combine, GError **error);
void totals_free(Totals *totals);

/* Takes in a piece: a box of the buffer, as a dense array of its type. */
void totals_add(Totals *totals, const Span *box, const void *piece);

/* Every rank calls this, once. Returns the buffer's elements, with the pieces of all ranks, in memory that
 * the totals own. */
const void *totals_finish(Totals *totals, const Ranks *ranks);
