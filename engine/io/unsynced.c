#include "io/unsynced.h"

#include "base/arena.h"
#include "base/machine.h"
#include "io/location.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { MOST_LISTED = 512 };

/* Of an ordinary disk. Each sync of one file makes it empty its cache. */
#define SECONDS_A_SYNC 2e-3
#define BYTES_A_SECOND 5e8

typedef struct {
    char *path;
    int fd; /* the caller's, or -1 */
} Written;

struct Unsynced {
    GPtrArray *files;
    GHashTable *systems; /* a device's number -> the latest Written on it */
    bool is_listed;      /* `files` has everything */
    size_t bytes;
};

static Written *written_new(const char *path, int fd)
{
    return g_memdup2(&(Written){g_strdup(path), fd}, sizeof(Written));
}

static void written_free(void *written)
{
    g_free(((Written *)written)->path);
    g_free(written);
}

Unsynced *unsynced_new(void)
{
    Unsynced *unsynced = g_new(Unsynced, 1);
    *unsynced = (Unsynced){g_ptr_array_new_with_free_func(written_free),
                           g_hash_table_new_full(NULL, NULL, NULL, written_free), true};
    return unsynced;
}

void unsynced_free(Unsynced *unsynced)
{
    g_ptr_array_unref(unsynced->files);
    g_hash_table_unref(unsynced->systems);
    g_free(unsynced);
}

void unsynced_add(Unsynced *unsynced, const char *path, int fd, const struct stat *status, size_t bytes)
{
    unsynced->bytes += bytes;
    if (!path || S_ISCHR(status->st_mode) || S_ISFIFO(status->st_mode))
        return;
    unsynced->is_listed &= !S_ISDIR(status->st_mode) && unsynced->files->len < MOST_LISTED;
    if (unsynced->is_listed)
        g_ptr_array_add(unsynced->files, written_new(path, fd));
    g_hash_table_insert(unsynced->systems, GSIZE_TO_POINTER(status->st_dev), written_new(path, fd));
}

/* `unwritten` is what the whole machine has yet to write. Much of our data may have gone already. */
static double seconds_by_files(const Unsynced *unsynced, size_t unwritten)
{
    if (!unsynced->is_listed)
        return INFINITY;
    return unsynced->files->len * SECONDS_A_SYNC + (double)MIN(unsynced->bytes, unwritten) / BYTES_A_SECOND;
}

/* One call then serves all files, but it also waits for what other programs have written. */
static double seconds_by_systems(size_t unwritten)
{
    return 2 * SECONDS_A_SYNC + (double)unwritten / BYTES_A_SECOND;
}

double unsynced_seconds(const Unsynced *unsynced)
{
    size_t unwritten = machine_unwritten_bytes();
    return fmin(seconds_by_files(unsynced, unwritten), seconds_by_systems(unwritten));
}

static bool sync_one(const Written *written, bool with_system, GError **error)
{
    g_autofree char *name = location_file(written->path);
    File file = {written->path, written->fd >= 0 ? written->fd : open(name, O_RDONLY | O_CLOEXEC)};
    /* It is gone, but others on its file system are not. */
    if (file.fd < 0 && with_system)
        sync();
    bool synced = file.fd < 0 || (with_system ? syncfs(file.fd) == 0 || file_fail_errno(&file, error, "write")
                                              : file_sync(&file, error));
    if (written->fd < 0)
        file_close(&file);
    return synced;
}

bool unsynced_sync(const Unsynced *unsynced, GError **error)
{
    size_t unwritten = machine_unwritten_bytes();
    if (seconds_by_files(unsynced, unwritten) <= seconds_by_systems(unwritten)) {
        FOR_EACH (const Written, written, unsynced->files)
            if (!sync_one(written, false, error))
                return false;
        return true;
    }
    GHashTableIter each;
    void *written;
    for (g_hash_table_iter_init(&each, unsynced->systems); g_hash_table_iter_next(&each, NULL, &written);)
        if (!sync_one(written, true, error))
            return false;
    return true;
}
