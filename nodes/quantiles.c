#include "quantiles.h"

#include "infer.h"
#include "network.h"
#include "ranks.h"
#include "sorting.h"

#include <math.h>

static double fraction_of(const Quantiles *quantiles, int i)
{
    return quantiles->percents ? number_as_double(quantiles->percents[i]) / 100 : 0.5;
}

/* The end of a map's body, which has named the values `low` and `high`, and the weight `t` of the latter.
 * These are NumPy's formulas, except that an infinite neighbour without weight makes no NaN. */
static const char *between_text(Steps *steps, const Quantiles *quantiles, Scalar real)
{
    const char *blend =
        quantiles->percents ? "where(t < 0.5, x + (y - x) * t, y - (y - x) * (1 - t))" : "(x + y) * 0.5";
    return TEXT(
        steps,
        "x = %s(low); y = %s(high); where(t == 0 or x == y, x, where(isinf(y - x), x * (1 - t) + y * t, %s))",
        scalar_name(real), scalar_name(real), blend);
}

/* Short lines are sorted by a network inside one map. A NaN wins every min and max, so it reaches every
 * place. To be skipped it is made infinite instead, and the places then depend on the number `n` of other
 * values. */
static void add_by_network(Steps *steps, Region out, Region in, unsigned mask, const Quantiles *quantiles,
                           int which)
{
    Shape reduced = part_of_shape(&in, mask, true);
    int count = (int)shape_count(&reduced);
    for (int axis = out.rank == in.rank ? in.rank - 1 : -1; axis >= 0; axis--)
        if (mask >> axis & 1)
            out = region_pick(steps->arena, &out, axis, 0);

    Scalar real = working_scalar(out.buffer->type.scalar);
    Ingredient names[2 * MOST_NETWORK_TERMS + 1] = {0};
    const char *terms[MOST_NETWORK_TERMS];
    g_autoptr(GString) body = g_string_new("n = 0");
    for (int i = 0; i < count; i++) {
        int64_t position[MAX_RANK];
        unravel(&reduced, i, position);
        names[i] = array_named(TEXT(steps, "a%d", i), in);
        for (int axis = in.rank - 1; axis >= 0; axis--)
            if (mask >> axis & 1)
                names[i].region = region_pick(steps->arena, &names[i].region, axis, position[axis]);
        terms[i] =
            quantiles->skips_nans ? TEXT(steps, "where(a%d == a%d, a%d, inf)", i, i, i) : names[i].name;
        g_string_append_printf(body, " + (a%d == a%d)", i, i);
    }
    g_string_append(body, "; ");
    write_network(steps, body, "", terms, count);

    if (quantiles->skips_nans)
        g_string_append(body, "low = nan; high = nan; t = 0; ");
    for (int n = quantiles->skips_nans ? 1 : count, named = count; n <= count; n++, named++) {
        double place = fraction_of(quantiles, which) * (n - 1);
        const char *low = terms[(int)place], *high = terms[(int)ceil(place)];
        names[named] = typed_named(TEXT(steps, "weight%d", n), number_float(place - floor(place)), real);
        if (quantiles->skips_nans)
            g_string_append_printf(body,
                                   "low = where(n == %d, %s, low); high = where(n == %d, %s, high); "
                                   "t = where(n == %d, weight%d, t); ",
                                   n, low, n, high, n, n);
        else
            g_string_append_printf(body, "low = %s; high = %s; t = weight%d; ", low, high, n);
    }
    g_string_append(body, between_text(steps, quantiles, real));
    add_map(steps, out, body->str, names);
}

/* The input with three axes, of which the middle one is reduced. Unless the lines can be sorted where they
 * lie, they become rows. */
static Region as_lines(Steps *steps, Region in, unsigned mask)
{
    in = as_scalars(steps, in);
    unsigned up_to_last = (1U << g_bit_storage(mask)) - 1;
    Shape reduced = part_of_shape(&in, mask, false), after = part_of_shape(&in, ~up_to_last, false);
    Lines lines = {0, shape_count(&reduced), shape_count(&after)};
    bool adjacent = mask && (mask | (mask - 1)) == up_to_last;
    if (adjacent && suits_column_sort(steps, in.buffer->type.scalar, lines)) {
        in = without_half(steps, in);
    } else {
        in = with_axes_last(steps, in, mask);
        lines.inner = 1;
    }
    return reshaped(steps, in, in.buffer->type,
                    &(Shape){3, {region_count(&in) / lines.length / lines.inner, lines.length, lines.inner}});
}

