/* Rearranging an array's elements without changing their type. */
#pragma once

#include "base/shape.h"
#include "base/type.h"

/* Changes pixels of 1 to 4 channels (grey, grey and alpha, RGB, RGBA) to 1, 3 or 4. Grey is BT.601 luma, and
 * a new alpha is opaque: the type's largest integer, or 1. */
void rearrange_colour(Scalar scalar, const void *from, int from_channels, void *to, int to_channels,
                      size_t count);

/* Copies a block of elements from one layout to another. The strides are in bytes, and may be negative. */
void rearrange_block(const Shape *shape, size_t size, const void *from, const int64_t *from_strides, void *to,
                     const int64_t *to_strides);

/* Copies `count` pieces of `size` bytes, which lie the given steps apart. */
void rearrange_strided(const void *from, size_t from_step, void *to, size_t to_step, size_t size,
                       size_t count);

/* Reverses the bytes of each of `count` scalars. */
void swap_bytes(void *data, size_t size, size_t count);

/* Sets `count` elements to one value. */
void fill_elements(void *into, const void *value, size_t size, size_t count);
