/* Replacing a node that cannot be cut as it stands by nodes that can: a mean by a sum, a percentile by
 * histograms of digits, a transform of several axes by one for each, a kernel by maps or by slabs.
 */
#pragma once

#include "tiling/flow.h"

/* The nodes that give the same results, or NULL to keep the unit. */
const GPtrArray *rewrite_for_tiles(Arena *arena, const Limits *limits, const Unit *unit);

/* ---- For the files that do the rewriting ---- */

/* A graph as XML, in the making. Its input is `a`, and its output `o`. */
typedef struct {
    Arena *arena;
    const Limits *limits;
    const Builtin *node;
    Region in, out;
    GString *xml;
} Sketch;

void sketch_add(Sketch *sketch, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* "0, 2" for a mask of axes. */
const char *sketch_axes(const Sketch *sketch, unsigned mask);
/* "i0, i1, i2", with `others` in place of the indices that are not in the mask, or without them if it is
 * NULL. */
const char *sketch_indices(const Sketch *sketch, unsigned mask, const char *others);
/* The place of a point of `a` among those along the masked axes, as a long. */
const char *sketch_place(const Sketch *sketch, unsigned mask);

/* statistics.c: for a <reduce> over the masked axes. Returns false if it knows no way. */
bool sketch_reduction(Sketch *sketch, unsigned mask);
