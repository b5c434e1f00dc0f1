/* Taking turns at a path, among threads, processes and the machines that share a file system. */
#pragma once

#include <glib.h>

typedef struct PathLock PathLock;

/* Waits for the lock, which is the file .NAME.PURPOSE beside the path while it is held. Creates the folder.
 * Where no lock can be had, the caller goes on without. */
PathLock *path_lock(const char *path, const char *purpose);
void path_unlock(PathLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathLock, path_unlock)
