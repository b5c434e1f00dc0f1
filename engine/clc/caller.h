/* Writes a kernel that calls a user's kernel:
 *
 *     kernel void NAME(PARAMETERS)
 *     {
 *         BEFORE  inner(ARGUMENTS);  AFTER
 *     }
 */
#pragma once

#include "ir/kernel.h"

typedef struct {
    Arena *arena;
    GString *parameters, *arguments;
    GString *before, *after; /* statements, for the writer to add to */
    int parameter_count;
} Caller;

/* Whether a caller can stand in for this launch on every driver. */
bool kernel_can_be_called(const Kernel *kernel);

/* It lives as long as the arena, and so does all that the functions below return. */
Caller *caller_new(Arena *arena);

/* Gives the caller a further parameter of that kind and type, and returns its name. */
const char *caller_take(Caller *caller, const Parameter *parameter);
/* Gives the inner kernel its next argument. */
void caller_pass(Caller *caller, const char *expression);

const char *caller_text(const Caller *caller, const char *name, const char *inner);

/* A copy of `inner` and of its program, with the caller added to the text and made the entry. */
Entry *caller_entry(Arena *arena, const Caller *caller, const char *name, const Entry *inner);
