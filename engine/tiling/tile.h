/* What one tile of a pass computes and reads. It is found by walking back from the roots: each box that is
 * needed of a buffer asks a box of work of its writers, and bounds inference says what that work reads. */
#pragma once

#include "tiling/part.h"
#include "tiling/pass.h"

typedef enum {
    ORIGIN_STORED,
    ORIGIN_COMPUTED,
    ORIGIN_WHOLE, /* a const, or a buffer that only one part knows */
} WindowOrigin;

/* The boxes of one buffer that a tile holds. Those that it computes do not overlap. */
typedef struct {
    const Buffer *buffer;
    WindowOrigin origin;
    GArray *boxes; /* Piece */
} Windows;

/* A box that the tile hands to the buffer's store or, if it combines, to the buffer's total. */
typedef struct {
    Piece piece;
    Combine combine;
} Sink;

typedef struct {
    Arena *arena;
    const Pass *pass;
    Span box[MAX_RANK];
    Parts parts;        /* its nodes are in reverse order */
    GPtrArray *units;   /* Unit: those that have parts, in reverse order */
    GPtrArray *windows; /* Windows */
    GHashTable *by_buffer;
    GArray *sinks; /* Sink */
    bool unsound;  /* the pass cannot be cut like this: something would read or store an unfinished result */
} Tile;

Tile *tile_new(const Pass *pass, const Span *box);
Tile *tile_numbered(const Pass *pass, int64_t number);
void tile_free(Tile *tile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tile, tile_free)

const Windows *tile_windows(const Tile *tile, const Buffer *buffer);

/* Adds to `shared` the buffers that tiles far apart along an axis would each compute much the same part of.
 * Cutting that axis pays only if they are stored first. */
void tile_find_shared(const Pass *pass, int axis, GPtrArray *shared);
