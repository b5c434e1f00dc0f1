/* Compares a graph's <struct> with the struct that a kernel takes it for. */
#pragma once

#include "ir/kernel.h"

/* Fails if a field has another place or type in the kernel. Fields may have other names, and either side may
 * spell out its padding. */
bool struct_check(const Kernel *kernel, const Arg *arg, Type type, GError **error);
