/* The inside of a document, and the cache in which it keeps what its expansions load. */
#pragma once

#include "lang/expand/document.h"
#include "lang/xml/element.h"

typedef struct FileCache FileCache;

struct Document {
    Arena *arena;
    const SourceFile *file;
    const char *name;
    const char *folder; /* absolute; NULL for a graph of the library */
    const Element *root;
    GPtrArray *declarations;
    GHashTable *declared; /* Declaration, by name */
    FileCache *cache;
};

FileCache *file_cache_new(void);
void file_cache_free(FileCache *cache);

/* A file is read once, whichever thread asks first. `path` is as the document `from` names it. */
const Document *file_cache_graph(FileCache *cache, const Document *from, const char *path, Where where,
                                 GError **error);
const Document *file_cache_library_graph(FileCache *cache, const char *name, Where where, GError **error);
const SourceFile *file_cache_source(FileCache *cache, const Document *from, const char *path, Where where,
                                    GError **error);

/* A lasting record that equals this one. */
const Record *file_cache_record(FileCache *cache, const Record *record);

/* The absolute form of a path that a document names. Free it with g_free. */
char *document_resolve(const Document *document, const char *path);

/* Adds to *error, which holds the faults of some elements, whatever is wrong with the others. */
void document_check_rest(const Document *document, GError **error);

/* `path` is for messages, and `folder` is absolute or NULL. */
Document *document_from_bytes(GBytes *bytes, const char *path, const char *folder, GError **error);
