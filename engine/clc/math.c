/* OpenCL C's functions of numbers and vectors. Those that the IR lacks are written out as the specification
 * defines them. */
#include "clc/interpreter.h"

#include <math.h>
#include <string.h>

enum { CALL_WORK = 15 };

/* One lane of a call. */
typedef struct {
    Interpreter *in;
    const Call *call;
    Scalar type; /* of the first argument */
    Sym *a, *b, *c;
} Lane;

static bool is(const Call *call, const char *name)
{
    return strcmp(call->name, name) == 0;
}

static bool among(const char *name, const char *names)
{
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    return strstr(names, spaced);
}

static Sym *op(const Lane *lane, COperator operation, Sym *a, Sym *b)
{
    return c_operate(lane->in, operation, lane->type, a, b, lane->call->node);
}

static Sym *real(const Lane *lane, double value)
{
    return sym_real(lane->in->symbols, lane->type, value, false);
}

static Sym *pick(const Lane *lane, Sym *condition, Sym *yes, Sym *no)
{
    return sym_select(lane->in->symbols, condition, yes, no);
}

static Sym *apply(const Lane *lane, const char *name, Sym *a, Sym *b)
{
    return c_call(lane->in, name, lane->type, a, b, NULL);
}

static Sym *multiply_add(const Lane *lane, Sym *a, Sym *b, Sym *c)
{
    add_work(lane->in, 1);
    return c_call(lane->in, "mad", lane->type, a, b, c);
}

static Sym *clamped(const Lane *lane, Sym *value, Sym *low, Sym *high)
{
    return apply(lane, "fmin", apply(lane, "fmax", value, low), high);
}

static Sym *real_test(const Lane *lane)
{
    static const char *const relations[] = {
        [C_LT] = "isless",         [C_LE] = "islessequal", [C_GT] = "isgreater",
        [C_GE] = "isgreaterequal", [C_EQ] = "isequal",     [C_NE] = "isnotequal"};
    const Call *call = lane->call;
    Symbols *symbols = lane->in->symbols;
    Sym *a = lane->a, *b = lane->b;
    for (COperator relation = C_LT; relation <= C_NE; relation++)
        if (is(call, relations[relation]))
            return op(lane, relation, a, b);
    if (is(call, "isnan"))
        return op(lane, C_NE, a, a);
    if (is(call, "isinf") || is(call, "isfinite"))
        return op(lane, is(call, "isinf") ? C_EQ : C_LT, apply(lane, "fabs", a, NULL), real(lane, INFINITY));
    if (is(call, "isnormal"))
        return sym_all(symbols, op(lane, C_LT, apply(lane, "fabs", a, NULL), real(lane, INFINITY)),
                       op(lane, C_GE, apply(lane, "fabs", a, NULL),
                          real(lane, lane->type == SCALAR_FLOAT ? G_MINFLOAT : G_MINDOUBLE)));
    if (is(call, "signbit"))
        return op(lane, C_LT, apply(lane, "copysign", real(lane, 1), a), real(lane, 0));
    if (is(call, "isunordered"))
        return sym_any(symbols, op(lane, C_NE, a, a), op(lane, C_NE, b, b));
    return is(call, "isordered") ? sym_all(symbols, op(lane, C_EQ, a, a), op(lane, C_EQ, b, b)) : NULL;
}

static Sym *real_common(const Lane *lane)
{
    const Call *call = lane->call;
    Sym *a = lane->a, *b = lane->b, *c = lane->c;
    if (is(call, "min") || is(call, "max"))
        return apply(lane, is(call, "min") ? "fmin" : "fmax", a, b);
    if (is(call, "clamp"))
        return clamped(lane, a, b, c);
    if (is(call, "mad"))
        return multiply_add(lane, a, b, c);
    if (is(call, "mix"))
        return multiply_add(lane, op(lane, C_SUB, b, a), c, a);
    if (is(call, "step"))
        return pick(lane, op(lane, C_LT, b, a), real(lane, 0), real(lane, 1));
    if (is(call, "smoothstep")) {
        Sym *t = clamped(lane, op(lane, C_DIV, op(lane, C_SUB, c, a), op(lane, C_SUB, b, a)), real(lane, 0),
                         real(lane, 1));
        return op(lane, C_MUL, op(lane, C_MUL, t, t),
                  op(lane, C_SUB, real(lane, 3), op(lane, C_MUL, real(lane, 2), t)));
    }
    if (is(call, "sign"))
        return pick(lane, op(lane, C_GT, apply(lane, "fabs", a, NULL), real(lane, 0)),
                    apply(lane, "copysign", real(lane, 1), a),
                    pick(lane, op(lane, C_EQ, a, a), a, real(lane, 0)));
    if (is(call, "degrees") || is(call, "radians"))
        return op(lane, C_MUL, a, real(lane, is(call, "degrees") ? 180 / G_PI : G_PI / 180));
    return NULL;
}

