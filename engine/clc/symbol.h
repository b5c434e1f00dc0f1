/* The values that a kernel computes, as expressions of its work-item's ids and of what it loads.
 *
 * An integer here is a mathematical one, which wraps only where a SYM_WRAP says so. Sums are kept in a normal
 * form, and equal expressions are one object, so that y * w + x - w and (y - 1) * w + x can be seen to be one
 * place. A condition is an integer that is 0 or 1. */
#pragma once

#include "clc/tree.h"
#include "ir/function.h"

typedef enum {
    SYM_SUM,      /* `constant` plus the addends, of which a number has none */
    SYM_REAL,     /* the float `real` */
    SYM_VARIABLE, /* an id, a loop's counter, or an index of a stage */
    SYM_UNIFORM,  /* the Quantity at `data`, which changes with the steps of a <repeat> */
    SYM_ELEMENT,  /* the one element of the Region at `data` */
    SYM_LOAD,     /* what argument `index` held at the launch, args[0] bytes in; it matters only if args[1] */
    SYM_TABLE,    /* element args[0] of the GBytes at `data` */
    SYM_EXACT,    /* OP_MUL, OP_FLOOR_DIV, OP_MOD, OP_MIN or OP_MAX of two integers */
    SYM_WRAP,     /* args[0] brought into the range of `type` */
    SYM_MACHINE,  /* any other `op`, as the IR has it, on arguments of the type `from` */
    SYM_COMPARE,
    SYM_NOT,
    SYM_ALL,
    SYM_ANY,
    SYM_SELECT,
    SYM_STATE,   /* what a variable holds as a turn of a loop starts */
    SYM_RESULT,  /* what variable `index` of the SymLoop at `data` holds after it */
    SYM_POINTER, /* args[0] bytes into the memory at `data` */
    SYM_OPAQUE,  /* not followed, for the reason `name`, at the Ast `data` */
} SymKind;

enum {
    DEEPEST_LOOP = 8,
    LONGEST_CONDITION = 64, /* comparisons in a SYM_ALL or SYM_ANY, from which on it is not looked into */
};

/* What a value depends on. */
enum {
    ON_COUNTERS = 0xff, /* a bit for each depth of loop */
    ON_STATES = 0xff00,
    ON_IDS = 1 << 16,
    ON_DATA = 1 << 17,
    ON_STEPS = 1 << 18,
    ON_FIRST_AXIS = 1 << 19, /* and a bit for each further axis of a stage, whose indices count as ids too */
    ON_AXES = 0xff << 19,
};

/* The counters and states of the loops at `depth` and deeper. */
static inline unsigned on_loops_from(int depth)
{
    return (ON_COUNTERS << depth & ON_COUNTERS) * 0x101U;
}

typedef struct {
    Wide least, most;
} Interval;

typedef const struct Sym Sym;

typedef struct {
    Sym *atom; /* anything but a sum */
    int64_t factor;
} Addend;

struct Sym {
    SymKind kind;
    Op op;
    Scalar type, from; /* an integer's type is only where it came from: its range says what it needs */
    Sym *args[3];
    const Addend *addends; /* by their atoms' numbers */
    int addend_count, index;
    Wide constant;
    double real;
    const void *data;
    const char *name;
    bool from_host; /* an argument went into `constant` or `real`, so generated source should not spell it */
    bool undefined; /* a SYM_WRAP that changes nothing unless the kernel overflows a signed type */

    /* These follow from the rest. */
    int number; /* in the order of making */
    int height; /* of the longest chain of values that leads to it */
    unsigned depends;
    Interval range;
    bool known; /* an integer whose range is one number, or a float that is `real` */
    Sym *gap;   /* args[1] - args[0], of a comparison of integers */
};

typedef struct {
    Sym *state, *start, *next;
} SymCarry;

/* `counter` runs from 0 up to but not including `turns`. */
typedef struct {
    int depth;
    Sym *counter, *turns;
    SymCarry *carries;
    int carry_count;
} SymLoop;

typedef struct {
    Arena *arena;
    GHashTable *all;
    int count, tallest;
    Sym *no, *yes; /* 0 and 1 */
    /* A condition that new values may take for granted. Where it is false they are harmless, but wrong. */
    Sym *given;
} Symbols;

void symbols_init(Symbols *symbols, Arena *arena);
/* The object for a value whose arguments are in their simplest form. */
Sym *sym_intern(Symbols *symbols, const struct Sym *wanted);

static inline bool sym_is_real(Sym *sym)
{
    return scalar_is_float(sym->type);
}

static inline bool sym_is(Sym *sym, Wide value)
{
    return sym->kind == SYM_SUM && sym->known && sym->constant == value;
}

static inline bool sym_is_division(Sym *sym)
{
    return sym->kind == SYM_EXACT && (sym->op == OP_FLOOR_DIV || sym->op == OP_MOD);
}

