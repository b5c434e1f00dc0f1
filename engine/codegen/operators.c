/* OpenCL C for each operation, the same text for scalars and vectors, with nothing left undefined. */
#include "codegen/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* An instruction with its arguments as variables of its own width. */
typedef struct {
    Writer *writer;
    const Instr *instr;
    int lanes;
    Scalar from;      /* the type of the first argument */
    const char *type; /* of the result */
    const char *a, *b, *c;
} Operation;

static size_t register_size(Scalar scalar)
{
    return scalar == SCALAR_HALF ? sizeof(float) : scalar_size(scalar);
}

const char *literal_text(Writer *writer, Scalar type, Number number)
{
    uint64_t bytes = 0;
    number_store(number, type, &bytes);
    number = number_load(type, &bytes);
    const char *name = lanes_type(type, 1), *suffix = scalar_size(type) == sizeof(int64_t) ? "L" : "";
    if (!scalar_is_float(type) && number.kind == NUMBER_INT && number.i < 0)
        return text(writer, "(%s)(%" PRId64 "%s - 1)", name, number.i + 1, suffix);
    if (!scalar_is_float(type))
        return text(writer, "(%s)%" PRIu64 "U%s", name, number.u, suffix);
    if (!isfinite(number.f))
        return text(writer, "(%s)%s", name,
                    isnan(number.f) ? "NAN"
                    : number.f < 0  ? "-INFINITY"
                                    : "INFINITY");
    char digits[NUMBER_TEXT_SIZE];
    number_text(number, type == SCALAR_DOUBLE ? SCALAR_DOUBLE : SCALAR_FLOAT, digits);
    return text(writer, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                type == SCALAR_DOUBLE ? "" : "f");
}

static const char *constant(const Operation *op, Scalar type, Number number)
{
    return text(op->writer, "(%s)(%s)", lanes_type(type, op->lanes), literal_text(op->writer, type, number));
}

static const char *convert(const Operation *op, Scalar to, const char *value)
{
    return text(op->writer, "convert_%s(%s)", lanes_type(to, op->lanes), value);
}

const char *mask_text(Writer *writer, const char *comparison, Scalar from, Scalar to, int lanes)
{
    if (lanes == 1 || register_size(from) == register_size(to))
        return text(writer, "(%s)", comparison);
    return text(writer, "convert_%s(%s)", lanes_type(scalar_integer(register_size(to), true), lanes),
                comparison);
}

static const char *plain_extreme(Writer *writer, bool greater, const char *a, const char *b)
{
    return text(writer, "%2$s %3$c %1$s ? %2$s : %1$s", a, b, greater ? '>' : '<');
}

static const char *native_extreme(Writer *writer, bool greater, int lanes, const char *a, const char *b)
{
    const char *type = lanes_type(SCALAR_FLOAT, lanes), *items[OPENCL_LANES];
    a = define(writer, type, a);
    b = define(writer, type, b);
    for (int lane = 0; lane < lanes; lane++) {
        items[lane] = variable(writer, "float", NULL);
        emit_do(writer, "asm(\"%s.NaN.f32 %%0, %%1, %%2;\" : \"=f\"(%s) : \"f\"(%s), \"f\"(%s))",
                greater ? "max" : "min", items[lane], lanes > 1 ? lane_of(writer, a, lane) : a,
                lanes > 1 ? lane_of(writer, b, lane) : b);
    }
    return vector_of(writer, SCALAR_FLOAT, items, lanes);
}

