/* Which elements the language has, and what attributes, children and text each may have. */
#pragma once

#include "ir/builtin.h"
#include "lang/expr/parser.h"

typedef enum {
    ELEMENT_GRAPH,
    ELEMENT_PARAM,
    ELEMENT_LET,
    ELEMENT_INPUT,
    ELEMENT_OUTPUT,
    ELEMENT_BUFFER,
    ELEMENT_CONST,
    ELEMENT_STRUCT,
    ELEMENT_FIELD,
    ELEMENT_ASSERT,
    ELEMENT_PROGRAM,
    ELEMENT_KERNEL,
    ELEMENT_SOURCE,
    ELEMENT_DEFINE,
    ELEMENT_ARG,
    ELEMENT_MAP,
    ELEMENT_FOR,
    ELEMENT_REPEAT,
    ELEMENT_CARRY,
    ELEMENT_IF,
    ELEMENT_ELSE,
    ELEMENT_USE,
    ELEMENT_WIRE, /* an <arg> of a <use> */
    ELEMENT_BUILTIN,
    ELEMENT_DIMENSION, /* never written: it stands for a name that an input's shape brings in */
} ElementKind;

typedef struct {
    const char *name; /* NULL ends a list */
    Syntax syntax;
    bool required;
    const char *const *choices; /* NULL-terminated, or NULL */
    const char *fallback;
} Slot;

enum { MAX_SLOTS = 16 };

typedef struct {
    const char *tag;
    ElementKind kind;
    Slot slots[MAX_SLOTS];
    unsigned children; /* a bit for each kind */
    bool has_text;
    Syntax syntax; /* of its text */
    const NodeType *node;
} Rule;

/* The rules, then one for each built-in node. False past the last. */
bool grammar_rule(int number, Rule *rule);

extern const char *const flag_words[];          /* no, yes */
extern const char *const view_words[];          /* region, whole */
extern const char *const border_words[];        /* in the order of Border, from BORDER_CLAMP */
extern const char *const interpolation_words[]; /* in the order of Interpolation */

/* The place of `word` among `choices`; or -1, and an error that says `what` was to be chosen. */
int grammar_choose(const char *const *choices, const char *word, const char *what, Where where,
                   GError **error);
