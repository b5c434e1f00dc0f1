/* Reads OpenCL C with Clang. It runs as a child process, so it cannot clash with a driver's own LLVM. */
#pragma once

#include "base/target.h"
#include "clc/import.h"

/* The path of Clang, or NULL. $CLDAG_CLANG names it; set to nothing, it turns Clang off. Free it with
 * g_free. */
char *clang_find(void);

/* Reads `text`, the whole of a program with its defines, as the device's compiler would. The result is a
 * floating value of TREE_TYPE. A failure is ERROR_GRAPH if the same text would fail again, and its message
 * is a clause such as "Clang cannot read it: ...". */
GVariant *clang_read(const char *clang, const Program *program, const char *text, const Target *target,
                     GError **error);
