/* The one builder of stages. Equal terms are one object, and each knows the range of its values, from which
 * follow the boxes that reads touch and the borders that they can do without.
 *
 *     g_auto(Code) code;
 *     code_begin(&code, &domain);
 *     Term *at[] = {term_axis(&code, 0), term_plus(&code, term_axis(&code, 1), 1)};
 *     Term *value = term_read(&code, &in, at, (Border[]){BORDER_CLAMP, BORDER_CLAMP}, part);
 *     code_store(&code, code_access(&code, &out, NULL, NULL), 0, value, NULL);
 *     Stage *stage = code_build(&code, arena);
 */
#pragma once

#include "ir/formula.h"

typedef struct Term Term;

/* An Access in the making, for reading or writing. */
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
    bool summing; /* as in Instr */
    bool weak;    /* a host fraction: float unless it meets a double, and then it has lost nothing */

    bool known;   /* the host knows it to be `value.number` */
    bool literal; /* and no param, size or let went into that */
    Wide least, most;
    bool exact;   /* an integer operation that never wraps */
    bool bounded; /* a float that is always from `low` to `high` */
    double low, high;
    unsigned loops; /* those that it belongs to */
    Border border;  /* OP_SHIFT */
    int along;      /* -1, or the axis whose index times `scale`, plus `shift`, is this term */
    int64_t scale, shift;

    int number; /* in the order of making */
    int place;  /* in the finished code */
};

typedef struct {
    Arena *arena; /* of everything here */
    GPtrArray *terms, *reads;
    GHashTable *term_set, *read_set;
    int state_count;

    /* Set by code_begin. */
    Shape domain;
    unsigned reduced;
    GArray *stores;
    bool simplifies; /* operations whose result follows from the ranges of their arguments are left out */
    bool overruns;   /* the code generator joins axes, so an index may pass its extent: boxes are left as they
                        are */
} Code;

/* For the language, which ends with code_finish and wants each operation as it was written. */
void code_init(Code *code);
/* For everything else, which ends with code_build. */
void code_begin(Code *code, const Shape *domain);
void code_clear(Code *code);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Code, code_clear)

Term *term_const(Code *code, Scalar type, Number number);
/* A host number, typed as a literal is unless `type` says otherwise. Without a name it is a constant. */
Term *term_host(Code *code, const char *name, Quantity value, Type type);
Term *term_index(Code *code, int axis, int64_t extent, Scalar type);
Term *term_load(Code *code, const Read *read, Part part);
Term *term_op(Code *code, Op op, Scalar type, Term *a, Term *b, Term *c);
Term *term_call(Code *code, const char *name, Scalar type, Term *a, Term *b, Term *c);

/* The index along an axis of code_begin's domain; 0 if the axis has one point. */
Term *term_axis(Code *code, int axis);
/* The same for code that will run only where that index is within `span`. It comes before any term_axis. */
Term *term_axis_within(Code *code, int axis, Span span);
/* A size or position: written into the source if it is small enough to be part of a pattern, and else
 * passed. */
Term *term_size(Code *code, int64_t value);
/* An operation on two terms of one type. Integers of two types meet in long. */
Term *term_binary(Code *code, Op op, Term *a, Term *b);
/* Sums and multiples of positions, in a type that is wide enough for them. */
Term *term_sum(Code *code, Term *a, int64_t scale, Term *b); /* a + scale * b */
Term *term_plus(Code *code, Term *a, int64_t offset);
Term *term_select(Code *code, Term *condition, Term *yes, Term *no);
/* What `value` is `offset` points further along an axis. */
Term *term_shift(Code *code, Term *value, int axis, int offset, Border border);
enum { UNROLLED_POWER = 32 };
/* A base to a whole power, as products. For floats that is accurate enough up to UNROLLED_POWER. */
Term *term_power(Code *code, Scalar type, Term *base, uint64_t exponent);
/* The byte or short that a term widens to int, or NULL. */
Term *term_narrow(const Term *term);

/* Loops: see OP_COUNTER. `loop` is the number of loops around this one, and the bounds are integers. Loops
 * with one number and the same bounds are one loop wherever neither needs the other's result. */
Term *term_counter(Code *code, int loop, Term *from, Term *to);
/* `op` is OP_FOLD_SUM, OP_FOLD_MIN or OP_FOLD_MAX. */
Term *term_fold(Code *code, Op op, Term *counter, Term *value);
/* For each variable of a loop: make its state; once the body is built, chain all the updates, starting from
 * NULL; then ask for any results. */
Term *term_state(Code *code, Term *counter, Term *start);
Term *term_update(Code *code, Term *state, Term *next, Term *others);
Term *term_result(Code *code, Term *state, Term *updates);

/* Sets the subscript of one axis of the buffer to position + offset, counted from the start of the box. The
 * border is dropped if the position cannot leave the box; BORDER_NONE promises that it does not. Narrows the
 * region's `reach` to what is touched. */
void read_subscript(Code *code, Read *read, int axis, Term *position, int64_t offset, Border border);
/* The same for every axis of the buffer. Without `positions` they are the domain's indices in order; without
 * `borders` none is needed. */
const Read *code_access(Code *code, const Region *region, Term *const *positions, const Border *borders);
Term *term_read(Code *code, const Region *region, Term *const *positions, const Border *borders, Part part);
/* The position that a subscript asks for, counted from the start of the box, before any border. */
Term *read_position(Code *code, const Read *read, int axis);
/* Where a border finds that position inside the box. For BORDER_ZERO it is clamped, and *inside, which starts
 * as NULL, is narrowed to where that was not needed. */
Term *read_source(Code *code, const Read *read, int axis, Term **inside);

/* `updates` is NULL, or the last update of the loop in each turn of which this is stored. */
void code_store(Code *code, const Read *write, int offset, Term *value, Term *updates);
/* The stage of all that was stored, and of nothing that the stores do not need. */
Stage *code_build(Code *code, Arena *arena);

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

/* For the builder's own files. */

typedef struct {
    const Read *write;
    int offset;
    Term *value, *during;
} Stored;

Term *term_intern(Code *code, const Term *wanted);
Read *read_intern(Code *code, const Read *read);
/* ranges.c: fills in what can be proved of a new term. */
void term_analyse(Term *term);
bool scalar_holds(Scalar type, Wide least, Wide most);
/* simplify.c: a simpler term for the same value, or NULL. */
Term *term_simplify(Code *code, const Term *term);
