/* Turns a group into the stages and arrays of a tile, before anything is cut. */
#pragma once

#include "schedule/tiles.h"

/* Sets the tiling's stages and arrays; or returns why the group cannot share tiles. A stage that others of
 * the group read writes only arrays of the tile, and a copy takes any that are kept to memory. */
const char *tiling_list_stages(Arena *arena, const Target *target, const StageGroup *group, Tiling *tiling);

/* -1 for a buffer in memory. */
int tiling_array_number(const Tiling *tiling, const Buffer *buffer);

/* A write without the subscripts by which a point's own loop fills an axis of the box. What is left, which is
 * put in `at`, says which point stores each element. */
Access access_without_turns(const Stage *stage, const Access *write, Subscript at[MAX_RANK]);
