#include "io/formats/exif.h"

#include <math.h>
#include <string.h>

enum { ORIENTATION_TAG = 274, SHORT_TYPE = 3, ENTRY_SIZE = 12 };

/* Zero past the end. */
static size_t number_at(const unsigned char *block, size_t size, size_t at, size_t bytes)
{
    size_t value = 0;
    for (size_t i = 0; at + bytes <= size && i < bytes; i++)
        value = value << 8 | block[at + (*block == 'M' ? i : bytes - 1 - i)];
    return value;
}

int exif_orientation(const unsigned char *block, size_t size)
{
    size_t directory = number_at(block, size, 4, 4);
    for (size_t i = 0, count = number_at(block, size, directory, 2); i < count; i++) {
        size_t entry = directory + 2 + i * ENTRY_SIZE;
        size_t value =
            number_at(block, size, entry + 8, number_at(block, size, entry + 2, 2) == SHORT_TYPE ? 2 : 4);
        if (number_at(block, size, entry, 2) == ORIENTATION_TAG)
            return value >= 2 && value <= 8 ? (int)value : 0;
    }
    return 0;
}

void exif_write(int orientation, unsigned char block[EXIF_SIZE])
{
    const unsigned char bytes[EXIF_SIZE] = {'M',
                                            'M',
                                            0,
                                            42,
                                            0,
                                            0,
                                            0,
                                            8,
                                            0,
                                            1,
                                            ORIENTATION_TAG >> 8,
                                            ORIENTATION_TAG & 0xff,
                                            0,
                                            SHORT_TYPE,
                                            0,
                                            0,
                                            0,
                                            1,
                                            0,
                                            (unsigned char)orientation};
    memcpy(block, bytes, EXIF_SIZE);
}

void picture_calibrate(Origin *origin, double across, double down, const char *unit)
{
    bool has_size = across > 0 && down > 0;
    if (has_size || origin->calibration.orientation) {
        axis_describe(&origin->calibration.axes[0], "Y", has_size ? 1 / down : 0, unit);
        axis_describe(&origin->calibration.axes[1], "X", has_size ? 1 / across : 0, unit);
    }
}

unsigned picture_density(const Origin *array, int axis, double metres, unsigned most)
{
    double step = ABS(axis_metres(&array->calibration.axes[axis])),
           count = step > 0 ? round(metres / step) : 0;
    return count <= most ? (unsigned)count : 0;
}
