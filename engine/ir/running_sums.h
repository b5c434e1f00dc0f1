/* A scan as a stage: each point is a line along the axis, and a loop stores its sums. */
#pragma once

#include "ir/stage.h"

/* Both regions have one shape and hold single numbers. Those of `out` are of a type that has arithmetic. */
Stage *stage_running_sums(Arena *arena, const Region *out, const Region *in, int axis);
