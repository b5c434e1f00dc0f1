/* The running result of a reduction. A search for a place has a second variable, whose name starts with
 * "at_". */
#pragma once

#include "codegen/writer.h"

/* Iterations that add up in a variable of their own before joining the total, which keeps float sums
 * accurate. */
enum { BLOCK = 32 };

/* A variable, or an element of an array. */
typedef struct {
    const char *stem, *subscript;
    int lanes;
} Total;

/* The reductions of one phase, counted from 1; returns how many. Free it with g_free. */
int *reductions_of(const Writer *writer, int phase, int *count);

const char *total_value(Writer *writer, int reduction, Total total);
const char *total_place(Writer *writer, int reduction, Total total);
/* The type that is added up or compared. */
Scalar total_type(const Writer *writer, int reduction);

/* With a subscript, declares arrays of that length in `space`. */
void total_declare(Writer *writer, int reduction, Total total, const char *space);
/* `first` is the place of the first point that it will see. */
void total_reset(Writer *writer, int reduction, Total total, const char *first);
/* Takes in the reduction's argument at the present point. Places must come in rising order. */
void total_add(Writer *writer, int reduction, Total total, const char *place);
void total_merge(Writer *writer, int reduction, Total into, Total from);
void total_copy(Writer *writer, int reduction, Total to, Total from);
/* Merges all lanes of a vector into a scalar. */
void total_fold(Writer *writer, int reduction, Total into, Total from);
/* Defines the reduction's own value. */
void total_finish(Writer *writer, int reduction, Total total);
