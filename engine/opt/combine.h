/* Joins stages over one domain into one stage, in which what one wrote and another read never reaches memory.
 *
 *     b = a * a;  c = b + 1                ->   c = a * a + 1
 *     b = a * a;  c = b[y-1] + b[y+1]      ->   v = a * a;  c = shift(v, y, -1) + shift(v, y, 1)
 */
#pragma once

#include "ir/pipeline.h"
#include "schedule/group.h"

/* With `window`, all neighbours become shifts, those in memory too; without, none may be read of the group's
 * own results. Returns NULL and a reason if the stages do not fit together. */
Stage *group_combine(Arena *arena, const StageGroup *group, bool window, const char **objection);

/* An estimate of what a stage's arrays and values take of a kernel's parameters, and whether that much is
 * there. */
int stage_parameter_bytes(const Stage *stage);
bool parameters_fit(const Target *target, int bytes);

/* The parameters of a pointer with its start and strides. */
enum { BUFFER_BYTES = 20 };
