/* Lets a window serve stencils in three dimensions. It then walks through the planes, and each point takes a
 * few rows of its plane, with as many more of the earlier stages as those need.
 *
 *     b = a[z, y-1] + a[z, y+1];  c = b[z-1, y] + b[z, y+1]
 *         ->   for k, z:  b0 = a[z, 2k-1] + a[z, 2k+1];  b1 = …;  b2 = …
 *                         c[z, 2k] = b0[z-1] + b1[z];  c[z, 2k+1] = b1[z-1] + b2[z]
 *
 * The last rows may lie beyond the domain. Their writes have BORDER_ZERO, which here drops them. Only the
 * code generator knows that, so the optimiser must not see these stages. */
#pragma once

#include "base/arena.h"
#include "schedule/group.h"

/* A stage for each of `count` rows of each of the group's. It has none if they do not read each other so
 * simply. */
StageGroup group_by_rows(Arena *arena, const StageGroup *group, int count);
