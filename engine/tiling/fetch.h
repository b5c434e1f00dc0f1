/* Maps that read a large array at places that data decides. No box can be given to their tiles, so one pass
 * stores the places, the host fetches those elements from the array's store, and the map reads them in order.
 *
 *     o[i] = 2 * a[f(i)]    ->    places[i] = f(i);  values = fetch(a, places);  o[i] = 2 * values[i] */
#pragma once

#include "tiling/store.h"

/* Those three nodes for one such array, or NULL if the map reads none. */
const GPtrArray *fetch_rewrite(Arena *arena, const Limits *limits, const Node *map);

bool node_is_fetch(const Node *node);

/* Every rank calls this. */
bool fetch_run(const Node *node, GHashTable *stores, GError **error);
