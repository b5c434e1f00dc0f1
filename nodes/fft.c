/* <fft>: NumPy's rules for lengths and types, and transforms over several axes and of real numbers. */
#include "fft_axis.h"
#include "fft_passes.h"
#include "node.h"

enum { IN, OUT, AXES, INVERSE, REAL, N };

typedef struct {
    Shape signal;   /* the lengths of the transforms */
    Shape spectrum; /* the same, but for a real transform halved along `last` */
    unsigned axes;
    int last;
    bool inverse, real;
    Type complex;
} Transform;

static Transform transform_of(const Builtin *node, Scalar real)
{
    const AttributeValue *values = node->values, *axes = &values[AXES], *n = &values[N];
    Shape shape = region_shape(&values[IN].region);
    int count = axes->integers.rank, last = axis_at(axes, count - 1, shape.rank);
    Transform t = {shape,
                   .axes = axis_mask(axes, shape.rank),
                   .last = last,
                   .inverse = values[INVERSE].choice,
                   .real = values[REAL].choice,
                   .complex = {TYPE_COMPLEX, real, 1}};
    if (t.real && t.inverse)
        t.signal.dims[last] = 2 * (shape.dims[last] - 1);
    for (int i = 1; n->present && i <= n->integers.rank; i++)
        t.signal.dims[axis_at(axes, count - i, shape.rank)] = n->integers.dims[n->integers.rank - i];
    t.spectrum = t.signal;
    if (t.real)
        t.spectrum.dims[last] = t.signal.dims[last] / 2 + 1;
    return t;
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const AttributeValue *values = node->values;
    const Region *in = &values[IN].region;
    bool takes_complex = !values[REAL].choice || values[INVERSE].choice;
    int count = values[AXES].integers.rank, lengths = values[N].present ? values[N].integers.rank : 1;
    if (!check_elements(node, IN, takes_complex ? TAKES_COMPLEX : TAKES_SCALARS, error) ||
        !check_axes(node, AXES, in->rank, error) || !check_lengths(node, N, 1, error))
        return false;
    if (count == 0)
        return node_fail(node, error, "has no axis to transform\nlist one in 'axes'");
    if (lengths != 1 && lengths != count)
        return node_fail(node, error,
                         "has %d lengths in 'n' for %d axes\ngive one for the last axis, or one for each",
                         lengths, count);
    Scalar real = working_scalar(float_scalar(in->buffer->type.scalar, result->type, SCALAR_DOUBLE));
    Transform t = transform_of(node, real);
    for (int axis = 0; axis < in->rank; axis++)
        if (t.axes >> axis & 1 && t.signal.dims[axis] < 1)
            return node_fail(node, error,
                             "has no points to transform along axis %d\nset their number with 'n'", axis);
    *result =
        (Result){t.real && t.inverse ? type_of(real) : t.complex, true, t.inverse ? t.signal : t.spectrum};
    return true;
}

/* `in` as another type, cut or padded with zeros to a shape. */
static Region fitted(Steps *steps, Region in, Type type, const Shape *shape)
{
    Shape own = region_shape(&in);
    if (shape_equal(&own, shape))
        return converted(steps, in, type);
    Region out = new_array(steps, "fitted", type, shape);
    if (shape_count(&own) == 0)
        add_zeros(steps, out);
    else
        add_indexed(steps, out, BORDER_ZERO, TEXT(steps, "a[%s]", subscripts(steps, in.rank, NULL)),
                    NAMES(array_named("a", in)));
    return out;
}

static bool is_given(const Steps *steps, Region region)
{
    return region.buffer == steps->node->values[IN].region.buffer;
}

/* Transforms `in` along `axes` into `out`, or, if that has no buffer, into an array that it returns. An
 * inverse takes the axes in the opposite order, so that it starts where a forward transform ended. */
