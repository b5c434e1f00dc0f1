/* Means, deviations, places of extremes and percentiles, from sums, extremes and counts, whose pieces
 * combine. */
#include "tiling/edit.h"
#include "tiling/rewrite.h"

#include <inttypes.h>

/* A <reduce> that is being sketched. */
typedef struct {
    Sketch *sketch;
    unsigned mask;
    const char *op, *axes;
    int64_t terms, lines; /* the elements for each result, and the results */
    bool skips;
    Type type;   /* of the input */
    Scalar real; /* to compute the result in */
} Reduction;

static const char *with_scalar(Type type, Scalar scalar)
{
    type.scalar = scalar;
    return type_name(type);
}

/* Every step keeps the reduced axes, so that its result broadcasts over `a`. */
static void add_reduce(const Reduction *r, const char *op, const char *expression, const char *out)
{
    if (!g_str_equal(expression, "a"))
        sketch_add(r->sketch, "<map out='%s_terms'>%s</map>", out, expression);
    sketch_add(r->sketch, "<reduce op='%s' axis='%s' keepdims='yes' in='%s' out='%s'/>", op, r->axes,
               g_str_equal(expression, "a") ? "a" : arena_printf(r->sketch->arena, "%s_terms", out), out);
}

/* Names the number `n` of terms, as a real number, and their `mean`. */
static void add_mean(const Reduction *r, const char *out)
{
    Sketch *sketch = r->sketch;
    const char *wide = with_scalar(r->type, r->real);
    const char *count = r->type.kind == TYPE_COMPLEX ? scalar_name(r->real) : wide;
    bool exact = !scalar_is_float(r->type.scalar) && scalar_size(r->type.scalar) < sizeof(int64_t);
    const char *term = exact || r->type.scalar == r->real ? "a" : arena_printf(sketch->arena, "%s(a)", wide);
    add_reduce(r, "sum", r->skips ? arena_printf(sketch->arena, "where(a == a, %s, 0)", term) : term,
               "total");
    if (r->skips)
        add_reduce(r, "sum", "a == a", "numbers");
    sketch_add(sketch, "<map out='n'>%s(%s)</map><map out='%s'>%s / n</map>", count,
               r->skips ? "numbers" : arena_printf(sketch->arena, "%" PRId64, r->terms), out,
               exact ? arena_printf(sketch->arena, "%s(total)", wide) : "total");
}

static void add_deviation(const Reduction *r)
{
    Sketch *sketch = r->sketch;
    add_mean(r, "mean");
    const char *value = scalar_is_float(r->type.scalar)
                            ? "a"
                            : arena_printf(sketch->arena, "%s(a)", with_scalar(r->type, r->real));
    add_reduce(r, "sum",
               arena_printf(sketch->arena, "d = where(%s, %s - mean, 0); %s", r->skips ? "a == a" : "True",
                            value,
                            r->type.kind == TYPE_COMPLEX ? "real(d) * real(d) + imag(d) * imag(d)" : "d * d"),
               "squares");
    sketch_add(sketch, "<map out='o'>sqrt(squares / n)</map>");
}

/* Names the `best` value, which is infinite where all are skipped. */
static void add_extreme(const Reduction *r, const char *op)
{
    bool is_min = g_str_equal(op, "min");
    add_reduce(r, op, !r->skips ? "a" : is_min ? "where(a == a, a, inf)" : "where(a == a, a, -inf)", "best");
}

static void add_place_of_extreme(const Reduction *r)
{
    Sketch *sketch = r->sketch;
    const char *all = sketch_indices(sketch, ~0U, NULL), *wide = with_scalar(r->type, SCALAR_LONG);
    add_extreme(r, r->op + sizeof "arg" - 1);
    sketch_add(sketch,
               "<map out='places' index='%s'>x = a[%s]; where((x == best[%s])%s, %s(%s), %s(%" PRId64
               "))</map>"
               "<reduce op='min' axis='%s' keepdims='yes' in='places' out='first'/>"
               "<map out='o'>where(first == %" PRId64 ", -1, first)</map>",
               all, all, sketch_indices(sketch, ~r->mask, "0"), r->skips ? "" : " | (x != x)", wide,
               sketch_place(sketch, r->mask), wide, r->terms, r->axes, r->terms);
}

/* Exact percentiles by radix selection. Each value has an unsigned key in the same order. One sweep counts
 * the first digits of the keys, which tells the first digit of the key at each wanted rank. The next counts
 * the second digits of just the keys that start so, and so on. */
typedef struct {
    const Reduction *reduction;
    int percents, bits, digit_bits;
    const char *key; /* its type */
} Selection;

