/* What the files of the symbolic interpreter share. */
#pragma once

#include "clc/execute.h"

/* The tests that led here, last first. */
typedef struct Path Path;
struct Path {
    const Path *before;
    Sym *test, *all;
    int length;
    bool by_data;
};

typedef struct {
    const Path *path; /* NULL where no work-item comes */
    GPtrArray *slots; /* Sym; NULL or missing where nothing is stored yet */
} State;

/* What a pointer points into. */
typedef struct {
    enum { MEMORY_NONE, MEMORY_GLOBAL, MEMORY_LOCAL, MEMORY_PRIVATE } kind;
    int argument;         /* global */
    const GArray *leaves; /* private, as are the rest */
    int first_slot;
    int born;    /* when it was last declared, by Interpreter.clock */
    Sym **fixed; /* in place of slots, for a constant of the program */
} Memory;

/* A place in global memory that is stored to. Its three slots follow one another. */
typedef struct {
    MemoryUse use;
    int first_slot;
} Cell;

enum {
    CELL_VALUE,
    CELL_HELD,    /* where the value is the cell's */
    CELL_WRITTEN, /* where it was stored to, since the turn of the innermost loop that carries it began */
};

/* What a slot is for: a leaf of a variable, or a part of a cell. */
typedef struct {
    Leaf leaf;
    const Memory *memory;
    const Cell *cell;
    bool is_flag;
} Slot;

typedef struct {
    Execution *execution;
    Symbols *symbols;
    Findings *findings;
    Arena *arena;
    const Tree *tree;
    const ImageForm *images;

    State state;
    GArray *breaks, *continues, *returns; /* State: those on their way to where they jump */
    const Ast *call;                      /* the innermost */
    int calls, depth;                     /* that are open: functions, and summarised loops */
    Sym *counters[DEEPEST_LOOP];
    double repeats;      /* of the present code, by those loops */
    unsigned indexed_by; /* what the subscripts of private arrays have depended on */
    int64_t fuel;
    int clock;

    GArray *slots;                      /* Slot */
    GHashTable *memories;               /* an Ast to its Memory */
    GHashTable *cells;                  /* a load to its Cell */
    GHashTable *leaves;                 /* a CType to its Leaf array */
    GHashTable *tables;                 /* GBytes */
    Sym *group_ids[3], *group_sizes[3]; /* where the driver chooses them */
} Interpreter;

/* A Sym for each leaf of a type. */
typedef struct {
    int count;
    Sym **at;
} Leaves;

typedef struct {
    Sym *pointer;
    const CType *type;
    bool swizzled;
    uint64_t lanes; /* as in AST_LANES */
} Place;

/* execute.c */

void object_to(Interpreter *in, const Ast *where, const char *reason);
void lose_track(Interpreter *in, const Ast *where, const char *reason);
void add_work(Interpreter *in, double operations);
Leaves leaves_new(Interpreter *in, int count);
Leaves leaves_one(Interpreter *in, Sym *only);
Leaves leaves_opaque(Interpreter *in, const CType *type, const char *reason, const Ast *where);
/* One lane of a vector, or a scalar that stands for all of them. */
static inline Sym *leaves_lane(Leaves value, int lane)
{
    return value.at[lane < value.count ? lane : 0];
}

/* states.c */

Sym *slot_get(const Interpreter *in, const State *state, int slot);
void slot_set(State *state, int slot, Sym *value);
State state_copy(Interpreter *in, const State *state);
void state_clear(void *state);
/* Makes `state` the present one, and returns the one that was. */
State state_swap(Interpreter *in, State state);
void state_set_path(Interpreter *in, const Path *path);
void state_assume(Interpreter *in, Sym *test, bool by_data);
/* Goes on where the test holds, and returns the state in which it does not. */
State state_split(Interpreter *in, Sym *test);
/* Merges a state, which no work-item shares with the present one, into it. */
void state_join(Interpreter *in, State other);
void state_jump(Interpreter *in, GArray *target);
/* Joins the states that jumped since `target` had that length. */
void state_land(Interpreter *in, GArray *target, guint length);

/* memory.c */

/* Empty, with track lost, for a type that is not known. */
const GArray *type_leaves(Interpreter *in, const CType *type, const Ast *where);
Sym *null_pointer(Interpreter *in);
Sym *local_pointer(Interpreter *in);
/* Starts the life of the variable, or nameless value, that belongs to `node`. */
Place place_declare(Interpreter *in, const Ast *node, const CType *type);
Place place_of_variable(Interpreter *in, const Ast *variable);
Sym *pointer_move(Interpreter *in, Sym *pointer, Sym *count, int64_t size);
Sym *memory_load(Interpreter *in, Sym *pointer, Leaf leaf, const Ast *where);
void memory_store(Interpreter *in, Sym *pointer, Leaf leaf, Sym *value, const Ast *where);
/* Something unknown reads, and perhaps writes, anywhere in what a pointer points into. */
void memory_expose(Interpreter *in, Sym *pointer, bool writes, const Ast *where);
/* What a cell holds. A load from the array is recorded as happening only if `needed`. */
Sym *cell_load(Interpreter *in, const Cell *cell, Sym *needed);
/* Adds a cell to the execution's results, if it was written, and forgets it. */
void cell_finish(Interpreter *in, const Cell *cell);
Leaves place_read(Interpreter *in, Place place, const Ast *where);
void place_write(Interpreter *in, Place place, Leaves value, const Ast *where);

/* statements.c, loops.c */

void run_statement(Interpreter *in, const Ast *node);
Leaves run_function(Interpreter *in, const Ast *function, const Leaves *args, const Ast *call);
void run_loop(Interpreter *in, const Ast *loop);

/* expressions.c, arithmetic.c, builtins.c, images.c */

Leaves run_expression(Interpreter *in, const Ast *node);
/* Whether a scalar is not 0. */
Sym *run_condition(Interpreter *in, const Ast *node);
/* A conversion, and an operation on two numbers of one type, by C's rules. A comparison gives 0 or 1. */
Sym *c_convert(Interpreter *in, Sym *value, Scalar from, Scalar to);
Sym *c_operate(Interpreter *in, COperator op, Scalar type, Sym *a, Sym *b, const Ast *where);
Sym *c_abs(Interpreter *in, Sym *integer);
Sym *c_call(Interpreter *in, const char *name, Scalar type, Sym *a, Sym *b, Sym *c);
/* Saturates, and rounds ties to even. */
Sym *c_round(Interpreter *in, Sym *value, Scalar from, Scalar to);

/* A call of one of OpenCL C's own functions. */
typedef struct {
    Interpreter *in;
    const Ast *node;
    const char *name;
    const CType *type; /* of the result */
    Leaves args[4];
    const CType *types[4];
    int count;
} Call;

Leaves call_builtin(Interpreter *in, const Ast *node);
/* These return false for a function that is not theirs, or that they do not follow. */
bool call_math(const Call *call, Leaves *result);
bool call_image(const Call *call, Leaves *result);
Sym *sampler_value(Interpreter *in, Sampler sampler);
