/* Computing stages inside their readers: see pass_inline. */
#pragma once

#include "schedule/group.h"

bool stage_can_inline(const Stage *producer, const Stage *reader);
/* The reader, computing what it took from the producer. */
Stage *stage_inline(Arena *arena, const Stage *producer, const Stage *reader);

/* The last stage of a group with all the others inside it. NULL unless only its results are kept, or if it
 * would be too long. */
Stage *group_inline(Arena *arena, const StageGroup *group);
