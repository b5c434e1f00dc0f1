/* The Euclidean distance transform, an axis at a time. Each pass works along the middle axis of an (outer, length,
 * inner) array, whose elements lie `spacing` apart. It turns squared distances g into the least of
 * g[j] + ((x - j) * spacing)², and the last pass takes the root. */

#if CPU

#ifdef IN

/* The first pass counts the steps to the nearest zero, down the columns and then up. FAR stands for none. */
KERNEL count_steps(global const IN *restrict in, global int *restrict out, long length, long inner)
{
    long left = 16 * share(ceil_div(inner, 16), get_global_id(0), get_global_size(0));
    long right = min(16 * share(ceil_div(inner, 16), get_global_id(0) + 1, get_global_size(0)), inner);
    long ragged = max(left, right / 16 * 16);
    for (long x = left; x < right; x++)
        out[x] = in[x] != 0 ? FAR : 0;
    for (long row = inner; row < length * inner; row += inner) {
        for (long i = row + left; i < row + ragged; i += 16)
            SIXTEEN(global, int, out + i) = convert_int16(SIXTEEN(global, IN, in + i) != (IN)0) &
                                            min(SIXTEEN(global, int, out + i - inner) + 1, FAR);
        for (long i = row + ragged; i < row + right; i++)
            out[i] = in[i] != 0 ? min(out[i - inner] + 1, FAR) : 0;
    }
    for (long row = (length - 2) * inner; row >= 0; row -= inner) {
        for (long i = row + left; i < row + ragged; i += 16)
            SIXTEEN(global, int, out + i) =
                min(SIXTEEN(global, int, out + i), SIXTEEN(global, int, out + i + inner) + 1);
        for (long i = row + ragged; i < row + right; i++)
            out[i] = min(out[i], out[i + inner] + 1);
    }
}

#else

/* The other passes copy one line, or 16 side by side, between margins of infinities. Where every element's answer
 * lies within REACH, which is usual, it is quickest to try all those places with vectors. */

#define LESSER(a, b) ((a) < (b) ? (a) : (b))

INLINE bool any_above(float16 values, float limit)
{
    float8 eight = values.lo > values.hi ? values.lo : values.hi;
    float4 four = eight.lo > eight.hi ? eight.lo : eight.hi;
    long2 above = as_long2(four > limit);
    return above.x | above.y;
}

/* Fails as soon as that is not enough. Neighbours along a line are `stride` apart. */
INLINE bool search_near(global const float *g, global float *found, long length, int stride, float weight)
{
    for (long i = 0; i < length * stride; i += 16) {
        float16 best = LANES(int) < (int)min(length * stride - i, 16L) ? SIXTEEN(global, float, g + i) : 0;
        for (int near = 1; near < length && any_above(best, near * near * weight); near += 4) {
            if (near > REACH)
                return false;
            UNROLLED (int k = near; k < near + 4; k++) {
                float16 before = SIXTEEN(global, float, g + i - k * stride);
                float16 after = SIXTEEN(global, float, g + i + k * stride);
                float16 other = LESSER(before, after) + k * k * weight;
                best = LESSER(other, best);
            }
        }
        SIXTEEN(global, float, found + i) = best;
    }
    return true;
}

/* Felzenszwalb and Huttenlocher's lower envelope of one line's parabolas. Each of the `sites` is the lowest from its
 * start on. */
INLINE void search_envelope(global const float *g, global float *found, int length, int stride, float weight,
                            global int *sites, global WIDEST *starts)
{
    int top = -1;
    for (int x = 0; x < length; x++) {
        WIDEST height = g[(long)x * stride], start = -INFINITY;
        if (height == INFINITY)
            continue;
        for (; top >= 0; top--) {
            WIDEST apart = x - sites[top];
            start = (height - g[(long)sites[top] * stride]) / (2 * weight * apart) + (x - apart / 2);
            if (start > starts[top])
                break;
        }
        sites[++top] = x;
        starts[top] = top ? start : -INFINITY;
    }
    for (int x = length - 1; x >= 0; x--) {
        while (top > 0 && starts[top] > x)
            top--;
        float apart = top < 0 ? 0 : x - sites[top];
        found[(long)x * stride] = top < 0 ? INFINITY : g[(long)sites[top] * stride] + apart * apart * weight;
    }
}