/* The extreme of floats `a` and `b`, or a NaN if `a` is one or `unordered` holds. */
static const char *guarded_extreme(Writer *writer, bool greater, Scalar type, int lanes, const char *a,
                                   const char *b, const char *unordered)
{
    const char *plain = plain_extreme(writer, greater, a, b);
    if (writer->target->cpu && type != SCALAR_DOUBLE && lanes == OPENCL_LANES &&
        writer->target->vector_bytes == lanes * (int)sizeof(float))
        plain = text(writer, "EXTREME16(%s, %s, %s)", greater ? "max, >" : "min, <", a, b);
    if (lanes == 1)
        return text(writer, "%s ? NAN : (%s)", unordered, plain);
    /* A comparison's true is all ones, which is a NaN. Setting those bits, unlike a second choice, leaves the
     * first a single instruction. */
    return text(writer, "as_%s(as_%s(%s) | (%s))", lanes_type(type, lanes),
                lanes_type(scalar_integer(register_size(type), true), lanes), plain, unordered);
}

const char *extreme_text(Writer *writer, bool greater, Scalar type, int lanes, const char *a, const char *b)
{
    if (!scalar_is_float(type))
        return plain_extreme(writer, greater, a, b);
    if (writer->target->has_ptx && type != SCALAR_DOUBLE)
        return native_extreme(writer, greater, lanes, a, b);
    return guarded_extreme(writer, greater, type, lanes, a, b, text(writer, "%1$s != %1$s", b));
}

/* Signed overflow is undefined in OpenCL C, so it is done unsigned. */
static const char *wrapping(Writer *writer, Scalar type, int lanes, const char *a, const char *symbol,
                            const char *b)
{
    if (scalar_is_float(type) || !scalar_is_signed(type) || scalar_size(type) < sizeof(int32_t))
        return text(writer, "%s %s %s", a, symbol, b);
    const char *bits = lanes_type(scalar_integer(scalar_size(type), false), lanes);
    return text(writer, "as_%s(as_%s(%s) %s as_%s(%s))", lanes_type(type, lanes), bits, a, symbol, bits, b);
}

const char *sum_text(Writer *writer, Scalar type, int lanes, const char *a, const char *b)
{
    return wrapping(writer, type, lanes, a, "+", b);
}

const char *accumulation_text(Writer *writer, int value, int lanes, const char *total)
{
    const Instr *instr = instr_at(writer, value);
    /* A sum that has been written out goes on from the total, and so needs no addition of its own. A CPU
     * would wait for the longer chain. */
    if (!writer->target->cpu && instr->op == OP_CALL && instr->summing && writer->at.known[instr->args[0]] &&
        writer->at.known[instr->args[1]] && writer->at.known[instr->args[2]])
        return text(writer, "%s(%s, %s, %s)", unit_built_in(writer->unit, "fma", instr->type, lanes),
                    value_text(writer, instr->args[0], lanes > 1),
                    value_text(writer, instr->args[1], lanes > 1),
                    accumulation_text(writer, instr->args[2], lanes, total));
    if (instr->op != OP_MUL || !scalar_is_float(instr->type) || !writer->target->has_fma ||
        !writer->at.known[instr->args[0]] || !writer->at.known[instr->args[1]])
        return sum_text(writer, instr->type, lanes, total, value_text(writer, value, lanes > 1));
    return text(writer, "%s(%s, %s, %s)", unit_built_in(writer->unit, "fma", instr->type, lanes),
                value_text(writer, instr->args[0], lanes > 1), value_text(writer, instr->args[1], lanes > 1),
                total);
}

static const char *binary(const Operation *op, const char *symbol)
{
    if (op->instr->exact)
        return text(op->writer, "%s %s %s", op->a, symbol, op->b);
    return wrapping(op->writer, op->instr->type, op->lanes, op->a, symbol, op->b);
}

static const char *negated(const Operation *op)
{
    if (scalar_is_float(op->instr->type))
        return text(op->writer, "-%s", op->a);
    return wrapping(op->writer, op->instr->type, op->lanes, constant(op, op->instr->type, number_int(0)), "-",
                    op->a);
}

/* PoCL's own abs takes a vector apart. */
static const char *magnitude(const Operation *op)
{
    return text(op->writer, "%1$s < %2$s ? %3$s : %1$s", op->a, constant(op, op->instr->type, number_int(0)),
                negated(op));
}

