/* Sizes and thresholds that both the planner and the code generator go by. */
#pragma once

#include <stddef.h>

enum {
    /* PoCL slows each launch on a buffer in proportion to its sub-buffers. */
    MOST_SUB_BUFFERS = 128,
    /* A launch of fewer work-items leaves room on the device for others. */
    NARROW_LAUNCH = 1 << 16,
    /* Longer kernels compile slowly and gain nothing more. */
    MOST_INSTRUCTIONS = 1200,
    /* Like tasks become one launch when there are more of them than queues to run them on. */
    FEWEST_MERGED = 33,
    /* A last axis up to this long is a pixel's channels, not a row. */
    SHORT_AXIS = 4,
    /* The columns that a CPU's work-item reduces together. */
    CPU_STRIP = 2048,
    /* The columns that a GPU's work-item takes in a stencil. */
    WINDOW_LANES = 4,
    /* Shorter rows are not worth walking as a stencil. */
    NARROWEST_STENCIL = 16,
    /* The farthest that one read of a fused stencil reaches along a row: less than a vector. */
    LONGEST_OFFSET = 15,
    WIDEST_HALO = 32,
};

/* What private copies of one buffer may take in all. */
#define PRIVATE_VIEW_BYTES ((size_t)1 << 28)
