#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_save("input.pgm", data, size);
    fuzz_array_file(path, NULL, "copy.pnm");
    return 0;
}
