/* Text files that gather the outputs of all items, with the item's name in the first column. An output gives
 * a row for each index of its first axis, and a scalar stands in all of its item's rows.
 *
 * Rows go to a draft as soon as all earlier items have ended, so memory does not grow with the items. */
#pragma once

#include "batch/outputs.h"

/* The numbers in one row of such an output. */
int64_t table_width(const Shape *shape);

/* Appends an output of one item to its cells: one line of text for all the tables, which its receipt
 * keeps. */
void tables_append_cells(GString *cells, const Sink *sink, const Array *array);
/* Appends a line for tables_add. `cells` is NULL if the item failed. */
void tables_print_item(GString *lines, int64_t index, const char *cells);

typedef struct Tables Tables;

/* Only the leader has them. */
Tables *tables_new(const Outputs *outputs, GError **error);
void tables_free(Tables *tables);

/* Takes the lines of items in any order. Thread-safe. */
bool tables_add(Tables *tables, const GString *lines, GError **error);

/* Puts the files in their places, with all the rows so far. A later call appends to them. */
bool tables_commit(Tables *tables, GError **error);
