/* What can be proved from the places that a launch loads and stores. */
#pragma once

#include "clc/execute.h"

/* Sets the execution's `conflict`. Before that, an id that is taken apart into a quotient and a
 * remainder is replaced by those two digits. */
void footprint_analyse(Execution *execution);

/* Whether the conditions and places in `uses` and `results` are those of the real launch. */
bool footprint_holds(const Execution *execution);

/* One of the variables on which a use depends, over the values for which the use can happen. */
typedef struct {
    Sym *variable;
    Interval range;
    int64_t factor; /* in the offset */
} Digit;

enum {
    MOST_DIGITS = 16,
    SHORTEST_ROW = 8, /* a smaller stride is a step along a row, and not the start of the next */
};

typedef struct {
    Digit at[MOST_DIGITS]; /* by falling size of factor */
    int count;
    bool linear; /* the offset depends on nothing else */
} Digits;

Digits footprint_digits(const Execution *execution, const MemoryUse *use);
/* How many values they take together. */
double digits_count(const Digits *digits);
/* A table for sym_substitute that puts digit i at the top of its range if bit i of `corner` is set, and else
 * at the bottom. NULL if a range is empty. */
GHashTable *digits_corner(Symbols *symbols, const Digits *digits, int corner);
/* The bytes from the first place to the end of the last, as the digits from `first` on run. */
Wide digits_span(const Digits *digits, int first, Scalar type);

/* Whether a launch may load from an argument's array what it has not stored there. */
bool footprint_loads(const Execution *execution, int argument);
/* Whether the places that it stores to in that array are the same whatever the data and the step. */
bool footprint_is_steady(const Execution *execution, int argument);

/* A use that some work-item is certain to make, and must not. */
typedef struct {
    const MemoryUse *use;
    int64_t offset; /* in bytes */
    bool outside;   /* of the region; otherwise it stores to an `in` */
} CertainFault;

/* Finds the first such store, or load. */
bool footprint_find_fault(Execution *execution, bool writes, CertainFault *fault);
