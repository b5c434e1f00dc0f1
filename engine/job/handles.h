/* What stands behind the public handles. */
#pragma once

#include "cldag.h"
#include "lang/expand/document.h"
#include "ranks/ranks.h"
#include "runtime/device.h"
#include "trace/timeline.h"

/* Hands `cause` to the caller, and returns false. A public function reads:
 *     GError *cause = NULL;
 *     return inner(…, &cause) || api_fail(cause, error); */
bool api_fail(GError *cause, cldag_error **error);

/* The same for a function that returns a pointer: returns `result`, and hands over *cause if that is NULL. */
void *api_result(void *result, GError **cause, cldag_error **error);

struct cldag_engine {
    char *choice;
    cl_context context; /* the caller's, or NULL */
    cl_device_id id;
    GMutex lock;        /* over what follows */
    Device *device;     /* NULL until it is needed */
    GPtrArray *devices; /* Device: that one, then any others that were chosen */
    Seat seat;          /* of this process, if a job has joined other ranks before the device was opened */
    GError *refusal;    /* why it could not be opened */
    GHashTable *blocks; /* address -> HostMemory */
};

Device *engine_device(cldag_engine *engine, GError **error);

struct cldag_graph {
    Document *document;
    GArray *declarations; /* cldag_declaration */
};

struct cldag_profile {
    Timeline *timeline;
};