static void add_keys(const Selection *s)
{
    const Reduction *r = s->reduction;
    uint64_t sign = UINT64_C(1) << (s->bits - 1);
    const char *own = scalar_name(scalar_integer((size_t)s->bits / 8, false));
    sketch_add(r->sketch, "<buffer name='keys' type='%s'/><map out='keys'>", s->key);
    if (scalar_is_float(r->type.scalar))
        sketch_add(r->sketch,
                   "bits = as_%s(%s(a)); where(a != a, ~%s(0), where(signbit(a), ~bits, bits | %s(%" PRIu64
                   ")))",
                   s->key, s->bits == 64 ? "double" : "float", s->key, s->key, sign);
    else
        sketch_add(r->sketch, "%s(%s(a)) ^ %s(%" PRIu64 ")", s->key, own, s->key,
                   scalar_is_signed(r->type.scalar) ? sign : 0);
    sketch_add(r->sketch, "</map>");
}

/* For each line, two ranks for each percentile, and the weight of the second. */
static void add_ranks(const Selection *s, const AttributeValue *q)
{
    const Reduction *r = s->reduction;
    Sketch *sketch = r->sketch;
    char digits[NUMBER_TEXT_SIZE];
    sketch_add(sketch, "<const name='percents' type='double'>");
    for (int i = 0; i < s->percents; i++)
        sketch_add(sketch, "%s ", q->number_count ? number_text(q->numbers[i], SCALAR_DOUBLE, digits) : "50");
    sketch_add(sketch, "</const>");
    if (scalar_is_float(r->type.scalar)) {
        add_reduce(r, "sum", "a == a", "counted");
        sketch_add(sketch, "<reshape in='counted' out='numbers' shape='-1'/>");
    } else {
        sketch_add(sketch, "<map out='numbers' shape='%" PRId64 "'>long(%" PRId64 ")</map>", r->lines,
                   r->terms);
    }
    sketch_add(sketch,
               "<map out='places' index='l, q' shape='%" PRId64
               ", %d'>percents[q] / 100 * max(numbers[l] - 1, 0)</map>"
               "<map out='ranks0' index='l, k' shape='%" PRId64 ", %d'>"
               "p = places[l, k // 2]; long(where(k %% 2 == 0, floor(p), ceil(p)))</map>",
               r->lines, s->percents, r->lines, 2 * s->percents);
}

/* The first of the wanted keys of line `l` that starts with `start`, or their number. Ranks whose keys start
 * alike share their counts. */
static const char *slot_text(const Selection *s, int round, const char *start)
{
    Arena *arena = s->reduction->sketch->arena;
    const char *text = arena_printf(arena, "%d", round == 0 ? 0 : 2 * s->percents);
    for (int k = 2 * s->percents - 1; round > 0 && k >= 0; k--)
        text = arena_printf(arena, "where(starts%d[l, %d] == %s, %d, %s)", round, k, start, k, text);
    return text;
}

static void add_round(const Selection *s, int round, int shift, int bits)
{
    const Reduction *r = s->reduction;
    Sketch *sketch = r->sketch;
    const char *all = sketch_indices(sketch, ~0U, NULL);
    int wanted = 2 * s->percents, slots = round == 0 ? 1 : wanted, digits = 1 << bits;
    sketch_add(sketch,
               "<buffer name='bins%d' type='int'/><map out='bins%d' index='%s'>l = %s; key = keys[%s]; "
               "start = key >> %d; slot = %s; "
               "where(slot == %d, -1, (l * %d + slot) * %d + int((key >> %d) &amp; %s(%d)))</map>",
               round, round, all, sketch_place(sketch, ~r->mask), all, round ? shift + bits : 0,
               slot_text(s, round, "start"), slots, slots, digits, shift, s->key, digits - 1);
    sketch_add(sketch,
               "<scatter in='one' at='bins%d' shape='%" PRId64 ", %d, %d' out='counts%d'/>"
               "<scan in='counts%d' axis='2' out='sums%d'/>",
               round, r->lines, slots, digits, round, round, round);
    /* The digit of a rank is the number of running sums that do not pass it. */
    const char *slot = slot_text(s, round, arena_printf(sketch->arena, "starts%d[l, k]", round));
    const char *shape = arena_printf(sketch->arena, "index='l, k' shape='%" PRId64 ", %d'", r->lines, wanted);
    sketch_add(sketch,
               "<map out='digits%d' %s>slot = %s; "
               "sum(int(ranks%d[l, k] >= sums%d[l, slot, d]) for d in range(%d))</map>"
               "<map out='ranks%d' %s border='zero'>ranks%d[l, k] - sums%d[l, %s, digits%d[l, k] - 1]</map>",
               round, shape, slot, round, round, digits - 1, round + 1, shape, round, round, slot, round);
    sketch_add(sketch, "<buffer name='starts%d' type='%s'/><map out='starts%d'>%s + %s(digits%d)</map>",
               round + 1, s->key, round + 1,
               round ? arena_printf(sketch->arena, "starts%d * %s(%d)", round, s->key, digits)
                     : arena_printf(sketch->arena, "%s(0)", s->key),
               s->key, round);
}

