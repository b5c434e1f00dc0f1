/* The work of one point of a stage, as scalar OpenCL C for a kernel that is written elsewhere. */
#pragma once

#include "base/target.h"
#include "ir/stage.h"

/* Statements that define vN for each instruction N that is stored. `supplied` has an expression for every
 * load, index and uniform. The stage must have no reductions, loops or shifts. */
const char *point_statements(Arena *arena, const Target *target, const Stage *stage,
                             const char *const *supplied);
