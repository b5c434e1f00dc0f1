#include "io/data_rows.h"

#include "base/number.h"

#include <string.h>

static bool has_data(const Row *row)
{
    for (int i = 0; i < row->count; i++)
        if (cell_is_data(row->cells[i]))
            return true;
    return false;
}

static bool starts_with_word(const Row *row)
{
    return g_ascii_isalpha(*row->cells[0]) && !cell_is_data(row->cells[0]);
}

#define UNIT                                                                                                 \
    "([pnumcdhkMG]|\u00b5|\u03bc)?(m|s|g|A|V|W|J|N|K|T|F|C|H|Hz|Pa|eV|mol|[lL]|M|rad|bar|[Oo]hm|\u03a9|Wh|"  \
    "B)"
#define OTHER_UNIT "h|min|sec|deg|\u00b0[CF]?|%|dBm?|px|ppm|rpm|psi|in|ft|a\\.?u\\.?|counts?|cps|\u00c5"

bool row_holds_units(const Row *row)
{
    for (int i = 0; i < row->count; i++)
        if (!g_regex_match_simple("^([\\[(].*|((" UNIT "|" OTHER_UNIT ")[-^0-9]*([ /*.]|$))*)$",
                                  row->cells[i], G_REGEX_RAW, 0) ||
            cell_is_data(row->cells[i]))
            return false;
    return row->count > 1 || row->width == 1;
}

/* Words right below the header are spoilt values, unless they are units. What stands above them is no header
 * if it is narrow, or a title: one that has several words, ends in a colon or stands apart. */
static bool holds_spoilt_values(const Row *row, int width)
{
    const char *above = row[-1].cells[0];
    /* "about 5" is no heading, whatever stands above it. */
    bool has_digits = width == 1 && strpbrk(row->cells[0], G_CSET_DIGITS) && has_data(row + 1);
    bool is_title = row[-1].count != width || (strchr(above, ' ') != strrchr(above, ' ') && !has_digits) ||
                    has_data(row - 1) || g_str_has_suffix(above, ":") || row->empty_line ||
                    row->line > row[-1].line + 1;
    return !is_title && !row_holds_units(row);
}

/* The first row below the titles and the header. A row of words and numbers is a title only if it starts with
 * a word, no header stands above it, and either one follows or it is not as wide as the data. */
static size_t first_data_row(const Table *table)
{
    const Row *rows = table->rows, *end = rows + table->row_count, *row = rows;
    int width = MAX(end[-1].count, end[table->row_count > 2 ? -2 : -1].count);
    const Row *numbers = rows, *last_words = NULL;
    for (; numbers < end && (!has_data(numbers) || starts_with_word(numbers)); numbers++)
        last_words = has_data(numbers) || numbers->count < width ? last_words : numbers;
    for (bool has_header = false; row < numbers; row++) {
        bool is_apart = row + 1 < end && (row[1].line > row->line + 1 || row[1].empty_line);
        bool is_other_width = row->count > width || (row->count < width && row->width < width);
        bool is_title = !has_header && ((last_words && row < last_words) || is_apart || is_other_width);
        if (has_data(row) && !is_title)
            break;
        has_header |= !has_data(row) && row->count >= width;
    }
    /* The first such row is the one to report. */
    for (const Row *words = rows + 1; words < row && row < end; words++)
        if (!has_data(words) && holds_spoilt_values(words, width))
            return (size_t)(words - rows);
    return (size_t)(row - rows);
}

/* pandas heads its index with an empty cell, and columns that have no names with their numbers. */
static bool is_pandas_header(const Row *row)
{
    bool counts_up = row->count > 1 && !*row->cells[0];
    for (int i = 1; counts_up && i < row->count; i++) {
        char number[NUMBER_TEXT_SIZE];
        counts_up = g_str_equal(row->cells[i], number_text(number_int(i - 1), SCALAR_INT, number));
    }
    return counts_up;
}

bool find_data_rows(const Table *table, Cells *cells, GError **error)
{
    size_t first = table->row_count ? first_data_row(table) : 0;
    if (first == table->row_count)
        return fail(error, ERROR_DATA, "%s: holds no numbers\n%s", table->path,
                    "separate them with commas, semicolons or tabs, or with spaces in a .txt file");
    if (first == 0 && is_pandas_header(table->rows))
        return table_fail(table, table->rows, error,
                          "this is the header that pandas writes, and the first column is its index\n"
                          "save the table with index=False, header=False, or pick columns as in %s:0,1",
                          table->path);
    return cells_survey(cells, table, first, NULL, error);
}
