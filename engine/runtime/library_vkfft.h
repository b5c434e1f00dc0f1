/* A complex transform along one axis, on VkFFT. Its header is slow to compile, so only library_vkfft.c
 * includes it, and that file depends on nothing else of the engine. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    cl_context context;
    cl_device_id device;
    uint64_t outer, length, inner; /* the array's shape; the middle axis is transformed, and is not 1 long */
    bool inverse, is_double, in_place, cpu;
} VkfftOptions;

typedef struct Vkfft Vkfft;

/* These two return 0, or VkFFT's error code. */
int vkfft_new(const VkfftOptions *options, Vkfft **made);
int vkfft_enqueue(Vkfft *fft, cl_command_queue queue, cl_mem in, cl_mem out);
void vkfft_free(Vkfft *fft);
