#include "io/table.h"

#include "io/format.h"
#include "io/parallel.h"

#include <csv.h>
#include <stdatomic.h>
#include <string.h>

#define LINE_ENDS "\r\n"

enum { RUN_BYTES = 256 << 10 };

typedef struct {
    const File *file;
    char *bytes;
    int64_t size;
    atomic_bool has_zeros, has_quotes;
} Loading;

/* Each run is searched while it is in the cache. */
static bool load_run(void *data, int64_t run, GError **error)
{
    Loading *loading = data;
    char *into = loading->bytes + run * RUN_BYTES;
    size_t size = (size_t)MIN(RUN_BYTES, loading->size - run * RUN_BYTES);
    if (!file_read(loading->file, run * RUN_BYTES, into, size, error))
        return false;
    if (memchr(into, '\0', size))
        loading->has_zeros = true;
    if (memchr(into, '"', size))
        loading->has_quotes = true;
    return true;
}

/* Sets where the text ends, and its last quote if it has one. */
static char *load_text(const File *file, int64_t size, char **end, char **last_quote, GError **error)
{
    if (size > LARGEST_TABLE) {
        file_fail(file, error, "a text file may have up to %d bytes\nsave the data as .npy", LARGEST_TABLE);
        return NULL;
    }
    g_autofree char *bytes = scratch_new((size_t)size + 1, error);
    Loading loading = {file, bytes, size};
    if (!bytes || !parallel_for(ceil_div(size, RUN_BYTES), (size_t)size, load_run, &loading, error))
        return NULL;
    bytes[size] = '\0';
    /* Excel's "Unicode text" is UTF-16 with a byte order mark. */
    gsize length = (gsize)size;
    bool is_wide = size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
    g_autofree char *text =
        is_wide ? g_convert(bytes, size, "UTF-8", "UTF-16", NULL, &length, NULL) : g_steal_pointer(&bytes);
    if (text && (!loading.has_zeros || strlen(text) == length)) {
        *end = text + length;
        *last_quote = loading.has_quotes ? memrchr(text, '"', length) : NULL;
        return g_steal_pointer(&text);
    }
    file_fail(file, error, "this is not UTF-8 text\nsave it as \"CSV UTF-8\"");
    return NULL;
}

static bool starts_like_a_number(const char *line)
{
    return g_ascii_isdigit(line[strspn(line, " \t\";,+-.\u2212\u2013\u00a0")]);
}

