/* Writing out some steps of a loop whose body is all stages. */
#pragma once

#include "ir/pipeline.h"
#include "schedule/group.h"

/* The body once for each step. What moves, and what the last step hands on, is kept. With a pipeline, all
 * else gets new buffers there; without, it gets buffers that no pipeline knows, for a group that is to be one
 * kernel.
 */
StageGroup stretch_write_out(Arena *arena, Stretch stretch, Pipeline *pipeline);
