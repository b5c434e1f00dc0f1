/* Building and bounding formulas: host expressions over the variables of loops. */
#pragma once

#include "ir/function.h"
#include "ir/limits.h"

const Formula *formula_variable(Arena *arena, const char *name, int depth, int64_t count);

/* A variable that is below `count`, but takes values that only the run decides. It may change at each step of
 * the loops from `first_depth` on. */
const Formula *formula_open_variable(Arena *arena, const char *name, int first_depth, int depth,
                                     int64_t count);

/* The function of `args`: a number if they all are, else a formula. Returns NULL, or what went wrong. */
const char *quantity_apply(Arena *arena, const Function *function, const Quantity *args, Where where,
                           Quantity *result);

/* The same quantity where the outermost loop takes only `steps`, and counts them from 0. */
Quantity quantity_over_steps(Arena *arena, Quantity quantity, Span steps);
/* The same where one step of the outermost loop stands in its place, so that other loops are one less
 * deep. */
bool quantity_at_step(Arena *arena, Quantity *quantity, int64_t step, GError **error);

/* These four take NULL as well. */
bool formula_equal(const Formula *a, const Formula *b);
bool formula_uses(const Formula *formula, int depth);
/* Whether it uses a loop at a depth from `first` to `last`. */
bool formula_uses_any(const Formula *formula, int first, int last);
/* Whether the run decides which values it takes. Its extremes are then only bounds. */
bool formula_is_open(const Formula *formula);
/* Whether its value may be a float. */
bool formula_is_fractional(const Formula *formula);
/* Whether it is a constant plus multiples of variables that are not open. */
bool formula_is_linear(const Formula *formula);

/* The least and greatest of some integers. With no integers at all, `most` is below `least`. */
typedef struct {
    int64_t least, most;
} Extremes;

/* Fails if at some step the formula fails or is not whole, or if there are too many steps to tell. */
bool formula_extremes(const Formula *formula, Extremes *extremes, GError **error);

/* The same integer as an open formula, which fails the run where it is not within `allowed`. `what` says what
 * it is, for that message. */
Quantity quantity_checked(Arena *arena, Quantity quantity, Extremes allowed, const char *what, Where where);

/* Walks through the steps of just those loops that some formulas use. Start with all zeros. */
typedef struct {
    int64_t at[MAX_VARIABLES], counts[MAX_VARIABLES];
    bool used[MAX_VARIABLES];
    int depth_count;
    bool ends_only; /* visit only the first and last step of each loop */
} Steps;

void steps_add(Steps *steps, const Formula *formula);
double steps_total(const Steps *steps);
/* False after the last. */
bool steps_advance(Steps *steps);

/* Where a region starts along one of its axes, and how much of the axis it keeps. */
typedef struct {
    Quantity start;
    Extremes starts;
    int64_t length;
    bool drops_axis;
} Cut;

/* The cut must stay inside the region. */
Region region_cut(Arena *arena, const Region *region, int axis, const Cut *cut);
