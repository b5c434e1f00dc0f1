#include "io/file.h"

#include "io/array.h"
#include "io/lock.h"
#include "io/place.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_fail(const File *file, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    return fail(error, ERROR_DATA, "%s: %s", file->path, message);
}

bool file_fail_with(const File *file, GError **error, const GError *cause)
{
    return g_str_has_prefix(cause->message, file->path) ? fail(error, cause->code, "%s", cause->message)
                                                        : file_fail(file, error, "%s", cause->message);
}

bool file_fail_errno(const File *file, GError **error, const char *verb)
{
    int cause = errno;
    bool full = cause == ENOSPC || cause == EDQUOT;
    return file_fail(file, error, "cannot %s: %s%s", verb, g_strerror(cause), full ? DISK_FULL_ADVICE : "");
}

bool file_open(File *file, const char *path, int64_t *size, GError **error)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    *file = (File){path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return file_fail_errno(file, error, "read");
    *size = status.st_size;
    if (S_ISDIR(status.st_mode))
        return file_fail(file, error, "is a folder\nname its files with a pattern, such as '%s/*.tif'", path);
    return S_ISREG(status.st_mode) ||
           file_fail(file, error, "is a pipe or a device\nsave the data to a file");
}

bool file_read(const File *file, int64_t offset, void *into, size_t bytes, GError **error)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(file->fd, (char *)into + done, bytes - done, offset + (int64_t)done);
        if (got == 0)
            return file_fail(file, error, "the file is truncated");
        if (got < 0 && errno != EINTR)
            return file_fail_errno(file, error, "read");
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool file_write(const File *file, int64_t offset, const void *from, size_t bytes, GError **error)
{
    enum { LONG_WRITE = 256 << 10, PIECE = 4 << 20 };
    bool hurries = file->will_sync && offset != AT_THE_END && bytes >= LONG_WRITE;
    for (size_t done = 0; done < bytes;) {
        size_t piece = hurries ? MIN(bytes - done, PIECE) : bytes - done;
        const char *rest = (const char *)from + done;
        ssize_t put = offset == AT_THE_END ? write(file->fd, rest, piece)
                                           : pwrite(file->fd, rest, piece, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return file_fail_errno(file, error, "write");
        if (hurries && put > 0)
            sync_file_range(file->fd, offset + (int64_t)done, put, SYNC_FILE_RANGE_WRITE);
        done += (size_t)MAX(put, 0);
    }
    return true;
}

char *file_load(const File *file, int64_t offset, size_t bytes, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = scratch_new(bytes + 1, &cause);
    if (!text || !file_read(file, offset, text, bytes, &cause)) {
        file_fail_with(file, error, cause);
        return NULL;
    }
    text[bytes] = '\0';
    return g_steal_pointer(&text);
}

bool file_copy(const File *from, int64_t from_offset, const File *to, int64_t to_offset, size_t bytes,
               GError **error)
{
    enum { RUN = 1 << 20 };
    /* Within one file system the kernel does it, and may share the blocks instead. */
    for (ssize_t copied = 1; bytes > 0 && copied > 0; bytes -= (size_t)MAX(copied, 0))
        copied = copy_file_range(from->fd, &from_offset, to->fd, &to_offset, bytes, 0);
    g_autofree char *buffer = bytes ? g_malloc(RUN) : NULL;
    for (size_t done = 0; done < bytes; done += RUN)
        if (!file_read(from, from_offset + (int64_t)done, buffer, MIN(RUN, bytes - done), error) ||
            !file_write(to, to_offset + (int64_t)done, buffer, MIN(RUN, bytes - done), error))
            return false;
    return true;
}

bool file_sync(const File *file, GError **error)
{
    return fdatasync(file->fd) == 0 || file_fail_errno(file, error, "write");
}

void file_close(File *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

bool create_folder_of(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_mkdir_with_parents(folder, 0777) == 0 ||
           file_fail_errno(&(File){path}, error, "create its folder");
}

char *temporary_name_beside(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_strdup_printf("%s/.cldag-%08x%08x.tmp", folder, g_random_int(), g_random_int());
}

void remove_tree(const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    if (walk)
        fts_close(walk);
}

char *draft_folder_open(const char *target, File *folder)
{
    g_autofree char *parent = g_path_get_dirname(target), *name = g_path_get_basename(target);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, name, -1);
    char *draft = g_strdup_printf("%s/.cldag-%.16s.tmp", parent, digest);
    /* Until the folder is locked, another run would take it for a stale one. */
    g_autoptr(PathLock) turn = path_lock(target, "draft");
    File stale = {draft, open(draft, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)};
    if (stale.fd >= 0 && flock(stale.fd, LOCK_EX | LOCK_NB) == 0)
        remove_tree(draft);
    file_close(&stale);
    while (mkdir(draft, 0777) != 0) {
        if (errno != EEXIST)
            return draft;
        g_free(draft);
        draft = temporary_name_beside(target);
    }
    folder->fd = open(draft, O_RDONLY | O_CLOEXEC);
    if (folder->fd >= 0)
        flock(folder->fd, LOCK_EX | LOCK_NB);
    return draft;
}

static bool has_nameless_files(const char *folder)
{
    File trial = {folder, open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
    bool has_them = trial.fd >= 0;
    file_close(&trial);
    return has_them;
}

void drafts_clear_stale(const char *folder)
{
    /* Where files can be made without names, each is locked before it gets one. Otherwise the name comes
     * first, as a folder's does, and other machines may not see the lock. */
    enum { QUIET_SECONDS = 60 };
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(name, ".cldag-") ||
            !g_pattern_match_simple(".cldag-????????????????.tmp", name))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        File file = {path, open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
        struct stat status;
        if (file.fd >= 0 && flock(file.fd, LOCK_SH | LOCK_NB) == 0 && fstat(file.fd, &status) == 0 &&
            (status.st_mtime + QUIET_SECONDS < time(NULL) ||
             (S_ISREG(status.st_mode) && has_nameless_files(folder))))
            remove_tree(path);
        file_close(&file);
    }
}

/* A file with no name leaves nothing behind when the process is killed. Network file systems have none. */
static bool create(Draft *draft)
{
    g_autofree char *folder = g_path_get_dirname(draft->target);
    draft->file.fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (draft->file.fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        draft->temporary = temporary_name_beside(draft->target);
        draft->file.fd = open(draft->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        if (draft->file.fd >= 0)
            flock(draft->file.fd, LOCK_EX | LOCK_NB);
    }
    return draft->file.fd >= 0;
}

static bool start(Draft *draft, GError **error)
{
    struct stat old;
    bool exists = lstat(draft->target, &old) == 0;
    draft->direct = exists && !S_ISREG(old.st_mode);
    if (draft->direct) {
        draft->file.fd = open(draft->target, O_RDWR | O_CLOEXEC);
    } else if (!create(draft) && errno == ENOENT) {
        if (!create_folder_of(draft->target, error))
            return false;
        g_clear_pointer(&draft->temporary, g_free);
        create(draft);
    }
    if (draft->file.fd < 0)
        return file_fail_errno(&draft->file, error, "write");
    draft->replaces = draft->file.will_sync = exists && !draft->direct;
    if (draft->replaces)
        fchmod(draft->file.fd, old.st_mode & 0777);
    return true;
}

bool draft_open(Draft *draft, const char *path, GError **error)
{
    *draft = (Draft){.file = {path, -1}, .target = path_follow(path)};
    if (start(draft, error))
        return true;
    draft_close(draft);
    return false;
}

static bool give_name(const Draft *draft, const char *name)
{
    char self[40];
    g_snprintf(self, sizeof self, "/proc/self/fd/%d", draft->file.fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

bool draft_commit(Draft *draft, GError **error)
{
    if (draft->direct || (!draft->temporary && give_name(draft, draft->target)))
        return true;
    /* A link cannot replace a file, but a rename can. */
    if (!draft->temporary) {
        draft->temporary = temporary_name_beside(draft->target);
        flock(draft->file.fd, LOCK_EX | LOCK_NB);
        if (!give_name(draft, draft->temporary))
            return file_fail_errno(&draft->file, error, "write");
    }
    /* A network file system may report a full disk only when a descriptor is closed. The lock stays. */
    if (close(dup(draft->file.fd)) != 0 || rename(draft->temporary, draft->target) != 0)
        return file_fail_errno(&draft->file, error, "write");
    g_clear_pointer(&draft->temporary, g_free);
    return true;
}

bool draft_commit_safely(Draft *draft, GError **error)
{
    return (!draft->replaces || file_sync(&draft->file, error)) && draft_commit(draft, error);
}

void draft_close(Draft *draft)
{
    file_close(&draft->file);
    if (draft->temporary)
        unlink(draft->temporary);
    g_clear_pointer(&draft->temporary, g_free);
    g_clear_pointer(&draft->target, g_free);
}

bool file_save(const char *path, const void *bytes, size_t size, GError **error)
{
    Draft draft;
    if (!draft_open(&draft, path, error))
        return false;
    /* A pipe has no offsets, and a log that the standard output goes to keeps what it holds. */
    fcntl(draft.file.fd, F_SETFL, O_APPEND);
    bool saved = file_write(&draft.file, AT_THE_END, bytes, size, error) && draft_commit(&draft, error);
    draft_close(&draft);
    return saved;
}
