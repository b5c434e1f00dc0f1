/* The best values of a graph's `choices` on a device, kept in the cache for later runs.
 *
 * A value that gives the right results at one size may not at another. So each set of values is stored with
 * the case in which it was checked, and is used in no other: the same sources, the same type and shape of
 * every buffer, and the same values of the other params. */
#pragma once

#include "lang/expand/expand.h"
#include "runtime/device.h"

bool tuning_is_possible(const Document *document);

/* `values` is name, value, name, value, …, NULL. `bindings` includes them, and `graph` was expanded from
 * it. */
bool tuning_store(const Device *device, const Document *document, const Bindings *bindings,
                  const Graph *graph, const char *const *values, GError **error);

/* Adds the values that were checked in this case to those params that have none, and returns them as "a=1
 * b=2"; free that with g_free. Does nothing and returns NULL if there are none. */
char *tuning_apply(Device *device, const Document *document, Bindings *bindings);

/* A sentence on values that are stored in the first format, which did not record their case; or NULL if there
 * are none that these bindings leave open, or the graph has been tuned since. Free it with g_free. */
char *tuning_explain_unchecked(const Device *device, const Document *document, const Bindings *bindings);
