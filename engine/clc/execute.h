/* Runs one launch of a kernel symbolically, for a work-item whose ids are variables. Branches become selects,
 * short loops are unrolled and others summarised, so the result says what every work-item reads and writes.
 *
 * It takes each load to see either what the work-item itself stored at the same expression, or what the array
 * held at the launch. footprint.h proves that. */
#pragma once

#include "clc/symbol.h"

typedef struct {
    int argument;
    Sym *offset; /* in bytes; NULL if it could be anywhere */
    Scalar type;
    Sym *condition; /* under which it happens */
    bool writes;
    Sym *value; /* only of an Execution's `results` */
    const Ast *where;
    Sym *counters[DEEPEST_LOOP]; /* of the loops in each turn of which it happens */
} MemoryUse;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_USES(use, array)                                                                                 \
    for (MemoryUse *use = (MemoryUse *)(array)->data;                                                        \
         use && use < (MemoryUse *)(array)->data + (array)->len; use++)
// NOLINTEND(bugprone-macro-parentheses)

/* A reason not to make stages of a launch: a clause such as "it has a barrier". */
typedef struct {
    const char *reason;
    const Ast *where;
} Objection;

typedef struct {
    Objection objection; /* the first */
    bool lost;           /* it did something that could touch any memory, so nothing else here holds */
    bool reloads;        /* it loads what it has stored */
    int length;          /* of the code, in nodes */
    double picks;        /* the selects that stand for subscripts of private arrays, for each work-item */
} Findings;

/* A rough count of the operations that a work-item makes under one condition. */
typedef struct {
    Sym *condition;
    bool by_data; /* a test of data led there */
    double operations;
} Work;

typedef struct {
    Symbols symbols;
    const Kernel *kernel;
    Sym *ids[3];          /* from 0, whatever the launch's offset */
    GPtrArray *variables; /* Sym: what tells work-items apart, which is the ids or their digits */
    GArray *uses;    /* MemoryUse: each store, and each load that may see what the array held at the launch */
    GArray *results; /* MemoryUse: what each place that is stored to holds in the end */
    GArray *work;    /* Work */
    Findings findings;
    Objection conflict; /* why work-items, or turns of a loop, may see one another's stores */
} Execution;

/* The kernel's arguments are matched with its signature, and its entry has a tree. `images` is NULL, or has
 * the form of each argument that is an image. */
Execution *execute_launch(Arena *arena, const Kernel *kernel, const ImageForm *images);

/* The bytes that an argument's pointer can reach. */
int64_t arg_extent(const Arg *arg);
