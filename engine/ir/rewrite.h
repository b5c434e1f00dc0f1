/* Builds a stage from new instructions and the code of other stages. Equal instructions and accesses become
 * one, and whatever no store needs is dropped. Values are numbered as instructions are. */
#pragma once

#include "ir/pipeline.h"

typedef struct Rewrite Rewrite;

Rewrite *rewrite_new(Arena *arena, const Shape *domain, unsigned reduced);
/* For a stage's domain behind a new axis of this extent; `places` receives where the stage's axes are then.
 */
Rewrite *rewrite_new_with_first_axis(Arena *arena, const Stage *stage, int64_t extent,
                                     Subscript places[MAX_RANK]);
/* Frees the rewrite. */
Stage *rewrite_finish(Rewrite *rewrite);

int rewrite_emit(Rewrite *rewrite, Instr instr);
/* Valid until the next instruction is added. */
const Instr *rewrite_instr(const Rewrite *rewrite, int value);
/* The byte or short that a value widens to int, or -1. */
int rewrite_narrow(const Rewrite *rewrite, int value);
int rewrite_constant(Rewrite *rewrite, Scalar type, int64_t number);
int rewrite_binary(Rewrite *rewrite, Op op, int a, int b);
int rewrite_cast(Rewrite *rewrite, Scalar type, int value);
/* The sum of a subscript's terms. */
int rewrite_position(Rewrite *rewrite, Subscript place, Scalar type);
int rewrite_load(Rewrite *rewrite, const Access *read, Scalar type, int offset);
void rewrite_store(Rewrite *rewrite, const Access *write, int offset, int value);

/* One copy of a stage's code. */
typedef struct Splice Splice;
struct Splice {
    const Stage *stage;
    /* For each axis of the stage's domain, its index as a position in the new domain, without a border. NULL
     * keeps the indices. */
    const Subscript *places;
    /* May give the new value for instruction number `value`, or -1 to have it copied. `instr` has its new
     * arguments, and for a load `read` has its new subscripts. */
    int (*replace)(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr, const Access *read);
    void *data;
};

/* Copies the code, but not the stores. Returns the new value of each instruction; free it with g_free. */
int *rewrite_splice(Rewrite *rewrite, const Splice *splice);
/* An access of a spliced stage in the new domain; `at` receives its subscripts. */
Access rewrite_access(Rewrite *rewrite, const Splice *splice, const int *values, const Access *access,
                      Subscript at[MAX_RANK]);
/* Copies the code and the stores. */
void rewrite_splice_whole(Rewrite *rewrite, const Splice *splice);
