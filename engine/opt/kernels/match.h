/* What an argument amounts to once it has been matched with its parameter. */
#pragma once

#include "ir/kernel.h"

/* Never 0, which OpenCL refuses. */
size_t arg_local_bytes(const Arg *arg);

/* Whether they have the same formula and the same number, bit for bit. */
bool quantities_alike(Quantity a, Quantity b);
/* Whether two launches have the same global size, offset and local size. */
bool kernel_sizes_alike(const Kernel *a, const Kernel *b);
