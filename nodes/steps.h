/* The steps that replace a node: its temporary arrays and its maps. Kernels are in launch.h. */
#pragma once

#include "ir/lowering.h"
#include "lang/expr/recipe.h"

/* A failure is kept in `ok`, so a node adds all its steps and returns that at the end. */
typedef struct {
    const Builtin *node;
    Lowering *lowering;
    Arena *arena;
    const Target *target;
    GError **error;
    bool ok;
    bool plain; /* the plan is the reference, for which a node shares no tuned code */
} Steps;

Steps steps_begin(const Builtin *node, Lowering *lowering, GError **error);

/* Text that lasts as long as the plan. */
#define TEXT(steps, ...) arena_printf((steps)->arena, __VA_ARGS__)

/* double, if the device has it. */
Scalar widest_float(const Steps *steps);

/* The function for a * b + c in a recipe: fused, where that is one instruction. */
const char *multiply_add(const Steps *steps);

Region new_array(Steps *steps, const char *role, Type type, const Shape *shape);
Region new_list(Steps *steps, const char *role, Scalar scalar, int64_t count);
/* A const with a copy of `data`. */
Region new_table(Steps *steps, const char *role, Scalar scalar, int64_t count, const void *data);

/* The names of a recipe. */
#define NAMES(...) ((const Ingredient[]){__VA_ARGS__, {0}})
Ingredient array_named(const char *name, Region region);
Ingredient integer_named(const char *name, int64_t value);
Ingredient typed_named(const char *name, Number value, Scalar scalar);

/* "i0, i1, i2", but with terms[a] in the place of ia wherever that is not NULL. `terms` may be NULL. */
const char *subscripts(Steps *steps, int rank, const char *const *terms);
/* The subscripts of the point that is offsets[a] away along each axis. */
const char *shifted_subscripts(Steps *steps, int rank, const int64_t *offsets);

void add_recipe(Steps *steps, Recipe recipe);
/* A map over `out` whose indices are i0, i1, … */
void add_indexed(Steps *steps, Region out, Border border, const char *body, const Ingredient *names);
/* An element-wise map. */
void add_map(Steps *steps, Region out, const char *body, const Ingredient *names);
/* A map over `in`, which the body calls `a`, that reduces the axes of `mask`. */
void add_reduction(Steps *steps, Region out, Region in, unsigned mask, const char *body);
/* Converts and broadcasts as a <map> does. */
void add_copy(Steps *steps, Region out, Region in);
void add_zeros(Steps *steps, Region out);
void add_fill(Steps *steps, Region out, Number value);

/* The region of one of the node's optional scalar outputs, or a temporary if the user left it out. */
Region wanted_or_spare(Steps *steps, int attribute, Scalar scalar);

/* `in` itself if its elements are of that type, else a converted copy. */
Region converted(Steps *steps, Region in, Type type);
/* The same with half made float, which kernels can compute with. */
Region without_half(Steps *steps, Region in);
/* Where a kernel should write `out`: there, or for half to floats, which finish_result then converts. */
Region begin_result(Steps *steps, Region out);
void finish_result(Steps *steps, Region out, Region result);

/* The same bytes under another type and shape, to read or to write. */
Region reshaped(Steps *steps, Region region, Type type, const Shape *shape);
/* An array of vectors or complex numbers as scalars, with one more axis; any other as it is. */
Region as_scalars(Steps *steps, Region region);
