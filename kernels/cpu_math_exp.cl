/* Exponentials, logarithms and their relatives for CPUs. codegen/math.h explains how these files are written. */

/* exp(r) - 1 for |r| <= log(2) / 2. */
floatN cldag_exp_near_zero(floatN r)
{
    const floatN z = r * r, low = r * 0x1.555492p-3f + 0x1.fffffcp-2f;
    const floatN high = z * 0x1.6a2436p-10f + (r * 0x1.1239e0p-7f + 0x1.5558f2p-5f);
    return (high * z + low) * z + r;
}

doubleN cldag_exp_near_zero(doubleN r)
{
    const doubleN z = r * r;
    const doubleN even = ((((z * (1.0 / 479001600) + 1.0 / 3628800) * z + 1.0 / 40320) * z + 1.0 / 720) * z +
        1.0 / 24) * z + 0.5;
    const doubleN odd = ((((z * (1.0 / 6227020800) + 1.0 / 39916800) * z + 1.0 / 362880) * z + 1.0 / 5040) * z +
        1.0 / 120) * z + 1.0 / 6;
    return (odd * r + even) * z + r;
}

/* A NaN stays. */
realN cldag_within(realN x, realN low, realN high)
{
    const realN raised = low > x ? low : x;
    return high < raised ? high : raised;
}

/* exp(x + rest) for a small rest. x = n log(2) + r, and 2^n is applied in two halves so that neither overflows. */
realN cldag_exp_of_sum(realN x, realN rest)
{
    const realN held = cldag_within(x, PICK(-104.0f, -746.0), PICK(89.0f, 710.0)), shift = ROUNDER + 2 * BIAS;
    const realN rounded = held * PICK(M_LOG2E_F, M_LOG2E) + shift, n = rounded - shift;
    const realN r = n * -LN2_LOW + (n * -LN2_HIGH + held) + rest;
    const ubitsN first = as_ubitsN(rounded) >> 1 << FRACTION, second = (as_ubitsN(rounded) << FRACTION) - first;
    return (cldag_exp_near_zero(r) * as_realN(first) + as_realN(first)) * as_realN(second);
}

realN cldag_exp(realN x)
{
    return cldag_exp_of_sum(x, (realN)(-0.0f));
}

/* exp(x (high + low)) */
realN cldag_exp_of_product(realN x, realN high, realN low)
{
    const realN held = cldag_within(x, -2000, 2000), product = held * high;
    return cldag_exp_of_sum(product, held * low + fma(held, high, -product));
}

realN cldag_exp2(realN x)
{
    return cldag_exp_of_product(x, PICK(0x1.62e43p-1f, 0x1.62e42fefa39efp-1), PICK(-0x1.05c61p-29f,
        0x1.abc9e3b39803fp-56));
}

realN cldag_exp10(realN x)
{
    return cldag_exp_of_product(x, PICK(0x1.26bb1cp1f, 0x1.26bb1bbb55516p1), PICK(-0x1.12aabap-25f,
        -0x1.f48ad494ea3e9p-53));
}

realN cldag_expm1(realN x)
{
    const realN held = cldag_within(x, -50, PICK(89.0f, 710.0)), shift = ROUNDER + (BIAS - 1);
    const realN rounded = held * PICK(M_LOG2E_F, M_LOG2E) + shift, n = rounded - shift;
    const realN near = cldag_exp_near_zero(n * -LN2_LOW + (n * -LN2_HIGH + held));
    const realN halved = as_realN(as_ubitsN(rounded) << FRACTION); /* 2^(n - 1) */
    return n == 0 ? copysign(near, x) : (halved * near + (halved - 0.5f)) * 2;
}

/* Beyond 40 the smaller exponential is lost, and the larger is taken at a - 1 so as not to overflow early. */
realN cldag_sinh(realN x)
{
    const realN a = fabs(x), e = cldag_expm1(a > 40 ? a - 1 : a);
    return copysign(a > 40 ? e * (PICK(M_E_F, M_E) / 2) : (e + e / (e + 1)) * 0.5f, x);
}

