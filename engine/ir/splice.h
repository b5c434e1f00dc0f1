/* Copies a stage's code into another that is being built. Nearly every pass is a splice with other indices or
 * other loads: fusing, inlining, unrolling, cropping, and leaving out the borders of an interior. */
#pragma once

#include "ir/builder.h"

typedef struct Splice Splice;

/* May give the term for instruction number `value`, or NULL to have it copied. Its inputs are in
 * splice->terms; for a load, `read` has its new subscripts. */
typedef Term *Replacement(Code *code, Splice *splice, int value, const Read *read);

struct Splice {
    const Stage *stage;
    Term *const *indices; /* for each axis of the stage's domain; NULL keeps them */
    Replacement *replace; /* or NULL */
    void *data;
    int first_loop; /* the loops that a replacement may belong to; those of `indices` are counted anyway */
    int unrolled;   /* loops of up to this many turns are written out */
    bool sweeps; /* for splice_stage: even those that store, which must all be that short, and not nested */
    int stride;  /* above 0, that is only for innermost loops; and longer sums take this many turns at a time
                  */
    bool contracts;     /* and products are then contracted into their sums */
    bool overruns;      /* for splice_alone: as in Code */
    const bool *wanted; /* NULL, or the instructions to copy */

    Term **terms; /* the result, by instruction; the code owns it */
};

/* Copies the code, but not the stores. Returns splice->terms. */
Term **splice_code(Code *code, Splice *splice);
/* The same for several splices of one stage, an instruction of each in turn. */
void splice_in_step(Code *code, Splice *splices, int count);
/* What an instruction becomes when nothing replaces it. */
Term *splice_instr(Code *code, Splice *splice, int value, const Read *read);
/* One of the stage's accesses with its new subscripts. */
const Read *splice_access(Code *code, const Splice *splice, const Access *access);
void splice_store(Code *code, const Splice *splice, const Store *store);
/* Copies the code and the stores. */
void splice_stage(Code *code, Splice *splice);

/* The indices at which a stage writes the element at `positions`, which count from the start of the buffer;
 * false if the write is not one index, or none, to each axis. The positions need not lie within the write's
 * box. Without `code` it only answers. */
bool write_invert(Code *code, const Stage *stage, const Access *write, Term *const *positions,
                  Term **indices);
/* What a spliced stage stores `offset` bytes into an element of one of its writes; NULL if nothing. */
Term *splice_stored(const Splice *splice, const Access *write, int offset);

/* The stage that a whole splice makes over the same domain. */
Stage *splice_alone(Arena *arena, Splice splice);

/* The stage without its stores to a buffer; NULL if it has no others. */
Stage *stage_without(Arena *arena, const Stage *stage, const Buffer *buffer);

/* Begins the code of a stage's domain behind a new first axis; `indices` receives the old axes. */
void code_begin_with_first_axis(Code *code, const Stage *stage, int64_t extent, Term *indices[MAX_RANK]);

/* The turns of a counter whose bounds the host knows; otherwise -1. */
int64_t counter_turns(const Term *counter);

/* The stage without some axes of its domain, with a copy of its code for each of their points. */
Stage *stage_unroll_axes(Arena *arena, const Stage *stage, unsigned axes);
/* Stores all parts of an element that is read. */
void code_copy(Code *code, const Read *from, const Read *to);
/* The stage that copies one box to another of its shape. */
Stage *stage_copying(Arena *arena, const Region *from, const Region *to);
/* The stage without its axes of one point; the stage itself if it has none. */
Stage *stage_squeeze(Arena *arena, Stage *stage);
