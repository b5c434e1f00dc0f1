/* The number rules of the device: which type each operation works in, and the instructions that do it. */
#include "ir/builder.h"

#include <float.h>
#include <math.h>

enum { EXACT_IN_FLOAT = 1 << FLT_MANT_DIG };

Scalar common_type(Term *const *terms, int count)
{
    bool floats = false, doubles = false, longs = false, has_signed = false, has_unsigned = false;
    bool ulongs = false, negatives = false;
    for (int i = 0; i < count; i++) {
        Scalar type = terms[i]->type;
        ulongs |= type == SCALAR_ULONG;
        negatives |= terms[i]->least < 0;
        floats |= scalar_is_float(type);
        doubles |= type == SCALAR_DOUBLE;
        longs |= scalar_size(type) == sizeof(int64_t);
        has_unsigned |= type == SCALAR_UINT || type == SCALAR_ULONG;
        has_signed |= type != SCALAR_UINT && type != SCALAR_ULONG;
    }
    if (floats)
        return doubles ? SCALAR_DOUBLE : SCALAR_FLOAT;
    if (ulongs && !negatives)
        return SCALAR_ULONG;
    return scalar_integer(longs || (has_signed && has_unsigned) ? sizeof(int64_t) : sizeof(int32_t),
                          has_signed);
}

Scalar float_type(Term *const *terms, int count)
{
    return common_type(terms, count) == SCALAR_DOUBLE ? SCALAR_DOUBLE : SCALAR_FLOAT;
}

static Term *integer(Code *code, Scalar type, int64_t value)
{
    return term_const(code, type, number_int(value));
}

/* The name under which a known value is passed at launch; NULL for a literal. */
static const char *launch_name(const Term *term)
{
    return term->literal ? NULL : term->name ? term->name : "value";
}

static Term *binary(Code *code, Op op, Scalar type, Term *a, Term *b)
{
    bool compares = op >= OP_LT && op <= OP_NE;
    return term_op(code, op, compares ? SCALAR_UCHAR : type, term_cast(code, a, type),
                   term_cast(code, b, type), NULL);
}

static Term *choose(Code *code, Scalar type, Term *condition, Term *yes, Term *no)
{
    return term_op(code, OP_SELECT, type, term_truth(code, condition), term_cast(code, yes, type),
                   term_cast(code, no, type));
}

/* As floats, large integers would seem equal to a bound near them. So a large literal or let that is compared
 * with an integer becomes the integer that gives the same answers. */
static Term *whole_bound(Code *code, Term *bound, const Term *other, Op op, bool is_first)
{
    if (!bound->weak || !bound->known || scalar_is_float(other->type))
        return bound;
    double value = number_as_double(bound->value.number),
           whole = (op == OP_LT) == is_first ? floor(value) : ceil(value);
    if (!(fabs(value) >= EXACT_IN_FLOAT && fabs(value) < 0x1p63) ||
        (whole != value && op != OP_LT && op != OP_LE))
        return bound;
    return term_host(code, launch_name(bound), (Quantity){number_int((int64_t)whole)}, type_of(SCALAR_LONG));
}

static Term *compare(Code *code, Op op, Term *a, Term *b)
{
    a = whole_bound(code, a, b, op, true);
    b = whole_bound(code, b, a, op, false);
    Scalar type = common_type((Term *[]){a, b}, 2);
    if (type != SCALAR_LONG || (a->most <= INT64_MAX && b->most <= INT64_MAX))
        return binary(code, op, type, a, b);
    /* No type holds both a ulong and a negative number, but the sign alone settles those cases. */
    Term *other = a->most > INT64_MAX ? b : a, *unsigned_answer = binary(code, op, SCALAR_ULONG, a, b);
    return choose(code, SCALAR_UCHAR, binary(code, OP_LT, SCALAR_LONG, other, integer(code, SCALAR_LONG, 0)),
                  integer(code, SCALAR_UCHAR, op == OP_NE || (op != OP_EQ && other == a)), unsigned_answer);
}

/* OpenCL takes the count modulo the width; here bits that are shifted out are gone. */
static Term *shift(Code *code, Op op, Term *const *args)
{
    Scalar type = args[0]->type == SCALAR_ULONG ? SCALAR_ULONG : common_type(args, 2);
    int64_t width = 8 * (int64_t)scalar_size(type);
    Term *shifted = binary(code, op, type, args[0], args[1]), *gone = integer(code, type, 0);
    if (args[1]->least >= 0 && args[1]->most < width)
        return shifted;
    if (op == OP_SHR && scalar_is_signed(type))
        gone = binary(code, op, type, args[0], integer(code, type, width - 1));
    return choose(
        code, type,
        binary(code, OP_LT, scalar_integer(scalar_size(type), false), args[1], integer(code, type, width)),
        shifted, gone);
}

