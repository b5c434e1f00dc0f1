/* Bounds inference: which box of each array a box of a stage's points needs. Cropping, tiles in the cache and
 * tiles of arrays larger than memory all ask this one question. The answers come from the builder's
 * ranges. */
#pragma once

#include "ir/stage.h"

/* For each access, the reads and then the writes, sets needs[i] to a box of its buffer around all that it
 * touches at the points of `box`, borders applied. The box is empty where it reads only a zero border. */
void stage_needs(const Stage *stage, const Span *box, Span (*needs)[MAX_RANK]);

/* The stage over just a box of its domain, with its indices counted from there. The box of each access
 * shrinks to what it touches, so its buffer may be replaced by one that holds only that. The origin is passed
 * at launch. */
Stage *stage_restrict(Arena *arena, const Stage *stage, const Span *box);

/* The points of the domain that fill `box` of a write's buffer; false if the write's subscripts do not
 * tell. */
bool stage_points_for(const Stage *stage, const Access *write, const Span *box, Span *points);

/* Sets `box` to the middle of the domain, where as many borders, clamps and tests of indices as possible have
 * no effect. */
void stage_interior(const Stage *stage, Span *box);

/* For each instruction, the number of the one whose value it always has within a box: its own, or for a
 * choice that the box decides, the chosen one. */
int *stage_choices(Arena *arena, const Stage *stage, const Span *box);
/* For each instruction, whether the stores need it computed, given such choices or NULL. */
bool *stage_computed(Arena *arena, const Stage *stage, const int *choices);

/* Shrinks the box of each access to what it touches, where no border depends on the box. */
void stage_tighten(Arena *arena, Stage *stage);

/* Shrinks an access's box to its part within `box`, which must hold its reach. No border changes meaning,
 * since a read that passes an edge reaches that edge. */
void access_crop(Arena *arena, Access *access, const Span *box);

/* Whether a write stores every element of its box. */
bool access_fills(const Stage *stage, const Access *write);

/* Several neighbouring points that are computed together, so that they share loads and loops. */
typedef struct {
    int axis, count;
    int64_t step;
    bool
        whole; /* the index along the axis counts whole sets of copies, which start at multiples of `count` */
} Copies;

/* The stage for use only where all its points lie within `box`, which spares it the borders that cannot apply
 * there. Each point does the work of down.count x across.count points, from itself on; a count of 0 is 1. */
Stage *stage_specialise(Arena *arena, const Stage *stage, const Span *box, Copies down, Copies across);
