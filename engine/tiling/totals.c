#include "tiling/totals.h"

#include "io/array.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 1024 };

typedef union {
    double f;
    int64_t i;
    uint64_t u;
} Cell;

struct Totals {
    const Buffer *buffer;
    Combine combine;
    Scalar scalar;
    size_t count; /* of cells: one for each scalar of each element */
    Cell *cells;
};

size_t totals_bytes(const Buffer *buffer)
{
    return buffer_bytes(buffer) / scalar_size(buffer->type.scalar) * sizeof(Cell);
}

static Cell identity(Scalar scalar, Combine combine)
{
    if (combine == COMBINE_SUM || combine == COMBINE_PRODUCT)
        return scalar_is_float(scalar) ? (Cell){.f = combine == COMBINE_PRODUCT}
                                       : (Cell){.i = combine == COMBINE_PRODUCT};
    if (scalar_is_float(scalar))
        return (Cell){.f = combine == COMBINE_MIN ? INFINITY : -INFINITY};
    if (scalar_is_signed(scalar))
        return (Cell){.i = combine == COMBINE_MIN ? INT64_MAX : INT64_MIN};
    return (Cell){.u = combine == COMBINE_MIN ? UINT64_MAX : 0};
}

Totals *totals_new(const Buffer *buffer, Combine combine, GError **error)
{
    Cell *cells = scratch_new(totals_bytes(buffer), error);
    if (!cells)
        return NULL;
    Totals *totals = g_new(Totals, 1);
    *totals = (Totals){buffer, combine, buffer->type.scalar, totals_bytes(buffer) / sizeof(Cell), cells};
    Cell start = identity(totals->scalar, combine);
    for (size_t i = 0; i < totals->count; i++)
        cells[i] = start;
    /* A product of complex numbers starts from 1 + 0j. */
    for (size_t i = 1; buffer->type.kind == TYPE_COMPLEX && i < totals->count; i += 2)
        cells[i].f = 0;
    return totals;
}

void totals_free(Totals *totals)
{
    if (totals)
        g_free(totals->cells);
    g_free(totals);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(statement)                                                                                      \
    for (size_t k = 0; k < count; k++)                                                                       \
    statement
// NOLINTEND(bugprone-macro-parentheses)

static void widen(Scalar scalar, const void *from, Cell *to, size_t count)
{
    if (scalar == SCALAR_FLOAT)
        EACH(to[k].f = ((const float *)from)[k]);
    else if (scalar_size(scalar) == sizeof(Cell))
        memcpy(to, from, count * sizeof(Cell));
    else if (scalar == SCALAR_USHORT)
        EACH(to[k].u = ((const uint16_t *)from)[k]);
    else if (scalar == SCALAR_UCHAR)
        EACH(to[k].u = ((const uint8_t *)from)[k]);
    else
        EACH(to[k].u = number_load(scalar, (const char *)from + k * scalar_size(scalar)).u);
}

static void multiply_complex(Cell *to, const Cell *from, size_t count)
{
    for (size_t k = 0; k < count; k += 2) {
        double real = to[k].f * from[k].f - to[k + 1].f * from[k + 1].f;
        to[k + 1].f = to[k].f * from[k + 1].f + to[k + 1].f * from[k].f;
        to[k].f = real;
    }
}

/* A NaN wins a least and a greatest value, and integers wrap. */
static void combine(const Totals *totals, Cell *to, const Cell *from, size_t count)
{
    bool floats = scalar_is_float(totals->scalar), least = totals->combine == COMBINE_MIN;
    if (totals->combine == COMBINE_SUM && floats)
        EACH(to[k].f += from[k].f);
    else if (totals->combine == COMBINE_SUM)
        EACH(to[k].u += from[k].u);
    else if (totals->combine == COMBINE_PRODUCT && totals->buffer->type.kind == TYPE_COMPLEX)
        multiply_complex(to, from, count);
    else if (totals->combine == COMBINE_PRODUCT && floats)
        EACH(to[k].f *= from[k].f);
    else if (totals->combine == COMBINE_PRODUCT)
        EACH(to[k].u *= from[k].u);
    else if (floats)
        EACH(to[k] =
                 isnan(from[k].f) || (least ? from[k].f < to[k].f : from[k].f > to[k].f) ? from[k] : to[k]);
    else if (scalar_is_signed(totals->scalar))
        EACH(to[k] = (from[k].i < to[k].i) == least ? from[k] : to[k]);
    else
        EACH(to[k] = (from[k].u < to[k].u) == least ? from[k] : to[k]);
}

void totals_add(Totals *totals, const Span *box, const void *piece)
{
    const Shape *shape = &totals->buffer->shape;
    size_t size = scalar_size(totals->scalar), slots = type_size(totals->buffer->type) / size;
    int64_t row = shape->rank ? box[shape->rank - 1].hi - box[shape->rank - 1].lo : 1;
    const char *from = piece;
    for (int64_t first = 0; first < box_count(shape->rank, box); first += row) {
        int64_t place = 0, rest = first, stride = 1;
        for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--]) {
            place += (box[axis].lo + rest % (box[axis].hi - box[axis].lo)) * stride;
            rest /= box[axis].hi - box[axis].lo;
        }
        for (size_t done = 0, count; done < (size_t)row * slots; done += count, from += count * size) {
            Cell block[BLOCK];
            count = MIN((size_t)row * slots - done, BLOCK);
            widen(totals->scalar, from, block, count);
            combine(totals, totals->cells + (size_t)place * slots + done, block, count);
        }
    }
}

static void gather(Totals *totals, const Ranks *ranks)
{
    enum { MESSAGE_CELLS = 1 << 13 };
    g_autofree Cell *all = g_new(Cell, (size_t)ranks->seat.size * MESSAGE_CELLS);
    for (size_t first = 0; first < totals->count; first += MESSAGE_CELLS) {
        size_t count = MIN(totals->count - first, MESSAGE_CELLS);
        ranks_gather(ranks, totals->cells + first, count * sizeof(Cell), all);
        memcpy(totals->cells + first, all, count * sizeof(Cell));
        for (int rank = 1; rank < ranks->seat.size; rank++)
            combine(totals, totals->cells + first, all + (size_t)rank * count, count);
    }
}

const void *totals_finish(Totals *totals, const Ranks *ranks)
{
    if (ranks->seat.size > 1)
        gather(totals, ranks);
    /* No scalar is larger than a cell, so each can take the place of cells that are done. */
    size_t size = scalar_size(totals->scalar);
    for (size_t i = 0; i < totals->count && size < sizeof(Cell); i++) {
        Cell cell = totals->cells[i];
        char *to = (char *)totals->cells + i * size;
        if (scalar_is_float(totals->scalar))
            number_store(number_float(cell.f), totals->scalar, to);
        else
            memcpy(to, (char *)&cell + (G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof cell - size : 0), size);
    }
    return totals->cells;
}
