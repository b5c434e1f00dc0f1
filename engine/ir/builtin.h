/* What the engine knows of a built-in node such as <reduce>: one descriptor, defined in a file of nodes/. */
#pragma once

#include "ir/region.h"

typedef enum {
    ATTRIBUTE_IN,       /* a region that the node reads */
    ATTRIBUTE_OUT,      /* a region that it writes; one that is not required may be left out */
    ATTRIBUTE_NUMBER,   /* a host expression; if `from_data`, it may read single elements of buffers */
    ATTRIBUTE_NUMBERS,  /* host expressions, separated by commas */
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
    bool required, steps, from_data;
    const char *fallback;       /* read as if the user had written it, or NULL */
    const char *const *choices; /* NULL-terminated */
} Attribute;

typedef struct {
    bool present;  /* given, or taken from the fallback */
    Region region; /* ATTRIBUTE_IN, ATTRIBUTE_OUT; a scalar, for an ATTRIBUTE_NUMBER that comes from data */
    Quantity quantity;     /* any other ATTRIBUTE_NUMBER, ATTRIBUTE_INTEGER */
    const Number *numbers; /* ATTRIBUTE_NUMBERS */
    int number_count;
    Shape integers; /* ATTRIBUTE_INTEGERS: `rank` of them */
    int choice;     /* the place in `choices`; 0 or 1 for a flag */
    Type type;
} AttributeValue;

typedef struct NodeType NodeType;

/* One use of a built-in node. */
typedef struct {
    const NodeType *type;
    Where where;
    AttributeValue *values; /* in the order of type->attributes */
} Builtin;

enum { MAX_RESULTS = 2 };

/* An array that a node makes. */
typedef struct {
    Type type;
    bool shaped;
    Shape shape;
} Result;

/* How the results for pieces of an input make up the result for all of it. */
typedef enum { COMBINE_NONE, COMBINE_SUM, COMBINE_PRODUCT, COMBINE_MIN, COMBINE_MAX } Combine;

enum { MAX_ATTRIBUTES = 14 };

/* How a node may run on a box of its work: with the same attributes, and each region cut to that box. Masks
 * have a bit for each axis of the domain. */
typedef struct {
    Shape domain; /* usually the shape of `in` */
    /* For each axis of each attribute's region, the axis of the domain that it is cut with, or -1 if it stays
     * whole. */
    int8_t follows[MAX_ATTRIBUTES][MAX_RANK];
    unsigned whole; /* axes that cannot be cut */

    /* The halo. The node runs on the widened box, and the middle of its results is right. */
    int64_t before[MAX_RANK], after[MAX_RANK];
    bool wraps; /* a halo that passes one end goes on at the other */

    unsigned combined; /* axes that no result follows, along which the pieces' results combine */
    Combine combine;

    /* The axis along which pieces run in order, and the attributes that hand a state from one to the next.
     * The state has this type and shape for the whole domain. */
    unsigned ordered;
    int initial, final;
    Type state_type;
    Shape state_shape;

    double work; /* roughly, the operations for each point of the domain */
} Division;

typedef struct Lowering Lowering;

struct NodeType {
    const char *name, *summary, *help;
    const char *example; /* a whole graph */
    const Attribute *attributes;

    /* Checks the attributes, and sets the type and shape of a result for each ATTRIBUTE_OUT, in their order.
     * Their regions are not set yet, but `present` is. Each result arrives holding what the user declared of
     * it, for nodes that have nothing else to go by. Where the user declared another type, the node writes a
     * temporary and a stage converts it. */
    bool (*infer)(const Builtin *node, Result *results, GError **error);

    /* Replaces the node with stages and kernels that suit the target. It is not called if all
     * the results are empty. An output that was left out has no buffer. */
    bool (*lower)(const Builtin *node, Lowering *lowering, GError **error);

    /* Fills in a division, which arrives as zeros but for a `follows` of -1 throughout. NULL if the node
     * needs all of its arrays at once. */
    void (*divide)(const Builtin *node, Division *division);

    /* NULL, or the two halves of a node that cannot be cut as a whole. They have its attributes, and the
     * second takes the first's `out`, of the same type and shape as the node's, for its `in`. */
    const NodeType *halves;
};

/* Every built-in node but <map>, NULL-terminated. */
extern const NodeType *const node_types[];
/* The optimiser makes these of sums. Its attributes are a, b and out, in that order. */
extern const NodeType matmul_node;

/* The manual of one node, <map> included, or a list of all if `name` is NULL. Free it with g_free. */
char *node_manual(const char *name, GError **error);
/* The manuals of all nodes as one Markdown page. */
char *node_reference(void);
