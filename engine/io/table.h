/* The cells of a CSV, TSV or text file, as spreadsheets and people save it. Data files and manifests share
 * this. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { LARGEST_TABLE = 1 << 30 };
/* So many bytes may be read from any place in a cell of `rows`, up to its closing zero. */
enum { CELL_SLACK = 8 };

/* Cells have no quotes or spaces around them, and a number's minus is ASCII's. A row has no empty cells at
 * its end, and at least one cell. */
typedef struct {
    const char **cells;
    int count;
    int width;      /* with the empty cells at its end */
    int line;       /* in the file, from 1 */
    int empty_line; /* that of a row of empty cells since the row before, or 0 */
} Row;

/* Empty rows, comment lines, which start with #, and empty columns on the left are left out. */
typedef struct {
    Arena *arena;
    const char *path;
    Row *rows;
    size_t row_count;
    Row remark; /* the last comment above the rows, where numpy.savetxt puts a header; or no cells */
    char separator;
    bool has_words;
    bool has_commas; /* inside its cells; if not, none has */
} Table;

/* If cells may hold words, such as "#1.tif", a comment needs a blank after its #. Errors are ERROR_DATA. */
Table *table_read(const char *path, bool has_words, GError **error);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* "" past the end of the row. */
static inline const char *row_cell(const Row *row, int column)
{
    static const char empty[CELL_SLACK];
    return column < row->count ? row->cells[column] : empty;
}

/* Records an ERROR_DATA that begins with the file and the row's line, and returns false. */
bool table_fail(const Table *table, const Row *row, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* What separates the cells of a file that is written with this name. */
const char *table_separator(const char *path);
/* Appends any text as one cell, in quotes if it needs them. */
void append_text_cell(GString *out, const char *text);
