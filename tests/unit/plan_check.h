/* A second opinion on plans, by the OpenCL specification. It shares no code with the planner, works out for
 * itself what each command touches, and compares every pair of commands. */
#pragma once

#include "plan/plan.h"

/* The first fault of the plan, or NULL. Free it with g_free. A plan is sound if:
 *
 * - commands whose memory objects overlap are ordered unless both only read, in every step of every loop.
 * That covers two writers of one cl_mem, and a parent in use while its sub-buffer is written;
 * - no command writes one memory object and uses another that overlaps it;
 * - sub-buffers are aligned and inside their storage, and nothing writes a const or an input that is not
 * given up;
 * - no wait follows from the command's other waits;
 * - every element that is read, and every element of an output, was written before, and not overwritten by
 * another buffer since. This follows each element through the steps, so it is left out for plans above 4
 * MiB. */
char *plan_check(const Plan *plan);
