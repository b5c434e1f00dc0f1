/* Functions of angles, and their inverses, for CPUs. codegen/math.h explains how these files are written. */

/* For |r| <= pi / 4, from z = r^2: (sin(r) - r) / r^3, and then (cos(r) - 1) / r^2. */
floatN cldag_sin_tail(floatN z)
{
    return (z * -0x1.991868p-13f + 0x1.1106cp-7f) * z - 0x1.555544p-3f;
}

doubleN cldag_sin_tail(doubleN z)
{
    const doubleN far = ((z * (1.0 / 355687428096000) - 1.0 / 1307674368000) * z + 1.0 / 6227020800) * z - 1.0 / 39916800;
    return (((far * z + 1.0 / 362880) * z - 1.0 / 5040) * z + 1.0 / 120) * z - 1.0 / 6;
}

floatN cldag_cos_tail(floatN z)
{
    return ((z * 0x1.99e0e8p-16f - 0x1.6c0c1ap-10f) * z + 0x1.55554ap-5f) * z - 0x1p-1f;
}

doubleN cldag_cos_tail(doubleN z)
{
    const doubleN far = ((z * (1.0 / 20922789888000) - 1.0 / 87178291200) * z + 1.0 / 479001600) * z - 1.0 / 3628800;
    return (((far * z + 1.0 / 40320) * z - 1.0 / 720) * z + 1.0 / 24) * z - 0.5;
}

/* sin(r + quarters pi / 2). Only the last two bits of `quarters` count. */
realN cldag_turned_sin(realN r, ubitsN quarters)
{
    const realN z = r * r, sine = cldag_sin_tail(z) * (z * r) + r, cosine = cldag_cos_tail(z) * z + 1;
    const realN chosen = as_bitsN(quarters << PICK(31, 63)) < 0 ? cosine : sine;
    return as_realN(as_ubitsN(chosen) ^ quarters >> 1 << PICK(31, 63));
}

/* sin(x + quarters pi / 2), unless x is a wide angle. */
realN cldag_wave(realN x, uint quarters)
{
    const realN rounded = x * PICK(M_2_PI_F, M_2_PI) + ROUNDER, n = ROUNDER - rounded;
    const realN first = fma(n, (realN)(PICK(0x1.921fb6p0f, 0x1.921fb54442d18p0)), x);
    const realN second = fma(n, (realN)(PICK(-0x1.777a5cp-25f, 0x1.1a62633145c07p-54)), first);
    return cldag_turned_sin(fma(n, (realN)(PICK(-0x1.ee59dap-50f, -0x1.f1976b7ed8fbcp-110)), second),
        as_ubitsN(rounded) + quarters);
}

maskN cldag_wide_angle(realN x)
{
    return fabs(x) > PICK(0x1p16f, 0x1p36);
}

realN cldag_sin(realN x)
{
    const realN y = x == 0 ? x : cldag_wave(x, 0);
    return SELDOM(cldag_wide_angle(x)) ? (cldag_wide_angle(x) ? driver_sin(x) : y) : y;
}

realN cldag_cos(realN x)
{
    const realN y = cldag_wave(x, 1);
    return SELDOM(cldag_wide_angle(x)) ? (cldag_wide_angle(x) ? driver_cos(x) : y) : y;
}

realN cldag_tan(realN x)
{
    const realN y = x == 0 ? x : cldag_wave(x, 0) / cldag_wave(x, 1);
    return SELDOM(cldag_wide_angle(x)) ? (cldag_wide_angle(x) ? driver_tan(x) : y) : y;
}

/* sin(pi x + quarters pi / 2). Whole turns and then quarter turns come off exactly. */
realN cldag_wave_of_turns(realN x, uint quarters)
{
    const realN part = x - 2 * rint(x * 0.5f), rounded = 2 * part + ROUNDER;
    return cldag_turned_sin((part - (rounded - ROUNDER) * 0.5f) * PICK(M_PI_F, M_PI), as_ubitsN(rounded) + quarters);
}

realN cldag_sinpi(realN x)
{
    const realN y = cldag_wave_of_turns(x, 0);
    return y == 0 ? x * 0 : y;
}

realN cldag_cospi(realN x)
{
    return cldag_wave_of_turns(x, 1) + 0;
}

realN cldag_tanpi(realN x)
{
    return cldag_sinpi(x) / cldag_cospi(x);
}

floatN cldag_atan2(floatN y, floatN x)
{
    const floatN a = fabs(y), b = fabs(x), ratio = (a > b ? b : a) / (a > b ? a : b);
    const floatN t = a == b ? (a == 0 ? a : 1) : ratio, z = t * t;
    const floatN p = ((((((z * 0x1.860274p-9f - 0x1.0fbae2p-6f) * z + 0x1.64d822p-5f) * z - 0x1.36862ap-4f) * z +
        0x1.b56bc4p-4f) * z - 0x1.231bcap-3f) * z + 0x1.997aeap-3f) * z - 0x1.5554e6p-2f;
    const floatN flat = p * (z * t) + t, right = a > b ? M_PI_2_F - flat : flat;
    return copysign(as_intN(x) < 0 ? M_PI_F - right : right, y);
}

floatN cldag_atan(floatN x)
{
    return cldag_atan2(x, (floatN)(1));
}

/* For a = |x|: asin(a) up to 1/2, and acos(a) / 2 beyond. */
floatN cldag_arc(floatN a)
{
    const floatN z = a > 0.5f ? 0.5f - 0.5f * a : a * a, s = a > 0.5f ? sqrt(z) : a;
    const floatN p = (((z * 0x1.59c9e2p-5f + 0x1.8bb83ep-6f) * z + 0x1.7489e6p-5f) * z + 0x1.33016cp-4f) * z +
        0x1.5555cap-3f;
    return p * (z * s) + s;
}

floatN cldag_asin(floatN x)
{
    const floatN arc = cldag_arc(fabs(x));
    return copysign(fabs(x) > 0.5f ? M_PI_2_F - 2 * arc : arc, x);
}

floatN cldag_acos(floatN x)
{
    const floatN arc = cldag_arc(fabs(x));
    return x > 0.5f ? 2 * arc : x < -0.5f ? M_PI_F - 2 * arc : M_PI_2_F - copysign(arc, x);
}

floatN cldag_atan2pi(floatN y, floatN x)
{
    return cldag_atan2(y, x) / M_PI_F;
}

floatN cldag_atanpi(floatN x)
{
    return cldag_atan(x) / M_PI_F;
}

floatN cldag_asinpi(floatN x)
{
    return cldag_asin(x) / M_PI_F;
}

floatN cldag_acospi(floatN x)
{
    return cldag_acos(x) / M_PI_F;
}
