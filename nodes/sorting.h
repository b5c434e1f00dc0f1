/* Sorting, for <sort> and the medians. NaNs come last. */
#pragma once

#include "steps.h"

/* The integer type whose order stands for that of `scalar`. */
Scalar key_scalar(Scalar scalar);

/* Sorts each run of `length` scalars of `in` into `out`, which has the same type, and not half. */
void add_row_sort(Steps *steps, Region out, Region in, int64_t length);

/* The most terms worth a network. Longer ones compile slowly. */
enum { MOST_NETWORK_TERMS = 49 };

/* Appends to a map's body the statements of a sorting network, and replaces `terms`, which are expressions,
 * with the names of the same values in order. What the rest of the body does not use is dropped later.
 * `type` comes before each statement: "" in a map. */
void write_network(Steps *steps, GString *body, const char *type, const char **terms, int count);

/* `in` with the axes of `mask` moved to the end, and half made float. */
Region with_axes_last(Steps *steps, Region in, unsigned mask);
