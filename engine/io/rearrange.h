/* Rearranging an array's elements without changing their type. */
#pragma once

#include "base/shape.h"
#include "base/type.h"

/* Changes pixels of 1 to 4 channels (grey, grey and alpha, RGB, RGBA) to 1, 3 or 4. Grey is BT.601 luma, and
 * a new alpha is opaque: the type's largest integer, or 1. */
void rearrange_colour(Scalar scalar, const void *from, int from_channels, void *to, int to_channels,
                      size_t count);

/* Copies an array of two or more axes, of which the first varies fastest, into row-major order. */
void rearrange_order(const Shape *shape, size_t element_size, const void *from, void *to);

/* Copies `count` pieces of `size` bytes, which lie the given steps apart. */
void rearrange_strided(const void *from, size_t from_step, void *to, size_t to_step, size_t size,
                       size_t count);
