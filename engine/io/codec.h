/* The compressions, filters and checksums through which TIFF, HDF5 and Zarr pass their chunks. */
#pragma once

#include "base/type.h"
#include "io/file.h"

typedef enum {
    CODEC_ZLIB,
    CODEC_GZIP,
    CODEC_ZSTD,
    CODEC_BLOSC,
    CODEC_LZF,
    CODEC_LZ4,        /* one block after its size, as Zarr has it */
    CODEC_LZ4_BLOCKS, /* as HDF5's plug-in has it */
    CODEC_BITSHUFFLE,
    CODEC_BITSHUFFLE_LZ4,
    CODEC_BITSHUFFLE_ZSTD,
    CODEC_PACKBITS,
    CODEC_SHUFFLE,
    CODEC_DELTA, /* of integers */
    CODEC_FLETCHER32,
    CODEC_CRC32C,
} CodecKind;

typedef struct {
    CodecKind kind;
    size_t element_size; /* for those that rearrange elements */
    size_t block;        /* in elements, for bitshuffle; 0 is its default */
} Codec;

/* In the order in which they were applied when the chunk was written. */
enum { MOST_CODECS = 8 };
typedef struct {
    int count;
    Codec codecs[MOST_CODECS];
} Codecs;

/* Opens the library that a codec needs. It must have succeeded before the codec is used. */
bool codec_load(CodecKind kind, const File *file, GError **error);

enum { DAMAGED = -1 };

/* Returns the size of what was decoded, or DAMAGED if that is wrong in any way that the codec can tell, or
 * is more than `room`. */
int64_t codec_decode(const Codec *codec, const void *from, size_t size, void *into, size_t room);

/* Undoes them all. The result must have exactly `bytes`. The error names the file and the chunk. */
bool codecs_decode(const Codecs *codecs, const void *from, size_t size, void *into, size_t bytes,
                   const File *file, const char *chunk, GError **error);

/* Compresses with Blosc's LZ4 on shuffled bytes. Returns the size, which is at most BLOSC_OVERHEAD more. */
enum { BLOSC_OVERHEAD = 16 };
int64_t blosc_encode(size_t element_size, const void *from, size_t size, void *into);

/* Replaces each of `count` integers by the sum of itself and the one that lies `distance` before it. */
void undo_differences(void *data, size_t element_size, size_t count, size_t distance);
/* Gathers elements whose first bytes lie together, then their second bytes, and so on. */
void unshuffle_bytes(const void *from, void *into, size_t element_size, size_t count);
