/* Sorting networks as text, for the medians of a few values. */
#pragma once

#include "steps.h"

/* The most terms worth a network. Longer ones compile slowly. */
enum { MOST_NETWORK_TERMS = 49 };

/* Appends to a map's body the statements of a sorting network, and replaces `terms`, which are expressions,
 * with the names of the same values in order. What the rest of the body does not use is dropped later.
 * `type` comes before each statement: "" in a map. */
void write_network(Steps *steps, GString *body, const char *type, const char **terms, int count);
