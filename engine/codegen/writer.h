/* The state of one kernel while its schedule is lowered to the loop IR, and the pieces that every form of
 * schedule is lowered with.
 *
 * The innermost loop's index is named x and the others i0, i1, …; instruction N's value is vN. A value that
 * changes along x is a vector of `lanes` points. */
#pragma once

#include "codegen/loops.h"
#include "codegen/unit.h"
#include "ir/queries.h"
#include "schedule/limits.h"

typedef enum {
    LANES_PACKED, /* x is a scalar, and the lanes are x, x + 1, … */
    LANES_SPREAD, /* x is a vector of positions inside the domain; a lane counts only if its `at` is that
                     position */
} LaneLayout;

/* An array as the kernel's text names it: a parameter, or a tile's own. */
typedef struct {
    const Buffer *buffer;
    const char *name, *space;
    bool written;
    const Shape *layout; /* the buffer's shape, or the tile's */
    int64_t first;       /* the element that it points to, */
    const char *origin;  /* or if that is not NULL, the variable that holds it */
} Array;

/* What holds inside one statement. It is copied on the way in, and the outer one comes back at the end. */
typedef struct Frame Frame;
struct Frame {
    Frame *outer;
    Statement *statement;
    Nest nest;      /* around the form of the stage that is being written */
    bool *known;    /* by instruction: its variable is in scope */
    GArray *loads;  /* int: the loads that stand directly in this statement */
    unsigned loops; /* the sequential loops that are open */
    int lanes;
    LaneLayout layout;
    bool streams;           /* stores should bypass the cache */
    const char *whole_line; /* NULL, or the condition on which they may */
    const char *done;       /* NULL, or the x before which lanes must store nothing new */
    const char **seeds;     /* NULL, or by instruction what a fold starts from, unless that is NULL */
    const int *choices;     /* NULL, or what stage_choices says of the points here */
    /* NULL, or a variable that quick quotients clear where they may be wrong, for the work to be done again.
     */
    const char *sure;
    unsigned idle_lanes; /* nothing needs their values */
};

typedef struct Writer Writer;
typedef struct Address Address;

struct Writer {
    Unit *unit;
    const Target *target;
    Arena *arena; /* lasts until the kernel is finished */
    const Schedule *schedule;
    Scalar index;    /* int or long, for all positions */
    const char *idx; /* its name */
    GArray *arrays;  /* Array */
    Frame at;

    int temporaries;
    GHashTable *defined; /* from a type and an expression to the constant that holds it here */
    GArray *uniforms;    /* Uniform */
    GPtrArray *meanings; /* what each stands for: equal meanings and values are one parameter */
    int64_t groups, group_size;
    const char *item; /* the number of the work that this work-item does */

    /* May give an expression for a value, whose arguments are then not needed. */
    const char *(*supply)(Writer *writer, int value);
    /* May say where an access of an array of the kernel's own points. */
    bool (*locate)(Writer *writer, const Access *access, Address *address);
    /* May give an expression for a host value that changes while the kernel runs. */
    const char *(*by_step)(Writer *writer, const char *meaning, Scalar type, Quantity value);
    void *supplier; /* for those three */
};

static inline const Instr *instr_at(const Writer *writer, int value)
{
    return &writer->at.nest.stage->code[value];
}

/* writer.c: statements, text and parameters. */

