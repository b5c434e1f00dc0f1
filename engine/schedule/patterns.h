/* Patterns in how a stage goes through memory, which suggest shapes of register tile. */
#pragma once

#include "base/target.h"
#include "schedule/nest.h"

/* After how many steps of a loop the quotients and remainders of its index by small numbers repeat their
 * pattern. */
int period_along(const Nest *nest, int loop);

/* For a stage that repeats a pattern of pairs along its last axes, as enlarging twice does: its operations
 * for one point, once the pattern is written out. Otherwise 0. */
double operations_in_pairs(const Target *target, const Stage *stage);

/* Whether points read their neighbours along x, and so have loads in common. */
bool reads_along_rows(const Nest *nest);

/* Whether neighbours along x gather from different rows of a picture. Those along y then lie no further
 * apart. */
bool gathers_across_rows(const Nest *nest);

/* Whether a loop walks along a row that all lanes read or, `by_lane`, along a row for each. Several turns
 * could then share one load. */
bool loads_along_loop(const Nest *nest, bool by_lane);

/* Whether neighbouring points store several words apart. Lanes or rows would spread a warp's stores further
 * still. */
bool stores_interleave(const Nest *nest);
