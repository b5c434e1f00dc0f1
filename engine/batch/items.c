#include "batch/items.h"

#include "batch/placeholders.h"
#include "batch/sweeps.h"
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

/* Splits NAME=TEXT. Returns the name, or NULL. */
static const char *split_word(Items *items, const char *word, const char **text, GError **error)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1]) {
        fail(error, ERROR_USAGE,
             "'%s' binds no name\nwrite NAME=VALUE with no spaces, and put a pattern in quotes", word);
        return NULL;
    }
    *text = equals + 1;
    return arena_printf(items->arena, "%.*s", (int)(equals - word), word);
}

/* An intermediate buffer that is given a file is one more output. */
static const Declaration *find_name(Items *items, const Document *document, const char *name, GError **error)
{
    if (document_find(document, name, NULL) || !document_may_write(document, name))
        return document_find(document, name, error);
    return ARENA_COPY(items->arena, Declaration, (&(Declaration){DECLARED_OUTPUT, name}), 1);
}

static bool add_words(Items *items, const Document *document, const char *const *words, ColumnKind kind,
                      GError **error)
{
    for (; words && *words; words++) {
        const char *text = NULL, *name = split_word(items, *words, &text, error);
        const Declaration *declared = name ? find_name(items, document, name, error) : NULL;
        if (!declared)
            return false;
        bool gives_rows = kind == COLUMN_LIST || kind == COLUMN_FRAMES;
        if (items_column(items, name))
            return fail(error, ERROR_USAGE, "'%s' is bound twice", name);
        if (gives_rows && declared->kind != DECLARED_INPUT)
            return fail(error, ERROR_USAGE,
                        "'%s' is not an input, so it cannot give the items\n"
                        "bind it without --each or --frames; to vary a param, use --sweep or --manifest",
                        name);
        if (kind == COLUMN_SWEEP && declared->kind == DECLARED_OUTPUT)
            return fail(error, ERROR_USAGE, "'%s' is an output, so it cannot take --sweep", name);
        Column *column = items_add_column(items, (Column){name, declared, kind, text});
        if (gives_rows && !items->leading)
            items->leading = column;
        if (kind == COLUMN_SWEEP)
            g_ptr_array_add(items->sweeps, column);
    }
    return true;
}

/* The columns so far are those of --frames. */
static void set_axes(const Items *items, const cldag_batch_options *options)
{
    FOR_EACH (Column, column, items->columns)
        if (column->kind == COLUMN_FRAMES)
            column->axis = options->axes ? options->axes[column_at] : options->axis;
}

static bool list_sweeps(Items *items, GError **error)
{
    for (guint i = items->sweeps->len; i-- > 0;) {
        Column *column = items->sweeps->pdata[i];
        if (!(column->list = sweep_values(items->arena, column->name, column->text, error)))
            return false;
        column->stride = items->combinations;
        items->combinations *= column->list->len;
        if (items->combinations > G_MAXINT)
            return fail(error, ERROR_USAGE, "the sweeps have more than two billion combinations");
    }
    return true;
}

static bool add_carry(Items *items, const Document *document, const char *word, GError **error)
{
    const char *output = NULL, *input = split_word(items, word, &output, error);
    const Declaration *to = input ? document_find(document, input, error) : NULL;
    const Declaration *from = to ? document_find(document, output, error) : NULL;
    if (!from)
        return false;
    if (to->kind != DECLARED_INPUT || from->kind != DECLARED_OUTPUT)
        return fail(error, ERROR_USAGE, "--carry %s must name an input and then an output", word);
    Column *column = items_column(items, input);
    if (!column || column->kind != COLUMN_CONSTANT)
        return fail(error, ERROR_USAGE,
                    "the carried input '%s' needs one array for the first item\nbind it, as in %s=FILE",
                    input, input);
    FOR_EACH (const Column, other, items->columns)
        if (other->carried && (other == column || g_str_equal(other->carried, output)))
            return fail(error, ERROR_USAGE, "'%s' is carried twice", other == column ? input : output);
    column->carried = output;
    return items->has_carries = true;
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
        column->list =
            items->is_watched ? g_ptr_array_new_with_free_func(g_free) : pattern_expand(column->text, error);
        if (!column->list)
            return false;
        arena_adopt(items->arena, column->list, (GDestroyNotify)g_ptr_array_unref);
        if (column != items->leading && !items->is_watched &&
            !pair_up(items->leading, column, arena_list(items->arena), error))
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
        if (column->declared->kind == DECLARED_INPUT && column->kind != COLUMN_FRAMES &&
            g_strcmp0(column->text, "-") == 0)
            return fail(error, ERROR_USAGE,
                        "only frames can come from the standard input\nwrite --frames %s=-", column->name);
        for (guint i = 0; items->manifest && column->kind == COLUMN_LIST && i < column->list->len; i++)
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
    int sources = each + frames + !!options->manifest;
    if (sources > 1 || (sources == 0 && !(options->sweeps && *options->sweeps)))
        return fail(error, ERROR_USAGE,
                    "a batch takes its items from just one of --each NAME=PATTERN, --frames NAME=FILE and "
                    "--manifest FILE, or from --sweep NAME=VALUES");
    if (options->watch && !each)
        return fail(error, ERROR_USAGE, "--watch is for --each");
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
    FOR_EACH (Column, column, items->columns)
        if (!document_find(document, column->name, NULL))
            g_ptr_array_add(items->outputs, column);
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
                     .sweeps = arena_list(arena),
                     .combinations = 1,
                     .count = frames ? 0 : 1,
                     .is_watched = options->watch,
                     .shard = options->shard};
    bool made = add_words(items, document, options->each, COLUMN_LIST, error) &&
                add_words(items, document, options->frames, COLUMN_FRAMES, error);
    set_axes(items, options);
    made = made && add_words(items, document, options->sweeps, COLUMN_SWEEP, error) &&
           add_words(items, document, options->bindings, COLUMN_CONSTANT, error) &&
           list_sweeps(items, error) &&
           (!options->manifest || items_add_manifest(items, document, options->manifest, error)) &&
           check_placeholders(items, error) && (!each || list_files(items, error));
    for (const char *const *word = options->carries; made && word && *word; word++)
        made = add_carry(items, document, *word, error);
    items->count *= items->combinations;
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
    if (column->kind == COLUMN_SWEEP)
        return g_strdup(column->list->pdata[index / column->stride % column->list->len]);
    const char *listed = column->list ? column->list->pdata[items_row(items, index)] : NULL;
    if (listed && !items->manifest)
        return g_strdup(listed);
    return listed || column->text ? placeholders_fill(items, listed ? listed : column->text, index) : NULL;
}

char *items_name(const Items *items, int64_t index)
{
    GString *name = g_string_new(NULL);
    const Column *leading = items->leading;
    int64_t row = items_row(items, index);
    if (items->manifest)
        g_string_printf(name, "%s:%d", items->manifest->path, items->header[1 + row].line);
    else if (leading && leading->kind == COLUMN_FRAMES)
        g_string_printf(name, "%s[%" PRId64 "]", g_str_equal(leading->text, "-") ? "stdin" : leading->text,
                        row);
    else if (leading)
        g_string_assign(name, leading->list->pdata[row]);
    FOR_EACH (const Column, sweep, items->sweeps) {
        g_autofree char *value = items_text(items, sweep, index);
        g_string_append_printf(name, "%s%s=%s", name->len ? " " : "", sweep->name, value);
    }
    return g_string_free(name, FALSE);
}
