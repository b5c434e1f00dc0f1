#include "fuzz.h"

#include "io/formats/exif.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree unsigned char *block = g_memdup2(data, size);
    int orientation = exif_orientation(block, size);
    unsigned char written[EXIF_SIZE];
    exif_write(orientation, written);
    REQUIRE(orientation <= 8 && exif_orientation(written, sizeof written) == orientation);
    return 0;
}
