/* A program of OpenCL C as Clang understood it: typed, with macros, typedefs and enums resolved. It is a few
 * flat arrays without pointers, so the cache stores it as it is. */
#pragma once

#include "ir/kernel.h"

typedef enum {
    CTYPE_UNKNOWN,
    CTYPE_VOID,
    CTYPE_BOOL,
    CTYPE_NUMBER, /* `count` lanes of `scalar` */
    CTYPE_POINTER,
    CTYPE_ARRAY,
    CTYPE_STRUCT,
    CTYPE_UNION,
    CTYPE_IMAGE,
    CTYPE_SAMPLER,
} CTypeKind;

typedef struct {
    CTypeKind kind;
    Scalar scalar;
    int count; /* of lanes, elements or fields */
    int inner; /* the type of the pointee or element, or the place of the first field */
    int size, alignment;
} CType;

typedef struct {
    int name, type, offset;
} CField;

/* The children are given in brackets. */
typedef enum {
    AST_NOTHING,
    AST_UNKNOWN,  /* `name` says what it is */
    AST_FUNCTION, /* (a variable for each parameter, the body); `type` is that of its result */
    AST_VARIABLE, /* (its first value, if it has one) */
    AST_BLOCK,    /* (statements) */
    AST_IF,       /* (test, then, else if there is one) */
    AST_LOOP,     /* (start, test, step, body) */
    AST_SWITCH,   /* (value, body) */
    AST_CASE,     /* (value, or nothing for `default`; statement) */
    AST_BREAK,
    AST_CONTINUE,
    AST_RETURN, /* (value, if there is one) */

    /* These name places in memory. */
    AST_NAME,      /* `value` is the place of the variable among the nodes */
    AST_DEREF,     /* (pointer) */
    AST_MEMBER,    /* (struct); `value` is the offset */
    AST_LANES,     /* (vector); `value` has four bits for each lane that is picked */
    AST_TEMPORARY, /* (value): a compound literal */

    AST_NUMBER,      /* `value`, or `real` */
    AST_LIST,        /* (the values of a vector, array or struct; the rest are zeros) */
    AST_READ,        /* (place) */
    AST_ADDRESS,     /* (place) */
    AST_CAST,        /* (value) */
    AST_REINTERPRET, /* (value) */
    AST_UNARY,       /* (value) */
    AST_BINARY,      /* (left, right) */
    AST_ASSIGN,      /* (place, value); with an operator, `value` is the type in which it works */
    AST_STEP,        /* (place): ++ or --, which adds `value` */
    AST_CHOICE,      /* (test, then, else) */
    AST_CALL,        /* (arguments); `value` is the place of the function among the nodes */
    AST_BUILTIN,     /* (arguments) of a function that the program does not define */
} AstKind;

typedef enum {
    C_NONE,
    C_ADD,
    C_SUB,
    C_MUL,
    C_DIV,
    C_REM,
    C_SHL,
    C_SHR,
    C_BIT_AND,
    C_BIT_OR,
    C_BIT_XOR,
    C_LT,
    C_LE,
    C_GT,
    C_GE,
    C_EQ,
    C_NE,
    C_AND,
    C_OR,
    C_COMMA,
    C_NOT,
    C_INVERT,
} COperator;

enum {
    AST_IS_KERNEL = 1,
    AST_IS_LOCAL = 2,   /* a variable in local memory */
    AST_TESTS_LAST = 4, /* a do-while loop */
    AST_IS_POSTFIX = 8,
    AST_CONTRACTS = 16, /* of the first node: no pragma forbids a * b + c to be rounded once */
};

/* Nodes lie in the order of the text: a node's first child follows it, and its next sibling is `size` on. */
typedef struct {
    AstKind kind;
    COperator op;
    int flags, type, name;
    int size, child_count;
    int file, line; /* the file is a name like any other; 0 is the program's own text */
    union {
        int64_t value;
        double real;
    };
} Ast;

struct Tree {
    const Ast *nodes; /* the first is a block of the program's functions and variables */
    const CType *types;
    const CField *fields;
    const char *names;
    GVariant *stored; /* holds all of the above */
};

/* The nodes, types, fields and names. */
#define TREE_TYPE "(atauauay)"

/* Takes a reference to `stored`. */
Tree *tree_new(GVariant *stored);
void tree_free(Tree *tree);

/* NULL if there is no such kernel. */
const Ast *tree_kernel(const Tree *tree, const char *name);

/* "FILE:LINE" in the user's files. */
const char *tree_place(Arena *arena, const Tree *tree, const Program *program, const Ast *node);

static inline const CType *ast_type(const Tree *tree, const Ast *node)
{
    return &tree->types[node->type];
}

static inline const char *ast_name(const Tree *tree, const Ast *node)
{
    return tree->names + node->name;
}

const Ast *ast_child(const Ast *node, int index);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_CHILDREN(child, node)                                                                            \
    for (const Ast *child = (node) + 1; child < (node) + (node)->size; child += child->size)
// NOLINTEND(bugprone-macro-parentheses)

/* One number, bool, pointer, image or sampler inside a value. */
typedef struct {
    CTypeKind kind;
    Scalar scalar;
    int offset;
} Leaf;

enum { MOST_LEAVES = 1 << 14 };

/* The leaves of a type, in order; for a union, those of its first member. NULL if the type is not known or
 * has more than MOST_LEAVES. Free it with g_array_unref. */
GArray *ctype_leaves(const Tree *tree, const CType *type);
