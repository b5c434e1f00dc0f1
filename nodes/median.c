/* <median>: a sorting network for a small window, and a search bit by bit for a large one. */
#include "keys.h"
#include "network.h"
#include "node.h"
#include "window.h"

#include <inttypes.h>

enum { IN, OUT, SIZE, BORDER };

enum { FEWEST_NARROW_PLACES = 9, MOST_STENCIL_PLACES = 25, MOST_CHANNELS = 4, MOST_PLACES = 1 << 24 };

static Window window_of(const Builtin *node, int rank)
{
    const Shape *size = &node->values[SIZE].integers;
    Window window = {.size.rank = rank, .border = border_of(&node->values[BORDER])};
    for (int axis = 0; axis < rank; axis++) {
        int own = node->values[IN].region.rank;
        window.size.dims[axis] = axis >= own ? 1 : size->dims[size->rank == 1 ? 0 : axis];
        window.before[axis] = window.size.dims[axis] / 2;
    }
    return window;
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *in = &node->values[IN].region;
    int sizes = node->values[SIZE].integers.rank;
    *result = (Result){in->buffer->type, true, region_shape(in)};
    if (!check_elements(node, IN, TAKES_VECTORS, error) || !check_lengths(node, SIZE, 1, error) ||
        !check_rank(node, in->rank, !type_is_scalar(result->type), error))
        return false;
    if (sizes != 1 && sizes != in->rank)
        return node_fail(node, error,
                         "has %d sizes for %d axes\ngive one for all axes or one for each, as in "
                         "size=\"3, 3, 1\" for a colour image",
                         sizes, in->rank);
    Window window = window_of(node, in->rank);
    size_t places = 0;
    return (shape_bytes(&window.size, 1, &places) && places <= MOST_PLACES) ||
           node_fail(node, error, "has a window of more than %d elements\nmake 'size' smaller", MOST_PLACES);
}

static void add_network(Steps *steps, Region out, Region in, const Window *window, Scalar scalar)
{
    int count = (int)shape_count(&window->size);
    const char *terms[MOST_NETWORK_TERMS];
    for (int place = 0; place < count; place++)
        terms[place] = key_text(steps, window_read(steps, window, place), scalar);
    g_autoptr(GString) body = g_string_new(NULL);
    write_network(steps, body, "", terms, count);
    g_string_append(body, unkeyed_text(steps, terms[count / 2], scalar));
    add_indexed(steps, out, window->border, body->str, NAMES(array_named("a", in)));
}

/* The same key as another type of its size, in the same order. */
static const char *resigned_text(Steps *steps, const char *key, Scalar from, Scalar to)
{
    if (from == to)
        return key;
    const char *name = scalar_name(to);
    return TEXT(steps, "%s(%s(%s) ^ %s(%" PRIu64 "))", name, name, key, name,
                (uint64_t)1 << (8 * scalar_size(to) - 1));
}

/* Returns the medians of the padded array's elements, over the input. */
static Region add_medians(Steps *steps, const Slide *slide, const char *const *defines)
{
    int64_t block = block_length(steps, slide->padded.buffer->type.scalar);
    Region found = new_slide_array(steps, slide);
    add_launch(steps, slide_program(steps, slide, "median", defines), "find_medians",
               slide_groups(steps, slide, block),
               ARGS(reads(steps, slide->padded), reads(steps, slide->offsets), writes(steps, found),
                    long_arg(steps, region_count(&slide->offsets)),
                    long_arg(steps, ceil_div(slide->length, block))));
    return slide_result(steps, slide, found);
}

/* Only a small stencil on a grey image fills its registers with bytes or shorts. Elsewhere a kernel that does
 * is so much quicker than a map that it pays for the padding. */