Interval scalar_range(Scalar type);
bool interval_within(Interval inner, Interval outer);

/* ranges.c */

/* Fills in what follows from the rest of a new value. */
void sym_analyse(Symbols *symbols, struct Sym *sym);
/* The range of an integer where a condition holds. It may be empty. */
Interval sym_range(Sym *sym, Sym *condition);
/* The first of int, uint, long and ulong that holds a range; else long. */
Scalar range_type(Interval range);
/* Adds the conditions that must all hold for this one to. */
void sym_conjuncts(Sym *condition, GPtrArray *conjuncts);

/* integers.c */

Sym *sym_integer(Symbols *symbols, Wide value, bool from_host);
/* Each call makes another. */
Sym *sym_variable(Symbols *symbols, Interval range, unsigned depends);
/* Any integer as a sum. `single` is room for the addend of one that is not. */
const Addend *sym_addends(Sym *sym, Addend *single, int *count);
/* The factor of an atom in a sum, and the greatest common divisor of all its factors; 0 for a number. */
int64_t sym_factor_of(Sym *sum, Sym *atom);
int64_t sym_stride(Sym *sum);
/* a + factor * b */
Sym *sym_add(Symbols *symbols, Sym *a, int64_t factor, Sym *b);
Sym *sym_plus(Symbols *symbols, Sym *a, Wide constant);
/* The same value as a literal would give it, so that it can be compared as an object. */
Sym *sym_plain(Symbols *symbols, Sym *sym);
Sym *sym_exact(Symbols *symbols, Op op, Sym *a, Sym *b);
/* Whether floor(sym / divisor) and the remainder need no division, given `symbols->given`; if so sets both.
 */
bool sym_divide_evenly(Symbols *symbols, Sym *sym, int64_t divisor, Sym **quotient, Sym **remainder);
Sym *sym_wrap(Symbols *symbols, Sym *sym, Scalar type, bool undefined);
/* The same sum if no signed type overflows. */
Sym *sym_without_overflow(Symbols *symbols, Sym *sum);
/* An offset into `extent` bytes, without the wraps that could only take it outside them. */
Sym *sym_address(Symbols *symbols, Sym *offset, int64_t extent);

/* conditions.c */

/* `op` is OP_LT, OP_LE, OP_EQ or OP_NE. */
Sym *sym_compare(Symbols *symbols, Op op, Sym *a, Sym *b);
/* Whether a number is not 0. */
Sym *sym_truth(Symbols *symbols, Sym *sym);
Sym *sym_not(Symbols *symbols, Sym *condition);
Sym *sym_all(Symbols *symbols, Sym *a, Sym *b);
Sym *sym_any(Symbols *symbols, Sym *a, Sym *b);
/* A NULL side is one whose value does not matter. */
Sym *sym_select(Symbols *symbols, Sym *condition, Sym *yes, Sym *no);
/* The conjuncts of a condition that depend on none of `unwanted`. */
Sym *sym_weaken(Symbols *symbols, Sym *condition, unsigned unwanted);

/* symbol.c */

Sym *sym_real(Symbols *symbols, Scalar type, double value, bool from_host);
Sym *sym_number(Symbols *symbols, Scalar type, Number value, bool from_host);
Number sym_known_number(Sym *sym);
/* `name` is that of an OP_CALL. Later arguments may be NULL. */
Sym *sym_machine(Symbols *symbols, Op op, const char *name, Scalar type, Scalar from, Sym *a, Sym *b, Sym *c);
/* The same bits as another type of the same size. */
Sym *sym_reinterpret(Symbols *symbols, Sym *value, Scalar from, Scalar to);
Sym *sym_load(Symbols *symbols, int argument, Scalar type, Sym *offset, Sym *condition);
Sym *sym_pointer(Symbols *symbols, const void *memory, Sym *offset);
/* Each call of these two makes another. */
Sym *sym_opaque(Symbols *symbols, Scalar type, const char *reason, const Ast *where);
Sym *sym_state(Symbols *symbols, Scalar type, Interval range, int depth);
Sym *sym_result(Symbols *symbols, const SymLoop *loop, int index);

/* Adds to `parts` those that depend on the ids and are not yet `seen`, each after its own parts. */
void sym_list_parts(Sym *sym, GHashTable *seen, GPtrArray *parts);
/* Whether an integer is a sum of multiples of variables. */
bool sym_is_linear(Sym *sym);

/* Makes a value anew, with what `replaced` maps in place of its keys. Adds all that it makes to
 * `replaced`. */
Sym *sym_substitute(Symbols *symbols, Sym *sym, GHashTable *replaced);
/* The same for one variable. */
Sym *sym_with(Symbols *symbols, Sym *sym, Sym *variable, Sym *value);
