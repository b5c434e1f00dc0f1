#include "io/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const Format *const formats[] = {&npy_format, &tiff_format, &png_format, &jpeg_format,
                                        &pgm_format, &text_format, &raw_format};

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

const Format *format_of(const char *path, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            if (path_has_extension(path, *extension))
                return formats[i];

    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            g_string_append_printf(known, " %s", *extension);
    fail(error, ERROR_USAGE, "%s: the name does not say which format this is\nend it with one of%s", path,
         known->str);
    return NULL;
}

static bool check_size(const Origin *origin, GError **error)
{
    size_t bytes = 0;
    return shape_bytes(&origin->shape, type_size(origin->type), &bytes) ||
           file_fail(&origin->file, error, "the file claims an array of more than 2^62 bytes");
}

Origin *origin_open(const char *path, const Declared *declared, GError **error)
{
    const Format *format = format_of(path, error);
    if (!format)
        return NULL;
    Arena *arena = arena_new();
    Origin *origin = ARENA_NEW(arena, Origin, 1);
    *origin = (Origin){.arena = arena, .format = format, .declared = *declared};
    if (file_open(&origin->file, arena_printf(arena, "%s", path), &origin->file_size, error) &&
        (origin->file_size > 0 || format == &raw_format ||
         file_fail(&origin->file, error, "the file is empty")) &&
        format->open(origin, error) && check_size(origin, error))
        return origin;
    origin_free(origin);
    return NULL;
}

void origin_free(Origin *origin)
{
    if (!origin)
        return;
    file_close(&origin->file);
    free(origin->decoded);
    arena_free(origin->arena);
}

size_t origin_bytes(const Origin *origin)
{
    return (size_t)shape_count(&origin->shape) * type_size(origin->type);
}

bool origin_read(Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    if (!origin->decoded && origin->format->read)
        return origin->format->read(origin, offset, bytes, into, error);
    if (!origin->decoded && bytes == origin_bytes(origin))
        return origin->format->decode(origin, into, error);
    if (!origin->decoded) {
        origin->decoded = pages_new(origin_bytes(origin), error);
        if (!origin->decoded || !origin->format->decode(origin, origin->decoded, error)) {
            g_clear_pointer(&origin->decoded, free);
            return false;
        }
    }
    memcpy(into, (char *)origin->decoded + offset, bytes);
    return true;
}

char *origin_load(const Origin *origin, int64_t offset, size_t bytes, GError **error)
{
    g_autofree char *text = pages_new(bytes + 1, error);
    if (!text || !file_read(&origin->file, offset, text, bytes, error))
        return NULL;
    text[bytes] = '\0';
    return g_steal_pointer(&text);
}

bool flat_check(const Origin *origin, GError **error)
{
    if (!check_size(origin, error))
        return false;
    int64_t held = origin->file_size - origin->start;
    return held >= (int64_t)origin_bytes(origin) ||
           file_fail(&origin->file, error,
                     "the file is truncated: it has %" PRId64 " of its %zu bytes of data", MAX(held, 0),
                     origin_bytes(origin));
}

#define SWAP_ALL(T, swap)                                                                                    \
    for (size_t i = 0; i < count; i++) {                                                                     \
        T value;                                                                                             \
        memcpy(&value, (char *)data + i * sizeof value, sizeof value);                                       \
        value = swap(value);                                                                                 \
        memcpy((char *)data + i * sizeof value, &value, sizeof value);                                       \
    }

void swap_bytes(void *data, size_t size, size_t count)
{
    if (size == 2)
        SWAP_ALL(uint16_t, __builtin_bswap16)
    else if (size == 4)
        SWAP_ALL(uint32_t, __builtin_bswap32)
    else if (size == 8)
        SWAP_ALL(uint64_t, __builtin_bswap64)
}

bool flat_read(Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    return flat_read_at(origin, origin->start + (int64_t)offset, bytes, into, error);
}

bool flat_read_at(const Origin *origin, int64_t position, size_t bytes, void *into, GError **error)
{
    if (!file_read(&origin->file, position, into, bytes, error))
        return false;
    if (origin->swapped)
        swap_bytes(into, scalar_size(origin->type.scalar), bytes / scalar_size(origin->type.scalar));
    return true;
}

bool origin_set_image(Origin *origin, Type type, int64_t pages, int64_t height, int64_t width,
                      int64_t channels, GError **error)
{
    if (MIN(height, width) < 1 || MAX(height, width) > LONGEST_IMAGE_SIDE)
        return file_fail(&origin->file, error,
                         "the image claims to be %" PRId64 " by %" PRId64
                         " pixels, but a side must be 1 to %d",
                         width, height, LONGEST_IMAGE_SIDE);
    Shape *shape = &origin->shape;
    if (pages > 1)
        shape->dims[shape->rank++] = pages;
    shape->dims[shape->rank++] = height;
    shape->dims[shape->rank++] = width;
    if (channels > 1)
        shape->dims[shape->rank++] = channels;
    origin->has_channels = channels > 1;
    origin->type = type;
    return check_size(origin, error);
}

int image_channels(const Shape *shape)
{
    return shape->rank == 3 ? (int)MIN(shape->dims[2], 31) : 1;
}

char *image_refuse(const ImageLimits *limits, Type type, const Shape *shape)
{
    bool is_ushort = type_equal(type, type_of(SCALAR_USHORT));
    if (!type_equal(type, type_of(SCALAR_UCHAR)) && !(is_ushort && limits->holds_ushort))
        return g_strdup_printf(
            "%s holds %s, not %s, and values are never rescaled\n"
            "write a .tif or .npy file, or declare the output with type=\"uchar\" and scale it "
            "to 0..255 in a <map>",
            limits->name, limits->holds_ushort ? "uchar or ushort" : "uchar", type_name(type));
    g_autofree char *text = shape_text(shape);
    if (shape->rank < 2 || shape->rank > 3 || !(limits->channels >> image_channels(shape) & 1))
        return g_strdup_printf("%s holds an image of shape %s, not %s\nwrite a %s file", limits->name,
                               limits->shapes, text, shape->rank < 2 ? ".csv or .npy" : ".tif or .npy");
    if (shape_count(shape) == 0 || MAX(shape->dims[0], shape->dims[1]) > limits->longest_side)
        return g_strdup_printf("%s holds sides of 1 to %" PRId64
                               " pixels, not the shape %s\nwrite a .npy file",
                               limits->name, limits->longest_side, text);
    return NULL;
}
