/* The error and gamma functions for CPUs. codegen/math.h explains how these files are written. */

/* A rational function fitted up to 3.92, from where the value rounds to 1. */
floatN cldag_erf(floatN x)
{
    const floatN a = cldag_within(fabs(x), 0, 4), z = a * a;
    const floatN above = ((((z * 0x1.b909cep-18f + 0x1.a8fa02p-12f) * z + 0x1.12b8e4p-8f) * z + 0x1.c7381ep-5f) * z +
        0x1.8a15e2p-3f) * z + 0x1.20dd76p0f;
    const floatN below = (((((z * 0x1.0a582ep-22f + 0x1.29c382p-14f) * z + 0x1.70af3ap-10f) * z + 0x1.0986dcp-6f) * z +
        0x1.e00e32p-4f) * z + 0x1.01faap-1f) * z + 0x1p0f;
    return copysign(a > 3.92f ? 1 : cldag_within(above / below * a, 0, 1), x);
}

floatN cldag_erfc(floatN x)
{
    const floatN a = cldag_within(fabs(x), 0, 11), z = a * a, t = 2 / (a + 2), u = t - 0.5f;
    const floatN p = ((((((((u * 0x1.73d66ap-7f - 0x1.14be84p-4f) * u + 0x1.7f3eeep-5f) * u + 0x1.8e9a4cp-4f) * u -
        0x1.a5f1acp-4f) * u - 0x1.6049bep-3f) * u + 0x1.2a7d7p-3f) * u + 0x1.1e2dbep-1f) * u + 0x1.5fd38cp-1f) * u + 0x1.058672p-1f;
    const floatN y = p * t * cldag_exp_of_sum(-z, fma(-a, a, z));
    return x < 0 ? 2 - y : a == 0 ? 1 : y;
}

/* erf(a) / a for a up to 1, from z = a^2. */
doubleN cldag_erf_ratio(doubleN z)
{
    const doubleN w = z * z;
    const doubleN even = ((((w * 0x1.d76af6ca49787p-27 + 0x1.b981d78881a5dp-20) * w + 0x1.f9a2be4f731a1p-14) * w +
        0x1.565bccfa44156p-8) * w + 0x1.ce2f21a040f66p-4) * w + 0x1.20dd750429b6dp0;
    const doubleN odd = ((((w * -0x1.ac9585a44fe29p-31 - 0x1.5c131500d3f88p-23) * w - 0x1.f4ca838adb73bp-17) * w -
        0x1.c02db0665e53dp-11) * w - 0x1.b82ce31203772p-6) * w - 0x1.812746b0379c1p-2;
    return odd * z + even;
}

/* erfc(a) exp(a^2) / t, from u = t - 1/2, where t = 4 / (a + 4). */
doubleN cldag_erfc_ratio(doubleN u)
{
    const doubleN w = u * u;
    const doubleN even = (((((((((w * -0x1.03a8cfa1ad2d1p-8 + 0x1.1283ff3cb1edcp-7) * w - 0x1.c9ba48eab13d1p-7) * w +
        0x1.3b5eb370563d2p-6) * w - 0x1.e832ea1fff0cep-9) * w - 0x1.dd281e17aeec8p-4) * w + 0x1.908f46bf8115ep-2) * w +
        0x1.38dbd2c9778e3p0) * w + 0x1.52cac2370e51ap0) * w + 0x1.8be202d26c748p-1) * w + 0x1.18932bf08e154p-2;
    const doubleN odd = (((((((((w * 0x1.c4a8c44b65373p-10 - 0x1.5fd1e20dd9acdp-10) * w + 0x1.72a0e1cbb6988p-9) * w -
        0x1.801d3c9dd52adp-7) * w + 0x1.3c79a01538b26p-5) * w - 0x1.72cdf4f792608p-4) * w + 0x1.269b5713cb346p-5) * w +
        0x1.b00c052af1b69p-1) * w + 0x1.645fd8a4bcd9bp0) * w + 0x1.14eacb1ad0351p0) * w + 0x1.f3fe31ecb49bfp-2;
    return odd * u + even;
}

doubleN cldag_erfc(doubleN x)
{
    const doubleN a = cldag_within(fabs(x), 0, 27.3), z = a * a, t = 4 / (a + 4);
    const doubleN y = cldag_erfc_ratio(t - 0.5) * t * cldag_exp_of_sum(-z, fma(-a, a, z));
    return x < 0 ? 2 - y : a == 0 ? 1 : y;
}

