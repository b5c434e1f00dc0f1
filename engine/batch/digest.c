#include "batch/digest.h"

#include "base/arena.h"
#include "io/location.h"
#include "io/place.h"

#include <string.h>

Digest *digest_new(void)
{
    return g_string_sized_new(120);
}

void digest_add_text(Digest *digest, const char *text)
{
    g_string_append_len(digest, text ? text : "\xff", (gssize)(text ? strlen(text) + 1 : 1));
}

void digest_add_number(Digest *digest, uint64_t number)
{
    number = GUINT64_TO_LE(number);
    g_string_append_len(digest, (const char *)&number, sizeof number);
}

static void add_time(Digest *digest, struct timespec time)
{
    digest_add_number(digest, (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

void digest_add_status(Digest *digest, const struct stat *status)
{
    digest_add_number(digest, (uint64_t)status->st_size);
    add_time(digest, status->st_mtim);
}

/* A program can set the time of a change back, but not the time of the inode's. */
void digest_add_file(Digest *digest, const char *path)
{
    struct stat status = {0};
    /* What is no file may be a number. */
    const char *rest = location_stat(path, &status) ? location_suffix(path) : path;
    digest_add_status(digest, &status);
    add_time(digest, status.st_ctim);
    digest_add_number(digest, status.st_ino);
    if (*rest)
        digest_add_text(digest, rest);
}

void digest_add_input(Digest *digest, const char *path)
{
    g_autoptr(GPtrArray) sources = path_sources(path, true);
    FOR_EACH (const char, source, sources)
        digest_add_file(digest, source);
}

uint64_t digest_value(const Digest *digest)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, (const guchar *)digest->str, (gssize)digest->len);
    uint64_t words[2];
    gsize size = sizeof words;
    g_checksum_get_digest(checksum, (guint8 *)words, &size);
    return GUINT64_FROM_LE(words[0]);
}
