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

/* Whether no box has elements between its first and last. */
INLINE bool has_only_ends(long from, long to)
{
    return from <= to || from == 2 * to;
}

/* Positions are exact, in units of 1 / (2 * to). */
INLINE Box box_of(long i, long from, long to)
{
    if (from == to)
        return (Box){i, 0, 0.5f, 0.5f};
    long unit = 2 * to, length = 2 * max(from, to);
    long start = clamp((2 * i + 1) * from - length / 2, 0L, from * unit - length), end = start + length;
    long first = start / unit, last = (end - 1) / unit;
    if (first == last)
        return (Box){first, 0, 0.5f, 0.5f};
    return (Box){first, last - first, (REAL)((first + 1) * unit - start) / length,
                 (REAL)(end - last * unit) / length};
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

/* For bytes and shorts there is a quicker way to round than PoCL's conversions: adding 1.5 * 2^23 leaves the
 * whole number in a float's lowest bits. */
#if ROUNDED && OUT_BYTES < 4 && REAL_BYTES == 4
#define MOST ((1 << (8 * OUT_BYTES - ((OUT)-1 < 0))) - 1)
#define WHOLE(n, value) (JOIN(as_int, n)((value) + 0x1.8p23f) - 0x4b400000)
#define RESULT(n, value)                                                                                     \
    CONVERT(JOIN(OUT, n))(clamp(WHOLE(n, value), (JOIN(int, n))~MOST, (JOIN(int, n))MOST))
#elif ROUNDED
#define RESULT(n, value) JOIN(CONVERT(JOIN(OUT, n)), _sat_rte)(value)
#else
#define RESULT(n, value) CONVERT(JOIN(OUT, n))(value)
#endif

INLINE REAL mean_along(global const IN *in, long step, Box box, REAL middle)
{
    REAL sum;
#define ELEMENT(i) (REAL)in[(i) * step]
    MEAN(sum, box, middle, ELEMENT);
    return sum;
}

/* A task is one element of a row, in `band` rows. */
KERNEL resize_points(RESIZE_PARAMETERS)
{
    long length = new_width * inner, bands = ceil_div(new_height, band);
    REAL down = middle_weight(height, new_height), across = middle_weight(width, new_width);
    long step = width * inner;
    bool only_ends = has_only_ends(height, new_height) && has_only_ends(width, new_width);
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
            global const IN *row = from + rows.first * step;
            REAL sum;
#define ROW_MEAN(i) mean_along(row + (i) * step, inner, columns, across)
#define ROW_ENDS(i) (columns.head * row[(i) * step] + columns.tail * row[(i) * step + columns.more * inner])
            if (only_ends) {
                sum = rows.head * ROW_ENDS(0) + rows.tail * ROW_ENDS(rows.more);
            } else {
                MEAN(sum, rows, down, ROW_MEAN);
            }
            to[y * length] = RESULT(, sum);
        }
    }
}

#if CPU

typedef WIDE(REAL) Reals;

#define ROWS 4    /* that share one reading of the boxes */

/* One permute picks a PART of the 16 lanes from a WINDOW of neighbouring elements. */
#if defined __AVX512F__ && REAL_BYTES == 4
#define PART 16
#define WINDOW 32
#define PERMUTE(at, places)                                                                                  \
    __builtin_ia32_vpermi2varps512(SIXTEEN(private, REAL, at), places, SIXTEEN(private, REAL, at + 16))
#elif defined __AVX2__ && REAL_BYTES == 4
#define PART 8
#define WINDOW 8
#define PERMUTE(at, places) __builtin_ia32_permvarsf256(VECTOR_AT(private, float8, at), places)
#else
#define PART 8
#define WINDOW 8
#endif
#define MOST_WINDOWS 4 /* that are quicker to search than reading lane by lane */
#define LINE_STEP (LINE + MOST_WINDOWS * WINDOW + 32)

typedef JOIN(REAL, PART) Part;
typedef JOIN(int, PART) PartPlaces;

/* Places in a line, as offsets from the least of each part. */
typedef struct {
    PartPlaces offsets[16 / PART];
    int bases[16 / PART];
} Places;

/* The boxes of 16 neighbouring outputs. The offsets lie within so many `windows`. */
typedef struct {
    Places first, last;
    int16 more;
    Reals head, tail;
    int windows, most;
} Boxes;

/* Returns the windows that they need. */
INLINE int set_places(Places *places, const int *lanes)
{
    int furthest = 0;
    for (int part = 0; part < 16 / PART; part++, lanes += PART) {
        int base = lanes[0];
        for (int lane = 1; lane < PART; lane++)
            base = min(base, lanes[lane]);
        for (int lane = 0; lane < PART; lane++)
            furthest = max(furthest, lanes[lane] - base);
        places->bases[part] = base;
        places->offsets[part] = VECTOR_AT(private, PartPlaces, lanes) - base;
    }
    return furthest / WINDOW + 1;
}

INLINE void gather_boxes(Boxes *b, global const Box *columns, long x, long end, int inner, long origin)
{
    int first[16], last[16];
    long pixel = quotient(x, inner);
    int channel = x - pixel * inner;
    b->most = 0;
    for (int lane = 0; lane < 16; lane++) {
        Box box = columns[pixel];
        first[lane] = box.first * inner + channel - origin;
        last[lane] = first[lane] + box.more * inner;
        ((int *)&b->more)[lane] = box.more;
        ((REAL *)&b->head)[lane] = box.head;
        ((REAL *)&b->tail)[lane] = box.tail;
        b->most = max(b->most, box.more);
        if (x + lane + 1 < end && ++channel == inner) {
            channel = 0;
            pixel++;
        }
    }
    b->windows = max(set_places(&b->first, first), set_places(&b->last, last));
}