static Region add_transform(Steps *steps, const Transform *t, Region out, Region in, unsigned axes)
{
    Shape shape = region_shape(&in);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == 1)
            axes &= ~(1U << axis);
    if (!axes && out.buffer)
        add_copy(steps, out, in);
    while (axes) {
        int axis = t->inverse ? g_bit_nth_lsf(axes, -1) : g_bit_nth_msf(axes, -1);
        axes &= ~(1U << axis);
        Region to = axes || !out.buffer ? new_array(steps, "transformed", t->complex, &shape) : out;
        add_fft_axis(steps, to, in, axis, t->inverse, !is_given(steps, in));
        in = to;
    }
    return out.buffer ? out : in;
}

/* An even number of reals in a row can be transformed as half as many complex numbers. */
static bool is_paired(const Steps *steps, const Transform *t)
{
    return !lowering_is_reference(steps->lowering) && t->last == t->signal.rank - 1 &&
           t->signal.dims[t->last] % 2 == 0;
}

static FftAxis real_axis(const Transform *t)
{
    return fft_axis_of(&t->signal, t->last, t->inverse);
}

/* Where it has not, maps fit the reals to a complex transform. */
static bool has_real_pass(const Steps *steps, const Transform *t)
{
    return !lowering_is_reference(steps->lowering) &&
           fft_has_real_pass(steps, t->complex.scalar, real_axis(t));
}

static Shape paired_shape(const Transform *t)
{
    Shape shape = t->signal;
    shape.dims[t->last] /= 2;
    return shape;
}

/* `a` at another place along the last transformed axis. */
static const char *read_at(Steps *steps, const Transform *t, const char *place)
{
    const char *terms[MAX_RANK] = {0};
    terms[t->last] = place;
    return TEXT(steps, "a[%s]", subscripts(steps, t->signal.rank, terms));
}

/* Turns the spectrum of the pairs into that of the reals, or back: each is a mix of the other's term k and
 * the conjugate of its term half - k. */
static void add_untangling(Steps *steps, const Transform *t, Region out, Region in)
{
    int64_t half = t->signal.dims[t->last] / 2;
    Scalar real = t->complex.scalar;
    Region turns = new_array(steps, "turns", t->complex, &(Shape){1, {half + 1}});
    add_indexed(steps, turns, BORDER_NONE,
                TEXT(steps, "x = %s(i0) / half; complex(-sinpi(x), %scospi(x))", scalar_name(real),
                     t->inverse ? "" : "-"),
                NAMES(typed_named("half", number_float((double)half), real)));

    const char *k = TEXT(steps, "i%d", t->last);
    const char *terms = TEXT(steps, "p = %s; q = conj(%s)", read_at(steps, t, k),
                             read_at(steps, t, TEXT(steps, "half - %s", k)));
    /* As in NumPy, the imaginary parts of the first and last terms, which a real signal cannot have, are
     * lost. */
    const char *kept =
        t->inverse ? TEXT(steps, "u = where(%s == 0, real(p), p); v = where(%s == 0, real(q), q)", k, k)
                   : "u = p; v = q";
    add_indexed(steps, out, BORDER_WRAP,
                TEXT(steps, "%s; %s; (u + v + turns[%s] * (u - v)) * 0.5", terms, kept, k),
                NAMES(array_named("a", in), array_named("turns", turns), integer_named("half", half)));
}

static void add_real_forward(Steps *steps, const Transform *t, Region out, Region in)
{
    unsigned last = 1U << t->last, others = t->axes & ~last;
    Region none = {0}, spectrum = others ? new_array(steps, "rows", t->complex, &t->spectrum) : out;
    if (has_real_pass(steps, t)) {
        add_real_fft_pass(steps, spectrum, fitted(steps, in, type_of(t->complex.scalar), &t->signal),
                          real_axis(t));
    } else if (is_paired(steps, t)) {
        Shape shape = paired_shape(t);
        Region pairs =
            reshaped(steps, fitted(steps, in, type_of(t->complex.scalar), &t->signal), t->complex, &shape);
        add_untangling(steps, t, spectrum, add_transform(steps, t, none, pairs, last));
    } else {
        Region whole = add_transform(steps, t, none, fitted(steps, in, t->complex, &t->signal), last);
        add_copy(steps, spectrum, region_slice(steps->arena, &whole, t->last, 0, t->spectrum.dims[t->last]));
    }
    if (others)
        add_transform(steps, t, out, spectrum, others);
}

