/* The XML in which an OME-TIFF file notes its axes and pixel size, read and written. */
#include "io/formats/tiff.h"

#include <inttypes.h>
#include <libxml/parser.h>
#include <math.h>
#include <string.h>

#define MICROMETRE "\u00b5m"

enum { STACK_AXES = 3 }; /* Z, C and T */

static const xmlNode *next_named(const xmlNode *node, const char *name)
{
    while (node && (node->type != XML_ELEMENT_NODE || strcmp((const char *)node->name, name) != 0))
        node = node->next;
    return node;
}

static const char *attribute(const xmlNode *node, const char *name, const char *otherwise)
{
    const xmlAttr *found = node ? xmlHasProp(node, (const xmlChar *)name) : NULL;
    bool is_text = found && found->type == XML_ATTRIBUTE_NODE && found->children && found->children->content;
    return is_text ? (const char *)found->children->content : otherwise;
}

/* The attribute whose name is a word and an axis's letter. */
static int64_t count_of(const xmlNode *node, const char *word, char letter, int64_t otherwise)
{
    g_autofree char *name = g_strdup_printf("%s%c", word, letter);
    const char *text = attribute(node, name, NULL);
    int64_t count = text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
    return CLAMP(count, 0, INT32_MAX);
}

static double number_of(const xmlNode *node, const char *name, double otherwise)
{
    const char *text = attribute(node, name, NULL);
    return text ? g_ascii_strtod(text, NULL) : otherwise;
}

static void read_step(const xmlNode *pixels, const char *key, const char *name, const char *usual_unit,
                      AxisScale *axis)
{
    g_autofree char *unit_key = g_strconcat(key, "Unit", NULL);
    axis_describe(axis, name, number_of(pixels, key, 0), attribute(pixels, unit_key, usual_unit));
}

static const char *file_id(const xmlNode *data)
{
    const xmlNode *uuid = next_named(data->children, "UUID");
    return uuid && uuid->children ? (const char *)uuid->children->content : NULL;
}

/* Files get renamed, so only their identifiers count. One that does not give its own is taken for the
 * first. */
static bool is_elsewhere(const xmlNode *root, const xmlNode *data)
{
    const char *own = attribute(root, "UUID", file_id(next_named(data->parent->children, "TiffData")));
    return file_id(data) && g_strcmp0(own, file_id(data)) != 0;
}

/* The first TiffData from `node` on whose planes are in this file, or with `elsewhere`, in another. */
static const xmlNode *next_data(const xmlNode *root, const xmlNode *node, bool elsewhere)
{
    while ((node = next_named(node, "TiffData")) && is_elsewhere(root, node) != elsewhere)
        node = node->next;
    return node;
}

typedef struct {
    int64_t at[STACK_AXES], page;
} Plane;

/* Adds planes in the stack's order, up to `most` in all. */
static void add_planes(const xmlNode *data, const TiffNotes *notes, size_t most, GArray *planes)
{
    const int64_t *dims = notes->stack.dims;
    Plane plane = {.page = count_of(data, "IFD", '\0', 0)};
    for (int axis = 0; axis < STACK_AXES; axis++)
        if ((plane.at[axis] = count_of(data, "First", notes->stack_axes[axis], 0)) >= dims[axis])
            return;
    int64_t count = count_of(data, "NumPlanes", '\0', attribute(data, "IFD", NULL) ? 1 : 0);
    count = count_of(data, "PlaneCount", '\0', count);
    for (int64_t i = 0; (i < count || count == 0) && plane.at[0] < dims[0] && planes->len < most;
         i++, plane.page++) {
        g_array_append_val(planes, plane);
        for (int axis = STACK_AXES - 1; ++plane.at[axis] == dims[axis] && axis > 0; axis--)
            plane.at[axis] = 0;
    }
}

/* Narrows the stack to the box around the planes, and sets where that starts. */
static void narrow_stack(const GArray *planes, Shape *stack, int64_t *corner)
{
    for (int axis = 0; axis < STACK_AXES; axis++) {
        Span held = {0};
        for (guint i = 0; i < planes->len; i++) {
            int64_t at = g_array_index(planes, Plane, i).at[axis];
            held = span_union(held, (Span){at, at + 1});
        }
        corner[axis] = held.lo;
        stack->dims[axis] = held.hi - held.lo;
    }
}

