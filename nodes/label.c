/* <label>: numbers the connected parts of an array. kernels/label.cl explains the method. */
#include "node.h"
#include "scan.h"

#include <inttypes.h>

enum { IN, OUT, COUNT, CONNECTIVITY };

enum { CPU_WORD_BITS = 64, GPU_WORD_BITS = 32, GPU_ITEM_WORDS = 8, NEIGHBOUR_LONGS = 4 };

/* Without axes of length 1, which connect nothing; but with at least one axis. */
static Shape squeezed(const Region *region)
{
    Shape shape = region_shape(region), kept = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != 1)
            kept.dims[kept.rank++] = shape.dims[axis];
    return kept.rank ? kept : (Shape){1, {1}};
}

/* The most runs of elements that are not 0. */
static int64_t most_runs(const Shape *shape)
{
    Lines rows = lines_along(shape, shape->rank - 1);
    return rows.outer * ceil_div(rows.length, 2);
}

static bool infer(const Builtin *node, Result *results, GError **error)
{
    const Region *in = &node->values[IN].region;
    int64_t connectivity = node->values[CONNECTIVITY].quantity.number.i;
    Shape shape = squeezed(in);
    if (!check_elements(node, IN, TAKES_SCALARS, error))
        return false;
    if (connectivity < 1 || connectivity > MAX(in->rank, 3))
        return node_fail(node, error,
                         "cannot have a connectivity of %" PRId64 "\nit counts axes, not neighbours: in an "
                         "image, 1 gives 4 neighbours and 2 gives 8",
                         connectivity);
    if (most_runs(&shape) > INT32_MAX)
        return node_fail(node, error,
                         "could find more parts in '%s' than an int can number\nlabel it in pieces of fewer "
                         "than 2^32 elements",
                         in->buffer->name);
    results[0] = (Result){type_of(SCALAR_INT), true, region_shape(in)};
    results[1] = (Result){type_of(SCALAR_INT), true};
    return true;
}

/* The input as rows of bits. */
typedef struct {
    const Program *program;
    int64_t rows, width, words;
    Region bits, ends;
    Region lengths, neighbours;
    int64_t neighbour_count, reach;
} Image;

#define IMAGE_ARGS(steps, image)                                                                             \
    reads(steps, (image)->bits), reads(steps, (image)->ends), long_arg(steps, (image)->rows),                \
        long_arg(steps, (image)->words), reads(steps, (image)->lengths), reads(steps, (image)->neighbours),  \
        long_arg(steps, (image)->neighbour_count)

/* Lists the earlier rows that are at most one step away along at most `connectivity` axes. */
static void list_neighbours(Steps *steps, Image *image, const Shape *shape, int64_t connectivity)
{
    int axes = shape->rank - 1, directions = 1;
    int64_t lengths[MAX_RANK] = {0};
    for (int i = 0; i < axes; i++) {
        lengths[i] = shape->dims[axes - 1 - i];
        directions *= 3;
    }
    g_autofree int64_t *table = g_new0(int64_t, (size_t)directions * NEIGHBOUR_LONGS);
    /* A direction's digits in base 3 are its steps, so the first half of them lead back. */
    for (int direction = 0; direction < directions / 2; direction++) {
        int64_t back = 0, lower = 0, higher = 0, moved = 0, stride = 1;
        for (int i = 0, rest = direction; i < axes; stride *= lengths[i++], rest /= 3) {
            int step = rest % 3 - 1;
            back -= step * stride;
            lower |= (step < 0) << i;
            higher |= (step > 0) << i;
            moved += step != 0;
        }
        if (moved > connectivity)
            continue;
        int64_t neighbour[NEIGHBOUR_LONGS] = {back, lower, higher, moved < connectivity};
        memcpy(table + image->neighbour_count++ * NEIGHBOUR_LONGS, neighbour, sizeof neighbour);
        image->reach = MAX(image->reach, back);
    }
    image->lengths = new_table(steps, "lengths", SCALAR_LONG, axes + 1, lengths);
    image->neighbours =
        new_table(steps, "neighbours", SCALAR_LONG, MAX(image->neighbour_count, 1) * NEIGHBOUR_LONGS, table);
}

