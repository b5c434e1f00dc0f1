/* Expressions as they were written, and their parser. */
#pragma once

#include "ir/function.h"
#include "lang/xml/text.h"

typedef enum {
    EXPR_NUMBER,
    EXPR_IMAGINARY,
    EXPR_WORD,      /* `text`; or, where it has {…}, NULL, and args that are joined */
    EXPR_PIECE,     /* the `text` between a word's braces */
    EXPR_CHAIN,     /* args of one precedence; each after the first has its `joint` */
    EXPR_CALL,      /* of `function`, or else of whatever `name` turns out to be */
    EXPR_SUBSCRIPT, /* args[0][args[1], …]; `text` is the brackets as written */
    EXPR_FIELD,     /* args[0].name */
    EXPR_SLICE,     /* args[0]:args[1]:args[2]; any may be NULL */
    EXPR_NEW_AXIS,
    EXPR_ELLIPSIS,
    EXPR_LIST,
    EXPR_NAMING,    /* name = args[0] */
    EXPR_BLOCK,     /* namings, then a value */
    EXPR_GENERATOR, /* args[0], then its clauses: ranges, and the tests of any "if" */
    EXPR_RANGE,     /* for name in range(args[0], args[1], args[2]) */
} ExprKind;

typedef struct Expr Expr;
struct Expr {
    ExprKind kind;
    int count;
    Expr **args;
    Where where;
    Number number;
    const char *text;
    const Expr *name; /* a word */
    const Function *function, *joint;
    Where joint_where;
    bool bracketed;
};

typedef enum {
    SYNTAX_TEXT,    /* a word of any characters, in which {{ and }} stand for braces */
    SYNTAX_VALUE,   /* one expression, perhaps after namings */
    SYNTAX_LIST,    /* expressions between commas, or none */
    SYNTAX_NUMBERS, /* a list of expressions without spaces, between spaces, commas or brackets */
    SYNTAX_PLAIN,   /* a word taken as it is */
} Syntax;

/* `text` is UTF-8 and starts at `start`. Fails with ERROR_GRAPH. */
const Expr *expr_parse(Arena *arena, const char *text, Syntax syntax, Cursor start, GError **error);

/* Whether the last of its arguments is "...". */
bool expr_is_open(const Expr *expr);

/* Whether a subscript picks one position, so that its axis goes. */
bool expr_is_index(const Expr *subscript);

/* Whether it is sum, min or max of one generator. */
bool expr_is_fold(const Expr *expr);

/* Whether an expression could use this as a name. */
bool expr_is_name(const char *text);

/* Whether the name could come from a word such as "level{i}". */
bool template_matches(const char *word, const char *name);

/* Reads text that is one literal, perhaps with a minus sign. */
bool expr_read_number(const char *text, Number *number);
