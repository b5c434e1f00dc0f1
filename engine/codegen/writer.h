/* The state of one kernel being written, and the pieces that all kinds of kernel are written with.
 *
 * The domain's axes are run together into as few loops as possible. The innermost loop's index is named x and
 * the others i0, i1, …; instruction N's value is vN. A value that changes along x is a vector of `lanes`
 * points. */
#pragma once

#include "codegen/unit.h"
#include "ir/queries.h"
#include "schedule/limits.h"

typedef enum {
    LANES_PACKED, /* x is a scalar, and the lanes are x, x + 1, … */
    LANES_SPREAD, /* x is a vector of positions inside the domain; a lane counts only if its `at` is that
                     position */
} LaneLayout;

typedef struct Writer Writer;

struct Writer {
    Unit *unit;
    const Target *target;
    Work work;
    const Stage *stage;
    int width; /* the lanes that suit the device */

    int loop_count, x;         /* x is the innermost loop */
    int64_t extents[MAX_RANK]; /* by loop */
    unsigned reduced;          /* by loop */
    int loop_of[MAX_RANK];     /* by axis; -1 for an extent of 1 */
    bool innermost[MAX_RANK];  /* by axis: of the axes that share its loop */
    unsigned *varies;          /* by instruction: the loops that it changes along */
    Scalar index;              /* int or long, for all positions */
    const char *idx;           /* its name */

    GString *body;
    int depth, temporaries;
    GStringChunk *strings;
    GArray *uniforms;    /* Uniform */
    GPtrArray *names;    /* of the uniforms */
    GPtrArray *meanings; /* what each stands for: equal meanings and values are one parameter */
    int64_t groups, group_size;

    /* How instructions are written at present. */
    int lanes;
    LaneLayout layout;
    bool inside;   /* x is so far from the edges that no border along it applies */
    bool streams;  /* stores should bypass the cache */
    bool *known;   /* by instruction: its variable is in scope */
    GArray *loads; /* int: the loads written since the last scope opened */
    /* May give an expression for a value, whose arguments are then not needed. */
    const char *(*supply)(Writer *writer, int value);
    void *supplier;
};

/* writer.c: text and parameters. Strings live until the kernel is finished. */

