/* One thread's memory for a group of items, and their passage through a device. */
#pragma once

#include "batch/outputs.h"
#include "runtime/host_memory.h"

/* Start with zeros, but for the first two. */
typedef struct {
    Variants *variants;
    const Outputs *outputs;
    Variant *variant;  /* or NULL */
    GPtrArray *memory; /* HostMemory for each socket, kept from one variant to the next */
    bool has_memory;   /* for this variant */
    Instance *instance;
} Lane;

/* Takes over a use of the variant, which may be NULL, and releases the one before. */
void lane_switch(Lane *lane, Variant *variant);
void lane_clear(Lane *lane);

/* Whether a socket's array passes through the lane. Needs a variant that is prepared. */
bool lane_holds(const Lane *lane, const Socket *socket);
bool lane_allocate(Lane *lane, GError **error);
/* Where an item's array lies: its place in the group follows from its index. */
void *lane_data(const Lane *lane, const Socket *socket, int64_t index);

/* An item's output, with only the rows that count. */
Array lane_output(const Lane *lane, const char *name, int64_t index);

/* Gets an instance of the variant, which must be prepared. */
bool lane_connect(Lane *lane, GError **error);
/* Lets other threads have the instance, if there is not one for each. */
void lane_share(Lane *lane);
/* Runs the group, whose first item is `first`. The time in `stats`, which leaves out transfers, needs
 * `measure`. */
bool lane_execute(Lane *lane, int64_t first, bool measure, cldag_stats *stats, GError **error);
