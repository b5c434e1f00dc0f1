/* A tile as an ordinary small graph, whose buffers hold just the tile's boxes. */
#pragma once

#include "tiling/tile.h"

/* An input or output of that graph. */
typedef struct {
    const Buffer *buffer;
    bool is_output;
    Sink place; /* the box of a stored buffer, unless this is a state */
    int state;  /* its place among the tile's states, or -1 */
} TilePort;

typedef struct {
    Graph *graph;
    GArray *ports; /* TilePort */
    /* Tiles of one pass with equal keys have the same graph, with their ports in the same order. */
    GBytes *key;
} TileGraph;

/* The tile owns the result, and gives up its nodes to it. */
TileGraph tile_graph_new(Tile *tile);
