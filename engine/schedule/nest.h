/* The loops that run a stage: its axes, joined wherever memory allows, and how its accesses move along
 * them. */
#pragma once

#include "ir/stage.h"

typedef struct {
    int count, x;              /* x is the innermost loop */
    int64_t extents[MAX_RANK]; /* by loop */
    unsigned reduced;          /* by loop */
    int loop_of[MAX_RANK];     /* by axis; -1 for an extent of 1 */
    int axis_of[MAX_RANK];     /* by loop: the innermost of its axes, or -1 */
    Scalar index;              /* int or long, for all positions */

    const Stage *stage;
    unsigned *varies;   /* by instruction: the loops that it changes along */
    bool inside;        /* x is so far from the edges that no border along it applies */
    int inside_counter; /* 0, or a counter whose own reads need no border here */
} Nest;

/* Axes before `apart` keep a loop each. */
Nest nest_new(Arena *arena, const Stage *stage, int apart);
/* The same loops around a specialised form of the stage. */
Nest nest_around(Arena *arena, const Nest *nest, const Stage *stage);

/* The product of the extents of a set of loops. */
int64_t nest_points(const Nest *nest, unsigned loops);
/* All loops but x. */
unsigned nest_outer(const Nest *nest);

/* The loop whose index is in a subscript, or -1. */
int subscript_loop(const Nest *nest, const Subscript *at);
/* Whether a position is its terms' plain sum, with no border to apply. */
bool subscript_is_linear(const Nest *nest, const Subscript *at);

unsigned access_loops(const Nest *nest, const Access *access);
/* The elements that the linear subscripts move with each step of a loop, in an array of that shape. */
int64_t access_linear_step(const Nest *nest, const Access *access, const Shape *layout, int loop);
/* The same for all its indices, where no border applies. */
int64_t access_inner_step(const Nest *nest, const Access *access, int loop);
/* How many elements an access moves with each step of a loop; false if that is not constant. */
bool access_step(const Nest *nest, const Access *access, int loop, int64_t *elements);
/* The part of a position along a buffer's axis that is the same at every point and step. */
int64_t access_fixed_position(const Nest *nest, const Access *access, int axis);
/* Whether a computed subscript changes along x. */
bool access_is_gathered(const Nest *nest, const Access *access);
/* Whether each row of an access runs through memory from a multiple of `lanes` elements. */
bool access_is_aligned(const Nest *nest, const Access *access, int lanes);
/* Whether every access that changes along x does. Gathers do not count, nor with `borders` reads that have
 * one along x. */
bool nest_is_aligned(const Nest *nest, int lanes, bool borders);
/* The positions along x at which no border along x applies to a straight line. */
Span nest_inner_span(const Nest *nest);

/* In elements. */
int64_t shape_stride(const Shape *shape, int axis);
