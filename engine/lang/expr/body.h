/* The compiler from the expression of a map to a Stage. Its parts are in body.c (the walk over the
 * expression), values.c (functions of vectors, complex numbers and structs), widths.c (integers that must not
 * wrap), folds.c (sums over an index), reads.c (subscripts) and sample.c (interpolation). */
#pragma once

#include "ir/builder.h"
#include "lang/expr/evaluate.h"

typedef struct Value Value;
struct Value {
    Type type;
    Term **parts; /* one for each scalar of the type; NULL for an array that has not been read yet */
    int count;    /* above 1 for a field that is an array, whose elements follow one another in `parts` */
    Region region;
    const Expr *field; /* to pick once the array is read */
    Term *const
        *picks;   /* NULL, or for each axis of the buffer that the region leaves out, NULL or a position */
    bool elastic; /* an int or long that no data of such a type went into, so its width is free */
};

typedef enum { INTERPOLATE_LINEAR, INTERPOLATE_NEAREST, INTERPOLATE_CUBIC } Interpolation;

/* Set the first group of members, call body_compile, and end with body_clear. */
typedef struct {
    Context *context;
    const Expr *indices; /* words, then perhaps "..." for the other axes; NULL for an element-wise map */
    Shape domain;        /* of an indexed map; an element-wise one sets it by broadcasting */
    Border border;
    const unsigned *reduced; /* NULL unless the body may reduce */
    Interpolation interpolation;

    Code code;
    Value result;
    Scalar index_type;
    int loop_depth;    /* the ranges around the value at hand */
    Scope *outside;    /* around the map's own names */
    bool in_exponent;  /* where a constant makes products of a power */
    bool positioning;  /* inside a subscript */
    bool subscripting; /* the value at hand is wanted as a whole number */
} Body;

bool body_compile(Body *body, const Expr *expr);
/* Replaces the result by a uchar that says whether it is true. */
bool body_test(Body *body, Where where);
/* Refuses a result that is not one integer. `what` needs it. */
bool body_integer(Body *body, const char *what, Where where);
Stage *body_store(Body *body, const Region *out, Where where);
void body_clear(Body *body);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Body, body_clear)

/* Sets the domain of an indexed map whose output declares no shape: from `shape` if that is not NULL, else
 * from the first array that `expr` subscripts with all the indices in order. Sets *found. */
bool body_infer_domain(Body *body, const Expr *expr, const Expr *shape, bool *found);

/* The rest is for the compiler's own files. */

/* The value of an expression, and the same with an array left unread. */
bool body_value(Body *body, const Expr *expr, Value *value);
bool body_place(Body *body, const Expr *expr, Value *value);
/* The value of text in the language, in which a, b and c are `args`. */
bool body_define(Body *body, const char *text, const Value *args, int count, Where where, Value *value);

/* Gives a name to a value, in the context's scope. */
void body_name(Body *body, const char *name, const Value *value);
/* An integer for a subscript or a range, as `what` says. */
bool body_position(Body *body, const Expr *expr, const char *what, Value *value);

Value value_new(Body *body, Type type);
Value value_of(Body *body, Term *term);
/* An index or a host number without a type. */
Value value_elastic(Body *body, Term *term);
/* term_apply for integers whose width is free: the result is an int if its range allows, and else a long. */
Term *term_apply_elastic(Code *code, const Function *function, Term *const *args);
bool value_fold(Body *body, const Expr *call, Value *value);
bool value_apply(Body *body, const Function *function, const Value *args, Where where, Value *result);
/* TYPE(args) and as_TYPE(arg). */
bool value_construct(Body *body, Type type, const Value *args, int count, Where where, Value *result);
bool value_reinterpret(Body *body, Type type, const Value *arg, Where where, Value *result);
bool value_pick(Body *body, const Expr *field, Value *value);
/* To the parts of another type, each by `convert`; a single number serves for all. */
bool value_convert(Body *body, Type type, Term *(*convert)(Code *, Term *, Scalar), Where where,
                   Value *value);

/* These read *value, which is an unread array, or pick from a vector or a field that is an array. */
bool read_whole(Body *body, Where where, Value *value);
bool read_subscripted(Body *body, const Expr *expr, Value *value);
/* How many subscripts are written out. A last "..." stands for the axes that the map's index leaves unnamed,
 * whose indices this puts after them. */
bool read_count_subscripts(Body *body, const Expr *expr, const Region *region, Term **positions, int *count);
/* The element at a position plus an offset along each axis. A NULL position is 0, and so are NULL
 * `offsets`. */
bool read_at(Body *body, Term *const *positions, const int64_t *offsets, Where where, Value *value);
bool read_sample(Body *body, const Expr *call, Value *value);
