/* Running a graph that is larger than memory, or on several devices and ranks.
 *
 * The graph is split into passes (passes.h). A pass is cut into tiles (shape.h). Each tile is an ordinary
 * small graph (tile.h, tile_graph.h), which the ordinary planner and runtime take from there. Between passes,
 * buffers lie in stores (store.h): files, or memory if they are small. */
#pragma once

#include "cldag.h"
#include "io/read.h"
#include "ranks/ranks.h"
#include "runtime/device.h"
#include "tiling/pass.h"
#include "trace/timeline.h"

/* Where an input comes from, or an output goes. One of the three is set, but an output may have both data
 * and a path, and is then saved whole. */
typedef struct {
    Reader *reader;
    void *data; /* all of it, dense */
    const char *path;
    Calibration calibration; /* for that path */
} Endpoint;

/* Every rank calls this. Returns whether `ok` holds on all of them; if not, each has an error. */
bool ranks_agree(const Ranks *ranks, bool ok, GError **error);

typedef struct {
    const GPtrArray *devices; /* Device */
    const Ranks *ranks;
    GHashTable *endpoints; /* from each input, output and count of rows to its Endpoint */
    const char *scratch;   /* a folder */
    Timeline *timeline;    /* or NULL */
    /* Called on the calling thread, some tens of times a second. It returns false to cancel the run. */
    bool (*on_progress)(const cldag_progress *so_far, void *data);
    void *data;
} TilingOptions;

/* The passes of limits->graph, whose entries need their signatures. `readers` maps inputs to their Reader.
 * Fails with ERROR_DEVICE, and names the node, if something cannot be cut small enough. Free the result with
 * arena_free(passes->arena). */
Passes *tiling_plan(const Limits *limits, GHashTable *readers, GError **error);

/* Files appear only if it succeeds, and no scratch file outlasts it. Every rank calls it, and all succeed or
 * fail. *work receives the sums for all of them. */
bool tiling_run(const Passes *passes, const TilingOptions *options, cldag_progress *work, GError **error);
