/* <convolve>: splits separable weights into lines, and applies each as a map or, if it is long, with a
 * kernel. */
#include "keys.h"
#include "node.h"
#include "window.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { IN, WEIGHTS, OUT, BORDER };

enum {
    MOST_MAP_TAPS = 64,
    MOST_TESTED_TAPS = 32, /* on a CPU, of weights that a map must test for zero: more crowd its registers */
    FEWEST_LOOPED = 10,
    FEWEST_SEPARATED = 10, /* fewer taps are quicker in one pass */
    TOLERANCE = 4,         /* units of rounding by which weights may differ from a product of lines */
    CPU_RUN_BYTES = 8 << 10,
    EXACT_RANGE = 1 << 16,
};

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region, *weights = &node->values[WEIGHTS].region;
    Type type = in->buffer->type;
    bool complex_weights = weights->buffer->type.kind == TYPE_COMPLEX;
    if (!check_elements(node, WEIGHTS, TAKES_COMPLEX, error) ||
        !check_elements(node, IN, TAKES_COMPLEX | (complex_weights ? 0 : TAKES_VECTORS), error))
        return false;
    if (weights->rank != in->rank)
        return node_fail(node, error,
                         "has weights of rank %d for an input of rank %d\nNone adds an axis that is not "
                         "filtered, as in %s[:, :, None] for a colour image",
                         weights->rank, in->rank, weights->buffer->name);
    if (region_count(weights) == 0)
        return node_fail(node, error, "has no weights\n'%s' is empty there", weights->buffer->name);
    type.scalar = float_scalar(type.scalar, result->type, SCALAR_FLOAT);
    if (complex_weights)
        type = (Type){TYPE_COMPLEX, working_scalar(type.scalar), 1};
    *result = (Result){type, true, region_shape(in)};
    return check_rank(node, in->rank, !type_is_scalar(type), error);
}

/* Weights, which are either `known` or only in `region`. */
typedef struct {
    Window window;
    const double *known;
    Region region;
} Filter;

static Filter filter_of(const Shape *size, Border border)
{
    Filter filter = {.window = {.size = *size, .border = border}};
    for (int axis = 0; axis < size->rank; axis++)
        filter.window.before[axis] = (size->dims[axis] - 1) / 2;
    return filter;
}

/* The values of a region of a real const, or NULL. */
static const double *known_values(Steps *steps, const Region *region)
{
    const Buffer *buffer = region->buffer;
    if (!buffer->data || region->moves || !type_is_scalar(buffer->type))
        return NULL;
    Shape box = {.rank = buffer->shape.rank};
    for (int axis = 0; axis < box.rank; axis++)
        box.dims[axis] = region->box[axis].hi - region->box[axis].lo;
    double *values = ARENA_NEW(steps->arena, double, (size_t)shape_count(&box));
    for (int64_t i = 0; i < shape_count(&box); i++) {
        int64_t position[MAX_RANK], at = 0;
        unravel(&box, i, position);
        for (int axis = 0; axis < box.rank; axis++)
            at = at * buffer->shape.dims[axis] + region->box[axis].lo + position[axis];
        values[i] = number_as_double(number_load(
            buffer->type.scalar, (const char *)buffer->data + (size_t)at * type_size(buffer->type)));
    }
    return values;
}

static int64_t taps_of(const Filter *filter)
{
    int64_t places = shape_count(&filter->window.size), taps = places;
    for (int64_t i = 0; filter->known && i < places; i++)
        taps -= filter->known[i] == 0;
    return taps;
}

static double tolerance_of(Scalar real)
{
    return TOLERANCE * (real == SCALAR_FLOAT ? FLT_EPSILON : DBL_EPSILON);
}

/* Dividing by the least weight keeps whole ratios such as 1 4 6 4 1 exact, unless it is vanishingly small. */
static int64_t choose_pivot(const double *w, int64_t count)
{
    int64_t least = 0, greatest = 0;
    for (int64_t i = 0; i < count; i++) {
        least = w[i] != 0 && (w[least] == 0 || fabs(w[i]) < fabs(w[least])) ? i : least;
        greatest = fabs(w[i]) > fabs(w[greatest]) ? i : greatest;
    }
    return fabs(w[greatest]) < EXACT_RANGE * fabs(w[least]) ? least : greatest;
}

