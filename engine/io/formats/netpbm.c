/* Netpbm's images: bitmaps (PBM), grey (PGM) and colour (PPM), with decimal or binary pixels. */
#include "base/number.h"
#include "io/format.h"
#include "io/rearrange.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_HEADER = 1 << 16 };

static void skip_blanks(const char **at)
{
    while (g_ascii_isspace(**at) || **at == '#')
        *at += **at == '#' ? strcspn(*at, "\r\n") : 1;
}

/* The next number after spaces and comments, or -1. */
static int64_t take_number(const char **at)
{
    skip_blanks(at);
    return g_ascii_isdigit(**at) ? g_ascii_strtoll(*at, (char **)at, 10) : -1;
}

/* A bitmap's digits need no spaces between them. */
static int64_t take_bit(const char **at)
{
    skip_blanks(at);
    return **at == '0' || **at == '1' ? *(*at)++ - '0' : -1;
}

static bool decode(Origin *origin, bool is_bitmap, bool is_binary, GError **error)
{
    int64_t count = shape_count(&origin->shape), bytes = origin->file_size - origin->start;
    int64_t width = origin->shape.dims[1], row = ceil_div(width, 8);
    if (bytes < (is_binary ? count / width * row : count))
        return file_fail(&origin->file, error, "the file is truncated");
    g_autofree char *text = origin_load(origin, origin->start, (size_t)bytes, error);
    origin->decoded = text ? pages_new(origin_bytes(origin), error) : NULL;
    const char *at = text;
    for (int64_t i = 0; origin->decoded && i < count; i++) {
        int64_t value = is_binary
                            ? (unsigned char)text[i / width * row + i % width / 8] >> (7 - i % width % 8) & 1
                        : is_bitmap ? take_bit(&at)
                                    : take_number(&at);
        /* In a bitmap, 1 is black. */
        if (is_bitmap && value >= 0 && origin_wants_picture(origin))
            value = value ? 0 : UINT8_MAX;
        if (!number_store(number_int(value), origin->type.scalar,
                          (char *)origin->decoded + (size_t)i * type_size(origin->type)))
            return file_fail(&origin->file, error, "pixel %" PRId64 " is missing or damaged", i);
    }
    return origin->decoded != NULL;
}

static bool open_image(Origin *origin, GError **error)
{
    g_autofree char *header = origin_load(origin, 0, (size_t)MIN(origin->file_size, LONGEST_HEADER), error);
    if (!header)
        return false;
    int kind = *header == 'P' ? header[1] - '0' : 0;
    if (kind < 1 || kind > 6)
        return file_fail(&origin->file, error,
                         "this is not a PBM, PGM or PPM file, which starts with P1 to P6");
    bool is_binary = kind > 3, is_bitmap = kind % 3 == 1;
    const char *at = header + 2;
    int64_t width = take_number(&at);
    int64_t height = take_number(&at);
    int64_t most = is_bitmap ? 1 : take_number(&at);
    if (most < 1 || most > UINT16_MAX || !g_ascii_isspace(*at))
        return file_fail(&origin->file, error, "the header is damaged");
    if (!origin_set_image(origin, type_of(most > UINT8_MAX ? SCALAR_USHORT : SCALAR_UCHAR), height, width,
                          kind % 3 == 0 ? 3 : 1, error))
        return false;
    origin->start = at + 1 - header;
    /* One byte ends the header, but a program that writes text on Windows makes it two. */
    int64_t needed = is_bitmap ? height * ceil_div(width, 8) : (int64_t)origin_bytes(origin);
    if (g_str_has_prefix(at, "\r\n") && origin->file_size - origin->start > needed)
        origin->start++;
    origin->swapped = G_BYTE_ORDER != G_BIG_ENDIAN && most > UINT8_MAX;
    return is_binary && !is_bitmap ? flat_check(origin, error) : decode(origin, is_bitmap, is_binary, error);
}

static char *refuse(const Origin *array)
{
    static const ImageLimits bitmap = {"PBM", false, 1 << 1, "(h, w)", LONGEST_IMAGE_SIDE},
                             grey = {"PGM", true, 1 << 1, "(h, w)", LONGEST_IMAGE_SIDE},
                             colour = {"PPM", true, 1 << 3, "(h, w, 3)", LONGEST_IMAGE_SIDE},
                             any = {"PNM", true, 1 << 1 | 1 << 3, "(h, w) or (h, w, 3)", LONGEST_IMAGE_SIDE};
    const char *path = array->file.path;
    return image_refuse(path_has_extension(path, ".pbm")   ? &bitmap
                        : path_has_extension(path, ".pgm") ? &grey
                        : path_has_extension(path, ".ppm") ? &colour
                                                           : &any,
                        array);
}

static bool encode_bits(const File *file, const Origin *array, int64_t start, GError **error)
{
    size_t width = (size_t)array->shape.dims[1], row = (width + 7) / 8;
    g_autofree void *buffer = NULL;
    g_autofree unsigned char *bits = g_malloc(row);
    for (int64_t y = 0; y < array->shape.dims[0]; y++) {
        const unsigned char *pixels = array_view(array, (size_t)y * width, width, &buffer, error);
        if (!pixels)
            return false;
        memset(bits, 0, row);
        for (size_t x = 0; x < width; x++) {
            if (pixels[x] > 1)
                return file_fail(file, error,
                                 "PBM holds only 0 (white) and 1 (black), but element [%" PRId64
                                 ", %zu] is %d\nwrite a .pgm or .png file",
                                 y, x, pixels[x]);
            bits[x / 8] |= (unsigned char)(pixels[x] << (7 - x % 8));
        }
        if (!file_write(file, start + y * (int64_t)row, bits, row, error))
            return false;
    }
    return true;
}

static void to_big_endian(Type type, void *data, size_t count)
{
    if (G_BYTE_ORDER != G_BIG_ENDIAN)
        swap_bytes(data, type_size(type), count);
}

static bool encode(const File *file, const Origin *array, GError **error)
{
    bool is_bitmap = path_has_extension(file->path, ".pbm"), is_wide = type_size(array->type) > 1;
    g_autofree char *header = g_strdup_printf("P%d\n%" PRId64 " %" PRId64 "\n%s",
                                              is_bitmap                            ? 4
                                              : image_channels(&array->shape) == 1 ? 5
                                                                                   : 6,
                                              array->shape.dims[1], array->shape.dims[0],
                                              is_bitmap ? ""
                                              : is_wide ? "65535\n"
                                                        : "255\n");
    int64_t start = (int64_t)strlen(header);
    return file_write(file, 0, header, (size_t)start, error) &&
           (is_bitmap ? encode_bits(file, array, start, error)
                      : array_copy(array, file, start, is_wide ? to_big_endian : NULL, error));
}

const Format netpbm_format = {
    .extensions = {".pgm", ".ppm", ".pbm", ".pnm"},
    .name = "Netpbm",
    .open = open_image,
    .read = flat_read,
    .refuse = refuse,
    .encode = encode,
};
