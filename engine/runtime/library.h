/* Runs a COMMAND_LIBRARY on CLBlast or VkFFT. Neither is loaded until a routine needs it. */
#pragma once

#include "base/target.h"
#include "ir/builtin.h"

#include <CL/cl.h>

/* A routine made ready for one device: prepared once, enqueued often, by one thread at a time. */
typedef struct Library Library;

/* `queue` is in-order. May compile kernels and allocate scratch memory. Fails if the library is missing. */
Library *library_prepare(const Routine *routine, const Target *target, cl_command_queue queue,
                         GError **error);

/* Runs the routine after `waits` on any in-order queue of the same context and device, without blocking. The
 * buffers may differ from call to call; `out` is none of `in`. Calls run one after another, since they share
 * scratch memory. If `done` is not NULL it receives an event, which the caller releases. */
bool library_enqueue(Library *library, cl_command_queue queue, const cl_mem in[LIBRARY_INPUTS], cl_mem out,
                     cl_uint wait_count, const cl_event *waits, cl_event *done, GError **error);

/* Its commands must have finished. Takes NULL. */
void library_free(Library *library);

/* Releases the programs that CLBlast caches, which keep their context alive. Call it on closing a device. */
void library_drop_caches(void);