/* The first `count` of 16 squared distances, and then infinities. With FROM_STEPS they are made from counts of
 * steps of `unit`. */
INLINE float16 load_squares(global const int *in, long count, float unit)
{
    int lanes[16];
    if (count >= 16)
        SIXTEEN(private, int, lanes) = SIXTEEN(global, int, in);
    else
        for (int i = 0; i < 16; i++)
            lanes[i] = i < count ? in[i] : FROM_STEPS ? FAR : as_int(INFINITY);
    int16 loaded = SIXTEEN(private, int, lanes);
    float16 length = convert_float16(loaded) * unit;
    return !FROM_STEPS ? as_float16(loaded) : loaded < FAR ? length * length : INFINITY;
}

INLINE void store_found(float16 squares, global float *out, long count, long all)
{
    float16 value = ROOT ? sqrt(squares) : squares;
    if (count >= 16)
        STREAM(float, value, out, all);
    else
        STORE_SOME(float, value, out, count);
}

/* Each work-item has `room` floats in `copies` and in `results`, and `length` sites and starts. */
KERNEL search_lines(global const int *restrict in, global float *restrict out, long outer, long length, long inner,
                    float spacing, float unit, global float *restrict copies, global float *restrict results,
                    long room, global int *restrict sites, global WIDEST *restrict starts)
{
    int stride = inner == 1 ? 1 : 16;
    long id = get_global_id(0), strips = ceil_div(inner, 16), packs = ceil_div(length * stride, 16);
    global float *g = copies + id * room + 16 * REACH, *found = results + id * room;
    for (long i = 0; i < REACH * stride; i++)
        g[-1 - i] = g[16 * packs + i] = INFINITY;
    FOR_TASKS (task, outer * strips) {
        long column = task % strips * 16, at = task / strips * length * inner + column;
        long apart = inner == 1 ? 16 : inner, lines = min(inner - column, 16L);
        for (long i = 0; i < packs; i++) {
            float16 squares = load_squares(in + at + i * apart, inner == 1 ? length - 16 * i : lines, unit);
            SIXTEEN(global, float, g + 16 * i) = inner == 1 ? squares : LANES(int) < (int)lines ? squares : 0;
        }
        if (!search_near(g, found, length, stride, spacing * spacing))
            for (int line = 0; line < lines; line++)
                search_envelope(g + line, found + line, length, stride, spacing * spacing, sites + id * length,
                                starts + id * length);
        for (long i = 0; i < packs; i++)
            store_found(SIXTEEN(global, float, found + 16 * i), out + at + i * apart,
                        inner == 1 ? length - 16 * i : lines, outer * length * inner);
    }
}

#endif

#else

typedef struct {
    int place;
    float square;
} Found;

/* With FROM_MASK, g is 0 at a zero of the input, and else infinite. */
INLINE void try_place(Found *found, IN value, int j, int x, float spacing)
{
    float apart = (j - x) * spacing, square = apart * apart + (!FROM_MASK ? value : value != 0 ? INFINITY : 0);
    found->place = square < found->square ? j : found->place;
    found->square = fmin(found->square, square);
}

INLINE void try_places(Found *found, global const IN *g, INDEX inner, int from, int to, int x, float spacing)
{
    global const IN *at = g + from * inner;
#pragma unroll 8
    for (int j = from; j <= to; j++, at += inner)
        try_place(found, *at, j, x, spacing);
}

