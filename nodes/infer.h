/* Checks of attributes, and NumPy's rules for types and axes. */
#pragma once

#include "ir/lowering.h"
#include "lang/expr/recipe.h"

/* Fails at the node, with its element's name before the message. */
bool node_fail(const Builtin *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The elements that an attribute takes besides real scalars. */
typedef enum { TAKES_SCALARS = 0, TAKES_VECTORS = 1, TAKES_COMPLEX = 2 } Takes;

bool check_elements(const Builtin *node, int attribute, unsigned takes, GError **error);

/* Checks that an attribute lists distinct axes of an array of `rank`, counted from either end. */
bool check_axes(const Builtin *node, int attribute, int rank, GError **error);
/* The same for an attribute that must be one axis. */
bool check_axis(const Builtin *node, int attribute, int rank, GError **error);
/* Checks that no integer of an attribute is below `least`. */
bool check_lengths(const Builtin *node, int attribute, int64_t least, GError **error);
/* Checks that an array has room for `more` axes, which lowering adds. */
bool check_rank(const Builtin *node, int rank, int more, GError **error);

/* Checks that the shape of one region is the start of another's. */
bool check_leading(const Builtin *node, int attribute, int longer, GError **error);
/* Checks that an initial state, if one is given, has the shape and the lanes of the final one. */
bool check_state(const Builtin *node, int attribute, const Result *state, GError **error);

/* Of a checked attribute: the i-th axis, and a mask of all its axes, or of every axis if it is absent. */
int axis_at(const AttributeValue *axes, int i, int rank);
unsigned axis_mask(const AttributeValue *axes, int rank);

/* The same lanes or parts, of another scalar. */
Type type_with(Type type, Scalar scalar);
/* How many scalars fill an element, with the gap in a vector of three. */
int type_slots(Type type);
/* long for integers, unless they are ulong or ulong is declared; else the type itself. */
Type sum_type(Type in, Type declared);
/* For integers the declared floating type if there is one, else `fallback`; otherwise `in` itself. */
Scalar float_scalar(Scalar in, Type declared, Scalar fallback);
/* The scalar to compute in: half is only for storage. */
Scalar working_scalar(Scalar scalar);

/* What `min` starts from, which is the type's greatest value or infinity; or else what `max` does. */
Number far_extreme(Scalar scalar, bool of_min);

/* The shape of the axes in `mask`; the others get a length of 1 if `keep`, or are left out. */
Shape part_of_shape(const Region *region, unsigned mask, bool keep);

/* The position of the element that comes `place`-th in an array of that shape. */
void unravel(const Shape *shape, int64_t place, int64_t *position);

/* An array seen as three axes around one of its own. */
typedef struct {
    int64_t outer, length, inner;
} Lines;

Lines lines_along(const Shape *shape, int axis);

/* Starts a division whose domain is the shape of an attribute's region. */
void divide_like(const Builtin *node, int attribute, Division *division, double work);
/* Has the axes of an attribute's region follow the first axes of the domain. */
void follow_domain(const Builtin *node, int attribute, Division *division);