/* The n for which the second argument is the constant 2^n, with n from 0 to 30; otherwise -1. */
static int divisor_exponent(const Operation *op)
{
    const Instr *by = instr_at(op->writer, op->instr->args[1]);
    int exponent = 0;
    return by->op == OP_CONST && frexp(number_as_double(by->value.number), &exponent) == 0.5 &&
                   exponent > 0 && exponent < 32
               ? exponent - 1
               : -1;
}

static const char *float_division(const Operation *op, bool remainder)
{
    Writer *writer = op->writer;
    const char *type = op->type, *a = op->a, *b = op->b, *zero = constant(op, op->from, number_int(0));
    int exponent = divisor_exponent(op);
    /* By a power of two, each step of the plain formula is exact. */
    const char *rest =
        define(writer, type,
               exponent >= 0 ? text(writer, "%s - %s(%s * %s) * %s", a,
                                    unit_built_in(writer->unit, "trunc", op->from, op->lanes), a,
                                    constant(op, op->from, number_float(ldexp(1, -exponent))), b)
                             : text(writer, "%s(%s, %s)",
                                    unit_built_in(writer->unit, "fmod", op->from, op->lanes), a, b));
    const char *over = text(writer, "(%s != %s) & ((%s < %s) != (%s < %s))", rest, zero, rest, zero, b, zero);
    if (remainder)
        return text(writer, "%s == %s ? copysign(%s, %s) : (%s) ? %s + %s : %s", rest, zero, zero, b, over,
                    rest, b, rest);
    const char *whole = define(writer, type, text(writer, "rint((%s - %s) / %s)", a, rest, b));
    return text(writer, "%s == %s ? %s / %s : (%s) ? %s - %s : %s", b, zero, a, b, over, whole,
                constant(op, op->from, number_int(1)), whole);
}

/* LLVM 15 narrows a vector's division of bytes, and can then take its result for 0. A product is exact
 * here. */
static const char *byte_division(const Operation *op, bool remainder)
{
    const Instr *dividend = instr_at(op->writer, op->instr->args[0]),
                *divisor = instr_at(op->writer, op->instr->args[1]);
    if (!op->writer->target->cpu || op->lanes == 1 || dividend->least < 0 || dividend->most > UINT8_MAX ||
        divisor->op != OP_CONST || divisor->least < 1 || divisor->least > UINT8_MAX)
        return NULL;
    const char *quotient =
        text(op->writer, "((%s * %d) >> 16)", op->a, (int)((1 << 16) / divisor->least + 1));
    return remainder ? text(op->writer, "%s - %s * %s", op->a, quotient, op->b) : quotient;
}

static bool fits_int(const Instr *instr)
{
    return instr->least > INT32_MIN && instr->most <= INT32_MAX;
}

/* A CPU divides integers one at a time, but doubles as vectors. The reciprocal, which a loop need find only
 * once, is made a little too great. That lifts a whole quotient past any rounding error, and is too little to
 * lift another of 32 bits to the next whole number. */
const char *vector_quotient(Writer *writer, Scalar type, int lanes, const char *a, const char *b, bool small)
{
    if (!writer->target->cpu || !writer->target->has_double || lanes == 1)
        return NULL;
    const Operation *op = &(Operation){writer, .lanes = lanes};
    Scalar narrow = type == SCALAR_UINT ? SCALAR_UINT : SCALAR_INT;
    const char *quotient =
        text(writer, "%s * (0x1.0000000001p0 / %s)", convert(op, SCALAR_DOUBLE, convert(op, narrow, a)),
             convert(op, SCALAR_DOUBLE, convert(op, narrow, b)));
    quotient = convert(op, type, convert(op, narrow, quotient));
    if (small || scalar_size(type) <= sizeof(int32_t))
        return quotient;
    /* Longs seldom need their upper half. The bias brings small numbers of either sign into 31 bits. */
    const char *bits = text(writer, "(as_%1$s(%2$s) + %4$dUL) | (as_%1$s(%3$s) + %4$dUL)",
                            lanes_type(SCALAR_ULONG, lanes), a, b, scalar_is_signed(type) ? 1 << 30 : 0);
    return text(writer, "(RARELY(ANY_SET((%s) > (ulong)INT_MAX)) ? %s / %s : %s)", bits, a, b, quotient);
}