static void add_narrow_network(Steps *steps, Region out, Region in, const Window *window, Scalar scalar)
{
    int count = (int)shape_count(&window->size);
    const char *terms[MOST_NETWORK_TERMS];
    for (int place = 0; place < count; place++)
        terms[place] = TEXT(steps, "PLACE(%d)", place);
    g_autoptr(GString) body = g_string_new(NULL);
    write_network(steps, body, "Pack", terms, count);
    g_string_append_printf(body, "Pack median = %s", terms[count / 2]);
    Slide slide = begin_slide(steps, window, in, scalar, "x", block_length(steps, scalar));
    add_copy(steps, out, add_medians(steps, &slide, DEFINES("NETWORK", body->str)));
}

static void add_selection(Steps *steps, Region out, Region in, const Window *window, Scalar scalar)
{
    Scalar key = key_scalar(scalar), bits = scalar_integer(scalar_size(key), false), wide = bits;
    while (scalar_size(wide) < 4 && shape_count(&window->size) >> 8 * scalar_size(wide))
        wide = scalar_integer(2 * scalar_size(wide), false);
    const char *value = resigned_text(steps, key_text(steps, "x", scalar), key, bits);
    Slide slide = begin_slide(steps, window, in, wide, value, block_length(steps, wide));
    Region found =
        add_medians(steps, &slide, DEFINES("BITS", number_word(steps, 8 * (int64_t)scalar_size(bits))));
    add_map(steps, out, unkeyed_text(steps, resigned_text(steps, "a", bits, key), scalar),
            NAMES(array_named("a", found)));
}

/* The median is the greatest value that has at most half the window below it. */
static void add_plain_median(Steps *steps, Region out, Region in, const Window *window, Scalar scalar)
{
    const char *body = TEXT(steps,
                            "key = max((x = %s; own = %s; where(sum((y = %s; %s < own) for k in range(0, n)) "
                            "<= n // 2, own, least)) for j in range(0, n)); %s",
                            window_read_at(steps, window, "j"), key_text(steps, "x", scalar),
                            window_read_at(steps, window, "k"), key_text(steps, "y", scalar),
                            unkeyed_text(steps, "key", scalar));
    add_indexed(steps, out, window->border, body,
                NAMES(array_named("a", in), integer_named("n", shape_count(&window->size)),
                      typed_named("least", far_extreme(key_scalar(scalar), false), key_scalar(scalar))));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = as_scalars(&steps, node->values[IN].region),
           out = as_scalars(&steps, node->values[OUT].region);
    Window window = window_of(node, in.rank);
    Scalar scalar = working_scalar(in.buffer->type.scalar);
    int64_t places = shape_count(&window.size);
    if (steps.plain)
        add_plain_median(&steps, out, in, &window, scalar);
    else if (places > MOST_NETWORK_TERMS)
        add_selection(&steps, out, in, &window, scalar);
    else if (steps.target->cpu && scalar_size(scalar) <= 2 && places >= FEWEST_NARROW_PLACES &&
             (places > (scalar_size(scalar) == 1 ? FEWEST_NARROW_PLACES : MOST_STENCIL_PLACES) ||
              region_shape(&in).dims[in.rank - 1] <= MOST_CHANNELS))
        add_narrow_network(&steps, out, in, &window, scalar);
    else
        add_network(&steps, out, in, &window, scalar);
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    Window window = window_of(node, node->values[IN].region.rank);
    divide_by_window(node, IN, OUT, &window, division);
}

const NodeType median_node = {
    .name = "median",
    .summary = "A median filter, as scipy.ndimage.median_filter.",
    .help =
        "A window with an even number of elements gives the greater of the two in the middle. A NaN counts "
        "as greater than every number, so lone NaNs are filtered out. For the median of a whole axis, use "
        "`<reduce>`.",
    .example = "<graph name=\"despeckle\">\n"
               "  <input name=\"img\" type=\"uchar\" shape=\"h, w\"/>\n"
               "  <output name=\"clean\"/>\n"
               "  <median in=\"img\" size=\"3\" out=\"clean\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real numbers, or vectors of them.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "Of the same type and shape.", .required = true},
            [SIZE] = {"size", ATTRIBUTE_INTEGERS, "The window's length: one for all axes, or one for each.",
                      .fallback = "3"},
            [BORDER] = BORDER_ATTRIBUTE,
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
