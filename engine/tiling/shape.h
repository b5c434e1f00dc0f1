/* Choosing the shape of a pass's tiles, and how many are in flight, within the limits on memory. */
#pragma once

#include "tiling/pass.h"

/* Sets the pass's lengths, lanes and estimate to the quickest that seem to fit, cutting only its `axes`. If
 * none does, returns false and leaves those that need the least memory. */
bool pass_guess_shape(Pass *pass);

/* Whether a pass whose shape was guessed could be cut so much finer that it will fit whatever the planner
 * makes of it. */
bool pass_surely_fits(const Pass *pass);

/* As pass_guess_shape, but plans some of the tiles to learn how much memory they really take. If the planner
 * refuses even the smallest tiles, *refusal says why. */
bool pass_fit_shape(Pass *pass, GError **refusal);

/* The limit on memory under which a pass would fit with the smallest tiles, which it has. */
size_t pass_needs(const Pass *smallest);
