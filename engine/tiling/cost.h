/* What a tile takes, in memory and roughly in time. The times need only rank the ways to cut a graph. */
#pragma once

#include "tiling/tile.h"

/* Times are in seconds, and sizes in bytes. */
typedef struct {
    double computing, reading, writing;
    double bytes_read, bytes_written; /* its ports */
    double bytes_combined;            /* of those written */
    double temporaries;               /* its other buffers, before the planner fuses or reuses any */
    double largest;                   /* of its arrays */
    double totals;                    /* the memory for the results that it adds to */
    bool unsound;
} TileCost;

/* If `to_decode` is not NULL it receives the compressed inputs that are better copied to a scratch file
 * first, as the cost assumes. */
TileCost tile_cost(const Tile *tile, GPtrArray *to_decode);

/* The time to write a whole buffer to a scratch file, and to decode a compressed one. */
double cost_of_storing(const Buffer *buffer);
double cost_of_decoding(const Limits *limits, const Buffer *buffer);

/* The time to plan and compile the tiles of so many nodes, each of which reads the one before. */
double cost_of_planning(int64_t nodes);

/* How much less it takes to store a buffer in the file of an output, which is then written over. */
double saving_of_lodging(const Limits *limits, const Buffer *buffer);

/* The time of a pass whose tiles each cost this much. */
double cost_of_pass(const Pass *pass, const TileCost *cost, int lanes);