doubleN cldag_erf(doubleN x)
{
    const doubleN a = fabs(x), near = cldag_erf_ratio(a * a) * a;
    return copysign(SELDOM(a > 1) ? (a > 1 ? 1 - cldag_erfc(a) : near) : near, x);
}

/* lgamma(2 + t) / t for |t| up to 1/2. */
floatN cldag_lgamma_ratio(floatN t)
{
    return ((((((t * 0x1.2741f2p-11f - 0x1.581492p-10f) * t + 0x1.79beb8p-9f) * t - 0x1.e2c40cp-8f) * t +
        0x1.5133fap-6f) * t - 0x1.13e104p-4f) * t + 0x1.4a34ccp-2f) * t + 0x1.b0ee6p-2f;
}

doubleN cldag_lgamma_ratio(doubleN t)
{
    const doubleN w = t * t;
    const doubleN even = (((((((w * -0x1.37fd97eeee99dp-21 - 0x1.08fccc794a9c7p-19) * w - 0x1.3d4ce65b1d70bp-17) * w -
        0x1.78d8f868f383fp-15) * w - 0x1.d3fd6a9087d23p-13) * w - 0x1.38ac5bfce42c1p-10) * w - 0x1.e404fc21d8fe7p-8) * w
        - 0x1.13e001a557555p-4) * w + 0x1.b0ee6072093cep-2;
    const doubleN odd = (((((((w * 0x1.2703c6effc4ebp-22 + 0x1.f038cb2f6a913p-21) * w + 0x1.2620de1c78d97p-18) * w +
        0x1.5808af19fa483p-16) * w + 0x1.a127cd91ac95bp-14) * w + 0x1.0b36af5972ed1p-11) * w + 0x1.7add6eadfcc7bp-9) * w
        + 0x1.51322ac7d8333p-6) * w + 0x1.4a34cc4a60fa6p-2;
    return odd * t + even;
}

/* For 0 < x < 7.5, gamma(x) is gamma(2 + t) times some factors, or divided by them if x < 1.5. This is their product. */
realN cldag_gamma_factors(realN x)
{
    const realN n = rint(x);
    realN product = n == 0 ? x * x + x : n == 1 ? x : 1;
    for (int i = 1; i < 6; i++)
        product *= n > i + 1 ? x - i : 1;
    return product;
}

/* What Stirling's formula lacks of lgamma(x), for x from 7.5. */
realN cldag_stirling_rest(realN x)
{
    const realN r = 1 / x, w = r * r;
    return PICK((w * (1.0f / 1260) - 1.0f / 360) * w + 1.0f / 12, ((((w * -0x1.a89c62f20f06ep-10 +
        0x1.b65402a3503c1p-11) * w - 0x1.380c914483ff4p-11) * w + 0x1.a019fa46e96c6p-11) * w - 0x1.6c16c16b5f7cdp-9) * w
        + 0x1.555555555555p-4) * r;
}

realN cldag_lgamma(realN x)
{
    const realN t = x - rint(x), logarithm = cldag_log(x < 7.5f ? cldag_gamma_factors(x) : x);
    const realN near = t * cldag_lgamma_ratio(t) + (x < 1.5f ? -logarithm : logarithm);
    const realN far = (x - 0.5f) * (logarithm - 1) + (cldag_stirling_rest(x) + PICK(0x1.acfe3ap-2f, 0x1.acfe390c97d69p-2));
    const realN y = x < 7.5f ? near + 0 : far;
    const maskN done = (x > 0) & (x < INFINITY);
    return SELDOM(!done) ? (done ? y : driver_lgamma(x)) : y;
}

/* The power is taken in two halves, so that it does not overflow before the result. */
realN cldag_tgamma(realN x)
{
    const maskN done = (x > PICK(FLT_MIN, DBL_MIN)) & (x < PICK(35, 171));
    const realN t = x - rint(x), factors = cldag_gamma_factors(x), large = done & (x > 7.5f) ? x : 7.5f;
    const realN e = cldag_exp_of_sum(x < 7.5f ? t * cldag_lgamma_ratio(t) : -x, x < 7.5f ? 0 : cldag_stirling_rest(large));
    const realN root = cldag_pow(large, (large - 0.5f) * 0.5f);
    const realN y = x < 1.5f ? e / factors : x < 7.5f ? e * factors : e * root * PICK(0x1.40d932p1f, 0x1.40d931ff62706p1) * root;
    return SELDOM(!done) ? (done ? y : driver_tgamma(x)) : y;
}
