#include "tiling/pass.h"

bool pass_finds_stored(const Pass *pass, const Buffer *buffer)
{
    void *position;
    if (!flow_last_writer(pass->all->flow, buffer))
        return true;
    return g_hash_table_lookup_extended(pass->all->ready, buffer, NULL, &position) &&
           GPOINTER_TO_INT(position) < pass->position;
}

GPtrArray *pass_results(const Pass *pass)
{
    GPtrArray *results = g_ptr_array_new();
    for (guint i = 0; i < pass->roots->len; i++) {
        const Root *root = pass_root(pass, i);
        if (root->buffer && !g_ptr_array_find(results, root->buffer, NULL))
            g_ptr_array_add(results, (void *)root->buffer);
        for (guint j = 0; root->unit && j < root->unit->writes->len; j++)
            g_ptr_array_add(results, (void *)g_array_index(root->unit->writes, Piece, j).buffer);
    }
    return results;
}

static int64_t count_along(const Shape *space, const Shape *lengths, int axis)
{
    return ceil_div(space->dims[axis], lengths->dims[axis]);
}

int64_t grid_count(const Shape *space, const Shape *lengths)
{
    int64_t count = 1;
    for (int axis = 0; axis < space->rank; axis++)
        count *= count_along(space, lengths, axis);
    return count;
}

/* The axes, from the one along which the numbers of boxes run first. */
static void order_axes(int rank, int first, int *axes)
{
    if (first >= 0)
        *axes++ = first;
    for (int axis = rank - 1; axis >= 0; axis--)
        if (axis != first)
            *axes++ = axis;
}

void grid_box(const Shape *space, const Shape *lengths, int64_t number, int first, Span *box)
{
    int axes[MAX_RANK] = {0};
    order_axes(space->rank, first, axes);
    for (int i = 0; i < space->rank; number /= count_along(space, lengths, axes[i++])) {
        int axis = axes[i];
        int64_t lo = number % count_along(space, lengths, axis) * lengths->dims[axis];
        box[axis] = (Span){lo, MIN(lo + lengths->dims[axis], space->dims[axis])};
    }
}

int64_t pass_tile_count(const Pass *pass)
{
    return grid_count(&pass->space, &pass->lengths);
}

double pass_whole_tiles(const Pass *pass)
{
    return (double)shape_count(&pass->space) / (double)shape_count(&pass->lengths);
}

int pass_ordered_axis(const Pass *pass)
{
    const Unit *unit = pass_root(pass, 0)->unit;
    if (!unit || !unit->division.ordered ||
        (unit->node->kind == NODE_LOOP && unit->node->loop->carry_count == 0))
        return -1;
    int axis = g_bit_nth_lsf(unit->division.ordered, -1);
    return count_along(&pass->space, &pass->lengths, axis) > 1 ? axis : -1;
}

void pass_tile_box(const Pass *pass, int64_t number, Span *box)
{
    grid_box(&pass->space, &pass->lengths, number, pass_ordered_axis(pass), box);
}

int64_t pass_middle_tile(const Pass *pass)
{
    int axes[MAX_RANK] = {0};
    order_axes(pass->space.rank, pass_ordered_axis(pass), axes);
    int64_t number = 0;
    for (int i = pass->space.rank - 1; i >= 0; i--) {
        int64_t count = count_along(&pass->space, &pass->lengths, axes[i]);
        number = number * count + (count - 1) / 2;
    }
    return number;
}

int pass_kinds_of_tile(const Pass *pass)
{
    int kinds = 1;
    for (int axis = 0; axis < pass->space.rank; axis++)
        kinds *= (int)MIN(count_along(&pass->space, &pass->lengths, axis), 3);
    return kinds;
}

/* Sets `places` to the tiles of one kind along each axis: the first, the last, or those between. */
static void find_kind(const Pass *pass, int kind, Span *places)
{
    for (int axis = pass->space.rank - 1; axis >= 0; axis--) {
        int64_t count = count_along(&pass->space, &pass->lengths, axis);
        int kinds = (int)MIN(count, 3), own = kind % kinds;
        places[axis] = own == 0           ? (Span){0, 1}
                       : own == kinds - 1 ? (Span){count - 1, count}
                                          : (Span){1, count - 1};
        kind /= kinds;
    }
}

void pass_box_of_kind(const Pass *pass, int kind, Span *box)
{
    find_kind(pass, kind, box);
    for (int axis = 0; axis < pass->space.rank; axis++) {
        int64_t lo = box[axis].lo * pass->lengths.dims[axis];
        box[axis] = (Span){lo, MIN(lo + pass->lengths.dims[axis], pass->space.dims[axis])};
    }
}

int64_t pass_tile_at_turn(const Pass *pass, int64_t turn)
{
    int rank = pass->space.rank;
    if (pass_ordered_axis(pass) >= 0)
        return turn;
    Span places[MAX_RANK];
    for (int kind = 0; find_kind(pass, kind, places), turn >= box_count(rank, places); kind++)
        turn -= box_count(rank, places);
    int64_t number = 0, stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= count_along(&pass->space, &pass->lengths, axis--)) {
        number += (places[axis].lo + turn % (places[axis].hi - places[axis].lo)) * stride;
        turn /= places[axis].hi - places[axis].lo;
    }
    return number;
}
