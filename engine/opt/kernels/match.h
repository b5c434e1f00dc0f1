/* What an argument amounts to once it has been matched with its parameter. */
#pragma once

#include "ir/kernel.h"

/* Never 0, which OpenCL refuses. */
size_t arg_local_bytes(const Arg *arg);
