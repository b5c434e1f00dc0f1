/* HDF5, through its library: what the parts of its reader and writer share. The library finds a dataset's
 * bytes, and cldag reads and decodes them, since the library serves one thread at a time. */
#pragma once

#include "io/codec.h"
#include "io/formats/names.h"
#include "io/shared_library.h"

/* HDF5 2 gave this function another parameter. */
#define H5Dread_chunk_vers 1
#include <hdf5.h>

/* Its constants would otherwise call the library by its own names. */
#undef H5OPEN
#undef H5CHECK
#define H5OPEN
#define H5CHECK

// clang-format off
#define HDF5_SYMBOLS(X) \
    X(H5Acreate2) X(H5Aexists) X(H5Aget_space) X(H5Aget_type) X(H5Aiterate2) X(H5Aopen) X(H5Aread) \
    X(H5Awrite) X(H5Dcreate2) X(H5Dget_access_plist) X(H5Dget_chunk_storage_size) X(H5Dget_create_plist) \
    X(H5Dget_offset) X(H5Dget_space) X(H5Dget_type) X(H5Dopen2) X(H5Dread) X(H5Dread_chunk) \
    X(H5Eget_auto2) X(H5Eset_auto2) X(H5Ewalk2) X(H5Fcreate) X(H5Fflush) X(H5Fget_create_plist) \
    X(H5Fget_name) X(H5Fopen) X(H5Idec_ref) X(H5Iget_type) X(H5Iinc_ref) X(H5Ldelete) X(H5Lexists) \
    X(H5Lvisit) X(H5Oopen) X(H5P_CLS_DATASET_ACCESS_ID_g) X(H5P_CLS_DATASET_CREATE_ID_g) \
    X(H5P_CLS_FILE_ACCESS_ID_g) X(H5P_CLS_LINK_CREATE_ID_g) X(H5P_LST_FILE_ACCESS_ID_g) X(H5Pcreate) \
    X(H5Pget_chunk) X(H5Pget_chunk_opts) X(H5Pget_efile_prefix) X(H5Pget_external) \
    X(H5Pget_external_count) X(H5Pget_file_locking) X(H5Pget_fill_value) X(H5Pget_filter2) \
    X(H5Pget_layout) X(H5Pget_nfilters) X(H5Pget_userblock) X(H5Pget_virtual_count) \
    X(H5Pget_virtual_dsetname) X(H5Pget_virtual_filename) X(H5Pget_virtual_srcspace) \
    X(H5Pget_virtual_vspace) X(H5Pset_alloc_time) X(H5Pset_create_intermediate_group) X(H5Pset_elink_cb) \
    X(H5Pset_fapl_stdio) X(H5Pset_file_locking) X(H5Pset_fill_time) X(H5Rcreate) X(H5Rget_name) \
    X(H5Screate_simple) X(H5Sget_regular_hyperslab) X(H5Sget_select_type) X(H5Sget_simple_extent_dims) \
    X(H5Sget_simple_extent_ndims) X(H5Sget_simple_extent_npoints) X(H5Sget_simple_extent_type) \
    X(H5Sis_regular_hyperslab) X(H5Sselect_hyperslab) X(H5T_C_S1_g) X(H5T_NATIVE_DOUBLE_g) \
    X(H5T_NATIVE_FLOAT_g) X(H5T_NATIVE_INT16_g) X(H5T_NATIVE_INT32_g) X(H5T_NATIVE_INT64_g) \
    X(H5T_NATIVE_INT8_g) X(H5T_NATIVE_UINT16_g) X(H5T_NATIVE_UINT32_g) X(H5T_NATIVE_UINT64_g) \
    X(H5T_NATIVE_UINT8_g) X(H5Tarray_create2) X(H5Tcopy) X(H5Tcreate) X(H5Tequal) X(H5Tget_array_dims2) \
    X(H5Tget_array_ndims) X(H5Tget_class) X(H5Tget_member_name) X(H5Tget_member_type) X(H5Tget_nmembers) \
    X(H5Tget_sign) X(H5Tget_size) X(H5Tget_super) X(H5Tinsert) X(H5Tis_variable_str) X(H5Tset_cset) \
    X(H5Tset_ebias) X(H5Tset_fields) X(H5Tset_order) X(H5Tset_size) X(H5Zfilter_avail) X(H5Zregister) \
    X(H5allocate_memory) X(H5free_memory) X(H5open)
// clang-format on

typedef struct {
    HDF5_SYMBOLS(SYMBOL_FIELD)
} Hdf5Functions;
extern Hdf5Functions h5;

/* A thread's turn with the library. Turns may nest. */
typedef struct {
    const File *file; /* names the errors */
    GError **error;
    GArray *held;
    /* The settings of a host program that uses the library too, which it gets back. */
    hbool_t locks, tolerates_no_locks;
    H5E_auto2_t printer;
    void *printer_data;
} Hdf5Turn;

bool hdf5_load(const File *file, GError **error);
/* hdf5_end must follow, even after a failure. */
bool hdf5_begin(Hdf5Turn *turn, const File *file, GError **error);
void hdf5_end(Hdf5Turn *turn);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hdf5Turn, hdf5_end)

/* Returns the identifier, and closes it at the end of the turn. It may be that of a failure. */
hid_t hdf5_hold(Hdf5Turn *turn, hid_t id);
/* Records what could not be done, with the library's last complaint, and returns false. */
bool hdf5_fail(const Hdf5Turn *turn, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* How to open files. They take no locks, which other programs and some file systems would refuse. */
hid_t hdf5_file_access(Hdf5Turn *turn);

/* The library's type for elements in memory. */
hid_t hdf5_type_of(Hdf5Turn *turn, Type type);
/* The reverse: sets the type that holds the stored one's values, which is unknown if none does. */
hid_t hdf5_match_type(Hdf5Turn *turn, Arena *arena, hid_t stored, Type *type);

/* Finds the codecs for a dataset's filters. Clears *are_all_known if some are left to the library, which is
 * then lent those that it lacks. Fails if a filter is known to neither. */
bool hdf5_find_codecs(Hdf5Turn *turn, hid_t properties, size_t element_size, Codecs *codecs,
                      bool *are_all_known);
void hdf5_lend_codecs(void);

/* An attribute's texts, of which there may be none. Free them with g_strfreev. */
GStrv hdf5_texts(Hdf5Turn *turn, hid_t object, const char *name);
void hdf5_read_calibration(Hdf5Turn *turn, hid_t file, const char *path, hid_t dataset, Origin *origin);
bool hdf5_write_calibration(Hdf5Turn *turn, hid_t dataset, const Origin *array);

/* A virtual dataset, with its sources. */
typedef struct Hdf5Mosaic Hdf5Mosaic;
/* Fails if a source is missing. Sets *is_read_here, and the origin's chunks, unless only the library can put
 * the sources together. `path` is that of the file that holds the dataset. */
Hdf5Mosaic *hdf5_open_mosaic(Hdf5Turn *turn, Origin *origin, const char *path, hid_t properties,
                             hid_t memory_type, bool *is_read_here);
bool hdf5_read_mosaic(Hdf5Mosaic *mosaic, const Span *box, void *into, GError **error);
void hdf5_list_mosaic(Hdf5Mosaic *mosaic, GPtrArray *names);

char *hdf5_refuse(const Origin *array);
bool hdf5_save(const Origin *array, GError **error);
bool hdf5_save_together(const Origin *const *arrays, size_t count, GError **error);
