/* Sliding windows: a GPU's place for stages of one shape that read near each other's points along the last
 * two axes. A kernel walks down the rows, and keeps only the last few of each level. */
#pragma once

#include "schedule/cost.h"
#include "schedule/levels.h"

/* The axes along which a domain's window slides. */
typedef struct {
    int y, x; /* -1 where there is none */
} Plane;

Plane plane_of(const Shape *domain);

/* How a read lies relative to the point that makes it. */
typedef struct {
    int dy, dx;
    Border border_y, border_x; /* BORDER_NONE where the offset is 0 */
} Offset;

/* Whether a read is of the point's own place in the plane, or of a neighbour that a window can reach. If so,
 * `centre` receives the subscripts of the point's own place. */
bool read_offset(const Shape *domain, const Access *read, Offset *offset, Subscript centre[MAX_RANK]);

/* Whether a read is of what `write` stores at the same point or at such a neighbour. */
bool read_follows(const Shape *domain, const Access *read, const Access *write, Offset *offset);

/* How a window is shared out. A work-item takes `lanes` columns of a band of rows. */
typedef struct {
    int lanes;
    /* Whether the work-items of a warp pass each other their neighbouring columns. Only the warp's ends, each
     * `overlap` columns wide, are then computed twice; otherwise each work-item computes its own halo. */
    bool exchanges;
    int overlap;
    int64_t warps, band; /* across a row; rows */
} WindowCut;

WindowCut window_cut(const Target *target, const Levels *levels);

/* The columns that a work-item keeps of a line on either side of its own. */
static inline int window_halo(WindowCut cut, const Levels *levels, const Line *line)
{
    return cut.exchanges ? line->radius_x : halo_x(levels->halos[line->level]);
}

/* For a stage with shifts: NULL and its cost if the target can run it as a window, else why not. */
const char *window_cost(const Target *target, const Stage *stage, Cost *cost);