realN cldag_cosh(realN x)
{
    const realN a = fabs(x), e = cldag_exp(a > 40 ? a - 1 : a);
    return a > 40 ? e * (PICK(M_E_F, M_E) / 2) : e * 0.5f + 0.5f / e;
}

realN cldag_tanh(realN x)
{
    const realN e = cldag_expm1(2 * cldag_within(fabs(x), 0, 20));
    return copysign(e / (e + 2), x);
}

/* A normal x is m 2^e, with m between sqrt(1/2) and sqrt(2). This is e, and the next is m. */
realN cldag_octave(realN x)
{
    const realN whole = PICK(0x1p23f, 0x1p52);
    const ubitsN moved = as_ubitsN(x) + PICK(0x004afb0dU, 0x00095f619980c433UL);
    return as_realN(moved >> FRACTION | as_ubitsN(whole)) - (whole + BIAS);
}

realN cldag_mantissa(realN x)
{
    const ubitsN moved = as_ubitsN(x) + PICK(0x004afb0dU, 0x00095f619980c433UL);
    return as_realN((moved & PICK(0x7fffffU, 0xfffffffffffffUL)) + PICK(0x3f3504f3U, 0x3fe6a09e667f3bcdUL));
}

/* (2 atanh(s) - 2 s) / s^3, from z = s^2. With s = (m - 1) / (m + 1), 2 atanh(s) is log(m). */
floatN cldag_atanh_tail(floatN z)
{
    return (((z * (2.0f / 11) + 2.0f / 9) * z + 2.0f / 7) * z + 2.0f / 5) * z + 2.0f / 3;
}

doubleN cldag_atanh_tail(doubleN z)
{
    const doubleN w = z * z;
    const doubleN even = ((((w * (2.0 / 23) + 2.0 / 19) * w + 2.0 / 15) * w + 2.0 / 11) * w + 2.0 / 7) * w;
    const doubleN odd = (((w * (2.0 / 21) + 2.0 / 17) * w + 2.0 / 13) * w + 2.0 / 9) * w + 2.0 / 5;
    return (odd * z + even) + 2.0 / 3;
}

/* (log(1 + f) - f) / f, where 1 + f is a mantissa. */
floatN cldag_log_tail(floatN f)
{
    const floatN z = f * f;
    const floatN near = (f * 0x1.98d2bep-3f - 0x1.00049ap-2f) * z + (f * 0x1.5556f4p-2f - 0x1.fffffap-2f);
    const floatN far = (f * 0x1.65c680p-4f - 0x1.25046ap-3f) * z + (f * 0x1.31853ap-3f - 0x1.535d38p-3f);
    return (far * (z * z) + near) * f;
}

doubleN cldag_log_tail(doubleN f)
{
    const doubleN part = 1 / (2 + f), s = f * part, z = s * s;
    return z * part * cldag_atanh_tail(z) - s;
}

/* Whether x is anything but a positive normal number. */
maskN cldag_abnormal(realN x)
{
    return as_bitsN(as_ubitsN(x) + PICK(0x00800000U, 0x0010000000000000UL)) < PICK(0x01000000, 0x0020000000000000L);
}

/* The logarithm of a positive normal x, in a base in which that of 2 is `two` and that of e is `one`. */
realN cldag_log_of_normal(realN x, realN octaves, realN two, realN two_low, realN one, realN one_low, bool exact)
{
    const realN e = cldag_octave(x) + octaves, f = cldag_mantissa(x) - 1, tail = cldag_log_tail(f);
    return exact ? e * two + (f * one + (f * (tail * one + one_low) + e * two_low)) : e * two + (f * tail + f) * one;
}

/* `exact` spends three more operations, so that powers of the base give whole numbers. */
realN cldag_log_in_base(realN x, realN two, realN two_low, realN one, realN one_low, bool exact)
{
    if (!SELDOM(cldag_abnormal(x)))
        return cldag_log_of_normal(x, (realN)(-0.0f), two, two_low, one, one_low, exact);
    const maskN tiny = x < PICK(FLT_MIN, DBL_MIN);
    const realN y = cldag_log_of_normal(tiny ? x * 0x1p60f : x, tiny ? (realN)(-60) : 0, two, two_low, one, one_low,
        exact);
    return x > 0 ? (x < INFINITY ? y : x) : x == 0 ? (realN)(-INFINITY) : (realN)(NAN);
}

