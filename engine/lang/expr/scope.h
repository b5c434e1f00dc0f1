/* Names, what they stand for, and the context in which an expression looks them up. */
#pragma once

#include "lang/expr/parser.h"

typedef enum {
    SYMBOL_NUMBER,
    SYMBOL_LIST, /* of numbers; a list of one also serves as that number */
    SYMBOL_WORD,
    SYMBOL_TYPE,
    SYMBOL_ARRAY,
    SYMBOL_PROGRAM,
    SYMBOL_LOCAL, /* an index or a named value of a map, known only on the device */
} SymbolKind;

typedef struct Symbol Symbol;
struct Symbol {
    const char *name;
    Where where;
    SymbolKind kind;
    bool ready;    /* until then only its name is known */
    bool assumed;  /* it depends on a size or value that was made up */
    bool constant; /* a number that is written into kernels, not passed to them */
    bool differs;  /* a number that is another in each of the many copies that a <for> makes */
    bool ragged;   /* an array that comes with NAME.count, NAME.offsets and NAME.shapes */
    Type type;     /* SYMBOL_TYPE; a param's, and unknown for any other number */
    int length;    /* SYMBOL_LIST */
    union {
        Quantity quantity;     /* SYMBOL_NUMBER, unless its type has several parts */
        const Quantity *parts; /* if it has, or of SYMBOL_LIST */
        const char *word;
        Region region;
    };
    const struct Value *value; /* inside a map, what its own names stand for */
    const void *owner;         /* the Body that has that value */
    Symbol *next, *next_value; /* in its scope */
};

const Quantity *symbol_parts(const Symbol *symbol);

/* Start with {.parent = …}. */
typedef struct Scope Scope;
struct Scope {
    Scope *parent;
    Symbol *symbols; /* the newest first */
    Symbol *values;  /* the same without the buffers, of which there may be very many */
    int count;
    GHashTable *table; /* once there are many */
};

/* The symbol hides any other of its name. The arena must last as long as the scope. */
void scope_add(Scope *scope, Arena *arena, Symbol *symbol);
/* In this scope alone, or also in those around it. NULL if there is none. */
Symbol *scope_own(const Scope *scope, const char *name);
Symbol *scope_find(const Scope *scope, const char *name);

/* Subscripts that no Region can stand for: they have a step, or a start that only the device knows. */
typedef struct {
    Region around; /* the least box that holds the elements, wherever they start */
    struct {
        int64_t count, step;
        const Expr *start; /* NULL, or where they start in the box */
        bool dropped;      /* by an index from data */
    } axes[MAX_RANK];      /* for each that `around` shows */
    Shape shape;
    const char *name; /* as written */
} Selection;

typedef struct Context Context;

/* What expressions need of the graph that they are in. */
typedef struct {
    /* Sets *region to a new array, and adds the nodes that copy the selection to it or, if it is `written`,
     * from it. */
    bool (*select)(Context *context, const Selection *selection, bool written, Region *region);
    /* The node at hand, as in "map 'left'". */
    const char *(*describe)(Context *context);
} Surroundings;

/* Functions that take a context fail in one of three ways: with an error, by setting `awaited` or `missing`,
 * or, while `probing`, by setting `needs_data`. */
struct Context {
    Arena *arena;   /* for what the graph keeps */
    Arena *scratch; /* for what it does not */
    Scope *scope;
    GError **error;

    bool patient;       /* an unknown name may still be defined */
    const char *advice; /* for an unknown name, if the caller knows better than a guess at its spelling */
    Symbol *awaited;
    const char *missing;

    bool probing, needs_data;  /* a host expression may turn out to be a device expression */
    bool assumed;              /* something assumed has been looked up */
    bool differs;              /* and something that differs */
    bool guarded;              /* a branch may skip some steps of a loop */
    const Surroundings *graph; /* or NULL */
};

/* Records ERROR_GRAPH and returns false. */
#define REFUSE(context, where, ...) (fail_at((context)->error, ERROR_GRAPH, where, __VA_ARGS__), false)

/* A symbol that is ready, or a constant such as pi. */
const Symbol *context_lookup(Context *context, const char *name, Where where);
bool context_is_waiting(const Context *context);
/* Whether a quantity may have its extremes only in steps that never run. */
bool context_may_skip(const Context *context, Quantity quantity);

/* Refuses an array that is too large for the engine to count its bytes. */
bool context_check_rank(Context *context, Where where, int rank);
bool context_check_size(Context *context, Where where, const Shape *shape, size_t element_size);

/* Texts for messages, which the scratch arena owns. */
const char *context_keep(Context *context, char *text);
const char *context_shape_text(Context *context, Shape shape);
