/* Estimates whether a block's commands gain from running side by side.
 *
 * Only commands that leave part of the device idle can gain, and each wait between queues costs an event. So
 * long, narrow, independent kernels are spread over queues, while short or wide ones take turns on one. */
#pragma once

#include "plan/plan.h"

bool overlap_pays(const Target *target, const Block *block);
