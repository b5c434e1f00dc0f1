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
} Touch;

/* A box that is written, once. A write that moves with a loop may have several. */
typedef struct {
    const Touch *write;
    Lattice at;
    /* It only says who must wait: it lies within a piece of the other branch of an <if>, or is written only
     * in some steps to a `next` that keeps the rest. */
    bool loose;
} Piece;

typedef struct {
    const Node *home;    /* the loop to whose body the buffer belongs, or NULL */
    const Node *carrier; /* the <repeat> of which it is a `next`, or NULL */
    const Touch *first_write;
    int first, count; /* its pieces in the ledger's list */
    BoxIndex *index;  /* if there are several */
    bool read;
    bool uneven;         /* some piece has steps or is loose */
    bool broken, gapped; /* it has had an error of overlap or of place; of a gap */
} Account;

typedef struct {
    Graph *graph;
    Arena *arena;
    const Node **nodes, **loops; /* by id: each node, and the loop around it */
    Account *accounts;           /* by buffer */
    GArray *reads, *writes;      /* Touch */
    GArray *pieces;              /* Piece, by buffer */
    GArray *found;               /* room for searches */
    GHashTable *reported;        /* places that have a fault already */
    int error_count;
    GError **error;
} Ledger;

/* All that a read or write may touch, in any step. */
Lattice touch_reach(Arena *arena, const Touch *touch);

/* Sets `found` to the numbers, within the account, of up to `most` pieces that meet `at`, and returns how
 * many. Pieces may have been hidden. */
int ledger_find(Ledger *ledger, const Account *account, Lattice at, int most);
Piece *ledger_found(const Ledger *ledger, const Account *account, int number);

/* Whether a fault at this place is worth reporting: the copies of one element report only once. */
bool ledger_is_news(Ledger *ledger, Where where);
/* Takes over `error`. The fault's nodes are left to add. */
Fault *ledger_add_fault(Ledger *ledger, FaultKind kind, const Region *region, GError *error);

/* "map 'left'", owned by the ledger. */
const char *ledger_label(Ledger *ledger, const Node *node);

/* coverage.c */
void check_overlaps(Ledger *ledger);
void check_gaps(Ledger *ledger, GHashTable *spoiled);

void report_overlap(Ledger *ledger, const Touch *earlier, const Touch *later, const Span *common);

/* carries.c, for each `next` that is written in part */
/* Looks for overlaps within a step, among loose pieces. */
void check_updates(Ledger *ledger);
/* Once the nodes are in order, adds maps that copy the rest, or says that the carry keeps it. */
void keep_unwritten(Ledger *ledger);

/* order.c */
void order_nodes(Ledger *ledger);
