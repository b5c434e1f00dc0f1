/* The values of a row that have some ranks: by a search through their digits, or by sorting. */
#pragma once

#include "steps.h"

/* out[o, q, side, i] is what sorting lines[o, :, i] puts at ranks[o, q, side, i], a long. Unless the last
 * axis has a length of 1, the lines suit add_column_sort. */
void add_ranked_values(Steps *steps, Region out, Region lines, Region ranks);
