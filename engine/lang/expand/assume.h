/* Sizes, types and values that are made up so that a graph can be checked or drawn without its data. One
 * choice may not suit the graph, so others are tried before its faults are believed. */
#pragma once

#include "ir/graph.h"

typedef enum { GUESS_SIZE, GUESS_RANK, GUESS_TYPE, GUESS_VALUE, GUESS_KINDS } GuessKind;

typedef struct {
    GHashTable *chosen;       /* int64_t, by name: it replaces the default */
    int64_t all[GUESS_KINDS]; /* unless 0, the default for every name of a kind, plus 1 */

    int64_t most_work; /* unless 0, a larger graph is not worth expanding */

    /* Set by an expansion. */
    GPtrArray *made;
    int faults;
    int doubts;   /* the faults that other guesses might cure */
    int64_t work; /* elements expanded */
} Guess;

/* `place` is 0 for a named size. Otherwise it counts axes from the last, and sizes at one place are equal. */
int64_t guess_size(Guess *guess, const char *name, int place);
int guess_rank(Guess *guess, const char *name);
int64_t guess_value(Guess *guess, const char *name);
const char *guess_type(Guess *guess, const char *name);
const char *guess_choice(Guess *guess, const char *name, const char *const *choices);

/* Whether an assertion that failed is no error, as it rests on what was assumed. */
bool guess_excuses(Guess *guess, bool assumed);

/* "h, w, 3": the shape in the names of assumed sizes, with "?" for one that follows from them. */
const char *guess_label(const Guess *guess, Arena *arena, const Shape *shape);

typedef Graph *Attempt(void *data, Guess *guess, GError **error);

/* The outcome of the attempt with the fewest faults. `text` is searched for sizes worth trying. With
 * `to_draw`, the labels of shapes give every length that does not rest on a guess. */
Graph *guess_search(Attempt *attempt, void *data, const char *text, bool to_draw, GError **error);
