/* Results kept on disk for later processes, under $XDG_CACHE_HOME/cldag. Any number of processes may share
 * it, and it may be deleted at any time. */
#pragma once

#include "runtime/device.h"

/* A folder of the cache. Its name ends with the version of what it holds. */
#define CACHE_PROGRAMS "programs-2"
#define CACHE_TUNING "tuning-2"

/* The value stored under `key` for this device and driver. NULL if there is none, or it is damaged. */
GVariant *cache_load(const char *folder, const DeviceInfo *device, const char *key, const char *type);

/* Takes over a floating `value`. */
bool cache_store(const char *folder, const DeviceInfo *device, const char *key, GVariant *value,
                 GError **error);
