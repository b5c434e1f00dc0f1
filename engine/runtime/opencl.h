/* OpenCL's error codes as engine errors. */
#pragma once

#include "base/error.h"

#include <CL/cl.h>

/* Records an ERROR_DEVICE that names the OpenCL function and its status, and returns false. */
bool opencl_fail(cl_int status, const char *function, GError **error);

static inline bool opencl_ok(cl_int status, const char *function, GError **error)
{
    return status == CL_SUCCESS || opencl_fail(status, function, error);
}

/* Calls an OpenCL function that returns its status; true on success. */
#define CL_CALL(error, function, ...) opencl_ok(function(__VA_ARGS__), #function, error)

/* Finds the kernel under its own name, or with RENAMED_PREFIX. */
cl_kernel opencl_new_kernel(cl_program program, const char *name, GError **error);

/* PoCL puts this before any kernel or parameter that has the name of a built-in function, such as `step`. */
#define RENAMED_PREFIX "_cl_"
