#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_save("input.png", data, size);
    fuzz_array_file(path, NULL, "copy.png");
    fuzz_array_file(path, &(Declared){.channels = 4}, "copy.npy");
    return 0;
}
