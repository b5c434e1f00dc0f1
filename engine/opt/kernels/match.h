/* What an argument amounts to once it has been matched with its parameter. */
#pragma once

#include "ir/kernel.h"

/* Never 0, which OpenCL refuses. */
size_t arg_local_bytes(const Arg *arg);

/* Whether a generated kernel can call this one with the same arguments, and how it would declare each. */
bool kernel_can_be_called(const Kernel *kernel);
const char *parameter_type_text(Arena *arena, const Parameter *parameter);
