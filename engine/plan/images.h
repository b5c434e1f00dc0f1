/* How a region becomes an OpenCL image. */
#pragma once

#include "plan/plan.h"

/* The axes of an image, without its channels. */
int image_rank(ImageKind kind);

/* Fills in the `image` of a storage for one of a kernel's image arguments, or says why the region cannot be
 * one. */
bool image_describe(const Target *target, const Kernel *kernel, const Arg *arg, Storage *storage,
                    GError **error);
