/* Keeps drivers with the quirk `miscounts_reloads` from aborting.
 *
 * They load a kernel anew for a grid wider than any before, and for one with an offset, but take each
 * finished launch off the count of whichever copy was used last. So launches of one kernel must not overlap
 * while a new copy appears. Launches with offsets get a program of their own, and the first launch on a wider
 * grid runs apart from the kernel's other launches. That concerns only an instance's first execution. */
#pragma once

#include "runtime/module.h"
#include "runtime/stream.h"

/* What a device has run so far. NULL for a driver without the fault. */
Reloads *reloads_new(const DeviceInfo *info);
void reloads_free(Reloads *reloads);

/* The module to make a launch's kernel from: `module`, which is its program's, or a copy of that. */
const Module *reloads_module(Device *device, const Module *module, const Launch *launch, GError **error);

/* Orders the launches of one instance around the reloads that they cause. */
typedef struct ReloadGuard ReloadGuard;

/* NULL, which every function below accepts, if `reloads` is. */
ReloadGuard *reload_guard_new(Reloads *reloads);
void reload_guard_free(ReloadGuard *guard);
void reload_guard_add(ReloadGuard *guard, const Command *command, const Module *module);

/* Around a run: one that widens a grid excludes the device's other runs. */
void reload_guard_enter(ReloadGuard *guard);
void reload_guard_leave(ReloadGuard *guard);

/* Whether the launch needs the next two. */
bool reload_guard_watch(const ReloadGuard *guard, const Command *command);
/* Adds to the gate what a launch of that global size must also wait for, and then notes its end. */
bool reload_guard_before(ReloadGuard *guard, Stream *stream, const Command *command, const size_t *global,
                         Gate *gate, GError **error);
bool reload_guard_after(ReloadGuard *guard, Stream *stream, const Command *command, Mark mark,
                        GError **error);

/* Once every launch has been submitted. */
void reload_guard_settle(ReloadGuard *guard);