realN cldag_log(realN x)
{
    return cldag_log_in_base(x, PICK(M_LN2_F, M_LN2), 0, 1, 0, false);
}

realN cldag_log2(realN x)
{
    return cldag_log_in_base(x, 1, 0, PICK(M_LOG2E_F, M_LOG2E), 0, false);
}

realN cldag_log10(realN x)
{
    return cldag_log_in_base(x, PICK(0x1.344136p-2f, 0x1.34413509f79ffp-2), PICK(-0x1.ec10cp-27f, -0x1.9dc1da994fd21p-59),
                             PICK(0x1.bcb7b2p-2f, 0x1.bcb7b1526e50ep-2), PICK(-0x1.5b235ep-27f,
        0x1.95355baaafad3p-57), true);
}

/* The second term makes up for the rounding of 1 + x. */
realN cldag_log1p(realN x)
{
    const realN u = 1 + x, y = cldag_log(u);
    return u == 1 ? x : fabs(y) < 40 ? y + (x - (u - 1)) / u : y;
}

realN cldag_asinh(realN x)
{
    const realN a = fabs(x), y = cldag_log1p(a > 0x1p60f ? a : a + a * a / (1 + sqrt(a * a + 1)));
    return copysign(a > 0x1p60f ? y + PICK(M_LN2_F, M_LN2) : y, x);
}

realN cldag_acosh(realN x)
{
    const realN t = x - 1, y = cldag_log1p(x > 0x1p60f ? x : t + sqrt(t * t + 2 * t));
    return x > 0x1p60f ? y + PICK(M_LN2_F, M_LN2) : x < 1 ? (realN)(NAN) : y;
}

realN cldag_atanh(realN x)
{
    const realN a = fabs(x);
    return copysign(cldag_log1p(2 * a / (1 - a)) * 0.5f, x);
}

/* y log(x) needs more digits than the type has, so each of its parts is a sum of two numbers. */
realN cldag_pow(realN x, realN y)
{
    const realN a = fabs(x), e = cldag_octave(a), m = cldag_mantissa(a), f = m - 1, d = m + 1, part = 1 / d;
    const realN s = f * part, s_low = (fma(-s, d, f) - s * (m - (d - 1))) * part, z = s * s;
    const realN octaves = e * LN2_HIGH, head = octaves + 2 * s;
    const realN tail = s * z * cldag_atanh_tail(z) + (2 * (s_low * z + s_low) + e * LN2_LOW + ((octaves - head) + 2 * s));
    const realN high = head + tail, low = (head - high) + tail, t = y * high;
    const realN power = cldag_exp_of_sum(t, y * low + fma(y, high, -t));
    if (!SELDOM(cldag_abnormal(x) | !(fabs(y) < 256)))
        return power;
    const realN rounded = y + ROUNDER, flipped = as_realN(as_ubitsN(power) ^ as_ubitsN(rounded) << PICK(31, 63));
    const realN result = x > 0 ? power : x == 0 ? x : rounded - ROUNDER == y ? flipped : (realN)(NAN);
    const maskN done = (!cldag_abnormal(a) & (fabs(y) < 256)) | ((as_bitsN(x) == 0) & (y > 0));
    return SELDOM(!done) ? (done ? result : driver_pow(x, y)) : result;
}

/* It is exp(y log(x)), and so has no value wherever that product has none. */
realN cldag_powr(realN x, realN y)
{
    const realN edge = (x == 0) | (x == INFINITY) ? y : fabs(y) == INFINITY ? x - 1 : (realN)(1);
    return (x >= 0) & (y == y) & (edge != 0) ? cldag_pow(fabs(x), y) : (realN)(NAN);
}

/* A step of Newton's method mends the digits that the logarithm loses. */
realN cldag_cbrt(realN x)
{
    const realN a = fabs(x), y = cldag_exp(cldag_log(a) * PICK(1.0f / 3, 1.0 / 3));
    return (a > 0) & (a < INFINITY) ? copysign((a / (y * y) - y) * PICK(1.0f / 3, 1.0 / 3) + y, x) : x;
}
