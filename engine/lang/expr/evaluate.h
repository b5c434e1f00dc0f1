/* Expressions on the host: numbers, words, types, shapes and regions. */
#pragma once

#include "ir/formula.h"
#include "lang/expr/scope.h"

/* The text of a word, with its {…} filled in. The scratch arena or the expression owns it. */
const char *evaluate_word(Context *context, const Expr *word);
/* The same for C source, where a float must keep its point. */
const char *evaluate_code(Context *context, const Expr *word);
/* A bare word or a param that holds one. */
const char *evaluate_choice(Context *context, const Expr *expr);
/* The place of a word among the choices for the attribute `what`. */
bool evaluate_option(Context *context, const Expr *word, const char *const *choices, const char *what,
                     int *choice);

/* What a word in an expression, or a member of a ragged input, stands for. Braces that spell a number give a
 * nameless symbol. Sets *symbol to NULL for any other kind of expression. */
bool evaluate_symbol(Context *context, const Expr *expr, const Symbol **symbol);

/* The function that a call names, which has a fitting number of arguments. For a type's name it sets *type;
 * *function may then be NULL. */
bool evaluate_callee(Context *context, const Expr *call, const Function **function, Type *type);

bool evaluate_type(Context *context, const Expr *expr, Type *type);

/* May vary from step to step of a loop. */
bool evaluate(Context *context, const Expr *expr, Quantity *result);
bool evaluate_whole(Context *context, const Expr *expr, Quantity *result, Extremes *extremes);
/* May not. */
bool evaluate_number(Context *context, const Expr *expr, Number *result);
bool evaluate_integer(Context *context, const Expr *expr, int64_t *result);
bool evaluate_integers(Context *context, const Expr *list, Shape *integers);
bool evaluate_shape(Context *context, const Expr *list, Shape *shape);

/* lists.c */

/* A list with an item for each number of the lists that it names and for each value of its generators: from
 * "1, j * j for j in range(3)" it makes "1, (j = 0; j * j), (j = 1; j * j), (j = 2; j * j)". NULL on
 * failure. */
const Expr *evaluate_items(Context *context, const Expr *list);
/* The same for the indices of a map and for subscripts, whose words are not looked up. */
const Expr *evaluate_generators(Context *context, const Expr *expr);
/* sum, min or max of a generator. */
bool evaluate_fold(Context *context, const Expr *call, Quantity *result);
/* The list that an expression names. Sets *list to NULL if it is anything else. */
bool evaluate_list(Context *context, const Expr *expr, const Symbol **list);
/* list[index], where `expr` is that subscript. */
bool evaluate_item(Context *context, const Expr *expr, const Symbol *list, Quantity *result);
/* Fails, unless the context is probing, since `what` is only known on the device. Returns false. */
bool evaluate_needs_data(Context *context, const Expr *expr, const char *what);

/* Like evaluate, but an expression that reads buffers is no failure: it sets *on_device. */
bool evaluate_if_host(Context *context, const Expr *expr, Quantity *result, bool *on_device);

/* What to make of subscripts that are a Selection. */
typedef enum {
    REGION_READ,     /* a copy of its elements */
    REGION_WRITTEN,  /* an array that is copied to them */
    REGION_MEASURED, /* only their type and shape */
    REGION_AROUND,   /* the box around them */
} RegionUse;

bool evaluate_region_for(Context *context, const Expr *expr, RegionUse use, Region *region);
bool evaluate_region(Context *context, const Expr *expr, Region *region); /* for reading */
/* Applies the subscripts of `expr` to *region. */
bool evaluate_slices(Context *context, const Expr *expr, RegionUse use, Region *region);

/* What `.name` picks from an element: some of its parts, by number. */
typedef struct {
    Type type;
    int count;     /* above 1 for a field that is an array */
    int first;     /* the parts follow one another from here, unless they are lanes */
    int lanes[16]; /* picked from a vector */
    bool swizzled;
} Member;

bool evaluate_member(Context *context, const Expr *field, Type type, Member *member);
