/* Sorting, for <sort> and the medians. NaNs come last. */
#pragma once

#include "steps.h"

/* The integer type whose order stands for that of `scalar`. */
Scalar key_scalar(Scalar scalar);

/* Sorts each run of `length` scalars of `in` into `out`, which has the same type, and not half. */
void add_row_sort(Steps *steps, Region out, Region in, int64_t length);

/* The longest row whose order can be found. */
#define MOST_ORDERED ((int64_t)1 << 32)

/* The same as a stable sort, which also gives each value's place in its row as a long. All three have one
 * shape, and `out` need not have a buffer. */
void add_row_order(Steps *steps, Region order, Region out, Region in, int64_t length);

/* `rows` has two axes and `ranks`, of longs, has three. out[r, i, j] is what sorting row r puts at ranks[r,
 * i, j]. */
void add_ranked_values(Steps *steps, Region out, Region rows, Region ranks);

/* The key of a value, and the value of a key, in a map. Every NaN has the greatest key. */
const char *key_text(Steps *steps, const char *value, Scalar scalar);
const char *unkeyed_text(Steps *steps, const char *key, Scalar scalar);

/* The most terms worth a network. Longer ones compile slowly. */
enum { MOST_NETWORK_TERMS = 49 };

/* Appends to a map's body the statements of a sorting network, and replaces `terms`, which are expressions,
 * with the names of the same values in order. What the rest of the body does not use is dropped later.
 * `type` comes before each statement: "" in a map. */
void write_network(Steps *steps, GString *body, const char *type, const char **terms, int count);

/* `in` with the axes of `mask` moved to the end, and half made float. */
Region with_axes_last(Steps *steps, Region in, unsigned mask);
