/* llvmpipe counts the turns of all of a work-item's loops. Past a limit it leaves every loop after one turn,
 * and reports nothing. On such a device each kernel is therefore launched through a wrapper that ends with a
 * loop of two turns. If that loop takes only one, the wrapper reports its command, and the run fails. */
#pragma once

#include "plan/plan.h"
#include "runtime/compiler.h"

/* Builds the source again with a wrapper for each kernel of `built`. */
cl_program loop_limit_build(const Device *device, const Program *program, const Source *source,
                            cl_program built, Where user, GError **error);

/* Where the wrappers of one instance report. */
typedef struct LoopLimit LoopLimit;

LoopLimit *loop_limit_new(const Device *device, GError **error);
void loop_limit_free(LoopLimit *limit);

/* The wrapper of a command's kernel. It takes the kernel's arguments. */
cl_kernel loop_limit_kernel(LoopLimit *limit, cl_program built, const Command *command, GError **error);

/* Fails if a loop was cut short since the last call. No kernel may be in flight. */
bool loop_limit_check(LoopLimit *limit, cl_command_queue queue, GError **error);