static const char *quotient_of_doubles(const Operation *op, const char *divisor)
{
    const Instr *dividend = instr_at(op->writer, op->instr->args[0]),
                *by = instr_at(op->writer, op->instr->args[1]);
    return by->op == OP_CONST ? NULL
                              : vector_quotient(op->writer, op->from, op->lanes, op->a, divisor,
                                                fits_int(dividend) && fits_int(by));
}

static const char *integer_division(const Operation *op, bool remainder)
{
    const char *of_bytes = byte_division(op, remainder);
    if (of_bytes)
        return of_bytes;
    Writer *writer = op->writer;
    const char *type = op->type, *a = op->a, *b = op->b;
    const char *zero = constant(op, op->from, number_int(0)), *one = constant(op, op->from, number_int(1));
    bool is_signed = scalar_is_signed(op->from);
    const Instr *dividend = instr_at(writer, op->instr->args[0]), *by = instr_at(writer, op->instr->args[1]);
    if (dividend->least >= 0 && by->least > 0) {
        const char *whole = quotient_of_doubles(op, b);
        if (whole)
            return remainder ? text(writer, "%s - %s * %s", a, whole, b) : whole;
        const char *bits = lanes_type(scalar_integer(scalar_size(op->from), false), op->lanes);
        return text(writer, "as_%s(as_%s(%s) %c as_%s(%s))", type, bits, a, remainder ? '%' : '/', bits, b);
    }
    int exponent = divisor_exponent(op);
    if (exponent >= 0)
        return remainder ? text(writer, "%s & (%s - %s)", a, b, one) : text(writer, "%s >> %d", a, exponent);
    /* Dividing by 0 traps, and so does dividing the least integer by -1. */
    const char *unsafe = is_signed ? text(writer, "(%s == %s) | (%s == -%s)", b, zero, b, one)
                                   : text(writer, "%s == %s", b, zero);
    const char *divisor = define(writer, type, text(writer, "(%s) ? %s : %s", unsafe, one, b));
    const char *whole = quotient_of_doubles(op, divisor);
    whole = define(writer, type, whole ? whole : text(writer, "%s / %s", a, divisor));
    const char *rest = define(writer, type, text(writer, "%s - %s * %s", a, whole, divisor));
    if (!is_signed)
        return remainder ? rest : text(writer, "%s == %s ? %s : %s", b, zero, zero, whole);
    const char *over = text(writer, "((%s != %s) & ((%s ^ %s) < %s))", rest, zero, rest, b, zero);
    if (remainder)
        return text(writer, "%s ? %s + %s : %s", over, rest, b, rest);
    return text(writer, "(%s) ? %s : %s ? %s - %s : %s", unsafe, binary(op, "*"), over, whole, one, whole);
}

/* From a float to 32 bits or fewer, NVIDIA's own instruction saturates, and makes 0 of a NaN. */
static const char *native_float_to_integer(const Operation *op, bool rounds)
{
    Writer *writer = op->writer;
    Scalar to = op->instr->type;
    const char *value = define(writer, lanes_type(SCALAR_FLOAT, op->lanes), op->a), *items[OPENCL_LANES];
    for (int lane = 0; lane < op->lanes; lane++) {
        items[lane] = variable(writer, "int", NULL);
        emit_do(writer, "asm(\"cvt.r%ci.%c%zu.f32 %%0, %%1;\" : \"=r\"(%s) : \"f\"(%s))", rounds ? 'n' : 'z',
                scalar_is_signed(to) ? 's' : 'u', 8 * scalar_size(to), items[lane],
                op->lanes > 1 ? lane_of(writer, value, lane) : value);
    }
    return convert(op, to, vector_of(writer, SCALAR_INT, items, op->lanes));
}

