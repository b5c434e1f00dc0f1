/* Element i is output number i of SplitMix64, which is a hash of i, and so can be had in any order. */
#include "node.h"

#include <inttypes.h>

enum { OUT, SEED, DISTRIBUTION, SHAPE, TYPE };
enum { UNIFORM, NORMAL };

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const AttributeValue *values = node->values;
    if (values[SHAPE].present)
        *result = (Result){result->type, true, values[SHAPE].integers};
    if (!result->shaped)
        return node_fail(node, error,
                         "does not know how many numbers to make\ngive it a 'shape', or declare "
                         "the shape of its output");
    if (!check_lengths(node, SHAPE, 0, error))
        return false;
    Type type = values[TYPE].present ? values[TYPE].type : result->type;
    if (type.kind == TYPE_UNKNOWN)
        type = type_of(SCALAR_FLOAT);
    if (type.kind == TYPE_RECORD)
        return node_fail(node, error, "cannot fill the struct '%s'\nmake numbers instead", type_name(type));
    if (values[DISTRIBUTION].choice == NORMAL && !scalar_is_float(type.scalar))
        type.scalar = SCALAR_FLOAT;
    result->type = type;
    return check_rank(node, result->shape.rank, !type_is_scalar(type), error);
}

/* Statements that name the hash of `value`. */
static const char *hash_text(Steps *steps, const char *name, const char *value)
{
    const char *a = TEXT(steps, "%s1", name), *b = TEXT(steps, "%s2", name);
    return TEXT(steps,
                "%s = (%s ^ %s >> ulong(30)) * ulong(0xbf58476d1ce4e5b9); "
                "%s = (%s ^ %s >> ulong(27)) * ulong(0x94d049bb133111eb); %s = %s ^ %s >> ulong(31); ",
                a, value, value, b, a, a, name, b, b);
}

/* The top `bits` of a ulong, plus `more`, as a fraction. */
static const char *fraction_text(Steps *steps, const char *value, int bits, Scalar real, const char *more)
{
    return TEXT(steps, "((%s(%s(%s >> ulong(%d)))%s) * (1 / %s(%" PRId64 ")))", scalar_name(real),
                bits < 32 ? "int" : "long", value, 64 - bits, more, scalar_name(real), (int64_t)1 << bits);
}

/* By Horner's rule, from the highest power down. */
static const char *polynomial_text(Steps *steps, const char *x, const double *coefficients, size_t count)
{
    char digits[NUMBER_TEXT_SIZE];
    const char *text = NULL;
    for (size_t i = 0; i < count; i++) {
        number_text(number_float(coefficients[i]), SCALAR_FLOAT, digits);
        text = text ? TEXT(steps, "%s(%s, %s, %s)", multiply_add(steps), text, x, digits)
                    : TEXT(steps, "%s", digits);
    }
    return text;
}

/* sqrt(-2 log u) sin(pi v), with u and v from the halves of z. Neither is ever a special case, so polynomials
 * do with half the instructions of the general functions. They are least-squares fits at Chebyshev points,
 * within 3e-8. */
static const char *float_normal_text(Steps *steps)
{
    /* -2 log(1 + m) / m, where u is (1 + m) 2^e, and 1 + m lies within a factor of sqrt(2) of 1. */
    static const double logarithm[] = {-0.174878907, 0.287546611,  -0.29898191, 0.33121392, -0.39913955,
                                       0.500043069,  -0.666683667, 0.999999741, -2};
    /* sin(pi v) / v, in v * v. */
    static const double sine[] = {0.0776576603, -0.598291286, 2.55007752, -5.16771008, 3.14159264};
    return TEXT(steps,
                "bits = as_int(%s) - 0x3f3504f3; m = as_float((bits & 0x7fffff) + 0x3f3504f3) - 1; "
                "e = as_float((bits >> 23) + 0x4b400000) - 12582912; "
                "v = as_float(uint(z) >> uint(9) | uint(0x3f800000)) - 1.5 + 1 / 16777216; "
                "sqrt(e * -1.38629436 + %s * m) * (%s * v)",
                fraction_text(steps, "z", 31, SCALAR_FLOAT, " + 0.5"),
                polynomial_text(steps, "m", logarithm, G_N_ELEMENTS(logarithm)),
                polynomial_text(steps, "v * v", sine, G_N_ELEMENTS(sine)));
}

