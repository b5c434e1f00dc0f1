/* Scattering as a step of another node. */
#pragma once

#include "steps.h"

typedef enum { SCATTER_SUM, SCATTER_MIN, SCATTER_MAX } ScatterOp;

/* `in` has the shape of `at` and then the last axes of `out`, or is one value for every place. It holds
 * scalars, and not half. `out` has its type, or for a sum of integers long or ulong. */
void add_scatter(Steps *steps, ScatterOp op, Region out, Region in, Region at);
