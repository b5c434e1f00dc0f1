/* The arithmetic of Fourier transforms, for fft_cpu.cl and fft_gpu.cl. nodes/fft_passes.h describes a pass.
 *
 * T is float or double. V is T on a GPU; on a CPU it is a vector, with a lane for each of several lines. Only
 * forward transforms are computed: an inverse conjugates what it loads and what it stores. */
typedef JOIN(T, 2) Pair;
typedef struct {
    V re, im;
} Complex;

/* What a pass transforms: complex numbers; reals that it takes in pairs, as complex ones; or reals one by one. */
enum { COMPLEX, FROM_PAIRS, TO_PAIRS, FROM_REALS, TO_REALS };

/* The elements in each line of a pass's input or output, if it transforms `length` points. */
INLINE int points_in(int kind, int length)
{
    return kind == TO_PAIRS ? length + 1 : kind == TO_REALS ? length / 2 + 1 : length;
}

INLINE int points_out(int kind, int length)
{
    return kind == FROM_PAIRS ? length + 1 : kind == FROM_REALS ? length / 2 + 1 : length;
}

INLINE Complex complex_of(V re, V im)
{
    Complex z = {re, im};
    return z;
}

INLINE Complex spread(Pair p)
{
    return complex_of((V)(p.x), (V)(p.y));
}

INLINE Complex plus(Complex a, Complex b)
{
    return complex_of(a.re + b.re, a.im + b.im);
}

INLINE Complex minus(Complex a, Complex b)
{
    return complex_of(a.re - b.re, a.im - b.im);
}

INLINE Complex times(Complex a, Complex b)
{
    return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE Complex scaled(Complex a, T re, T im)
{
    return complex_of(a.re * re, a.im * im);
}

INLINE Complex conjugate(Complex a)
{
    return complex_of(a.re, -a.im);
}

/* a times -i, and a times the square root of -i. */
INLINE Complex quarter_turn(Complex a)
{
    return complex_of(a.im, -a.re);
}

INLINE Complex eighth_turn(Complex a)
{
    return scaled(plus(a, quarter_turn(a)), REAL(0.70710678118654752440), REAL(0.70710678118654752440));
}

/* Transforms v[0], v[step], … in place. */
INLINE void butterfly2(Complex *v, int step)
{
    Complex a = v[0], b = v[step];
    v[0] = plus(a, b);
    v[step] = minus(a, b);
}

INLINE void butterfly4(Complex *v, int step)
{
    Complex a = plus(v[0], v[2 * step]), b = minus(v[0], v[2 * step]);
    Complex c = plus(v[step], v[3 * step]), d = quarter_turn(minus(v[step], v[3 * step]));
    v[0] = plus(a, c);
    v[step] = plus(b, d);
    v[2 * step] = minus(a, c);
    v[3 * step] = minus(b, d);
}

/* Of 8 or 16 points, as a matrix of 4 rows: transforms its columns, turns them, and transforms its rows. */
INLINE void butterfly_by_fours(Complex *v, int columns)
{
    Complex w[16];
    UNROLLED (int c = 0; c < columns; c++) {
        butterfly4(v + c, columns);
        UNROLLED (int r = 0; r < 4; r++) {
            int sixteenths = r * c * 4 / columns;
            Complex z = v[r * columns + c];
            if (sixteenths & 1)
                z = times(z, sixteenths & 2 ? spread((Pair)(REAL(0.38268343236508977173), REAL(-0.92387953251128675613)))
                                            : spread((Pair)(REAL(0.92387953251128675613), REAL(-0.38268343236508977173))));
            else if (sixteenths & 2)
                z = eighth_turn(z);
            z = sixteenths & 4 ? quarter_turn(z) : z;
            w[4 * c + r] = sixteenths & 8 ? complex_of(-z.re, -z.im) : z;
        }
    }
    UNROLLED (int r = 0; r < 4; r++) {
        if (columns == 2)
            butterfly2(w + r, 4);
        else
            butterfly4(w + r, 4);
    }
    UNROLLED (int i = 0; i < 4 * columns; i++)
        v[i] = w[i];
}

/* Of an odd number of points, whose roots of unity are roots[0], roots[step], … LOOP is `for` or UNROLLED. */
#define ODD_BUTTERFLY(LOOP, v, radix, roots, step)                                                           \
    do {                                                                                                     \
        Complex sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1], first = v[0];               \
        LOOP (int r = 1; r <= radix / 2; r++) {                                                              \
            sums[r] = plus(v[r], v[radix - r]);                                                              \
            differences[r] = minus(v[r], v[radix - r]);                                                      \
            v[0] = plus(v[0], sums[r]);                                                                      \
        }                                                                                                    \
        LOOP (int q = 1; q <= radix / 2; q++) {                                                              \
            Complex even = first, odd = complex_of((V)(0), (V)(0));                                          \
            int power = 0;                                                                                   \
            LOOP (int r = 1; r <= radix / 2; r++) {                                                          \
                power += power + q < radix ? q : q - radix;                                                  \
                Pair root = roots[power * step];                                                             \
                even = complex_of(even.re + sums[r].re * root.x, even.im + sums[r].im * root.x);             \
                odd = complex_of(odd.re - differences[r].im * root.y, odd.im + differences[r].re * root.y);  \
            }                                                                                                \
            v[q] = plus(even, odd);                                                                          \
            v[radix - q] = minus(even, odd);                                                                 \
        }                                                                                                    \
    } while (0)

/* The transform of v, for a constant radix. `table` is that of a pass over n points. */
INLINE void butterfly(Complex *v, int radix, global const Pair *table, int n)
{
    if (radix == 2)
        butterfly2(v, 1);
    else if (radix == 4)
        butterfly4(v, 1);
    else if (radix % 2 == 0)
        butterfly_by_fours(v, radix / 4);
    else
        ODD_BUTTERFLY(UNROLLED, v, radix, (table + n), (n / radix));
}

/* The twiddle factor of point r of butterfly k, in a stage that joins transforms of `done` points. */
INLINE Complex twiddle(global const Pair *table, int done, int r, int k)
{
    return spread(table[r * done - 1 + k]);
}

/* exp(-2 pi i power / length), where `length` is that of the transforms that a later pass completes. */
INLINE Pair long_twiddle(global const Pair *table, int n, int low_bits, long power)
{
    global const Pair *low = table + 2 * n, *high = low + (1 << low_bits);
    Pair a = low[power & ((1 << low_bits) - 1)], b = high[power >> low_bits];
    return (Pair)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* Terms k and n - k of the spectrum of 2n reals, from those of the same numbers taken as n complex ones. The
 * conjugates of the terms are related in the same way in the other direction. */
INLINE void untangle(Complex *low, Complex *high, global const Pair *table, int n, int k)
{
    Complex sum = plus(*low, conjugate(*high));
    Complex turned = quarter_turn(times(minus(*low, conjugate(*high)), spread(table[2 * n + k])));
    *low = scaled(plus(sum, turned), 0.5f, 0.5f);
    *high = scaled(minus(sum, turned), 0.5f, -0.5f);
}

/* A CHIRPED pass transforms a length with a large prime factor by Bluestein's algorithm. It multiplies its points
 * by a chirp, pads them to n and transforms them; conjugates their products with a response and transforms those;
 * and multiplies the conjugates by the chirp again. */
INLINE Complex chirped(Complex z, global const Pair *table, int n, int point)
{
    return times(z, spread(table[3 * n + point]));
}

INLINE Complex responded(Complex z, global const Pair *table, int n, int point)
{
    return conjugate(times(z, spread(table[2 * n + point])));
}
