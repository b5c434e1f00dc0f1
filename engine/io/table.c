#include "io/table.h"

#include "io/format.h"

#include <csv.h>
#include <string.h>

#define LINE_ENDS "\r\n"

static char *load_text(const File *file, int64_t size, GError **error)
{
    if (size > LARGEST_TABLE) {
        file_fail(file, error, "a text file may have up to %d bytes\nsave the data as .npy", LARGEST_TABLE);
        return NULL;
    }
    g_autofree char *bytes = g_malloc0((size_t)size + 1);
    if (!file_read(file, 0, bytes, (size_t)size, error))
        return NULL;
    /* Excel's "Unicode text" is UTF-16 with a byte order mark. */
    gsize length = (gsize)size;
    g_autofree char *text = g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff")
                                ? g_convert(bytes, size, "UTF-8", "UTF-16", NULL, &length, NULL)
                                : g_steal_pointer(&bytes);
    if (text && strlen(text) == length)
        return g_steal_pointer(&text);
    file_fail(file, error, "this is not UTF-8 text\nsave it as \"CSV UTF-8\"");
    return NULL;
}

static bool starts_like_a_number(const char *line)
{
    return g_ascii_isdigit(line[strspn(line, " \t\";,+-.")]);
}

/* A spreadsheet's #N/A or #DIV/0! is a cell, so that its row is not silently lost. */
static bool is_comment(const Table *table, const char *line)
{
    line += strspn(line, " \t");
    if (table->has_words)
        return *line == '#' && strchr(" #" LINE_ENDS, line[1]);
    if (*line != '#' || g_str_has_prefix(line, "#N/A"))
        return false;
    size_t word = strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return word == 0 || (line[1 + word] != '!' && line[1 + word] != '?');
}

/* In order of precedence: a comma beside any of the others is a decimal comma. */
static const char separators[] = "\t; ,";
enum { SEPARATORS = sizeof separators - 1 };

/* The index of the first of `separators` that stands between two cells of the line, or SEPARATORS. */
static size_t line_separator(const char *line, size_t length, bool spaces_separate)
{
    size_t best = SEPARATORS;
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted ^= line[i] == '"';
        const char *found = quoted ? NULL : strchr(separators, line[i]);
        if (!found)
            continue;
        bool is_blank = line[i] == ' ' || line[i] == '\t';
        size_t next = i + strspn(line + i, " \t");
        bool is_between =
            i > 0 && !strchr(separators, line[i - 1]) && next < length && !strchr(separators, line[next]);
        if (!is_blank || (is_between && (line[i] == '\t' || spaces_separate)))
            best = MIN(best, (size_t)(found - separators));
        if (is_blank)
            i = next - 1;
    }
    return best;
}

/* The separator of most lines. Titles may hold anything, so they count only if no line starts like a number.
 */
static char find_separator(const Table *table, const char *text)
{
    enum { SAMPLED_LINES = 1000 };
    const char *path = table->path;
    bool is_txt = path_has_extension(path, ".txt");
    int votes[2][SEPARATORS + 1] = {0}, numeric_lines = 0;
    for (int lines = 0; *text && lines < SAMPLED_LINES; lines++) {
        size_t length = strcspn(text, LINE_ENDS);
        if (!is_comment(table, text)) {
            numeric_lines += starts_like_a_number(text);
            votes[starts_like_a_number(text)][line_separator(text, length, is_txt)]++;
        }
        text += length + strspn(text + length, LINE_ENDS);
    }
    const int *counted = votes[numeric_lines > 0];
    size_t best = 0;
    for (size_t i = 1; i < SEPARATORS; i++)
        best = counted[i] > counted[best] ? i : best;
    /* One column, or one whose commas are decimal because the name says that tabs separate. */
    if (counted[best] == 0 || (separators[best] == ',' && path_has_extension(path, ".tsv")))
        return *table_separator(path);
    /* Columns that were lined up by hand mix tabs with spaces. */
    return separators[best] == '\t' && counted[strchr(separators, ' ') - separators] ? ' ' : separators[best];
}

typedef struct {
    GStringChunk *texts;
    GPtrArray *cells;
    GArray *rows;
    guint row_start;
    int line;
    bool merges_separators;
} Builder;

static void on_cell(void *text, size_t length, void *data)
{
    Builder *builder = data;
    if (length > 0 || !builder->merges_separators)
        g_ptr_array_add(builder->cells,
                        length ? g_strstrip(g_string_chunk_insert_len(builder->texts, text, (gssize)length))
                               : "");
}

