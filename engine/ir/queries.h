/* Questions about a stage's code that both the planner and the code generator ask. */
#pragma once

#include "ir/stage.h"

#include <math.h>

/* Offsets up to this belong to a pattern of access, not to a size, and are written into the source. */
enum { LITERAL_OFFSET = 32 };

static inline bool op_reduces(Op op)
{
    return op >= OP_REDUCE_SUM && op <= OP_REDUCE_ARGMAX;
}

static inline bool op_folds(Op op)
{
    return op >= OP_FOLD_SUM && op <= OP_FOLD_MAX;
}

/* What a fold does at each turn, and what it gives over no turns. */
static inline Op fold_operation(Op fold)
{
    return fold == OP_FOLD_SUM ? OP_ADD : fold == OP_FOLD_MIN ? OP_MIN : OP_MAX;
}

static inline Number fold_start(Op fold)
{
    return number_float(fold == OP_FOLD_SUM ? 0 : fold == OP_FOLD_MIN ? INFINITY : -INFINITY);
}

static inline bool op_finds_place(Op op)
{
    return op == OP_REDUCE_ARGMIN || op == OP_REDUCE_ARGMAX;
}

/* Whether an operation gives 0 when all its arguments are 0, as they are beyond a zero border. */
static inline bool op_keeps_zero(Op op)
{
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_CAST || (op >= OP_ABS && op <= OP_XOR);
}

/* Where, relative to the edge's own index, a border finds the point `distance` (from 1) beyond the edge. It
 * counts inwards. */
static inline int border_source(Border border, int distance)
{
    return border == BORDER_REFLECT ? distance - 1 : border == BORDER_MIRROR ? distance : 0;
}

/* The reads, then the writes. */
static inline const Access *stage_access(const Stage *stage, int i)
{
    return i < stage->read_count ? &stage->reads[i] : &stage->writes[i - stage->read_count];
}

/* Whether two accesses lie a fixed distance apart, borders aside. */
bool accesses_move_alike(const Access *a, const Access *b);

/* How far the second of two such accesses lies beyond the first, along an axis of their buffer. */
static inline int64_t access_offset_between(const Access *a, const Access *b, int axis)
{
    return b->region.box[axis].lo + b->at[axis].offset - a->region.box[axis].lo - a->at[axis].offset;
}

bool instr_equal(const Instr *a, const Instr *b);

/* The values that an instruction needs: its arguments, or a load's subscripts. Returns how many. */
int instr_inputs(const Stage *stage, const Instr *instr, int inputs[MAX_RANK]);

/* The instructions and stores that take a value. */
int stage_use_count(const Stage *stage, int value);

/* The largest divisor of `most` that is known to divide an integer value; or with an `axis` other than -1,
 * the steps that it takes along that axis. */
int64_t stage_known_factor(const Stage *stage, int value, int axis, int64_t most);

/* In an array by instruction, sets those that an access's subscripts use; and all that those set need in
 * turn. */
void access_mark_values(const Access *access, bool *marks);
void stage_mark_inputs(const Stage *stage, bool *marks);

/* Whether an instruction gives what a loop leaves behind, and that loop's counter. */
static inline bool op_ends_loop(Op op)
{
    return op_folds(op) || op == OP_RESULT;
}

int loop_counter(const Stage *stage, int end);
bool stage_stores_in_loops(const Stage *stage);
/* The counter that moves a subscript by one element in each turn, or -1. *way is 1, or -1 for backwards. */
int subscript_counter(const Stage *stage, const Subscript *at, int *way);
/* Whether the turns of some loop differ from point to point. */
bool stage_has_uneven_loops(const Stage *stage);

/* For each instruction, a bit for each axis of the domain that it changes along. Free it with g_free. */
unsigned *stage_variation(const Stage *stage);
unsigned access_variation(const Access *access, const unsigned *variation);

/* For each instruction, how many reductions in a row lead up to it, itself included. Sets *most to the
 * largest. Free it with g_free. */
int *stage_phases(const Stage *stage, int *most);
/* The same for outermost loops. */
int *stage_loop_phases(const Stage *stage, int *most);

/* Whether a stage's reads of a buffer together reach both ends of one read's box along an axis, so that it
 * may load any element there. */
bool stage_reaches_ends(const Stage *stage, const Access *read, int axis);

bool stage_writes_to(const Stage *stage, const Buffer *buffer);
/* Whether one of its subscripts adds a value of the stage's code. */
bool access_has_computed_index(const Access *access);
/* Whether one of its reads has a computed index. */
bool stage_gathers(const Stage *stage);

/* Whether no write changes along a reduced axis. */
bool stage_stores_only_results(const Stage *stage);

/* The points that go into each result of a reduction. */
int64_t stage_reduced_points(const Stage *stage);

/* Whether any instruction is one of the operations from `first` to `last`. */
bool stage_has(const Stage *stage, Op first, Op last);

/* The last axis before `before` with an extent above 1, or -1. */
int last_long_axis(const Shape *domain, int before);

/* Whether neighbouring axes `outer` and `inner` of a stage can run as one loop. */
bool stage_axes_join(const Stage *stage, int outer, int inner);

/* Whether a border or the code itself looks at the index along an axis. */
bool stage_axis_matters(const Stage *stage, int axis);

/* Whether any read has a border, or the code looks at an index. */
bool stage_has_edges(const Stage *stage);

/* The extents of a region's box, an axis for each of the buffer's. */
Shape box_shape(const Region *region);

/* Whether a value is the index along an axis, plus or minus what does not change along it. `varies` has `bit`
 * set for the instructions that do. */
bool value_shifts_axis(const Stage *stage, const unsigned *varies, int value, int axis, int bit);
