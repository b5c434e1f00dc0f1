/* exp and log of floats for CPUs, where drivers' own are calls that take most of a map's time. Each is within 2 ulp, as
 * OpenCL's 3 allow. The polynomials are minimax fits of relative error. N is a vector's width, or nothing. */
#define MATH(N) \
    static inline __attribute__((overloadable, always_inline)) float##N cldag_log(float##N x) \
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
    static inline __attribute__((overloadable, always_inline)) float##N cldag_exp(float##N x) \
    { \
        /* x = n * log(2) + r. The power of two is applied in two halves, so that neither overflows. */ \
        const float##N low = x < -104.0f ? (float##N)(-104.0f) : x, held = low > 89.0f ? (float##N)(89.0f) : low; \
        const float##N rounded = held * 0x1.715476p0f + 0x1.8p23f, n = rounded - 0x1.8p23f; \
        const float##N r = n * -0x1.7f7d1cp-20f + (n * -0x1.62e4p-1f + held), r2 = r * r; \
        const float##N p = (r2 * 0x1.6a2436p-10f + (r * 0x1.1239e0p-7f + 0x1.5558f2p-5f)) * r2 + \
                           (r * 0x1.555492p-3f + 0x1.fffffcp-2f); \
        const int##N power = as_int##N(as_uint##N(rounded) - 0x4b400000U), first = power >> 1; \
        return (p * r2 + r + 1.0f) * as_float##N((first + 127) << 23) * as_float##N((power - first + 127) << 23); \
    }
MATH()
MATH(4)
MATH(8)
MATH(16)
