/* One file, seen with the type, colour and rank that a graph declares. read.h adds patterns to this. */
#pragma once

#include "io/convert.h"
#include "io/format.h"

typedef struct {
    Origin *origin;
    Type type;
    Shape shape;
    int from_channels, to_channels; /* zeros when the colour stays */
    Conversion *conversion;         /* NULL when the type stays */
} Fitted;

/* fitted_close must follow, even after a failure. */
bool fitted_open(Fitted *fitted, const char *path, const Declared *declared, GError **error);
void fitted_close(Fitted *fitted);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fitted, fitted_close)

enum { WHOLE_ARRAY = -1 };

/* Reads a span of one axis, or with WHOLE_ARRAY as the axis, everything. */
bool fitted_read(Fitted *fitted, int axis, Span span, void *into, GError **error);
