/* The first line is an array's description, in either version, and the rest is its first chunk or shard. */
#include "fuzz.h"

#include "io/file.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
    if (!end)
        return 0;
    size_t length = (size_t)(end - data);
    g_autofree char *folder = g_build_filename(fuzz_folder(), "input.zarr", NULL);
    g_free(fuzz_save(memmem(data, length, "node_type", 9) ? "input.zarr/zarr.json" : "input.zarr/.zarray",
                     data, length));
    g_free(fuzz_save("input.zarr/0.0", end + 1, size - length - 1));
    fuzz_array_file(folder, NULL, "copy.npy");
    remove_tree(folder);
    return 0;
}
