/* The place of a work-item in a sliding window: it walks down a band of rows of one strip of columns. */
#pragma once

#include "codegen/writer.h"
#include "schedule/window.h"

typedef struct {
    Writer *writer;
    const Levels *levels;
    int level;          /* being written */
    int loop_y;         /* -1 if nothing shifts along rows: each row is then a band */
    const char *height; /* of the domain */
    Halo halo;          /* the largest */
} Walk;

/* Supplies values from lines through `supply`, which gets the Walk as the writer's supplier. */
void walk_begin(Walk *walk, Writer *writer, const Levels *levels, const char *(*supply)(Writer *, int));

/* Defines `strip`, the band from `top` to `bottom`, and the outer indices; returns the number of work-items.
 * `warps` and `rows` are those that meet no edge. */
int64_t walk_place(Walk *walk, WindowCut cut, Span warps, Span rows);

/* Defines the row index of the domain for the level's row `r`, brought inside it if `edged`. */
void walk_enter_row(const Walk *walk, bool edged);

/* Defines the values that the level keeps or stores, apart from those that change along `except`. */
void walk_compute(const Walk *walk, unsigned except);
