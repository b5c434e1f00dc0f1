/* <select> and <label> in tiles. The node runs on each slab of its first axis as if that were all, and the
 * host joins the results in order. The rows that a slab selects follow those of the slabs before. A slab that
 * is labelled starts with the last plane of the one before, which shows what objects they share. */
#pragma once

#include "tiling/part.h"
#include "tiling/store.h"

bool node_is_stitched(const Node *node);

/* A copy of the node for some of its first axis. It hands its `count` on as a state. */
Node *stitch_slab(Arena *arena, const Node *node, Span slab, State *state);

typedef struct Stitcher Stitcher;

/* Every rank calls these two, but only the first has any slabs. */
Stitcher *stitcher_new(Run *run, const Node *node, GHashTable *stores, GError **error);
bool stitcher_finish(Stitcher *stitcher, GError **error);

/* Takes the next slab's `count`, and the box of `out` that it wrote. It may change the data. */
bool stitcher_add(Stitcher *stitcher, const void *count, const Span *box, void *data, GError **error);

void stitcher_free(Stitcher *stitcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stitcher, stitcher_free)
