/* The small map of a buffer that several nodes write. */
#pragma once

#include "ir/region.h"
#include "render/diagram.h"

typedef struct {
    const Span *box;
    const char *name;
} WrittenPart;

/* WrittenPart i has colour i. The map shows the first two axes along which the shares differ; along any other
 * it is a cut through `focus`, or through the start if that is NULL. With a focus, gaps are drawn as
 * faults. */
const WriterMap *writer_map_new(Arena *arena, const Shape *shape, const GArray *shares, const Span *focus);
