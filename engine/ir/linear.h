/* An integer term as a constant plus multiples of other terms. */
#pragma once

#include "ir/builder.h"

enum { LINEAR_TERMS = 8 };

/* Start with all zeros. The terms are in the order of their making, so equal sums have one form. */
typedef struct {
    int count;
    Term *terms[LINEAR_TERMS];
    int64_t scales[LINEAR_TERMS], constant;
} Linear;

/* Adds scale * term, taken apart as far as it is exact. Numbers that the host knows join the constant.
 * Returns false, and leaves the sum unusable, if it has no room. */
bool linear_add(Linear *sum, int64_t scale, Term *term);

/* Removes the index of the last axis that the sum has, and returns it with its scale; or NULL. */
Term *linear_take_index(Linear *sum, int64_t *scale);

/* The sum without its constant; NULL if that is all it has. */
Term *linear_rest(Code *code, const Linear *sum);

void linear_range(const Linear *sum, Wide *least, Wide *most);
