/* The descriptions in which tifffile and ImageJ note a TIFF file's axes and pixel size, read and written. */
#include "io/formats/tiff.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

static void read_tifffile(const char *description, TiffNotes *notes)
{
    /* Its early versions wrote shape=(2, 3). */
    g_autofree char *old = g_str_has_prefix(description, "shape=(") ? g_strdup(description + 6) : NULL;
    json_auto_t *noted =
        json_loads(old ? g_strdelimit(g_strdelimit(old, "(", '['), ")", ']') : description, 0, NULL);
    const json_t *lengths = old ? noted : json_object_get(noted, "shape");
    Shape shape = {0};
    for (size_t axis = 0; json_array_size(lengths) <= MAX_RANK && axis < json_array_size(lengths); axis++)
        shape.dims[shape.rank++] = json_integer_value(json_array_get(lengths, axis));
    size_t count = 0;
    if (!shape_bytes(&shape, 1, &count) || count == 0)
        return;
    notes->shape = shape;
    const char *axes = json_string_value(json_object_get(noted, "axes"));
    if (axes && strlen(axes) == (size_t)shape.rank && strspn(axes, G_CSET_A_2_Z) == strlen(axes))
        g_strlcpy(notes->axes, axes, sizeof notes->axes);
}

/* What follows "key=" on a line of its own, with Java's \uXXXX undone. It lives in the arena. */
static const char *imagej_text(Arena *arena, const char *description, const char *key)
{
    const char *at = strstr(description, arena_printf(arena, "\n%s=", key));
    if (!at)
        return NULL;
    GString *text = g_string_new(NULL);
    for (at += strlen(key) + 2; *at && *at != '\n' && *at != '\r';) {
        if (g_str_has_prefix(at, "\\u") && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
            g_string_append_unichar(text,
                                    (gunichar)strtol((char[]){at[2], at[3], at[4], at[5], '\0'}, NULL, 16));
            at += 6;
        } else {
            g_string_append_c(text, *at++);
        }
    }
    return arena_adopt(arena, g_string_free(text, FALSE), g_free);
}

static double imagej_number(Arena *arena, const char *description, const char *key, double otherwise)
{
    const char *text = imagej_text(arena, description, key);
    return text ? g_ascii_strtod(text, NULL) : otherwise;
}

static int64_t imagej_count(Arena *arena, const char *description, const char *key)
{
    double count = imagej_number(arena, description, key, 1);
    return count >= 1 && count <= INT32_MAX ? (int64_t)count : 1;
}

static void read_imagej_stack(Arena *arena, const char *description, const TiffPixels *pixels,
                              TiffNotes *notes)
{
    int64_t images = imagej_count(arena, description, "images");
    int64_t lengths[] = {imagej_count(arena, description, "channels"),
                         imagej_count(arena, description, "slices"),
                         imagej_count(arena, description, "frames")};
    /* Some writers count a pixel's samples as channels. */
    if (lengths[0] == pixels->samples && (pixels->planes > 1 || images == lengths[1] * lengths[2]))
        lengths[0] = 1;
    const char *order = imagej_text(arena, description, "order");
    if (!order || strlen(order) != 3 || !strchr(order, 'c') || !strchr(order, 'z') || !strchr(order, 't'))
        order = "czt";
    notes->stack.rank = 3;
    for (int i = 0; i < 3; i++) {
        notes->stack_axes[2 - i] = g_ascii_toupper(order[i]);
        notes->stack.dims[2 - i] = lengths[order[i] == 'c' ? 0 : order[i] == 'z' ? 1 : 2];
    }
    size_t count = 0;
    if (!shape_bytes(&notes->stack, 1, &count) || count == 1) {
        notes->stack = (Shape){1, {pixels->planes > 1 ? 1 : images}};
        g_strlcpy(notes->stack_axes, "Z", sizeof notes->stack_axes);
    }
}

static void read_imagej(Arena *arena, const char *description, const TiffPixels *pixels, TiffNotes *notes)
{
    read_imagej_stack(arena, description, pixels, notes);
    notes->has_signed_values = imagej_number(arena, description, "cf", -1) == 0 &&
                               imagej_number(arena, description, "c0", 0) == INT16_MIN &&
                               imagej_number(arena, description, "c1", 0) == 1;
    const char *unit = imagej_text(arena, description, "unit");
    const char *y_unit = imagej_text(arena, description, "yunit"),
               *z_unit = imagej_text(arena, description, "zunit");
    const char *time_unit = imagej_text(arena, description, "tunit");
    axis_describe(&notes->x, "X", unit != NULL, unit);
    axis_describe(&notes->y, "Y", unit != NULL, y_unit ? y_unit : unit);
    notes->x.step = notes->y.step = 0;
    axis_describe(&notes->z, "Z", imagej_number(arena, description, "spacing", 0), z_unit ? z_unit : unit);
    axis_describe(&notes->time, "T", imagej_number(arena, description, "finterval", 0),
                  time_unit ? time_unit : "s");
    /* In pixels, until the steps are known. */
    notes->x.position = -imagej_number(arena, description, "xorigin", 0);
    notes->y.position = -imagej_number(arena, description, "yorigin", 0);
    notes->z.position = -imagej_number(arena, description, "zorigin", 0) * notes->z.step;
}

bool tiff_read_notes(const Origin *origin, const char *description, const TiffPage *page, int series,
                     TiffNotes *notes, GError **error)
{
    *notes = (TiffNotes){0};
    if (g_str_has_prefix(description, "ImageJ=") || g_str_has_prefix(description, "SCIFIO="))
        read_imagej(origin->arena, description, &page->pixels, notes);
    else if (*description == '<' && strstr(description, "OME>"))
        return tiff_read_ome(origin, description, page, series, notes, error);
    else
        read_tifffile(description, notes);
    return true;
}

