/* Finding an image in a FITS file, and reading it with the scaling that astropy applies. */
#include "base/number.h"
#include "io/dense.h"
#include "io/formats/fits.h"
#include "io/rearrange.h"

#include <math.h>
#include <string.h>

Cfitsio cfitsio;
DEFINE_SHARED_LIBRARY(cfitsio, SONAME_OF_CFITSIO, "libcfitsio-dev", CFITSIO_SYMBOLS);

enum { CHUNK_ELEMENTS = 1 << 18 };

typedef struct {
    int number; /* of its HDU, from 1 */
    Scalar stored;
    double scale, zero;
    bool is_scaled, has_blank;
    long long blank;
    GAsyncQueue *spare_handles;
} Image;

bool fits_load(const File *file, GError **error)
{
    return shared_library_load(&cfitsio_library, file, error);
}

bool fits_fail(const File *file, const char *problem, int status, GError **error)
{
    char cause[FLEN_STATUS];
    cfitsio.fits_get_errstatus(status, cause);
    return file_fail(file, error, "%s: %s", problem, cause);
}

Scalar fits_stored_scalar(Scalar scalar)
{
    return scalar_is_float(scalar) ? scalar : scalar_integer(scalar_size(scalar), scalar_size(scalar) > 1);
}

int fits_data_type(Scalar stored)
{
    static const int types[SCALAR_COUNT] = {
        [SCALAR_UCHAR] = TBYTE,    [SCALAR_SHORT] = TSHORT, [SCALAR_INT] = TINT,
        [SCALAR_LONG] = TLONGLONG, [SCALAR_FLOAT] = TFLOAT, [SCALAR_DOUBLE] = TDOUBLE};
    return types[stored];
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FLIP_SIGNS(T)                                                                                        \
    for (size_t i = 0; i < count; i++)                                                                       \
    ((T *)data)[i] ^= (T)1 << (8 * sizeof(T) - 1)

#define SCALE(From, To)                                                                                      \
    for (size_t i = 0; i < count; i++) {                                                                     \
        From value = ((const From *)stored)[i];                                                              \
        To scaled = (To)value * (To)image->scale;                                                            \
        ((To *)into)[i] = image->has_blank && value == (From)image->blank ? NAN : scaled + (To)image->zero;  \
    }
// NOLINTEND(bugprone-macro-parentheses)

void fits_flip_signs(Scalar scalar, void *data, size_t count)
{
    switch (scalar) {
    case SCALAR_CHAR: FLIP_SIGNS(uint8_t); break;
    case SCALAR_USHORT: FLIP_SIGNS(uint16_t); break;
    case SCALAR_UINT: FLIP_SIGNS(uint32_t); break;
    case SCALAR_ULONG: FLIP_SIGNS(uint64_t); break;
    default: break;
    }
}

static void scale_values(const Image *image, const void *stored, void *into, size_t count)
{
    switch (image->stored) {
    case SCALAR_UCHAR: SCALE(uint8_t, float) break;
    case SCALAR_SHORT: SCALE(int16_t, float) break;
    case SCALAR_INT: SCALE(int32_t, double) break;
    case SCALAR_LONG: SCALE(int64_t, double) break;
    case SCALAR_FLOAT: SCALE(float, float) break;
    default: SCALE(double, double)
    }
}

static void close_handle(void *handle)
{
    cfitsio.fits_close_file(handle, &(int){0});
}

static bool read_key(fitsfile *handle, int type, const char *key, int axis, void *value)
{
    g_autofree char *name = axis ? g_strdup_printf("%s%d", key, axis) : g_strdup(key);
    return cfitsio.fits_read_key(handle, type, name, value, NULL, &(int){0}) == 0;
}

/* The part is an HDU's number from 0, or its name, perhaps with a version after a comma. */
static bool is_named(fitsfile *handle, int number, const char *part, GString *images)
{
    char name[FLEN_VALUE] = "";
    int version = 1;
    read_key(handle, TSTRING, "EXTNAME", 0, name);
    read_key(handle, TINT, "EXTVER", 0, &version);
    g_autofree char *index = g_strdup_printf("%d", number - 1);
    const char *known_as = *name ? name : number == 1 ? "PRIMARY" : index;
    g_autofree char *full = g_strdup_printf("%s,%d", known_as, version);
    g_string_append_printf(images, " %s", version == 1 ? known_as : full);
    return g_str_equal(part, index) || g_ascii_strcasecmp(part, known_as) == 0 ||
           g_ascii_strcasecmp(part, full) == 0;
}

static bool find_image(Origin *origin, Image *image, fitsfile *handle, int *bits, GError **error)
{
    g_autoptr(GString) images = g_string_new(NULL);
    int status = 0, kind = 0, rank = 0;
    long long lengths[MAX_RANK];
    while (cfitsio.fits_movabs_hdu(handle, ++image->number, &kind, &status) == 0) {
        if (kind != IMAGE_HDU ||
            cfitsio.fits_get_img_paramll(handle, MAX_RANK, bits, &rank, lengths, &status) != 0 || rank == 0 ||
            (origin->part && !is_named(handle, image->number, origin->part, images)))
            continue;
        if (rank > MAX_RANK)
            return file_fail(&origin->file, error, "the image has more than %d axes", MAX_RANK);
        for (origin->shape.rank = 0; rank > 0;)
            origin->shape.dims[origin->shape.rank++] = lengths[--rank];
        return true;
    }
    if (status != END_OF_FILE)
        return fits_fail(&origin->file, "the FITS file is damaged or truncated", status, error);
    g_autofree char *valid = g_utf8_make_valid(images->str, -1);
    return images->len
               ? file_fail(&origin->file, error, "has no image '%s'\nits images are:%s", origin->part, valid)
               : file_fail(&origin->file, error, "holds no image; a table is not read");
}

static void read_scaling(Origin *origin, Image *image, fitsfile *handle, int bits)
{
    size_t size = (size_t)ABS(bits) / 8;
    image->stored = bits > 0 ? scalar_integer(size, size > 1) : size == 4 ? SCALAR_FLOAT : SCALAR_DOUBLE;
    image->scale = 1;
    read_key(handle, TDOUBLE, "BSCALE", 0, &image->scale);
    read_key(handle, TDOUBLE, "BZERO", 0, &image->zero);
    image->has_blank = bits > 0 && read_key(handle, TLONGLONG, "BLANK", 0, &image->blank) &&
                       number_store(number_int(image->blank), image->stored, &(int64_t){0});
    bool has_other_sign =
        bits > 0 && image->scale == 1 && image->zero == (size == 1 ? -128 : ldexp(1, bits - 1));
    image->is_scaled = !has_other_sign && (image->scale != 1 || image->zero != 0 || image->has_blank);
    origin->type = type_of(has_other_sign                  ? scalar_integer(size, size == 1)
                           : !image->is_scaled || bits < 0 ? image->stored
                           : size <= 2                     ? SCALAR_FLOAT
                                                           : SCALAR_DOUBLE);
}

/* How far one pixel goes along an axis. That is the length of a column of CD, or of PC scaled by CDELT. */
static double read_step(fitsfile *handle, int rank, int column)
{
    double step = 0, sign = 1;
    bool is_given = false;
    for (int row = 1; row <= rank; row++) {
        g_autofree char *cd = g_strdup_printf("CD%d_", row), *pc = g_strdup_printf("PC%d_", row);
        double part = row == column, scale = 1;
        if (read_key(handle, TDOUBLE, cd, column, &part)) {
            is_given = true;
        } else {
            is_given |= read_key(handle, TDOUBLE, pc, column, &part);
            is_given |= read_key(handle, TDOUBLE, "CDELT", row, &scale) && row == column;
        }
        step = hypot(step, part * scale);
        sign = row == column ? part * scale : sign;
    }
    return is_given ? copysign(step, sign) : 0;
}

static void read_calibration(Origin *origin, fitsfile *handle)
{
    Calibration *calibration = &origin->calibration;
    char *cards = NULL;
    if (cfitsio.fits_convert_hdr2str(handle, 0, NULL, 0, &cards, &(int){0}, &(int){0}) == 0)
        calibration->cards = arena_printf(origin->arena, "%s", cards);
    cfitsio.fits_free_memory(cards, &(int){0});
    calibration->card_axes = origin->shape.rank;
    for (int number = 1; number <= origin->shape.rank; number++) {
        double step = read_step(handle, origin->shape.rank, number), value = 0, pixel = 0;
        char unit[FLEN_VALUE] = "";
        read_key(handle, TSTRING, "CUNIT", number, unit);
        AxisScale *axis = &calibration->axes[origin->shape.rank - number];
        axis_describe(axis, NULL, step, unit);
        if (read_key(handle, TDOUBLE, "CRVAL", number, &value) &&
            read_key(handle, TDOUBLE, "CRPIX", number, &pixel))
            axis->position = value + (1 - pixel) * step;
    }
}

/* Tiles are mostly single rows, so a chunk is as many of them as make the work worth a call. */
static void plan_chunks(Origin *origin, fitsfile *handle)
{
    int rank = origin->shape.rank;
    origin->is_chunked = true;
    origin->chunk = shape_leading_part(&origin->shape, CHUNK_ELEMENTS);
    for (int axis = 0; axis < rank; axis++) {
        long long side = axis == rank - 1 ? origin->shape.dims[axis] : 1;
        read_key(handle, TLONGLONG, "ZTILE", rank - axis, &side);
        int64_t length = MAX(origin->shape.dims[axis], 1);
        origin->chunk.dims[axis] = MIN(round_up(origin->chunk.dims[axis], CLAMP(side, 1, length)), length);
    }
}

static fitsfile *open_handle(const Origin *origin, GError **error)
{
    /* The library reads meanings into names, and this one has none. */
    g_autofree char *name = g_strdup_printf("/proc/self/fd/%d", origin->file.fd);
    fitsfile *handle = NULL;
    int status = 0;
    if (cfitsio.fits_open_diskfile(&handle, name, READONLY, &status) != 0)
        fits_fail(&origin->file, "the FITS file is damaged or truncated", status, error);
    return status ? NULL : handle;
}

static bool open_image(Origin *origin, GError **error)
{
    char start[] = "SIMPLE  =";
    if (origin->file_size < FITS_CARD || !file_read(&origin->file, 0, start, strlen(start), NULL) ||
        !g_str_equal(start, "SIMPLE  ="))
        return file_fail(&origin->file, error, "this is not a FITS file, which starts with SIMPLE");
    fitsfile *handle = fits_load(&origin->file, error) ? open_handle(origin, error) : NULL;
    if (!handle)
        return false;
    Image *image = origin->state = ARENA_NEW(origin->arena, Image, 1);
    image->spare_handles =
        arena_adopt(origin->arena, g_async_queue_new_full(close_handle), (GDestroyNotify)g_async_queue_unref);
    g_async_queue_push(image->spare_handles, handle);
    int bits = 0;
    if (!find_image(origin, image, handle, &bits, error))
        return false;
    if (bits != 8 && bits != 16 && ABS(bits) != 32 && ABS(bits) != 64)
        return file_fail(&origin->file, error, "the FITS file is damaged: BITPIX is %d", bits);
    read_scaling(origin, image, handle, bits);
    read_calibration(origin, handle);
    long long start_of_data = 0, end = 0;
    cfitsio.fits_get_hduaddrll(handle, NULL, &start_of_data, &end, &(int){0});
    origin->start = start_of_data;
    origin->swapped = true;
    size_t bytes = 0;
    if (!shape_bytes(&origin->shape, sizeof(double), &bytes))
        return file_fail(&origin->file, error, "the file claims an impossible shape");
    if (cfitsio.fits_is_compressed_image(handle, &(int){0}))
        plan_chunks(origin, handle);
    if (origin->is_chunked && origin->shape.rank > MOST_COMPRESSED_AXES)
        return file_fail(&origin->file, error,
                         "the image is compressed and has more than %d axes\nsave it uncompressed",
                         MOST_COMPRESSED_AXES);
    int64_t needed =
        origin->is_chunked ? end - FITS_BLOCK : start_of_data + shape_count(&origin->shape) * ABS(bits) / 8;
    return needed <= origin->file_size || file_fail(&origin->file, error, "the file is truncated");
}

static bool read_plain(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    const Image *image = origin->state;
    size_t size = scalar_size(image->stored), count = bytes / type_size(origin->type);
    g_autofree void *unscaled = image->is_scaled ? scratch_new(count * size, error) : NULL;
    void *stored = image->is_scaled ? unscaled : into;
    int64_t position = origin->start + (int64_t)(offset / type_size(origin->type) * size);
    if (!stored || !file_read(&origin->file, position, stored, count * size, error))
        return false;
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
        swap_bytes(stored, size, count);
    if (image->is_scaled)
        scale_values(image, stored, into, count);
    else
        fits_flip_signs(origin->type.scalar, into, count);
    return true;
}

static bool decompress(const Origin *origin, const Span *box, void *into, GError **error)
{
    const Image *image = origin->state;
    int rank = origin->shape.rank, status = 0;
    long first[MAX_RANK], last[MAX_RANK], steps[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        first[rank - 1 - axis] = box[axis].lo + 1;
        last[rank - 1 - axis] = box[axis].hi;
        steps[axis] = 1;
    }
    fitsfile *handle = g_async_queue_try_pop(image->spare_handles);
    if (!handle && !(handle = open_handle(origin, error)))
        return false;
    uint64_t missing = 0;
    number_store(number_float(NAN), image->stored, &missing);
    cfitsio.fits_movabs_hdu(handle, image->number, NULL, &status);
    cfitsio.fits_set_bscale(handle, 1, 0, &status);
    cfitsio.fits_read_subset(handle, fits_data_type(image->stored), first, last, steps, &missing, into,
                             &(int){0}, &status);
    g_async_queue_push(image->spare_handles, handle);
    return status == 0 || fits_fail(&origin->file, "the FITS file is damaged or truncated", status, error);
}

static bool decode(const Origin *origin, const Span *box, void *into, GError **error)
{
    const Image *image = origin->state;
    int rank = origin->shape.rank;
    size_t count = (size_t)box_count(rank, box), size = type_size(origin->type);
    g_autofree char *stored = scratch_new(2 * count * size, error);
    if (!stored || !decompress(origin, box, stored, error))
        return false;
    char *values = image->is_scaled ? stored + count * size : stored;
    if (image->is_scaled)
        scale_values(image, stored, values, count);
    else
        fits_flip_signs(origin->type.scalar, values, count);
    Span room[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        room[axis] = (Span){box[axis].lo, box[axis].lo + origin->chunk.dims[axis]};
    dense_copy_box(rank, size, box, values, box, into, room);
    return true;
}

const Format fits_format = {
    FITS_NAMES,
    .open = open_image,
    .read = read_plain,
    .decode = decode,
    .load_writer = fits_load,
    .refuse = fits_refuse,
    .encode = fits_encode,
};
