/* Finds the bin that NumPy gives each value, on any device. NumPy spaces the edges in double, so this does the same
 * arithmetic with integers, stores the edges, and looks each value up among them. */

/* digits * 2^exponent. Unless it is 0, its highest digit is bit 52. */
typedef struct {
    long digits;
    int exponent;
} Real;

/* Rounds to `precision` bits, with ties to even. */
INLINE Real rounded(bool negative, ulong digits, int exponent, int precision)
{
    int excess = 64 - (int)clz(digits) - precision;
    if (excess > 0) {
        ulong dropped = digits << (64 - excess);
        digits >>= excess;
        digits += (dropped | (digits & 1)) > 1UL << 63;
        exponent += excess;
    }
    int shift = (int)clz(digits) - 11;
    digits = shift < 0 ? digits >> 1 : digits << shift;
    return (Real){negative ? -digits : digits, digits ? exponent - shift : -4096};
}

/* Shifts right, and sets the lowest bit if any were lost, which is all that rounding needs to know of them. */
INLINE long shifted(long digits, int by)
{
    by = min(by, 63);
    return digits >> by | ((digits & ((1UL << by) - 1)) != 0);
}

INLINE Real sum_of(Real a, Real b, int precision)
{
    int top = max(a.exponent, b.exponent);
    long sum = shifted(a.digits * 512, top - a.exponent) + shifted(b.digits * 512, top - b.exponent);
    return rounded(sum < 0, abs(sum), top - 9, precision);
}

/* These two take a number that is not negative. */

INLINE Real product_of(Real a, uint count, int precision)
{
    int shift = clz((ulong)max(count, 1U));
    ulong x = (ulong)a.digits << 11, y = (ulong)count << shift;
    return rounded(false, mul_hi(x, y) | (x * y != 0), a.exponent + 53 - shift, precision);
}

INLINE Real quotient_of(Real a, uint count, int precision)
{
    int shift = 32 - clz(count);
    ulong scaled = (ulong)a.digits << 9, rest = scaled % count << shift;
    return rounded(false, (scaled / count << shift) + rest / count | (rest % count != 0), a.exponent - 9 - shift,
                   precision);
}

/* The nearest float, which has fewer digits if it is subnormal. */
INLINE Real narrowed(Real a)
{
    int precision = min(a.exponent + 53 + 149, 24);
    return rounded(a.digits < 0, precision < 0 ? 0 : abs(a.digits), a.exponent, precision);
}

/* Infinities and NaNs get an exponent that no finite number has. */
#define UNBOUNDED 972

INLINE Real real_of_double(ulong bits)
{
    int exponent = bits >> 52 & 2047;
    return rounded(bits >> 63, (bits & ((1UL << 52) - 1)) | (ulong)(exponent > 0) << 52, max(exponent, 1) - 1075, 53);
}

INLINE Real real_of_float(uint bits)
{
    int exponent = bits >> 23 & 255;
    return rounded(bits >> 31, (bits & ((1 << 23) - 1)) | (exponent > 0) << 23,
                   exponent == 255 ? UNBOUNDED + 29 : max(exponent, 1) - 150, 53);
}

#define real_of_signed(value) rounded((value) < 0, abs((long)(value)), 0, 53)
#define real_of_unsigned(value) rounded(false, value, 0, 53)

/* An integer of the same order: the bits of the double. */
INLINE long key_of(Real a)
{
    long key = a.exponent < -1074 ? abs(a.digits) >> min(-1074 - a.exponent, 63)
                                  : abs(a.digits) + ((long)(a.exponent + 1074) << 52);
    return a.digits < 0 ? -key : key;
}

/* Floats arrive as their bits. Each of LOW, HIGH and IN has a REAL_OF_ that reads it. The edges are spaced with
 * PRECISION bits, and if NARROW become floats. A range that is not finite, or is backwards, holds nothing. */
KERNEL find_edges(global const LOW *low, global const HIGH *high, global long *edges, long bins)
{
    Real first = REAL_OF_LOW(*low), last = REAL_OF_HIGH(*high);
    bool empty = max(first.exponent, last.exponent) >= UNBOUNDED || key_of(first) > key_of(last);
    if (key_of(first) == key_of(last)) {
        first = sum_of(first, (Real){-(1L << 52), -53}, PRECISION);
        last = sum_of(last, (Real){1L << 52, -53}, PRECISION);
    }
    Real step = quotient_of(sum_of(last, (Real){-first.digits, first.exponent}, PRECISION), bins, PRECISION);
    FOR_TASKS (i, bins + 1) {
        Real edge = i < bins ? sum_of(product_of(step, i, PRECISION), first, PRECISION) : last;
        edges[i] = empty ? LONG_MAX : key_of(NARROW ? narrowed(edge) : edge);
    }
}

/* A value outside the range gets -1. */
KERNEL find_bins(global const IN *restrict in, global const long *restrict edges, global int *restrict out,
                 long count, long bins)
{
    FOR_TASKS (i, count) {
        long key = key_of(REAL_OF_IN(in[i]));
        int bin = 0;
        for (int left = bins; left > 1; left -= left / 2)
            bin += edges[bin + left / 2] <= key ? left / 2 : 0;
        out[i] = key >= edges[0] && key <= edges[bins] ? bin : -1;
    }
}
