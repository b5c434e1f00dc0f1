/* --watch: finding the files of --each as they arrive, and telling when each is whole.
 *
 * The folders are polled, since notices of changes do not cross a network. A file is whole when nothing has
 * it open for writing, it has stopped changing, and its header agrees with its size. */
#pragma once

#include "batch/items.h"

typedef struct Arrivals Arrivals;

Arrivals *arrivals_new(Items *items);
void arrivals_free(Arrivals *arrivals);

/* Looks for files that are whole and are new or have changed, unless it is too soon after the last look. If
 * some are, and their partners too, they replace the items' lists and *found is set. No item may be in
 * flight.
 */
bool arrivals_take(Arrivals *arrivals, bool *found, GError **error);
