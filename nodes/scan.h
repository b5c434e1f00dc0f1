/* Running sums as a step of another node. */
#pragma once

#include "infer.h"
#include "steps.h"

/* Sums `in`, seen as scalars in `lines`, into `out`. Neither is half. */
void add_scan(Steps *steps, Region out, Region in, Lines lines);
