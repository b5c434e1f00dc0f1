/* <resize>: a launch for each pair of neighbouring axes. */
#include "node.h"

#include <inttypes.h>

enum { IN, OUT, SHAPE };

enum {
    STRIP = 4096, /* the most outputs of a row that a CPU's work-item takes */
    LINE = 4352,  /* and the most inputs under them */
    CPU_BAND = 256,
    GPU_BAND = 8,
    LONGEST_FLOAT_SUM = 1024,
    BOX_LONGS = 4,
    LARGEST_BLOCK = 16,
    LONGEST_PERIOD = 4,
    SHORTEST_ROW = 16,
};

static bool check_lengths_of(const Builtin *node, const Shape *from, const Shape *to, GError **error)
{
    for (int axis = 0; axis < from->rank && shape_count(to) > 0; axis++) {
        int64_t a = from->dims[axis], b = to->dims[axis];
        if (a == 0)
            return node_fail(node, error, "has nothing to resize\naxis %d of its input is empty", axis);
        if (a != b && (a > INT64_MAX / 4 / b || a / b > INT32_MAX / 2))
            return node_fail(node, error,
                             "cannot resize an axis from %" PRId64 " to %" PRId64 "\nresize it in parts", a,
                             b);
    }
    return true;
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region;
    const AttributeValue *given = &node->values[SHAPE];
    if (!given->present && !result->shaped)
        return node_fail(node, error,
                         "does not know the new size\ngive it a 'shape', or declare the shape of "
                         "its output");
    if (!check_elements(node, IN, TAKES_VECTORS | TAKES_COMPLEX, error) ||
        !check_lengths(node, SHAPE, 0, error))
        return false;
    Shape wanted = given->present ? given->integers : result->shape, from = region_shape(in), to = from;
    if (wanted.rank > from.rank)
        return node_fail(node, error, "has %d lengths for %d axes\ngive at most one for each axis",
                         wanted.rank, from.rank);
    memcpy(to.dims, wanted.dims, (size_t)wanted.rank * sizeof *to.dims);
    Type type = in->buffer->type;
    *result = (Result){type_with(type, float_scalar(type.scalar, result->type, type.scalar)), true, to};
    return check_lengths_of(node, &from, &to, error);
}

/* One launch, which resizes two neighbouring axes. */
typedef struct {
    int64_t outer, height, width, inner, new_height, new_width;
} Pass;

/* Takes `axis` and the one before it, or, if much lies behind it, that as a width that stays. */
static Pass next_pass(Shape *shape, const Shape *wanted, int axis, int slots)
{
    Lines lines = lines_along(shape, axis);
    int64_t inner = lines.inner * slots;
    shape->dims[axis] = wanted->dims[axis];
    if (inner > 16)
        return (Pass){lines.outer, lines.length, inner, 1, wanted->dims[axis], inner};
    if (axis == 0 || shape->dims[axis - 1] == wanted->dims[axis - 1])
        return (Pass){1, lines.outer, lines.length, inner, lines.outer, wanted->dims[axis]};
    int64_t height = shape->dims[axis - 1];
    shape->dims[axis - 1] = wanted->dims[axis - 1];
    return (Pass){lines.outer / height, height, lines.length, inner, wanted->dims[axis - 1],
                  wanted->dims[axis]};
}

static const Program *resize_program(Steps *steps, Scalar in, Scalar out, Scalar real)
{
    return load_program(
        steps, "resize",
        DEFINES("IN", scalar_name(in), "OUT", scalar_name(out), "REAL", scalar_name(real), "REAL_BYTES",
                real == SCALAR_FLOAT ? "4" : "8", "MASK", real == SCALAR_FLOAT ? "int" : "long", "ROUNDED",
                scalar_is_float(out) ? "0" : "1", "OUT_BYTES", number_word(steps, (int64_t)scalar_size(out)),
                "STRIP", number_word(steps, STRIP), "LINE", number_word(steps, LINE)));
}

