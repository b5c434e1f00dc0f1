/* Splitting a graph into passes: deciding which buffers are stored, and which each pass computes again. */
#pragma once

#include "tiling/pass.h"

/* The passes that store the `targets`, which are Piece. Buffers that the nodes do not write are stored
 * already; `chunks` gives the Shape of the chunks of those that are compressed. Fails with ERROR_DEVICE if
 * some node cannot be cut small enough. The arena owns the result. */
Passes *passes_new(Arena *arena, const Limits *limits, const GPtrArray *nodes, const GArray *targets,
                   GHashTable *chunks, GError **error);

/* The passes for some steps of a PASS_LOOP. They store the carries' next values and the test of `until`. */
Passes *passes_for_steps(Arena *arena, const Pass *loop, Span steps, GError **error);

double passes_seconds(const Passes *passes);
