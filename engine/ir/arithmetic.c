/* Arithmetic on the host: Python's, in 64 bits, where overflow is an error. */
#include "ir/function.h"

#include <math.h>

static const char OVERFLOW_FAULT[] = "the result does not fit in 64 bits", ZERO_FAULT[] = "division by zero";

Wide number_wide(Number integer)
{
    return integer.kind == NUMBER_UINT ? (Wide)integer.u : (Wide)integer.i;
}

bool number_is_true(Number number)
{
    return number_as_double(number) != 0;
}

bool number_whole(Number number, int64_t *whole)
{
    return number_store(number, SCALAR_LONG, whole);
}

bool function_is_computable(const Function *function)
{
    Operation operation = function->operation;
    return operation <= DO_ABS || operation == DO_CAST || operation == DO_BITCAST || function->one ||
           function->two;
}

static bool compare(Operation operation, Number a, Number b)
{
    double x = number_as_double(a), y = number_as_double(b);
    if (a.kind != NUMBER_FLOAT && b.kind != NUMBER_FLOAT) {
        x = (double)(number_wide(a) - number_wide(b));
        y = 0;
    }
    switch (operation) {
    case DO_LT: return x < y;
    case DO_LE: return x <= y;
    case DO_GT: return x > y;
    case DO_GE: return x >= y;
    case DO_EQ: return x == y;
    default: return x != y;
    }
}

static const char *integer_power(Wide base, Wide exponent, Wide *result)
{
    for (*result = 1; exponent > 0; exponent >>= 1)
        if (((exponent & 1) && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return OVERFLOW_FAULT;
    return NULL;
}

static const char *on_integers(Operation operation, Wide a, Wide b, Wide *result)
{
    if ((operation == DO_FLOOR_DIV || operation == DO_MOD) && b == 0)
        return ZERO_FAULT;
    if ((operation == DO_SHL || operation == DO_SHR) && b < 0)
        return "a shift cannot be negative";
    switch (operation) {
    case DO_BIT_OR: *result = a | b; break;
    case DO_BIT_XOR: *result = a ^ b; break;
    case DO_BIT_AND: *result = a & b; break;
    case DO_SHL: return __builtin_mul_overflow(a, (Wide)1 << MIN(b, 65), result) ? OVERFLOW_FAULT : NULL;
    case DO_SHR: *result = a >> MIN(b, 65); break;
    case DO_ADD: *result = a + b; break;
    case DO_SUB: *result = a - b; break;
    case DO_MUL: return __builtin_mul_overflow(a, b, result) ? OVERFLOW_FAULT : NULL;
    case DO_FLOOR_DIV: *result = a / b - (a % b != 0 && (a < 0) != (b < 0)); break;
    case DO_MOD: *result = (a % b + b) % b; break;
    case DO_POWER: return integer_power(a, b, result);
    case DO_NEG: *result = -a; break;
    case DO_INVERT: *result = ~a; break;
    case DO_MIN: *result = MIN(a, b); break;
    case DO_MAX: *result = MAX(a, b); break;
    default: *result = ABS(a);
    }
    return NULL;
}

static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static const char *on_floats(const Function *function, double a, double b, double *result)
{
    Operation operation = function->operation;
    if (operation >= DO_DIV && operation <= DO_MOD && b == 0)
        return ZERO_FAULT;
    switch (operation) {
    case DO_ADD: *result = a + b; break;
    case DO_SUB: *result = a - b; break;
    case DO_MUL: *result = a * b; break;
    case DO_DIV: *result = a / b; break;
    case DO_FLOOR_DIV: *result = rint((a - floored_remainder(a, b)) / b); break;
    case DO_MOD: *result = floored_remainder(a, b); break;
    case DO_POWER: *result = pow(a, b); break;
    case DO_NEG: *result = -a; break;
    case DO_MIN: *result = isnan(a) || a < b ? a : b; break;
    case DO_MAX: *result = isnan(a) || a > b ? a : b; break;
    case DO_ABS: *result = fabs(a); break;
    case DO_MATH:
    case DO_ROUNDING: *result = function->one ? function->one(a) : function->two(a, b); break;
    default: return "bit operators need integers";
    }
    if (isfinite(a) && isfinite(b) && !isfinite(*result))
        return isnan(*result) ? "the result is not a number" : "the result is infinite";
    return NULL;
}

static const char *cast(Number number, Scalar to, Number *result)
{
    uint64_t bytes = number.u; /* an integer keeps its low bits */
    if (scalar_is_float(to))
        number_store(number, to, &bytes);
    else if (number.kind == NUMBER_FLOAT && !number_store(number_float(trunc(number.f)), to, &bytes))
        return "the type cannot hold the value";
    *result = number_load(to, &bytes);
    return NULL;
}

static Number bitcast(Number number, Scalar to)
{
    uint64_t bytes = number.u;
    if (number.kind == NUMBER_FLOAT && scalar_size(to) < sizeof(double))
        number_store(number, scalar_size(to) == sizeof(float) ? SCALAR_FLOAT : SCALAR_HALF, &bytes);
    return number_load(to, &bytes);
}

static const char *calculate(const Function *function, Number a, Number b, Number *result)
{
    Operation operation = function->operation;
    if (a.kind == NUMBER_FLOAT || b.kind == NUMBER_FLOAT || operation == DO_DIV || operation >= DO_MATH ||
        (operation == DO_POWER && number_wide(b) < 0)) {
        *result = number_float(0);
        const char *fault = on_floats(function, number_as_double(a), number_as_double(b), &result->f);
        int64_t whole;
        if (operation == DO_ROUNDING && number_whole(*result, &whole))
            *result = a.kind == NUMBER_FLOAT ? number_int(whole) : a;
        return fault;
    }
    Wide wide = 0;
    const char *fault = on_integers(operation, number_wide(a), number_wide(b), &wide);
    bool is_unsigned = a.kind == NUMBER_UINT || b.kind == NUMBER_UINT;
    if (!fault && (wide < INT64_MIN || wide > (is_unsigned ? (Wide)UINT64_MAX : (Wide)INT64_MAX)))
        return OVERFLOW_FAULT;
    *result = wide < 0 ? number_int((int64_t)wide) : number_uint((uint64_t)wide);
    return fault;
}

const char *function_apply(const Function *function, const Number *args, Number *result)
{
    Number a = args[0], b = function->arity > 1 ? args[1] : a;
    switch (function->operation) {
    case DO_OR: *result = number_is_true(a) ? a : b; break;
    case DO_AND: *result = number_is_true(a) ? b : a; break;
    case DO_NOT: *result = number_int(!number_is_true(a)); break;
    case DO_WHERE: *result = number_is_true(a) ? b : args[2]; break;
    case DO_CAST: return cast(a, function->scalar, result);
    case DO_BITCAST: *result = bitcast(a, function->scalar); break;
    default:
        if (!function_compares(function))
            return calculate(function, a, b, result);
        *result = number_int(compare(function->operation, a, b));
    }
    return NULL;
}
