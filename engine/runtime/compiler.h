/* The driver's compiler, with its complaints placed at the lines of the user's files. */
#pragma once

#include "runtime/device.h"
#include "runtime/source.h"

/* Builds the source, followed by `appendix`. Errors that name no line are placed at `user`. */
cl_program compiler_build(const Device *device, const Program *program, const Source *source,
                          const char *appendix, Where user, GError **error);

/* What compiler_load takes. */
GBytes *compiler_binary(const Device *device, cl_program built, GError **error);

/* Sets *built to NULL if the driver does not accept the binary, which is no failure. */
bool compiler_load(const Device *device, const Program *program, GBytes *binary, cl_program *built,
                   GError **error);
