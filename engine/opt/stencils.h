/* Finds the cheapest way to run stages that read near each other's points as one kernel: a GPU's sliding
 * window, a CPU's wavefront, or overlapped tiles. */
#pragma once

#include "ir/usage.h"
#include "schedule/wavefront.h"

typedef enum { PLACE_MEMORY, PLACE_INLINE, PLACE_WINDOW, PLACE_TILES, PLACE_WAVEFRONT } Place;

typedef struct {
    Place place;           /* PLACE_MEMORY leaves each stage a launch of its own */
    double seconds;        /* by the cost model */
    const char *objection; /* to any other place than memory */
} Placement;

Placement group_place(const Pipeline *pipeline, const StageGroup *group);

/* The task for a group in a window or in tiles, for the nodes of `like`; NULL if a closer look rules that
 * out. */
Task *group_task(Pipeline *pipeline, const StageGroup *group, Place place, const Task *like);

/* Cuts a wavefront for launches of up to this many steps. Returns NULL, or why that is no kernel. */
const char *wavefront_fit(Arena *arena, const Target *target, Wavefront *front, int steps);
/* The task for one that has been cut. */
Task *wavefront_task(Pipeline *pipeline, const Wavefront *front, const Task *like);

/* Whether a stage reads the neighbours of another's results in a way that a window could serve. */
bool task_joins_window(const Usage *usage, const Task *task);

/* Whether a stage's loops take so long that sharing loads among its points matters more than its traffic. */
bool stage_wants_register_tiles(const Target *target, const Stage *stage);

/* Whether a stage reads neighbours along an axis that lies outside a window. */
bool stage_reads_other_planes(const Stage *stage);
