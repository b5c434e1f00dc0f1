/* What <convolve> and <median> share: borders, and windows too large for a map.
 *
 * A large window slides over a padded copy of the input, taken as one long line, so that its kernels know no
 * axes or borders. Their results have the padded shape too, and a map cuts out the part that counts. */
#pragma once

#include "steps.h"

extern const char *const border_choices[];

// clang-format off
#define BORDER_ATTRIBUTE \
    {"border", ATTRIBUTE_CHOICE, "What lies beyond the edges of `in`.", .fallback = "reflect", \
     .choices = border_choices}
// clang-format on

Border border_of(const AttributeValue *value);

typedef struct {
    Shape size;
    int64_t before[MAX_RANK]; /* how far it reaches back along each axis */
    Border border;
} Window;

/* The element of `a` under one place of the window, in a map whose indices are i0, i1, … */
const char *window_read(Steps *steps, const Window *window, int64_t place);

/* The same for the place that an expression gives. */
const char *window_read_at(Steps *steps, const Window *window, const char *place);

/* Divides a node whose attributes `in` and `out` have one shape, with the window's reach as the halo. */
void divide_by_window(const Builtin *node, int in, int out, const Window *window, Division *division);

typedef struct {
    Shape shape; /* of the input */
    Region padded;
    Region offsets; /* long: of each place of the window, from its first */
    int64_t length; /* of the part of the line that holds every result */
} Slide;

/* The elements of a BLOCK in kernels/window.cl. */
int64_t block_length(const Steps *steps, Scalar scalar);

/* `in` holds scalars, and may have one more axis than the window. `value` is an expression in x, the element
 * of `in`, that gives what to put in the padded array. Kernels may run over its `length` by `slack`. */
Slide begin_slide(Steps *steps, const Window *window, Region in, Scalar scalar, const char *value,
                  int64_t slack);
int64_t slide_offset(const Slide *slide, int64_t place);
/* kernels/window.cl and `file`. */
const Program *slide_program(Steps *steps, const Slide *slide, const char *file, const char *const *defines);
/* The groups for FOR_GROUP_TASKS, where each task gives `step` results. */
int64_t slide_groups(const Steps *steps, const Slide *slide, int64_t step);

/* An array like the padded one. */
Region new_slide_array(Steps *steps, const Slide *slide);
/* The part of such an array that lies over the input. */
Region slide_result(Steps *steps, const Slide *slide, Region array);
