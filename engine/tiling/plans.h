/* The plans of a pass's tiles. Tiles with equal keys share one, so that only a few are planned and
 * compiled. */
#pragma once

#include "plan/plan.h"
#include "runtime/device.h"
#include "tiling/tile_graph.h"

#include <stdatomic.h>

/* It keeps the first tile with its key, whose graph it is a plan of. */
typedef struct {
    Tile *tile;
    TileGraph graph;
    Plan *plan;
} TilePlan;

/* Returns a reference to the plan for a tile's graph on a device. If that is new, it takes the tile from
 * *tile. Thread-safe. */
TilePlan *tile_plan_find(Device *device, Tile **tile, const TileGraph *graph, GError **error);
void tile_plan_release(TilePlan *plan);

/* Plans and compiles a tile of each kind in each pass, in the order in which they will run, until it is
 * `stopped`. What fails is left for the tile itself to report. */
void passes_compile(const Passes *passes, Device *device, const atomic_bool *stopped);
