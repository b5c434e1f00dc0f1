/* FITS images: what their reader and writer share. CFITSIO finds the images, and handles compressed ones. */
#pragma once

#include "io/formats/names.h"
#include "io/shared_library.h"

#include <fitsio.h>

// clang-format off
#define CFITSIO_SYMBOLS(X) \
    X(fits_close_file) X(fits_convert_hdr2str) X(fits_create_imgll) X(fits_create_memfile) \
    X(fits_flush_file) X(fits_free_memory) X(fits_get_errstatus) X(fits_get_hduaddrll) \
    X(fits_get_img_paramll) X(fits_is_compressed_image) X(fits_movabs_hdu) X(fits_open_diskfile) \
    X(fits_read_key) X(fits_read_subset) X(fits_set_bscale) X(fits_set_compression_type) \
    X(fits_set_quantize_level) X(fits_write_record) X(fits_write_subset)
// clang-format on

typedef struct {
    CFITSIO_SYMBOLS(SYMBOL_FIELD)
} Cfitsio;
extern Cfitsio cfitsio;

/* The library accepts one more, but mixes up the pixels. */
enum { MOST_COMPRESSED_AXES = 5 };
enum { FITS_CARD = 80, FITS_BLOCK = 2880 };

bool fits_load(const File *file, GError **error);
/* Records a problem, with the library's words for its status, and returns false. */
bool fits_fail(const File *file, const char *problem, int status, GError **error);

/* FITS stores only uchar and the signed integers. This is the one of the same size, or a float itself. */
Scalar fits_stored_scalar(Scalar scalar);
/* The library's number for a stored type in memory. */
int fits_data_type(Scalar stored);
/* Turns the one into the other, or back: they differ by half their range. */
void fits_flip_signs(Scalar scalar, void *data, size_t count);

/* The cards that describe an array besides its type and shape, each of FITS_CARD characters. */
GString *fits_calibration_cards(const Origin *array);
/* Appends a card whose value is spelt already. */
void fits_append_card(GString *cards, const char *key, const char *value);

char *fits_refuse(const Origin *array);
bool fits_encode(const File *file, const Origin *array, GError **error);
