/* A pass of a Fourier transform on a CPU. A tile holds WIDTH lines, one in each lane, so every butterfly is plain
 * vector arithmetic whatever the axis. Points are loaded in digit-reversed order and transformed in place.
 *
 * What is seldom needed is compiled only for ODD_RADICES, for UNPAIRED reals and for CHIRPED passes. */
#define ROLLED _Pragma("nounroll") for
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

/* The lines of one tile in an array. Its elements have `parts` scalars: 2, or 1 if they are real. */
typedef struct {
    global T *array;
    long first, stride;
    int count, points;
} Lines;

INLINE global T *start_of(const Lines *lines, int lane, int parts)
{
    long line = lines->first + lane;
    return lines->array + parts * (line + quotient(line, lines->stride) * lines->stride * (lines->points - 1));
}

INLINE bool are_rows(const Lines *lines)
{
    return lines->count == WIDTH && lines->stride == 1;
}

INLINE bool are_side_by_side(const Lines *lines)
{
    return lines->count == WIDTH && lines->first % lines->stride + WIDTH <= lines->stride;
}

INLINE void prefetch_scalars(global T *at, int count)
{
    UNROLLED (int i = 0; i < count; i += 64 / (int)sizeof(T))
        PREFETCH(at + i);
}

/* Between a tile and an array, in one direction. A load puts each point at its place, and a store takes them in
 * order. Real parts are multiplied by `re` on the way, and imaginary ones by `im`. */
typedef struct {
    bool loads;
    int parts;
    T re, im;
    Complex *tile;
    global const int *places;
} Move;

/* A point's `parts` vectors. */
INLINE void put_point(const Move *move, int point, const V *v)
{
    move->tile[move->places[point]] = complex_of(v[0] * move->re, move->parts == 1 ? (V)(0) : v[1] * move->im);
}

INLINE void take_point(const Move *move, int point, V *v)
{
    UNROLLED (int part = 0; part < move->parts; part++)
        v[part] = part ? move->tile[point].im * move->im : move->tile[point].re * move->re;
}

/* One point of lines that lie side by side. */
INLINE void move_abreast(const Move *move, int point, global T *at)
{
    V v[2];
    if (move->loads) {
        V a = VECTOR_AT(global, V, at), b = VECTOR_AT(global, V, at + (move->parts - 1) * WIDTH);
        UNROLLED (int part = 0; part < move->parts; part++)
            v[part] = move->parts == 1 ? a : unzip(a, b, part);
        put_point(move, point, v);
        return;
    }
    take_point(move, point, v);
    UNROLLED (int part = 0; part < move->parts; part++)
        VECTOR_AT(global, V, at + part * WIDTH) = move->parts == 1 ? v[0] : zip(v[0], v[1], WIDTH, part);
}

/* A quad of each of WIDTH rows, which lie `pitch` apart. */
INLINE void move_quads(const Move *move, int point, global T *at, int pitch)
{
    V v[QUAD];
    UNROLLED (int i = 0; !move->loads && i < QUAD; i += move->parts)
        take_point(move, point + i / move->parts, v + i);
    if (!move->loads)
        transpose_quads(v);
    UNROLLED (int lane = 0; lane < WIDTH; lane++) {
        Quad quad = move->loads ? VECTOR_AT(global, Quad, at + lane * pitch) : (Quad)(0);
        UNROLLED (int i = 0; i < QUAD; i++) {
            if (move->loads)
                v[lane % QUAD][lane / QUAD * QUAD + i] = quad[i];
            else
                quad[i] = v[lane % QUAD][lane / QUAD * QUAD + i];
        }
        if (!move->loads)
            VECTOR_AT(global, Quad, at + lane * pitch) = quad;
    }
    if (move->loads)
        transpose_quads(v);
    UNROLLED (int i = 0; move->loads && i < QUAD; i += move->parts)
        put_point(move, point + i / move->parts, v + i);
}

INLINE void move_element(const Move *move, int point, int lane, global T *at)
{
    Complex *z = move->tile + (move->loads ? move->places[point] : point);
    if (move->loads) {
        LANE(z->re, lane) = at[0] * move->re;
        LANE(z->im, lane) = move->parts == 1 ? 0 : at[1] * move->im;
        return;
    }
    at[0] = LANE(z->re, lane) * move->re;
    if (move->parts == 2)
        at[1] = LANE(z->im, lane) * move->im;
}

/* It also asks for the same part of the next tile. */
INLINE void move_tile(Move move, const Lines *lines)
{
    int parts = move.parts, point = 0, points = lines->points;
    global T *at = start_of(lines, 0, parts);
    long stride = parts * lines->stride;
    if (are_side_by_side(lines)) {
        ROLLED (; point < points; point++, at += stride) {
            prefetch_scalars(at + 2 * parts * WIDTH - 1, parts * WIDTH);
            move_abreast(&move, point, at);
        }
    } else if (are_rows(lines)) {
        ROLLED (; point + QUAD / parts <= points; point += QUAD / parts) {
            prefetch_scalars(at + parts * WIDTH * (points + point), WIDTH * QUAD);
            move_quads(&move, point, at + parts * point, parts * points);
        }
    }
    /* A load's spare lanes repeat the last line, since garbage could hold slow subnormal numbers. */
    ROLLED (int lane = 0; point < points && lane < (move.loads ? WIDTH : lines->count); lane++) {
        at = start_of(lines, min(lane, lines->count - 1), parts);
        ROLLED (int p = point; p < points; p++)
            move_element(&move, p, lane, at + p * stride);
    }
}