static void add_pass(Steps *steps, Region out, Region in, Pass p, Scalar real)
{
    const Program *program = resize_program(steps, in.buffer->type.scalar, out.buffer->type.scalar, real);
    int64_t box_count = p.new_height + p.new_width;
    Region boxes = new_list(steps, "boxes", SCALAR_LONG, BOX_LONGS * box_count);
    add_launch(steps, program, "find_boxes", groups_for(steps, box_count, 1),
               ARGS(writes(steps, boxes), long_arg(steps, p.height), long_arg(steps, p.width),
                    long_arg(steps, p.new_height), long_arg(steps, p.new_width)));

    /* A strip may start and end inside a pixel, and each end may touch one more input. */
    int64_t pixels = (LINE / p.inner - 2) / ceil_div(p.width, p.new_width) - 2,
            length = p.new_width * p.inner;
    int64_t strip = MIN(pixels * p.inner, STRIP) / 16 * 16;
    bool strips = steps->target->cpu && strip > 0;
    if (strips)
        strip = round_up(ceil_div(length, ceil_div(length, strip)), 16);
    int64_t band = MIN(steps->target->cpu ? CPU_BAND : GPU_BAND, p.new_height);
    band = MAX(band / ceil_div(p.height, 4 * p.new_height), 1);
    int64_t tasks = p.outer * ceil_div(p.new_height, band) * (strips ? ceil_div(length, strip) : length);
    int64_t work = MAX(region_count(&in), region_count(&out)) / tasks + 1;
    add_launch(steps, program, strips ? "resize_strips" : "resize_points", groups_for(steps, tasks, work),
               ARGS(reads(steps, in), reads(steps, boxes), writes(steps, out), long_arg(steps, p.outer),
                    long_arg(steps, p.height), long_arg(steps, p.width), long_arg(steps, p.inner),
                    long_arg(steps, p.new_height), long_arg(steps, p.new_width), long_arg(steps, strip),
                    long_arg(steps, band)));
}

/* A map that resizes one axis of `a`. Each element is the mean over its box, as kernels/resize.cl defines it,
 * in units of 1 / (2 * new). In the body, `span` is the length of the box. */
static void add_box_map(Steps *steps, Region out, Region a, Region b, int axis, const char *body)
{
    body = TEXT(steps,
                "unit = 2 * new; span = 2 * max(old, new); "
                "start = clamp((2 * i%d + 1) * old - span // 2, 0, old * unit - span); %s",
                axis, body);
    add_indexed(steps, out, BORDER_CLAMP, body,
                NAMES(array_named("a", a), array_named("b", b),
                      typed_named("old", number_int(region_shape(&a).dims[axis]), SCALAR_LONG),
                      typed_named("new", number_int(region_shape(&out).dims[axis]), SCALAR_LONG)));
}

/* In such a map: the sum over the box of `term`, in which `x` is an element of `array`, and `part` the length
 * that it shares with the box. */
static const char *box_sum(Steps *steps, const char *array, int rank, int axis, const char *term)
{
    const char *terms[MAX_RANK] = {0};
    terms[axis] = "j";
    return TEXT(steps,
                "sum((x = %s[%s]; part = min(start + span, (j + 1) * unit) - max(start, j * unit); %s) "
                "for j in range(start // unit, (start + span - 1) // unit + 1))",
                array, subscripts(steps, rank, terms), term);
}

static void add_plain_pass(Steps *steps, Region out, Region in, int axis, Scalar real)
{
    const char *term =
        TEXT(steps, "%s(x) * (%s(part) / %s(span))", type_name(type_with(in.buffer->type, real)),
             scalar_name(real), scalar_name(real));
    add_box_map(steps, out, in, in, axis, box_sum(steps, "a", in.rank, axis, term));
}

/* For integers with more digits than the device's floats. Each value is held as a whole number and a
 * fraction, and only what is left of dividing by the span is summed in floats. */
