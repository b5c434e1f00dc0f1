/* The operators and functions of the expression language, and what they do to host numbers. */
#pragma once

#include "ir/stage.h"

typedef enum {
    DO_OR,
    DO_AND,
    DO_LT,
    DO_LE,
    DO_GT,
    DO_GE,
    DO_EQ,
    DO_NE,
    DO_BIT_OR,
    DO_BIT_XOR,
    DO_BIT_AND,
    DO_SHL,
    DO_SHR,
    DO_ADD,
    DO_SUB,
    DO_MUL,
    DO_DIV,
    DO_FLOOR_DIV,
    DO_MOD,
    DO_POWER, /* the last of the binary operators */
    DO_NOT,
    DO_NEG,
    DO_INVERT,
    DO_WHERE,
    DO_MIN,
    DO_MAX,
    DO_ABS,
    DO_REAL,
    DO_IMAG,
    DO_COMPLEX,
    DO_DOT,
    DO_SUM,
    DO_SAMPLE,
    DO_SIZE,
    DO_DIM,
    DO_RANK,
    DO_IS_COMPLEX,
    DO_TYPE,
    /* Each of the rest serves many functions. */
    DO_MATH,     /* an OpenCL built-in over floats */
    DO_ROUNDING, /* the same, and its result is whole */
    DO_SCALING,  /* the same, but its last argument is an int */
    DO_BITS,     /* an OpenCL built-in over integers */
    DO_DEFINED,  /* nothing but its definition */
    DO_CAST,
    DO_BITCAST,
    DO_REDUCE,
} Operation;

typedef struct {
    const char *name;
    Operation operation;
    int arity;      /* min, max and sample also take more */
    int precedence; /* of a binary operator; higher binds tighter */
    Op op;          /* where one instruction does the work */
    Scalar scalar;  /* that a cast gives */
    double (*one)(double), (*two)(double, double);
    /* In the language itself, over a, b and c: for want of another way, and for complex arguments. */
    const char *definition, *complex;
} Function;

const Function *function_of(Operation operation);
/* NULL if there is none. */
const Function *function_find(const char *name);
void function_suggest(Suggestion *suggestion);
bool function_compares(const Function *function);

/* Whether function_apply can compute it. */
bool function_is_computable(const Function *function);
/* Returns NULL, or what went wrong. */
const char *function_apply(const Function *function, const Number *args, Number *result);

/* Holds every long and every ulong. */
__extension__ typedef __int128 Wide;

static inline Wide wide_floor_div(Wide a, Wide b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

Wide number_wide(Number integer);
bool number_is_true(Number number);
/* False for a fraction, and for what a long cannot hold. */
bool number_whole(Number number, int64_t *whole);
