/* Questions about a stage's code that both the planner and the code generator ask. */
#pragma once

#include "ir/stage.h"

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

static inline bool op_finds_place(Op op)
{
    return op == OP_REDUCE_ARGMIN || op == OP_REDUCE_ARGMAX;
}

/* The reads, then the writes. */
static inline const Access *stage_access(const Stage *stage, int i)
{
    return i < stage->read_count ? &stage->reads[i] : &stage->writes[i - stage->read_count];
}

bool instr_equal(const Instr *a, const Instr *b);

/* The values that an instruction needs: its arguments, or a load's subscripts. Returns how many. */
int instr_inputs(const Stage *stage, const Instr *instr, int inputs[MAX_RANK]);

/* For each instruction, how many reductions in a row lead up to it, itself included. Sets *most to the
 * largest. Free it with g_free. */
int *stage_phases(const Stage *stage, int *most);

/* A rough count of the operations at each point. */
int stage_work(const Stage *stage);

/* The points that go into each result of a reduction. */
int64_t stage_reduced_points(const Stage *stage);

/* Whether any instruction is one of the operations from `first` to `last`. */
bool stage_has(const Stage *stage, Op first, Op last);

/* The last axis before `before` with an extent above 1, or -1. */
int last_long_axis(const Shape *domain, int before);

/* Whether neighbouring axes `outer` and `inner` of a stage can run as one loop. */
bool stage_axes_join(const Stage *stage, int outer, int inner);

/* Whether any read has a border, or the code looks at an index. */
bool stage_has_edges(const Stage *stage);