static int64_t word_groups(const Steps *steps, const Image *image)
{
    return steps->target->cpu ? groups_for(steps, image->rows, 16 * image->words)
                              : groups_for(steps, image->rows * image->words, 1);
}

static Image new_image(Steps *steps, Region in, const Shape *shape)
{
    bool cpu = steps->target->cpu;
    Lines lines = lines_along(shape, shape->rank - 1);
    Image image = {load_program(steps, "label",
                                DEFINES("IN", scalar_name(in.buffer->type.scalar), "EACH",
                                        number_word(steps, GPU_ITEM_WORDS))),
                   lines.outer, lines.length, ceil_div(lines.length, cpu ? CPU_WORD_BITS : GPU_WORD_BITS)};
    int64_t words = image.rows * image.words;
    image.bits = new_list(steps, "bits", cpu ? SCALAR_ULONG : SCALAR_UINT, words);
    image.ends = new_list(steps, "ends", SCALAR_INT, words);
    return image;
}

static void add_packing(Steps *steps, const Image *image, Region in)
{
    int64_t words = image->rows * image->words;
    Region counts = new_list(steps, "starts", SCALAR_UCHAR, words);
    add_launch(steps, image->program, "pack_rows", word_groups(steps, image),
               ARGS(reads(steps, in), writes(steps, image->bits), writes(steps, counts),
                    long_arg(steps, image->rows), long_arg(steps, image->words),
                    long_arg(steps, image->width)));
    add_scan(steps, image->ends, counts, (Lines){1, words, 1});
}

static void add_cpu_numbering(Steps *steps, const Image *image, Region labels, Region count)
{
    Region parents = new_list(steps, "parents", SCALAR_INT, region_count(&labels));
    /* The seams between slabs are joined by one thread, so they must stay a small part. */
    int64_t slabs = MIN(word_groups(steps, image), steps->target->compute_units);
    slabs = CLAMP(image->rows / (4 * image->reach + 1), 1, slabs);
    add_launch(steps, image->program, "join_slabs", slabs,
               ARGS(IMAGE_ARGS(steps, image), writes(steps, parents)));
    add_launch(steps, image->program, "number_runs", 1,
               ARGS(IMAGE_ARGS(steps, image), updates(steps, parents, labels), writes(steps, count),
                    long_arg(steps, slabs), long_arg(steps, image->reach)));
}

static void add_gpu_numbering(Steps *steps, const Image *image, Region labels, Region count)
{
    int64_t runs = region_count(&labels), words = ceil_div(runs, GPU_WORD_BITS);
    int64_t groups = MIN(groups_for(steps, runs, 1), enough_groups(steps));
    Region planted = new_list(steps, "parents", SCALAR_INT, runs),
           joined = new_list(steps, "parents", SCALAR_INT, runs);
    Region roots = new_list(steps, "roots", SCALAR_UINT, words),
           counts = new_list(steps, "counts", SCALAR_UCHAR, words);
    Region root_ends = new_list(steps, "root_ends", SCALAR_INT, words);
    Arg ends = reads(steps, image->ends), last = long_arg(steps, region_count(&image->ends) - 1);
    add_launch(steps, image->program, "plant_runs", groups, ARGS(ends, last, writes(steps, planted)));
    add_launch(steps, image->program, "join_runs", word_groups(steps, image),
               ARGS(IMAGE_ARGS(steps, image), updates(steps, planted, joined)));
    add_launch(steps, image->program, "mark_roots", groups_for(steps, words, 1),
               ARGS(ends, last, reads(steps, joined), writes(steps, roots), writes(steps, counts),
                    long_arg(steps, words)));
    add_scan(steps, root_ends, counts, (Lines){1, words, 1});
    add_launch(steps, image->program, "number_runs", groups,
               ARGS(ends, last, updates(steps, joined, new_list(steps, "parents", SCALAR_INT, runs)),
                    reads(steps, roots), reads(steps, root_ends), writes(steps, labels)));
    add_copy(steps, count, region_pick(steps->arena, &root_ends, 0, words - 1));
}

