#include "fft_axis.h"

#include "fft_passes.h"

/* The plain form takes small factors together, and the terms of a prime one by one up to this. */
enum { PLAIN_FACTOR = 16, PLAIN_LARGEST_PRIME = 1024 };

static Ingredient long_named(const char *name, int64_t value)
{
    return typed_named(name, number_int(value), SCALAR_LONG);
}

/* The text of exp(-2 pi i power / length), or of its conjugate. */
static const char *root_text(Steps *steps, Scalar real, const char *power, const char *length, bool conjugate)
{
    return TEXT(steps, "x = %s(2 * (%s %% %s) - %s) / %s(%s); w = complex(-cospi(x), %ssinpi(x))",
                scalar_name(real), power, length, length, scalar_name(real), length, conjugate ? "-" : "");
}

static int64_t plain_factor(int64_t length)
{
    for (int64_t factor = PLAIN_FACTOR; factor > 1; factor--)
        if (length % factor == 0)
            return factor;
    return largest_prime_factor(length);
}

/* Stockham's algorithm, with a sum by the definition for each factor of the length. */
static void add_plain(Steps *steps, Region out, Region in, FftAxis axis)
{
    Type type = out.buffer->type;
    const char *root =
        root_text(steps, type.scalar, "(i3 * (i1 * done + i2 // inner))", "length", axis.inverse);
    const char *body =
        TEXT(steps,
             "%s; line = i0 * done * inner + i2; reduce_sum(a[line // rest, i3, line %% rest] * w) / divisor",
             root);
    for (int64_t done = 1, factor; done < axis.length; done *= factor) {
        factor = plain_factor(axis.length / done);
        int64_t rest = axis.length / factor * axis.inner;
        Shape shape = {3, {axis.outer * axis.length / (done * factor), factor, done * axis.inner}},
              domain = shape;
        domain.dims[domain.rank++] = factor;
        Region to = done * factor < axis.length ? new_array(steps, "partial", type, &shape)
                                                : reshaped(steps, out, type, &shape);
        const Ingredient *names =
            NAMES(array_named("a", reshaped(steps, in, type, &(Shape){3, {axis.outer, factor, rest}})),
                  long_named("done", done), long_named("inner", axis.inner), long_named("rest", rest),
                  long_named("length", done * factor),
                  typed_named("divisor", number_float(axis.inverse ? (double)factor : 1), type.scalar));
        add_recipe(steps, (Recipe){.body = body,
                                   .names = names,
                                   .out = to,
                                   .index = "i0, i1, i2, i3",
                                   .domain = &domain,
                                   .reduced = 1U << 3});
        in = to;
    }
}

/* Bluestein's algorithm: the transform as a convolution with a chirp, for lengths too long for one pass to do
 * that. */
static void add_chirped(Steps *steps, Region out, Region in, FftAxis axis)
{
    Type type = out.buffer->type;
    int64_t n = axis.length, m = fft_chirp_length(n);
    Shape shape = {3, {axis.outer, n, axis.inner}}, padded = {3, {axis.outer, m, axis.inner}},
          line = {1, {m}};
    Region chirp = new_array(steps, "chirp", type, &(Shape){1, {n}});
    add_indexed(
        steps, chirp, BORDER_NONE,
        TEXT(steps, "%s; w", root_text(steps, type.scalar, "(long(i0) * i0)", "length", axis.inverse)),
        NAMES(long_named("length", 2 * n)));
    Region filter = new_array(steps, "filter", type, &line),
           response = new_array(steps, "response", type, &line);
    add_indexed(steps, filter, BORDER_ZERO, "conj(c[min(i0, m - i0)]) / divisor",
                NAMES(array_named("c", chirp), integer_named("m", m),
                      typed_named("divisor", number_float(axis.inverse ? (double)n : 1), type.scalar)));
    add_fft_axis(steps, response, filter, 0, false, true);

    Region terms[4];
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        terms[i] = new_array(steps, "chirped", type, &padded);
    add_indexed(steps, terms[0], BORDER_ZERO, "a[i0, i1, i2] * c[i1]",
                NAMES(array_named("a", reshaped(steps, in, type, &shape)), array_named("c", chirp)));
    add_fft_axis(steps, terms[1], terms[0], 1, false, true);
    add_indexed(steps, terms[2], BORDER_NONE, "a[i0, i1, i2] * c[i1]",
                NAMES(array_named("a", terms[1]), array_named("c", response)));
    add_fft_axis(steps, terms[3], terms[2], 1, true, true);
    add_indexed(steps, reshaped(steps, out, type, &shape), BORDER_NONE, "a[i0, i1, i2] * c[i1]",
                NAMES(array_named("a", terms[3]), array_named("c", chirp)));
}

void add_fft_axis(Steps *steps, Region out, Region in, int axis, bool inverse, bool spent)
{
    Shape shape = region_shape(&in);
    FftAxis seen = fft_axis_of(&shape, axis, inverse);
    bool plain = lowering_is_reference(steps->lowering);
    if (plain ? largest_prime_factor(seen.length) > PLAIN_LARGEST_PRIME
              : !fft_has_passes(steps, out.buffer->type.scalar, seen))
        add_chirped(steps, out, in, seen);
    else if (plain)
        add_plain(steps, out, in, seen);
    else
        add_fft_passes(steps, out, in, seen, spent);
}