/* The functions that give a second result through a pointer. */
static Sym *real_pair(const Lane *lane, int index)
{
    const Call *call = lane->call;
    const char *second = is(call, "sincos")  ? "cos"
                         : is(call, "fract") ? "floor"
                         : is(call, "modf")  ? "trunc"
                                             : NULL;
    if (!second)
        return NULL;
    Sym *a = lane->a, *stored = apply(lane, second, a, NULL);
    memory_store(lane->in, lane->b, (Leaf){CTYPE_NUMBER, lane->type, index * (int)scalar_size(lane->type)},
                 stored, call->node);
    if (is(call, "sincos"))
        return apply(lane, "sin", a, NULL);
    Sym *rest = pick(lane, op(lane, C_EQ, a, stored), real(lane, 0), op(lane, C_SUB, a, stored));
    Sym *below_one = real(lane, lane->type == SCALAR_FLOAT ? 1 - 0x1p-24 : 1 - 0x1p-53);
    return is(call, "modf") ? apply(lane, "copysign", rest, a)
                            : pick(lane, op(lane, C_GT, rest, below_one), below_one, rest);
}

static Sym *real_function(const Lane *lane, int index)
{
    static const char plain[] = " acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt "
                                "ceil copysign cos cosh cospi erf erfc exp exp10 exp2 expm1 fabs "
                                "fdim floor fma fmax fmin fmod hypot ldexp lgamma log log10 log1p log2 logb "
                                "maxmag minmag nextafter pow pown powr remainder rint rootn round rsqrt "
                                "sin sinh sinpi sqrt tan tanh tanpi tgamma trunc ";
    static const char cheap[] = " ceil copysign fabs floor fma fmax fmin rint trunc ";
    const Call *call = lane->call;
    Sym *a = lane->a, *b = lane->b, *result = real_test(lane);
    if (result)
        return call->type->count > 1 ? sym_add(lane->in->symbols, lane->in->symbols->no, -1, result) : result;
    bool rough = g_str_has_prefix(call->name, "native_") || g_str_has_prefix(call->name, "half_");
    const char *name = rough ? strchr(call->name, '_') + 1 : call->name;
    if (rough && among(name, " divide recip "))
        return op(lane, C_DIV, b ? a : real(lane, 1), b ? b : a);
    double power = among(name, " pow pown ") && b->known ? number_as_double(sym_known_number(b)) : 0;
    if (power == 2 || power == 3 || power == 4) {
        Sym *square = op(lane, C_MUL, a, a);
        return power == 2 ? square : op(lane, C_MUL, square, power == 3 ? a : square);
    }
    if (is(call, "pown") && interval_within(b->range, (Interval){-(1 << 24), 1 << 24}))
        return apply(lane, "pow", a, c_convert(lane->in, b, SCALAR_INT, lane->type));
    if (!among(name, plain))
        return (result = real_common(lane)) ? result : real_pair(lane, index);
    add_work(lane->in, among(name, cheap) ? 1 : CALL_WORK);
    return c_call(lane->in, g_intern_string(call->name), lane->type, a, b, lane->c);
}

static Sym *integer_function(const Lane *lane)
{
    const Call *call = lane->call;
    Interpreter *in = lane->in;
    Symbols *symbols = in->symbols;
    Sym *a = lane->a, *b = lane->b, *c = lane->c;
    size_t size = scalar_size(lane->type);
    if (is(call, "min") || is(call, "max"))
        return sym_exact(symbols, is(call, "min") ? OP_MIN : OP_MAX, a, b);
    if (is(call, "clamp"))
        return sym_exact(symbols, OP_MIN, sym_exact(symbols, OP_MAX, a, b), c);
    if (is(call, "abs"))
        return c_abs(in, a);
    if (is(call, "mul24") || is(call, "mad24"))
        return op(lane, C_ADD, op(lane, C_MUL, a, b), c ? c : symbols->no);
    if (among(call->name, " clz popcount mul_hi rotate ") && size >= sizeof(int32_t))
        return c_call(in, g_intern_string(call->name), lane->type, a, b, NULL);
    if (is(call, "abs_diff"))
        return sym_wrap(
            symbols, sym_add(symbols, sym_exact(symbols, OP_MAX, a, b), -1, sym_exact(symbols, OP_MIN, a, b)),
            call->type->scalar, false);
    if (is(call, "upsample"))
        return sym_add(symbols, b, INT64_C(1) << 8 * size, a);
    /* The rest need a wider type. */
    if (size == sizeof(int64_t))
        return NULL;
    if (is(call, "add_sat") || is(call, "sub_sat"))
        return c_round(in, sym_add(symbols, a, is(call, "add_sat") ? 1 : -1, b), SCALAR_LONG, lane->type);
    if (is(call, "hadd") || is(call, "rhadd"))
        return sym_exact(symbols, OP_FLOOR_DIV,
                         sym_plus(symbols, sym_add(symbols, a, 1, b), is(call, "rhadd")),
                         sym_integer(symbols, 2, false));
    return NULL;
}