const char *text(Writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void emit_let(Writer *writer, const char *type, const char *name, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* The same for a position. */
void emit_index(Writer *writer, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* `value` may be NULL. */
void emit_variable(Writer *writer, const char *type, const char *name, const char *value);
void emit_set(Writer *writer, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
void emit_do(Writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void emit_barrier(Writer *writer);
void emit_return_if(Writer *writer, const char *condition);

/* Each of these opens a statement, and emit_end closes it. */
Statement *emit_for(Writer *writer, const char *name, const char *from, const char *to, const char *step);
void emit_if(Writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void emit_block(Writer *writer);
/* Closes an `if` and opens its other branch. */
void emit_else(Writer *writer);
void emit_end(Writer *writer);

/* Goes on, until the open statement ends, with a specialised form of the stage. None of its values is known
 * yet. */
void writer_use(Writer *writer, const Stage *stage, int lanes);

/* Declares a variable with a fresh name, and returns the name. `value` may be NULL. */
const char *variable(Writer *writer, const char *type, const char *value);
/* The name of a constant with this value, which is declared unless one is at hand. Shorter source compiles
 * sooner, and PoCL reads all of it even to find it in its cache. */
const char *define(Writer *writer, const char *type, const char *value);
const char *number(Writer *writer, int64_t value);
/* The name of a kernel parameter with this value. */
const char *uniform_parameter(Writer *writer, const char *meaning, Scalar type, Quantity value);
/* The same, unless `by_step` has an expression for it. */
const char *uniform(Writer *writer, const char *meaning, Scalar type, Quantity value);
/* The same for a size or position. */
const char *size_arg(Writer *writer, const char *meaning, int64_t value);
/* The same for one that follows from the extent of a loop: it is a literal if that is short. */
const char *loop_arg(Writer *writer, int loop, const char *meaning, int64_t value);
bool loop_is_short(const Writer *writer, int loop);
/* The type that holds `lanes` of a scalar in registers, where a half is a float. */
const char *lanes_type(Scalar scalar, int lanes);
const char *lane_of(Writer *writer, const char *vector, int lane);
/* "(type)(items[0], items[1], …)". */
const char *vector_of(Writer *writer, Scalar scalar, const char *const *items, int count);
/* The same from shorter vectors. */
const char *joined_text(Writer *writer, Scalar scalar, int lanes, const char *const *items, int count);

const char *loop_name(Writer *writer, int loop);
const char *loop_extent(Writer *writer, int loop);
/* Returns the remainder of *position, which is not negative, by a `count` that follows from the extent of a
 * loop, and leaves the quotient there. */
const char *take_digit(Writer *writer, const char **position, int loop, int64_t count);
/* Defines the indices of a set of outer loops from their row-major position. */
void loops_decode(Writer *writer, unsigned loops, const char *position);

/* The work-items of a group on a GPU. */
int64_t gpu_group_size(const Writer *writer, int64_t wanted);
/* Defines `at` and x for spread lanes: first, first + gap, … */
void spread_lanes(Writer *writer, const char *first, const char *gap);

/* values.c: instructions. */

/* Defines the wanted values and those they need. With `except` loops, only the ones that do not change along
 * them. */
void values_write(Writer *writer, const int *wanted, int count, unsigned except);
bool value_is_vector(const Writer *writer, int value);
/* Whether a value is worked out from indices alone, so that neighbouring lanes are likely to be close. Unless
 * `wholly`, it may also take data that all lanes share. */
bool value_follows_from_indices(const Writer *writer, int value, bool wholly);
/* A value's variable, widened to a vector if `vector` and it is not one. */
const char *value_text(Writer *writer, int value, bool vector);
/* The type of a value's variable. */
const char *value_type(const Writer *writer, int value);
/* x in every lane. */
const char *x_lanes(Writer *writer);

/* quotients.c */

/* Whether a value is a quotient or root that gains from being written together with others. */
bool value_is_quotient(const Writer *writer, int value);
/* Defines such values, whose arguments are known. */
void quotients_write(Writer *writer, const int *values, int count);

/* sequential.c: the loops of a stage's own. */

/* Writes one loop for `end`, and for any other ends among `needed` that can share it. */
void sequential_write(Writer *writer, int end, const bool *needed, unsigned except);
/* strips.c: writes the stage for x from `from` up to `to`, with its own loops outermost. */
void sequential_write_strip(Writer *writer, const char *from, const char *to);

/* operators.c */

/* The expression for an instruction that only computes from its arguments. May add statements. */
const char *operator_text(Writer *writer, int value);
const char *literal_text(Writer *writer, Scalar type, Number number);
/* The result of comparing values of type `from`, in the form that ?: wants for choosing values of type
 * `to`. */
const char *mask_text(Writer *writer, const char *comparison, Scalar from, Scalar to, int lanes);
/* The lesser or greater of two variables; NaN wins. May add statements. */
const char *extreme_text(Writer *writer, bool greater, Scalar type, int lanes, const char *a, const char *b);
const char *sum_text(Writer *writer, Scalar type, int lanes, const char *a, const char *b);
/* C's quotient of two integer variables, which must not overflow, without dividing lane by lane; NULL where
 * `/` does as well. `small` promises that both fit an int. */
const char *vector_quotient(Writer *writer, Scalar type, int lanes, const char *a, const char *b, bool small);
/* `total` plus a value, which is contracted with the addition if it is a product. */
const char *accumulation_text(Writer *writer, int value, int lanes, const char *total);
/* What lasts as long as the plan. */
Arena *unit_arena(const Unit *unit);
/* The name to call for a built-in function of this type. */
const char *unit_built_in(Unit *unit, const char *name, Scalar type, int lanes);

/* address.c: where an access points. */

/* Lane l is at pointer[lanes.sl] if there are `lanes`, else at pointer[l * step]. Distances count scalars. */
struct Address {
    const char *pointer, *space, *lanes;
    int64_t start; /* the part of the pointer's offset that is the same at every point */
    int64_t step;
    int shift; /* 0, or the lane of an aligned vector that it points to. That and the next may be read whole.
                */

    const char *step_text;
    const char *present,
        *lanes_present; /* NULL, or an int or a vector of them that is 0 where a border gives zero */
};

/* What a subscript asks for, counted from the start of its box, before any border. */
typedef struct {
    const char *text;
    Scalar type;
    int lanes;
} Position;

Position subscript_position(Writer *writer, const Subscript *at);

Address address_of(Writer *writer, const Access *access, Scalar type, int offset);
/* The same for a load of one lane, whose pointer may be evaluated only where it is `present`. */
Address address_if_present(Writer *writer, const Access *access, Scalar type, int offset);
/* Whether every point's address is a multiple of `count` scalars from the start of the array. */
bool access_starts_aligned(const Writer *writer, const Access *access, Scalar type, int offset, int count);
/* A position brought inside 0 to extent - 1. `near` promises that it is less than one extent outside. */
const char *border_text(Writer *writer, Border border, const char *position, const char *extent, Scalar type,
                        int lanes, bool near);

/* loads.c */

const char *load_text(Writer *writer, int value);
/* If a CPU's lanes pick from so few scalars that a register or two can hold them all, their span from the
 * address's pointer; otherwise an empty one. */
Span small_table_span(const Writer *writer, const Instr *load);

/* `lanes` neighbouring elements. A GPU moves them in one instruction only if they are `aligned`. */
const char *load_run(Writer *writer, Scalar type, int lanes, const char *space, const char *pointer,
                     bool aligned);
const char *lane_offset(Writer *writer, const Address *address, int lane);

/* shuffles.c, for CPUs only */

/* Lanes up to this far apart are moved as whole vectors and shuffled. */
enum { LONGEST_SHUFFLE = 8 };

/* Lane l of the result is lane picks[l] % lanes of sources[picks[l] / lanes]. */
const char *shuffle_text(Writer *writer, Scalar type, const char *const *sources, const int *picks,
                         int lanes);
/* Replaces up to OPENCL_LANES vectors with those that hold their first lanes in turn, then their second
 * lanes, and so on. */
void vectors_interleave(Writer *writer, Scalar type, const char **vectors, int count);
/* Of the bytes or shorts that a vector of uint was loaded from, the one at `place` in each word. */
const char *part_of_words(Writer *writer, Scalar type, const char *words, int place);
/* The scalars of one step, counted from a load's own, that it or its neighbours in the row take: a pixel's
 * channels, for example. */
Span shared_scalars(const Writer *writer, const Instr *load, int64_t step);
/* For a short step. Those neighbours need the very same vectors, which reach no further than they do. */
const char *load_shuffled(Writer *writer, const Instr *load, const Address *address);
/* For an address with a `shift`. A cache line that is not aligned costs two loads, and neighbouring taps
 * share the aligned ones. */
const char *load_between(Writer *writer, Scalar type, const Address *address);

/* gathers.c */

/* Defines a load together with its neighbours, and returns whether that was worth doing. */
bool gather_write(Writer *writer, int value);

/* stores.c */

/* Some of a stage's stores. All zeros chooses every one that is not inside a sequential loop. */
typedef struct {
    unsigned loops; /* unless 0, those whose accesses do (or do not) change along some of these */
    bool changing;
    const bool *during; /* unless NULL, those inside the loops whose ends are set here */
} Stores;

void stores_write(Writer *writer, Stores chosen);
/* Whether a vector may overlap the one before it. For work in place, the frame must then say what is `done`.
 */
bool stores_can_overlap(const Writer *writer);
/* Defines the values that those stores need, as values_write does. */
void stores_prepare(Writer *writer, Stores chosen, unsigned except);
/* Lists them; returns how many. */
int *stores_values(Writer *writer, Stores chosen, int *count);

/* The lowerings, one for each form of schedule. Each writes the body and sets the launch size. */

void write_points(Writer *writer);
void write_transposed(Writer *writer);
/* In a CPU's tile these two run loop 0 from `lo` up to `hi`; otherwise both are NULL. */
void write_row_reduction(Writer *writer, const char *lo, const char *hi);
void write_column_reduction(Writer *writer, const char *lo, const char *hi);

void write_window_stencil(Writer *writer);
void write_tiles(Writer *writer, const Tiling *tiling);
void write_wavefront(Writer *writer, const struct Wavefront *front);

/* Writes the schedule's stage over the box from lo[loop] up to hi[loop]. On a GPU the work-group shares the
 * box, which has at most `most` points along each axis. */
void write_box(Writer *writer, const char *const *lo, const char *const *hi, const Shape *most);
