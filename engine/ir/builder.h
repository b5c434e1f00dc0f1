/* The scalar code of a stage while it is being built. Equal terms are one object, and each knows what can be
 * proved about its value. */
#pragma once

#include "ir/formula.h"

typedef struct Term Term;

typedef struct {
    Region region;
    Subscript at[MAX_RANK]; /* by the buffer's axes; `axis` counts the axes that the user sees */
    Term *values[MAX_RANK];
    bool broadcast; /* `at` follows from the domain, once that is known */
    int place;
} Read;

struct Term {
    Op op;
    Scalar type;
    Term *args[3];
    int axis, offset;
    Read *read;
    const char *name;
    Quantity value;
    bool weak; /* a host fraction: float unless it meets a double, and then it has lost nothing */

    bool known;   /* the host knows it to be `value.number` */
    bool literal; /* and no param, size or let went into that */
    Wide least, most;
    int along; /* -1, or the axis whose index times `scale`, plus `shift`, is this term */
    int64_t scale, shift;

    int place; /* in the finished code */
};

typedef struct {
    Arena *arena; /* of everything here */
    GPtrArray *terms, *reads;
    GHashTable *term_set, *read_set;
} Code;

void code_init(Code *code);
void code_clear(Code *code);

Term *term_const(Code *code, Scalar type, Number number);
/* A host number, typed as a literal is unless `type` says otherwise. Without a name it is a constant. */
Term *term_host(Code *code, const char *name, Quantity value, Type type);
Term *term_index(Code *code, int axis, int64_t extent, Scalar type);
Term *term_load(Code *code, const Read *read, Part part);
Term *term_op(Code *code, Op op, Scalar type, Term *a, Term *b, Term *c);
Term *term_call(Code *code, const char *name, Scalar type, Term *a, Term *b, Term *c);

Term *term_cast(Code *code, Term *term, Scalar type);
/* As a store converts. */
Term *term_convert(Code *code, Term *term, Scalar type);
/* A uchar 0 or 1. */
Term *term_truth(Code *code, Term *term);

/* The language's number rules. The function is one that works on single real numbers. NULL if it needs
 * integers and gets floats. */
Term *term_apply(Code *code, const Function *function, Term *const *args);
/* The type in which the terms are added or compared, and the one in which a math function takes them. */
Scalar common_type(Term *const *terms, int count);
Scalar float_type(Term *const *terms, int count);

/* The stage that stores `parts`, already converted, in each element of `out`, and holds nothing that they do
 * not need. `domain` and `reduced` are in the axes that the user sees. */
Stage *code_finish(Code *code, Arena *arena, Term *const *parts, const Region *out, const Shape *domain,
                   const unsigned *reduced);
