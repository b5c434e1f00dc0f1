/* Decoded chunks that have been read only in part. Each is kept until all of it has been read, so that a
 * sweep along any axis, by any threads, decodes it once. Thread-safe. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct ChunkCache ChunkCache;

typedef struct {
    int64_t file, number;
} ChunkKey;

typedef struct {
    ChunkKey key;
    size_t bytes;
    int64_t elements; /* that will be read from it in all */
    bool (*decode)(void *context, void *into, GError **error);
    void (*use)(void *context, const void *decoded);
    void *context;
} ChunkUse;

/* It keeps up to a quarter of the memory that is free, until it is given another limit. */
ChunkCache *chunk_cache_new(void);
void chunk_cache_free(ChunkCache *cache);
void chunk_cache_limit(ChunkCache *cache, size_t bytes);

/* Marks the start of a read. When the cache is full, it gives up only chunks that no recent read has used:
 * to drop the oldest would lose every chunk in turn when each read passes over them all. */
void chunk_cache_begin_read(ChunkCache *cache);

/* Hands the decoded chunk to `use`, which reads `elements` of it. */
bool chunk_cache_use(ChunkCache *cache, const ChunkUse *use, int64_t elements, GError **error);
