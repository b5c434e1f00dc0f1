#include "batch/pending.h"

#include "io/file.h"
#include "io/location.h"
#include "io/lock.h"
#include "io/pattern.h"
#include "io/place.h"
#include "io/read.h"

#include <fcntl.h>
#include <libdeflate.h>

/* FAT has the coarsest times. */
enum { COARSEST_TICK_SECONDS = 2 };
enum { LARGE_BYTES = 1 << 18 };

static void free_file(void *data)
{
    PendingFile *file = data;
    array_writer_free(file->writer);
    g_free(file->path);
    g_free(file);
}

PendingFiles *pending_new(void)
{
    return g_ptr_array_new_with_free_func(free_file);
}

static bool set_time(int fd, struct timespec time, struct stat *status)
{
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, time});
    return fstat(fd, status) == 0 && S_ISREG(status->st_mode);
}

/* The kernel's own times advance in ticks, so two versions of a file could share their size and time. */
static bool give_own_time(int fd, const struct stat *old, struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (!set_time(fd, now, status))
        return false;
    if (status->st_mtim.tv_sec != old->st_mtim.tv_sec || status->st_mtim.tv_nsec != old->st_mtim.tv_nsec)
        return true;
    now.tv_sec += COARSEST_TICK_SECONDS;
    return set_time(fd, now, status);
}

PendingFile *pending_add(PendingFiles *files, ArrayWriter *writer, const char *path, size_t bytes)
{
    PendingFile *file = g_new(PendingFile, 1);
    *file = (PendingFile){writer, g_strdup(path), bytes};
    g_ptr_array_add(files, file);
    int fd = writer ? array_writer_fd(writer) : -1;
    if (fd < 0) {
        location_stat(path, &file->status);
        file->replaces = writer && array_writer_is_waiting(writer);
        return file;
    }
    struct stat old = {0};
    file->replaces = location_stat(path, &old) && S_ISREG(old.st_mode);
    file->has_status = give_own_time(fd, &old, &file->status);
    /* The disk starts on it now. Small files are better written together. */
    if (file->replaces && bytes >= LARGE_BYTES)
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return file;
}

bool pending_replaces(const PendingFiles *files)
{
    FOR_EACH (const PendingFile, file, files)
        if (file->replaces)
            return true;
    return false;
}

void pending_list_unsynced(const PendingFiles *files, Unsynced *unsynced)
{
    FOR_EACH (const PendingFile, file, files)
        if (file->replaces)
            unsynced_add(unsynced, file->path, array_writer_fd(file->writer), &file->status, file->bytes);
}

bool pending_commit(PendingFiles *files, GError **error)
{
    FOR_EACH (const PendingFile, file, files)
        if (file->writer && !array_writer_commit(file->writer, error))
            return false;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    FOR_EACH (const PendingFile, file, files) {
        g_autofree char *placed = file->has_status ? NULL : location_file(file->path);
        if (placed)
            utimensat(AT_FDCWD, placed, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, now}, 0);
    }
    FOR_EACH (PendingFile, file, files)
        file->has_status = file->has_status || location_stat(file->path, &file->status);
    return true;
}

/* All runs take their locks in one order, so none can wait for another that waits for it. */
GPtrArray *pending_reserve(const GPtrArray *paths)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const char, path, paths) {
        g_autofree char *file = location_file(path), *target = path_follow(file);
        g_autofree char *folder = g_path_get_dirname(target), *name = g_path_get_basename(target);
        g_autofree char *real = create_folder_of(target, NULL) ? realpath(folder, NULL) : NULL;
        g_ptr_array_add(files, g_build_filename(real ? real : folder, name, NULL));
    }
    g_ptr_array_sort(files, compare_naturally);
    GPtrArray *locks = g_ptr_array_new_with_free_func((GDestroyNotify)path_unlock);
    FOR_EACH (const char, file, files)
        if (file_at == 0 || !g_str_equal(file, files->pdata[file_at - 1]))
            g_ptr_array_add(locks, path_lock(file, "reserved"));
    return locks;
}

void status_of_contents(const Array *array, struct stat *status)
{
    size_t bytes = array_bytes(array);
    status->st_size = (off_t)bytes;
    status->st_mtim = (struct timespec){libdeflate_crc32(0, array->data, bytes)};
}

bool status_of_stored_contents(const char *path, struct stat *status)
{
    g_autoptr(Array) array = array_read(path, NULL, NULL);
    if (array)
        status_of_contents(array, status);
    return array != NULL;
}
