/* Output files that are written but not yet in their places: those of one item, or a batch's stacks. */
#pragma once

#include "io/unsynced.h"
#include "io/write.h"

typedef struct {
    ArrayWriter *writer; /* finished */
    char *path;
    size_t bytes;
    bool replaces; /* an older file, which a power cut must not take unless this one has reached the disk */
    /* What the journal knows the file by. It is taken from the draft and not from the path, where another
     * process may put a file of its own at any time. It is complete after pending_commit. */
    struct stat status;
    bool has_status;
} PendingFile;

/* Of PendingFile. */
typedef GPtrArray PendingFiles;

PendingFiles *pending_new(void);
/* Takes over the writer. With NULL, the file is in its place already. */
PendingFile *pending_add(PendingFiles *files, ArrayWriter *writer, const char *path, size_t bytes);

bool pending_replaces(const PendingFiles *files);
/* Adds the files that replace others. These must be synced before pending_commit puts all in their places. */
void pending_list_unsynced(const PendingFiles *files, Unsynced *unsynced);
bool pending_commit(PendingFiles *files, GError **error);

/* HDF5 datasets, Zarr arrays and the files of a tiled run are placed by their writers, so their status can
 * only be taken from the path. This keeps other batches from those paths until the result is freed, which
 * must be after pending_commit. */
GPtrArray *pending_reserve(const GPtrArray *paths);

/* An array in a file that holds other items' arrays too has no size and time of its own. These put its size
 * and a checksum in their place. The second reads the array back, and is false if it cannot. */
void status_of_contents(const Array *array, struct stat *status);
bool status_of_stored_contents(const char *path, struct stat *status);
