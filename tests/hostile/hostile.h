/* An OpenCL driver that is as unhelpful as the specification allows. It is preloaded over a real one, and set
 * up by variables HOSTILE_NAME in the environment, all numbers:
 *
 *   SEED       of the order in which commands run; they run as late as they may, and new buffers hold garbage
 *   GPU        pass for a GPU with its own memory and this many compute units
 *   ALIGN      bytes of sub-buffer alignment
 *   MEMORY     bytes of memory, of which one buffer may take a quarter
 *   CACHE      bytes of cache
 *   IN_ORDER   have no out-of-order queues
 *   NO_DOUBLE  have no doubles
 *   GROUP      refuse to launch work-groups larger than this, and say so for each kernel
 *   UNDERSTATE give this as each kernel's largest work-group, but launch larger ones
 *   UNUSABLE   list first a GPU that is 1: not available, 2: without a compiler, or 3: of OpenCL 1.1
 *   FAIL       fail this call, counted from 1; retains and releases do not count
 *
 * When the process ends, the file named by HOSTILE_REPORT gets {"calls": …, "failed": "cl…", "leaked": …}. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
#include <CL/cl.h>
#pragma GCC visibility pop

/* The real driver's function. */
#define REAL(function) ((__typeof__(&(function)))hostile_symbol(#function))
void *hostile_symbol(const char *name);

/* 0 if it is not set. */
size_t hostile_setting(const char *variable);

/* Counts a call, and says whether it is the one to fail. */
bool hostile_fails(const char *function);

/* These begin a function that returns its status, and one that returns an object. */
#define MAY_FAIL()                                                                                           \
    if (hostile_fails(__func__))                                                                             \
    return CL_OUT_OF_RESOURCES
#define MAY_FAIL_CREATING(status)                                                                            \
    if (hostile_fails(__func__))                                                                             \
    return hostile_refuse(CL_OUT_OF_RESOURCES, status)

/* Sets *status if there is one, and returns NULL. */
void *hostile_refuse(cl_int code, cl_int *status);

/* Counts a reference that the program now holds, unless `object` is NULL, and returns `object`. */
void *hostile_hand_out(void *object);

/* Ends the process, for what another driver would punish with a hang or a crash. */
G_NORETURN void hostile_abort(const char *format, ...) G_GNUC_PRINTF(1, 2);
