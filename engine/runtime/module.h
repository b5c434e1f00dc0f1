/* Compiled programs. A device builds each distinct one once, and keeps it on disk for other processes. */
#pragma once

#include "ir/graph.h"
#include "runtime/device.h"

Modules *modules_new(void);
void modules_free(Modules *modules);

typedef struct {
    cl_program built;
    GVariant *signatures; /* see signature.h; NULL until someone needs them */
    GVariant *reading;    /* with them: what Clang made of the program */
} Module;

/* The device owns the result. */
const Module *module_get(Device *device, const Program *program, GError **error);

/* As module_get, with the signatures. Errors that name no line are placed at `user`, which must be
 * somewhere. */
const Module *module_get_signed(Device *device, const Program *program, Where user, GError **error);

/* Sets the entry's signature and tree from a signed module. They go in the arena. Fails if it has no such
 * kernel. */
bool module_sign_entry(const Module *module, Entry *entry, Arena *arena, GError **error);

/* Sets the signature of each of the graph's entries, which plan_new needs. They go in the graph's arena.
 * Reports every program that does not compile and every entry that does not exist. */
bool module_sign_entries(Device *device, const Graph *graph, GError **error);

/* How long the calling thread has waited, in all, for programs to be compiled. */
double module_seconds_waited(void);