/* Finds the page of each plane. Of an image that is spread over several files, each gives its own part. */
static bool read_order(const Origin *origin, const xmlNode *root, const xmlNode *pixels, TiffNotes *notes,
                       GError **error)
{
    enum { SMALLEST_DIRECTORY = 64 };
    size_t most = (size_t)origin->file_size / SMALLEST_DIRECTORY, count = 0;
    g_autoptr(GArray) planes = g_array_new(FALSE, FALSE, sizeof(Plane));
    for (const xmlNode *data = pixels->children; (data = next_data(root, data, false)); data = data->next)
        add_planes(data, notes, most, planes);
    bool is_part = next_data(root, pixels->children, true);
    int64_t corner[STACK_AXES] = {0};
    if (is_part)
        narrow_stack(planes, &notes->stack, corner);
    bool is_possible = shape_bytes(&notes->stack, 1, &count) && count > 0 && count <= most;
    if (is_part && planes->len > 0 && count != planes->len && origin->declared.has_shape) {
        notes->stack.rank = 0;
        return true;
    }
    if (!is_possible || (is_part && count != planes->len))
        return file_fail(&origin->file, error, "%s\nto read the pages that it has, name it as %s:pages",
                         is_part
                             ? "other files of its OME set hold planes that this image needs"
                             : "the file is truncated: its description promises more pages than it can hold",
                         origin->file.path);
    if (!next_named(pixels->children, "TiffData"))
        return true;
    notes->order = g_array_set_size(arena_array(origin->arena, sizeof(int64_t)), (guint)count);
    memset(notes->order->data, 0xff, count * sizeof(int64_t));
    for (guint i = 0; i < planes->len; i++) {
        const Plane *plane = &g_array_index(planes, Plane, i);
        int64_t place = 0;
        for (int axis = 0; axis < STACK_AXES; axis++)
            place = place * notes->stack.dims[axis] + plane->at[axis] - corner[axis];
        g_array_index(notes->order, int64_t, place) = plane->page;
    }
    return true;
}

/* An axis such as C may stand for two, of which the faster is a wavelength, an angle or the like. */
static void split_axis(const xmlNode *along, char letter, TiffNotes *notes)
{
    static const char *const kinds[][2] = {
        {"angle", "A"}, {"phase", "P"}, {"tile", "R"}, {"lifetime", "H"}, {"lambda", "E"}};
    char inner = 'Q', *outer = strchr(notes->stack_axes, letter);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(attribute(along, "Type", ""), kinds[i][0]))
            inner = *kinds[i][1];
    double length = 0;
    for (const xmlNode *label = along->children; (label = next_named(label, "Label")); label = label->next)
        length++;
    if (attribute(along, "Start", NULL))
        length = 1 + round((number_of(along, "End", 0) - number_of(along, "Start", 0)) /
                           number_of(along, "Step", 1));
    int axis = (int)(outer - notes->stack_axes);
    int64_t *whole = &notes->stack.dims[axis];
    if (!(length >= 1 && length <= (double)*whole) || *whole % (int64_t)length)
        return;
    *whole /= (int64_t)length;
    notes->stack = shape_with_axis(&notes->stack, axis + 1, (int64_t)length);
    memmove(outer + 2, outer + 1, strlen(outer + 1) + 1);
    outer[1] = inner;
}

static const xmlNode *child_named(const xmlNode *node, const char *name)
{
    return node ? next_named(node->children, name) : NULL;
}

static const xmlNode *find_modulo(const xmlNode *root, const xmlNode *image)
{
    const xmlNode *note = child_named(child_named(root, "StructuredAnnotations"), "XMLAnnotation");
    for (; note; note = next_named(note->next, "XMLAnnotation")) {
        const xmlNode *modulo = child_named(child_named(note, "Value"), "Modulo");
        for (const xmlNode *use = image->children; modulo && (use = next_named(use, "AnnotationRef"));
             use = use->next)
            if (g_str_equal(attribute(use, "ID", ""), attribute(note, "ID", "")))
                return modulo;
    }
    return NULL;
}

static bool read_image(const Origin *origin, const xmlNode *root, const xmlNode *pixels, const TiffPage *page,
                       TiffNotes *notes, GError **error)
{
    const char *order = attribute(pixels, "DimensionOrder", "");
    if (strlen(order) != 5 || !g_str_has_prefix(order, "XY") || !strchr(order, 'C') || !strchr(order, 'Z') ||
        !strchr(order, 'T'))
        return true;
    int64_t samples =
        count_of(next_named(pixels->children, "Channel"), "SamplesPerPixel", '\0', page->pixels.samples);
    notes->stack.rank = STACK_AXES;
    for (int axis = 0; axis < STACK_AXES; axis++) {
        char letter = notes->stack_axes[axis] = order[4 - axis];
        int64_t length = count_of(pixels, "Size", letter, 1);
        notes->stack.dims[axis] = letter == 'C' ? MAX(length / MAX(samples, 1), 1) : length;
    }
    read_step(pixels, "PhysicalSizeX", "X", MICROMETRE, &notes->x);
    read_step(pixels, "PhysicalSizeY", "Y", MICROMETRE, &notes->y);
    read_step(pixels, "PhysicalSizeZ", "Z", MICROMETRE, &notes->z);
    read_step(pixels, "TimeIncrement", "T", "s", &notes->time);
    if (!read_order(origin, root, pixels, notes, error))
        return false;
    const xmlNode *modulo = notes->stack.rank ? find_modulo(root, pixels->parent) : NULL;
    for (const char *letter = "ZCT"; *letter; letter++) {
        g_autofree char *name = g_strdup_printf("ModuloAlong%c", *letter);
        if (child_named(modulo, name))
            split_axis(child_named(modulo, name), *letter, notes);
    }
    return true;
}

