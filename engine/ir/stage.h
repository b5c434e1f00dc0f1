/* A stage: code over scalars that runs once for each point of an N-dimensional domain. Maps, built-in nodes
 * and understood kernels all become stages. Vectors, complex numbers and structs have been taken apart, and
 * the language's number rules have become explicit casts, so the optimiser and the code generator know none
 * of them.
 *
 * The code is a DAG of values. It is total: it reads nothing out of bounds and traps on nothing, whatever the
 * arrays hold, so a guard is a select and any value may be computed early, twice or in vain. */
#pragma once

#include "ir/region.h"

/* Unless said otherwise, an instruction's arguments have its own type. */
typedef enum {
    OP_CONST,   /* value.number, written into the source */
    OP_UNIFORM, /* value, passed at launch: a param, dimension, let or loop variable, so no change recompiles
                 */
    OP_INDEX,   /* the point's place along `axis` of the domain; int or long */
    OP_LOAD,    /* the scalar `offset` bytes into the element that reads[read] picks */

    OP_CAST,    /* from any type, as in C; from a float it truncates and saturates, and NaN gives 0 */
    OP_ROUND,   /* from any type to an integer type, as a store does: ties to even, saturating, NaN gives 0 */
    OP_BITCAST, /* from a type of the same size */

    /* Arithmetic is on int, uint, long, ulong, float and double. Integers wrap. Floats are never contracted
     * or reordered. */
    OP_NEG,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,       /* floats only */
    OP_FLOOR_DIV, /* Python's; integer division by zero gives 0 */
    OP_MOD,       /* Python's; an integer modulo zero gives 0 */
    OP_SHL,       /* integers; the count is taken modulo the width, as in OpenCL C */
    OP_SHR,
    OP_ABS,

    /* On any type but half. */
    OP_MIN, /* NaN wins, as in NumPy */
    OP_MAX,
    OP_AND, /* bitwise, integers only */
    OP_OR,
    OP_XOR,
    OP_LT, /* two arguments of one type; gives uchar 0 or 1 */
    OP_LE,
    OP_EQ,
    OP_NE,
    OP_SELECT, /* args[1] if args[0], a uchar, is not 0, else args[2] */

    OP_CALL, /* the OpenCL C built-in `name`, in an overload that also exists for vectors of these types */

    /* Over the stage's `reduced` axes. The value is the same all along them. */
    OP_REDUCE_SUM, /* pairwise, in an order that is fixed for a device and shape */
    OP_REDUCE_MIN, /* NaN wins */
    OP_REDUCE_MAX,
    OP_REDUCE_ARGMIN, /* args[0] of any type; gives, as long, its first extreme's place among the reduced
                         points */
    OP_REDUCE_ARGMAX,

    /* Sequential loops at one point. Each is numbered by `axis`, above every loop that it depends on, and a
     * value that depends on a loop's counter belongs to that loop. */
    OP_COUNTER,  /* runs from args[0] up to but not including args[1]; int or long */
    OP_FOLD_SUM, /* of args[1] over the counter args[0], in any order; a product may be contracted into it */
    OP_FOLD_MIN, /* NaN wins; over no turns it is the type's far extreme */
    OP_FOLD_MAX,
    OP_STATE,  /* what a variable holds as a turn of the counter args[0] starts: args[1] at the first */
    OP_UPDATE, /* no value: each turn sets the state args[0] to args[1], together with the updates args[2], if
                  any */
    OP_RESULT, /* the state args[0] after the last turn, given all the updates args[1] of its loop */

    /* Made only by the optimiser. */
    OP_SHIFT, /* what args[0] is `offset` points further along `axis`; `border` decides beyond the domain */
} Op;

typedef enum {
    BORDER_NONE, /* the position is known to be inside */
    BORDER_CLAMP,
    BORDER_ZERO,
    BORDER_WRAP,
    BORDER_REFLECT, /* ba|abc */
    BORDER_MIRROR,  /* cb|abc */
} Border;

typedef struct {
    Op op;
    Scalar type;
    int arg_count;
    int args[3];      /* earlier instructions */
    int axis;         /* OP_INDEX */
    int read, offset; /* OP_LOAD */
    bool summing;     /* an OP_ADD or fma of a sum that has been written out, and may still be contracted and
                         reordered */
    const char *name; /* OP_CALL; for OP_UNIFORM the user's name: the same name and value are one argument */
    Quantity value;   /* OP_CONST, OP_UNIFORM; it fits the type */
    Border border;    /* OP_SHIFT */

    /* What the builder proved. */
    unsigned loops;      /* bit n is set if it belongs to loop n */
    bool exact;          /* an integer operation that never wraps */
    int64_t least, most; /* of an integer; a ulong's stop at the greatest long */
    int64_t turns;       /* OP_COUNTER: -1 unless it is the same at every point */
} Instr;

/* A position along one axis of a region's box, counted from its `lo`:
 * scale * (index along the domain's `axis`) + offset + (the int or long result of instruction `value`).
 * An `axis` or `value` of -1 leaves that term out. */
typedef struct {
    int axis, value;
    int64_t scale, offset;
    Border border; /* decides positions outside the box */
} Subscript;

typedef struct {
    Region region;
    Subscript *at; /* one for each axis of the buffer */
} Access;

/* Puts an instruction's result, which has the right type already, `offset` bytes into an element. */
typedef struct {
    int write, offset, value;
    int during; /* 0, or the OP_RESULT of a loop, in each turn of which it is stored */
} Store;

typedef struct {
    /* No two points write one element, and no point reads what the stage writes. With reduced axes, a write
     * of a reduction's result leaves them out. A write with a step or a computed subscript may skip elements
     * of its box: see access_fills. */
    Shape domain;
    unsigned reduced; /* bit a is set if axis a is reduced */

    Instr *code;
    Access *reads, *writes;
    Store *stores;
    int code_count, read_count, write_count, store_count;
    /* Its one result is a copy of an array, but for elements near the edges. None of those is needed
     * for another, so the array may be patched where it lies. */
    bool patches;
    /* 0, or a number of rows that must run in order, in one work-item of a CPU. They add to the same
     * elements, as no other stage may. */
    int64_t band;
} Stage;

enum { MAX_LOOPS = 32 }; /* one inside another */
