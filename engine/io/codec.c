#include "io/codec.h"

#include "io/array.h"
#include "io/shared_library.h"

#include <libdeflate.h>
#include <string.h>

#ifdef HAVE_CHUNK_CODECS
#include <blosc.h>
#include <lz4.h>
#include <lzf.h>
#include <zstd.h>

#define BLOSC_SYMBOLS(X) X(blosc_cbuffer_validate) X(blosc_decompress_ctx) X(blosc_compress_ctx)
#define LZ4_SYMBOLS(X) X(LZ4_decompress_safe)
#define LZF_SYMBOLS(X) X(lzf_decompress)
#define ZSTD_SYMBOLS(X) X(ZSTD_decompress)
SHARED_LIBRARY(blosc, SONAME_OF_BLOSC, "libblosc1", BLOSC_SYMBOLS);
SHARED_LIBRARY(lz4, SONAME_OF_LZ4, "liblz4-1", LZ4_SYMBOLS);
SHARED_LIBRARY(lzf, SONAME_OF_LZF, "liblzf1", LZF_SYMBOLS);
SHARED_LIBRARY(zstd, SONAME_OF_ZSTD, "libzstd1", ZSTD_SYMBOLS);

static bool load_library(CodecKind kind, const File *file, GError **error)
{
    return shared_library_load(kind == CODEC_BLOSC                                   ? &blosc_library
                               : kind == CODEC_LZF                                   ? &lzf_library
                               : kind == CODEC_ZSTD || kind == CODEC_BITSHUFFLE_ZSTD ? &zstd_library
                                                                                     : &lz4_library,
                               file, error);
}

/* The kind is one of Zstandard, Blosc, LZF and a bare block of LZ4. */
static int64_t decompress(CodecKind kind, const void *from, size_t size, void *into, size_t room)
{
    if (kind == CODEC_ZSTD) {
        size_t got = zstd.ZSTD_decompress(into, room, from, size);
        return got <= room ? (int64_t)got : DAMAGED;
    }
    size_t claimed = 0;
    if (size > INT_MAX || (kind == CODEC_BLOSC && blosc.blosc_cbuffer_validate(from, size, &claimed) != 0))
        return DAMAGED;
    int most = (int)MIN(room, INT_MAX);
    int got = kind == CODEC_BLOSC ? blosc.blosc_decompress_ctx(from, into, (size_t)most, 1)
              : kind == CODEC_LZF ? (int)lzf.lzf_decompress(from, (unsigned)size, into, (unsigned)most)
                                  : lz4.LZ4_decompress_safe(from, into, (int)size, most);
    return got > 0 ? got : DAMAGED;
}

int64_t blosc_encode(size_t element_size, const void *from, size_t size, void *into)
{
    return blosc.blosc_compress_ctx(5, BLOSC_SHUFFLE, element_size, size, from, into, size + BLOSC_OVERHEAD,
                                    "lz4", 0, 1);
}
#else
static bool load_library(CodecKind kind G_GNUC_UNUSED, const File *file, GError **error)
{
    return file_fail(file, error,
                     "cldag was built without Blosc, LZ4, LZF and Zstandard\n"
                     "install libblosc-dev, liblz4-dev, liblzf-dev and libzstd-dev, and build again");
}

#define decompress(kind, from, size, into, room) ((void)(kind), (void)(from), (void)(into), DAMAGED)

int64_t blosc_encode(size_t element_size G_GNUC_UNUSED, const void *from G_GNUC_UNUSED,
                     size_t size G_GNUC_UNUSED, void *into G_GNUC_UNUSED)
{
    return DAMAGED;
}
#endif

bool codec_load(CodecKind kind, const File *file, GError **error)
{
    bool needs_library = kind >= CODEC_ZSTD && kind <= CODEC_BITSHUFFLE_ZSTD && kind != CODEC_BITSHUFFLE;
    return !needs_library || load_library(kind, file, error);
}

typedef unsigned char Byte;

static uint64_t big_endian(const Byte *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static uint32_t little_endian32(const Byte *bytes)
{
    return GUINT32_SWAP_LE_BE((uint32_t)big_endian(bytes, 4));
}

static int64_t inflate(CodecKind kind, const void *from, size_t size, void *into, size_t room)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t got = 0;
    bool done = inflater && (kind == CODEC_GZIP ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
                                inflater, from, size, into, room, &got) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done ? (int64_t)got : DAMAGED;
}

/* PackBits has no checksum, but damage seldom leaves its runs ending where the data does. */
static int64_t unpack_bits(const Byte *from, size_t size, Byte *into, size_t room)
{
    size_t got = 0, at = 0;
    while (at + 1 < size) {
        unsigned code = from[at++];
        size_t length = code < 128   ? code + 1
                        : code > 128 ? 257 - code
                                     : 0,
               taken = code < 128 ? length : code > 128;
        if (length > room - got || taken > size - at)
            return DAMAGED;
        if (code < 128)
            memcpy(into + got, from + at, length);
        else
            memset(into + got, from[at], length);
        got += length;
        at += taken;
    }
    return (int64_t)got;
}

