/* When the contents of each storage-holding buffer are in use within one scope, and which tasks there follow
 * which. */
#pragma once

#include "ir/pipeline.h"

typedef struct Lifetimes Lifetimes;

/* Arrays by buffer are made once, and serve one scope after another. */
Lifetimes *lifetimes_new(const Pipeline *pipeline);
void lifetimes_free(Lifetimes *lifetimes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lifetimes, lifetimes_free)

void lifetimes_survey(Lifetimes *lifetimes, const Scope *scope);

/* The first or last use of a holder in the scope. */
typedef struct {
    int holder;
    bool starts;
} Milestone;

/* Milestone, in order; at each task, starts come before ends. */
const GArray *lifetimes_milestones(const Lifetimes *lifetimes);

/* Whether the flow of data already makes every writer of `later` wait for every user of `earlier`. */
bool lifetimes_ordered(const Lifetimes *lifetimes, int earlier, int later);
