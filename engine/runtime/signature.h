/* What the compiler says of the kernels in a program. */
#pragma once

#include "runtime/compiler.h"

/* Signatures are kept as a GVariant, which is also their form on disk: for each kernel's name, its group
 * size, required group, local bytes and parameters (name, kind, spelling, type, size, readable, writable,
 * image). */
#define SIGNATURES_TYPE "a{s(t(ttt)ta(sisstbbi))}"

/* `built` is what compiler_build made of the source. Typedefs and structs cost a second build. */
GVariant *signatures_probe(const Device *device, const Program *program, const Source *source,
                           cl_program built, Where user, GError **error);

/* The names of the kernels, NULL-terminated. */
const char **signatures_names(GVariant *signatures, Arena *arena);

/* NULL if there is no such kernel. */
const Signature *signatures_find(GVariant *signatures, const char *kernel, Arena *arena);

/* Lines that give another compiler the driver's own definitions of some macros. Free them with g_free. */
char *macros_probe(const Device *device, const Program *program, const GPtrArray *names, GError **error);
