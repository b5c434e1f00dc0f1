/* Open files, whose errors name them, and new files that appear whole or not at all. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    const char *path; /* borrowed */
    int fd;
    bool will_sync; /* so the disk should start on each long write at once */
} File;

/* Records an ERROR_DATA that begins with the file's name, and returns false. */
bool file_fail(const File *file, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same with another error's message, unless that names the file already. */
bool file_fail_with(const File *file, GError **error, const GError *cause);
/* The same with errno's text, as "cannot VERB: cause". */
bool file_fail_errno(const File *file, GError **error, const char *verb);

/* Ends the message of every error that a full disk caused. */
#define DISK_FULL_ADVICE "\nthe disk is full: free some space, or write elsewhere"

/* file_close must follow, even after a failure. */
bool file_open(File *file, const char *path, int64_t *size, GError **error);
/* Running into the end of the file is an error. */
bool file_read(const File *file, int64_t offset, void *into, size_t bytes, GError **error);
/* The offset may be AT_THE_END, for a pipe or a file that is open for appending. */
enum { AT_THE_END = -1 };
bool file_write(const File *file, int64_t offset, const void *from, size_t bytes, GError **error);
/* Some of the file's bytes, with a zero after them. Free them with g_free. */
char *file_load(const File *file, int64_t offset, size_t bytes, GError **error);
bool file_copy(const File *from, int64_t from_offset, const File *to, int64_t to_offset, size_t bytes,
               GError **error);
/* Returns when what was written is on the disk. */
bool file_sync(const File *file, GError **error);
void file_close(File *file);

static inline bool status_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool status_is_unchanged(const struct stat *a, const struct stat *b)
{
    return status_is_same_file(a, b) && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool create_folder_of(const char *path, GError **error);

/* A file that is being written. Nothing changes at its path until it is committed. */
typedef struct {
    File file;
    char *target;    /* the path, with a symbolic link followed */
    char *temporary; /* NULL while the file has no name */
    bool replaces;   /* a file was there when the draft was opened */
    bool direct;     /* the path is a device or a descriptor, which is written in place */
} Draft;

/* After a success, draft_close must follow, committed or not. */
bool draft_open(Draft *draft, const char *path, GError **error);
bool draft_commit(Draft *draft, GError **error);
/* Commits, having first waited for the disk if a file is replaced, so that a power cut leaves one of them. */
bool draft_commit_safely(Draft *draft, GError **error);
void draft_close(Draft *draft);

/* A new hidden name beside a path. Whoever makes it holds an flock on it. Free it with g_free. */
char *temporary_name_beside(const char *path);
/* Makes a locked, hidden folder beside the target, and opens it unless that fails. Its name follows from the
 * target's, so that what a killed run has left is removed. Free the name with g_free. */
char *draft_folder_open(const char *target, File *folder);
/* Removes what processes that were killed have left in a folder under such names. */
void drafts_clear_stale(const char *folder);
/* Removes a file, or a folder and all that it holds. */
void remove_tree(const char *path);

/* Makes a file of these bytes, and its folder, through a draft. */
bool file_save(const char *path, const void *bytes, size_t size, GError **error);
