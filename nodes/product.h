/* The products of <reduce>. */
#pragma once

#include "steps.h"

/* Over the axes of `mask`, which are not empty. With `skips`, a NaN counts as 1. */
void add_product(Steps *steps, Region out, Region in, unsigned mask, bool skips);
