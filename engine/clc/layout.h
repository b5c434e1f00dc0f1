/* From the flat offsets of a kernel to positions along the axes of an array: y * w + x - 1 is (y, x - 1). */
#pragma once

#include "clc/execute.h"

/* One way to see the bytes behind a pointer. */
typedef struct {
    Type type;
    Shape shape;
    Span box[MAX_RANK]; /* the argument's region; less than all only for view="whole" */
} Layout;

/* The region's own type and axes. */
Layout layout_of_arg(const Arg *arg, const Region *region);
/* The same bytes as `type`, with an axis for each of its own and of `strides` that fits in. Strides are in
 * bytes, and end with a 0. */
Layout layout_refine(const Layout *layout, Type type, const int64_t *strides);
Layout layout_flat(const Layout *layout, Type type);
Shape layout_box_shape(const Layout *layout);
bool layout_is_whole(const Layout *layout);

/* Finds the part of an element that a scalar of `type` at this offset always is. */
bool layout_find_part(const Layout *layout, Sym *offset, Scalar type, Part *part);
/* Sets the position along each axis, counted from the box, given `symbols->given`. Fails if that would take
 * a division. */
bool layout_positions(Symbols *symbols, const Layout *layout, Sym *offset, Sym **positions);
/* The offset of the element at those positions. */
Sym *layout_offset(Symbols *symbols, const Layout *layout, Sym *const *positions);

/* Sees a position that was clamped, wrapped or reflected to an axis of that extent as a plainer one and a
 * border. `indices` are the variables of the stage, and end with NULL. BORDER_NONE if it is none of those. */
Border position_border(Symbols *symbols, Sym **position, int64_t extent, Sym *const *indices);
