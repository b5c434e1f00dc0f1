/* The loop IR: a tree of statements, into which every schedule is lowered, and its one printer. Expressions
 * are OpenCL C text. */
#pragma once

#include "base/arena.h"

typedef enum {
    STATEMENT_BLOCK,
    STATEMENT_FOR,      /* for (type name = value; name < limit; name += step) */
    STATEMENT_IF,       /* on `value` */
    STATEMENT_ELSE,     /* of the statement before */
    STATEMENT_LET,      /* type name = value, for good */
    STATEMENT_VARIABLE, /* type name, and `value` unless that is NULL */
    STATEMENT_SET,      /* name = value */
    STATEMENT_DO,       /* `value`, for its effect: a store, a prefetch, a barrier or a return */
} StatementKind;

/* Counts of unrolling besides a number. The last two are for Clang, and the last lets it reorder sums. */
enum { UNROLL_FREELY = 0, UNROLL_FULLY = -1, UNROLL_NOR_VECTORISE = -2, UNROLL_AND_VECTORISE = -3 };

typedef struct Statement Statement;
struct Statement {
    StatementKind kind;
    const char *type, *name, *value, *limit, *step;
    int unroll;
    Statement *first, *last; /* inside it */
    Statement *next;
};

/* Appends a copy of `statement` to those inside `parent`, and returns it. */
Statement *statement_add(Arena *arena, Statement *parent, Statement statement);

/* Prints what is inside a block, `depth` levels in. */
void statements_print(const Statement *block, int depth, GString *out);
