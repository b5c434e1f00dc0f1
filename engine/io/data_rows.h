/* Telling the numbers of a table from the titles and headings above them. */
#pragma once

#include "io/cells.h"

/* Surveys the rows from the first that holds data. A row that may be data with a fault in it is taken for
 * data, so that the fault is reported and no row is lost. */
bool find_data_rows(const Table *table, Cells *cells, GError **error);

/* Whether each cell is empty, a usual unit such as m/s, or in brackets. */
bool row_holds_units(const Row *row);
