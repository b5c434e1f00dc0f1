/* The nodes of a graph, each with the ways in which its work can be cut. */
#pragma once

#include "base/target.h"
#include "ir/graph.h"

/* What every decision about tiles goes by. */
typedef struct {
    const Graph *graph; /* for its name, entries and files */
    Target target;      /* the least of the devices */
    bool reference;
    size_t host_bytes, device_bytes; /* the most for arrays */
    int devices, ranks, cores;       /* the devices and cores are those of one rank */
    bool single_threaded;            /* a driver takes calls from only one thread at a time */
    size_t cached_bytes;             /* of a file that the system can be expected to keep in memory */
} Limits;

/* The most that a tile can hope to have. */
static inline size_t limits_least(const Limits *limits)
{
    return MIN(limits->host_bytes, limits->device_bytes);
}

/* The box around what a node touches of one buffer. */
typedef struct {
    const Buffer *buffer;
    Span box[MAX_RANK];
} Piece;

/* A node, as tiling sees it. The domain of a map is its stage's, that of a loop is its steps, and a node that
 * can only run whole has one without axes. */
typedef struct {
    const Node *node;
    int position;           /* in the flow */
    Division division;      /* `follows` and the halo serve only built-in nodes */
    size_t bytes;           /* of all that it touches outside itself */
    GArray *reads, *writes; /* Piece */
    GHashTable *locals;     /* of a loop: the buffers that belong to its body; otherwise NULL */
} Unit;

typedef struct {
    const Limits *limits;
    GPtrArray *units;    /* Unit, in an order that could run */
    GHashTable *writers; /* from a Buffer to the list of the units that write it */
} Flow;

/* Rewrites large nodes that cannot be cut as they stand, and gives a buffer of its own to each result that
 * may have to be made by a pass of its own. The arena owns the flow. */
Flow *flow_new(Arena *arena, const Limits *limits, const GPtrArray *nodes);

/* The last unit that writes a buffer, or NULL. */
const Unit *flow_last_writer(const Flow *flow, const Buffer *buffer);
/* The only one, or NULL. */
const Unit *flow_sole_writer(const Flow *flow, const Buffer *buffer);

/* Whether a node with this many bytes is worth cutting at all. */
static inline bool limits_find_large(const Limits *limits, size_t bytes)
{
    enum { WORTH_SHARING = 1 << 22 };
    return bytes > limits_least(limits) / 16 ||
           (limits->devices * limits->ranks > 1 && bytes > WORTH_SHARING);
}