bool tiff_read_ome(const Origin *origin, const char *description, const TiffPage *page, int series,
                   TiffNotes *notes, GError **error)
{
    xmlInitParser();
    xmlDoc *document = xmlReadMemory(description, (int)strlen(description), NULL, NULL,
                                     XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (!document)
        return file_fail(&origin->file, error,
                         "its OME description is damaged\nto read it without, name it as %s:pages",
                         origin->file.path);
    const xmlNode *root = xmlDocGetRootElement(document), *pixels = NULL;
    for (const xmlNode *image = root->children; (image = next_named(image, "Image")); image = image->next) {
        const xmlNode *own = child_named(image, "Pixels");
        bool is_absent = own && child_named(own, "TiffData") && !next_data(root, own->children, false);
        if (notes->series_count++ == series || (series < 0 && !pixels && !is_absent))
            pixels = own;
    }
    bool done = !pixels || read_image(origin, root, pixels, page, notes, error);
    xmlFreeDoc(document);
    return done;
}

static const char *ome_type(Type type)
{
    static const char *const names[SCALAR_COUNT] = {
        [SCALAR_CHAR] = "int8",     [SCALAR_UCHAR] = "uint8",  [SCALAR_SHORT] = "int16",
        [SCALAR_USHORT] = "uint16", [SCALAR_INT] = "int32",    [SCALAR_UINT] = "uint32",
        [SCALAR_FLOAT] = "float",   [SCALAR_DOUBLE] = "double"};
    return type.kind != TYPE_COMPLEX     ? names[type.scalar]
           : type.scalar == SCALAR_FLOAT ? "complex"
                                         : "double-complex";
}

/* OME knows a fixed list of units. Its micrometre is the default, and is left out: the text must be ASCII. */
static void append_step(GString *out, const char *key, const AxisScale *axis, bool is_time)
{
    const char *const *units = is_time ? (const char *[]){"h", "min", "s", "ms", "ns", NULL}
                                       : (const char *[]){"km", "m", "cm", "mm", "nm", "pm", NULL};
    AxisScale one = *axis;
    one.step = 1;
    bool keeps_unit = g_strv_contains(units, axis->unit);
    double step = ABS(axis->step) * (keeps_unit ? 1
                                     : is_time  ? axis_seconds(&one)
                                                : axis_metres(&one) / 1e-6);
    char text[NUMBER_TEXT_SIZE];
    if (step > 0)
        g_string_append_printf(out, " %s=\"%s\"", key, number_text(number_float(step), SCALAR_DOUBLE, text));
    if (step > 0 && keeps_unit)
        g_string_append_printf(out, " %sUnit=\"%s\"", key, axis->unit);
}

char *tiff_describe_ome(const Origin *array, const TiffLayout *layout)
{
    int rank = layout->stack_rank, samples = layout->pixels.samples;
    if (rank > 3 || !ome_type(array->type))
        return NULL;
    /* Fastest first. Axes without a letter of their own, and then those that the array lacks, take the
     * rest. */
    char order[4] = {0};
    for (int i = 0; i < rank; i++) {
        char letter = layout->axes[rank - 1 - i];
        order[i] = strchr("TZC", letter) && !memchr(order, letter, 3) ? letter : '\0';
    }
    for (int i = 0; i < 3; i++)
        for (const char *letter = rank == 1 ? "ZCT" : "CZT"; !order[i]; letter++)
            order[i] = memchr(order, *letter, 3) ? '\0' : *letter;

    GString *out = g_string_new(NULL);
    g_string_printf(out,
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME Creator=\"cldag\" "
                    "xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\"><Image ID=\"Image:0\">"
                    "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XY%s\" Type=\"%s\" SizeX=\"%u\" SizeY=\"%u\"%s",
                    order, ome_type(array->type), layout->pixels.width, layout->pixels.height,
                    samples > layout->pixels.planes ? " Interleaved=\"true\"" : "");
    const AxisScale *axes = array->calibration.axes;
    append_step(out, "PhysicalSizeX", &axes[layout->y + 1], false);
    append_step(out, "PhysicalSizeY", &axes[layout->y], false);
    int64_t channels = 1, planes = 1;
    for (int i = 0; i < 3; i++) {
        int64_t length = i < rank ? array->shape.dims[rank - 1 - i] : 1;
        g_string_append_printf(out, " Size%c=\"%" PRId64 "\"", order[i],
                               order[i] == 'C' ? length * samples : length);
        planes *= length;
        if (order[i] == 'C')
            channels = length;
        else if (i < rank)
            append_step(out, order[i] == 'Z' ? "PhysicalSizeZ" : "TimeIncrement", &axes[rank - 1 - i],
                        order[i] == 'T');
    }
    g_string_append_c(out, '>');
    for (int64_t i = 0; i < channels; i++)
        g_string_append_printf(out, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%d\"/>", i,
                               samples);
    g_string_append_printf(out, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
                           planes);
    return g_string_free(out, FALSE);
}
