/* The best values of a graph's `choices` on a device, kept in the cache for later runs. */
#pragma once

#include "lang/expand/expand.h"
#include "runtime/device.h"

bool tuning_is_possible(const Document *document);

/* `values` is name, value, name, value, …, NULL. `graph` was expanded with them. */
bool tuning_store(const Device *device, const Document *document, const Graph *graph,
                  const char *const *values, GError **error);

/* Adds the stored values to those params that have none, and returns them as "a=1 b=2"; free that with
 * g_free. Does nothing and returns NULL if none are stored, the kernels have changed since, or the graph
 * cannot be planned with them at these sizes. */
char *tuning_apply(Device *device, const Document *document, Bindings *bindings);
