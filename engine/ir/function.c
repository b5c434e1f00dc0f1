#include "ir/function.h"

#include <math.h>
#include <string.h>

/* lgamma itself writes a global variable. */
static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

// clang-format off
#define INFIX(id, text, level, ...) [id] = {text, id, 2, level, __VA_ARGS__}
#define SPECIAL(id, text, count, ...) [id] = {text, id, count, __VA_ARGS__}
#define MATH1(f, ...) {#f, DO_MATH, 1, .one = f, __VA_ARGS__}
#define MATH2(f, ...) {#f, DO_MATH, 2, .two = f, __VA_ARGS__}
#define MATH(f, count, text) {#f, DO_MATH, count, .definition = (text)}
#define ROUNDING(f) {#f, DO_ROUNDING, 1, .one = (f)}
#define DEFINED(f, count, text) {#f, DO_DEFINED, count, .definition = (text)}
/* OpenCL lets these be less exact than the plain function; here they are the same. */
#define FAST(f, count, text) DEFINED(native_##f, count, text), DEFINED(half_##f, count, text)
#define CAST(f, type) {#f, DO_CAST, 1, .scalar = (type)}, {"as_" #f, DO_BITCAST, 1, .scalar = (type)}

static const Function functions[] = {
    INFIX(DO_OR, "or", 1),
    INFIX(DO_AND, "and", 2),
    INFIX(DO_LT, "<", 4, OP_LT),
    INFIX(DO_LE, "<=", 4, OP_LE),
    INFIX(DO_GT, ">", 4, OP_LT),
    INFIX(DO_GE, ">=", 4, OP_LE),
    INFIX(DO_EQ, "==", 4, OP_EQ, .complex = "real(a) == real(b) and imag(a) == imag(b)"),
    INFIX(DO_NE, "!=", 4, OP_NE, .complex = "not a == b"),
    INFIX(DO_BIT_OR, "|", 5, OP_OR),
    INFIX(DO_BIT_XOR, "^", 6, OP_XOR),
    INFIX(DO_BIT_AND, "&", 7, OP_AND),
    INFIX(DO_SHL, "<<", 8, OP_SHL),
    INFIX(DO_SHR, ">>", 8, OP_SHR),
    INFIX(DO_ADD, "+", 9, OP_ADD),
    INFIX(DO_SUB, "-", 9, OP_SUB),
    INFIX(DO_MUL, "*", 10, OP_MUL,
          .complex = "complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b))"),
    INFIX(DO_DIV, "/", 10, OP_DIV,
          .complex = "s = max(abs(real(b)), abs(imag(b))); u = b / s; "
                     "a / s * conj(u) / (real(u) ** 2 + imag(u) ** 2)"),
    INFIX(DO_FLOOR_DIV, "//", 10, OP_FLOOR_DIV),
    INFIX(DO_MOD, "%", 10, OP_MOD),
    INFIX(DO_POWER, "**", 12, .complex = "where(a == 0, b == 0, exp(b * log(complex(real(a), imag(a)))))"),
    SPECIAL(DO_NOT, "not", 1, .complex = "a == 0"),
    SPECIAL(DO_NEG, "-", 1, .op = OP_NEG),
    SPECIAL(DO_INVERT, "~", 1),
    SPECIAL(DO_WHERE, "where", 3),
    SPECIAL(DO_MIN, "min", 2, .op = OP_MIN),
    SPECIAL(DO_MAX, "max", 2, .op = OP_MAX),
    SPECIAL(DO_ABS, "abs", 1, .op = OP_ABS, .complex = "hypot(real(a), imag(a))"),
    SPECIAL(DO_REAL, "real", 1, .definition = "a"),
    SPECIAL(DO_IMAG, "imag", 1, .definition = "0"),
    SPECIAL(DO_COMPLEX, "complex", 2),
    SPECIAL(DO_DOT, "dot", 2, .definition = "a * b"),
    SPECIAL(DO_SUM, "sum", 1),
    SPECIAL(DO_SAMPLE, "sample", 2),
    SPECIAL(DO_SIZE, "size", 1),
    SPECIAL(DO_DIM, "dim", 2),
    SPECIAL(DO_RANK, "rank", 1),
    SPECIAL(DO_IS_COMPLEX, "iscomplex", 1),
    SPECIAL(DO_TYPE, "type", 1),

    MATH1(acos), MATH1(acosh), MATH1(asin), MATH1(asinh), MATH1(atan), MATH1(atanh), MATH1(cbrt), MATH1(erf),
    MATH1(erfc), MATH1(exp2), MATH1(exp10), MATH1(expm1), MATH1(fabs), MATH1(log2), MATH1(log10), MATH1(log1p),
    MATH1(logb), MATH1(tgamma), {"lgamma", DO_MATH, 1, .one = log_gamma},
    MATH1(exp, .complex = "exp(real(a)) * complex(cos(imag(a)), sin(imag(a)))"),
    MATH1(log, .complex = "complex(log(abs(a)), arg(a))"),
    MATH1(sqrt, .complex = "t = sqrt(abs(a) / 2 + abs(real(a)) / 2); u = where(t == 0, 0, abs(imag(a)) / (2 * t)); "
                           "complex(where(real(a) < 0, u, t), copysign(where(real(a) < 0, t, u), imag(a)))"),
    MATH1(sin, .complex = "complex(sin(real(a)) * cosh(imag(a)), cos(real(a)) * sinh(imag(a)))"),
    MATH1(cos, .complex = "complex(cos(real(a)) * cosh(imag(a)), -sin(real(a)) * sinh(imag(a)))"),
    MATH1(sinh, .complex = "complex(sinh(real(a)) * cos(imag(a)), cosh(real(a)) * sin(imag(a)))"),
    MATH1(cosh, .complex = "complex(cosh(real(a)) * cos(imag(a)), sinh(real(a)) * sin(imag(a)))"),
    MATH1(tan), MATH1(tanh),
    MATH2(atan2), MATH2(copysign), MATH2(fdim), MATH2(fmax), MATH2(fmin), MATH2(fmod), MATH2(hypot),
    MATH2(remainder), MATH2(pow, .complex = "a ** b"), {"powr", DO_MATH, 2, .two = pow},
    MATH(nextafter, 2, NULL),
    MATH(acospi, 1, "acos(a) / pi"), MATH(asinpi, 1, "asin(a) / pi"), MATH(atanpi, 1, "atan(a) / pi"),
    MATH(cospi, 1, "cos(pi * a)"), MATH(sinpi, 1, "sin(pi * a)"), MATH(tanpi, 1, "tan(pi * a)"),
    MATH(atan2pi, 2, "atan2(a, b) / pi"), MATH(rsqrt, 1, "1 / sqrt(a)"), MATH(fma, 3, "a * b + c"),
    MATH(maxmag, 2, "a if abs(a) > abs(b) else b if abs(b) > abs(a) else fmax(a, b)"),
    MATH(minmag, 2, "a if abs(a) < abs(b) else b if abs(b) < abs(a) else fmin(a, b)"),
    ROUNDING(ceil), ROUNDING(floor), ROUNDING(rint), ROUNDING(round), ROUNDING(trunc),
    {"ldexp", DO_SCALING, 2, .definition = "a * 2.0 ** b"},
    {"pown", DO_SCALING, 2, .definition = "pow(a, b)"},
    {"rootn", DO_SCALING, 2, .definition = "sign(a) * pow(abs(a), 1 / b) if b % 2 else pow(a, 1 / b)"},
    {"popcount", DO_BITS, 1}, {"clz", DO_BITS, 1}, {"mul_hi", DO_BITS, 2}, {"rotate", DO_BITS, 2},

    DEFINED(clamp, 3, "min(max(a, b), c)"),
    DEFINED(ceil_div, 2, "a // b + (a % b != 0)"),
    DEFINED(round_up, 2, "ceil_div(a, b) * b"),
    DEFINED(mad, 3, "a * 1.0 * b + c"),
    DEFINED(mix, 3, "a + (b * 1.0 - a) * c"),
    DEFINED(step, 2, "1.0 - (b < a) + imag(a) + imag(b)"),
    DEFINED(smoothstep, 3, "t = clamp((c - a) / (b - a), 0, 1); t * t * (3 - 2 * t)"),
    DEFINED(sign, 1, "where(a > 0, 1.0, where(a < 0, -1.0, 0.0)) + imag(a)"),
    DEFINED(fract, 1, "f = a - floor(a); where(f == 1, nextafter(f, 0), f)"),
    DEFINED(ilogb, 1, "int(logb(a))"),
    DEFINED(degrees, 1, "a * (180 / pi)"),
    DEFINED(radians, 1, "a * (pi / 180)"),
    DEFINED(isnan, 1, "a != a"),
    DEFINED(isinf, 1, "abs(a) == inf"),
    DEFINED(isfinite, 1, "abs(a) < inf"),
    DEFINED(signbit, 1, "copysign(1, a) < 0"),
    DEFINED(arg, 1, "atan2(imag(a), real(a))"),
    {"conj", DO_DEFINED, 1, .definition = "a", .complex = "complex(real(a), -imag(a))"},
    DEFINED(length, 1, "sqrt(dot(a * 1.0, a))"),
    DEFINED(distance, 2, "length(a * 1.0 - b)"),
    DEFINED(normalize, 1, "n = length(a); where(n == 0, a, a / n)"),
    DEFINED(cross, 2, "a.yzx * b.zxy - a.zxy * b.yzx"),
    FAST(cos, 1, "cos(a)"), FAST(sin, 1, "sin(a)"), FAST(tan, 1, "tan(a)"), FAST(exp, 1, "exp(a)"),
    FAST(exp2, 1, "exp2(a)"), FAST(exp10, 1, "exp10(a)"), FAST(log, 1, "log(a)"), FAST(log2, 1, "log2(a)"),
    FAST(log10, 1, "log10(a)"), FAST(sqrt, 1, "sqrt(a)"), FAST(rsqrt, 1, "rsqrt(a)"), FAST(recip, 1, "1 / a"),
    FAST(divide, 2, "a / b"), FAST(powr, 2, "powr(a, b)"),

    CAST(char, SCALAR_CHAR), CAST(uchar, SCALAR_UCHAR), CAST(short, SCALAR_SHORT), CAST(ushort, SCALAR_USHORT),
    CAST(int, SCALAR_INT), CAST(uint, SCALAR_UINT), CAST(long, SCALAR_LONG), CAST(ulong, SCALAR_ULONG),
    CAST(half, SCALAR_HALF), CAST(float, SCALAR_FLOAT), CAST(double, SCALAR_DOUBLE),

    {"reduce_sum", DO_REDUCE, 1, .op = OP_REDUCE_SUM},
    {"reduce_min", DO_REDUCE, 1, .op = OP_REDUCE_MIN},
    {"reduce_max", DO_REDUCE, 1, .op = OP_REDUCE_MAX},
    {"reduce_argmin", DO_REDUCE, 1, .op = OP_REDUCE_ARGMIN},
    {"reduce_argmax", DO_REDUCE, 1, .op = OP_REDUCE_ARGMAX},
};
// clang-format on

const Function *function_of(Operation operation)
{
    return &functions[operation];
}

const Function *function_find(const char *name)
{
    for (size_t i = DO_WHERE; i < G_N_ELEMENTS(functions); i++)
        if (strcmp(name, functions[i].name) == 0)
            return &functions[i];
    return NULL;
}

void function_suggest(Suggestion *suggestion)
{
    for (size_t i = DO_WHERE; i < G_N_ELEMENTS(functions); i++)
        if (functions[i].operation != DO_REDUCE)
            suggestion_offer(suggestion, functions[i].name);
}

bool function_compares(const Function *function)
{
    return function->operation >= DO_LT && function->operation <= DO_NE;
}
