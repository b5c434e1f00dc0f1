/* Launches of the kernels in kernels/, as steps of a node. */
#pragma once

#include "steps.h"

/* Macro names and values in turn. */
#define DEFINES(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *const *joined_defines(Steps *steps, const char *const *first, const char *const *second);
const char *number_word(Steps *steps, int64_t number);

/* kernels/common.cl followed by the files, whose names are separated by spaces: "window convolve".
 * The macros that common.cl needs are defined as well. */
const Program *load_program(Steps *steps, const char *files, const char *const *defines);

/* The work-items in each group: a power of two, which is 1 on a CPU. */
int64_t group_size(const Steps *steps);
/* How many work-groups keep the device busy and evenly loaded. */
int64_t enough_groups(const Steps *steps);

/* Arguments, in the order of the kernel's parameters. A region without a buffer is a null pointer. */
Arg reads(Steps *steps, Region region);
Arg writes(Steps *steps, Region region);
Arg adds_to(Steps *steps, Region region);          /* it starts as zeros */
Arg updates(Steps *steps, Region from, Region to); /* one array that starts as `from` and ends as `to` */
Arg long_arg(Steps *steps, int64_t value);
Arg float_arg(Steps *steps, double value);
Arg local_arg(Steps *steps, Scalar scalar, int64_t count);

#define LINES_ARGS(steps, lines)                                                                             \
    long_arg(steps, (lines).outer), long_arg(steps, (lines).length), long_arg(steps, (lines).inner)

#define ARGS(...) (const Arg[]){__VA_ARGS__}, G_N_ELEMENTS(((const Arg[]){__VA_ARGS__}))

/* A 1-D launch of so many groups. Returns it, for what else the caller has to say of it. */
Kernel *add_launch(Steps *steps, const Program *program, const char *entry, int64_t groups, const Arg *args,
                   size_t count);

/* The groups for a kernel that loops with FOR_TASKS over `tasks` of about `elements` each. */
int64_t groups_for(const Steps *steps, int64_t tasks, int64_t elements);
