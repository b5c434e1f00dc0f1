/* What the caller asks of the compiler, and what the compiler tells the user of its decisions. */
#pragma once

#include "base/target.h"
#include "ir/graph.h"

/* Which certain faults of a kernel stop planning: `check` refuses all, and `verify` none. */
typedef enum { FAULTS_OF_WRITES, FAULTS_ALL, FAULTS_NONE } Refusals;

/* Zeros give an optimised plan for single runs. */
typedef struct {
    bool reference; /* a launch for each node, storage for each buffer, one in-order queue */
    /* NULL, or for each of the graph's inputs whether all items of a batch share it. Nodes that depend on no
     * other input then go to `once`. */
    const bool *shared_inputs;
    bool whole_inputs; /* inputs are on the device already: do not crop them */
    /* NULL, or of Buffer: inputs that the plan may overwrite, where that saves a copy. */
    GPtrArray *given_up;
    bool
        roomy; /* loops of users' kernels may take more memory than a host program would, if that is faster */
    /* NULL, or from each kernel's Node that must not become stages to the reason. The planner sets it
     * itself. */
    GHashTable *as_written;
    GString *passes; /* NULL, or receives the pipeline as text after each pass */
    Refusals refuses;
} PlanOptions;

/* A decision that a user may wonder about, such as why a node was not fused. */
typedef struct {
    const Node *node;
    const char *text;
} Note;
