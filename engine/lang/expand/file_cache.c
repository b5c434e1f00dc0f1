#include "lang/expand/file_cache.h"

#include "base/embedded.h"

#include <string.h>

static const char LIBRARY[] = "graphs/library/";

struct FileCache {
    GMutex lock;
    Arena *arena;
    GHashTable *graphs, *sources, *records;
};

FileCache *file_cache_new(void)
{
    FileCache *cache = g_new(FileCache, 1);
    g_mutex_init(&cache->lock);
    cache->arena = arena_new();
    cache->graphs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)document_free);
    cache->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cache->records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return cache;
}

void file_cache_free(FileCache *cache)
{
    g_hash_table_unref(cache->records);
    g_hash_table_unref(cache->sources);
    g_hash_table_unref(cache->graphs);
    arena_free(cache->arena);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

char *document_resolve(const Document *document, const char *path)
{
    return g_path_is_absolute(path) || !document->folder ? g_strdup(path)
                                                         : g_build_filename(document->folder, path, NULL);
}

/* The path as the user would write it from where the outermost graph was named. */
static char *shown_path(const Document *from, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(from->file->path);
    return g_path_is_absolute(path) || strcmp(folder, ".") == 0 ? g_strdup(path)
                                                                : g_build_filename(folder, path, NULL);
}

/* One name for a file, however it was reached. */
static char *identity(const char *path)
{
    char *real = realpath(path, NULL), *name = g_strdup(real ? real : path);
    free(real);
    return name;
}

const Document *file_cache_graph(FileCache *cache, const Document *from, const char *path, Where where,
                                 GError **error)
{
    g_autofree char *full = document_resolve(from, path), *key = identity(full);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    Document *document = g_hash_table_lookup(cache->graphs, key);
    g_autoptr(GBytes) bytes = document ? NULL : text_load(full, "graph", where, error);
    if (!bytes)
        return document;
    g_autofree char *shown = shown_path(from, path), *folder = g_path_get_dirname(full);
    document = document_from_bytes(bytes, shown, folder, error);
    if (document)
        g_hash_table_insert(cache->graphs, g_steal_pointer(&key), document);
    return document;
}

static void refuse_library_name(const char *name, Where where, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const SourceFile *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, LIBRARY))
            g_ptr_array_add(names, g_strndup(file->path + strlen(LIBRARY),
                                             strlen(file->path) - strlen(LIBRARY) - strlen(".xml")));
    g_ptr_array_add(names, NULL);
    grammar_choose((const char *const *)names->pdata, name, "graph", where, error);
}

const Document *file_cache_library_graph(FileCache *cache, const char *name, Where where, GError **error)
{
    g_autofree char *path = g_strconcat(LIBRARY, name, ".xml", NULL);
    const SourceFile *file = embedded_file(path);
    if (!file) {
        refuse_library_name(name, where, error);
        return NULL;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    Document *document = g_hash_table_lookup(cache->graphs, path);
    g_autoptr(GBytes) bytes = g_bytes_new_static(file->text, strlen(file->text));
    if (!document && (document = document_from_bytes(bytes, path, NULL, error)))
        g_hash_table_insert(cache->graphs, g_steal_pointer(&path), document);
    return document;
}

const SourceFile *file_cache_source(FileCache *cache, const Document *from, const char *path, Where where,
                                    GError **error)
{
    g_autofree char *full = document_resolve(from, path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    SourceFile *file = g_hash_table_lookup(cache->sources, full);
    g_autoptr(GBytes) bytes = file ? NULL : text_load(full, "kernel source", where, error);
    if (!bytes)
        return file;
    g_autofree char *shown = shown_path(from, path);
    file = text_decode(cache->arena, shown, bytes);
    g_hash_table_insert(cache->sources, g_steal_pointer(&full), file);
    return file;
}

const Record *file_cache_record(FileCache *cache, const Record *record)
{
    g_autoptr(GString) key = g_string_new(record->name);
    for (const Field *field = record->fields; field < record->fields + record->field_count; field++)
        g_string_append_printf(key, " %s %s %p %d", field->name, type_name(field->type),
                               (const void *)field->type.record, field->count);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    Record *kept = g_hash_table_lookup(cache->records, key->str);
    if (!kept) {
        kept = ARENA_COPY(cache->arena, Record, record, 1);
        kept->fields = ARENA_COPY(cache->arena, Field, record->fields, record->field_count);
        g_hash_table_insert(cache->records, g_strdup(key->str), kept);
    }
    return kept;
}
