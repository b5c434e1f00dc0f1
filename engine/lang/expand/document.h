/* A graph file, parsed once and ready to be expanded any number of times, from any number of threads. It must
 * outlive the graphs made from it, which borrow its files and record types. */
#pragma once

#include "base/error.h"

typedef struct Document Document;

/* A `path` that is no file may be the name of a graph that comes with cldag. Both fail with ERROR_GRAPH.
 * `path` names the text in messages, and relative paths start at its folder. */
Document *document_load(const char *path, GError **error);
Document *document_parse(const char *text, const char *path, GError **error);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* The graph's `name`, or else its file's name without folder or extension. */
const char *document_name(const Document *document);
const SourceFile *document_file(const Document *document);

typedef enum { DECLARED_PARAM, DECLARED_DIMENSION, DECLARED_INPUT, DECLARED_OUTPUT } DeclarationKind;

/* A name that a caller can bind. Texts are as written, or NULL where the attribute is absent. */
typedef struct {
    DeclarationKind kind;
    const char *name;
    Where where;
    const char *type, *shape;
    const char *fallback;       /* a param's `default` */
    const char *const *choices; /* a param's, NULL-terminated, each ready for bindings_set_value; or NULL */
} Declaration;

/* Declaration, in the order of the file. */
const GPtrArray *document_declarations(const Document *document);

/* The declaration of that name, which inside a <for> may be one such as "level{i}". If there is none: NULL,
 * and ERROR_USAGE with a suggestion. */
const Declaration *document_find(const Document *document, const char *name, GError **error);

/* Whether the name may be that of an intermediate buffer, as far as can be told without expanding. */
bool document_may_write(const Document *document, const char *name);
