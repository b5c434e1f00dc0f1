/* One file, seen with the slice of its name and the type, colour and rank that a graph declares. read.h adds
 * patterns to this. */
#pragma once

#include "io/convert.h"
#include "io/format.h"

typedef struct {
    Origin *origin;
    Selection selection; /* of the stored elements, before they are converted */
    Type type;
    Shape shape;
    Calibration calibration;
    int from_channels, to_channels; /* zeros when the colour stays */
    Conversion *conversion;         /* NULL when the type stays */
    int shared_axes;                /* with the selection; any others hold channels or lanes */
} Fitted;

/* fitted_close must follow, even after a failure. */
bool fitted_open(Fitted *fitted, const char *path, const Declared *declared, GError **error);
void fitted_close(Fitted *fitted);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fitted, fitted_close)

/* Whether the last axis of the selection is an image's colour. */
bool fitted_ends_in_colour(const Fitted *fitted);
Shape fitted_chunk(const Fitted *fitted);

/* Reads the given indices of each axis as a dense array. Thread-safe. */
bool fitted_read(const Fitted *fitted, const Indices *box, void *into, GError **error);