const char *text(Writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a line, indented by the braces that are open. */
void line(Writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Declares a constant with a fresh name, and returns the name. */
const char *define(Writer *writer, const char *type, const char *value);
/* The name of a kernel parameter with this value. */
const char *uniform(Writer *writer, const char *meaning, Scalar type, Quantity value);
/* The same for a size or position. */
const char *size_arg(Writer *writer, const char *meaning, int64_t value);
/* The type that holds `lanes` of a scalar in registers, where a half is a float. */
const char *lanes_type(Scalar scalar, int lanes);
const char *lane_of(Writer *writer, const char *vector, int lane);
/* "(type)(items[0], items[1], …)". */
const char *vector_of(Writer *writer, Scalar scalar, const char *const *items, int count);

enum { OPENCL_LANES = 16, MOST_LANES = 64 };

/* How many points ahead a CPU prefetches along a row. */
#define CPU_AHEAD "1536"

/* nest.c: loops. */

void nest_build(Writer *writer);
const char *loop_name(Writer *writer, int loop);
const char *loop_extent(Writer *writer, int loop);
/* The product of the extents of a set of loops. */
int64_t loops_count(const Writer *writer, unsigned loops);
/* All loops but x. */
unsigned outer_loops(const Writer *writer);
/* Defines the indices of a set of loops from their row-major position. */
void loops_decode(Writer *writer, unsigned loops, const char *position);
unsigned access_varies(const Writer *writer, const Access *access);

/* values.c: instructions. */

/* Opens a C block with `header`, and later closes it and forgets the values defined within. */
bool *scope_open(Writer *writer, const char *header);
void scope_close(Writer *writer, bool *outer);
/* Defines the wanted values and those they need. With `except` loops, only the ones that do not change along
 * them. */
void values_write(Writer *writer, const int *wanted, int count, unsigned except);
bool value_is_vector(const Writer *writer, int value);
/* A value's variable, widened to a vector if `vector` and it is not one. */
const char *value_text(Writer *writer, int value, bool vector);
/* x in every lane. */
const char *x_lanes(Writer *writer);

/* operators.c */

/* The expression for an instruction other than a load, index, shift or reduction. May add lines. */
const char *operator_text(Writer *writer, int value);
const char *literal_text(Writer *writer, Scalar type, Number number);
/* The result of comparing values of type `from`, in the form that ?: wants for choosing values of type `to`.
 */
const char *mask_text(Writer *writer, const char *comparison, Scalar from, Scalar to, int lanes);
/* The lesser or greater of two variables; NaN wins. */
const char *extreme_text(Writer *writer, bool greater, Scalar type, const char *a, const char *b);
const char *sum_text(Writer *writer, Scalar type, int lanes, const char *a, const char *b);
/* The name to call for a built-in function of this type. */
const char *unit_built_in(Unit *unit, const char *name, Scalar type);
/* The name of a function with this source in the unit. */
const char *unit_function(Unit *unit, Scalar result, const char *source);

/* address.c: where an access points. */

/* Lane l is at pointer[lanes.sl] if there are `lanes`, else at pointer[l * step]. Distances count scalars. */
typedef struct {
    const char *pointer, *lanes;
    int64_t start; /* the part of the pointer's offset that is the same at every point */
    int64_t step;
    const char *step_text;
    const char *present,
        *lanes_present; /* NULL, or an int or a vector of them that is 0 where a border gives zero */
} Address;

Address address_of(Writer *writer, const Access *access, Scalar type, int offset);
/* How many elements an access moves with each step of a loop; false if that is not constant. */
bool access_step(const Writer *writer, const Access *access, int loop, int64_t *elements);
/* Whether each row of an access runs through memory from a multiple of `lanes` elements. */
bool access_is_aligned(const Writer *writer, const Access *access, int lanes);
/* Whether every access that changes along x does. */
bool accesses_are_aligned(const Writer *writer, int lanes);
/* The positions along x at which no border along x applies. */
Span inner_span(const Writer *writer);
/* A position brought inside 0 to extent - 1. `near` promises that it is less than one extent outside. */
const char *border_text(Writer *writer, Border border, const char *position, const char *extent, Scalar type,
                        int lanes, bool near);

/* memory.c: loads and stores. */

const char *load_text(Writer *writer, const Instr *load);
/* Asks for what an access will touch `distance` steps further along a loop; with a loop of -1, for nothing. A
 * CPU does not foresee reads across rows or pages, and a GPU's stencil has too few work-items to hide the
 * wait. */
void access_prefetch(Writer *writer, const Access *access, int loop, const char *distance);
/* The same for the loads of the scope in hand. */
void loads_prefetch(Writer *writer, int loop, const char *distance);
/* Writes the stores whose accesses do (or do not) change along some of `loops`; with no loops, all of them.
 */
void stores_write(Writer *writer, unsigned loops, bool changing);
/* The values that those stores need; returns how many. Free it with g_free. */
int *stores_values(const Writer *writer, unsigned loops, bool changing, int *count);
/* Lane l of the result is lane picks[l] % lanes of sources[picks[l] / lanes]. */
const char *shuffle_text(Writer *writer, Scalar type, const char *const *sources, const int *picks,
                         int lanes);

/* The kinds of kernel. Each writes the body and sets the launch size. */

void write_pointwise(Writer *writer);
bool write_transposed(Writer *writer); /* false if the stage is not of that kind */
void write_row_reduction(Writer *writer);
void write_column_reduction(Writer *writer);
void write_line_stencil(Writer *writer);
void write_window_stencil(Writer *writer);

/* The work-items of a group on a GPU. */
int64_t gpu_group_size(const Writer *writer, int64_t wanted);
/* The lanes for rows of the x loop's length on a CPU: fewer than the device's if rows are shorter. */
int cpu_lanes(const Writer *writer);
/* Defines `at` and x for spread lanes: first, first + gap, … */
void spread_lanes(Writer *writer, const char *first, const char *gap);
