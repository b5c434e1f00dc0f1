/* The first byte picks a codec and its element size, and the rest is a chunk. */
#include "fuzz.h"

#include "io/codec.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { ROOM = 600, KINDS = CODEC_CRC32C + 1 };
    if (size == 0)
        return 0;
    Codec codec = {data[0] % 16 % KINDS, (size_t)1 << (data[0] / 16 % 4)};
    if (!codec_load(codec.kind, &(File){"chunk"}, NULL))
        return 0;
    g_autofree void *chunk = g_memdup2(data, size), *first = g_malloc0(ROOM);
    int64_t got = codec_decode(&codec, (char *)chunk + 1, size - 1, first, ROOM);
    REQUIRE(got == DAMAGED || (got >= 0 && got <= ROOM));
    /* Every byte that is claimed has been written. */
    g_autofree void *second = memset(g_malloc(ROOM), 0xff, ROOM);
    REQUIRE(codec_decode(&codec, (char *)chunk + 1, size - 1, second, ROOM) == got);
    REQUIRE(got == DAMAGED || codec.kind == CODEC_BLOSC || memcmp(first, second, (size_t)got) == 0);
    return 0;
}
