/* A plain description of a device. The runtime probes it; planning and code generation see nothing else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    /* A few threads with wide vectors, as opposed to a GPU's many. Code for it may use Clang's extensions. */
    bool cpu;
    bool shares_memory; /* kernels work on host memory where it lies */
    bool out_of_order;  /* has out-of-order queues */
    bool one_queue;     /* a plan must not use several */
    int most_turns;     /* of all loops of a work-item together; 0 if there is no limit */
    int compute_units;
    int vector_bytes;     /* of a native vector register */
    int vector_registers; /* of a CPU's thread; on a GPU, the scalar ones that a work-item can count on */
    size_t l1_bytes,
        l2_bytes;     /* data caches of one compute unit; `cache_bytes` is the last, which all share */
    size_t alignment; /* of a sub-buffer's origin, in bytes */

    size_t group_size, group_dims[3]; /* most work-items in a work-group, and along each of its axes */
    size_t global_bytes, allocation_bytes, local_bytes, constant_bytes, cache_bytes, parameter_bytes;
    size_t image2d_dims[2], image3d_dims[3];

    bool has_double, has_half, has_long, has_images; /* has_half is arithmetic; storage always works */
    bool has_fma;                                    /* fma() is one instruction */
    bool has_double_mma;                             /* PTX's mma.m16n8k4, on NVIDIA's tensor cores */
    bool has_ptx;                                    /* inline PTX, with min.NaN and max.NaN */
    bool exact_divide;                               /* takes -cl-fp32-correctly-rounded-divide-sqrt */
} Target;
