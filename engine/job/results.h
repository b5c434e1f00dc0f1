/* The outputs of one run of a job, kept to compare another run with. */
#pragma once

#include "job/job.h"

/* Copies of the outputs of the job's last run, as Array, in the order of its links. */
GPtrArray *results_copy(const cldag_job *job, GError **error);

/* The first element at which the job's last run is not the same as an earlier one. */
typedef struct {
    const Buffer *output;
    bool reshaped; /* the type or shape differs, and the rest is not set */
    int64_t element;
    Scalar scalar;
    Number earlier, now;
} Difference;

/* Floats may differ by `tolerance` times the output's largest magnitude; 0 stands for what suits the type.
 * Their last bits decide how they round, so one integer in a thousand may be off by one. */
bool results_differ(const cldag_job *job, const GPtrArray *earlier, double tolerance, Difference *difference);

/* The element's index on each axis of the output, as a box of one element. */
void difference_place(const Difference *difference, Span box[MAX_RANK]);

/* "o[2, 3] is 5 instead of 4". Free it with g_free. */
char *difference_text(const Difference *difference);
