#include "batch/tables.h"

#include "io/file.h"
#include "io/print.h"
#include "io/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

/* In an item's cells. */
#define END_OF_OUTPUT "|"
#define BETWEEN_ROWS ";"

enum { WRITE_BYTES = 1 << 16 };

typedef struct {
    Draft draft;
    File file;     /* stays open when the draft is committed */
    GString *text; /* whole rows that are not written yet */
} TableFile;

struct Tables {
    const Outputs *outputs;
    GPtrArray *files;
    GMutex lock;
    int64_t next;
    GHashTable *early; /* the index of an item that ended before `next` did -> its cells, or "" */
};

int64_t table_width(const Shape *shape)
{
    int64_t width = 1;
    for (int axis = 1; axis < shape->rank; axis++)
        width *= shape->dims[axis];
    return width;
}

void tables_append_cells(GString *cells, const Sink *sink, const Array *array)
{
    const char *separator = table_separator(sink->path);
    int64_t width = table_width(&array->shape), count = shape_count(&array->shape);
    for (int64_t i = 0; i < count; i++) {
        g_string_append(cells, i == 0 ? "" : i % width ? separator : BETWEEN_ROWS);
        append_cells(cells, array->type, (char *)array->data + (size_t)i * type_size(array->type), separator);
    }
    g_string_append(cells, END_OF_OUTPUT);
}

void tables_print_item(GString *lines, int64_t index, const char *cells)
{
    g_string_append_printf(lines, "%" PRId64 " %s\n", index, cells ? cells : "");
}

static bool goes_to(const Sink *sink, const TableFile *table)
{
    return sink->kind == SINK_TABLE && g_str_equal(sink->path, table->file.path);
}

/* If no item could be read, the type is not known. */
static Type type_in(const Sink *sink)
{
    return sink->type.kind ? sink->type : type_of(SCALAR_DOUBLE);
}

static void append_header(const Outputs *outputs, TableFile *table)
{
    const char *separator = table_separator(table->file.path);
    g_string_append(table->text, "item");
    FOR_EACH (const Column, sweep, outputs->items->sweeps)
        append_text_cell(g_string_append(table->text, separator), sweep->name);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        int64_t width = goes_to(sink, table) ? table_width(&sink->shape) : 0;
        for (int64_t i = 0; i < width; i++) {
            g_autofree char *name =
                width > 1 ? g_strdup_printf("%s_%" PRId64, sink->name, i) : g_strdup(sink->name);
            append_headings(g_string_append(table->text, separator), type_in(sink), name, separator);
        }
    }
    g_string_append_c(table->text, '\n');
}

/* The cells that name the item. */
static GString *row_start(const Items *items, int64_t index, const char *separator)
{
    GString *start = g_string_new(NULL);
    bool has_file = items->leading && items->leading->list;
    g_autofree char *name = has_file ? items_text(items, items->leading, index) : items_name(items, index);
    append_text_cell(start, name);
    FOR_EACH (const Column, sweep, items->sweeps) {
        g_autofree char *value = items_text(items, sweep, index);
        append_text_cell(g_string_append(start, separator), value);
    }
    return start;
}

/* Appends the row at which *rest points, and moves on to the next. Past the last, the cells are empty. */
static void append_part(GString *out, const Sink *sink, const char **rest)
{
    const char *separator = table_separator(sink->path);
    size_t length = strcspn(*rest, BETWEEN_ROWS END_OF_OUTPUT);
    int64_t empty =
        table_width(&sink->shape) * (sink->type.kind == TYPE_COMPLEX ? 1 : type_part_count(type_in(sink)));
    for (int64_t i = 0; i < (length ? 1 : empty); i++)
        g_string_append(out, separator);
    g_string_append_len(out, *rest, (gssize)length);
    if (sink->shape.rank > 0)
        *rest += length + ((*rest)[length] == *BETWEEN_ROWS);
}

static bool has_cells(const char *rest)
{
    return *rest && *rest != *END_OF_OUTPUT;
}

