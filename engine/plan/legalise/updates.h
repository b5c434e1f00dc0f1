/* A loop whose body writes only part of a carry's `next` must keep the rest, and should not copy it at each
 * step.
 *
 *     next[t] = 2 * current[t]    ->    row = 2 * current[t]
 *                                       next = current           (which pass_share drops, to work in place)
 *                                       next[t] = row
 *
 * Where the writes cannot wait like that, the small parts of `current` that are read later are saved first.
 * Where the body writes the same large part at every step, the carry is primed instead: both halves of its
 * ping-pong start with the rest in them. */
#pragma once

#include "ir/pipeline.h"

/* Leaves no carry that `keeps`. */
void prepare_updates(Pipeline *pipeline);
