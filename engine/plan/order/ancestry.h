/* Which items of a DAG lead to which. Each item remembers only the few thousand before it, which keeps the
 * cost linear; an ancestor further back counts as unrelated. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Ancestry Ancestry;

/* For items numbered from 0 in an order where parents come first. */
Ancestry *ancestry_new(int count);
void ancestry_free(Ancestry *ancestry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ancestry, ancestry_free)

/* All of the parent's own links must have been made. */
void ancestry_link(Ancestry *ancestry, int parent, int child);
bool ancestry_leads(const Ancestry *ancestry, int earlier, int later);