/* Tries to write known weights as the product of a line along `axis` and a filter without that axis. */
static bool split_off(Steps *steps, const Filter *filter, int axis, Scalar real, Filter *line, Filter *rest)
{
    Shape size = filter->window.size, line_size = size;
    Lines lines = lines_along(&size, axis);
    const double *w = filter->known;
    int64_t count = shape_count(&size), pivot = choose_pivot(w, count);
    int64_t pivot_step = pivot / lines.inner % lines.length;
    double *along = ARENA_NEW(steps->arena, double, (size_t)lines.length);
    double *across = ARENA_NEW(steps->arena, double, (size_t)(count / lines.length));
    double error = 0, total = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t step = i / lines.inner % lines.length;
        int64_t other = i / lines.inner / lines.length * lines.inner + i % lines.inner;
        along[step] = w[pivot + (step - pivot_step) * lines.inner] / w[pivot];
        across[other] = w[i + (pivot_step - step) * lines.inner];
        double product = along[step] * across[other];
        error += (product == 0) == (w[i] == 0) ? fabs(w[i] - product) : INFINITY;
        total += fabs(w[i]);
    }
    for (int i = 0; i < size.rank; i++)
        line_size.dims[i] = i == axis ? lines.length : 1;
    size.dims[axis] = 1;
    *line = filter_of(&line_size, filter->window.border);
    *rest = filter_of(&size, filter->window.border);
    line->known = along;
    rest->known = across;
    return error <= tolerance_of(real) * total && taps_of(line) + taps_of(rest) < taps_of(filter);
}

/* One element of a region, as a scalar. */
static Region element_of(Steps *steps, Region region, int64_t place)
{
    Shape shape = region_shape(&region);
    int64_t position[MAX_RANK];
    unravel(&shape, place, position);
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        region = region_pick(steps->arena, &region, axis, position[axis]);
    return region;
}

/* Weights of zero are skipped, as in SciPy, so they do not spread NaNs. */
static void add_stencil(Steps *steps, Region out, Region in, const Filter *filter, Scalar real)
{
    int64_t places = shape_count(&filter->window.size);
    Ingredient names[MOST_MAP_TAPS + 2] = {array_named("a", in)};
    const char *cast = type_name(type_with(in.buffer->type, real));
    g_autoptr(GString) body = g_string_new(NULL);
    int taps = 0;
    for (int64_t place = 0; place < places; place++) {
        int64_t flipped = places - 1 - place;
        if (filter->known && filter->known[flipped] == 0)
            continue;
        const char *name = TEXT(steps, "w%d", taps);
        const char *value = TEXT(steps, "%s(%s)", cast, window_read(steps, &filter->window, place));
        names[taps + 1] = filter->known ? typed_named(name, number_float(filter->known[flipped]), real)
                                        : array_named(name, element_of(steps, filter->region, flipped));
        if (!filter->known && scalar_is_float(in.buffer->type.scalar))
            value = TEXT(steps, "where(%s != 0, %s, 0)", name, value);
        /* A weight of 1 or -1 needs no product, and so no register. */
        if (filter->known && fabs(filter->known[flipped]) == 1)
            g_string_append_printf(body, "s = %s%s%s; ", taps ? "s" : "",
                                   filter->known[flipped] < 0 ? " - "
                                   : taps                     ? " + "
                                                              : "",
                                   value);
        else if (taps == 0)
            g_string_append_printf(body, "s = %s * %s; ", value, name);
        else if (out.buffer->type.kind == TYPE_COMPLEX)
            g_string_append_printf(body, "s = %s * %s + s; ", value, name);
        else
            g_string_append_printf(body, "s = %s(%s, %s, s); ", multiply_add(steps), value, name);
        taps++;
    }
    g_string_append(body, taps ? "s" : "0");
    add_indexed(steps, out, filter->window.border, body->str, names);
}

static Region weights_array(Steps *steps, const Filter *filter, Scalar real)
{
    if (!filter->known)
        return filter->region;
    size_t count = (size_t)shape_count(&filter->window.size), size = scalar_size(real);
    char *bytes = ARENA_NEW(steps->arena, char, count *size);
    for (size_t i = 0; i < count; i++)
        number_store(number_float(filter->known[i]), real, bytes + i * size);
    return lowering_buffer(steps->lowering, "convolve_weights", type_of(real), &filter->window.size, bytes);
}

/* One sum with a loop for each axis, which the scheduler computes for a tile of points at a time. For real
 * scalars. */
