/* Gathers tasks that do the same thing to different regions and do not depend on each other. */
#pragma once

#include "ir/pipeline.h"

typedef struct {
    /* Whether the task could be merged at all. */
    bool (*eligible)(const Task *task, void *data);
    GHashFunc hash;   /* of a task */
    GEqualFunc equal; /* whether two tasks could be one launch */
    /* One task for all of them, or NULL to leave them. */
    Task *(*merge)(Pipeline *pipeline, Task *const *tasks, int count, void *data);
    void *data;
    int fewest; /* that are worth merging; 0 stands for FEWEST_MERGED */
} Likeness;

/* Replaces each large set with one task, where its last member stood. */
void merge_alike(Pipeline *pipeline, const Likeness *likeness);
