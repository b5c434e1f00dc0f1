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

/* (atan(t) - t) / t^3 for t up to 1, from z = t^2. */
floatN cldag_atan_tail(floatN z)
{
    return ((((((z * 0x1.860274p-9f - 0x1.0fbae2p-6f) * z + 0x1.64d822p-5f) * z - 0x1.36862ap-4f) * z +
        0x1.b56bc4p-4f) * z - 0x1.231bcap-3f) * z + 0x1.997aeap-3f) * z - 0x1.5554e6p-2f;
}

doubleN cldag_atan_tail(doubleN z)
{
    const doubleN w = z * z;
    const doubleN even = ((((((((w * -0x1.a359b96a4eee4p-13 - 0x1.ca3677db66678p-9) * w - 0x1.fd0e4de8fed9p-7) * w -
        0x1.00390504e9f2fp-5) * w - 0x1.5d02278205cc7p-5) * w - 0x1.aebbb1647a168p-5) * w - 0x1.110fff599e4d2p-4) * w -
        0x1.745d15ee35819p-4) * w - 0x1.24924924753ecp-3) * w - 0x1.5555555555555p-2;
    const doubleN odd = ((((((((w * 0x1.2f07811f9f6e9p-16 + 0x1.1325b2f8964bep-10) * w + 0x1.123baedb61abdp-7) * w +
        0x1.843f4bca23369p-6) * w + 0x1.3328700bb8169p-5) * w + 0x1.841dcf603a209p-5) * w + 0x1.e1d0239d392a6p-5) * w +
        0x1.3b1399d1dcdc7p-4) * w + 0x1.c71c71bb00a6cp-4) * w + 0x1.999999999962p-3;
    return odd * z + even;
}

realN cldag_atan2(realN y, realN x)
{
    const realN a = fabs(y), b = fabs(x), ratio = (a > b ? b : a) / (a > b ? a : b);
    const realN t = a == b ? (a == 0 ? a : 1) : ratio, z = t * t;
    const realN flat = cldag_atan_tail(z) * (z * t) + t, right = a > b ? PICK(M_PI_2_F, M_PI_2) - flat : flat;
    return copysign(as_bitsN(x) < 0 ? PICK(M_PI_F, M_PI) - right : right, y);
}

realN cldag_atan(realN x)
{
    return cldag_atan2(x, (realN)(1));
}

/* (asin(s) - s) / s^3 for s up to 1/2, from z = s^2. */
floatN cldag_asin_tail(floatN z)
{
    return (((z * 0x1.59c9e2p-5f + 0x1.8bb83ep-6f) * z + 0x1.7489e6p-5f) * z + 0x1.33016cp-4f) * z + 0x1.5555cap-3f;
}

doubleN cldag_asin_tail(doubleN z)
{
    const doubleN w = z * z;
    const doubleN even = (((((w * 0x1.d72b2bc8155f8p-6 + 0x1.1d189408314eep-6) * w + 0x1.52420b04b37bep-7) * w +
        0x1.c9cf07674736ap-7) * w + 0x1.6e8bb1c8209a2p-6) * w + 0x1.6db6db6e31f13p-5) * w + 0x1.5555555555556p-3;
    const doubleN odd = ((((w * -0x1.e6aaa8a0a04ccp-7 + 0x1.65a9c4dfcf8b2p-8) * w + 0x1.782651caa6547p-7) * w +
        0x1.1c4d35cf95421p-6) * w + 0x1.f1c71c1db0623p-6) * w + 0x1.3333333332ecap-4;
    return odd * z + even;
}

/* For a = |x|: asin(a) up to 1/2, and acos(a) / 2 beyond. */
realN cldag_arc(realN a)
{
    const realN z = a > 0.5f ? 0.5f - 0.5f * a : a * a, s = a > 0.5f ? sqrt(z) : a;
    return cldag_asin_tail(z) * (z * s) + s;
}

realN cldag_asin(realN x)
{
    const realN arc = cldag_arc(fabs(x));
    return copysign(fabs(x) > 0.5f ? PICK(M_PI_2_F, M_PI_2) - 2 * arc : arc, x);
}

realN cldag_acos(realN x)
{
    const realN arc = cldag_arc(fabs(x));
    return x > 0.5f ? 2 * arc : x < -0.5f ? PICK(M_PI_F, M_PI) - 2 * arc : PICK(M_PI_2_F, M_PI_2) - copysign(arc, x);
}

realN cldag_atan2pi(realN y, realN x)
{
    return cldag_atan2(y, x) / PICK(M_PI_F, M_PI);
}

realN cldag_atanpi(realN x)
{
    return cldag_atan(x) / PICK(M_PI_F, M_PI);
}

realN cldag_asinpi(realN x)
{
    return cldag_asin(x) / PICK(M_PI_F, M_PI);
}

realN cldag_acospi(realN x)
{
    return cldag_acos(x) / PICK(M_PI_F, M_PI);
}
