/* Writing a FITS file of one image: plain, or under the name .fz, compressed in rows without loss. */
#include "io/formats/fits.h"
#include "io/rearrange.h"

#include <inttypes.h>
#include <string.h>

enum { SLAB_ELEMENTS = 1 << 20 };

static bool is_compressed(const Origin *array)
{
    return path_has_extension(array->file.path, ".fz");
}

char *fits_refuse(const Origin *array)
{
    Type type = array->type;
    if (!type_is_scalar(type) || type.scalar == SCALAR_HALF)
        return g_strdup_printf("a FITS image holds integers, float or double, not %s\n"
                               "declare the output with one of those types, or write a .npy or .h5 file",
                               type_name(type));
    if (array->shape.rank == 0)
        return g_strdup("a FITS image has at least one axis\nwrite a .npy or .csv file");
    if (is_compressed(array) && (fits_stored_scalar(type.scalar) == SCALAR_LONG ||
                                 array->shape.rank > MOST_COMPRESSED_AXES || shape_count(&array->shape) == 0))
        return g_strdup("a compressed FITS image has up to 5 axes, none of them empty, and no 64-bit "
                        "integers\nwrite a .fits file");
    return NULL;
}

static int bits_of(Scalar scalar)
{
    return (int)scalar_size(scalar) * (scalar_is_float(scalar) ? -8 : 8);
}

static GString *other_cards(const Origin *array)
{
    static const char *const zeros[SCALAR_COUNT] = {[SCALAR_CHAR] = "-128",
                                                    [SCALAR_USHORT] = "32768",
                                                    [SCALAR_UINT] = "2147483648",
                                                    [SCALAR_ULONG] = "9223372036854775808"};
    g_autoptr(GString) scaling = g_string_new(NULL);
    if (zeros[array->type.scalar]) {
        fits_append_card(scaling, "BSCALE", "1");
        fits_append_card(scaling, "BZERO", zeros[array->type.scalar]);
    }
    return g_string_prepend(fits_calibration_cards(array), scaling->str);
}

static void append_integer(GString *cards, const char *key, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, value);
    fits_append_card(cards, key, text);
}

static void to_stored(Type type, void *data, size_t count)
{
    fits_flip_signs(type.scalar, data, count);
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
        swap_bytes(data, type_size(type), count);
}

static bool encode_plain(const File *file, const Origin *array, const GString *cards, GError **error)
{
    static const char zeros[FITS_BLOCK];
    g_autoptr(GString) header = g_string_new(NULL);
    fits_append_card(header, "SIMPLE", "T");
    append_integer(header, "BITPIX", bits_of(array->type.scalar));
    append_integer(header, "NAXIS", array->shape.rank);
    for (int number = 1; number <= array->shape.rank; number++) {
        g_autofree char *key = g_strdup_printf("NAXIS%d", number);
        append_integer(header, key, array->shape.dims[array->shape.rank - number]);
    }
    g_string_append(g_string_append(header, cards->str), "END");
    while (header->len % FITS_BLOCK)
        g_string_append_c(header, ' ');
    int64_t start = (int64_t)header->len, end = start + (int64_t)origin_bytes(array);
    return file_write(file, 0, header->str, header->len, error) &&
           array_copy(array, file, start, to_stored, error) &&
           file_write(file, end, zeros, (size_t)(round_up(end, FITS_BLOCK) - end), error);
}

static bool compress_rows(fitsfile *handle, const Origin *array, int *status, GError **error)
{
    int rank = array->shape.rank;
    Shape slab = shape_leading_part(&array->shape, MAX(SLAB_ELEMENTS, array->shape.dims[rank - 1]));
    g_autofree void *values = scratch_new((size_t)shape_count(&slab) * type_size(array->type), error);
    Transfer all = transfer_of_all(&array->shape), part;
    Tiles slabs = tiles_aligned(&all, &slab);
    for (int64_t i = 0; values && i < slabs.count && *status == 0; i++) {
        Span box[MAX_RANK];
        tiles_box(&slabs, i, box);
        transfer_clip(&all, box, &part);
        part.data = values;
        dense_strides(&slab, type_size(array->type), part.strides);
        if (!origin_read(array, &part, error))
            return false;
        fits_flip_signs(array->type.scalar, values, (size_t)transfer_count(&part));
        long first[MAX_RANK], last[MAX_RANK];
        for (int axis = 0; axis < rank; axis++) {
            first[rank - 1 - axis] = part.axes[axis].start + 1;
            last[rank - 1 - axis] = part.axes[axis].start + part.axes[axis].count;
        }
        cfitsio.fits_write_subset(handle, fits_data_type(fits_stored_scalar(array->type.scalar)), first, last,
                                  values, status);
    }
    return values != NULL;
}

static bool encode_compressed(const File *file, const Origin *array, const GString *cards, GError **error)
{
    size_t room = FITS_BLOCK;
    g_autofree void *memory = g_malloc0(room);
    fitsfile *handle = NULL;
    int status = 0;
    if (cfitsio.fits_create_memfile(&handle, &memory, &room, SLAB_ELEMENTS, realloc, &status) != 0)
        return fits_fail(file, "cannot write", status, error);
    long long lengths[MAX_RANK], end = 0;
    for (int axis = 0; axis < array->shape.rank; axis++)
        lengths[array->shape.rank - 1 - axis] = array->shape.dims[axis];
    cfitsio.fits_set_compression_type(handle, scalar_is_float(array->type.scalar) ? GZIP_2 : RICE_1, &status);
    if (scalar_is_float(array->type.scalar))
        cfitsio.fits_set_quantize_level(handle, 0, &status);
    cfitsio.fits_create_imgll(handle, bits_of(array->type.scalar), array->shape.rank, lengths, &status);
    bool has_read = compress_rows(handle, array, &status, error);
    for (size_t at = 0; at < cards->len; at += FITS_CARD) {
        g_autofree char *card = g_strndup(cards->str + at, FITS_CARD);
        cfitsio.fits_write_record(handle, card, &status);
    }
    cfitsio.fits_flush_file(handle, &status);
    cfitsio.fits_get_hduaddrll(handle, NULL, NULL, &end, &status);
    cfitsio.fits_close_file(handle, &status);
    return has_read && (status == 0 || fits_fail(file, "cannot write", status, error)) &&
           file_write(file, 0, memory, MIN((size_t)end, room), error);
}

bool fits_encode(const File *file, const Origin *array, GError **error)
{
    g_autoptr(GString) cards = other_cards(array);
    return (is_compressed(array) ? encode_compressed : encode_plain)(file, array, cards, error);
}
