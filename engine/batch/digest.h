/* 64-bit fingerprints of texts, numbers and the state of files. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Parts are gathered in a GString, and digested at once. */
typedef GString Digest;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digest, g_autoptr_cleanup_gstring_free)

Digest *digest_new(void);

/* NULL differs from every text. */
void digest_add_text(Digest *digest, const char *text);
void digest_add_number(Digest *digest, uint64_t number);

/* What changes when a file is edited or replaced. */
void digest_add_file(Digest *digest, const char *path);
/* The same for all that an input reads: a pattern's matches, and what an HDF5 file links to. */
void digest_add_input(Digest *digest, const char *path);
/* A file's size and time, which moving its folder keeps. */
void digest_add_status(Digest *digest, const struct stat *status);

uint64_t digest_value(const Digest *digest);
