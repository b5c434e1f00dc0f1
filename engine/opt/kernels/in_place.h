/* Stages that store a result over the array that they compute it from, as users' kernels do.
 * pass_keep_in_place is here too. */
#pragma once

#include "ir/pipeline.h"

/* Whether the task is a stage that fills `write`'s buffer, and reads `old` only at the element that it
 * stores. */
bool task_can_overwrite(const Task *task, const Buffer *old, const Access *write);

/* Makes such a stage read the buffer that it writes, which must then start with the contents of `old`. */
void task_overwrite(const Task *task, const Buffer *old, const Buffer *new);

/* Whether it does the work of a kernel that a user wrote to update an array in place. */
bool task_updates_in_place(const Task *task);
