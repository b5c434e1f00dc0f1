/* Makes stages that compute what a launch of a kernel would. */
#pragma once

#include "clc/execute.h"
#include "clc/views.h"

/* Adds to `scope` the tasks that stand for the kernel of `task`, or objects. Then what it added is rubbish,
 * as are the views that it made. */
Objection translate_launch(Views *views, const Task *task, Execution *execution, Scope *scope);
