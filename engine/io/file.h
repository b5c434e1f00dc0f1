/* Open files, whose errors name them, and new files that appear whole or not at all. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    const char *path; /* borrowed */
    int fd;
} File;

/* Records an ERROR_DATA that begins with the file's name, and returns false. */
bool file_fail(const File *file, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same with errno's text, as "cannot VERB: cause". */
bool file_fail_errno(const File *file, GError **error, const char *verb);

/* Ends the message of every error that a full disk caused. */
#define DISK_FULL_ADVICE "\nthe disk is full: free some space, or write elsewhere"

/* file_close must follow, even after a failure. */
bool file_open(File *file, const char *path, int64_t *size, GError **error);
/* Running into the end of the file is an error. */
bool file_read(const File *file, int64_t offset, void *into, size_t bytes, GError **error);
bool file_write(const File *file, int64_t offset, const void *from, size_t bytes, GError **error);
void file_close(File *file);

bool create_folder_of(const char *path, GError **error);

/* A file that is being written. Nothing changes at its path until it is committed. */
typedef struct {
    File file;
    char *target;    /* the path, with a symbolic link followed */
    char *temporary; /* NULL while the file has no name */
    bool direct;     /* the path is a device or a descriptor, which is written in place */
} Draft;

/* After a success, draft_close must follow, committed or not. */
bool draft_open(Draft *draft, const char *path, GError **error);
bool draft_commit(Draft *draft, GError **error);
void draft_close(Draft *draft);

/* Makes a file of these bytes, and its folder, through a draft. */
bool file_save(const char *path, const void *bytes, size_t size, GError **error);