/* Multiplies point r of each line by its long twiddle r * k. That is the product of one for the low four bits of
 * r and one for the rest, so few are looked up. */
static void turn_tile(Complex *tile, const Lines *to, long inner, global const Pair *table, int low_bits,
                      global const int *places)
{
    int n = to->points;
    long k[WIDTH];
    ROLLED (int lane = 0; lane < WIDTH; lane++)
        k[lane] = quotient((to->first + lane) % to->stride, inner);
    Complex factors[17];
    ROLLED (int r = 0; r < n; r++) {
        ROLLED (int lane = 0; (r < 16 || r % 16 == 0) && lane < WIDTH; lane++) {
            Pair w = long_twiddle(table, n, low_bits, r * k[lane]);
            LANE(factors[min(r, 16)].re, lane) = w.x;
            LANE(factors[min(r, 16)].im, lane) = w.y;
        }
        tile[places[r]] = times(tile[places[r]], r < 16 ? factors[r] : times(factors[r % 16], factors[16]));
    }
}

/* Joins transforms of `done` points, `radix` at a time. */
#define STAGE(LOOP, radix, BUTTERFLY)                                                                        \
    ROLLED (Complex *block = tile; block < tile + n; block += done * radix)                 \
        ROLLED (int k = 0; k < done; k++) {                                                 \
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
#define CASE(radix)                                                                                          \
    case radix: STAGE(UNROLLED, radix, butterfly(v, radix, table, n)) break

static __attribute__((noinline)) void transform_tile(Complex *restrict tile, int n, global const int *radices,
                                                     global const Pair *restrict table)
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

INLINE void transform_chirped(Complex *tile, int length, int n, global const int *places, global const Pair *table)
{
    Complex padded[MOST_POINTS];
    ROLLED (int k = 0; k < n; k++)
        padded[places[k]] = k < length ? chirped(tile[places[k]], table, n, k) : complex_of(0, 0);
    transform_tile(padded, n, places + n + 1, table);
    ROLLED (int k = 0; k < n; k++)
        tile[places[k]] = responded(padded[k], table, n, k);
    transform_tile(tile, n, places + n + 1, table);
    ROLLED (int k = 0; k < length; k++)
        tile[k] = chirped(conjugate(tile[k]), table, n, k);
}

/* `places` gives each of n + 1 points its place in the tile, and the radices follow. Lines have `length` points,
 * which is n unless the pass is chirped. A pass in place has no `in`. */
KERNEL fft_pass(global T *in, global T *out, global const Pair *table, long lines, long in_stride, long out_stride,
                long inner, long low_bits, long inverse, global const int *places, long n, long length, long kind)
{
    Complex tile[MOST_POINTS + 1];
    T sign = inverse ? -1 : 1, scale = inverse ? 1 / (T)length : 1;
    FOR_TASKS (task, ceil_div(lines, WIDTH)) {
        int count = min((long)WIDTH, lines - task * WIDTH);
        Lines from = {in ? in : out, task * WIDTH, in_stride, count, points_in(kind, length)};
        Lines to = {out, task * WIDTH, out_stride, count, points_out(kind, length)};
        if (UNPAIRED && kind == FROM_REALS)
            move_tile((Move){true, 1, 1, 0, tile, places}, &from);
        else
            move_tile((Move){true, 2, 1, sign, tile, places}, &from);
        if (low_bits > 0)
            turn_tile(tile, &to, inner, table, low_bits, places);
        if (kind == TO_PAIRS) {
            tile[0].im = tile[n].im = 0;
            ROLLED (int k = 0; 2 * k <= n; k++)
                untangle(&tile[places[k]], &tile[places[n - k]], table, n, k);
        }
        ROLLED (int k = from.points; UNPAIRED && k < length; k++)
            tile[places[k]] = conjugate(tile[places[length - k]]);

        if (CHIRPED)
            transform_chirped(tile, length, n, places, table);
        else
            transform_tile(tile, n, places + n + 1, table);

        if (kind == FROM_PAIRS) {
            tile[n] = tile[0];
            ROLLED (int k = 0; 2 * k <= n; k++)
                untangle(&tile[k], &tile[n - k], table, n, k);
        }
        if (UNPAIRED && kind == TO_REALS)
            move_tile((Move){false, 1, scale, 0, tile}, &to);
        else
            move_tile((Move){false, 2, scale, scale * sign, tile}, &to);
    }
}
