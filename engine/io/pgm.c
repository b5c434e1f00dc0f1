/* Netpbm's grey images, with binary (P5) or decimal (P2) pixels. */
#include "base/number.h"
#include "io/format.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_HEADER = 1 << 16 };

/* The next number after spaces and comments, or -1. */
static int64_t take_number(const char **at)
{
    while (g_ascii_isspace(**at) || **at == '#')
        *at += **at == '#' ? strcspn(*at, "\r\n") : 1;
    return g_ascii_isdigit(**at) ? g_ascii_strtoll(*at, (char **)at, 10) : -1;
}

static bool decode_decimal(Origin *origin, GError **error)
{
    int64_t count = shape_count(&origin->shape), bytes = origin->file_size - origin->start;
    if (bytes < count)
        return file_fail(&origin->file, error, "the file is truncated");
    g_autofree char *text = origin_load(origin, origin->start, (size_t)bytes, error);
    origin->decoded = text ? pages_new(origin_bytes(origin), error) : NULL;
    const char *at = text;
    for (int64_t i = 0; origin->decoded && i < count; i++)
        if (!number_store(number_int(take_number(&at)), origin->type.scalar,
                          (char *)origin->decoded + (size_t)i * type_size(origin->type)))
            return file_fail(&origin->file, error, "pixel %" PRId64 " is missing or damaged", i);
    return origin->decoded != NULL;
}

static bool pgm_open(Origin *origin, GError **error)
{
    g_autofree char *header = origin_load(origin, 0, (size_t)MIN(origin->file_size, LONGEST_HEADER), error);
    if (!header)
        return false;
    bool is_binary = g_str_has_prefix(header, "P5");
    if (!is_binary && !g_str_has_prefix(header, "P2"))
        return file_fail(&origin->file, error, "this is not a PGM file, which starts with P5 or P2");
    const char *at = header + 2;
    int64_t width = take_number(&at);
    int64_t height = take_number(&at);
    int64_t most = take_number(&at);
    if (most < 1 || most > UINT16_MAX || !g_ascii_isspace(*at))
        return file_fail(&origin->file, error, "the header is damaged");
    if (!origin_set_image(origin, type_of(most > UINT8_MAX ? SCALAR_USHORT : SCALAR_UCHAR), 1, height, width,
                          1, error))
        return false;
    origin->start = at + 1 - header;
    /* One byte ends the header, but a program that writes text on Windows makes it two. */
    if (g_str_has_prefix(at, "\r\n") && origin->file_size - origin->start > (int64_t)origin_bytes(origin))
        origin->start++;
    origin->swapped = G_BYTE_ORDER != G_BIG_ENDIAN;
    return is_binary ? flat_check(origin, error) : decode_decimal(origin, error);
}

static char *pgm_refuse(Type type, const Shape *shape)
{
    static const ImageLimits limits = {"PGM", true, 1 << 1, "(h, w)", LONGEST_IMAGE_SIDE};
    return image_refuse(&limits, type, shape);
}

static bool pgm_encode(const File *file, const Array *array, GError **error)
{
    size_t size = type_size(array->type), bytes = array_bytes(array);
    g_autofree char *header = g_strdup_printf("P5\n%" PRId64 " %" PRId64 "\n%d\n", array->shape.dims[1],
                                              array->shape.dims[0], size == 1 ? UINT8_MAX : UINT16_MAX);
    g_autofree void *swapped = NULL;
    if (size > 1 && G_BYTE_ORDER != G_BIG_ENDIAN) {
        swapped = pages_new(bytes, error);
        if (!swapped)
            return false;
        swap_bytes(memcpy(swapped, array->data, bytes), size, bytes / size);
    }
    return file_write(file, 0, header, strlen(header), error) &&
           file_write(file, (int64_t)strlen(header), swapped ? swapped : array->data, bytes, error);
}

const Format pgm_format = {
    .extensions = {".pgm"},
    .open = pgm_open,
    .read = flat_read,
    .refuse = pgm_refuse,
    .encode = pgm_encode,
};