/* A negative exponent gives the fraction rounded towards zero. */
static Term *integer_power(Code *code, Scalar type, Term *base, Term *exponent)
{
    Term *one = integer(code, type, 1), *product = one, *square = base;
    for (Wide bit = 1; bit <= MAX(exponent->most, 1); bit <<= 1) {
        Term *set = binary(code, OP_AND, type, exponent, term_const(code, type, number_uint((uint64_t)bit)));
        product = binary(code, OP_MUL, type, product, choose(code, type, set, square, one));
        square = binary(code, OP_MUL, type, square, square);
    }
    if (exponent->least >= 0)
        return product;
    Term *unit =
        binary(code, OP_EQ, type, term_op(code, OP_ABS, type, term_cast(code, base, type), NULL, NULL), one);
    Term *whole = binary(code, OP_LE, type, integer(code, type, 0), exponent);
    return choose(code, type, binary(code, OP_OR, SCALAR_UCHAR, unit, whole), product,
                  integer(code, type, 0));
}

static Term *power(Code *code, Term *const *args)
{
    Term *base = args[0], *exponent = args[1];
    double value = number_as_double(exponent->value.number);
    Scalar type = exponent->known && value < 0 ? float_type(args, 2) : common_type(args, 2);
    int64_t whole;
    bool floats = scalar_is_float(type);
    if (exponent->literal && number_whole(exponent->value.number, &whole) &&
        (!floats || ABS(value) <= UNROLLED_POWER)) {
        Term *product = term_power(code, type, base, (uint64_t)ABS(whole));
        return whole < 0 ? binary(code, OP_DIV, type, integer(code, type, 1), product) : product;
    }
    if (!floats)
        return integer_power(code, type, base, exponent);
    if (exponent->literal && value == 0.5)
        return term_call(code, "sqrt", type, term_cast(code, base, type), NULL, NULL);
    if (exponent->literal && ABS(value) < 3 && 2 * value == (int)(2 * value)) {
        /* Adding zero takes the sign from -0. */
        Term *x = binary(code, OP_ADD, type, base, integer(code, type, 0));
        return value < 0 ? term_power(code, type, term_call(code, "rsqrt", type, x, NULL, NULL),
                                      (uint64_t)(-2 * value))
                         : binary(code, OP_MUL, type, term_power(code, type, x, (uint64_t)value),
                                  term_call(code, "sqrt", type, x, NULL, NULL));
    }
    return term_call(code, "pow", type, term_cast(code, base, type), term_cast(code, exponent, type), NULL);
}

static Term *logic(Code *code, Operation operation, Term *const *args)
{
    Term *a = args[0], *b = args[1];
    if (term_truth(code, a) == a && term_truth(code, b) == b) {
        Term *result = binary(code, operation == DO_AND ? OP_AND : OP_OR, SCALAR_UCHAR, a, b);
        result->most = 1;
        return result;
    }
    return choose(code, common_type(args, 2), a, operation == DO_AND ? b : a, operation == DO_AND ? a : b);
}

/* A ulong that a long cannot hold, divided by what may be negative. The quotient and remainder are longs. */
static Term *divide_ulong(Code *code, Op op, Term *a, Term *b)
{
    Term *zero = integer(code, SCALAR_LONG, 0), *is_negative = binary(code, OP_LT, SCALAR_LONG, b, zero);
    Term *size = choose(code, SCALAR_ULONG, is_negative, binary(code, OP_SUB, SCALAR_LONG, zero, b), b);
    Term *rest = binary(code, OP_MOD, SCALAR_ULONG, a, size),
         *plain = binary(code, op, SCALAR_ULONG, a, size);
    Term *is_inexact = binary(code, OP_NE, SCALAR_LONG, rest, zero);
    Term *turned =
        op == OP_MOD
            ? choose(code, SCALAR_LONG, is_inexact, binary(code, OP_ADD, SCALAR_LONG, rest, b), zero)
            : binary(code, OP_SUB, SCALAR_LONG, binary(code, OP_SUB, SCALAR_LONG, zero, plain), is_inexact);
    return choose(code, SCALAR_LONG, is_negative, turned, plain);
}

