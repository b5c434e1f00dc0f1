/* Zarr: a folder with a JSON description of an array, and a file for each of its chunks. */
#pragma once

#include "io/codec.h"
#include "io/format.h"

#include <jansson.h>

enum { SHARD_ENTRY_BYTES = 16 };

/* Where an open array's chunks are, and how they are stored. */
typedef struct {
    const char *folder, *prefix;
    char separator;
    Codecs codecs;
    int order[MAX_RANK]; /* the array's axes, in the order in which a chunk stores them */
    char fill[2 * sizeof(double)];

    /* A shard is a file of several chunks, with an index of where they are. */
    bool is_sharded, index_is_first, index_has_checksum;
    Shape shard; /* in chunks */
    GMutex lock;
    GHashTable *sound_shards;
} ZarrStore;

/* The description of an array or a group. Its JSON lives in the origin's arena. */
typedef struct {
    const char *folder;
    int version;
    bool is_array;
    const json_t *description, *attributes;
} ZarrNode;

/* The folder of the array or group that an origin names. Free it with g_free. */
char *zarr_folder(const Origin *origin);

/* Sets *multiscale to the description of the OME-Zarr image whose finest level the array is, or to NULL. */
bool zarr_find_array(const Origin *origin, ZarrNode *node, const json_t **multiscale, GError **error);
/* "" if the object has no such text. */
const char *zarr_text(const json_t *object, const char *key);
bool zarr_decode(const Origin *origin, const Span *box, void *into, GError **error);

/* Reads the axes of an array's own attributes. `names` is version 3's list of them, or NULL. */
void zarr_read_calibration(const json_t *attributes, const json_t *names, Origin *origin);
/* The same from an OME-Zarr group's description of its levels. */
void zarr_read_ome_calibration(const json_t *multiscale, Origin *origin);
json_t *zarr_attributes(const Origin *array);

char *zarr_refuse(const Origin *array);
bool zarr_save(const Origin *array, GError **error);
