/* Fourier transforms along one axis, as launches of the kernels in kernels/fft*.cl.
 *
 * A launch is a pass over the whole array: it transforms lines that are short enough for a CPU's cache or a
 * GPU's local memory. A longer axis takes a pass for each factor of its length, as the stages of Stockham's
 * algorithm do: a pass multiplies its lines by long twiddles, transforms them, and stores them
 * interleaved. */
#pragma once

#include "steps.h"

/* One axis of a dense array that is seen as (outer, length, inner). */
typedef struct {
    int64_t outer, length, inner;
    bool inverse;
} FftAxis;

FftAxis fft_axis_of(const Shape *shape, int axis, bool inverse);

/* False for a long axis whose length has a large prime factor. */
bool fft_has_passes(const Steps *steps, Scalar scalar, FftAxis axis);
/* Transforms `in` into `out`, which has as many elements. If `spent`, nothing else reads `in`. */
void add_fft_passes(Steps *steps, Region out, Region in, FftAxis axis, bool spent);

/* From reals along that axis to the first half of their spectra, or back, where one pass can do it. */
bool fft_has_real_pass(const Steps *steps, Scalar scalar, FftAxis axis);
void add_real_fft_pass(Steps *steps, Region out, Region in, FftAxis axis);

/* The length of the convolution in Bluestein's algorithm: a power of two, or three or five times one. */
int64_t fft_chirp_length(int64_t length);

/* 1 for 1. */
int64_t largest_prime_factor(int64_t number);
