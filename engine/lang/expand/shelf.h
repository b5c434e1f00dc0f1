/* The inside of a document, and the shelf on which it keeps what its expansions load. */
#pragma once

#include "lang/expand/document.h"
#include "lang/xml/element.h"

typedef struct Shelf Shelf;

struct Document {
    Arena *arena;
    const SourceFile *file;
    const char *name;
    const char *folder; /* absolute; NULL for a graph of the library */
    const Element *root;
    GPtrArray *declarations;
    GHashTable *declared; /* Declaration, by name */
    Shelf *shelf;
};

Shelf *shelf_new(void);
void shelf_free(Shelf *shelf);

/* A file is read once, whichever thread asks first. `path` is as the document `from` names it. */
const Document *shelf_graph(Shelf *shelf, const Document *from, const char *path, Where where,
                            GError **error);
const Document *shelf_library_graph(Shelf *shelf, const char *name, Where where, GError **error);
const SourceFile *shelf_source(Shelf *shelf, const Document *from, const char *path, Where where,
                               GError **error);

/* A lasting record that equals this one. */
const Record *shelf_record(Shelf *shelf, const Record *record);

/* The absolute form of a path that a document names. Free it with g_free. */
char *document_resolve(const Document *document, const char *path);

/* Adds to *error, which holds the faults of some elements, whatever is wrong with the others. */
void document_check_rest(const Document *document, GError **error);

/* `path` is for messages, and `folder` is absolute or NULL. */
Document *document_from_bytes(GBytes *bytes, const char *path, const char *folder, GError **error);
