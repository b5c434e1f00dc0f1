/* Libraries that are opened when a file first needs them: linking them would slow every start.
 *
 *     #define SYMBOLS(X) X(sf_open) X(sf_close)
 *     SHARED_LIBRARY(sndfile, SONAME_OF_SNDFILE, "libsndfile1", SYMBOLS);
 *
 * gives `sndfile.sf_open` and `sndfile.sf_close`, which are set once shared_library_load(&sndfile_library,
 * ...) has succeeded. */
#pragma once

#include "io/file.h"

typedef struct {
    const char *soname, *package;
    const char *const *names;
    void **addresses;
    bool is_loaded;
} SharedLibrary;

/* Thread-safe. The error names the file that needs the library, and says what to install. */
bool shared_library_load(SharedLibrary *library, const File *file, GError **error);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SYMBOL_FIELD(symbol) __typeof__(symbol) *symbol;
#define SYMBOL_NAME(symbol) G_STRINGIFY(symbol),
#define DEFINE_SHARED_LIBRARY(table, soname, package, SYMBOLS)                                               \
    static SharedLibrary table##_library = {                                                                 \
        soname, package, (const char *const[]){SYMBOLS(SYMBOL_NAME) NULL}, (void **)&table}
#define SHARED_LIBRARY(table, soname, package, SYMBOLS)                                                      \
    static struct {                                                                                          \
        SYMBOLS(SYMBOL_FIELD)                                                                                \
    } table;                                                                                                 \
    DEFINE_SHARED_LIBRARY(table, soname, package, SYMBOLS)
// NOLINTEND(bugprone-macro-parentheses)
