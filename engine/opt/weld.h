/* Joins stages over one domain into one stage, in which what one wrote and another read never reaches memory.
 */
#pragma once

#include "ir/rewrite.h"

/* The axes along which a domain's stencils can be fused: its rows and columns, before any channels. */
typedef struct {
    int y, x;     /* -1 where there is none */
    int channels; /* the extent of the short last axis, or 1 */
} Plane;

Plane plane_of(const Shape *domain);

/* How a read lies relative to the point that makes it. */
typedef struct {
    int dy, dx;
    Border border_y, border_x; /* BORDER_NONE where the offset is 0 */
} Offset;

/* Whether a read is of the point's own place in the plane, or of a neighbour that a fused stencil can reach.
 * If so, `centre` receives the subscripts of the point's own place. */
bool read_offset(const Shape *domain, const Access *read, Offset *offset, Subscript centre[MAX_RANK]);

/* Whether a read is of what `write` stores at the same point or at such a neighbour. */
bool read_follows(const Shape *domain, const Access *read, const Access *write, Offset *offset);

typedef struct Weld Weld;

/* With `stencil`, all neighbours become shifts, those in memory too. */
Weld *weld_new(Pipeline *pipeline, const Shape *domain, unsigned reduced, bool stencil);
/* Adds a stage. Its reads must follow the earlier stages' writes, if they meet them at all. */
void weld_add(Weld *weld, const Stage *stage);
/* Gives each buffer of `to` what the same one of `from` holds, all at once. */
void weld_pass_on(Weld *weld, const Buffer *const *from, const Buffer *const *to, int count);
/* Stores in `to` what `write` wrote. */
void weld_keep(Weld *weld, const Access *write, const Region *to);
/* Frees the weld. */
Stage *weld_finish(Weld *weld);