/* Drivers' own saturating conversions disagree on NaN, and on CPUs they are slow. */
static const char *float_to_integer(const Operation *op, bool rounds)
{
    Writer *writer = op->writer;
    Scalar to = op->instr->type, from = op->from == SCALAR_DOUBLE ? SCALAR_DOUBLE : SCALAR_FLOAT;
    if (writer->target->has_ptx && !writer->schedule->plain && from == SCALAR_FLOAT &&
        scalar_size(to) <= sizeof(int32_t))
        return native_float_to_integer(op, rounds);
    const char *type = lanes_type(from, op->lanes);
    int bits = 8 * (int)scalar_size(to) - scalar_is_signed(to), digits = from == SCALAR_DOUBLE ? 53 : 24;
    double limit = ldexp(1, bits), highest = limit - ldexp(1, MAX(bits - digits, 0));
    const char *low = constant(op, from, number_float(scalar_is_signed(to) ? -limit : 0));
    const char *high = constant(op, from, number_float(highest));

    const char *value = op->a;
    if (scalar_is_signed(to))
        value = define(writer, type, text(writer, "%s == %s ? %s : (%s)(0)", value, value, value, type));
    value = define(writer, type, text(writer, "%s > %s ? %s : %s", value, low, value, low));
    value = define(writer, type, text(writer, "%s < %s ? %s : %s", value, high, value, high));
    if (rounds && bits < digits - 1) {
        /* Adding this pushes the fraction out of the float. */
        const char *large = constant(op, from, number_float(ldexp(1.5, digits - 1)));
        value = text(writer, "(%s + %s) - %s", value, large, large);
    } else if (rounds) {
        value = text(writer, "rint(%s)", value);
    }
    value = convert(op, to, scalar_size(to) < sizeof(int32_t) ? convert(op, SCALAR_INT, value) : value);
    if (bits <= digits)
        return value;
    const char *beyond = text(writer, "%s >= %s", op->a, constant(op, from, number_float(limit)));
    return text(writer, "%s ? %s : %s", mask_text(writer, beyond, from, to, op->lanes),
                constant(op, to, number_uint(UINT64_MAX)), value);
}

/* Halves can only be made by storing them. Returns the name of a private array of their bits. */
static const char *half_bits(const Operation *op, const char *value, bool from_bits)
{
    Writer *writer = op->writer;
    const char *bits = lanes_type(SCALAR_USHORT, op->lanes),
               *width = op->lanes > 1 ? number(writer, op->lanes) : "";
    const char *name = variable(writer, bits, from_bits ? text(writer, "as_%s(%s)", bits, value) : NULL);
    if (!from_bits)
        emit_do(writer, "vstore_half%s_rte(%s, 0, (private half *)&%s)", width, value, name);
    return name;
}

static const char *half_value(const Operation *op, const char *bits)
{
    const char *width = op->lanes > 1 ? text(op->writer, "%d", op->lanes) : "";
    return text(op->writer, "vload_half%s(0, (private const half *)&%s)", width, bits);
}

/* What a value is the floor of, if that is at hand; otherwise the value itself. */
static int before_floor(const Writer *writer, int value)
{
    const Instr *instr = instr_at(writer, value);
    return instr->op == OP_CALL && g_str_equal(instr->name, "floor") && writer->at.known[instr->args[0]]
               ? instr->args[0]
               : value;
}

/* Whether a value is the floor of a float, as an int that a float's fraction has room for. A GPU converts
 * slowly, but adding 1.5 * 2^23 leaves that int in the last bits. */
