/* How a region becomes an OpenCL image. */
#pragma once

#include "ir/options.h"

/* Describes the image for one of a kernel's image arguments, or says why the region cannot be
 * one. */
bool image_describe(const Target *target, const Kernel *kernel, const Arg *arg, ImageForm *image,
                    GError **error);
