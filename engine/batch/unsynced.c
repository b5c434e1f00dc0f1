#include "batch/unsynced.h"

#include "base/arena.h"
#include "io/file.h"
#include "io/location.h"

#include <fcntl.h>
#include <unistd.h>

/* Up to this many are synced one by one. To sync a whole file system is quicker for more, but it also waits
 * for what other programs wrote. */
enum { MOST_FILES = 256 };

#define SECONDS_A_FILE 2e-4
#define BYTES_A_SECOND 5e8

struct Unsynced {
    GPtrArray *files;
    GHashTable *systems; /* a device's number -> a path on it */
    size_t count, bytes;
};

Unsynced *unsynced_new(void)
{
    Unsynced *unsynced = g_new(Unsynced, 1);
    *unsynced =
        (Unsynced){g_ptr_array_new_with_free_func(g_free), g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return unsynced;
}

void unsynced_free(Unsynced *unsynced)
{
    g_ptr_array_unref(unsynced->files);
    g_hash_table_unref(unsynced->systems);
    g_free(unsynced);
}

void unsynced_add(Unsynced *unsynced, const char *path, size_t bytes)
{
    unsynced->bytes += bytes;
    g_autofree char *file = path ? location_file(path) : NULL;
    struct stat status;
    if (!file || stat(file, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return;
    unsynced->count++;
    if (S_ISREG(status.st_mode) && unsynced->files->len < MOST_FILES)
        g_ptr_array_add(unsynced->files, g_steal_pointer(&file));
    else
        g_hash_table_insert(unsynced->systems, GSIZE_TO_POINTER(status.st_dev), g_steal_pointer(&file));
}

double unsynced_seconds(const Unsynced *unsynced)
{
    return (double)unsynced->count * SECONDS_A_FILE + (double)unsynced->bytes / BYTES_A_SECOND;
}

static bool sync_system(const char *path, GError **error)
{
    File file = {path, open(path, O_RDONLY | O_CLOEXEC)};
    if (file.fd < 0)
        sync();
    bool synced = file.fd < 0 || syncfs(file.fd) == 0 || file_fail_errno(&file, error, "write");
    file_close(&file);
    return synced;
}

bool unsynced_sync(const Unsynced *unsynced, GError **error)
{
    GHashTableIter each;
    void *on_system;
    for (g_hash_table_iter_init(&each, unsynced->systems); g_hash_table_iter_next(&each, NULL, &on_system);)
        if (!sync_system(on_system, error))
            return false;
    /* The disk gets them all before any is waited for. */
    for (int waits = 0; waits < 2; waits++) {
        FOR_EACH (const char, path, unsynced->files) {
            File file = {path, open(path, O_RDONLY | O_CLOEXEC)};
            if (!waits)
                sync_file_range(file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
            bool synced = !waits || file.fd < 0 || file_sync(&file, error);
            file_close(&file);
            if (!synced)
                return false;
        }
    }
    return true;
}
