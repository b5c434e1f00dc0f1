/* The cost model. Every choice of the optimiser compares estimates of seconds from here: whether to compute a
 * value again or store it, how many steps to take in a launch, which tile and which block of registers.
 *
 * An operation is one simple instruction on one element. The figures need only rank choices, so they are
 * round. */
#pragma once

#include "base/target.h"
#include "ir/stage.h"

typedef struct {
    double bytes;      /* to and from memory */
    double operations; /* in all */
    double points;     /* that can be worked on side by side */
} Cost;

/* The points that one work-item of a CPU counts for, where it has a core to itself. */
enum { CPU_ITEM_WORTH = 32 };

/* Of one launch. */
double cost_seconds(const Target *target, Cost cost);

/* Of a stage as a launch of its own. */
Cost stage_cost(const Target *target, const Stage *stage);

/* One run's share of the seconds that compiling a stage takes. */
double stage_compiling(const Stage *stage);

/* For one point, or with `lanes` above 1 for one of that many neighbours along the last axis, which share
 * whatever does not change along it. */
double stage_operations(const Target *target, const Stage *stage, int lanes);

/* How often each instruction runs for each point, on the same terms. Free it with g_free. */
double *stage_frequencies(const Target *target, const Stage *stage, int lanes);
/* The operations of one instruction. `variation` is what stage_variation gave. */
double instr_operations(const Target *target, const Stage *stage, int value, const unsigned *variation);

/* Whether a built-in function is a polynomial or the like, not an instruction. */
bool call_is_long(const char *name);

/* Whether such functions are much of a stage's arithmetic, and do not only follow a long loop. */
bool stage_calls_much(const Target *target, const Stage *stage);

/* What a stage moves of one buffer, or of all if that is NULL. An element counts once however often it is
 * read. */
double stage_bytes(const Stage *stage, const Buffer *buffer);

/* The lanes that code for the target has, as a rule. */
int target_lanes(const Target *target);
