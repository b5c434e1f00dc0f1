/* A loop whose body writes only part of a carry's `next` must keep the rest, and should not copy it at each
 * step.
 *
 *     next[t] = current[t, ::-1]    ->    row = current[t, ::-1]
 *                                         next = current           (which pass_share drops, to work in place)
 *                                         next[t] = row
 *
 * A stage needs no such row if each of its points reads only its own element, and those that the step leaves
 * alone. Where the writes cannot wait like that, the small parts of `current` that are read later are saved
 * first. Where the body writes the same large part at every step, the carry is primed instead: both halves of
 * its ping-pong start with the rest in them. */
#pragma once

#include "ir/pipeline.h"

/* Leaves no carry that `keeps`. */
void prepare_updates(Pipeline *pipeline);
