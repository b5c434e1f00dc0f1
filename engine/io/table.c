#include "io/table.h"

#include "io/format.h"
#include "io/parallel.h"

#include <stdatomic.h>
#include <string.h>

#define LINE_ENDS "\r\n"

enum { RUN_BYTES = 256 << 10 };

typedef struct {
    const File *file;
    char *bytes;
    int64_t size;
    atomic_bool has_zeros;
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
    return true;
}

/* The text has CELL_SLACK zeros after its `end`. */
static char *load_text(const File *file, int64_t size, char **end, GError **error)
{
    if (size > LARGEST_TABLE) {
        file_fail(file, error, "a text file may have up to %d bytes\nsave the data as .npy", LARGEST_TABLE);
        return NULL;
    }
    g_autofree char *bytes = scratch_new((size_t)size + CELL_SLACK, error);
    Loading loading = {file, bytes, size};
    if (!bytes || !parallel_for(ceil_div(size, RUN_BYTES), (size_t)size, load_run, &loading, error))
        return NULL;
    /* Excel's "Unicode text" is UTF-16 with a byte order mark. */
    gsize length = (gsize)size;
    bool is_wide = size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
    g_autofree char *text =
        is_wide ? g_convert(bytes, size, "UTF-8", "UTF-16", NULL, &length, NULL) : g_steal_pointer(&bytes);
    if (!text || (loading.has_zeros && memchr(text, '\0', length))) {
        file_fail(file, error, "this is not UTF-8 text\nsave it as \"CSV UTF-8\"");
        return NULL;
    }
    text = is_wide ? g_realloc(text, length + CELL_SLACK) : text;
    *end = memset(text + length, 0, CELL_SLACK);
    return g_steal_pointer(&text);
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

/* The separator of most lines. Titles may hold anything, so they count only if no line starts like a
 * number. */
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

/* A run of whole lines, which is cut into cells where it lies. Runs are split side by side, and count their
 * lines from 1 until they are joined. */
typedef struct {
    Table *table;
    char *start, *end;
    size_t most_cells, most_rows;
    const char **cells; /* where the next row's go */
    Row *rows;
    size_t row_count;
    int line, empty_line, margin;
    int open_quote; /* the line of a quote that the run does not close, or 0 */
    bool is_plain;  /* it has none of the typographic characters */
    bool has_commas;
} Run;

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

/* Takes the text up to `end`, where it puts a zero. */
static char *trim_cell(char *cell, char *end, bool is_plain)
{
    while (end > cell &&
           (g_ascii_isspace(end[-1]) || (!is_plain && end - cell > 1 && blank_length(end - 2) == 2)))
        end -= g_ascii_isspace(end[-1]) ? 1 : 2;
    *end = '\0';
    while (blank_length(cell))
        cell += blank_length(cell);
    if (!is_plain)
        restore_minus(cell);
    return cell;
}

/* The first separator, line end or zero. */
static inline char *find_stop(char *at, char separator)
{
    const uint64_t ones = 0x0101010101010101;
    for (;; at += sizeof ones) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = GUINT64_FROM_LE(word);
        uint64_t apart = word ^ (unsigned char)separator * ones;
        uint64_t found = (((word - ('\r' + 1) * ones) & ~word) | ((apart - ones) & ~apart)) & 0x80 * ones;
        for (; found; found &= found - 1) {
            char *stop = at + __builtin_ctzll(found) / 8;
            if (*stop == separator || *stop == '\n' || *stop == '\r' || !*stop)
                return stop;
        }
    }
}

static char *skip_blanks(char *at, char separator)
{
    while ((*at == ' ' || *at == '\t') && *at != separator)
        at++;
    return at;
}

/* Moves a quoted cell's text over its opening quote, and sets where that ends. Returns the separator or line
 * end after the cell. Two quotes stand for one, and so does a quote that does not end the cell. */
static char *unquote(Run *run, char *quote, char **end)
{
    char separator = run->table->separator, *to = quote;
    int line = run->line;
    for (char *at = quote + 1; at < run->end; at++) {
        char *after = *at == '"' ? skip_blanks(at + 1, separator) : NULL;
        if (after && (*after == separator || strchr(LINE_ENDS, *after))) {
            *end = to;
            return after;
        }
        at += after && at[1] == '"';
        run->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
        run->has_commas |= *at == ',';
        *to++ = *at;
    }
    run->open_quote = line;
    return NULL;
}