INLINE Part pick_part(const REAL *line, PartPlaces offsets, int windows)
{
    Part v;
#ifdef PERMUTE
    if (windows <= MOST_WINDOWS) {
        v = PERMUTE(line, offsets);
        UNROLLED (int k = 1; k < MOST_WINDOWS; k++)
            if (k < windows)
                v = offsets >= WINDOW * k ? PERMUTE(line + WINDOW * k, offsets) : v;
        return v;
    }
#endif
    UNROLLED (int lane = 0; lane < PART; lane++)
        v[lane] = line[offsets[lane]];
    return v;
}

INLINE Reals pick(const REAL *line, const Places *places, int windows)
{
#define PICKED(part) pick_part(line + places->bases[part], places->offsets[part], windows)
#if PART == 16
    return PICKED(0);
#else
    return (Reals)(PICKED(0), PICKED(1));
#endif
}

/* Stores what there is `room` for of 16 outputs, in each of so many rows. */
INLINE void mean_across(const REAL *lines, const Boxes *b, int windows, int most, int inner, REAL middle,
                        global OUT *out, long step, int rows, int room, long all)
{
    Reals sums[ROWS];
    UNROLLED (int y = 0; y < ROWS; y++)
        sums[y] = b->head * pick(lines + y * LINE_STEP, &b->first, windows) +
                  b->tail * pick(lines + y * LINE_STEP, &b->last, windows);
    for (int i = 1; i < most; i++)
        UNROLLED (int y = 0; y < ROWS; y++)
            sums[y] = CONVERT(WIDE(MASK))(b->more > i)
                          ? sums[y] + middle * pick(lines + y * LINE_STEP + i * inner, &b->first, windows)
                          : sums[y];
    UNROLLED (int y = 0; y < ROWS; y++)
        if (y < rows && room >= 16)
            STREAM(OUT, RESULT(16, sums[y]), out + y * step, all);
        else if (y < rows)
            STORE_SOME(OUT, RESULT(16, sums[y]), out + y * step, room);
}

/* Fills ROWS lines, of which those past the last of `rows` repeat it. Memory is quickest with several streams. */
INLINE void mean_down(global const IN *in, long step, global const Box *boxes, int rows, REAL middle, REAL *lines,
                      int count)
{
    Box box[ROWS];
    global const IN *from[ROWS];
    int x = 0, most = 0;
    UNROLLED (int y = 0; y < ROWS; y++) {
        box[y] = boxes[min(y, rows - 1)];
        from[y] = in + box[y].first * step;
        most = max(most, box[y].more);
    }
#define ROW_AT(i) CONVERT(WIDE(REAL))(SIXTEEN(global, IN, from[y] + (i) * step + x))
    for (; most <= 1 && x + 16 <= count; x += 16)
        UNROLLED (int y = 0; y < ROWS; y++)
            SIXTEEN(private, REAL, lines + y * LINE_STEP + x) = box[y].head * ROW_AT(0) + box[y].tail * ROW_AT(box[y].more);
    for (int y = 0, start = x; y < ROWS; y++) {
        for (x = start; x + 16 <= count; x += 16) {
            Reals sum;
            MEAN(sum, box[y], middle, ROW_AT);
            SIXTEEN(private, REAL, lines + y * LINE_STEP + x) = sum;
        }
        for (; x < count; x++)
            lines[y * LINE_STEP + x] = mean_along(from[y] + x, step, box[y], middle);
    }
}

/* A task is `strip` elements of a row, in `band` rows. The part of the input that they cover fits in LINE. */
KERNEL resize_strips(RESIZE_PARAMETERS)
{
    long length = new_width * inner, bands = ceil_div(new_height, band), strips = ceil_div(length, strip);
    REAL down = middle_weight(height, new_height), across = middle_weight(width, new_width);
    long all = outer * new_height * length;
    global const Box *columns = boxes + new_height;
    Boxes wanted[STRIP / 16];
    REAL lines[ROWS * LINE_STEP] __attribute__((aligned(64)));
    FOR_TASKS (task, outer * bands * strips) {
        long left = task % strips * strip, right = min(left + strip, length), part = task / strips;
        long plane = part / bands, top = part % bands * band;
        Box last = columns[(right - 1) / inner];
        long origin = columns[left / inner].first * inner;
        int covered = (last.first + last.more + 1) * inner - origin, count = right - left;
        for (int x = 0; x < count; x += 16)
            gather_boxes(&wanted[x / 16], columns, left + x, right, inner, origin);
        for (long y = top, end = min(top + band, new_height); y < end; y += ROWS) {
            int rows = min(end - y, (long)ROWS);
            mean_down(in + plane * height * width * inner + origin, width * inner, boxes + y, rows, down, lines,
                      covered);
            global OUT *to = out + (plane * new_height + y) * length + left;
            for (int x = 0; x < count; x += 16) {
                const Boxes *b = &wanted[x / 16];
                /* Enlarging and halving get code without loops or tests. */
                bool simple = b->most <= 1 && rows == ROWS && count - x >= 16;
                if (simple && b->windows == 1)
                    mean_across(lines, b, 1, 1, inner, across, to + x, length, ROWS, 16, all);
                else if (simple && b->windows == 2)
                    mean_across(lines, b, 2, 1, inner, across, to + x, length, ROWS, 16, all);
                else
                    mean_across(lines, b, b->windows, b->most, inner, across, to + x, length, rows, count - x,
                                all);
            }
        }
    }
}

#endif