static void on_row(int terminator G_GNUC_UNUSED, void *data)
{
    Builder *builder = data;
    GPtrArray *cells = builder->cells;
    while (cells->len > builder->row_start && !*(char *)cells->pdata[cells->len - 1])
        g_ptr_array_set_size(cells, (gint)cells->len - 1);
    Row row = {NULL, (int)(cells->len - builder->row_start), builder->line};
    if (row.count > 0)
        g_array_append_val(builder->rows, row);
    builder->row_start = cells->len;
}

static Row split_comment(const Table *table, const char *text, size_t length, int line)
{
    g_autofree char *words = g_strndup(text, length);
    g_auto(GStrv) parts = g_strsplit(words + strspn(words, "# \t"), (char[]){table->separator, '\0'}, -1);
    Row row = {ARENA_NEW(table->arena, const char *, g_strv_length(parts)), .line = line};
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part) || table->separator != ' ')
            row.cells[row.count++] = arena_printf(table->arena, "%s", *part);
    return row;
}

/* libcsv is fed a line at a time, to count lines and drop comments. */
static bool parse(Table *table, Builder *builder, char *text, GError **error)
{
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)table->separator);
    Row quote = {0};
    for (; *text; builder->line++) {
        size_t length = strcspn(text, LINE_ENDS);
        length += g_str_has_prefix(text + length, "\r\n") ? 2 : text[length] != '\0';
        if (parser.quoted || !is_comment(table, text)) {
            quote.line = parser.quoted ? quote.line : builder->line;
            csv_parse(&parser, text, length, on_cell, on_row, builder);
        } else if (table->has_words && builder->rows->len == 0) {
            table->remark = split_comment(table, text, length, builder->line);
        }
        text += length;
    }
    builder->line--;
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    bool closed = csv_fini(&parser, on_cell, on_row, builder) == 0;
    csv_free(&parser);
    return closed || table_fail(table, &quote, error, "a quote is never closed");
}

static void attach_cells(Table *table, const char **cells)
{
    int margin = G_MAXINT;
    for (Row *row = table->rows; row < table->rows + table->row_count; cells += row++->count) {
        row->cells = cells;
        int empty = 0;
        while (!*cells[empty])
            empty++;
        margin = MIN(margin, empty);
    }
    for (Row *row = table->rows; row < table->rows + table->row_count; row++) {
        row->cells += margin;
        row->count -= margin;
    }
    if (margin > 0)
        table->remark.count = 0; /* its cells may not line up */
}

Table *table_read(const char *path, bool has_words, GError **error)
{
    File file;
    int64_t size = 0;
    g_autofree char *whole = file_open(&file, path, &size, error) ? load_text(&file, size, error) : NULL;
    file_close(&file);
    if (!whole)
        return NULL;
    Arena *arena = arena_new();
    g_autoptr(Table) table = ARENA_NEW(arena, Table, 1);
    *table = (Table){arena, arena_printf(arena, "%s", path), .has_words = has_words};

    char *text = whole + (g_str_has_prefix(whole, "\xef\xbb\xbf") ? 3 : 0);
    /* Excel's way to name the separator. */
    if (g_str_has_prefix(text, "sep=") && text[4] && strchr(LINE_ENDS, text[5])) {
        table->separator = text[4];
        memset(text, '#', strlen("sep="));
    } else {
        table->separator = find_separator(table, text);
    }
    bool by_blanks = table->separator == ' ';
    if (by_blanks)
        g_strdelimit(text, "\t", ' ');

    Builder builder = {
        arena_adopt(arena, g_string_chunk_new(1 << 16), (GDestroyNotify)g_string_chunk_free),
        arena_list(arena),
        arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Row)), (GDestroyNotify)g_array_unref), .line = 1,
        .merges_separators = by_blanks};
    if (!parse(table, &builder, text, error))
        return NULL;
    table->rows = (Row *)(void *)builder.rows->data;
    table->row_count = builder.rows->len;
    if (table->row_count > 0)
        attach_cells(table, (const char **)builder.cells->pdata);
    return g_steal_pointer(&table);
}

void table_free(Table *table)
{
    if (table)
        arena_free(table->arena);
}

const char *row_cell(const Row *row, int column)
{
    return column < row->count ? row->cells[column] : "";
}

bool table_fail(const Table *table, const Row *row, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    return fail(error, ERROR_DATA, "%s:%d: %s", table->path, row->line, valid);
}

const char *table_separator(const char *path)
{
    return path_has_extension(path, ".tsv") ? "\t" : path_has_extension(path, ".txt") ? " " : ",";
}

void append_text_cell(GString *out, const char *text)
{
    size_t length = strlen(text), end = out->len;
    if (!strpbrk(text, "\t; ,\"#" LINE_ENDS)) {
        g_string_append(out, text);
        return;
    }
    g_string_set_size(out, end + csv_write(NULL, 0, text, length));
    csv_write(out->str + end, out->len - end, text, length);
}
