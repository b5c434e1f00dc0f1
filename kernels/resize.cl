/* Resizes the two middle axes of an (outer, height, width, inner) array of IN to OUT, computing in REAL.
 *
 * An output element is the mean of the input over a box that is as long as the step between outputs, but at
 * least 1, with each input element constant over its own length of 1. That interpolates linearly when
 * enlarging and averages when shrinking. */

/* The input elements under a box along one axis: `head` and `tail` weigh the first and the last, and those
 * between them weigh `middle`. No weight is 0, so a NaN goes no further than it must. */
typedef struct {
    long first;
    int more;
    REAL head, tail;
} __attribute__((aligned(32))) Box;

INLINE REAL middle_weight(long from, long to)
{
    return (REAL)to / from;
}

/* Positions are exact, in units of 1 / (2 * to). */
INLINE Box box_of(long i, long from, long to)
{
    long unit = 2 * to, length = 2 * max(from, to);
    long start = clamp((2 * i + 1) * from - length / 2, 0L, from * unit - length), end = start + length;
    long first = start / unit, last = (end - 1) / unit;
    if (first == last)
        return (Box){first, 0, 0.5f, 0.5f};
    return (Box){first, last - first, (REAL)((first + 1) * unit - start) / length, (REAL)(end - last * unit) / length};
}

/* The boxes of the rows, then of the columns. */
KERNEL find_boxes(global Box *boxes, long height, long width, long new_height, long new_width)
{
    FOR_TASKS (i, new_height + new_width)
        boxes[i] = i < new_height ? box_of(i, height, new_height) : box_of(i - new_height, width, new_width);
}

#define RESIZE_PARAMETERS                                                                                    \
    global const IN *restrict in, global const Box *restrict boxes, global OUT *restrict out, long outer,    \
        long height, long width, long inner, long new_height, long new_width, long strip, long band

