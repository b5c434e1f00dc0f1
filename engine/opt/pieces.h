/* Arrays that are written as an interior and a rim: see pass_pieces. */
#pragma once

#include "ir/usage.h"

enum { MOST_PIECES = 32 };

/* Whether a buffer has an interior, or in a loop a few cheap zones, and only such writers as can be evaluated
 * anywhere. */
bool buffer_has_rim(const Usage *usage, const Buffer *buffer);
