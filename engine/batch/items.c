#include "batch/items.h"

#include "batch/placeholders.h"
#include "io/pattern.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NAMED = 10 };

Column *items_column(const Items *items, const char *name)
{
    FOR_EACH (Column, column, items->columns)
        if (g_str_equal(column->name, name))
            return column;
    return NULL;
}

Column *items_add_column(Items *items, Column column)
{
    Column *added = ARENA_COPY(items->arena, Column, &column, 1);
    g_ptr_array_add(items->columns, added);
    return added;
}

static bool add_words(Items *items, const Document *document, const char *const *words, ColumnKind kind,
                      GError **error)
{
    for (; words && *words; words++) {
        const char *equals = strchr(*words, '=');
        if (!equals || equals == *words || !equals[1])
            return fail(error, ERROR_USAGE,
                        "'%s' binds no name\nwrite NAME=VALUE with no spaces, and put a pattern in quotes",
                        *words);
        const char *name = arena_printf(items->arena, "%.*s", (int)(equals - *words), *words);
        const Declaration *declared = document_find(document, name, error);
        if (!declared)
            return false;
        if (items_column(items, name))
            return fail(error, ERROR_USAGE, "'%s' is bound twice", name);
        if (kind != COLUMN_CONSTANT && declared->kind != DECLARED_INPUT)
            return fail(error, ERROR_USAGE,
                        "'%s' is not an input, so it cannot give the items\n"
                        "bind it without --each or --frames; to vary a param, use --manifest",
                        name);
        Column *column = items_add_column(items, (Column){name, declared, kind, equals + 1});
        if (kind != COLUMN_CONSTANT && !items->leading)
            items->leading = column;
    }
    return true;
}

/* Names the files of `column` that `other` has no partner for. */
static bool fail_unpaired(const Column *column, const Column *other, GPtrArray *paths, GError **error)
{
    g_ptr_array_sort(paths, compare_naturally);
    for (guint i = 0; i < MIN(paths->len, MOST_NAMED); i++)
        fail(error, ERROR_USAGE, "%s, for '%s', has no partner among %s", (char *)paths->pdata[i],
             column->name, other->text);
    if (paths->len > MOST_NAMED)
        fail(error, ERROR_USAGE, "nor have %u more files", paths->len - MOST_NAMED);
    return paths->len == 0;
}

/* Puts the column's files in the order of the leading column's. */
static bool pair_up(const Column *leading, Column *column, GPtrArray *paired, GError **error)
{
    g_autoptr(GRegex) leading_pattern = pattern_compile(leading->text),
                      pattern = pattern_compile(column->text);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (char, path, column->list)
        g_hash_table_insert(by_key, pattern_key(pattern, path), path);

    g_autoptr(GPtrArray) alone = g_ptr_array_new(), left = g_ptr_array_new();
    FOR_EACH (char, path, leading->list) {
        g_autofree char *key = pattern_key(leading_pattern, path);
        char *partner = g_hash_table_lookup(by_key, key);
        g_ptr_array_add(partner ? paired : alone, partner ? partner : path);
        g_hash_table_remove(by_key, key);
    }
    GHashTableIter each;
    void *path;
    for (g_hash_table_iter_init(&each, by_key); g_hash_table_iter_next(&each, NULL, &path);)
        g_ptr_array_add(left, path);
    column->list = paired;
    bool all_paired = fail_unpaired(leading, column, alone, error);
    return (fail_unpaired(column, leading, left, error) && all_paired) ||
           fail(error, ERROR_USAGE, "files pair up by the text that their wildcards match");
}

static bool list_files(Items *items, GError **error)
{
    FOR_EACH (Column, column, items->columns) {
        if (column->kind != COLUMN_LIST)
            continue;
        column->list = pattern_expand(column->text, error);
        if (!column->list)
            return false;
        arena_adopt(items->arena, column->list, (GDestroyNotify)g_ptr_array_unref);
        if (column != items->leading && !pair_up(items->leading, column, arena_list(items->arena), error))
            return false;
    }
    items->count = items->leading->list->len;
    return true;
}

