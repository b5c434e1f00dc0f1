/* What PNG and JPEG files note of a picture: its orientation, in an Exif block, and its pixels' size. */
#pragma once

#include "io/origin.h"

/* The orientation in a block that starts with its TIFF header: 2 to 8, or 0 if the picture is upright. */
int exif_orientation(const unsigned char *block, size_t size);

/* Writes a block that holds only an orientation. */
enum { EXIF_SIZE = 26 };
void exif_write(int orientation, unsigned char block[EXIF_SIZE]);

/* Notes how many pixels a picture has in each unit, across and down, and names its axes if anything is
 * known. */
void picture_calibrate(Origin *origin, double across, double down, const char *unit);
/* The number of pixels in that many metres along an axis, or 0 if that is not from 1 to `most`. */
unsigned picture_density(const Origin *array, int axis, double metres, unsigned most);
