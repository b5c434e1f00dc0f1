/* A box of a node's work, as nodes of its own. They still name the buffers of the whole graph. */
#pragma once

#include "tiling/flow.h"

/* What a part hands to the next along an ordered axis. Either may be NULL, at the ends. */
typedef struct {
    const Buffer *in, *out;
} State;

typedef struct {
    Arena *arena;
    GPtrArray *nodes; /* receives them, in an order that could run */
    GArray *states;   /* receives a State for each value that is handed on */
    GString *key;     /* receives what sets this part apart, besides its regions and the code of its maps */
    double work;      /* is added to */
} Parts;

/* The box of the unit's domain that writes all that it writes of a box of a buffer; false if that is nothing.
 * It spans every axis whose pieces would have to be combined or run in order. */
bool part_find(const Unit *unit, const Buffer *buffer, const Span *box, Span *points);

void part_add(Parts *parts, const Unit *unit, const Span *points);
