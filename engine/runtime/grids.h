/* Keeps old versions of PoCL from aborting.
 *
 * They load a kernel anew for a grid wider than any before, and for one with an offset, but take each
 * finished launch off the count of whichever copy was used last. So launches of one kernel must not overlap
 * while a new copy appears. Launches with offsets get a program of their own, and the first launch on a wider
 * grid runs apart from the kernel's other launches. That concerns only an instance's first execution. */
#pragma once

#include "runtime/module.h"
#include "runtime/stream.h"

/* What a device has run so far. NULL for a driver without the fault. */
Grids *grids_new(const DeviceInfo *info);
void grids_free(Grids *grids);

/* The module to make a launch's kernel from: `module`, which is its program's, or a copy of that. */
const Module *grids_module(Device *device, const Module *module, const Launch *launch, GError **error);

/* The launches of one instance. */
typedef struct Novelties Novelties;

/* NULL, which every function below accepts, if `grids` is. */
Novelties *novelties_new(Grids *grids);
void novelties_free(Novelties *novelties);
void novelties_add(Novelties *novelties, const Command *command, const Module *module);

/* Around a run: one that widens a grid excludes the device's other runs. */
void novelties_enter(Novelties *novelties);
void novelties_leave(Novelties *novelties);

/* Whether the launch needs the next two. */
bool novelties_watch(const Novelties *novelties, const Command *command);
/* Adds to the gate what a launch of that global size must also wait for, and then notes its end. */
bool novelties_before(Novelties *novelties, Stream *stream, const Command *command, const size_t *global,
                      Gate *gate, GError **error);
bool novelties_after(Novelties *novelties, Stream *stream, const Command *command, Mark mark, GError **error);

/* Once every launch has been submitted. */
void novelties_settle(Novelties *novelties);
