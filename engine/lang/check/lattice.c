#include "lang/check/lattice.h"

#include "ir/function.h"

#include <string.h>

const int64_t *access_steps(Arena *arena, const Node *node, const Region *region)
{
    G_STATIC_ASSERT(offsetof(Access, region) == 0);
    int64_t *steps = NULL;
    for (int axis = 0; node->kind == NODE_MAP && axis < region->buffer->shape.rank; axis++) {
        const Subscript *at = &((const Access *)region)->at[axis];
        if (at->axis < 0 || at->value >= 0 || at->border != BORDER_NONE || ABS(at->scale) < 2)
            continue;
        steps = steps ? steps : ARENA_NEW(arena, int64_t, MAX_RANK);
        steps[axis] = ABS(at->scale);
    }
    return steps;
}

static int64_t step_of(Lattice lattice, int axis)
{
    return lattice.steps ? MAX(lattice.steps[axis], 1) : 1;
}

int64_t lattice_count(int rank, Lattice lattice)
{
    return lattice_common(rank, lattice, lattice, NULL);
}

/* The greatest common divisor of a and b. Sets *factor to an x such that a * x is that divisor, modulo b. */
static int64_t common_divisor(int64_t a, int64_t b, int64_t *factor)
{
    int64_t x = 1, next_x = 0;
    while (b != 0) {
        int64_t quotient = a / b, rest = a % b, later_x = x - quotient * next_x;
        a = b;
        b = rest;
        x = next_x;
        next_x = later_x;
    }
    *factor = x;
    return a;
}

/* Two progressions meet in another, by the Chinese remainder theorem. */
static int64_t common_along(Span a, int64_t a_step, Span b, int64_t b_step, Span *first)
{
    int64_t factor, divisor = common_divisor(a_step, b_step, &factor);
    if ((b.lo - a.lo) % divisor != 0)
        return 0;
    Wide period = (Wide)(a_step / divisor) * b_step, lo = MAX(a.lo, b.lo), hi = MIN(a.hi, b.hi);
    Wide some = a.lo + (Wide)((b.lo - a.lo) / divisor) * factor % (b_step / divisor) * a_step;
    Wide start = lo + ((some - lo) % period + period) % period;
    if (start >= hi)
        return 0;
    *first = (Span){(int64_t)start, (int64_t)(period == 1 ? hi : start + 1)};
    return (int64_t)((hi - 1 - start) / period + 1);
}

int64_t lattice_common(int rank, Lattice a, Lattice b, Span *first)
{
    int64_t count = 1;
    Span unwanted;
    for (int axis = 0; axis < rank && count > 0; axis++)
        count *= common_along(a.box[axis], step_of(a, axis), b.box[axis], step_of(b, axis),
                              first ? &first[axis] : &unwanted);
    return count;
}

GArray *boxes_new(int rank, const Span *box)
{
    GArray *boxes = g_array_set_size(g_array_new(FALSE, TRUE, MAX_RANK * sizeof(Span)), 1);
    memcpy(boxes->data, box, (size_t)rank * sizeof *box);
    return boxes;
}

const Span *boxes_at(const GArray *boxes, guint index)
{
    return (const Span *)boxes->data + (size_t)index * MAX_RANK;
}

void boxes_subtract(GArray *boxes, int rank, const Span *hole)
{
    for (guint i = boxes->len; i-- > 0;) {
        Span rest[MAX_RANK], common[MAX_RANK];
        memcpy(rest, boxes_at(boxes, i), sizeof rest);
        if (!box_intersect(rank, rest, hole, common))
            continue;
        g_array_remove_index_fast(boxes, i);
        for (int axis = 0; axis < rank; axis++) {
            const Span sides[] = {{rest[axis].lo, common[axis].lo}, {common[axis].hi, rest[axis].hi}};
            for (int side = 0; side < 2; side++) {
                rest[axis] = sides[side];
                if (rest[axis].lo < rest[axis].hi)
                    g_array_append_vals(boxes, rest, 1);
            }
            rest[axis] = common[axis];
        }
    }
}
