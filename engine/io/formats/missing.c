/* The formats that this build lacks a library for. Their names still parse, and say what to install. */
#include "io/formats/names.h"

#ifndef HAVE_HDF5
const Format hdf5_format = {HDF5_NAMES, .missing = "libhdf5-dev"};
#endif

#ifndef HAVE_FITS
const Format fits_format = {FITS_NAMES, .missing = "libcfitsio-dev"};
#endif

#ifndef HAVE_SOUND
const Format wav_format = {WAV_NAMES, .missing = "libsndfile1-dev"};
const Format flac_format = {FLAC_NAMES, .missing = "libsndfile1-dev"};
#endif
