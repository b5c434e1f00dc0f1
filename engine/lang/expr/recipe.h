/* Makes a Stage from the text of an expression, for built-in nodes. The language is that of <map>. */
#pragma once

#include "ir/stage.h"

/* A name that the body may use: an array if `region` has a buffer, else a number. */
typedef struct {
    const char *name; /* NULL ends a list */
    Region region;
    /* A number is passed at launch, so new values do not recompile; write it into the text to make it a
     * constant. If `type` is unknown, it is typed as a <let> is: int if it fits, else long, or like a
     * fractional literal. */
    Quantity value;
    Type type;
} Ingredient;

typedef struct {
    const char *body;
    const Ingredient *names;
    Region out;        /* the value is converted to its buffer's type, as a store does */
    const char *index; /* "y, x", one name for each axis of the domain; NULL for an element-wise map */
    Border border;     /* BORDER_NONE is the default, clamp */
    Where where;       /* for errors */

    /* If `domain` is NULL it is the shape of `out`. Otherwise the body runs over `domain`, and may call
     * reduce_sum, reduce_min, reduce_max, reduce_argmin and reduce_argmax, which run over the `reduced` axes:
     * "m = reduce_sum(a) / n; sqrt(reduce_sum((a - m) ** 2) / n)". Axes of extent 1 aside, `out` has the
     * shape of the other axes. */
    const Shape *domain;
    unsigned reduced;
} Recipe;

/* The arena owns the map. Nothing of the recipe is kept but its regions and formulas. */
Stage *recipe_compile(Arena *arena, const Recipe *recipe, GError **error);
