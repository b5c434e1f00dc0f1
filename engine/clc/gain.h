/* Whether stages would beat an ordinary launch. A stage computes every branch at every point, where a
 * work-item takes only its own; against that it is vectorised, and fused with its neighbours. */
#pragma once

#include "base/target.h"
#include "clc/execute.h"

bool stages_would_gain(Execution *execution, const Target *target);
