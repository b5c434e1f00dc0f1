/* Seeded graphs that are hard to order: buffers cut into boxes with a writer each, shifted reads, kernels in
 * place and on whole views, and nested loops. They are for planning; their results mean nothing. */
#pragma once

#include "ir/kernel.h"

/* A document whose sizes are all fixed, with two inputs. Free it with g_free. */
char *random_graph(guint32 seed);

/* Of every kernel in these graphs. */
const Signature *random_graph_signature(void);
