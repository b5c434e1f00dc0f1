#include "io/format.h"

#include <inttypes.h>
#include <string.h>

static const Format *const formats[] = {
    &npy_format,  &tiff_format, &png_format,  &jpeg_format, &netpbm_format, &hdf5_format, &zarr_format,
    &fits_format, &wav_format,  &flac_format, &text_format, &raw_format,    &cf32_format};

static bool ends_with(const char *path, size_t length, const char *extension)
{
    size_t size = strlen(extension);
    return length >= size && g_ascii_strncasecmp(path + length - size, extension, size) == 0;
}

bool path_has_extension(const char *name, const char *extension)
{
    g_autofree char *file = location_file(name);
    return ends_with(file, strlen(file), extension);
}

static const Format *format_by_ending(const char *path, size_t length)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            if (ends_with(path, length, *extension))
                return formats[i];
    return NULL;
}

const Format *format_by_name(const char *path, size_t length)
{
    const Format *format = format_by_ending(path, length);
    /* A format that is a folder also has the paths inside it. */
    while (!format && length-- > 0) {
        const Format *outer = path[length] == '/' ? format_by_ending(path, length) : NULL;
        format = outer && outer->is_folder ? outer : NULL;
    }
    return format;
}

const Format *format_of(const char *name, GError **error)
{
    g_autofree char *file = location_file(name);
    const Format *format = format_by_name(file, strlen(file));
    if (!format && path_is_number(name))
        return &number_format;
    if (format || !error)
        return format;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            g_string_append_printf(known, " %s", *extension);
    fail(error, ERROR_USAGE, "%s: the name does not say which format this is\nend it with one of%s", name,
         known->str);
    return NULL;
}

bool format_check_built(const Format *format, const char *path, GError **error)
{
    return !format->missing ||
           fail(error, ERROR_DATA, "%s: cldag was built without %s\ninstall %s and build again", path,
                format->name, format->missing);
}

bool format_is_compressed(const Format *format)
{
    return !format->read;
}

const void *array_view(const Origin *array, size_t offset, size_t bytes, void **buffer, GError **error)
{
    if (array->decoded)
        return (char *)array->decoded + offset;
    g_free(*buffer);
    return *buffer = file_load(&array->file, array->start + (int64_t)offset, bytes, error);
}

bool array_copy(const Origin *array, const File *file, int64_t offset,
                void (*change)(Type type, void *data, size_t count), GError **error)
{
    enum { RUN = 512 << 10 };
    size_t size = type_size(array->type), total = origin_bytes(array), run = MAX(RUN / size, 1) * size;
    if (!change)
        return array->decoded ? file_write(file, offset, array->decoded, total, error)
                              : file_copy(&array->file, array->start, file, offset, total, error);
    g_autofree void *buffer = g_malloc(run);
    for (size_t done = 0; done < total; done += run) {
        size_t bytes = MIN(run, total - done);
        if (array->decoded)
            memcpy(buffer, (char *)array->decoded + done, bytes);
        else if (!flat_read(array, done, bytes, buffer, error))
            return false;
        change(array->type, buffer, bytes / size);
        if (!file_write(file, offset + (int64_t)done, buffer, bytes, error))
            return false;
    }
    return true;
}

int image_channels(const Shape *shape)
{
    return shape->rank == 3 ? (int)MIN(shape->dims[2], 31) : 1;
}

char *image_refuse(const ImageLimits *limits, const Origin *array)
{
    Type type = array->type;
    const Shape *shape = &array->shape;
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
