/* An array in the host's memory. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/type.h"
#include "io/calibration.h"

/* Dense and row-major. To describe memory of your own, fill in a struct and leave `arena` NULL. */
typedef struct {
    Type type;
    Shape shape;
    void *data;
    Arena *arena; /* owns the array itself, its data, and its record type if that came from a file */
    const Calibration *calibration; /* borrowed, for writing; or NULL */
} Array;

/* The data is not cleared. It comes from pages_new. */
Array *array_new(Type type, const Shape *shape, GError **error);
/* The data stays its owner's. */
Array *array_over(Type type, const Shape *shape, void *data);
void array_free(Array *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Array, array_free)

size_t array_bytes(const Array *array);

/* Whole, aligned pages, at least one, which a CPU device can use in place. Release them with free(). */
void *pages_new(size_t bytes, GError **error);

/* Memory with no such alignment, for passing use. It too fails rather than aborts. Free it with g_free. */
void *scratch_new(size_t bytes, GError **error);

/* The largest block of up to that many elements, and at least one, that lies together at an array's start. */
Shape shape_leading_part(const Shape *shape, int64_t elements);
Shape shape_reversed(const Shape *shape);
/* The shape in a file, where a vector's lanes are a last axis if there is room for one. */
Shape shape_with_lanes(const Shape *shape, Type type);
