/* Whether stages would beat an ordinary launch. A stage computes every branch at every point, where a
 * work-item takes only its own; against that it is vectorised, and fused with its neighbours. */
#pragma once

#include "base/target.h"
#include "clc/execute.h"

/* NULL if they would, or else a clause that says why not. */
const char *why_stages_lose(Execution *execution, const Target *target);
