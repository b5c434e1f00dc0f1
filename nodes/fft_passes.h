/* Fourier transforms along one axis, as launches of the kernels in kernels/fft*.cl.
 *
 * A launch is a pass over the whole array: it transforms lines that are short enough for a CPU's cache or a
 * GPU's local memory. A longer axis takes a pass for each factor of its length, as the stages of Stockham's
 * algorithm do: a pass multiplies its lines by long twiddles, transforms them, and stores them interleaved.
 */
#pragma once

#include "steps.h"

/* One axis of a dense complex array that is seen as (outer, length, inner). */
typedef struct {
    int64_t outer, length, inner;
    bool inverse;
} FftAxis;

/* The largest prime factor of a length that passes can transform. */
int64_t fft_largest_prime(const Steps *steps);

/* Transforms `in` into `out`, which has as many elements. If `spent`, nothing else reads `in`. */
void add_fft_passes(Steps *steps, Region out, Region in, FftAxis axis, bool spent);

/* Whether add_real_fft_pass takes `rows` rows of `reals` numbers. */
bool fft_has_real_pass(const Steps *steps, Scalar scalar, int64_t rows, int64_t reals);
/* From rows of reals to their spectra, or back. */
void add_real_fft_pass(Steps *steps, Region out, Region in, int64_t rows, int64_t reals, bool inverse);

/* 1 for 1. */
int64_t largest_prime_factor(int64_t number);
