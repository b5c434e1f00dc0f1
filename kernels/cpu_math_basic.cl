/* What all of the CPUs' math functions share, and then the algebraic ones. codegen/math.h explains how these
 * files are written; this first paragraph opens every program that uses any of them. */
#define FOR_float(narrow, wide) (narrow)
#define FOR_double(narrow, wide) (wide)
#define SELDOM(comparison) RARELY(ANY_SET(comparison))
#pragma OPENCL FP_CONTRACT ON
/* PoCL works these out from bits, where the processor has an instruction. */
#if __has_builtin(__builtin_elementwise_floor) && (defined __SSE4_1__ || defined __aarch64__)
#undef floor
#undef ceil
#undef trunc
#undef rint
#undef fmin
#undef fmax
#define floor __builtin_elementwise_floor
#define ceil __builtin_elementwise_ceil
#define trunc __builtin_elementwise_trunc
#define rint __builtin_elementwise_roundeven
#define fmin __builtin_elementwise_min
#define fmax __builtin_elementwise_max
#endif

realN cldag_rsqrt(realN x)
{
    return 1 / sqrt(x);
}

realN cldag_hypot(realN x, realN y)
{
    const realN a = fabs(x), b = fabs(y), most = a > b ? a : b, up = PICK(0x1p90f, 0x1p600), down = 1 / up;
    const maskN huge = most > PICK(0x1p50f, 0x1p400), tiny = most < PICK(0x1p-50f, 0x1p-400);
    const realN scale = huge ? down : tiny ? up : 1, p = a * scale, q = b * scale;
    return (a == INFINITY) | (b == INFINITY) ? (realN)(INFINITY) : sqrt(p * p + q * q) * (huge ? up : tiny ? down : 1);
}

/* While the quotient has digits to spare, it is right or one too many, and what it leaves is exact. */
realN cldag_fmod(realN x, realN y)
{
    const realN a = fabs(x), b = fabs(y), q = trunc(a / b);
    const realN left = copysign(fma(fma(-q, b, a) < 0 ? 1 - q : -q, b, a), x);
    const maskN done = (q < PICK(0x1p22f, 0x1p51)) & (b < INFINITY);
    return SELDOM(!done) ? (done ? left : driver_fmod(x, y)) : left;
}

realN cldag_fdim(realN x, realN y)
{
    return x <= y ? 0 : x - y;
}

realN cldag_nextafter(realN x, realN y)
{
    const realN least = as_realN((ubitsN)(1)), next = as_realN(as_bitsN(x) + ((x < y) == (x > 0) ? (bitsN)(1) : -1));
    return (x != x) | (y != y) ? x + y : x == y ? y : x == 0 ? copysign(least, y) : next;
}

realN cldag_ldexp(realN x, intN power)
{
    const bitsN n = convert_bitsN(power);
    const realN y = x * as_realN((as_ubitsN(n) + BIAS) << FRACTION);
    const maskN done = (n > -BIAS) & (n <= BIAS);
    return SELDOM(!done) ? (done ? y : driver_ldexp(x, power)) : y;
}
