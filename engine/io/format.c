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

static bool check_size(const Source *source, GError **error)
{
    size_t bytes = 0;
    return shape_bytes(&source->shape, type_size(source->type), &bytes) ||
           file_fail(&source->file, error, "the file claims an array of more than 2^62 bytes");
}

Source *source_open(const char *path, const Declared *declared, GError **error)
{
    const Format *format = format_of(path, error);
    if (!format)
        return NULL;
    Arena *arena = arena_new();
    Source *source = ARENA_NEW(arena, Source, 1);
    *source = (Source){.arena = arena, .format = format, .declared = *declared};
    if (file_open(&source->file, arena_printf(arena, "%s", path), &source->file_size, error) &&
        (source->file_size > 0 || format == &raw_format ||
         file_fail(&source->file, error, "the file is empty")) &&
        format->open(source, error) && check_size(source, error))
        return source;
    origin_free(source);
    return NULL;
}

void origin_free(Source *source)
{
    if (!source)
        return;
    file_close(&source->file);
    free(source->decoded);
    arena_free(source->arena);
}

size_t source_bytes(const Source *source)
{
    return (size_t)shape_count(&source->shape) * type_size(source->type);
}

bool source_read(Source *source, size_t offset, size_t bytes, void *into, GError **error)
{
    if (!source->decoded && source->format->read)
        return source->format->read(source, offset, bytes, into, error);
    if (!source->decoded && bytes == source_bytes(source))
        return source->format->decode(source, into, error);
    if (!source->decoded) {
        source->decoded = pages_new(source_bytes(source), error);
        if (!source->decoded || !source->format->decode(source, source->decoded, error)) {
            g_clear_pointer(&source->decoded, free);
            return false;
        }
    }
    memcpy(into, (char *)source->decoded + offset, bytes);
    return true;
}

char *source_load(const Source *source, int64_t offset, size_t bytes, GError **error)
{
    g_autofree char *text = pages_new(bytes + 1, error);
    if (!text || !file_read(&source->file, offset, text, bytes, error))
        return NULL;
    text[bytes] = '\0';
    return g_steal_pointer(&text);
}

bool flat_check(const Source *source, GError **error)
{
    if (!check_size(source, error))
        return false;
    int64_t held = source->file_size - source->start;
    return held >= (int64_t)source_bytes(source) ||
           file_fail(&source->file, error,
                     "the file is truncated: it has %" PRId64 " of its %zu bytes of data", MAX(held, 0),
                     source_bytes(source));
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

bool flat_read(Source *source, size_t offset, size_t bytes, void *into, GError **error)
{
    return flat_read_at(source, source->start + (int64_t)offset, bytes, into, error);
}

bool flat_read_at(const Source *source, int64_t position, size_t bytes, void *into, GError **error)
{
    if (!file_read(&source->file, position, into, bytes, error))
        return false;
    if (source->swapped)
        swap_bytes(into, scalar_size(source->type.scalar), bytes / scalar_size(source->type.scalar));
    return true;
}

bool source_set_image(Source *source, Type type, int64_t pages, int64_t height, int64_t width,
                      int64_t channels, GError **error)
{
    if (MIN(height, width) < 1 || MAX(height, width) > LONGEST_IMAGE_SIDE)
        return file_fail(&source->file, error,
                         "the image claims to be %" PRId64 " by %" PRId64
                         " pixels, but a side must be 1 to %d",
                         width, height, LONGEST_IMAGE_SIDE);
    Shape *shape = &source->shape;
    if (pages > 1)
        shape->dims[shape->rank++] = pages;
    shape->dims[shape->rank++] = height;
    shape->dims[shape->rank++] = width;
    if (channels > 1)
        shape->dims[shape->rank++] = channels;
    source->has_channels = channels > 1;
    source->type = type;
    return check_size(source, error);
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