static Sym *conversion(const Lane *lane)
{
    const char *name = lane->call->name, *mode = strstr(name, "_rt");
    Scalar from = lane->type, to = lane->call->type->scalar;
    bool saturates = strstr(name, "_sat"), to_even = mode && mode[3] == 'e';
    if (scalar_is_float(to))
        return !mode || to_even ? c_convert(lane->in, lane->a, from, to) : NULL;
    if (!scalar_is_float(from))
        return (saturates ? c_round : c_convert)(lane->in, lane->a, from, to);
    if (saturates && to_even)
        return c_round(lane->in, lane->a, from, to);
    Sym *whole = !mode || mode[3] == 'z' ? lane->a
                                         : apply(lane,
                                                 to_even          ? "rint"
                                                 : mode[3] == 'p' ? "ceil"
                                                                  : "floor",
                                                 lane->a, NULL);
    return saturates ? sym_machine(lane->in->symbols, OP_CAST, NULL, to, from, whole, NULL, NULL)
                     : c_convert(lane->in, whole, from, to);
}

static Sym *has_top_bit(Interpreter *in, Sym *integer, Scalar type)
{
    return sym_compare(in->symbols, OP_LT,
                       c_convert(in, integer, type, scalar_integer(scalar_size(type), true)),
                       in->symbols->no);
}

static Sym *lane_function(const Lane *lane, int index)
{
    const Call *call = lane->call;
    Interpreter *in = lane->in;
    if (g_str_has_prefix(call->name, "convert_"))
        return conversion(lane);
    if (is(call, "select"))
        return pick(lane,
                    call->type->count > 1 ? has_top_bit(in, lane->c, call->types[2]->scalar)
                                          : sym_truth(in->symbols, lane->c),
                    lane->b, lane->a);
    if (is(call, "bitselect")) {
        Lane bits = {in, call, scalar_integer(scalar_size(lane->type), false)};
        Sym *a = sym_reinterpret(in->symbols, lane->a, lane->type, bits.type),
            *b = sym_reinterpret(in->symbols, lane->b, lane->type, bits.type);
        Sym *changes = op(&bits, C_BIT_AND, op(&bits, C_BIT_XOR, a, b),
                          sym_reinterpret(in->symbols, lane->c, lane->type, bits.type));
        return sym_reinterpret(in->symbols, op(&bits, C_BIT_XOR, a, changes), bits.type, lane->type);
    }
    return scalar_is_float(lane->type) ? real_function(lane, index) : integer_function(lane);
}

static Sym *dot(const Lane *lane, Leaves a, Leaves b)
{
    Sym *sum = op(lane, C_MUL, a.at[0], b.at[0]);
    for (int i = 1; i < a.count; i++)
        sum = multiply_add(lane, a.at[i], b.at[i], sum);
    return sum;
}

static Leaves each(const Lane *lane, COperator operation, Leaves a, Leaves b)
{
    Leaves result = leaves_new(lane->in, a.count);
    for (int i = 0; i < a.count; i++)
        result.at[i] = op(lane, operation, a.at[i], leaves_lane(b, i));
    return result;
}