/* Sets `sum` to the weighted mean over a box of at(0), at(1), … */
#define MEAN(sum, box, middle, at)                                                                           \
    sum = 0;                                                                                                 \
    for (int sum##_i = 1; sum##_i < (box).more; sum##_i++)                                                   \
        sum += at(sum##_i);                                                                                  \
    sum = sum * (middle) + ((box).head * at(0) + (box).tail * at((box).more))

#if ROUNDED
#define RESULT(T, value) JOIN(CONVERT(T), _sat_rte)(value)
#else
#define RESULT(T, value) (value)
#endif

INLINE REAL mean_along(global const IN *in, long step, Box box, REAL middle)
{
    REAL sum;
#define ELEMENT(i) (REAL) in[(i) * step]
    MEAN(sum, box, middle, ELEMENT);
    return sum;
}

/* A task is one element of a row, in `band` rows. */
KERNEL resize_points(RESIZE_PARAMETERS)
{
    long length = new_width * inner, bands = ceil_div(new_height, band);
    REAL down = middle_weight(height, new_height), across = middle_weight(width, new_width);
    FOR_TASKS (task, outer * bands * length) {
        long part = quotient(task, length), x = task - part * length, plane = quotient(part, bands);
        long top = (part - plane * bands) * band, pixel = quotient(x, inner);
        Box columns = boxes[new_height + pixel];
        global const IN *from = in + (plane * height * width + columns.first - pixel) * inner + x;
        global OUT *to = out + (plane * new_height + top) * length + x;
        int count = min(band, new_height - top);
#pragma unroll 4
        for (int y = 0; y < count; y++) {
            Box rows = boxes[top + y];
            REAL sum;
#define ROW_MEAN(i) mean_along(from + (rows.first + (i)) * (width * inner), inner, columns, across)
            MEAN(sum, rows, down, ROW_MEAN);
            to[y * length] = RESULT(OUT, sum);
        }
    }
}

#if CPU

typedef WIDE(REAL) Reals;

/* Up to this many packs of a line are searched with permutes, which beats reading lane by lane. */
#define MOST_PACKS 4

/* The boxes of 16 neighbouring outputs, which lie within `packs` packs from `base`. */
typedef struct {
    int16 first, more;
    Reals head, tail;
    int base, packs, most;
} Boxes;

INLINE Boxes gather_boxes(global const Box *columns, long x, long end, int inner, long origin)
{
    int first[16], more[16];
    REAL head[16], tail[16];
    long pixel = x / inner, base = columns[pixel].first * inner;
    int channel = x - pixel * inner, last = 0, most = 0;
    for (int lane = 0; lane < 16; lane++) {
        Box box = columns[pixel];
        first[lane] = box.first * inner + channel - base;
        more[lane] = box.more;
        head[lane] = box.head;
        tail[lane] = box.tail;
        last = max(last, first[lane] + box.more * inner);
        most = max(most, box.more);
        if (x + lane + 1 < end && ++channel == inner) {
            channel = 0;
            pixel++;
        }
    }
    return (Boxes){vload16(0, first), vload16(0, more), vload16(0, head), vload16(0, tail), base - origin,
                   last / 16 + 1, most};
}

#define EACH_LANE(f) f(s0), f(s1), f(s2), f(s3), f(s4), f(s5), f(s6), f(s7), f(s8), f(s9), f(sa), f(sb), f(sc), f(sd), f(se), f(sf)

INLINE Reals permute(Reals v, int16 lanes)
{
#if defined __AVX512F__ && REAL_BYTES == 4
    return __builtin_ia32_permvarsf512(v, lanes);
#else
    return shuffle(v, CONVERT(WIDE(MASK))(lanes));
#endif
}

INLINE Reals pick(const REAL *line, int16 places, int packs)
{
#define FROM_LINE(lane) line[places.lane]
    if (packs > MOST_PACKS)
        return (Reals)(EACH_LANE(FROM_LINE));
    Reals v = permute(vload16(0, line), places);
    for (int k = 1; k < packs; k++)
        v = select(v, permute(vload16(k, line), places), CONVERT(WIDE(MASK))(places >= 16 * k));
    return v;
}

INLINE Reals mean_across(const REAL *line, const Boxes *b, int inner, REAL middle)
{
    line += b->base;
    Reals sum = 0;
    for (int i = 1; i < b->most; i++)
        sum = select(sum, sum + pick(line, b->first + i * inner, b->packs), CONVERT(WIDE(MASK))(i < b->more));
    return sum * middle +
           (b->head * pick(line, b->first, b->packs) + b->tail * pick(line, b->first + b->more * inner, b->packs));
}

INLINE void mean_down(global const IN *in, long step, Box rows, REAL middle, REAL *line, int count)
{
    int x = 0;
    for (; x + 16 <= count; x += 16) {
        Reals sum;
#define PACK_AT(i) CONVERT(WIDE(REAL))(vload16(0, in + (i) * step + x))
        MEAN(sum, rows, middle, PACK_AT);
        vstore16(sum, 0, line + x);
    }
    for (; x < count; x++)
        line[x] = mean_along(in + x, step, rows, middle);
}

/* A task is `strip` elements of a row, in `band` rows. The part of the input that they cover fits in LINE. */
KERNEL resize_strips(RESIZE_PARAMETERS)
{
    long length = new_width * inner, bands = ceil_div(new_height, band), strips = ceil_div(length, strip);
    REAL down = middle_weight(height, new_height), across = middle_weight(width, new_width);
    global const Box *columns = boxes + new_height;
    Boxes wanted[STRIP / 16];
    REAL line[2 * LINE] __attribute__((aligned(64)));
    FOR_TASKS (task, outer * bands * strips) {
        long left = task % strips * strip, right = min(left + strip, length), part = task / strips;
        long plane = part / bands, top = part % bands * band;
        Box last = columns[(right - 1) / inner];
        long origin = columns[left / inner].first * inner;
        int covered = (last.first + last.more + 1) * inner - origin, count = right - left;
        for (int x = 0; x < count; x += 16)
            wanted[x / 16] = gather_boxes(columns, left + x, right, inner, origin);
        for (long y = top; y < min(top + band, new_height); y++) {
            Box rows = boxes[y];
            mean_down(in + (plane * height + rows.first) * width * inner + origin, width * inner, rows, down, line,
                      covered);
            global OUT *to = out + (plane * new_height + y) * length + left;
            for (int x = 0; x < count; x += 16) {
                Reals sum = mean_across(line, &wanted[x / 16], inner, across);
                STORE_SOME(OUT, RESULT(WIDE(OUT), sum), to + x, count - x);
            }
        }
    }
}

#endif
