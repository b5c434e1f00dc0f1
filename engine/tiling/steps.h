/* Some of the steps of a loop that is in no other: as a shorter loop, or written out. */
#pragma once

#include "tiling/flow.h"

/* A copy of the loop that takes only `steps`. Its carries still start and end where the loop's do. Sets
 * *alike to whether any other run of as many steps differs only in where its regions lie. */
Node *loop_over_steps(Arena *arena, const Unit *unit, Span steps, bool *alike);

/* Steps that are written out. They read each carry's `current`. */
typedef struct {
    GPtrArray *nodes;
    const Buffer **nexts; /* for each carry, its value after the last step */
    const Buffer *until;  /* that of the last step, or NULL */
    GArray *written;      /* Piece: what they write of buffers outside the loop */
    bool timeless;        /* other steps would give the same nodes */
} Unrolled;

bool loop_unroll(Arena *arena, const Unit *unit, Span steps, Unrolled *unrolled, GError **error);
