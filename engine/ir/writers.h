/* Finds the one writer that a read lies within, among the many that a buffer may have. */
#pragma once

#include "ir/usage.h"

typedef struct Writers Writers;

Writers *writers_new(Pipeline *pipeline, const Usage *usage);

/* Whether a write stores every element of its box. */
bool touch_fills(const Touch *write);

/* The write, standing still, whose box held all that `read` can see when the buffer was first asked about; or
 * NULL. */
const Touch *writers_find(Writers *writers, const Region *read);

/* Moves a region that lies within `from` to the same place within `to`, a box of the same extents. */
void region_move(Arena *arena, Region *region, const Region *from, const Region *to);
