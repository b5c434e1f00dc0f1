/* Guesses how a kernel is meant to be launched. It is run symbolically with a different prime for each
 * integer parameter, so that the bounds and strides that turn up can be factored into the names that made
 * them. */
#pragma once

#include "clc/survey.h"

/* factor * names + plus. A name is the place of a parameter or, after those, of a size of the launch. */
typedef struct {
    int factor, plus;
    int names[4], count;
    int divisor; /* 0, or all that is divided by this, rounding up */
} GuessedSize;

typedef struct {
    bool is_read; /* what it holds at the launch matters */
    bool is_written;
    bool any_size; /* an input that data indexes; it has no shape */
    int rank;
    GuessedSize shape[MAX_RANK];
    Type pixel; /* of an image */
} GuessedArray;

typedef struct {
    int dims;
    GuessedSize global[3];
    bool guarded[3];      /* work-items beyond that size do nothing */
    int64_t local[3];     /* zeros if any will do */
    GuessedArray *arrays; /* by parameter */
    bool *is_size;        /* by name */
} Guess;

/* Whether its name says so. Its value is then taken to be 0, and that of any other that is no size to be
 * 1. */
bool parameter_is_offset(const Parameter *parameter);

/* The entry needs its signature. Without a tree, the guess goes by `const` and by the parameters' names. */
Guess guess_launch(Arena *arena, const Entry *entry);
