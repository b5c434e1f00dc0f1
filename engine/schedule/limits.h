/* Sizes and thresholds that the optimiser, the scheduler and the code generator all go by. */
#pragma once

#include <stddef.h>

enum {
    /* PoCL slows each launch on a buffer in proportion to its sub-buffers. */
    MOST_SUB_BUFFERS = 128,
    /* A launch of fewer work-items leaves room on the device for others. */
    NARROW_LAUNCH = 1 << 16,
    /* Longer kernels compile slowly and gain nothing more. */
    MOST_INSTRUCTIONS = 1200,
    /* A longer sum in one variable would lose digits. */
    LONGEST_FOLD = 1 << 16,
    /* So would a CPU's longer reduction along rows, and any across them, unless it is split into parts. */
    LONGEST_ALONG = 1 << 18,
    LONGEST_ACROSS = 1 << 12,
    /* Like tasks become one launch when there are more of them than queues to run them on. */
    FEWEST_MERGED = 33,
    /* A last axis up to this long is a pixel's channels, not a row. */
    SHORT_AXIS = 4,
    /* The length of many rows up to this long is written into the source, so they cost little to start. */
    FIXED_ROW = 128,
    /* The bytes that a cache moves at a time. */
    CACHE_LINE = 64,
    /* The scalars that a GPU moves in one instruction. */
    LONGEST_RUN = 4,
    /* Of the widest vector of OpenCL C. */
    OPENCL_LANES = 16,
    /* The most stores, a word apart, that are put in order together, unless a vector has more lanes. */
    LONGEST_SET = 9,
    /* The columns that a CPU's work-item reduces together. */
    CPU_STRIP = 2048,
    /* The work-items that a GPU runs in step, and those of a usual work-group. */
    WARP = 32,
    GPU_GROUP = 256,
    /* The least side of a tile that is transposed, and the most local memory for it. */
    TURNED_SIDE = 32,
    TURNED_BYTES = 20 << 10,
    /* The columns that a GPU's work-item takes in a sliding window. */
    WINDOW_LANES = 4,
    /* Shorter rows are not worth a sliding window. */
    NARROWEST_STENCIL = 16,
    /* The farthest that one read of a sliding window reaches along a row: less than a vector. */
    LONGEST_OFFSET = 15,
    WIDEST_HALO = 32,
};

/* What private copies of one buffer may take in all. */
#define PRIVATE_VIEW_BYTES ((size_t)1 << 28)