static bool is_small_floor(const Writer *writer, const Instr *instr)
{
    return !writer->target->cpu && !writer->schedule->plain && instr->op == OP_CAST &&
           instr->type == SCALAR_INT && instr->exact && MAX(-instr->least, instr->most) < 1 << 22 &&
           instr_at(writer, instr->args[0])->type == SCALAR_FLOAT &&
           (instr->least >= 0 || before_floor(writer, instr->args[0]) != instr->args[0]);
}

static const char *small_floor(const Operation *op)
{
    Writer *writer = op->writer;
    const char *number = value_text(writer, before_floor(writer, op->instr->args[0]), op->lanes > 1),
               *items[OPENCL_LANES];
    for (int lane = 0; lane < op->lanes; lane++)
        items[lane] = text(writer, "small_floor(%s)",
                           op->lanes > 1 ? lane_of(writer, text(writer, "(%s)", number), lane) : number);
    return vector_of(writer, SCALAR_INT, items, op->lanes);
}

static const char *conversion(const Operation *op)
{
    Scalar to = op->instr->type;
    if (op->from == to)
        return op->a;
    if (is_small_floor(op->writer, op->instr))
        return small_floor(op);
    if (op->instr->op == OP_CAST && to == SCALAR_FLOAT &&
        is_small_floor(op->writer, instr_at(op->writer, op->instr->args[0])))
        return text(op->writer, "as_%s(%s + 0x4B400000) - 0x1.8p23f", op->type, op->a);
    if (op->instr->op == OP_BITCAST && to == SCALAR_HALF)
        return half_value(op, half_bits(op, op->a, true));
    if (op->instr->op == OP_BITCAST)
        return text(op->writer, "as_%s(%s)", op->type,
                    op->from == SCALAR_HALF ? half_bits(op, op->a, false) : op->a);
    if (to == SCALAR_HALF)
        return half_value(
            op, half_bits(op, scalar_is_float(op->from) ? op->a : convert(op, SCALAR_FLOAT, op->a), false));
    /* Only ints become floats in one instruction everywhere. */
    if (scalar_is_float(to) && !scalar_is_float(op->from) && op->from > SCALAR_INT &&
        !op->writer->schedule->plain && fits_int(instr_at(op->writer, op->instr->args[0])))
        return convert(op, to, convert(op, SCALAR_INT, op->a));
    if (op->instr->exact && (op->instr->op == OP_CAST || !scalar_is_float(op->from)))
        return convert(op, to, op->a);
    if (scalar_is_float(op->from) && !scalar_is_float(to))
        return float_to_integer(op, op->instr->op == OP_ROUND);
    if (op->instr->op == OP_ROUND && !scalar_is_float(to))
        return text(op->writer, "convert_%s_sat(%s)", op->type, op->a);
    return convert(op, to, op->a);
}

static const char *comparison(const Operation *op, const char *symbol)
{
    /* True is 1 for scalars and -1 for vectors. */
    return convert(op, SCALAR_UCHAR,
                   text(op->writer, "%s(%s %s %s)", op->lanes > 1 ? "-" : "", op->a, symbol, op->b));
}

/* Whether a float is known not to be NaN. The depth is limited, since a sorting network has very many
 * paths. */
static bool is_number(const Writer *writer, int value, int depth)
{
    const Instr *instr = instr_at(writer, value);
    if (depth > 0 && instr->op == OP_CALL &&
        (g_str_equal(instr->name, "fmin") || g_str_equal(instr->name, "fmax")))
        return is_number(writer, instr->args[0], depth - 1) || is_number(writer, instr->args[1], depth - 1);
    if (depth > 0 && (instr->op == OP_MIN || instr->op == OP_MAX))
        return is_number(writer, instr->args[0], depth - 1) && is_number(writer, instr->args[1], depth - 1);
    if (instr->op == OP_CAST)
        return !scalar_is_float(instr_at(writer, instr->args[0])->type);
    return instr->op == OP_CONST && !isnan(number_as_double(instr->value.number));
}

