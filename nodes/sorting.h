/* Sorting, for <sort> and the medians. NaNs come last. */
#pragma once

#include "infer.h"
#include "steps.h"

/* Sorts each run of `length` scalars of `in` into `out`, which has the same type, and not half. */
void add_row_sort(Steps *steps, Region out, Region in, int64_t length);

/* The same along a middle axis, where it lies. Only some devices and shapes suit that. */
bool suits_column_sort(const Steps *steps, Scalar scalar, Lines lines);
void add_column_sort(Steps *steps, Region out, Region in, Lines lines);

/* The longest row whose order can be found. */
#define MOST_ORDERED ((int64_t)1 << 32)

/* The same as a stable sort, which also gives each value's place in its row as a long. All three have one
 * shape, and `out` need not have a buffer. */
void add_row_order(Steps *steps, Region order, Region out, Region in, int64_t length);

/* `in` with the axes of `mask` moved to the end, and half made float. */
Region with_axes_last(Steps *steps, Region in, unsigned mask);
