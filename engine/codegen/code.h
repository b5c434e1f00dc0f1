/* Questions about a map's code that both the planner and the code generator ask. */
#pragma once

#include "graph/map.h"

static inline bool op_reduces(Op op)
{
    return op >= OP_REDUCE_SUM && op <= OP_REDUCE_ARGMAX;
}

static inline bool op_finds_place(Op op)
{
    return op == OP_REDUCE_ARGMIN || op == OP_REDUCE_ARGMAX;
}

/* The reads, then the writes. */
static inline const Access *map_access(const Map *map, int i)
{
    return i < map->read_count ? &map->reads[i] : &map->writes[i - map->read_count];
}

bool instr_equal(const Instr *a, const Instr *b);

/* The values that an instruction needs: its arguments, or a load's subscripts. Returns how many. */
int instr_inputs(const Map *map, const Instr *instr, int inputs[MAX_RANK]);

/* For each instruction, how many reductions in a row lead up to it, itself included. Sets *most to the
 * largest. Free it with g_free. */
int *map_phases(const Map *map, int *most);

/* A rough count of the operations at each point. */
int map_work(const Map *map);

/* The points that go into each result of a reduction. */
int64_t map_reduced_points(const Map *map);

/* Whether any instruction is one of the operations from `first` to `last`. */
bool map_has(const Map *map, Op first, Op last);

/* The last axis before `before` with an extent above 1, or -1. */
int last_long_axis(const Shape *domain, int before);