static void add_integer_passes(Steps *steps, Region out, Region in)
{
    Shape shape = region_shape(&in), wanted = region_shape(&out);
    Type whole_type = sum_type(in.buffer->type, (Type){0}),
         fraction_type = type_with(whole_type, SCALAR_FLOAT);
    const char *wide = scalar_name(whole_type.scalar);
    Region whole = converted(steps, in, whole_type),
           fraction = new_array(steps, "fraction", fraction_type, &shape);
    add_zeros(steps, fraction);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == wanted.dims[axis])
            continue;
        shape.dims[axis] = wanted.dims[axis];
        Region next = new_array(steps, "whole", whole_type, &shape),
               next_fraction = new_array(steps, "fraction", fraction_type, &shape);
        const char *rest =
            TEXT(steps, "s = %s(span); rest = %s; ", wide,
                 box_sum(steps, "a", shape.rank, axis, TEXT(steps, "x %% s * %s(part)", wide)));
        add_box_map(steps, next, whole, fraction, axis,
                    TEXT(steps, "%s%s + rest // s", rest,
                         box_sum(steps, "a", shape.rank, axis, TEXT(steps, "x // s * %s(part)", wide))));
        add_box_map(steps, next_fraction, whole, fraction, axis,
                    TEXT(steps, "%s(%s + %s(rest %% s)) / float(span)", rest,
                         box_sum(steps, "b", shape.rank, axis, "x * float(part)"), type_name(fraction_type)));
        whole = next;
        fraction = next_fraction;
    }
    /* With the lowest bit beside the fraction, ties go to even. */
    add_map(steps, out,
            TEXT(steps, "odd = a & %s(1); a - odd + %s(rint(%s(odd) + b))", wide, type_name(whole_type),
                 type_name(fraction_type)),
            NAMES(array_named("a", whole), array_named("b", fraction)));
}

/* Two lengths in their lowest terms. */
typedef struct {
    int64_t before, after;
} Ratio;

static Ratio ratio_of(int64_t before, int64_t after)
{
    int64_t common = before;
    for (int64_t rest = after; rest > 0;) {
        int64_t next = common % rest;
        common = rest;
        rest = next;
    }
    return (Ratio){before / common, after / common};
}

/* Whether each output lies across two elements, as it does from 3 to 2 or 4, and from 2 to 3. */
static bool takes_pairs(Ratio r)
{
    return MIN(r.before, r.after) > 1 && r.after <= LONGEST_PERIOD && ABS(r.before - r.after) == 1;
}

/* Whether the weights follow a short pattern: each output is the mean of a few whole elements, or lies
 * between two. A map then reads with vectors along the rows, and fuses. */
static bool suits_map(Type type, const Shape *from, const Shape *to)
{
    int last = from->rank - 1;
    int64_t pattern = 1;
    bool kept = from->dims[last] == to->dims[last], channels = kept && to->dims[last] <= LONGEST_PERIOD;
    for (int axis = 0; axis <= last && pattern <= LARGEST_BLOCK; axis++) {
        int64_t before = from->dims[axis], after = to->dims[axis];
        Ratio r = ratio_of(before, after);
        /* Channels that grow by pairs are faster in a launch of their own. */
        bool pairs = takes_pairs(r) && !(channels && after > before);
        if (before % after != 0 && after != 2 * before && after != 4 * before && !pairs)
            return false;
        pattern *= MIN(r.after > 1 ? r.after : r.before, LARGEST_BLOCK + 1);
    }
    return type_is_scalar(type) && scalar_is_float(type.scalar) && pattern <= LARGEST_BLOCK &&
           (!kept || channels || to->dims[last] >= SHORTEST_ROW);
}

/* A sum along each axis, the last one innermost, so that neighbouring rows share it. */
static void add_pattern(Steps *steps, Region out, Region in)
{
    Shape from = region_shape(&in), to = region_shape(&out);
    const char *terms[MAX_RANK] = {0}, *real = scalar_name(working_scalar(out.buffer->type.scalar)),
               *before = "", *after = "";
    for (int axis = 0; axis < from.rank; axis++) {
        int shrinks = (int)(from.dims[axis] / to.dims[axis]), grows = (int)(to.dims[axis] / from.dims[axis]);
        Ratio r = ratio_of(from.dims[axis], to.dims[axis]);
        if (r.before == r.after)
            continue;
        const char *weight = TEXT(steps, "%s(1) / %d", real, shrinks);
        terms[axis] = TEXT(steps, "%d * i%d + k%d", shrinks, axis, axis);
        if (takes_pairs(r)) {
            /* The box of add_box_map, from the start of the period. */
            int old = (int)r.before, period = (int)r.after, span = 2 * MAX(old, period);
            const char *start = TEXT(steps, "((2 * (i%d %% %d) + 1) * %d - %d)", axis, period, old, span / 2),
                       *first = TEXT(steps, "(%d - %s %% %d)", 2 * period, start, 2 * period);
            terms[axis] =
                TEXT(steps, "%d * (i%d // %d) + %s // %d + k%d", old, axis, period, start, 2 * period, axis);
            weight = TEXT(steps, "%s(%s + k%d * (%d - 2 * %s)) / %d", real, first, axis, span, first, span);
            shrinks = 2;
        } else if (grows) {
            const char *place = TEXT(steps, "(i%d - %d)", axis, grows / 2);
            terms[axis] = TEXT(steps, "%s // %d + k%d", place, grows, axis);
            weight = TEXT(steps, "%s(abs(2 * (%s %% %d) + 1 - %d * (1 - k%d))) / %d", real, place, grows,
                          2 * grows, axis, 2 * grows);
        }
        before = TEXT(steps, "%ssum(%s * ", before, weight);
        after = TEXT(steps, " for k%d in range(%d))%s", axis, grows ? 2 : shrinks, after);
    }
    add_indexed(steps, out, BORDER_CLAMP,
                TEXT(steps, "%sa[%s]%s", before, subscripts(steps, from.rank, terms), after),
                NAMES(array_named("a", in)));
}