/* For each line, the values that are not NaN. */
static Ingredient count_numbers(Steps *steps, Region lines)
{
    Shape shape = region_shape(&lines);
    if (!scalar_is_float(lines.buffer->type.scalar))
        return typed_named("numbers", number_int(shape.dims[1]), SCALAR_LONG);
    Region numbers =
        new_array(steps, "numbers", type_of(SCALAR_LONG), &(Shape){2, {shape.dims[0], shape.dims[2]}});
    add_reduction(steps, numbers, lines, 2,
                  shape.dims[1] > INT32_MAX ? "reduce_sum(long(a == a))" : "reduce_sum(int(a == a))");
    return array_named("numbers", numbers);
}

/* From longer lines, the two values beside each quantile are picked. Places are worked out
 * in fixed point, since a float cannot count a long row and a device may have no doubles. The fractions are
 * rounded up, and the bits that this spoils are dropped, so that a whole place gets a weight of exactly 0. */
static void add_by_ranks(Steps *steps, Region out, Region in, unsigned mask, const Quantiles *quantiles)
{
    Region lines = as_lines(steps, in, mask);
    Shape whole = region_shape(&lines);
    int64_t outer = whole.dims[0], length = whole.dims[1], inner = whole.dims[2], count = quantiles->count;

    g_autofree uint64_t *fractions = g_new(uint64_t, (size_t)count);
    for (int i = 0; i < count; i++)
        fractions[i] = (uint64_t)ceill(
            ldexpl(quantiles->percents ? number_as_double(quantiles->percents[i]) : 50, 63) / 100);
    Ingredient numbers = count_numbers(steps, lines);
    Ingredient fraction =
        array_named("fractions", new_table(steps, "fractions", SCALAR_ULONG, count, fractions));
    Ingredient spoilt = typed_named("spoilt", number_int(g_bit_storage((gulong)length) + 1), SCALAR_ULONG);
    const char *place =
        TEXT(steps,
             "n = %s; twice = ulong(2 * max(n - 1, 0)); rank = long(mul_hi(twice, fractions[q])); "
             "rest = twice * fractions[q] >> spoilt << spoilt; ",
             numbers.region.buffer ? "numbers[o, i]" : "numbers");

    Shape shape = {4, {outer, count, 2, inner}};
    Region ranks = new_array(steps, "ranks", type_of(SCALAR_LONG), &shape);
    add_recipe(steps, (Recipe){.body = TEXT(steps, "%srank + where(rest != 0, side, 0)", place),
                               .names = NAMES(numbers, fraction, spoilt),
                               .out = ranks,
                               .index = "o, q, side, i"});
    Region picked = new_array(steps, "picked", lines.buffer->type, &shape);
    add_ranked_values(steps, picked, lines, ranks);

    Scalar real = working_scalar(out.buffer->type.scalar);
    const char *body =
        TEXT(steps,
             "%slow = picked[o, q, 0, i]; high = picked[o, q, 1, i]; t = %s(rest) / 18446744073709551616.0; "
             "where(n < least, nan, (%s))",
             place, scalar_name(real), between_text(steps, quantiles, real));
    Ingredient least = typed_named("least", number_int(quantiles->skips_nans ? 1 : length), SCALAR_LONG);
    add_recipe(steps,
               (Recipe){.body = body,
                        .names = NAMES(numbers, fraction, spoilt, least, array_named("picked", picked)),
                        .out = reshaped(steps, out, type_of(out.buffer->type.scalar),
                                        &(Shape){3, {count, outer, inner}}),
                        .index = "q, o, i"});
}

void add_quantiles(Steps *steps, Region out, Region in, unsigned mask, const Quantiles *quantiles)
{
    Shape reduced = part_of_shape(&in, mask, false);
    if (steps->plain || shape_count(&reduced) > MOST_NETWORK_TERMS ||
        (quantiles->skips_nans && !type_is_scalar(in.buffer->type))) {
        add_by_ranks(steps, out, in, mask, quantiles);
        return;
    }
    for (int i = 0; i < quantiles->count; i++)
        add_by_network(steps, quantiles->count > 1 ? region_pick(steps->arena, &out, 0, i) : out, in, mask,
                       quantiles, i);
}
