/* Planning without a device. */
#pragma once

#include "plan/plan.h"

Target target_of(bool cpu, size_t alignment, bool out_of_order);

/* Plans a document whose sizes are all fixed and whose kernels all have one signature. The plan owns its
 * graph. Shows the error and returns NULL on failure. */
Plan *plan_text(const char *text, const Signature *signature, const Target *target,
                const PlanOptions *options);
