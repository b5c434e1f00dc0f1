#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_save("input.tif", data, size);
    fuzz_array_file(path, NULL, "copy.npy");
    fuzz_array_file(path, &(Declared){.channels = 3}, "copy.npy");
    return 0;
}
