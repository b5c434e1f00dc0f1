/* A program as the compiler gets it: its whole text, its options, and a digest of all that it depends on. */
#pragma once

#include "clc/import.h"
#include "ir/graph.h"

typedef struct {
    char *text, *options;
    int preamble_lines; /* of `text`, before the program's own */
    /* Of the text, defines and options, and the present contents of every file that it may include. If a
     * macro hides the name of an included file, the digest is never the same twice. */
    char *digest;
    bool repeatable;      /* false in that case */
    bool ambiguous;       /* drivers may disagree on which file an #include means */
    GHashTable *included; /* the real paths of the files that it may include */
    GArray *descriptors;  /* open folders that `options` refers to */
} Source;

Source *source_new(const Program *program);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* The names that its #if lines may test, directly or through macros, and those of the driver's versions that
 * it uses. The array owns them. */
GPtrArray *source_tested_names(const Source *source);

/* The paths of a graph's files and of all that its kernels may include. The array owns them. */
GPtrArray *source_paths(const Graph *graph);
