/* Boxes of an array whose plain bytes lie in a file or in memory. A box by itself is a dense array too. */
#pragma once

#include "base/shape.h"
#include "io/file.h"

typedef struct {
    File file;
    int64_t start;
    Shape shape;
    size_t element_size;
} DenseFile;

/* Both are thread-safe. */
bool dense_read_box(const DenseFile *array, const Span *box, void *into, GError **error);
bool dense_write_box(const DenseFile *array, const Span *box, const void *from, GError **error);

/* Copies `box` between two pieces of one array, each of which holds a box that contains it. */
void dense_copy_box(int rank, size_t element_size, const Span *box, const void *from, const Span *from_box,
                    void *to, const Span *to_box);