/* A CPU needs no test of a number, and makes one test of two values. */
static const char *extreme(const Operation *op)
{
    Writer *writer = op->writer;
    bool greater = op->instr->op == OP_MAX, floats = writer->target->cpu && scalar_is_float(op->instr->type);
    const Instr *pair = instr_at(writer, op->instr->args[1]);
    if (floats && is_number(writer, op->instr->args[1], 3))
        return plain_extreme(writer, greater, op->a, op->b);
    if (!floats || pair->op != op->instr->op || !writer->at.known[pair->args[0]] ||
        !writer->at.known[pair->args[1]] || stage_use_count(writer->at.nest.stage, op->instr->args[1]) > 1)
        return extreme_text(writer, greater, op->instr->type, op->lanes, op->a, op->b);
    const char *b = value_text(writer, pair->args[0], op->lanes > 1),
               *c = value_text(writer, pair->args[1], op->lanes > 1);
    return guarded_extreme(writer, greater, op->instr->type, op->lanes, op->a,
                           define(writer, op->type, plain_extreme(writer, greater, b, c)),
                           text(writer, "(%1$s != %1$s) | (%2$s != %2$s)", b, c));
}

/* PoCL's own popcount takes a vector apart. This adds up pairs of bits, then fours, then bytes. */
static const char *count_ones(const Operation *op)
{
    Writer *writer = op->writer;
    size_t size = scalar_size(op->from);
    const char *type = lanes_type(scalar_integer(size, false), op->lanes),
               *all = text(writer, "~(%s)(0)", type);
    const char *sums = define(writer, type, text(writer, "as_%s(%s)", type, op->a));
    sums = define(writer, type, text(writer, "%1$s - (%1$s >> 1 & %2$s / 3)", sums, all));
    sums = define(writer, type, text(writer, "(%1$s & %2$s / 5) + (%1$s >> 2 & %2$s / 5)", sums, all));
    return text(writer, "as_%3$s(((%1$s + (%1$s >> 4)) & %2$s / 17) * (%2$s / 255) >> %4$d)", sums, all,
                op->type, 8 * (int)size - 8);
}

static const char *call(const Operation *op)
{
    const char *list = op->a, *name = op->instr->name;
    if (g_str_equal(name, "popcount") && op->writer->target->cpu && op->lanes > 1 &&
        scalar_size(op->from) >= sizeof(int32_t))
        return count_ones(op);
    /* A CPU's one instruction passes over a NaN on one side only. */
    for (int side = 0;
         side < 2 && op->writer->target->cpu && (g_str_equal(name, "fmin") || g_str_equal(name, "fmax"));
         side++)
        if (is_number(op->writer, op->instr->args[side], 3))
            return text(op->writer, "%1$s %3$c %2$s ? %1$s : %2$s", side ? op->a : op->b,
                        define(op->writer, op->type, side ? op->b : op->a),
                        g_str_equal(name, "fmin") ? '<' : '>');
    if (g_str_equal(name, "mad") && op->writer->target->has_fma)
        name = "fma";
    for (int i = 1; i < op->instr->arg_count; i++)
        list = text(op->writer, "%s, %s", list, i == 1 ? op->b : op->c);
    return text(op->writer, "%s(%s)", unit_built_in(op->writer->unit, name, op->instr->type, op->lanes),
                list);
}

/* Where a CPU's vector of ints takes several registers, and an operation's values all fit shorts, it is done
 * on shorts. The compiler drops the conversions between two such operations. Returns NULL for any other. */