#define GATHER_BYTES(size)                                                                                   \
    for (size_t i = 0; i < count; i++)                                                                       \
        for (size_t byte = 0; byte < (size); byte++)                                                         \
    to[i * (size) + byte] = planes[byte * count + i]

/* The constant sizes let the compiler use vectors. */
void unshuffle_bytes(const void *from, void *into, size_t element_size, size_t count)
{
    const Byte *restrict planes = from;
    Byte *restrict to = into;
    switch (element_size) {
    case 1: memcpy(to, planes, count); break;
    case 2: GATHER_BYTES(2); break;
    case 4: GATHER_BYTES(4); break;
    case 8: GATHER_BYTES(8); break;
    default: GATHER_BYTES(element_size);
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ADD_UP(T)                                                                                            \
    for (size_t first = 0; first < distance; first++) {                                                      \
        T sum = 0, value;                                                                                    \
        for (size_t i = first; i < count; i += distance) {                                                   \
            memcpy(&value, (Byte *)data + i * sizeof value, sizeof value);                                   \
            sum = (T)(sum + value);                                                                          \
            memcpy((Byte *)data + i * sizeof sum, &sum, sizeof sum);                                         \
        }                                                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

void undo_differences(void *data, size_t element_size, size_t count, size_t distance)
{
    switch (element_size) {
    case 1: ADD_UP(uint8_t) break;
    case 2: ADD_UP(uint16_t) break;
    case 4: ADD_UP(uint32_t) break;
    default: ADD_UP(uint64_t)
    }
}

/* Exchanges the bits of `low` that lie `shift` above the mask with those of `high` under it. */
static inline void exchange_bits(Byte *low, Byte *high, int shift, Byte mask)
{
    Byte difference = (Byte)((*low >> shift ^ *high) & mask);
    *high ^= difference;
    *low ^= (Byte)(difference << shift);
}

/* Turns eight rows, each with one bit of `8 * length` bytes, into those bytes. */
static void gather_bits(const Byte *restrict rows, size_t length, Byte *restrict bytes)
{
    for (size_t i = 0; i < length; i++) {
        Byte square[8];
        for (size_t row = 0; row < 8; row++)
            square[row] = rows[row * length + i];
        for (int pair = 0; pair < 4; pair++)
            exchange_bits(&square[pair], &square[pair + 4], 4, 0x0f);
        for (int pair = 0; pair < 4; pair++)
            exchange_bits(&square[pair + (pair & 2)], &square[pair + (pair & 2) + 2], 2, 0x33);
        for (size_t pair = 0; pair < 4; pair++)
            exchange_bits(&square[2 * pair], &square[2 * pair + 1], 1, 0x55);
        for (size_t row = 0; row < 8; row++)
            bytes[8 * i + row] = square[row];
    }
}

/* Blocks of a multiple of eight elements have their bits transposed, and are then perhaps compressed, each
 * after its size. The last few elements are as they were. */
static int64_t unshuffle_bits(const Codec *codec, const Byte *from, size_t size, Byte *into, size_t room)
{
    enum { HEADER = 12, USUAL_BLOCK = 8192, LEAST_BLOCK = 128 };
    bool is_compressed = codec->kind != CODEC_BITSHUFFLE;
    if (is_compressed && size < HEADER)
        return DAMAGED;
    size_t element = codec->element_size, total = is_compressed ? big_endian(from, 8) : size;
    size_t block = is_compressed ? big_endian(from + 8, 4) / element : codec->block;
    block = block ? block : MAX(USUAL_BLOCK / element / 8 * 8, LEAST_BLOCK);
    if (total > room || total % element || block % 8)
        return DAMAGED;
    const Byte *end = from + size;
    from += is_compressed ? HEADER : 0;
    size_t left = total / element, most = MIN(block, left) * element;
    g_autofree Byte *bits = g_malloc(2 * most + 1);
    for (size_t count; (count = MIN(block, left / 8 * 8)) > 0; left -= count, into += count * element) {
        const Byte *rows = is_compressed ? bits : from;
        size_t stored = !is_compressed   ? count * element
                        : end - from < 4 ? SIZE_MAX
                                         : big_endian((from += 4) - 4, 4);
        if (stored > (size_t)(end - from) ||
            (is_compressed && decompress(codec->kind == CODEC_BITSHUFFLE_LZ4 ? CODEC_LZ4 : CODEC_ZSTD, from,
                                         stored, bits, count * element) != (int64_t)(count * element)))
            return DAMAGED;
        from += stored;
        for (size_t byte = 0; byte < element; byte++)
            gather_bits(rows + byte * count, count / 8, bits + most + byte * count);
        unshuffle_bytes(bits + most, into, element, count);
    }
    if (left * element > (size_t)(end - from))
        return DAMAGED;
    memcpy(into, from, left * element);
    return (int64_t)total;
}

/* The whole size and that of a block, then each block after its own size. One that did not shrink is
 * plain. */
static int64_t decode_lz4_blocks(const Byte *from, size_t size, Byte *into, size_t room)
{
    enum { HEADER = 12 };
    size_t total = size < HEADER ? SIZE_MAX : big_endian(from, 8), at = HEADER;
    if (total > room)
        return DAMAGED;
    for (size_t done = 0, bytes; done < total; done += bytes) {
        bytes = MIN(big_endian(from + 8, 4), total - done);
        size_t stored = size - at < 4 ? SIZE_MAX : big_endian(from + (at += 4) - 4, 4);
        if (stored > size - at)
            return DAMAGED;
        if (stored == bytes)
            memcpy(into + done, from + at, bytes);
        else if (decompress(CODEC_LZ4, from + at, stored, into + done, bytes) != (int64_t)bytes)
            return DAMAGED;
        at += stored;
    }
    return (int64_t)total;
}

/* As HDF5 computes it, on big-endian words. */
static uint32_t fletcher32(const Byte *data, size_t size)
{
    enum { RUN = 1 << 16 };
    uint64_t low = 0, high = 0;
    for (size_t at = 0; at < size;) {
        for (size_t end = MIN(at + RUN, size); at < end; at += 2) {
            low += (unsigned)data[at] << 8 | (at + 1 < size ? data[at + 1] : 0);
            high += low;
        }
        low = low ? (low - 1) % UINT16_MAX + 1 : 0;
        high = high ? (high - 1) % UINT16_MAX + 1 : 0;
    }
    return (uint32_t)(high << 16 | low);
}

static uint32_t crc32c(const Byte *data, size_t size)
{
    uint32_t table[256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0x82f63b78 : 0);
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ data[i]) & 0xff];
    return ~crc;
}

int64_t codec_decode(const Codec *codec, const void *from, size_t size, void *into, size_t room)
{
    const Byte *bytes = from;
    size_t element = codec->element_size;
    switch (codec->kind) {
    case CODEC_ZLIB:
    case CODEC_GZIP: return inflate(codec->kind, from, size, into, room);
    case CODEC_ZSTD:
    case CODEC_BLOSC:
    case CODEC_LZF: return decompress(codec->kind, from, size, into, room);
    case CODEC_LZ4: return size < 4 ? DAMAGED : decompress(CODEC_LZ4, bytes + 4, size - 4, into, room);
    case CODEC_LZ4_BLOCKS: return decode_lz4_blocks(from, size, into, room);
    case CODEC_BITSHUFFLE:
    case CODEC_BITSHUFFLE_LZ4:
    case CODEC_BITSHUFFLE_ZSTD: return unshuffle_bits(codec, from, size, into, room);
    case CODEC_PACKBITS: return unpack_bits(from, size, into, room);
    case CODEC_SHUFFLE:
    case CODEC_DELTA:
        if (size > room)
            return DAMAGED;
        if (codec->kind == CODEC_DELTA) {
            undo_differences(memcpy(into, from, size), element, size / element, 1);
        } else {
            unshuffle_bytes(from, into, element, size / element);
            memcpy((Byte *)into + size - size % element, bytes + size - size % element, size % element);
        }
        return (int64_t)size;
    default:
        if (size < 4 || (size -= 4) > room ||
            little_endian32(bytes + size) != (codec->kind == CODEC_CRC32C ? crc32c : fletcher32)(from, size))
            return DAMAGED;
        memcpy(into, from, size);
        return (int64_t)size;
    }
}

bool codecs_decode(const Codecs *codecs, const void *from, size_t size, void *into, size_t bytes,
                   const File *file, const char *chunk, GError **error)
{
    g_autofree void *held = NULL;
    int64_t got = (int64_t)size;
    for (int i = codecs->count - 1; i >= 0 && got != DAMAGED; i--) {
        /* Between two codecs the data may be larger than at either end. */
        size_t room = i == 0 ? bytes : MAX(bytes + bytes / 8 + 1024, (size_t)got);
        g_autofree void *before = held;
        held = i == 0 ? NULL : scratch_new(room, error);
        if (i > 0 && !held)
            return false;
        got = codec_decode(&codecs->codecs[i], from, (size_t)got, i == 0 ? into : held, room);
        from = held;
    }
    if (got != (int64_t)bytes)
        return file_fail(file, error, "%s is damaged", chunk);
    if (codecs->count == 0)
        memcpy(into, from, bytes);
    return true;
}
