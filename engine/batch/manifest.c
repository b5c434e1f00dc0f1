/* Items from a table with a column for each name. */
#include "batch/items.h"
#include "io/cells.h"
#include "io/location.h"

#include <string.h>

/* The exact name, or else the one that differs only in letter case. */
static const Declaration *declared_as(const Document *document, const char *heading)
{
    const Declaration *found = document_find(document, heading, NULL);
    FOR_EACH (const Declaration, declared, document_declarations(document))
        if (!found && g_ascii_strcasecmp(declared->name, heading) == 0)
            found = declared;
    return found;
}

/* Titles may stand above it. */
static const Row *find_header(const Table *table, const Document *document)
{
    for (const Row *row = table->rows; row < table->rows + table->row_count; row++)
        for (int i = 0; i < row->count; i++)
            if (declared_as(document, row->cells[i]))
                return row;
    return NULL;
}

static bool holds_values(const Declaration *declared)
{
    return declared->kind != DECLARED_OUTPUT && (!declared->type || type_parse(declared->type).lanes <= 1);
}

static char *cell_text(const Items *items, const Declaration *declared, const char *cell)
{
    char *text = arena_printf(items->arena, "%s", cell);
    if (holds_values(declared))
        rewrite_decimal_comma(text);
    if (declared->kind != DECLARED_OUTPUT && (declared->kind != DECLARED_INPUT || path_is_number(text)))
        return text;
    const char *path = items->manifest->path, *slash = g_path_is_absolute(cell) ? NULL : strrchr(path, '/');
    return arena_printf(items->arena, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, cell);
}

/* What the command line binds to the same name stands in for empty cells. */
static bool add_column(Items *items, const Declaration *declared, int place, GError **error)
{
    const char *name = strchr(declared->name, '{') ? items->header->cells[place] : declared->name;
    Column *column = items_column(items, name);
    if (column && column->list)
        return table_fail(items->manifest, items->header, error, "two columns are headed '%s'", name);
    column = column ? column : items_add_column(items, (Column){name, declared});
    column->kind = COLUMN_LIST;
    column->list = arena_list(items->arena);
    if (declared->kind == DECLARED_INPUT && !items->leading)
        items->leading = column;
    for (const Row *row = items->header + 1; row <= items->header + items->count; row++) {
        const char *cell = row_cell(row, place);
        if (!*cell && !column->text && !declared->fallback)
            return table_fail(items->manifest, row, error,
                              "the cell for '%s' is empty\n"
                              "fill it in, or bind the name on the command line for such rows",
                              name);
        if (*cell == '(' && !cell[1 + strspn(cell + 1, G_CSET_DIGITS ".,)")])
            return table_fail(
                items->manifest, row, error,
                "to a spreadsheet %s is negative, but not to an expression\nwrite it without brackets", cell);
        if (!g_utf8_validate(cell, -1, NULL))
            return table_fail(items->manifest, row, error,
                              "'%s' is not UTF-8\nsave the file as \"CSV UTF-8\"", cell);
        g_ptr_array_add(column->list, *cell ? cell_text(items, declared, cell) : NULL);
    }
    return true;
}

/* The heading's words in small letters, each between spaces. */
static char *words_of(const char *heading)
{
    g_autofree char *small = g_strcanon(g_ascii_strdown(heading, -1), G_CSET_a_2_z G_CSET_DIGITS, ' ');
    return g_strconcat(" ", small, " ", NULL);
}

/* As "gain (dB)" and "Filter gain" do. A name of one letter must come first, and be followed by a unit. */
static bool mentions(const char *heading, const char *name)
{
    g_autofree char *words = words_of(heading), *wanted = words_of(name);
    return name[1] ? strstr(words, wanted) != NULL
                   : g_str_has_prefix(words, wanted) && strchr("([_/:", heading[1 + (heading[1] == ' ')]);
}

/* Other columns may hold notes, but one that looks like a name which has no column of its own is a slip. */
static bool check_spelling(const Items *items, const Document *document, const char *heading, GError **error)
{
    Suggestion suggestion = {heading};
    FOR_EACH (const Declaration, declared, document_declarations(document)) {
        const Column *column = items_column(items, declared->name);
        bool is_value = declared->kind != DECLARED_INPUT && declared->kind != DECLARED_OUTPUT;
        if ((!column || (is_value && !column->list)) && *heading && mentions(heading, declared->name))
            return table_fail(
                items->manifest, items->header, error,
                "the column '%s' would be ignored, although the graph has the name '%s'\n"
                "head it with just that name, or if it holds notes, leave the name out of its heading",
                heading, declared->name);
        if (!column && declared->kind != DECLARED_DIMENSION)
            suggestion_offer(&suggestion, declared->name);
    }
    g_autofree char *advice = suggestion_text(&suggestion);
    return !suggestion.best ||
           table_fail(items->manifest, items->header, error, "the graph has no name '%s'%s", heading, advice);
}

static bool check_rows(const Items *items, GError **error)
{
    const Row *header = items->header;
    for (const Row *row = header + 1; row <= header + items->count; row++) {
        if (row->count > header->count)
            return table_fail(items->manifest, row, error,
                              "this row has %d cells, but the header has %d\n"
                              "put quotes around a cell that holds a '%c'",
                              row->count, header->count, items->manifest->separator);
    }
    return items->count > 0 || table_fail(items->manifest, header, error, "no row follows the header");
}

bool items_add_manifest(Items *items, const Document *document, const char *path, GError **error)
{
    Table *table = table_read(path, true, error);
    if (!table)
        return false;
    items->manifest = arena_adopt(items->arena, table, (GDestroyNotify)table_free);
    const Row *header = items->header = find_header(table, document);
    if (!header)
        return fail(error, ERROR_USAGE,
                    "%s: no row has a name that the graph declares\n"
                    "start with a header that names an input, output or param in each column",
                    path);
    items->count = table->rows + table->row_count - (header + 1);
    if (!check_rows(items, error))
        return false;
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < header->count; i++) {
        const Declaration *declared = declared_as(document, header->cells[i]);
        if (declared && !add_column(items, declared, i, error))
            return false;
        if (declared && holds_values(declared))
            g_array_append_val(numbers, i);
    }
    if (!cells_check_marks(table, (size_t)(header + 1 - table->rows), numbers, error))
        return false;
    for (int i = 0; i < header->count; i++)
        if (!declared_as(document, header->cells[i]) &&
            !check_spelling(items, document, header->cells[i], error))
            return false;
    return true;
}