static char *describe_tifffile(const Origin *array, const TiffLayout *layout)
{
    g_autofree char *dims = g_strdelimit(g_strdelimit(shape_text(&array->shape), "(", '['), ")", ']');
    if (strspn(layout->axes, "Q") == (size_t)layout->stack_rank)
        return g_strdup_printf("{\"shape\": %s}", dims);
    return g_strdup_printf("{\"shape\": %s, \"axes\": \"%s\"}", dims, layout->axes);
}

static void append_number(GString *out, const char *key, double value)
{
    char text[NUMBER_TEXT_SIZE];
    if (value != 0)
        g_string_append_printf(out, "%s=%s\n", key, number_text(number_float(value), SCALAR_DOUBLE, text));
}

static void append_unit(GString *out, const char *key, const char *unit)
{
    g_string_append_printf(out, "%s=", key);
    for (; *unit; unit = g_utf8_next_char(unit)) {
        gunichar letter = g_utf8_get_char(unit);
        if (letter < 127 && g_ascii_isprint(*unit) && *unit != '\\')
            g_string_append_c(out, *unit);
        else
            g_string_append_printf(out, "\\u%04X", MIN(letter, 0xfffd));
    }
    g_string_append_c(out, '\n');
}

/* `prefix` is x, y or z. */
static void append_place(GString *out, char prefix, const AxisScale *axis, const AxisScale *x)
{
    if (*axis->unit && (axis == x || strcmp(axis->unit, x->unit) != 0))
        append_unit(out, axis == x || !*x->unit ? "unit" : prefix == 'y' ? "yunit" : "zunit", axis->unit);
    if (axis->step != 0)
        append_number(out, (char[]){prefix, 'o', 'r', 'i', 'g', 'i', 'n', '\0'},
                      -axis->position / axis->step);
}

/* The stack's letters, if ImageJ can hold the array. It leaves out axes of length 1. */
static const char *imagej_axes(const Origin *array, const TiffLayout *layout)
{
    static const char *const orders[] = {"", "T", "Z", "C", "TZ", "TC", "ZC", "TZC"};
    const TiffPixels *pixels = &layout->pixels;
    const char *name = type_name(array->type);
    bool holds = pixels->samples == 1
                     ? g_strv_contains((const char *[]){"uchar", "ushort", "short", "float", NULL}, name)
                     : pixels->samples == 3 && pixels->planes == 1 && g_str_equal(name, "uchar");
    for (int axis = 0; axis < array->shape.rank; axis++)
        holds &= array->shape.dims[axis] > 1;
    g_autofree char *stack = g_strndup(layout->axes, (size_t)layout->stack_rank);
    for (size_t i = 0; holds && i < G_N_ELEMENTS(orders); i++)
        if (g_str_equal(orders[i], g_str_equal(stack, "Q") ? "Z" : stack))
            return orders[i];
    return NULL;
}

static char *describe_imagej(const Origin *array, const TiffLayout *layout, const char *letters)
{
    const AxisScale *axes = array->calibration.axes, *x = &axes[layout->y + 1];
    GString *out = g_string_new("ImageJ=1.11a\n");
    g_string_append_printf(out, "images=%" PRId64 "\n",
                           shape_count(&array->shape) / layout->pixels.height / layout->pixels.width /
                               layout->pixels.samples);
    append_place(out, 'x', x, x);
    append_place(out, 'y', x - 1, x);
    for (int axis = 0; letters[axis]; axis++) {
        char letter = letters[axis];
        g_string_append_printf(out, "%s=%" PRId64 "\n",
                               letter == 'T'   ? "frames"
                               : letter == 'Z' ? "slices"
                                               : "channels",
                               array->shape.dims[axis]);
        if (letter == 'Z') {
            append_number(out, "spacing", axes[axis].step);
            append_place(out, 'z', &axes[axis], x);
        } else if (letter == 'T') {
            append_number(out, "finterval", axes[axis].step);
            if (*axes[axis].unit && axis_seconds(&axes[axis]) != axes[axis].step)
                append_unit(out, "tunit", axes[axis].unit);
        } else if (layout->pixels.samples == 1) {
            g_string_append(out, "mode=grayscale\n");
        }
    }
    return g_string_free(g_string_append(out, "hyperstack=true\n"), FALSE);
}

/* tifffile's own description keeps any shape, so ImageJ's or OME's is used only where there is more to
 * say. */
char *tiff_describe(const Origin *array, const TiffLayout *layout, double *resolution_unit)
{
    const AxisScale *axes = array->calibration.axes, *x = &axes[layout->y + 1];
    bool is_in_inches = g_str_equal(x->unit, "inch"),
         has_more = *x->unit && !is_in_inches && !g_str_equal(x->unit, "cm");
    for (int axis = 0; axis < layout->stack_rank; axis++)
        has_more |= layout->axes[axis] != 'Q' || axes[axis].step != 0;
    *resolution_unit = is_in_inches ? 0.0254 : axis_metres(x) != 0 ? 0.01 : 0;
    bool is_ome =
        path_has_extension(array->file.path, ".ome.tif") || path_has_extension(array->file.path, ".ome.tiff");
    const char *letters = has_more && !is_ome ? imagej_axes(array, layout) : NULL;
    if (letters) {
        *resolution_unit = 0;
        return describe_imagej(array, layout, letters);
    }
    for (int axis = 0; axis < array->shape.rank; axis++)
        has_more &= array->shape.dims[axis] > 1;
    char *ome = is_ome || has_more ? tiff_describe_ome(array, layout) : NULL;
    return ome || is_ome ? ome : describe_tifffile(array, layout);
}