/* A spreadsheet's #N/A or #DIV/0! is a cell, so that its row is not silently lost. */
static bool is_comment(const Table *table, const char *line)
{
    while (*line == ' ' || *line == '\t')
        line++;
    if (table->has_words)
        return *line == '#' && strchr(" #" LINE_ENDS, line[1]);
    if (*line != '#' || strncmp(line, "#N/A", 4) == 0)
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

/* A run of whole lines. Runs are split side by side, and count their lines from 1 until they are joined. */
typedef struct {
    Table *table;
    char *start, *end;
    GStringChunk *texts; /* of the first run, which has all the quotes; else NULL */
    const char **cells;
    size_t cell_count, cell_room, row_start;
    Row *rows;
    size_t row_count, row_room;
    int line, empty_line, margin;
    bool has_quotes; /* in the present row */
    bool has_commas;
} Builder;

/* The length of the blank at the start of the text: a space, a tab, or a space that does not break. */
static size_t blank_length(const char *text)
{
    return g_ascii_isspace(*text) ? 1 : text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

/* Typesetting turns the minus of a number, or of its exponent, into U+2212 or an en dash. */
static void restore_minus(char *cell)
{
    static const char *const dashes[] = {"\u2212", "\u2013"};
    for (size_t i = 0; i < G_N_ELEMENTS(dashes); i++)
        for (char *at = cell; (at = strstr(at, dashes[i])); at++)
            if (strspn(cell, G_CSET_DIGITS "+-.,eE(") == (size_t)(at - cell) &&
                (at == cell || strchr("eE(", at[-1])) && at[3] && strchr(G_CSET_DIGITS ".,iI", at[3]))
                *(char *)memmove(at, at + 2, strlen(at + 2) + 1) = '-';
}

/* Takes the text up to `end`, where it puts a zero. Plain text has none of the typographic characters. */
static inline void add_cell(Builder *builder, char *cell, char *end, bool is_plain)
{
    while (end > cell &&
           (g_ascii_isspace(end[-1]) || (!is_plain && end - cell > 1 && blank_length(end - 2) == 2)))
        end -= g_ascii_isspace(end[-1]) ? 1 : 2;
    *end = '\0';
    while (blank_length(cell))
        cell += blank_length(cell);
    if (!is_plain)
        restore_minus(cell);
    if (!*cell && builder->table->separator == ' ')
        return;
    if (builder->cell_count == builder->cell_room)
        builder->cells =
            g_renew(const char *, builder->cells, builder->cell_room = 2 * builder->cell_room + 64);
    builder->cells[builder->cell_count++] = cell;
}

static void on_cell(void *text, size_t length, void *data)
{
    Builder *builder = data;
    char *cell = g_string_chunk_insert_len(builder->texts, length ? text : "", (gssize)length);
    builder->has_commas |= strchr(cell, ',') != NULL;
    builder->has_quotes = true;
    add_cell(builder, cell, cell + length, false);
}

static void on_row(int terminator G_GNUC_UNUSED, void *data)
{
    Builder *builder = data;
    int width = (int)(builder->cell_count - builder->row_start);
    while (builder->cell_count > builder->row_start && !*builder->cells[builder->cell_count - 1])
        builder->cell_count--;
    Row row = {NULL, (int)(builder->cell_count - builder->row_start), width, builder->line,
               builder->empty_line};
    if (builder->row_count == builder->row_room)
        builder->rows = g_renew(Row, builder->rows, builder->row_room = 2 * builder->row_room + 64);
    builder->rows[builder->row_count] = row;
    builder->row_count += row.count > 0;
    bool has_empty_cells = width > 1 || builder->has_quotes;
    builder->empty_line = row.count > 0                             ? 0
                          : builder->empty_line || !has_empty_cells ? builder->empty_line
                                                                    : row.line;
    builder->row_start = builder->cell_count;
    builder->has_quotes = false;
}

/* A line without quotes is cut where it lies, which is several times faster than libcsv's copying. */
static void split_line(Builder *builder, char *line, char *end, bool is_plain)
{
    for (char *stop; (stop = memchr(line, builder->table->separator, (size_t)(end - line))); line = stop + 1)
        add_cell(builder, line, stop, is_plain);
    add_cell(builder, line, end, is_plain);
    on_row(0, builder);
}

static Row split_comment(const Table *table, const char *text, size_t length, int line)
{
    g_autofree char *words = g_strndup(text, length);
    g_auto(GStrv) parts = g_strsplit(words + strspn(words, "# \t"), (char[]){table->separator, '\0'}, -1);
    Row row = {ARENA_NEW(table->arena, const char *, g_strv_length(parts)), .line = line};
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part) || table->separator != ' ')
            row.cells[row.count++] = arena_printf(table->arena, "%s", *part);
    row.width = row.count;
    return row;
}

static void attach_cells(Builder *builder)
{
    const char **cells = builder->cells;
    builder->margin = G_MAXINT;
    for (Row *row = builder->rows; row < builder->rows + builder->row_count; cells += row++->count) {
        row->cells = cells;
        int empty = 0;
        while (empty < builder->margin && !*cells[empty])
            empty++;
        builder->margin = empty;
    }
}

