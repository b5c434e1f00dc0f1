/* Changing elements from the type that a file stores to the type that a graph declares, by value. */
#pragma once

#include "base/number.h"
#include "io/file.h"

typedef struct Conversion Conversion;

/* `from` may have lanes, which are then packed. Records match their fields by name. `file` names the
 * errors. */
Conversion *conversion_new(Type from, Type to, const File *file, GError **error);
void conversion_free(Conversion *conversion);

/* The bytes of one element before it is converted. */
size_t conversion_from_size(const Conversion *conversion);
bool conversion_is_copy(const Conversion *conversion);

/* A value that an integer type cannot hold. */
typedef struct {
    size_t element;
    Number value;
    Scalar from, to;
    const char *field; /* or NULL */
} Misfit;

/* Padding becomes zeros. Returns false, and describes the value, at the first misfit. */
bool conversion_run(const Conversion *conversion, const void *from, void *to, size_t count, Misfit *misfit);
