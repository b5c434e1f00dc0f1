/* Zarr: a folder with a JSON description of an array, and a file for each of its chunks. */
#pragma once

#include "io/format.h"

#include <jansson.h>

/* The folder of the array or group that an origin names. Free it with g_free. */
char *zarr_folder(const Origin *origin);

/* Reads the axes of an array's own attributes. `names` is version 3's list of them, or NULL. */
void zarr_read_calibration(const json_t *attributes, const json_t *names, Origin *origin);
/* The same from an OME-Zarr group's description of its levels. */
void zarr_read_ome_calibration(const json_t *multiscale, Origin *origin);
/* NULL if there is nothing to say. */
json_t *zarr_attributes(const Origin *array);

char *zarr_refuse(const Origin *array);
bool zarr_save(const Origin *array, GError **error);