/* Turns the keys back into values, and blends each pair as <reduce> does. */
static void add_blend(const Selection *s, int rounds, bool is_median)
{
    const Reduction *r = s->reduction;
    Sketch *sketch = r->sketch;
    const char *real = scalar_name(r->real);
    uint64_t sign = UINT64_C(1) << (s->bits - 1);
    sketch_add(sketch, "<map out='values'>key = starts%d; sign = %s(%" PRIu64 "); ", rounds, s->key, sign);
    if (scalar_is_float(r->type.scalar))
        sketch_add(sketch, "%s(as_%s(where(key >= sign, key ^ sign, ~key)))</map>", real,
                   s->bits == 64 ? "double" : "float");
    else
        sketch_add(sketch, "%s(%s(key%s))</map>", real, scalar_name(r->type.scalar),
                   scalar_is_signed(r->type.scalar) ? " ^ sign" : "");
    sketch_add(sketch,
               "<map out='o' index='q, l' shape='%d, %" PRId64
               "'>x = values[l, 2 * q]; y = values[l, 2 * q + 1]; "
               "t = %s(places[l, q] - floor(places[l, q])); "
               "where(%" PRId64 " > numbers[l], nan, where(t == 0 or x == y, x, "
               "where(isinf(y - x), x * (1 - t) + y * t, %s)))</map>",
               s->percents, r->lines, real, r->skips ? 1 : r->terms,
               is_median ? "(x + y) * 0.5" : "where(0.5 > t, x + (y - x) * t, y - (y - x) * (1 - t))");
}

static bool add_percentiles(const Reduction *r)
{
    enum { MOST_DIGIT_BITS = 16, FEWEST_DIGIT_BITS = 2, TABLES = 64 };
    const AttributeValue *q = builtin_value(r->sketch->node, "q");
    int bits = 8 * (int)scalar_size(r->type.scalar == SCALAR_HALF ? SCALAR_FLOAT : r->type.scalar);
    Selection s = {r, MAX(q->number_count, 1), bits, MOST_DIGIT_BITS, bits == 64 ? "ulong" : "uint"};
    /* The counts take a small share of the memory, and have an int for an index. */
    double room = MIN((double)limits_least(r->sketch->limits) / TABLES / sizeof(int64_t), 1 << 24);
    while (s.digit_bits > FEWEST_DIGIT_BITS && (double)r->lines * 2 * s.percents * (1 << s.digit_bits) > room)
        s.digit_bits--;
    if (!type_is_scalar(r->type) || !r->sketch->limits->target.has_double ||
        (double)r->lines * 2 * s.percents * (1 << s.digit_bits) > MAX(room, (double)r->terms))
        return false;
    int rounds = (int)ceil_div(bits, s.digit_bits);
    sketch_add(r->sketch, "<const name='one' shape=''>1</const>");
    add_keys(&s);
    add_ranks(&s, q);
    for (int round = 0, left = bits; round < rounds; round++) {
        int digit_bits = (int)ceil_div(left, rounds - round);
        add_round(&s, round, left -= digit_bits, digit_bits);
    }
    add_blend(&s, rounds, q->number_count == 0);
    return true;
}

bool sketch_reduction(Sketch *sketch, unsigned mask)
{
    const Builtin *node = sketch->node;
    Scalar out = sketch->out.buffer->type.scalar;
    Reduction r = {
        sketch, mask, builtin_choice(node, "op"),      sketch_axes(sketch, mask),
        1,      1,    .type = sketch->in.buffer->type, .real = out == SCALAR_HALF ? SCALAR_FLOAT : out};
    r.skips = builtin_value(node, "skipnan")->choice && scalar_is_float(r.type.scalar);
    Shape shape = region_shape(&sketch->in);
    for (int axis = 0; axis < shape.rank; axis++)
        *(mask >> axis & 1 ? &r.terms : &r.lines) *= shape.dims[axis];

    if (g_str_equal(r.op, "median") || g_str_equal(r.op, "percentile"))
        return add_percentiles(&r);
    if (g_str_equal(r.op, "mean")) {
        add_mean(&r, "o");
    } else if (g_str_equal(r.op, "std")) {
        add_deviation(&r);
    } else if (g_str_has_prefix(r.op, "arg")) {
        add_place_of_extreme(&r);
    } else {
        add_extreme(&r, r.op);
        add_reduce(&r, "max", "a == a", "any");
        sketch_add(sketch, "<map out='o'>%s</map>", r.skips ? "where(any, best, nan)" : "best");
    }
    return true;
}