static void add_row(Run *run, int width, bool has_quotes)
{
    Row row = {run->cells, width, width, run->line, run->empty_line};
    while (row.count > 0 && !*row.cells[row.count - 1])
        row.count--;
    if (row.count == 0) {
        if (!run->empty_line && (width > 1 || has_quotes))
            run->empty_line = run->line;
        return;
    }
    int margin = 0;
    while (margin < run->margin && !*row.cells[margin])
        margin++;
    run->margin = margin;
    run->rows[run->row_count++] = row;
    run->cells += row.count;
    run->empty_line = 0;
}

static char *next_line(char *line_end)
{
    return line_end + (line_end[0] == '\r' && line_end[1] == '\n' ? 2 : *line_end != '\0');
}

/* Returns the start of the next line, or NULL if a quote is never closed. */
static char *split_row(Run *run, char *at)
{
    const char separator = run->table->separator;
    const bool is_plain = run->is_plain;
    const char **cells = run->cells;
    char *next = NULL;
    int width = 0;
    bool has_quotes = false;
    for (char *stop, *end; !next; at = stop + 1) {
        at = skip_blanks(at, separator);
        if (*at != '"') {
            end = stop = find_stop(at, separator);
        } else {
            char *moved_end = NULL;
            if (!(stop = unquote(run, at, &moved_end)))
                return NULL;
            end = moved_end;
            has_quotes = true;
        }
        next = *stop == separator ? NULL : next_line(stop);
        bool is_bare = is_plain && end > at && *at > ' ' && end[-1] > ' ';
        *end = '\0';
        cells[width] = is_bare ? at : trim_cell(at, end, is_plain);
        width += is_bare || *cells[width] || separator != ' ';
    }
    add_row(run, width, has_quotes);
    return next;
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

/* Finds the room that a run can need. */
static bool measure_run(void *runs, int64_t index, GError **error G_GNUC_UNUSED)
{
    enum { BLOCK = 240 }; /* counts of one byte let the compiler use whole vectors */
    Run *run = (Run *)runs + index;
    char separator = run->table->separator, *text = run->start;
    size_t size = (size_t)(run->end - text), cells = 1, rows = 1;
    for (size_t i = 0; separator == ' ' && i < size; i++)
        text[i] = (char)(text[i] == '\t' ? ' ' : text[i]);
    for (size_t start = 0; start < size; start += BLOCK) {
        uint8_t stops = 0, ends = 0;
        for (size_t i = start, end = MIN(start + BLOCK, size); i < end; i++) {
            stops += text[i] == separator;
            ends += (text[i] == '\n') | (text[i] == '\r');
        }
        cells += (size_t)stops + ends;
        rows += ends;
    }
    run->most_cells = cells;
    run->most_rows = rows;
    run->is_plain = !memchr(text, '\xc2', size) && !memchr(text, '\xe2', size);
    run->has_commas = separator != ',' && memchr(text, ',', size);
    return true;
}

static bool split_run(void *runs, int64_t index, GError **error G_GNUC_UNUSED)
{
    Run run = ((Run *)runs)[index]; /* neighbours would share a cache line */
    Table *table = run.table;
    for (char *text = run.start; text && text < run.end;) {
        run.line++;
        if (!is_comment(table, text)) {
            text = split_row(&run, text);
            continue;
        }
        size_t length = strcspn(text, LINE_ENDS);
        if (table->has_words && index == 0 && run.row_count == 0)
            table->remark = split_comment(table, text, length, run.line);
        text = next_line(text + length);
    }
    ((Run *)runs)[index] = run;
    return true;
}

static void join_runs(Table *table, const Run *runs, size_t count)
{
    int margin = G_MAXINT, lines = 0, empty_line = 0;
    for (const Run *run = runs; run < runs + count; run++) {
        table->row_count += run->row_count;
        table->has_commas |= run->has_commas;
        margin = MIN(margin, run->margin);
    }
    Row *to = table->rows;
    for (const Run *run = runs; run < runs + count; lines += run++->line) {
        for (const Row *row = run->rows; row < run->rows + run->row_count; row++, empty_line = 0)
            *to++ = (Row){row->cells + margin, row->count - margin, row->width - margin, lines + row->line,
                          empty_line || !row->empty_line ? empty_line : lines + row->empty_line};
        empty_line = empty_line || !run->empty_line ? empty_line : lines + run->empty_line;
    }
    if (margin > 0 && table->row_count > 0)
        table->remark.count = 0; /* its cells may not line up */
}

/* Sets *open_quote to the line, in its run, of a quote that the run does not close. */
static bool split_text(Table *table, char *text, char *end, int64_t run_bytes, int *open_quote,
                       GError **error)
{
    size_t size = (size_t)(end - text), count = 0, most_cells = 0, most_rows = 0;
    g_autofree Run *runs = g_new0(Run, size / (size_t)run_bytes + 1);
    for (char *start = text; start < end; start = runs[count++].end) {
        char *reach = start + MIN(run_bytes, end - start),
             *line_end = memchr(reach, '\n', (size_t)(end - reach));
        runs[count] = (Run){table, start, line_end ? line_end + 1 : end, .margin = G_MAXINT};
    }
    parallel_for((int64_t)count, size, measure_run, runs, NULL);
    for (const Run *run = runs; run < runs + count; run++) {
        most_cells += run->most_cells;
        most_rows += run->most_rows;
    }
    const char **cells = arena_adopt(table->arena, scratch_new(most_cells * sizeof *cells, error), g_free);
    Row *rows =
        cells ? arena_adopt(table->arena, scratch_new(most_rows * sizeof *rows, error), g_free) : NULL;
    if (!(table->rows = rows))
        return false;
    for (Run *run = runs; run < runs + count; cells += run->most_cells, rows += run++->most_rows) {
        run->cells = cells;
        run->rows = rows;
    }
    parallel_for((int64_t)count, size, split_run, runs, NULL);
    for (const Run *run = runs; run < runs + count; run++)
        if ((*open_quote = run->open_quote))
            return false;
    join_runs(table, runs, count);
    return true;
}

static Table *read_in_runs(const char *path, bool has_words, int64_t run_bytes, int *open_quote,
                           GError **error)
{
    File file;
    int64_t size = 0;
    char *end = NULL;
    char *text = file_open(&file, path, &size, error) ? load_text(&file, size, &end, error) : NULL;
    file_close(&file);
    if (!text)
        return NULL;
    Arena *arena = arena_new();
    g_autoptr(Table) table = ARENA_NEW(arena, Table, 1);
    *table = (Table){arena, arena_printf(arena, "%s", path), .has_words = has_words};
    arena_adopt(arena, text, g_free);
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    /* Excel's way to name the separator. */
    if (strncmp(text, "sep=", 4) == 0 && !strchr("\"" LINE_ENDS, text[4]) && strchr(LINE_ENDS, text[5])) {
        table->separator = text[4];
        memset(text, '#', strlen("sep="));
    } else {
        table->separator = find_separator(table, text);
    }
    return split_text(table, text, end, run_bytes, open_quote, error) ? g_steal_pointer(&table) : NULL;
}

Table *table_read(const char *path, bool has_words, GError **error)
{
    int open_quote = 0;
    Table *table = read_in_runs(path, has_words, RUN_BYTES, &open_quote, error);
    /* A quoted cell may have a line break just where a run ended. */
    if (open_quote && !(table = read_in_runs(path, has_words, G_MAXINT, &open_quote, error)) && open_quote)
        fail(error, ERROR_DATA, "%s:%d: a quote is never closed", path, open_quote);
    return table;
}

void table_free(Table *table)
{
    if (table)
        arena_free(table->arena);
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
    if (!strpbrk(text, "\t; ,\"#" LINE_ENDS)) {
        g_string_append(out, text);
        return;
    }
    g_autoptr(GString) inner = g_string_new(text);
    g_string_replace(inner, "\"", "\"\"", 0);
    g_string_append_printf(out, "\"%s\"", inner->str);
}
