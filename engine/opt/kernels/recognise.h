/* Recognises, from tokens alone, a user's kernel in which work-item i touches only element i of each array.
 * Any doubt is a refusal. */
#pragma once

#include "ir/kernel.h"

/* What the body calls get_global_id(0) and get_global_size(0). */
#define ELEMENT_ID "cldag_id"
#define ELEMENT_COUNT "cldag_count"

typedef struct {
    const char *objection; /* NULL if it is element-wise; the rest is then set */
    GPtrArray *body;       /* tokens between its braces, in which each p[i] has become p */
    bool uses_id, uses_count;
} Elementwise;

/* The entry needs its signature. */
const Elementwise *recognise_elementwise(Arena *arena, const Entry *entry);