static void add_labelling(Steps *steps, Region out, Region count, Region in, int64_t connectivity)
{
    Shape shape = squeezed(&in);
    Image image = new_image(steps, in, &shape);
    list_neighbours(steps, &image, &shape, connectivity);
    Region labels = new_list(steps, "runs", SCALAR_INT, most_runs(&shape));
    if (steps->target->cpu && word_groups(steps, &image) == 1) {
        add_launch(steps, image.program, "label_alone", 1,
                   ARGS(reads(steps, in), writes(steps, image.bits), writes(steps, image.ends),
                        long_arg(steps, image.rows), long_arg(steps, image.words),
                        long_arg(steps, image.width), reads(steps, image.lengths),
                        reads(steps, image.neighbours), long_arg(steps, image.neighbour_count),
                        writes(steps, labels), writes(steps, out), writes(steps, count)));
        return;
    }
    add_packing(steps, &image, in);
    (steps->target->cpu ? add_cpu_numbering : add_gpu_numbering)(steps, &image, labels, count);
    int64_t items = ceil_div(image.rows * image.words, GPU_ITEM_WORDS) * GPU_WORD_BITS;
    add_launch(steps, image.program, "paint",
               steps->target->cpu ? word_groups(steps, &image) : groups_for(steps, items, 1),
               ARGS(reads(steps, image.bits), reads(steps, image.ends), reads(steps, labels),
                    writes(steps, out), long_arg(steps, image.rows), long_arg(steps, image.words),
                    long_arg(steps, image.width)));
}

static void add_plain_labelling(Steps *steps, Region out, Region count, Region in, int64_t connectivity)
{
    Shape shape = squeezed(&in);
    add_launch(
        steps, load_program(steps, "plain_label", DEFINES("IN", scalar_name(in.buffer->type.scalar))),
        "plain_label", 1,
        ARGS(reads(steps, in), reads(steps, new_table(steps, "shape", SCALAR_LONG, shape.rank, shape.dims)),
             long_arg(steps, shape.rank), long_arg(steps, connectivity), adds_to(steps, out),
             writes(steps, count), writes(steps, new_list(steps, "stack", SCALAR_LONG, region_count(&in)))));
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region out = node->values[OUT].region, count = wanted_or_spare(&steps, COUNT, SCALAR_INT);
    if (region_count(&out) == 0)
        add_zeros(&steps, count);
    else
        (steps.plain ? add_plain_labelling : add_labelling)(&steps, out, count,
                                                            without_half(&steps, node->values[IN].region),
                                                            node->values[CONNECTIVITY].quantity.number.i);
    return steps.ok;
}

const NodeType label_node = {
    .name = "label",
    .summary = "Numbers the connected objects of a mask, as scipy.ndimage.label.",
    .help = "Every element that is not 0 belongs to an object. Objects are numbered from 1, in the order of "
            "their first "
            "elements, and the background stays 0. The array may have any rank.",
    .example = "<graph name=\"count_spots\">\n"
               "  <input name=\"img\" type=\"float\" shape=\"h, w\"/>\n"
               "  <output name=\"labels\"/> <output name=\"spots\"/>\n"
               "  <map out=\"mask\">img > 0.5</map>\n"
               "  <label in=\"mask\" connectivity=\"2\" out=\"labels\" count=\"spots\"/>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real numbers.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The number of each element's object, as an int.",
                     .required = true},
            [COUNT] = {"count", ATTRIBUTE_OUT, "How many objects there are, as an int."},
            [CONNECTIVITY] = {"connectivity", ATTRIBUTE_INTEGER,
                              "Along how many axes neighbours may differ. With 1 they share a side; with the "
                              "array's rank, a corner is enough.",
                              .fallback = "1"},
            {0},
        },
    .infer = infer,
    .lower = lower,
};
