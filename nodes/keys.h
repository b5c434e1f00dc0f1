/* Keys: integers whose order is that in which values are sorted. */
#pragma once

#include "steps.h"

/* The integer type whose order stands for that of `scalar`. */
Scalar key_scalar(Scalar scalar);

/* The key of a value, and the value of a key, in a map. Every NaN has the greatest key. */
const char *key_text(Steps *steps, const char *value, Scalar scalar);
const char *unkeyed_text(Steps *steps, const char *key, Scalar scalar);

/* kernels/keys.cl for elements of that type, and `file`. */
const Program *key_program(Steps *steps, const char *file, Scalar scalar, const char *const *more);