/* The number that the random bits `z` stand for. */
static const char *value_text(Steps *steps, Scalar scalar, int distribution)
{
    if (!scalar_is_float(scalar))
        return TEXT(steps, "%s(z >> ulong(%zu))", scalar_name(scalar), 64 - 8 * scalar_size(scalar));
    Scalar real = working_scalar(scalar);
    int digits = scalar == SCALAR_HALF ? 11 : scalar == SCALAR_FLOAT ? 24 : 53;
    if (distribution == UNIFORM)
        return fraction_text(steps, "z", digits, real, "");
    /* Box and Muller's transform. */
    if (real == SCALAR_FLOAT)
        return float_normal_text(steps);
    return TEXT(steps, "%ssqrt(-2 * log(%s)) * sinpi(%s - 0.5)", hash_text(steps, "w", "z"),
                fraction_text(steps, "z", 53, real, " + 0.5"), fraction_text(steps, "w", 52, real, " + 0.5"));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region out = as_scalars(&steps, node->values[OUT].region);
    Shape shape = region_shape(&out);
    Ingredient names[MAX_RANK + 2] = {
        {.name = "seed", .value = node->values[SEED].quantity, .type = type_of(SCALAR_LONG)}};

    /* Each index is multiplied by itself, so that the compiler can move all but the last out of its loop. */
    uint64_t step = 0x9e3779b97f4a7c15;
    const char *state = TEXT(&steps, "ulong(seed) * ulong(0xd1342543de82ef95) + ulong(%" PRIu64 ")", step);
    const char *place = "";
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        names[axis + 1] = typed_named(TEXT(&steps, "step%d", axis), number_uint(step), SCALAR_ULONG);
        place = TEXT(&steps, " + ulong(i%d) * step%d%s", axis, axis, place);
        step *= (uint64_t)shape.dims[axis];
    }
    const char *body = TEXT(&steps, "state = %s%s; %s%s", state, place, hash_text(&steps, "z", "state"),
                            value_text(&steps, out.buffer->type.scalar, node->values[DISTRIBUTION].choice));
    add_indexed(&steps, out, BORDER_NONE, body, names);
    return steps.ok;
}

const NodeType random_node = {
    .name = "random",
    .summary = "Random numbers that depend only on the seed and their place.",
    .help =
        "Uniform floats run from 0 up to but not including 1, and uniform integers cover their whole type. "
        "Normal numbers have mean 0 and deviation 1. The generator is SplitMix64, so every device gives the "
        "same uniform numbers; it is not for cryptography. In a `<repeat>`, use the loop's variable in "
        "`seed` "
        "to get new numbers at each step.",
    .example = "<graph name=\"add_noise\">\n"
               "  <input name=\"img\" type=\"float\" shape=\"h, w\"/>\n"
               "  <output name=\"noisy\"/>\n"
               "  <random seed=\"7\" distribution=\"normal\" shape=\"h, w\" out=\"noise\"/>\n"
               "  <map out=\"noisy\">img + 0.1 * noise</map>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [OUT] = {"out", ATTRIBUTE_OUT, "The numbers.", .required = true},
            [SEED] = {"seed", ATTRIBUTE_INTEGER, "Picks the sequence.", .steps = true, .fallback = "0"},
            [DISTRIBUTION] = {"distribution", ATTRIBUTE_CHOICE, "How the numbers are spread.",
                              .fallback = "uniform",
                              .choices = (const char *const[]){"uniform", "normal", NULL}},
            [SHAPE] = {"shape", ATTRIBUTE_INTEGERS, "Needed if `out` has no declared shape."},
            [TYPE] = {"type", ATTRIBUTE_TYPE, "When absent, the declared type of `out`, or else float."},
            {0},
        },
    .infer = infer,
    .lower = lower,
};
