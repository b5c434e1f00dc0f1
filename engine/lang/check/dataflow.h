/* Who writes and reads each buffer: what the checks of flow.h share. */
#pragma once

#include "ir/box_index.h"
#include "ir/formula.h"
#include "lang/check/edit.h"
#include "lang/check/flow.h"
#include "lang/check/lattice.h"

typedef struct {
    const Node *node;
    const Node *unit; /* the node, or the loop around it, that is in the same list as the buffer's readers */
    Region region;
    const int64_t *steps; /* as in Lattice, from the start of its box */
} NodeAccess;

/* A box that is written, once. A write that moves with a loop may have several. */
typedef struct {
    const NodeAccess *write;
    Lattice at;
    /* It only says who must wait: it lies within a piece of the other branch of an <if>, or is written only
     * in some steps to a `next` that keeps the rest. */
    bool loose;
} Piece;

typedef struct {
    const Node *home;    /* the loop to whose body the buffer belongs, or NULL */
    const Node *carrier; /* the <repeat> of which it is a `next`, or NULL */
    const NodeAccess *first_write;
    int first, count; /* its pieces in the dataflow's list */
    BoxIndex *index;  /* if there are several */
    bool read;
    bool targeted;       /* by some write, be it of no elements */
    bool uneven;         /* some piece has steps or is loose */
    bool broken, gapped; /* it has had an error of overlap or of place; of a gap */
} BufferInfo;

typedef struct {
    Graph *graph;
    Arena *arena;
    const Node **nodes, **loops; /* by id: each node, and the loop around it */
    BufferInfo *buffers;         /* by buffer */
    GArray *reads, *writes;      /* NodeAccess */
    GArray *pieces;              /* Piece, by buffer */
    GArray *found;               /* room for searches */
    GHashTable *reported;        /* places that have a fault already */
    int error_count;
    GError **error;
} Dataflow;

/* All that a read or write may touch, in any step. */
Lattice access_reach(Arena *arena, const NodeAccess *access);

/* Sets `found` to the numbers, among those of the buffer, of up to `most` pieces that meet `at`, and returns
 * how many. Pieces may have been hidden. */
int dataflow_find(Dataflow *flow, const BufferInfo *info, Lattice at, int most);
Piece *dataflow_found(const Dataflow *flow, const BufferInfo *info, int number);

/* Whether a fault at this place is worth reporting: the copies of one element report only once. */
bool dataflow_first_report(Dataflow *flow, Where where);
/* Takes over `error`. The fault's nodes are left to add. */
Fault *dataflow_add_fault(Dataflow *flow, FaultKind kind, const Region *region, GError *error);

/* "map 'left'", owned by the dataflow. */
const char *dataflow_label(Dataflow *flow, const Node *node);

/* coverage.c */
void check_overlaps(Dataflow *flow);
void check_gaps(Dataflow *flow, GHashTable *excused);

void report_overlap(Dataflow *flow, const NodeAccess *earlier, const NodeAccess *later, const Span *common);

/* carries.c, for each `next` that is written in part */
/* Looks for overlaps within a step, among loose pieces. */
void check_updates(Dataflow *flow);
/* Once the nodes are in order, adds maps that copy the rest, or says that the carry keeps it. */
void keep_unwritten(Dataflow *flow);

/* order.c */
void order_nodes(Dataflow *flow);
