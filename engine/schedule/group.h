/* Stages that are to become one kernel. */
#pragma once

#include "ir/stage.h"

typedef struct {
    const Stage **stages; /* in an order that can run */
    int count;
    GHashTable *kept; /* the set of their writes that must reach memory */
    int64_t repeats;  /* how many more times than once they run, where that is known */
} StageGroup;

/* Whether two accesses may touch an element in common. */
static inline bool regions_meet(const Region *a, const Region *b)
{
    return a->buffer == b->buffer && box_intersect(a->buffer->shape.rank, a->reach, b->reach, NULL);
}

bool group_reads(const StageGroup *group, const Buffer *buffer);

/* Whether stages of the group read, or else write, any of a region. */
bool group_touches(const StageGroup *group, const Region *region, bool reads);

/* The array that stage `number` can patch where it lies, since no later one reads it; or NULL. */
const Buffer *group_patched_array(const StageGroup *group, int number);
