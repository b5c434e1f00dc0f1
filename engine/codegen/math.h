/* Math functions for CPUs, of which GPUs take a few. Drivers' own are slow calls, and some of their vector
 * forms are wrong in one lane when another is huge. So a function is either written out in
 * kernels/cpu_math*.cl, or applied lane by lane.
 *
 * In those files each paragraph defines one function, cldag_NAME, for floatN, for doubleN, or for realN,
 * which is both. A program gets only the paragraphs that it needs, once for each type and width. In them:
 *
 *   realN, bitsN, ubitsN   the float type, and the signed and unsigned integers of its size
 *   maskN                  what a comparison of realN gives
 *   PICK(narrow, wide)     a constant for floats, and one for doubles
 *   SELDOM(mask)           whether any lane is set. No lane's result may depend on which way this goes.
 *   driver_NAME(…)         the driver's function, lane by lane
 *
 * and the constants that math.c lists. Each function is as accurate as OpenCL asks. */
#pragma once

#include "base/arena.h"
#include "base/type.h"

typedef struct MathLibrary MathLibrary;

MathLibrary *math_library_new(Arena *arena);
/* What to call in place of the OpenCL built-in `name`, on values of that type and width. */
const char *math_function(MathLibrary *library, const char *name, Scalar type, int lanes);
/* Defines all that math_function has named. It leaves FP_CONTRACT on. */
const char *math_source(const MathLibrary *library);
