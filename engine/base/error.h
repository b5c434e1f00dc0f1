/* Failures, as GErrors whose message is ready to show. A function that can fail returns false or NULL. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ENGINE_ERROR (g_quark_from_static_string("cldag"))

typedef enum {
    ERROR_GRAPH,  /* the graph or one of its kernels is wrong */
    ERROR_USAGE,  /* the caller's bindings or options are wrong */
    ERROR_DATA,   /* a data file cannot be read or written, or does not fit the graph */
    ERROR_DEVICE, /* OpenCL failed, or the device cannot do what the graph needs */
    ERROR_RUN,    /* an assertion, a loop's limit or a verification failed */
    ERROR_CANCELLED,
} ErrorCode;

/* A graph or kernel file, as UTF-8. */
typedef struct {
    const char *path;
    const char *text;
} SourceFile;

/* A place in a file, counted from 1. A column of 0 is the whole line; a NULL file is nowhere. */
typedef struct {
    const SourceFile *file;
    int line, column;
} Where;

/* Records a failure and returns false. If *error is set already the message is added to it, so that one
 * pass can report many faults; the first code stands. */
bool fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same, as "file:line: error: cause" above the source line. Lines of the message after its first say
 * how to fix the fault, and are shown below the source line. */
bool fail_at(GError **error, ErrorCode code, Where where, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The best match for a misspelt word among the candidates offered so far. Start with {.word = …}. */
typedef struct {
    const char *word;
    const char *best; /* NULL while nothing is close */
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

/* "\ndid you mean 'x'?", or "" when nothing was close. Free it with g_free. */
char *suggestion_text(const Suggestion *suggestion);
