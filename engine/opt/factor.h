/* Work that a stencil repeats for several neighbours is done once and shifted instead. The operations and
 * their order stay the same, so the result does too. */
#pragma once

#include "ir/pipeline.h"

/* Converts each element before it is shifted, and computes once a row what is needed for several rows, such
 * as the row sums of a box filter. `axis_y` may be -1. */
Stage *stage_factor(Arena *arena, const Stage *stage, int axis_y);
