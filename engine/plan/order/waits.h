/* Derives every wait of a block from what its commands do to physical storage. */
#pragma once

#include "plan/plan.h"

/* A command's use of a cl_mem, and what it means by it. The region only serves to name a wait's reason. */
typedef struct {
    Use use;
    const Region *region; /* may be NULL */
} Claim;

typedef struct Order Order;

Order *order_new(Plan *plan, Block *block);

/* Appends a command to the block, after any joins that it needs, and sets its uses. `claims` is of Claim. */
void order_add(Order *order, Command *command, const GArray *claims);

/* Drops each wait that others imply, and frees the order. */
void order_finish(Order *order);
