/* What the engine knows of a built-in node such as <reduce>: one descriptor, defined in a file of nodes/. */
#pragma once

#include "ir/region.h"

typedef enum {
    ATTRIBUTE_IN,       /* a region that the node reads */
    ATTRIBUTE_OUT,      /* the one region that it writes */
    ATTRIBUTE_NUMBER,   /* a host expression */
    ATTRIBUTE_INTEGER,  /* a host expression with a whole value; in a loop it may use the loop's variable if
                           `steps` */
    ATTRIBUTE_INTEGERS, /* up to MAX_RANK of them, separated by commas */
    ATTRIBUTE_FLAG,     /* yes or no */
    ATTRIBUTE_CHOICE,   /* one word of `choices` */
    ATTRIBUTE_TYPE,
} AttributeKind;

typedef struct {
    const char *name; /* NULL ends a list */
    AttributeKind kind;
    const char *help;
    bool required, steps;
    const char *fallback;       /* read as if the user had written it, or NULL */
    const char *const *choices; /* NULL-terminated */
} Attribute;

typedef struct {
    bool present;      /* given, or taken from the fallback */
    Region region;     /* ATTRIBUTE_IN, ATTRIBUTE_OUT */
    Quantity quantity; /* ATTRIBUTE_NUMBER, ATTRIBUTE_INTEGER */
    Shape integers;    /* ATTRIBUTE_INTEGERS: `rank` of them */
    int choice;        /* the place in `choices`; 0 or 1 for a flag */
    Type type;
} AttributeValue;

typedef struct NodeType NodeType;

/* One use of a built-in node. */
typedef struct {
    const NodeType *type;
    Where where;
    AttributeValue *values; /* in the order of type->attributes */
} Builtin;

/* The array that a node makes. */
typedef struct {
    Type type;
    bool shaped;
    Shape shape;
} Result;

typedef struct Lowering Lowering;

struct NodeType {
    const char *name, *summary, *help;
    const char *example; /* a whole graph */
    const Attribute *attributes;

    /* Checks the attributes and sets the type and shape of the result. The `out` region is not set yet;
     * *result arrives holding what the user declared of it, for nodes that have nothing else to go by. Where
     * the user declared another type, the node writes a temporary and a stage converts it. */
    bool (*infer)(const Builtin *node, Result *result, GError **error);

    /* Replaces the node with stages, kernels and library calls that suit the target. It is not called if the
     * result is empty. */
    bool (*lower)(const Builtin *node, Lowering *lowering, GError **error);
};

/* Every built-in node but <map>, NULL-terminated. */
extern const NodeType *const node_types[];

/* The manual of one node, <map> included, or a list of all if `name` is NULL. Free it with g_free. */
char *node_manual(const char *name, GError **error);
/* The manuals of all nodes as one Markdown page. */
char *node_reference(void);

typedef enum { LIBRARY_MATMUL, LIBRARY_FFT } LibraryKind;

/* What a library needs besides its arrays, which are dense. */
typedef struct {
    LibraryKind kind;
    Type type;
    struct {
        int64_t batches, rows, inner, columns;
        bool a_shared, b_shared; /* one matrix serves every batch */
    } matmul;
    struct {
        Shape shape;
        unsigned axes;
        bool inverse;
    } fft;
} Routine;

enum { LIBRARY_INPUTS = 2 };

typedef struct {
    Routine routine;
    Region in[LIBRARY_INPUTS], out; /* an input that is not needed has no buffer */
} LibraryCall;