/* libcsv is fed a line at a time, to count lines and drop comments. */
static bool split_run(void *builders, int64_t index, GError **error)
{
    Builder *builder = (Builder *)builders + index;
    Table *table = builder->table;
    char *text = builder->start;
    size_t size = (size_t)(builder->end - text);
    bool is_plain = !memchr(text, '\xc2', size) && !memchr(text, '\xe2', size);
    builder->has_commas = table->separator != ',' && memchr(text, ',', size);
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)table->separator);
    Row quote = {0};
    for (; text < builder->end; builder->line++) {
        size_t content = strcspn(text, LINE_ENDS);
        size_t length =
            content + (text[content] == '\r' && text[content + 1] == '\n' ? 2 : text[content] != '\0');
        if (!parser.quoted && is_comment(table, text)) {
            if (table->has_words && index == 0 && builder->row_count == 0)
                table->remark = split_comment(table, text, length, builder->line);
        } else if (builder->texts && (parser.quoted || memchr(text, '"', content))) {
            quote.line = parser.quoted ? quote.line : builder->line;
            csv_parse(&parser, text, length, on_cell, on_row, builder);
        } else {
            split_line(builder, text, text + content, is_plain);
        }
        text += length;
    }
    builder->line--;
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    bool closed = csv_fini(&parser, on_cell, on_row, builder) == 0;
    csv_free(&parser);
    attach_cells(builder);
    return closed || table_fail(table, &quote, error, "a quote is never closed");
}

static bool join_runs(Table *table, const Builder *builders, size_t count, GError **error)
{
    int margin = G_MAXINT, lines = 0, empty_line = 0;
    for (const Builder *run = builders; run < builders + count; run++) {
        table->row_count += run->row_count;
        table->has_commas |= run->has_commas;
        margin = MIN(margin, run->margin);
    }
    Row *to = table->rows =
        arena_adopt(table->arena, scratch_new(table->row_count * sizeof(Row), error), g_free);
    for (const Builder *run = builders; to && run < builders + count; lines += run++->line) {
        for (const Row *row = run->rows; row < run->rows + run->row_count; row++, empty_line = 0)
            *to++ = (Row){row->cells + margin, row->count - margin, row->width - margin, lines + row->line,
                          empty_line || !row->empty_line ? empty_line : lines + row->empty_line};
        empty_line = empty_line || !run->empty_line ? empty_line : lines + run->empty_line;
    }
    if (margin > 0 && table->row_count > 0)
        table->remark.count = 0; /* its cells may not line up */
    return to != NULL;
}

static bool split_text(Table *table, char *text, char *end, char *last_quote, GError **error)
{
    size_t size = (size_t)(end - text);
    g_autofree Builder *builders = g_new0(Builder, size / RUN_BYTES + 1);
    size_t count = 0;
    for (char *start = text; start < end; start = builders[count++].end) {
        char *reach = MAX(start + MIN(RUN_BYTES, end - start), last_quote ? last_quote : start);
        char *line_end = memchr(reach, '\n', (size_t)(end - reach));
        builders[count] = (Builder){table, start, line_end ? line_end + 1 : end, .line = 1};
    }
    if (last_quote)
        builders->texts =
            arena_adopt(table->arena, g_string_chunk_new(1 << 16), (GDestroyNotify)g_string_chunk_free);
    bool done = parallel_for((int64_t)count, size, split_run, builders, error) &&
                join_runs(table, builders, count, error);
    for (size_t i = 0; i < count; i++) {
        arena_adopt(table->arena, builders[i].cells, g_free);
        g_free(builders[i].rows);
    }
    return done;
}

Table *table_read(const char *path, bool has_words, GError **error)
{
    File file;
    int64_t size = 0;
    char *end = NULL, *last_quote = NULL;
    g_autofree char *whole =
        file_open(&file, path, &size, error) ? load_text(&file, size, &end, &last_quote, error) : NULL;
    file_close(&file);
    if (!whole)
        return NULL;
    Arena *arena = arena_new();
    g_autoptr(Table) table = ARENA_NEW(arena, Table, 1);
    *table = (Table){arena, arena_printf(arena, "%s", path), .has_words = has_words};

    char *text = arena_adopt(arena, g_steal_pointer(&whole), g_free);
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    /* Excel's way to name the separator. */
    if (strncmp(text, "sep=", 4) == 0 && text[4] && strchr(LINE_ENDS, text[5])) {
        table->separator = text[4];
        memset(text, '#', strlen("sep="));
    } else {
        table->separator = find_separator(table, text);
    }
    if (table->separator == ' ')
        g_strdelimit(text, "\t", ' ');
    return split_text(table, text, end, last_quote, error) ? g_steal_pointer(&table) : NULL;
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
