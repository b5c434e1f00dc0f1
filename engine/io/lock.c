#include "io/lock.h"

#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct PathLock {
    char *path;
    int fd;
};

/* A holder removes the file, so a waiter must see that the one it has is still in place. */
static int take(const char *path)
{
    for (;;) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        struct stat held, named;
        if (fd < 0 || (flock(fd, LOCK_EX) != 0 && errno != EINTR) ||
            (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &held) == 0 && stat(path, &named) == 0 &&
             status_is_same_file(&held, &named)))
            return fd;
        close(fd);
    }
}

PathLock *path_lock(const char *path, const char *purpose)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    PathLock *lock = g_new(PathLock, 1);
    lock->path = g_strdup_printf("%s/.%s.%s", folder, name, purpose);
    lock->fd = take(lock->path);
    if (lock->fd < 0 && errno == ENOENT && g_mkdir_with_parents(folder, 0777) == 0)
        lock->fd = take(lock->path);
    return lock;
}

void path_unlock(PathLock *lock)
{
    if (lock->fd >= 0) {
        unlink(lock->path);
        close(lock->fd);
    }
    g_free(lock->path);
    g_free(lock);
}
