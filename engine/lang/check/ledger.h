/* Who writes and reads each buffer: what the checks of flow.h share. */
#pragma once

#include "ir/box_index.h"
#include "ir/formula.h"
#include "lang/check/flow.h"

typedef struct {
    const Node *node;
    const Node *unit; /* the node, or the loop around it, that is in the same list as the buffer's readers */
    Region region;
} Touch;

/* A box that is written, once. A write that moves with a loop may have several. */
typedef struct {
    const Touch *write;
    const Span *box;
} Piece;

typedef struct {
    const Node *home; /* the loop to whose body the buffer belongs, or NULL */
    const Touch *first_write;
    int first, count; /* its pieces in the ledger's list */
    BoxIndex *index;  /* if there are several */
    bool read;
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

/* The first piece that meets the box, other than `except`, or NULL. Pieces may have been hidden. */
const Piece *ledger_find(Ledger *ledger, const Account *account, const Span *box, const Piece *except);

/* Whether a fault at this place is worth reporting: the copies of one element report only once. */
bool ledger_is_news(Ledger *ledger, Where where);
/* Takes over `error`. The fault's nodes are left to add. */
Fault *ledger_add_fault(Ledger *ledger, FaultKind kind, const Region *region, GError *error);

/* "map 'left'", owned by the ledger. */
const char *ledger_label(Ledger *ledger, const Node *node);

/* coverage.c */
void check_overlaps(Ledger *ledger);
void check_gaps(Ledger *ledger, GHashTable *spoiled);

/* order.c */
void order_nodes(Ledger *ledger);
