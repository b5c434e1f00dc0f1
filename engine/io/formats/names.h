/* The part of each optional format's description that does not depend on its library. */
#pragma once

#include "io/format.h"

#define HDF5_USUAL_PATH "/data"
#define HDF5_NAMES                                                                                           \
    .extensions = {".h5", ".hdf5", ".nxs"}, .name = "HDF5", .has_parts = true, .default_part = HDF5_USUAL_PATH
#define FITS_NAMES .extensions = {".fits", ".fit", ".fts", ".fz"}, .name = "FITS", .has_parts = true
#define WAV_NAMES .extensions = {".wav"}, .name = "WAV", .has_parts = true, .writes_parts = true
#define FLAC_NAMES .extensions = {".flac"}, .name = "FLAC", .has_parts = true, .writes_parts = true
