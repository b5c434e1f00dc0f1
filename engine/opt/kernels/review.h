/* Whether a kernel gains from being a stage depends on what it fuses with, which is known only after the
 * passes. */
#pragma once

#include "ir/pipeline.h"

/* From each Node whose launch would do as well as its stages have turned out, to the reason; NULL if there is
 * none. The table lives in the pipeline's arena, and suits PlanOptions.as_written. */
GHashTable *review_kernels(Pipeline *pipeline);