/* `floors` has the least g of each BLOCK places, which rules out most of a long stretch. */
INLINE void try_blocks(Found *found, global const IN *g, global const float *floors, INDEX inner, int from, int to,
                       int x, float spacing)
{
    for (int start = from / BLOCK, end = to / BLOCK + 1; start < end; start += 8) {
        uint hopeful = 0;
        UNROLLED (int i = 0; i < 8; i++) {
            int block = min(start + i, end - 1);
            float apart = (clamp(x, block * BLOCK, block * BLOCK + BLOCK - 1) - x) * spacing;
            hopeful |= (start + i < end && apart * apart + floors[block * inner] < found->square) << i;
        }
        for (; hopeful; hopeful &= hopeful - 1) {
            int first = (start + 31 - clz(hopeful & -hopeful)) * BLOCK;
            try_places(found, g, inner, max(first, from), min(first + BLOCK - 1, to), x, spacing);
        }
    }
}

/* Between `first` and `last`. What has been found bounds how far the best can be. So three likely places come first,
 * and then ever wider windows, whose reads do not wait for each other. Along a line of infinities every answer is 0,
 * which leaves later launches nothing to search. */
INLINE Found search(global const IN *g, global const float *floors, INDEX inner, int first, int last, int x,
                    float spacing)
{
    Found found = {first, INFINITY};
    int likely[] = {clamp(x, first, last), first, last}, furthest = max(x - first, last - x);
    UNROLLED (int i = 0; i < 3; i++)
        try_place(&found, g[likely[i] * inner], likely[i], x, spacing);
    for (int searched = 0; first + 1 < last;) {
        int needed = fmin(native_divide(native_sqrt(found.square), spacing) * 1.001f, furthest * 1.001f);
        if (searched >= needed)
            break;
        searched = min((long)needed, FAN * (searched + 4L));
        int from = max(first + 1, x - searched), to = x + min(last - 1 - x, searched);
        if (floors && to - from > 2 * BLOCK)
            try_blocks(&found, g, floors, inner, from, to, x, spacing);
        else
            try_places(&found, g, inner, from, to, x, spacing);
    }
    return found;
}

/* The best j never falls as x rises. So a first launch finds it for a few places, and each later one for places FAN
 * times as close, looking only between the answers on either side. These places are 2^level apart. Level 0 gives the
 * distances, and the others give the j. A work-item takes `each` places, which is 1 or FAN. INDEX is uint where that
 * can number the array. */
KERNEL search_level(global const IN *restrict in, global const float *restrict floors,
                    global const int *restrict coarse, global int *restrict fine, global float *restrict out,
                    long outer, long length, long all_inner, float spacing, long level, long each)
{
    INDEX inner = ROOT ? 1 : all_inner;
    uint places = ((length - 1) >> level) + 1, coarse_places = (places - 1) / FAN + 1;
    uint runs = each == 1 ? places : coarse_places;
    FOR_TASKS (task, outer * runs * inner) {
        INDEX row = (INDEX)task / inner, column = (INDEX)task - row * inner, line = row / runs;
        uint start = (row - line * runs) * (uint)each, end = min(start + (uint)each, places);
        int first = 0, last = length - 1;
        if (coarse) {
            global const int *beside = coarse + ((line * coarse_places + start / FAN) * inner + column);
            first = *beside;
            last = start / FAN + 1 < coarse_places ? max(beside[inner], first) : last;
        }
        for (uint place = start; place < end; place++) {
            Found found = search(in + (line * (INDEX)length * inner + column),
                                 floors ? floors + (line * (((INDEX)length - 1) / BLOCK + 1) * inner + column) : 0,
                                 inner, first, coarse && place % FAN == 0 ? first : last, place << level, spacing);
            INDEX at = (line * places + place) * inner + column;
            first = found.place;
            if (fine)
                fine[at] = found.place;
            else
                out[at] = ROOT ? sqrt(found.square) : found.square;
        }
    }
}

#endif
