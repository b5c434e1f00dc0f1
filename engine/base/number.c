#include "base/number.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef union {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} Bits;

Number number_int(int64_t value)
{
    return (Number){.kind = NUMBER_INT, .i = value};
}

Number number_uint(uint64_t value)
{
    return (Number){.kind = value > INT64_MAX ? NUMBER_UINT : NUMBER_INT, .u = value};
}

Number number_float(double value)
{
    return (Number){.kind = NUMBER_FLOAT, .f = value};
}

unsigned number_hash(Number number)
{
    return (unsigned)((number.u ^ number.u >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

double number_as_double(Number number)
{
    return number.kind == NUMBER_FLOAT ? number.f
           : number.kind == NUMBER_INT ? (double)number.i
                                       : (double)number.u;
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 0    ? ldexp(fraction, -24)
                       : exponent == 31 ? (fraction ? NAN : INFINITY)
                                        : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t half_bits(double value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (!(magnitude < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    /* A fraction that rounds up to 2048 carries into the exponent, as it should. */
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(magnitude, 10 - exponent))));
}

Number number_load(Scalar scalar, const void *bytes)
{
    Bits bits;
    memcpy(&bits, bytes, scalar_size(scalar));
    switch (scalar) {
    case SCALAR_CHAR: return number_int(bits.i8);
    case SCALAR_UCHAR: return number_int(bits.u8);
    case SCALAR_SHORT: return number_int(bits.i16);
    case SCALAR_USHORT: return number_int(bits.u16);
    case SCALAR_INT: return number_int(bits.i32);
    case SCALAR_UINT: return number_int(bits.u32);
    case SCALAR_LONG: return number_int(bits.i64);
    case SCALAR_ULONG: return number_uint(bits.u64);
    case SCALAR_HALF: return number_float(half_value(bits.u16));
    case SCALAR_FLOAT: return number_float(bits.f32);
    default: return number_float(bits.f64);
    }
}

/* The nearest value that some 64-bit integer type holds. */
static Number nearest_integer(double value, bool *exact)
{
    double rounded = rint(value);
    *exact = rounded == value && rounded >= -0x1p63 && rounded < 0x1p64;
    if (isnan(rounded))
        return number_int(0);
    if (rounded < 0)
        return number_int(rounded < -0x1p63 ? INT64_MIN : (int64_t)rounded);
    return number_uint(rounded >= 0x1p64 ? UINT64_MAX : (uint64_t)rounded);
}

bool number_store(Number number, Scalar scalar, void *bytes)
{
    Bits bits;
    bool exact = true;
    size_t size = scalar_size(scalar);
    if (scalar == SCALAR_HALF) {
        bits.u16 = half_bits(number_as_double(number));
    } else if (scalar == SCALAR_FLOAT) {
        bits.f32 = number.kind == NUMBER_INT ? (float)number.i : (float)number_as_double(number);
    } else if (scalar == SCALAR_DOUBLE) {
        bits.f64 = number_as_double(number);
    } else {
        if (number.kind == NUMBER_FLOAT)
            number = nearest_integer(number.f, &exact);
        uint64_t most = UINT64_MAX >> (64 - 8 * size + scalar_is_signed(scalar));
        int64_t least = scalar_is_signed(scalar) ? -(int64_t)most - 1 : 0;
        bool negative = number.kind == NUMBER_INT && number.i < 0;
        uint64_t held = negative ? (uint64_t)MAX(number.i, least) : MIN(number.u, most);
        exact = exact && held == number.u;
        switch (size) {
        case 1: bits.u8 = (uint8_t)held; break;
        case 2: bits.u16 = (uint16_t)held; break;
        case 4: bits.u32 = (uint32_t)held; break;
        default: bits.u64 = held;
        }
    }
    memcpy(bytes, &bits, size);
    return exact;
}

const char *number_text(Number number, Scalar scalar, char text[NUMBER_TEXT_SIZE])
{
    if (number.kind != NUMBER_FLOAT) {
        g_snprintf(text, NUMBER_TEXT_SIZE, number.kind == NUMBER_INT ? "%" PRId64 : "%" PRIu64, number.u);
        return text;
    }
    if (!scalar_is_float(scalar))
        scalar = SCALAR_DOUBLE;
    Bits want = {.u64 = 0}, got = {.u64 = 0};
    number_store(number, scalar, &want);
    /* %g drops trailing zeros, so starting at the digits that every value of the type keeps loses nothing. */
    for (int digits = scalar == SCALAR_DOUBLE ? 15 : scalar == SCALAR_FLOAT ? 6 : 3; digits <= 17; digits++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        g_ascii_formatd(text, NUMBER_TEXT_SIZE, format, number.f);
        number_store(number_float(g_ascii_strtod(text, NULL)), scalar, &got);
        if (got.u64 == want.u64)
            break;
    }
    return text;
}
