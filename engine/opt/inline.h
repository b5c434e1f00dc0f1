/* Computing stages inside their readers: see pass_inline. */
#pragma once

#include "schedule/group.h"

/* The last stage of a group with all the others inside it. NULL unless only its results are kept, or if it
 * would be too long. */
Stage *group_inline(Arena *arena, const StageGroup *group);
