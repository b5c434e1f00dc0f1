/* A pass of a Fourier transform on a CPU. A tile holds WIDTH lines, one in each lane, so every butterfly is plain
 * vector arithmetic whatever the axis. Points are loaded in digit-reversed order and transformed in place. */
#define AT(space, type, at) (((space struct __attribute__((packed, may_alias)) { type lanes; } *)(at))->lanes)
#define LANE(vector, lane) ((T *)&(vector))[lane]

/* Rows are turned by quads of 16 bytes, within which shuffles are cheap. */
#define QUAD (16 / (int)sizeof(T))
typedef T Quad __attribute__((ext_vector_type(QUAD)));

/* The lower or upper halves of a's and b's runs of `run` lanes, interleaved. */
INLINE V zip(V a, V b, int run, int upper)
{
    V both;
    UNROLLED (int lane = 0; lane < WIDTH; lane++) {
        int from = lane / run * run + upper * run / 2 + lane % run / 2;
        both[lane] = lane % 2 ? b[from] : a[from];
    }
    return both;
}

INLINE V unzip(V a, V b, int odd)
{
    V some;
    UNROLLED (int lane = 0; lane < WIDTH; lane++)
        some[lane] = 2 * lane < WIDTH ? a[2 * lane + odd] : b[2 * lane + odd - WIDTH];
    return some;
}

/* Transposes the QUAD by QUAD squares that lie side by side in v. */
INLINE void transpose_quads(V *v)
{
    UNROLLED (int size = 1; size < QUAD; size *= 2) {
        V w[QUAD];
        UNROLLED (int i = 0; i < QUAD; i++)
            w[i] = zip(v[i / 2], v[i / 2 + QUAD / 2], QUAD, i % 2);
        UNROLLED (int i = 0; i < QUAD; i++)
            v[i] = w[i];
    }
}

/* The lines of one tile in an array. */
typedef struct {
    global Pair *array;
    long first, stride;
    int count, points;
} Lines;

INLINE global Pair *start_of(const Lines *lines, int lane)
{
    return lines->array + line_start(lines->first + lane, lines->points, lines->stride);
}

INLINE bool are_rows(const Lines *lines)
{
    return lines->count == WIDTH && lines->stride == 1;
}

INLINE bool are_side_by_side(const Lines *lines)
{
    return lines->count == WIDTH && lines->first % lines->stride + WIDTH <= lines->stride;
}

INLINE void prefetch_pairs(global Pair *at, int count)
{
    UNROLLED (int i = 0; i < count; i += 64 / (int)sizeof(Pair))
        PREFETCH(at + i);
}

static void load_tile(Complex *tile, const Lines *lines, global const int *places, T sign)
{
    global Pair *at = start_of(lines, 0);
    long stride = lines->stride;
    int point = 0, points = lines->points;
    if (are_side_by_side(lines)) {
        for (; point < points; point++, at += stride) {
            prefetch_pairs(at + 2 * WIDTH - 1, WIDTH);
            V a = AT(global, V, at), b = AT(global, V, at + WIDTH / 2);
            tile[places[point]] = complex_of(unzip(a, b, 0), unzip(a, b, 1) * sign);
        }
    } else if (are_rows(lines)) {
        for (; point + QUAD / 2 <= points; point += QUAD / 2) {
            prefetch_pairs(at + WIDTH * (points + point), WIDTH * QUAD / 2);
            V v[QUAD];
            UNROLLED (int lane = 0; lane < WIDTH; lane++) {
                Quad quad = AT(global, Quad, at + lane * points + point);
                UNROLLED (int i = 0; i < QUAD; i++)
                    v[lane % QUAD][lane / QUAD * QUAD + i] = quad[i];
            }
            transpose_quads(v);
            UNROLLED (int i = 0; i < QUAD / 2; i++)
                tile[places[point + i]] = complex_of(v[2 * i], v[2 * i + 1] * sign);
        }
    }
    /* Spare lanes repeat the last line, since garbage could hold slow subnormal numbers. */
    _Pragma("nounroll") for (int lane = 0; point < points && lane < WIDTH; lane++) {
        at = start_of(lines, min(lane, lines->count - 1));
        _Pragma("nounroll") for (int p = point; p < points; p++) {
            Pair z = at[p * stride];
            LANE(tile[places[p]].re, lane) = z.x;
            LANE(tile[places[p]].im, lane) = z.y * sign;
        }
    }
}

