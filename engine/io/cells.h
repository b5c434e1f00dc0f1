/* The numbers in the cells of a table. */
#pragma once

#include "base/type.h"
#include "io/table.h"

/* The rows of a table that hold data, and how they spell their numbers. */
typedef struct {
    const Table *table;
    const Row *rows;
    size_t row_count;
    bool has_decimal_commas;
    Scalar scalar;       /* the first of long, ulong and double that holds them all */
    bool allows_missing; /* empty cells, NA, N/A and #N/A are NaN; for the caller to set */
} Cells;

/* Whether a cell is a number, or tries to be one and fails. The cells of titles and headers are neither. */
bool cell_is_data(const char *cell);

/* Takes the rows from `first` on. `columns` lists those that will be read, or is NULL for all. Fails if their
 * commas and points could be read in two ways, or if a row of empty cells lies between them. */
bool cells_survey(Cells *cells, const Table *table, size_t first, const GArray *columns, GError **error);

/* Where the cell in one column goes, as a scalar or a complex number. */
typedef struct {
    char *heading; /* or NULL */
    Type type;
    size_t offset;
    int column;
} CellPlace;

bool cells_store_row(const Cells *cells, const Row *row, const CellPlace *places, size_t count, char *into,
                     GError **error);

/* For the numbers in a manifest, where each may have a decimal comma or a point. Fails, as a survey does, if
 * one of their marks might group thousands. */
bool cells_check_marks(const Table *table, size_t first, const GArray *columns, GError **error);

/* Turns a cell such as "1,5" into "1.5". Leaves alone what is not one number with a decimal comma. */
void rewrite_decimal_comma(char *cell);
