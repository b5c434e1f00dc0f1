/* Runs each of the user's kernels symbolically. A certain fault is refused. A launch that is understood, and
 * would gain, becomes stages; any other is spared the clearing that it does not need. */
#pragma once

#include "ir/pipeline.h"

/* As pass_understand. If it `insists`, every launch that is understood becomes stages, which can be cut. */
bool understand_kernels(Pipeline *pipeline, bool insists, GError **error);
