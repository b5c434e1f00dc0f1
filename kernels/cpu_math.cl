/* Functions of floats for CPUs, where drivers' own are calls that take most of a map's time. Each is within 3 ulp. Rare
 * arguments go to the driver. N is a vector's width, or nothing; ANY tests a comparison. */
#define OWN static inline __attribute__((overloadable, always_inline))
#define MATH(N, ANY) \
    OWN float##N cldag_log(float##N x) \
    { \
        /* x = m * 2^e with m between sqrt(1/2) and sqrt(2); a subnormal x is scaled up first. */ \
        const int##N tiny = x < FLT_MIN; \
        const int##N bits = as_int##N(tiny ? x * 0x1p23f : x), moved = as_int##N(as_uint##N(bits) - 0x3f3504f3U); \
        const float##N f = as_float##N((moved & 0x7fffff) + 0x3f3504f3) - 1.0f; \
        const float##N whole = convert_float##N(moved >> 23), e = tiny ? whole - 23.0f : whole; \
        const float##N f2 = f * f, f4 = f2 * f2; \
        const float##N near = (f * 0x1.98d2bep-3f - 0x1.00049ap-2f) * f2 + (f * 0x1.5556f4p-2f - 0x1.fffffap-2f); \
        const float##N far = (f * 0x1.65c680p-4f - 0x1.25046ap-3f) * f2 + (f * 0x1.31853ap-3f - 0x1.535d38p-3f); \
        const float##N p = far * f4 + near; \
        const float##N y = e * 0x1.62e430p-1f + (p * f2 + f); \
        const float##N special = x == 0.0f ? (float##N)(-INFINITY) : x > 0.0f ? x : (float##N)(NAN); \
        return as_uint##N(x) - 1U < 0x7f7fffffU ? y : special; \
    } \
    OWN float##N cldag_exp(float##N x) \
    { \
        /* x = n * log(2) + r. The power of two is applied in two halves, so that neither overflows. */ \
        const float##N low = x < -104.0f ? (float##N)(-104.0f) : x, held = low > 89.0f ? (float##N)(89.0f) : low; \
        const float##N rounded = held * 0x1.715476p0f + 0x1.8p23f, n = rounded - 0x1.8p23f; \
        const float##N r = n * -0x1.7f7d1cp-20f + (n * -0x1.62e4p-1f + held), r2 = r * r; \
        const float##N p = (r2 * 0x1.6a2436p-10f + (r * 0x1.1239e0p-7f + 0x1.5558f2p-5f)) * r2 + \
                           (r * 0x1.555492p-3f + 0x1.fffffcp-2f); \
        const int##N power = as_int##N(as_uint##N(rounded) - 0x4b400000U), first = power >> 1; \
        return (p * r2 + r + 1.0f) * as_float##N((first + 127) << 23) * as_float##N((power - first + 127) << 23); \
    } \
    OWN float##N cldag_pow(float##N x, float##N y) \
    { \
        /* y * log(x) needs more digits than a float has. log(m) = 2 atanh(s), by its series. */ \
        const int##N moved = as_int##N(as_uint##N(x) - 0x3f3504f3U); \
        const float##N m = as_float##N((moved & 0x7fffff) + 0x3f3504f3); \
        const double##N s = convert_double##N(m - 1.0f) / (convert_double##N(m) + 1.0); \
        const float##N z = convert_float##N(s * s); \
        const float##N rest = z * (z * (z * (z * (z * (1.0f / 11) + 1.0f / 9) + 1.0f / 7) + 1.0f / 5) + 1.0f / 3); \
        const double##N logarithm = convert_double##N(moved >> 23) * M_LN2 + 2.0 * (s * convert_double##N(rest) + s); \
        const double##N t = logarithm * convert_double##N(y); \
        const float##N high = convert_float##N(t), power = cldag_exp(high); \
        const int##N zero = (as_int##N(x) == 0) & (y > 0.0f); \
        const int##N usual = (x >= FLT_MIN) & (x <= FLT_MAX) & (fabs(high) < 87.0f) & (fabs(y) < 32.0f); \
        const float##N result = zero ? x : power * convert_float##N(t - convert_double##N(high)) + power; \
        return ANY(!(zero | usual)) ? ((zero | usual) ? result : pow(x, y)) : result; \
    } \
    /* (-1)^n sin(x - (n + shift) pi), for the n that brings the angle nearest to 0. */ \
    OWN float##N cldag_wave(float##N x, float shift) \
    { \
        const float##N rounded = (x * M_1_PI_F - shift) + 0x1.8p23f; \
        const double##N turns = convert_double##N((rounded - 0x1.8p23f) + shift); \
        const float##N r = convert_float##N(turns * -0x1.0b4611a626331p-33 + (turns * -0x1.921fb544p1 + convert_double##N(x))); \
        const float##N z = r * r, p = (z * 0x1.5d7c52p-19f - 0x1.9f6b96p-13f) * (z * z) + (z * 0x1.110ebcp-7f - 0x1.55554cp-3f); \
        return as_float##N(as_uint##N(p * z * r + r) ^ as_uint##N(rounded) << 31); \
    } \
    OWN float##N cldag_sin(float##N x) \
    { \
        const float##N result = fabs(x) < 0x1p-12f ? x : cldag_wave(x, 0.0f); \
        return ANY(!(fabs(x) < 0x1p14f)) ? (fabs(x) < 0x1p14f ? result : sin(x)) : result; \
    } \
    OWN float##N cldag_cos(float##N x) \
    { \
        const float##N result = cldag_wave(x, -0.5f); \
        return ANY(!(fabs(x) < 0x1p14f)) ? (fabs(x) < 0x1p14f ? result : cos(x)) : result; \
    }
MATH(, )
MATH(4, any)
MATH(8, any)
MATH(16, any)
