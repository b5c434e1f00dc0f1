/* Turns stores inside out. A kernel says where each work-item stores; a stage says what each element gets.
 *
 * An array is cut into boxes that the stores share out among them, such as the planes of p[i + k * n]. Within
 * a box, the ids of the work-item that stores to an element follow from the element's position. */
#pragma once

#include "clc/layout.h"

/* The boxes of one shape, of any arrays, share a stage and so their work. */
typedef struct {
    Shape shape;
    Sym *indices[MAX_RANK + 1]; /* one for each axis, and NULL */
    GPtrArray *substitutions;
} Domain;

typedef struct {
    int argument;
    Span box[MAX_RANK]; /* counted from the layout's */
    Domain *domain;
    Sym *positions[MAX_RANK]; /* in the box */
    Sym **values;             /* for each part of an element */
    bool stored;              /* whether any store may reach it */
} Piece;

typedef struct {
    Layout layout;
    GArray *pieces; /* Piece */
    bool covered;   /* every byte is certainly stored to */
    bool divides;   /* finding the work-item takes a division */
    bool contended; /* one part of an element has several stores to try */
} Cutting;

/* Cuts the `out` of an argument, in its own layout if the stores suit that and else in one that follows them.
 * `domains` holds the Domains made so far. Returns NULL, or why it cannot. Stores whose place is not linear
 * are left out. */
const char *cut_argument(Execution *execution, int argument, GPtrArray *domains, Cutting *cutting);

/* Whether a launch stores to every byte of an `out`, and loads none of them first. */
bool launch_fills(Execution *execution, int argument);
