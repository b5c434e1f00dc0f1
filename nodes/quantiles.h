/* The median and percentiles of <reduce>. */
#pragma once

#include "steps.h"

typedef struct {
    const Number *percents; /* NULL for the median */
    int count;
    bool skips_nans;
} Quantiles;

/* Over the axes of `mask`, which are not empty. If there are several, they lie along the first axis of
 * `out`. */
void add_quantiles(Steps *steps, Region out, Region in, unsigned mask, const Quantiles *quantiles);