static const char *on_shorts(const Operation *op)
{
    static const char *const forms[] = {[OP_ADD] = "%s + %s",
                                        [OP_SUB] = "%s - %s",
                                        [OP_MUL] = "%s * %s",
                                        [OP_AND] = "%s & %s",
                                        [OP_OR] = "%s | %s",
                                        [OP_XOR] = "%s ^ %s",
                                        [OP_ABS] = "%1$s < (short)0 ? -%1$s : %1$s",
                                        [OP_MIN] = "%1$s < %2$s ? %1$s : %2$s",
                                        [OP_MAX] = "%1$s > %2$s ? %1$s : %2$s",
                                        [OP_LT] = "-(%s < %s)",
                                        [OP_LE] = "-(%s <= %s)",
                                        [OP_EQ] = "-(%s == %s)",
                                        [OP_NE] = "-(%s != %s)",
                                        [OP_SELECT] = "%s != (short)0 ? %s : %s"};
    Writer *writer = op->writer;
    const Instr *instr = op->instr;
    bool fits = writer->target->cpu && op->lanes * (int)sizeof(int32_t) > writer->target->vector_bytes &&
                instr->op <= OP_SELECT && forms[instr->op] &&
                instr_at(writer, instr->args[instr->arg_count - 1])->type == SCALAR_INT;
    for (int i = -1; fits && i < instr->arg_count; i++) {
        const Instr *own = i < 0 ? instr : instr_at(writer, instr->args[i]);
        fits = own->least >= INT16_MIN && own->most <= INT16_MAX;
    }
    if (!fits)
        return NULL;
    const char *args[] = {op->a, op->b, op->c};
    for (int i = 0; i < instr->arg_count; i++)
        args[i] = convert(op, SCALAR_SHORT, args[i]);
    return convert(op, instr->type, text(writer, forms[instr->op], args[0], args[1], args[2]));
}

const char *operator_text(Writer *writer, int value)
{
    const Instr *instr = &writer->at.nest.stage->code[value];
    bool vector = value_is_vector(writer, value), is_float = scalar_is_float(instr->type);
    Operation op = {writer, instr, vector ? writer->at.lanes : 1, instr_at(writer, instr->args[0])->type};
    op.type = lanes_type(instr->type, op.lanes);
    const char **args[] = {&op.a, &op.b, &op.c};
    for (int i = 0; i < instr->arg_count; i++)
        *args[i] = value_text(writer, instr->args[i], vector);

    const char *narrow = on_shorts(&op);
    if (narrow)
        return narrow;
    switch (instr->op) {
    case OP_CONST: return literal_text(writer, instr->type, instr->value.number);
    case OP_UNIFORM:
        return uniform(writer, instr->name ? instr->name : "",
                       instr->type == SCALAR_HALF ? SCALAR_FLOAT : instr->type, instr->value);
    case OP_NEG: return negated(&op);
    case OP_ADD: return binary(&op, "+");
    case OP_SUB: return binary(&op, "-");
    case OP_MUL: return binary(&op, "*");
    case OP_DIV: return binary(&op, "/");
    case OP_FLOOR_DIV:
    case OP_MOD: return (is_float ? float_division : integer_division)(&op, instr->op == OP_MOD);
    case OP_SHL: return binary(&op, "<<");
    case OP_SHR: return text(writer, "%s >> %s", op.a, op.b);
    case OP_ABS: return is_float ? text(writer, "fabs(%s)", op.a) : magnitude(&op);
    case OP_MIN:
    case OP_MAX: return extreme(&op);
    case OP_AND: return text(writer, "%s & %s", op.a, op.b);
    case OP_OR: return text(writer, "%s | %s", op.a, op.b);
    case OP_XOR: return text(writer, "%s ^ %s", op.a, op.b);
    case OP_LT: return comparison(&op, "<");
    case OP_LE: return comparison(&op, "<=");
    case OP_EQ: return comparison(&op, "==");
    case OP_NE: return comparison(&op, "!=");
    case OP_SELECT: {
        if (!value_is_vector(writer, instr->args[0]))
            return text(writer, "%s ? %s : %s", value_text(writer, instr->args[0], false), op.b, op.c);
        const char *set = text(writer, "%s != %s", op.a, constant(&op, op.from, number_int(0)));
        return text(writer, "%s ? %s : %s", mask_text(writer, set, op.from, instr->type, op.lanes), op.b,
                    op.c);
    }
    case OP_CALL: return call(&op);

    default: return conversion(&op);
    }
}
