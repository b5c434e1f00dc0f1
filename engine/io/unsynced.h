/* What was written that a power cut could still take, to be synced in one go. Its size is bounded.
 * Not thread-safe. */
#pragma once

#include "io/file.h"

#include <sys/stat.h>

typedef struct Unsynced Unsynced;

Unsynced *unsynced_new(void);
void unsynced_free(Unsynced *unsynced);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unsynced, unsynced_free)

/* Adds a file or a folder: by a descriptor that stays open, or with -1, by the path where it lies. With a
 * NULL path only the bytes are counted. */
void unsynced_add(Unsynced *unsynced, const char *path, int fd, const struct stat *status, size_t bytes);

/* A guess at how long an ordinary disk would take. */
double unsynced_seconds(const Unsynced *unsynced);

/* Returns when all the files are on the disk. One that is gone by now does not matter. */
bool unsynced_sync(const Unsynced *unsynced, GError **error);
