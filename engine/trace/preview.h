/* A small likeness of an array for the report: a picture, a plot or its first values, with its range. */
#pragma once

#include "io/read.h"

enum { PREVIEW_SIDE = 400, THUMBNAIL_SIDE = 128, MOST_SERIES = 4 };

typedef struct {
    char *form; /* "float (300, 400)" */
    char *part; /* the subscript that is shown, such as "[12, :, :]"; NULL if that is all of it */

    /* Of the finite values, or magnitudes. `least` is above `most` if there are none. */
    double least, most;
    int64_t nans, infinities;
    bool is_sampled; /* those four are only of the part that is shown */

    /* One of three is set. */
    char *text;
    GBytes *png;         /* NaNs are magenta */
    GArray *series;      /* double: for each point and each of `channels`, the least and the greatest value */
    int channels;        /* of the picture or the plot */
    double black, white; /* the values at the ends of the picture's scale */
} Preview;

/* A picture has at most `side` pixels each way, and a plot that many points. */
Preview *preview_new(const Array *array, int side);
/* Reads only the part that is shown. Returns NULL if that fails. */
Preview *preview_read(Reader *reader, int side);
void preview_free(Preview *preview);
