/* Scalar outputs of all items in one text file, a row an item. */
#include "batch/outputs.h"
#include "io/file.h"
#include "io/print.h"
#include "io/text.h"

/* Ends the cells of each output in a receipt. */
#define END_OF_OUTPUT "|"

void tables_add_cells(GString *cells, const Sink *sink, const Array *array)
{
    append_cells(cells, array->type, array->data, table_separator(sink->path));
    g_string_append(cells, END_OF_OUTPUT);
}

static bool goes_to(const Sink *sink, const char *path)
{
    return sink->kind == SINK_TABLE && g_str_equal(sink->path, path);
}

static void append_header(GString *out, const Outputs *outputs, const char *path)
{
    g_string_append(out, "item");
    FOR_EACH (const Sink, sink, outputs->sinks)
        if (goes_to(sink, path))
            append_headings(g_string_append(out, table_separator(path)),
                            sink->type.kind ? sink->type : type_of(SCALAR_DOUBLE), sink->name,
                            table_separator(path));
    g_string_append_c(out, '\n');
}

static void append_row(GString *out, const Outputs *outputs, const char *path, int64_t index,
                       const Receipt *receipt)
{
    const Items *items = outputs->items;
    bool has_file = items->leading && items->leading->list;
    g_autofree char *name = has_file ? items_text(items, items->leading, index) : items_name(items, index);
    append_text_cell(out, name);
    bool is_done = receipt && receipt->state == STATE_DONE && receipt->cells;
    g_auto(GStrv) parts = g_strsplit(is_done ? receipt->cells : "", END_OF_OUTPUT, -1);
    char **part = parts;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        const char *cells = sink->kind == SINK_TABLE && *part ? *part++ : NULL;
        if (!goes_to(sink, path))
            continue;
        int empty = cells || sink->type.kind == TYPE_COMPLEX ? 1 : MAX(type_part_count(sink->type), 1);
        for (int i = 0; i < empty; i++)
            g_string_append(out, table_separator(path));
        g_string_append(out, cells ? cells : "");
    }
    g_string_append_c(out, '\n');
}

static bool write_table(const Outputs *outputs, const Journal *journal, const char *path, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_header(out, outputs, path);
    for (int64_t i = outputs->part.lo; i < outputs->part.hi; i++)
        append_row(out, outputs, path, i, journal_find(journal, outputs_key(outputs, i)));
    return file_save(path, out->str, out->len, error);
}

bool tables_write(const Outputs *outputs, Journal *journal, GError **error)
{
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind != SINK_TABLE || !g_hash_table_add(written, (char *)sink->path))
            continue;
        bool is_first = g_hash_table_size(written) == 1;
        if ((is_first && !journal_load(journal, error)) || !write_table(outputs, journal, sink->path, error))
            return false;
    }
    return true;
}
