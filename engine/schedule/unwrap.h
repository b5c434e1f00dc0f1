/* A tile at an edge that wraps would need the far end of every array, and so all that lies between. Instead
 * each stage that others read goes on past both ends, and only what is read from memory wraps.
 *
 *     b[i] = f(a[i]), 0 <= i < n;  c = b[i - 1] + b[i + 1], wrapping
 *     ->  b[i] = f(a[i - 1]), wrapping, 0 <= i < n + 2;  c = b[i] + b[i + 2]
 */
#pragma once

#include "schedule/group.h"

/* The group as it is, unless its stages have one shape and read each other across such edges only by fixed
 * offsets. */
StageGroup group_unwrap(Arena *arena, const StageGroup *group);
