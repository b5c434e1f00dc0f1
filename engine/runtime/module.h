/* Compiled programs. A device builds each distinct one once, and keeps it on disk for other processes. */
#pragma once

#include "graph/graph.h"
#include "runtime/device.h"

Modules *modules_new(void);
void modules_free(Modules *modules);

/* The built program, which the device owns. */
cl_program module_program(Device *device, const Program *program, GError **error);

/* Sets the signature of each of the graph's entries, which plan_new needs. They last as long as the device.
 * Reports every program that does not compile and every entry that does not exist. */
bool module_sign_entries(Device *device, const Graph *graph, GError **error);
