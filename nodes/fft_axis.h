/* The complex Fourier transform along one axis, of any length, in the form that suits the plan. */
#pragma once

#include "steps.h"

/* `out` and `in` have one shape and type. If `spent`, nothing else reads `in`. */
void add_fft_axis(Steps *steps, Region out, Region in, int axis, bool inverse, bool spent);
