/* The elements of a graph file, checked against the grammar and with their expressions parsed. */
#pragma once

#include "lang/xml/grammar.h"

typedef struct {
    const char *name, *text;
    const Expr *expr;
} Setting;

typedef struct Element Element;
struct Element {
    ElementKind kind;
    const char *tag;
    const NodeType *node; /* ELEMENT_BUILTIN */
    Where where;
    bool faulty; /* it breaks the grammar, so nothing of it can be trusted but the texts of its attributes */
    Setting *settings, content;
    Element **children;
    int setting_count, child_count;
    /* What one copy of its children counts towards the limit on elements: their own children too, unless
     * those are a block, and more for a long expression. */
    int64_t weight;
};

/* An attribute, parsed or as written; NULL if it is absent. */
const Expr *element_get(const Element *element, const char *name);
const char *element_text(const Element *element, const char *name);
/* Whether a plain attribute is "yes". */
bool element_flag(const Element *element, const char *name);

/* Whether an attribute names a region that the element writes. */
bool element_writes(const Element *element, const char *name);

/* The root of the XML in `bytes`, whose text is `file`. Reports every fault that it finds. Unless the root
 * itself is at fault, it is returned all the same, with the faulty elements marked. */
Element *element_read(Arena *arena, const SourceFile *file, GBytes *bytes, GError **error);
