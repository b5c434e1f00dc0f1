/* What a file says about its array besides the numbers, and passes on to an output. */
#pragma once

#include "base/shape.h"

enum { LABEL_SIZE = 32 };

/* A sound's rate is an axis "time" with a step of 1 / rate, in "s". */
typedef struct {
    char name[LABEL_SIZE]; /* such as "z", "Y" or "channel"; or "" */
    char unit[LABEL_SIZE]; /* of the step and the position; or "" */
    double step;           /* between neighbouring elements; 0 if unknown */
    double position;       /* of the first element */
    /* Element i is element first + i * stride of the header's axis number `source`. */
    int source;
    int64_t first, stride;
} AxisScale;

/* All zeros is "nothing is known". */
typedef struct {
    int rank; /* 0, or the array's, with a vector's lanes as a last axis */
    AxisScale axes[MAX_RANK];
    int orientation;        /* Exif's number, if the picture is yet to be turned; else 0 */
    bool rate_is_unsure;    /* an input has a sample rate, but it need not be this array's */
    const char *cards;      /* a FITS header, borrowed from the reader; or NULL */
    const char *attributes; /* likewise, a JSON object of the notes in other formats */
    int card_axes;          /* how many axes the cards describe */
} Calibration;

/* Names an axis and gives its step. Texts that are too long, or not UTF-8, are left out. */
void axis_describe(AxisScale *axis, const char *name, double step, const char *unit);

/* The letter that TIFF files have for an axis of that name: one of TZCYXS, or 0. */
char axis_letter(const AxisScale *axis);
/* The axis's step in metres, or 0 if its unit is no length. */
double axis_metres(const AxisScale *axis);
/* The same in seconds. */
double axis_seconds(const AxisScale *axis);

/* Whether an attribute of that name stays behind: it says how an array's values or axes are stored. */
bool attribute_is_local(const char *name);

/* Makes copies of the texts that it borrows, and frees such copies. */
void calibration_keep(Calibration *calibration);
void calibration_release(Calibration *calibration);

bool calibration_is_empty(const Calibration *calibration);
/* For a stack of such arrays, and for one slice of a stack. */
Calibration calibration_with_axis(const Calibration *calibration, int axis);
Calibration calibration_without_axis(const Calibration *calibration, int axis);

/* An input that an output may take its calibration from. */
typedef struct {
    Shape shape; /* with a vector's lanes as a last axis, as is the output's */
    Calibration calibration;
} Calibrated;

/* What passes to an output: everything from `like` if that is not NULL, and otherwise the names and steps of
 * the first input that has them and the output's shape. An image that gains or loses channels keeps its
 * own. */
Calibration calibration_pass(const Shape *output, const Calibrated *inputs, size_t count,
                             const Calibrated *like);
