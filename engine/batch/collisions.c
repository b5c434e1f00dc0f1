/* Every file of the whole batch is compared with every other, whichever shard it is in. Only a digest of each
 * is kept, and the files are gone through again to name a pair that meets. */
#include "base/order.h"
#include "batch/digest.h"
#include "batch/outputs.h"
#include "io/format.h"
#include "io/location.h"
#include "io/pattern.h"
#include "io/place.h"

#include <fnmatch.h>

/* Of the items of a pipe, only the first are known to exist. */
enum { ENDLESS_ITEMS_CHECKED = 100 };

typedef struct {
    const char *path;
    bool is_written;
    const char *name; /* in the graph, or NULL */
    int64_t index;    /* or NO_ITEM */
} FileUse;

typedef struct Search Search;

struct Search {
    const Outputs *outputs;
    const GPtrArray *sources;
    const char *const *reserved;
    bool (*visit)(Search *search, const FileUse *use, uint64_t place, GError **error);

    GArray *written; /* of places, sorted once all are there */
    uint64_t clash;
    char *first; /* describes the first use of that place */
};

static bool visit(Search *search, const FileUse *use, GError **error)
{
    g_autofree char *identity = path_identity(use->path);
    if (!identity)
        return true;
    g_autoptr(Digest) digest = digest_new();
    digest_add_text(digest, identity);
    return search->visit(search, use, digest_value(digest), error);
}

/* Only then is it worth opening inputs to see which arrays they reach. */
static bool writes_part(const Search *search)
{
    const Items *items = search->outputs->items;
    FOR_EACH (const Sink, sink, search->outputs->sinks) {
        bool has_item =
            !column_varies(sink->column) || items->count == ENDLESS || items->first < items->count;
        g_autofree char *path = has_item ? items_text(items, sink->column, items->first) : NULL;
        if (path && path_is_part(path))
            return true;
    }
    return false;
}

static bool visit_column(Search *search, const Column *column, bool is_per_item, GError **error)
{
    const Items *items = search->outputs->items;
    bool is_written = column->declared->kind == DECLARED_OUTPUT;
    int64_t end = !is_per_item              ? items->first + 1
                  : items->count == ENDLESS ? ENDLESS_ITEMS_CHECKED
                                            : items->count;
    if (items->is_watched && is_written && is_per_item && !column_varies(column))
        return fail(error, ERROR_USAGE, "every item would write %s\nput {stem} or {index} in its name",
                    column->text);
    bool looks_inside = !is_written && writes_part(search);
    for (int64_t i = items->first; i < end; i++) {
        g_autofree char *path = items_text(items, column, i);
        g_autoptr(GPtrArray) sources = is_written ? NULL : path_sources(path, looks_inside);
        for (guint k = 0; k < (sources ? sources->len : 1); k++) {
            FileUse use = {sources ? sources->pdata[k] : path, is_written, column->name,
                           is_per_item ? i : NO_ITEM};
            if (!visit(search, &use, error))
                return false;
        }
    }
    return true;
}

static bool visit_written(Search *search, GError **error)
{
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const Sink, sink, search->outputs->sinks)
        if (sink->kind != SINK_PIPE &&
            (sink->kind != SINK_TABLE || g_hash_table_add(tables, (char *)sink->path)) &&
            !visit_column(search, sink->column, sink->kind == SINK_FILE, error))
            return false;
    for (const char *const *path = search->reserved; path && *path; path++)
        if (!visit(search, &(FileUse){*path, true, .index = NO_ITEM}, error))
            return false;
    return true;
}

static bool visit_read(Search *search, GError **error)
{
    const Items *items = search->outputs->items;
    FOR_EACH (const Column, column, items->inputs)
        if (!visit_column(search, column, column_varies(column), error))
            return false;
    FOR_EACH (const char, path, search->sources)
        if (!visit(search, &(FileUse){path, .index = NO_ITEM}, error))
            return false;
    return !items->manifest || visit(search, &(FileUse){items->manifest->path, .index = NO_ITEM}, error);
}

/* An output that --watch took for a new input would make another, for ever. */
static bool check_unwatched(const Items *items, const char *path, GError **error)
{
    g_autofree char *file = location_file(path), *whole = g_canonicalize_filename(file, NULL);
    FOR_EACH (const Column, column, items->inputs) {
        g_autofree char *given = location_file(column->text), *pattern = g_canonicalize_filename(given, NULL);
        if (column->kind == COLUMN_LIST &&
            fnmatch(pattern, whole, FNM_PATHNAME | FNM_PERIOD | FNM_NOESCAPE) == 0)
            return fail(error, ERROR_USAGE,
                        "%s would be taken for a new input, since it matches %s\n"
                        "write the outputs to another folder",
                        path, column->text);
    }
    return true;
}

/* A folder that cannot be written shows at the first item; a later one's fails that item alone. */
static bool add_written(Search *search, const FileUse *use, uint64_t place, GError **error)
{
    g_array_append_val(search->written, place);
    const Items *items = search->outputs->items;
    return (!use->name || format_of(use->path, error)) &&
           (!items->is_watched || check_unwatched(items, use->path, error)) &&
           (use->index > 0 || path_check_writable(use->path, error));
}

static bool is_not_written(Search *search, const FileUse *use G_GNUC_UNUSED, uint64_t place,
                           GError **error G_GNUC_UNUSED)
{
    search->clash = place;
    return !g_array_binary_search(search->written, &place, compare_int64, NULL);
}

static bool name_clash(Search *search, const FileUse *use, uint64_t place, GError **error)
{
    if (place != search->clash)
        return true;
    g_autoptr(GString) text = g_string_new(use->path);
    g_autofree char *item = use->index == NO_ITEM ? NULL : items_name(search->outputs->items, use->index);
    if (use->name)
        g_string_append_printf(text, " (%s '%s'%s%s)", use->is_written ? "output" : "input", use->name,
                               item ? " of " : "", item ? item : "");
    if (!search->first) {
        search->first = g_strdup(text->str);
        return true;
    }
    if (use->is_written)
        return fail(error, ERROR_USAGE,
                    "%s and %s are one file\ngive each its own path, with {stem}, {index} or the names that "
                    "are swept, as in 'out/{index}.tif'",
                    search->first, text->str);
    return fail(error, ERROR_USAGE, "writing %s would replace %s\nwrite the outputs to another folder",
                search->first, text->str);
}

static bool has_clash(Search *search)
{
    GArray *written = search->written;
    g_array_sort(written, compare_int64);
    for (guint i = 1; i < written->len; i++) {
        search->clash = g_array_index(written, uint64_t, i);
        if (search->clash == g_array_index(written, uint64_t, i - 1))
            return true;
    }
    search->visit = is_not_written;
    return written->len > 0 && !visit_read(search, NULL);
}

bool outputs_check_collisions(const Outputs *outputs, const GPtrArray *sources, const char *const *reserved,
                              GError **error)
{
    g_autoptr(GArray) written = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Search search = {outputs, sources, reserved, add_written, written};
    if (!visit_written(&search, error))
        return false;
    if (!has_clash(&search))
        return true;
    search.visit = name_clash;
    bool is_clear = visit_written(&search, error) && visit_read(&search, error);
    g_free(search.first);
    return is_clear;
}
