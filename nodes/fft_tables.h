/* One pass of a Fourier transform (see fft_passes.h), and the tables that its kernel reads. */
#pragma once

#include "steps.h"

enum { MOST_FACTORS = 64 };

typedef struct {
    int count;
    int64_t at[MOST_FACTORS];
} Factors;

/* As in kernels/fft.cl. */
typedef enum { COMPLEX, FROM_PAIRS, TO_PAIRS, FROM_REALS, TO_REALS } PassKind;

typedef struct {
    PassKind kind;
    Scalar scalar;
    bool inverse;
    int64_t length, lines;
    int64_t done; /* the length of the transforms that earlier passes have made */
    int64_t inner, in_stride, out_stride;
    int64_t points; /* of the transforms that the kernel computes: `length`, or more for a chirped pass */
    Factors radices;
} Pass;

/* For n points: n twiddles, stage after stage; the n roots of unity; and then one of these: the roots that
 * untangle pairs, those that make up long twiddles, or the response to a chirp followed by the chirp. */
Region new_twiddles(Steps *steps, const Pass *pass);

/* A long twiddle is the product of two roots: one for this many low bits of its power, and one for the
 * others. 0 if the pass needs none. */
int long_twiddle_bits(const Pass *pass);

/* The digit-reversed place of each point and of one more, followed by the radices. */
Region new_places(Steps *steps, const Pass *pass);
