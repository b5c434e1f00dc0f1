/* Plans that fit what the driver's compiler makes of their kernels. On some GPUs a kernel that needs many
 * registers can only run in work-groups smaller than the device's, and only compiling it shows that. */
#pragma once

#include "plan/plan.h"
#include "runtime/device.h"

/* As plan_new, for a plan that is going to run. On a GPU it compiles the plan's programs, and plans again
 * with a lower Target.group_size until the driver accepts every work-group whose size cldag chose. */
Plan *plan_fitted(Device *device, const Graph *graph, const PlanOptions *options, GError **error);