static void add_loops(Steps *steps, Region out, Region in, const Filter *filter, Scalar real)
{
    const Window *window = &filter->window;
    const char *terms[MAX_RANK] = {0}, *flipped[MAX_RANK] = {0}, *loops = "", *type = scalar_name(real);
    for (int axis = 0; axis < in.rank; axis++) {
        int64_t length = window->size.dims[axis];
        flipped[axis] = length > 1 ? TEXT(steps, "%" PRId64 " - k%d", length - 1, axis) : "0";
        if (length > 1) {
            terms[axis] = TEXT(steps, "i%d + k%d - %" PRId64, axis, axis, window->before[axis]);
            loops = TEXT(steps, "%s for k%d in range(0, %" PRId64 ")", loops, axis, length);
        }
    }
    const char *value = TEXT(steps, "%s(a[%s])", type, subscripts(steps, in.rank, terms));
    if (!filter->known && scalar_is_float(in.buffer->type.scalar)) {
        /* A mask that is empty for a weight of zero costs less than a choice. */
        const char *bits = scalar_name(key_scalar(real));
        value = TEXT(steps, "as_%s(as_%s(%s) & -as_%s(abs(w)) >> %zu)", type, bits, value, bits,
                     8 * scalar_size(real) - 1);
    }
    const char *body =
        TEXT(steps, "sum((w = weights[%s]; %s * w)%s)", subscripts(steps, in.rank, flipped), value, loops);
    add_indexed(steps, out, window->border, body,
                NAMES(array_named("a", in), array_named("weights", weights_array(steps, filter, real))));
}

typedef struct {
    Region offsets, weights;
} Taps;

static Taps new_taps(Steps *steps, Scalar real, int64_t count)
{
    return (Taps){new_list(steps, "offsets", SCALAR_LONG, count + 1), new_list(steps, "taps", real, count)};
}

/* For real weights. The device sees them as a matrix whose rows lie along the last axis that they extend
 * over, and finds out whether that is separable. */
static void add_sliding(Steps *steps, Region out, Region in, const Filter *filter, Scalar real)
{
    const Shape *size = &filter->window.size;
    int64_t places = shape_count(size), columns = 1;
    for (int axis = 0; axis < size->rank; axis++)
        columns = size->dims[axis] > 1 ? size->dims[axis] : columns;
    int64_t run = steps->target->cpu ? CPU_RUN_BYTES / (int64_t)scalar_size(real) : block_length(steps, real);
    Slide slide = begin_slide(steps, &filter->window, as_scalars(steps, in), real, "x", run);
    if (slide_offset(&slide, columns - 1) > run / 4)
        columns = 1;
    int64_t step = run - round_up(slide_offset(&slide, columns - 1), 16);

    const char *tolerance = TEXT(steps, "(%d * %s_EPSILON)", TOLERANCE, real == SCALAR_FLOAT ? "FLT" : "DBL");
    const Program *program = slide_program(steps, &slide, "convolve",
                                           DEFINES("RUN", number_word(steps, run), "TOLERANCE", tolerance));
    Taps first = new_taps(steps, real, places), last = new_taps(steps, real, columns);
    add_launch(steps, program, "list_taps", 1,
               ARGS(reads(steps, weights_array(steps, filter, real)), reads(steps, slide.offsets),
                    long_arg(steps, places / columns), long_arg(steps, columns), writes(steps, first.offsets),
                    writes(steps, first.weights), writes(steps, last.offsets), writes(steps, last.weights)));
    Region sums = new_slide_array(steps, &slide);
    add_launch(steps, program, "apply_taps", slide_groups(steps, &slide, step),
               ARGS(reads(steps, slide.padded), reads(steps, first.offsets), reads(steps, first.weights),
                    reads(steps, last.offsets), reads(steps, last.weights), writes(steps, sums),
                    long_arg(steps, step), long_arg(steps, ceil_div(slide.length, step))));
    add_copy(steps, as_scalars(steps, out), slide_result(steps, &slide, sums));
}

static void add_complex_sliding(Steps *steps, Region out, Region in, const Filter *filter, Scalar real)
{
    Shape shape = region_shape(&in);
    Region parts[2];
    for (int i = 0; i < 2; i++) {
        Filter part = *filter;
        part.region = new_array(steps, "part", type_of(real), &filter->window.size);
        add_map(steps, part.region, i ? "imag(w)" : "real(w)", NAMES(array_named("w", filter->region)));
        parts[i] = new_array(steps, "part", type_with(in.buffer->type, real), &shape);
        add_sliding(steps, parts[i], in, &part, real);
    }
    add_map(steps, out, "complex(real(a) - imag(b), imag(a) + real(b))",
            NAMES(array_named("a", parts[0]), array_named("b", parts[1])));
}

