/* Runs each of a user's kernels alone, on copies of its arrays that lie between poisoned guard bands. */
#pragma once

#include "plan/plan.h"

typedef struct {
    /* Called before a node is run; may be NULL. */
    void (*on_node)(const Node *node, void *data);
    void *data;

    GError *faults; /* what the kernels did wrong, as ERROR_RUN; the caller frees it */
    int inspected;  /* nodes */
} Inspector;
