/* The inside of Bindings, for the expansion. */
#pragma once

#include "lang/expand/expand.h"

typedef struct {
    Type type;
    Shape shape;
    char source[]; /* empty if the data has no name */
} BoundInput;

struct Bindings {
    GHashTable *values; /* text, by name */
    GHashTable *inputs; /* BoundInput, by name */
    GPtrArray *exposed; /* names */
};
