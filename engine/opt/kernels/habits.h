/* What a user's kernel can notice of the way it is launched, as far as its tokens tell. */
#pragma once

#include "ir/pipeline.h"

typedef struct {
    int dimensions; /* the highest that it names in a work-item function, plus one; 3 if that cannot be told
                     */
    bool knows_only_id; /* it asks for nothing but get_global_id, and its work-items share nothing */
} Habits;

Habits entry_habits(Pipeline *pipeline, const Entry *entry);

/* OpenCL leaves it open what a kernel's local variables mean when another kernel calls it. NVIDIA counts 1
 * for none. */
static inline bool entry_has_local_variables(const Entry *entry)
{
    return entry->signature->local_bytes > 1;
}