static void add_real_inverse(Steps *steps, const Transform *t, Region out, Region in)
{
    unsigned last = 1U << t->last;
    Region none = {0};
    Region spectrum =
        add_transform(steps, t, none, fitted(steps, in, t->complex, &t->spectrum), t->axes & ~last);
    if (has_real_pass(steps, t)) {
        add_real_fft_pass(steps, out, spectrum, real_axis(t));
        return;
    }
    Shape shape = is_paired(steps, t) ? paired_shape(t) : t->signal;
    Region terms = new_array(steps, "terms", t->complex, &shape);
    if (is_paired(steps, t)) {
        add_untangling(steps, t, terms, spectrum);
        add_transform(steps, t, reshaped(steps, out, t->complex, &shape), terms, last);
        return;
    }
    const char *k = TEXT(steps, "i%d", t->last);
    add_indexed(steps, terms, BORDER_CLAMP,
                TEXT(steps, "where(%s <= n // 2, %s, conj(%s))", k, read_at(steps, t, k),
                     read_at(steps, t, TEXT(steps, "n - %s", k))),
                NAMES(array_named("a", spectrum), integer_named("n", shape.dims[t->last])));
    add_map(steps, out, "real(a)", NAMES(array_named("a", add_transform(steps, t, none, terms, last))));
}

static void divide(const Builtin *node, Division *division)
{
    const Region *in = &node->values[IN].region;
    division->domain = region_shape(in);
    division->whole = axis_mask(&node->values[AXES], in->rank);
    for (int axis = 0; axis < in->rank; axis++) {
        if (division->whole >> axis & 1)
            division->work += 5 * g_bit_storage((gulong)division->domain.dims[axis]);
        else
            division->follows[IN][axis] = division->follows[OUT][axis] = (int8_t)axis;
    }
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = node->values[IN].region, out = node->values[OUT].region;
    Transform t = transform_of(node, out.buffer->type.scalar);
    if (!t.real)
        add_transform(&steps, &t, out, fitted(&steps, in, t.complex, &t.signal), t.axes);
    else if (t.inverse)
        add_real_inverse(&steps, &t, out, in);
    else
        add_real_forward(&steps, &t, out, in);
    return steps.ok;
}

const NodeType fft_node = {
    .name = "fft",
    .summary = "A discrete Fourier transform, as numpy.fft.",
    .help =
        "The four settings of `inverse` and `real` are NumPy's fftn, ifftn, rfftn and irfftn; the inverse "
        "divides by the number of points. Floats give cfloat and doubles give cdouble. Integers give "
        "cdouble, "
        "unless `out` is declared cfloat. Any length works, and products of small primes are the fastest.",
    .example = "<graph name=\"power_spectrum\">\n"
               "  <input name=\"signal\" type=\"float\" shape=\"n\"/>\n"
               "  <output name=\"power\"/>\n"
               "  <fft in=\"signal\" real=\"yes\" out=\"terms\"/>\n"
               "  <map out=\"power\">abs(terms) ** 2</map>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real or complex numbers.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The transform.", .required = true},
            [AXES] = {"axes", ATTRIBUTE_INTEGERS, "The axes to transform.", .fallback = "-1"},
            [INVERSE] = {"inverse", ATTRIBUTE_FLAG, "Goes from the spectrum to the signal.",
                         .fallback = "no"},
            [REAL] =
                {"real", ATTRIBUTE_FLAG,
                 "The signal is real, and the spectrum holds only terms 0 to n // 2 of the last of `axes`.",
                 .fallback = "no"},
            [N] = {"n", ATTRIBUTE_INTEGERS,
                   "The signal's length along the last of `axes`, or along each. The input is cut or padded "
                   "with "
                   "zeros to fit. A real inverse of m terms has 2 * (m - 1) without it."},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