/* An item that failed has one row of empty cells; one whose outputs have no rows has none. */
static void append_rows(const Outputs *outputs, TableFile *table, int64_t index, const char *cells)
{
    g_autoptr(GString) start = row_start(outputs->items, index, table_separator(table->file.path));
    g_autofree const char **rests = g_new(const char *, outputs->sinks->len);
    bool has_row = !*cells;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        rests[sink_at] = cells;
        has_row |= goes_to(sink, table) && has_cells(cells);
        if (sink->kind == SINK_TABLE && strchr(cells, *END_OF_OUTPUT))
            cells = strchr(cells, *END_OF_OUTPUT) + 1;
    }
    while (has_row) {
        has_row = false;
        g_string_append_len(table->text, start->str, (gssize)start->len);
        FOR_EACH (const Sink, sink, outputs->sinks) {
            if (!goes_to(sink, table))
                continue;
            append_part(table->text, sink, &rests[sink_at]);
            has_row |= sink->shape.rank > 0 && has_cells(rests[sink_at]);
        }
        g_string_append_c(table->text, '\n');
    }
}

static bool flush(TableFile *table, GError **error)
{
    if (!file_write(&table->file, AT_THE_END, table->text->str, table->text->len, error))
        return false;
    g_string_truncate(table->text, 0);
    return true;
}

static void free_table(void *data)
{
    TableFile *table = data;
    draft_close(&table->draft);
    file_close(&table->file);
    g_string_free(table->text, TRUE);
    g_free(table);
}

static bool add_table(Tables *tables, const Sink *sink, GError **error)
{
    FOR_EACH (const TableFile, table, tables->files)
        if (goes_to(sink, table))
            return true;
    Draft draft;
    if (!draft_open(&draft, sink->path, error))
        return false;
    TableFile *table = g_new(TableFile, 1);
    *table = (TableFile){
        draft, {sink->path, fcntl(draft.file.fd, F_DUPFD_CLOEXEC, 0)}, .text = g_string_new(NULL)};
    g_ptr_array_add(tables->files, table);
    fcntl(table->file.fd, F_SETFL, O_APPEND);
    append_header(tables->outputs, table);
    return true;
}

Tables *tables_new(const Outputs *outputs, GError **error)
{
    Tables *tables = g_new(Tables, 1);
    *tables = (Tables){outputs, g_ptr_array_new_with_free_func(free_table), .next = outputs->part.lo,
                       .early = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    g_mutex_init(&tables->lock);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind == SINK_TABLE && !add_table(tables, sink, error)) {
            tables_free(tables);
            return NULL;
        }
    }
    return tables;
}

void tables_free(Tables *tables)
{
    g_ptr_array_unref(tables->files);
    g_hash_table_unref(tables->early);
    g_mutex_clear(&tables->lock);
    g_free(tables);
}

bool tables_add(Tables *tables, const GString *lines, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tables->lock);
    for (char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        int64_t index = g_ascii_strtoll(line, &line, 10);
        g_hash_table_insert(tables->early, g_memdup2(&index, sizeof index),
                            g_strndup(line + 1, (gsize)(end - line - 1)));
    }
    for (const char *cells; (cells = g_hash_table_lookup(tables->early, &tables->next)); tables->next++) {
        FOR_EACH (TableFile, table, tables->files)
            append_rows(tables->outputs, table, tables->next, cells);
        g_hash_table_remove(tables->early, &tables->next);
    }
    FOR_EACH (TableFile, table, tables->files)
        if ((table->text->len >= WRITE_BYTES || table->draft.direct) && !flush(table, error))
            return false;
    return true;
}

bool tables_commit(Tables *tables, GError **error)
{
    FOR_EACH (TableFile, table, tables->files) {
        if (!flush(table, error) || (table->draft.target && !draft_commit_safely(&table->draft, error)))
            return false;
        draft_close(&table->draft);
    }
    return true;
}
