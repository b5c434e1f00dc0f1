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

#define COPY_EACH(size)                                                                                      \
    for (int64_t i = 0; i < count; i++)                                                                      \
    memcpy(to + i * to_step, from + i * from_step, size)

/* The constant sizes turn each copy into one move. */
static void copy_row(const char *from, int64_t from_step, char *to, int64_t to_step, size_t size,
                     int64_t count)
{
    switch (size) {
    case 1: COPY_EACH(1); break;
    case 2: COPY_EACH(2); break;
    case 3: COPY_EACH(3); break;
    case 4: COPY_EACH(4); break;
    case 8: COPY_EACH(8); break;
    default: COPY_EACH(size);
    }
}

void rearrange_strided(const void *from, size_t from_step, void *to, size_t to_step, size_t size,
                       size_t count)
{
    copy_row(from, (int64_t)from_step, to, (int64_t)to_step, size, (int64_t)count);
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

typedef struct {
    int64_t count, from, to;
} Loop;

/* The loops are innermost first. Two axes that change places are copied in strips that stay in the cache. */
static void copy_loops(const Loop *loops, int depth, size_t size, const char *from, char *to)
{
    enum { STRIP = 32 };
    const Loop *outer = &loops[depth - 1], *inner = loops;
    if (depth > 2) {
        for (int64_t i = 0; i < outer->count; i++)
            copy_loops(loops, depth - 1, size, from + i * outer->from, to + i * outer->to);
        return;
    }
    if (inner->count <= 4) {
        inner = outer;
        outer = loops;
    }
    int64_t strip = ABS(outer->from) < ABS(inner->from) && outer->count > 4 ? STRIP : inner->count;
    for (int64_t first = 0; first < inner->count; first += strip)
        for (int64_t i = 0; i < outer->count; i++)
            copy_row(from + first * inner->from + i * outer->from, inner->from,
                     to + first * inner->to + i * outer->to, inner->to, size,
                     MIN(strip, inner->count - first));
}

static void move_loop(Loop *loops, int from, int to)
{
    Loop moved = loops[from];
    memmove(loops + to + 1, loops + to, (size_t)(from - to) * sizeof *loops);
    loops[to] = moved;
}

void rearrange_block(const Shape *shape, size_t size, const void *from, const int64_t *from_strides, void *to,
                     const int64_t *to_strides)
{
    Loop loops[MAX_RANK];
    int depth = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        Loop loop = {shape->dims[axis], from_strides[axis], to_strides[axis]};
        if (depth == 0 && loop.from == (int64_t)size && loop.to == (int64_t)size)
            size *= (size_t)loop.count;
        else if (loop.count != 1)
            loops[depth++] = loop;
    }
    /* The innermost loop is the one that writes neighbours. The next is the one that reads them. */
    int writes = 0;
    for (int i = 1; i < depth; i++)
        writes = ABS(loops[i].to) < ABS(loops[writes].to) ? i : writes;
    if (writes > 0)
        move_loop(loops, writes, 0);
    while (depth < 2)
        loops[depth++] = (Loop){1};
    copy_loops(loops, depth, size, from, to);
}

#define SWAP_ALL(T, swap)                                                                                    \
    for (size_t i = 0; i < count; i++) {                                                                     \
        T value;                                                                                             \
        memcpy(&value, (char *)data + i * sizeof value, sizeof value);                                       \
        value = swap(value);                                                                                 \
        memcpy((char *)data + i * sizeof value, &value, sizeof value);                                       \
    }

void swap_bytes(void *data, size_t size, size_t count)
{
    if (size == 2)
        SWAP_ALL(uint16_t, __builtin_bswap16)
    else if (size == 4)
        SWAP_ALL(uint32_t, __builtin_bswap32)
    else if (size == 8)
        SWAP_ALL(uint64_t, __builtin_bswap64)
}

void fill_elements(void *into, const void *value, size_t size, size_t count)
{
    enum { RUN = 1024 };
    rearrange_strided(value, 0, into, size, size, MIN(count, RUN));
    for (size_t done = RUN; done < count; done += RUN)
        memcpy((char *)into + done * size, into, MIN(RUN, count - done) * size);
}