static void add_filter(Steps *steps, Region out, Region in, const Filter *filter, Scalar real)
{
    int64_t taps = taps_of(filter);
    bool dense = taps == shape_count(&filter->window.size);
    bool tested = !filter->known && scalar_is_float(in.buffer->type.scalar);
    int64_t most = steps->target->cpu && tested ? MOST_TESTED_TAPS : MOST_MAP_TAPS;
    if (steps->target->cpu && dense && taps >= FEWEST_LOOPED && taps <= most &&
        type_is_scalar(out.buffer->type))
        add_loops(steps, out, in, filter, real);
    else if (taps <= most)
        add_stencil(steps, out, in, filter, real);
    else if (!filter->known && filter->region.buffer->type.kind == TYPE_COMPLEX)
        add_complex_sliding(steps, out, in, filter, real);
    else
        add_sliding(steps, out, in, filter, real);
}

/* One sum over all the weights. */
static void add_plain_filter(Steps *steps, Region out, Region in, Region weights, const Window *window,
                             Scalar real)
{
    Shape flat = {1, {region_count(&weights)}};
    weights = converted(steps, weights, type_with(weights.buffer->type, real));
    const char *body =
        TEXT(steps, "sum((w = weights[n - 1 - k]; where(w != 0, %s(%s) * w, 0)) for k in range(0, n))",
             type_name(type_with(in.buffer->type, real)), window_read_at(steps, window, "k"));
    add_indexed(steps, out, window->border, body,
                NAMES(array_named("a", in),
                      array_named("weights", reshaped(steps, weights, weights.buffer->type, &flat)),
                      integer_named("n", flat.dims[0])));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = node->values[IN].region, out = node->values[OUT].region,
           weights = node->values[WEIGHTS].region;
    Scalar real = working_scalar(out.buffer->type.scalar);
    Shape shape = region_shape(&in), size = region_shape(&weights);
    Filter filter = filter_of(&size, border_of(&node->values[BORDER])), line, rest;
    if (steps.plain) {
        add_plain_filter(&steps, out, in, weights, &filter.window, real);
        return steps.ok;
    }
    filter.known = known_values(&steps, &weights);
    if (!filter.known)
        filter.region = converted(&steps, weights, type_with(weights.buffer->type, real));

    for (int axis = 0; axis < size.rank; axis++)
        if (filter.known && taps_of(&filter) >= FEWEST_SEPARATED &&
            split_off(&steps, &filter, axis, real, &line, &rest)) {
            Region pass = new_array(&steps, "pass", type_with(in.buffer->type, real), &shape);
            add_filter(&steps, pass, in, &line, real);
            in = pass;
            filter = rest;
        }
    add_filter(&steps, out, in, &filter, real);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    Window window = {.size = region_shape(&node->values[WEIGHTS].region),
                     .border = border_of(&node->values[BORDER])};
    divide_by_window(node, IN, OUT, &window, division);
}

const NodeType convolve_node = {
    .name = "convolve",
    .summary = "Convolution, as scipy.ndimage.convolve.",
    .help =
        "The weights have the rank of the input and are flipped, as convolution defines. Integers give "
        "float. Weights that are a product of lines, as a Gaussian is, are applied one axis at a time. Up "
        "to 64 weights a pass, the node fuses with the maps around it; on a CPU up to 32, if they arrive as "
        "data.",
    .example = "<graph name=\"sharpen\">\n"
               "  <input name=\"img\" type=\"float\" shape=\"h, w\"/>\n"
               "  <output name=\"sharp\"/>\n"
               "  <const name=\"k\" type=\"float\" shape=\"3, 3\">0 -1 0  -1 5 -1  0 -1 0</const>\n"
               "  <convolve in=\"img\" weights=\"k\" out=\"sharp\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real or complex numbers, or vectors.", .required = true},
            [WEIGHTS] = {"weights", ATTRIBUTE_IN, "Real or complex numbers.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "Of the same shape as `in`.", .required = true},
            [BORDER] = BORDER_ATTRIBUTE,
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
