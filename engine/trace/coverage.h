/* The length of the union of any number of intervals, in bounded memory. It is exact unless an interval
 * arrives thousands of gaps late, when it is left out. */
#pragma once

#include "base/shape.h"

#include <glib.h>

/* Starts as zeros. */
typedef struct {
    GArray *open; /* Span */
    int64_t closed_length, closed_until;
} Coverage;

void coverage_add(Coverage *coverage, Span span);
int64_t coverage_length(const Coverage *coverage);
void coverage_clear(Coverage *coverage);
