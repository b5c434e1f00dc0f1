/* The values of a row that have some ranks: by a search through their digits, or by sorting. */
#pragma once

#include "steps.h"

/* `rows` has two axes and `ranks`, of longs, has three. out[r, i, j] is what sorting row r puts at ranks[r,
 * i, j]. */
void add_ranked_values(Steps *steps, Region out, Region rows, Region ranks);