static void store_tile(const Complex *tile, const Lines *lines, T re, T im)
{
    global Pair *at = start_of(lines, 0);
    long stride = lines->stride;
    int point = 0, points = lines->points;
    if (are_side_by_side(lines)) {
        for (; point < points; point++, at += stride) {
            prefetch_pairs(at + 2 * WIDTH - 1, WIDTH);
            Complex z = scaled(tile[point], re, im);
            AT(global, V, at) = zip(z.re, z.im, WIDTH, 0);
            AT(global, V, at + WIDTH / 2) = zip(z.re, z.im, WIDTH, 1);
        }
    } else if (are_rows(lines)) {
        for (; point + QUAD / 2 <= points; point += QUAD / 2) {
            prefetch_pairs(at + WIDTH * (points + point), WIDTH * QUAD / 2);
            V v[QUAD];
            UNROLLED (int i = 0; i < QUAD / 2; i++) {
                v[2 * i] = tile[point + i].re * re;
                v[2 * i + 1] = tile[point + i].im * im;
            }
            transpose_quads(v);
            UNROLLED (int lane = 0; lane < WIDTH; lane++) {
                Quad quad;
                UNROLLED (int i = 0; i < QUAD; i++)
                    quad[i] = v[lane % QUAD][lane / QUAD * QUAD + i];
                AT(global, Quad, at + lane * points + point) = quad;
            }
        }
    }
    _Pragma("nounroll") for (int lane = 0; point < points && lane < lines->count; lane++) {
        at = start_of(lines, lane);
        _Pragma("nounroll") for (int p = point; p < points; p++)
            at[p * stride] = (Pair)(LANE(tile[p].re, lane) * re, LANE(tile[p].im, lane) * im);
    }
}

/* Multiplies point r of each line by its long twiddle r * k. That is the product of one for the low four bits of
 * r and one for the rest, so few are looked up. */
static void turn_tile(Complex *tile, const Lines *to, long inner, global const Pair *table, int low_bits,
                      global const int *places)
{
    int n = to->points;
    long k[WIDTH];
    _Pragma("nounroll") for (int lane = 0; lane < WIDTH; lane++)
        k[lane] = quotient((to->first + lane) % to->stride, inner);
    Complex factors[17];
    _Pragma("nounroll") for (int r = 0; r < n; r++) {
        _Pragma("nounroll") for (int lane = 0; (r < 16 || r % 16 == 0) && lane < WIDTH; lane++) {
            Pair w = long_twiddle(table, n, low_bits, r * k[lane]);
            LANE(factors[min(r, 16)].re, lane) = w.x;
            LANE(factors[min(r, 16)].im, lane) = w.y;
        }
        tile[places[r]] = times(tile[places[r]], r < 16 ? factors[r] : times(factors[r % 16], factors[16]));
    }
}

/* Joins transforms of `done` points, `radix` at a time. */
#define STAGE(LOOP, radix, BUTTERFLY)                                                                        \
    _Pragma("nounroll") for (Complex *block = tile; block < tile + n; block += done * radix)                 \
        _Pragma("nounroll") for (int k = 0; k < done; k++) {                                                 \
            Complex v[LARGEST_RADIX];                                                                        \
            LOOP (int r = 0; r < radix; r++)                                                                 \
                v[r] = block[k + r * done];                                                                  \
            if (k > 0)                                                                                       \
                LOOP (int r = 1; r < radix; r++)                                                             \
                    v[r] = times(v[r], twiddle(table, done, r, k));                                          \
            BUTTERFLY;                                                                                       \
            LOOP (int r = 0; r < radix; r++)                                                                 \
                block[k + r * done] = v[r];                                                                  \
        }
#define ROLLED _Pragma("nounroll") for
#define CASE(radix)                                                                                          \
    case radix: STAGE(UNROLLED, radix, butterfly(v, radix, table, n)) break

static void transform_tile(Complex *restrict tile, int n, global const int *radices, global const Pair *restrict table)
{
    for (int done = 1; done < n; done *= *radices++) {
        int radix = *radices;
        switch (radix) {
            CASE(2);
            CASE(4);
            CASE(8);
#if ODD_RADICES
            CASE(3);
            CASE(5);
            CASE(7);
        default: STAGE(ROLLED, radix, ODD_BUTTERFLY(ROLLED, v, radix, (table + n), (n / radix)))
#endif
        }
    }
}

/* `places` gives each of n + 1 points its place in the tile, and the radices follow. A pass in place has no `in`. */
KERNEL fft_pass(global Pair *in, global Pair *out, global const Pair *table, long lines, long in_stride,
                long out_stride, long inner, long low_bits, long inverse, global const int *places, long n, long kind)
{
    Complex tile[MOST_POINTS + 1];
    T sign = inverse ? -1 : 1, scale = inverse ? 1 / (T)n : 1;
    FOR_TASKS (task, ceil_div(lines, WIDTH)) {
        int count = min((long)WIDTH, lines - task * WIDTH);
        Lines from = {in ? in : out, task * WIDTH, in_stride, count, n + (kind == TO_REALS)};
        Lines to = {out, task * WIDTH, out_stride, count, n + (kind == FROM_REALS)};
        load_tile(tile, &from, places, sign);
        if (low_bits > 0)
            turn_tile(tile, &to, inner, table, low_bits, places);
        if (kind == TO_REALS) {
            tile[0].im = tile[n].im = 0;
            ROLLED (int k = 0; 2 * k <= n; k++)
                untangle(&tile[places[k]], &tile[places[n - k]], table, n, k);
        }
        transform_tile(tile, n, places + n + 1, table);
        if (kind == FROM_REALS) {
            tile[n] = tile[0];
            ROLLED (int k = 0; 2 * k <= n; k++)
                untangle(&tile[k], &tile[n - k], table, n, k);
        }
        store_tile(tile, &to, scale, scale * sign);
    }
}
