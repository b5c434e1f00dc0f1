#include "io/rearrange.h"

#include "base/number.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* BT.601, in 65,536ths. */
enum { RED = 19595, GREEN = 38470, BLUE = 7471 };

static void to_luma(Scalar scalar, const unsigned char *from, size_t channels, unsigned char *to,
                    size_t count)
{
    size_t size = scalar_size(scalar);
    for (size_t i = 0; i < count; i++, from += channels * size) {
        if (scalar == SCALAR_UCHAR) {
            to[i] = (unsigned char)((RED * from[0] + GREEN * from[1] + BLUE * from[2] + 32768) >> 16);
        } else {
            double sum = RED * number_as_double(number_load(scalar, from)) +
                         GREEN * number_as_double(number_load(scalar, from + size)) +
                         BLUE * number_as_double(number_load(scalar, from + 2 * size));
            number_store(number_float(sum / 65536), scalar, to + i * size);
        }
    }
}

/* The constant sizes turn each copy into one move. */
static inline void copy_element(void *to, const void *from, size_t size)
{
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, size);
    }
}

void rearrange_strided(const void *from, size_t from_step, void *to, size_t to_step, size_t size,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        copy_element((char *)to + i * to_step, (const char *)from + i * from_step, size);
}

void rearrange_colour(Scalar scalar, const void *from, int from_channels, void *to, int to_channels,
                      size_t count)
{
    if (to_channels == 1 && from_channels >= 3) {
        to_luma(scalar, from, (size_t)from_channels, to, count);
        return;
    }
    size_t size = scalar_size(scalar), from_step = size * (size_t)from_channels;
    uint64_t opaque = 0;
    number_store(number_float(scalar_is_float(scalar) ? 1 : INFINITY), scalar, &opaque);
    for (int channel = 0; channel < to_channels; channel++) {
        bool is_alpha = channel == 3, is_new = is_alpha && from_channels % 2;
        int taken = is_alpha ? from_channels - 1 : from_channels >= 3 ? channel : 0;
        rearrange_strided(is_new ? (const char *)&opaque : (const char *)from + (size_t)taken * size,
                          is_new ? 0 : from_step, (char *)to + (size_t)channel * size,
                          size * (size_t)to_channels, size, count);
    }
}

void rearrange_order(const Shape *shape, size_t element_size, const void *from, void *to)
{
    enum { TILE = 32 };
    if (shape_count(shape) == 0)
        return;
    /* For each index of the axes between them, the first and last axes are transposed in tiles. */
    size_t rows = (size_t)shape->dims[0], columns = (size_t)shape->dims[shape->rank - 1];
    size_t planes = (size_t)shape_count(shape) / rows / columns;
    for (size_t plane = 0; plane < planes; plane++) {
        size_t stored_plane = 0, rest = plane;
        for (int axis = shape->rank - 2; axis > 0; axis--) {
            stored_plane = stored_plane * (size_t)shape->dims[axis] + rest % (size_t)shape->dims[axis];
            rest /= (size_t)shape->dims[axis];
        }
        for (size_t column = 0; column < columns; column += TILE)
            for (size_t row = 0; row < rows; row++)
                rearrange_strided((const char *)from +
                                      ((column * planes + stored_plane) * rows + row) * element_size,
                                  planes * rows * element_size,
                                  (char *)to + ((row * planes + plane) * columns + column) * element_size,
                                  element_size, element_size, MIN((size_t)TILE, columns - column));
    }
}