static Term *call(Code *code, const Function *function, Scalar type, Term *const *args)
{
    Term *cast[3] = {0};
    for (int i = 0; i < function->arity; i++)
        cast[i] = term_cast(code, args[i], function->operation == DO_SCALING && i == 1 ? SCALAR_INT : type);
    return term_call(code, function->name, type, cast[0], cast[1], cast[2]);
}

static Term *emit(Code *code, const Function *function, Term *const *args)
{
    Operation operation = function->operation;
    Scalar type = common_type(args, function->arity);
    Term *a = args[0], *b = args[function->arity > 1];
    if (scalar_is_float(type) &&
        ((operation >= DO_BIT_OR && operation <= DO_SHR) || operation == DO_INVERT || operation == DO_BITS))
        return NULL;
    bool loses_ulong = type == SCALAR_LONG && (a->most > INT64_MAX || b->most > INT64_MAX);
    if (loses_ulong && (operation == DO_MIN || operation == DO_MAX))
        return operation == DO_MIN ? choose(code, SCALAR_LONG, compare(code, OP_LT, a, b), a, b)
                                   : choose(code, SCALAR_ULONG, compare(code, OP_LT, a, b), b, a);
    if (loses_ulong && a->most > INT64_MAX && (operation == DO_MOD || operation == DO_FLOOR_DIV))
        return divide_ulong(code, function->op, a, b);
    switch (operation) {
    case DO_OR:
    case DO_AND: return logic(code, operation, args);
    case DO_GT:
    case DO_GE: return compare(code, function->op, b, a);
    case DO_SHL:
    case DO_SHR: return shift(code, function->op, args);
    case DO_DIV: return binary(code, OP_DIV, float_type(args, 2), a, b);
    case DO_POWER: return power(code, args);
    case DO_NOT:
        return binary(code, OP_EQ, SCALAR_UCHAR, term_truth(code, a), integer(code, SCALAR_UCHAR, 0));
    case DO_INVERT:
        return binary(
            code, OP_XOR, type, a,
            term_const(code, type, scalar_is_signed(type) ? number_int(-1) : number_uint(UINT64_MAX)));
    case DO_NEG:
    case DO_ABS: return term_op(code, function->op, type, term_cast(code, a, type), NULL, NULL);
    case DO_WHERE: return choose(code, common_type(args + 1, 2), a, b, args[2]);
    case DO_MATH:
    case DO_ROUNDING: return call(code, function, float_type(args, function->arity), args);
    case DO_SCALING: return scalar_is_float(b->type) ? NULL : call(code, function, float_type(args, 1), args);
    /* These count and turn the bits of their first argument's own width. */
    case DO_BITS: return call(code, function, common_type(args, 1), args);
    default:
        return function_compares(function) ? compare(code, function->op, a, b)
                                           : binary(code, function->op, type, a, b);
    }
}

/* What the host can work out it does, so a subscript such as x + r - 1 stays a straight line, and 1 / 3 keeps
 * its digits for a double. */
static Term *fold(Code *code, const Function *function, Term *const *args, Term *result)
{
    Number numbers[3] = {0}, number;
    const char *name = NULL;
    bool fractions = false;
    for (int i = 0; i < function->arity; i++) {
        if (!args[i]->known || (scalar_is_float(args[i]->type) && !args[i]->weak))
            return result;
        numbers[i] = args[i]->value.number;
        fractions |= args[i]->weak;
        name = name ? name : launch_name(args[i]);
    }
    uint64_t bytes;
    if (!function_is_computable(function) || function_apply(function, numbers, &number))
        return result;
    if (scalar_is_float(result->type))
        return term_host(code, name, (Quantity){number_float(number_as_double(number))}, (Type){0});
    /* 2 ** 32 and 1 << 40 are ways to write a literal, so they do not wrap. */
    bool spells = !name && result->type == SCALAR_INT &&
                  (function->operation == DO_POWER || function->operation == DO_SHL);
    if (!number_store(number, result->type, &bytes))
        return spells ? term_host(code, NULL, (Quantity){number}, (Type){0}) : result;
    if (!name || fractions)
        return term_host(code, name, (Quantity){number}, type_of(result->type));
    result->known = true;
    result->value.number = number;
    result->least = result->most = number_wide(number);
    return result;
}

Term *term_apply(Code *code, const Function *function, Term *const *args)
{
    /* An integer is whole already, and a float would lose a large one's digits. */
    if (function->operation == DO_ROUNDING && !scalar_is_float(args[0]->type) &&
        (args[0]->least < -EXACT_IN_FLOAT || args[0]->most > EXACT_IN_FLOAT))
        return args[0];
    Term *result = emit(code, function, args);
    return result ? fold(code, function, args, result) : NULL;
}