/* Integers of 32 bits, and long sums, have more digits than a float. */
static Scalar real_for(const Steps *steps, Scalar scalar, const Shape *from, const Shape *to)
{
    bool wide = scalar != SCALAR_FLOAT && scalar_size(scalar) >= 4;
    for (int axis = 0; axis < from->rank; axis++)
        wide = wide || from->dims[axis] / to->dims[axis] > LONGEST_FLOAT_SUM;
    return wide ? widest_float(steps) : SCALAR_FLOAT;
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = node->values[IN].region, out = node->values[OUT].region;
    Shape shape = region_shape(&in), wanted = region_shape(&out);
    if (shape_equal(&shape, &wanted)) {
        add_copy(&steps, out, in);
        return steps.ok;
    }
    Scalar scalar = out.buffer->type.scalar;
    if (!scalar_is_float(scalar) && scalar_size(scalar) >= scalar_size(widest_float(&steps))) {
        add_integer_passes(&steps, out, in);
        return steps.ok;
    }
    if (!steps.plain && suits_map(in.buffer->type, &shape, &wanted)) {
        add_pattern(&steps, out, in);
        return steps.ok;
    }
    in = without_half(&steps, in);
    Region result = begin_result(&steps, out);
    Type type = result.buffer->type;
    Scalar real = real_for(&steps, type.scalar, &shape, &wanted);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (shape.dims[axis] == wanted.dims[axis])
            continue;
        Pass pass = steps.plain ? (Pass){0} : next_pass(&shape, &wanted, axis, type_slots(type));
        shape.dims[axis] = wanted.dims[axis];
        Region next =
            shape_equal(&shape, &wanted) ? result : new_array(&steps, "pass", type_with(type, real), &shape);
        if (steps.plain)
            add_plain_pass(&steps, next, in, axis, real);
        else
            add_pass(&steps, next, in, pass, real);
        in = next;
    }
    finish_result(&steps, out, result);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    Shape wanted = region_shape(&node->values[OUT].region);
    divide_like(node, IN, division, 8);
    for (int axis = 0; axis < wanted.rank; axis++)
        if (wanted.dims[axis] == division->domain.dims[axis])
            division->follows[OUT][axis] = (int8_t)axis;
        else
            division->whole |= 1U << axis;
}

const NodeType resize_node = {
    .name = "resize",
    .summary = "Changes an array's size: linear when enlarging, averaging when shrinking.",
    .help =
        "The outer edges of the two arrays coincide. Along an axis that grows, elements are interpolated "
        "between their centres, as by OpenCV's INTER_LINEAR. Along one that shrinks, each is the mean of "
        "the area that it covers, as by INTER_AREA. Integers are rounded to their own type, unless `out` is "
        "declared float.",
    .example = "<graph name=\"thumbnail\">\n"
               "  <input name=\"photo\" type=\"uchar\" shape=\"h, w, 3\"/>\n"
               "  <output name=\"small\"/>\n"
               "  <resize in=\"photo\" shape=\"128, 128 * w // h\" out=\"small\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real or complex numbers, or vectors.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The resized array.", .required = true},
            [SHAPE] =
                {"shape", ATTRIBUTE_INTEGERS,
                 "The new lengths of the first axes; the others stay. When absent, the shape of `out`."},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
