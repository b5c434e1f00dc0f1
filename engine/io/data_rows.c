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

/* In a single column, a word right below the heading is a spoilt value. But a heading may stand below a
 * title, which has several words or ends in a colon, and above a unit in brackets. */
static bool is_spoilt_value(const Row *row)
{
    const char *above = row[-1].cells[0], *cell = row->cells[0], *last_word = strrchr(cell, ' ');
    bool is_title = strchr(above, ' ') != strrchr(above, ' ') || g_str_has_suffix(above, ":") ||
                    row[-1].count > 1 || row->empty_line || row->line > row[-1].line + 1;
    return (last_word && cell_is_data(last_word + 1)) || (!is_title && !strchr("([", *cell));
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
        bool is_title = (last_words && row < last_words) ||
                        (!has_header &&
                         (is_apart || (row->count != width && (row->count > width || row->width < width))));
        if (has_data(row) && !is_title)
            break;
        has_header |= !has_data(row) && row->count >= width;
    }
    return (size_t)(row - rows) - (width == 1 && row > rows + 1 && row < end && is_spoilt_value(row - 1));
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