static bool check_placeholders(Items *items, GError **error)
{
    FOR_EACH (Column, column, items->columns) {
        bool varies = false, is_pattern = column->kind == COLUMN_LIST && !items->manifest;
        if (column->text && !is_pattern && !placeholders_check(items, column->text, &varies, error))
            return false;
        for (guint i = 0; items->manifest && column->list && i < column->list->len; i++)
            if (column->list->pdata[i] && !placeholders_check(items, column->list->pdata[i], &varies, error))
                return false;
        if (column->kind == COLUMN_CONSTANT && varies)
            column->kind = COLUMN_TEMPLATE;
        if (column->kind == COLUMN_FRAMES && varies)
            return fail(error, ERROR_USAGE, "the stack %s cannot depend on the item", column->text);
    }
    return true;
}

static bool check_options(const cldag_batch_options *options, bool each, bool frames, GError **error)
{
    if (each + frames + !!options->manifest != 1)
        return fail(error, ERROR_USAGE,
                    "a batch takes its items from just one of --each NAME=PATTERN, --frames NAME=FILE and "
                    "--manifest FILE");
    if (options->axis && !frames)
        return fail(error, ERROR_USAGE, "--axis is for --frames");
    if (options->shard < 0 || options->shards < 0 || options->shard >= MAX(options->shards, 1))
        return fail(error, ERROR_USAGE, "there is no shard %d of %d: shards count from 0", options->shard,
                    options->shards);
    return options->threads >= 0 || fail(error, ERROR_USAGE, "the number of threads cannot be negative");
}

static int compare_columns(const void *a, const void *b)
{
    return strcmp((*(Column *const *)a)->name, (*(Column *const *)b)->name);
}

/* In the graph's order, because what --resume compares must not depend on the order of the command line. */
static void sort_by_role(Items *items, const Document *document)
{
    g_ptr_array_sort(items->columns, compare_columns);
    FOR_EACH (const Declaration, declared, document_declarations(document))
        FOR_EACH (Column, column, items->columns)
            if (column->declared == declared)
                g_ptr_array_add(declared->kind == DECLARED_INPUT    ? items->inputs
                                : declared->kind == DECLARED_OUTPUT ? items->outputs
                                                                    : items->values,
                                column);
}

Items *items_new(const Document *document, const cldag_batch_options *options, GError **error)
{
    bool each = options->each && *options->each, frames = options->frames && *options->frames;
    if (!check_options(options, each, frames, error))
        return NULL;
    Arena *arena = arena_new();
    g_autoptr(Items) items = ARENA_NEW(arena, Items, 1);
    *items = (Items){arena,
                     arena_list(arena),
                     arena_list(arena),
                     arena_list(arena),
                     arena_list(arena),
                     .shard = options->shard};
    bool made = add_words(items, document, options->each, COLUMN_LIST, error) &&
                add_words(items, document, options->frames, COLUMN_FRAMES, error) &&
                add_words(items, document, options->bindings, COLUMN_CONSTANT, error) &&
                (!options->manifest || items_add_manifest(items, document, options->manifest, error)) &&
                check_placeholders(items, error) && (!each || list_files(items, error));
    if (!made && error && *error)
        (*error)->code = ERROR_USAGE;
    sort_by_role(items, document);
    return made ? g_steal_pointer(&items) : NULL;
}

void items_free(Items *items)
{
    if (items)
        arena_free(items->arena);
}

char *items_text(const Items *items, const Column *column, int64_t index)
{
    const char *listed = column->list ? column->list->pdata[index] : NULL;
    if (listed && !items->manifest)
        return g_strdup(listed);
    return listed || column->text ? placeholders_fill(items, listed ? listed : column->text, index) : NULL;
}

char *items_name(const Items *items, int64_t index)
{
    if (items->manifest)
        return g_strdup_printf("%s:%d", items->manifest->path, items->header[1 + index].line);
    if (items->leading->kind == COLUMN_FRAMES)
        return g_strdup_printf("%s[%" PRId64 "]", items->leading->text, index);
    return g_strdup(items->leading->list->pdata[index]);
}