/* length, distance and normalize, which scale a vector whose squares would overflow or vanish. */
static Leaves measure(const Lane *lane, const char *name, bool careful)
{
    const Call *call = lane->call;
    Leaves vector = call->count == 2 ? each(lane, C_SUB, call->args[0], call->args[1]) : call->args[0];
    double large = lane->type == SCALAR_FLOAT ? 0x1p90 : 0x1p600;
    Sym *squares = dot(lane, vector, vector), *scale = real(lane, 1);
    if (careful) {
        scale = pick(lane, op(lane, C_LT, squares, real(lane, 1 / large)), real(lane, large),
                     pick(lane, op(lane, C_GT, squares, real(lane, large)), real(lane, 1 / large), scale));
        vector = each(lane, C_MUL, vector, leaves_one(lane->in, scale));
        squares = dot(lane, vector, vector);
    }
    Sym *length = apply(lane, "sqrt", squares, NULL);
    if (strcmp(name, "normalize") != 0)
        return leaves_one(lane->in, op(lane, C_DIV, length, scale));
    /* Beside an infinite lane, the finite ones count for nothing. */
    Leaves finite = vector;
    vector = leaves_new(lane->in, finite.count);
    for (int i = 0; i < vector.count; i++) {
        Sym *huge = op(lane, C_EQ, apply(lane, "fabs", finite.at[i], NULL), real(lane, INFINITY));
        vector.at[i] =
            pick(lane, op(lane, C_EQ, squares, real(lane, INFINITY)),
                 apply(lane, "copysign", pick(lane, huge, real(lane, 1), real(lane, 0)), finite.at[i]),
                 finite.at[i]);
    }
    length = careful ? apply(lane, "sqrt", dot(lane, vector, vector), NULL) : length;
    return each(
        lane, C_DIV, careful ? vector : finite,
        leaves_one(lane->in, pick(lane, op(lane, C_EQ, length, real(lane, 0)), real(lane, 1), length)));
}

static Leaves cross(const Lane *lane, Leaves a, Leaves b)
{
    Leaves result = leaves_new(lane->in, a.count);
    for (int i = 0; i < a.count; i++) {
        int next = (i + 1) % 3, last = (i + 2) % 3;
        result.at[i] = i == 3 ? real(lane, 0)
                              : op(lane, C_SUB, op(lane, C_MUL, a.at[next], b.at[last]),
                                   op(lane, C_MUL, a.at[last], b.at[next]));
    }
    return result;
}

static Leaves shuffle(const Lane *lane)
{
    const Call *call = lane->call;
    Symbols *symbols = lane->in->symbols;
    Leaves mask = call->args[call->count - 1], result = leaves_new(lane->in, mask.count);
    int width = call->args[0].count, choices = width * (call->count - 1);
    for (int i = 0; i < mask.count; i++) {
        Sym *chosen = sym_exact(symbols, OP_MOD, mask.at[i], sym_integer(symbols, choices, false));
        result.at[i] = NULL;
        for (int k = 0; k < choices; k++)
            result.at[i] = pick(lane, sym_compare(symbols, OP_EQ, chosen, sym_integer(symbols, k, false)),
                                call->args[k / width].at[k % width], result.at[i]);
    }
    return result;
}

/* The functions in which lanes meet. */
static bool across_lanes(const Lane *lane, Leaves *result)
{
    const Call *call = lane->call;
    bool fast = g_str_has_prefix(call->name, "fast_");
    const char *name = call->name + (fast ? strlen("fast_") : 0);
    if (is(call, "any") || is(call, "all")) {
        Sym *answer = has_top_bit(lane->in, call->args[0].at[0], lane->type);
        for (int i = 1; i < call->args[0].count; i++)
            answer = (is(call, "any") ? sym_any : sym_all)(
                lane->in->symbols, answer, has_top_bit(lane->in, call->args[0].at[i], lane->type));
        *result = leaves_one(lane->in, answer);
    } else if (is(call, "dot")) {
        *result = leaves_one(lane->in, dot(lane, call->args[0], call->args[1]));
    } else if (is(call, "cross")) {
        *result = cross(lane, call->args[0], call->args[1]);
    } else if (among(name, " length distance normalize ")) {
        *result = measure(lane, name, !fast);
    } else if (among(call->name, " shuffle shuffle2 ")) {
        *result = shuffle(lane);
    } else {
        return false;
    }
    return true;
}

bool call_math(const Call *call, Leaves *result)
{
    if (among(call->name, " __builtin_inff __builtin_inf __builtin_huge_valf __builtin_huge_val ")) {
        *result = leaves_one(call->in, sym_real(call->in->symbols, call->type->scalar, INFINITY, false));
        return true;
    }
    if (call->count < 1 || call->count > 3 || call->type->kind != CTYPE_NUMBER ||
        call->types[0]->kind != CTYPE_NUMBER || call->types[0]->scalar == SCALAR_HALF ||
        call->in->findings->lost)
        return false;
    Lane lane = {call->in, call, call->types[0]->scalar};
    if (across_lanes(&lane, result))
        return true;
    *result = leaves_new(call->in, call->type->count);
    for (int i = 0; i < result->count; i++) {
        lane.a = leaves_lane(call->args[0], i);
        lane.b = call->count > 1 ? leaves_lane(call->args[1], i) : NULL;
        lane.c = call->count > 2 ? leaves_lane(call->args[2], i) : NULL;
        if (!(result->at[i] = lane_function(&lane, i)))
            return false;
    }
    return true;
}
