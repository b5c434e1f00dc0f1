/* Taking turns with the HDF5 library, and matching its types and filters with cldag's. */
#include "io/formats/hdf5.h"

#include <string.h>

Hdf5Functions h5;
DEFINE_SHARED_LIBRARY(h5, SONAME_OF_HDF5, "libhdf5-dev", HDF5_SYMBOLS);
static GRecMutex lock;

bool hdf5_load(const File *file, GError **error)
{
    return shared_library_load(&h5_library, file, error);
}

bool hdf5_begin(Hdf5Turn *turn, const File *file, GError **error)
{
    *turn = (Hdf5Turn){file, error};
    if (!hdf5_load(file, error))
        return false;
    g_rec_mutex_lock(&lock);
    turn->held = g_array_new(FALSE, FALSE, sizeof(hid_t));
    h5.H5open();
    h5.H5Eget_auto2(H5E_DEFAULT, &turn->printer, &turn->printer_data);
    h5.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    /* The library opens linked files with its defaults, and refuses a file that is open with other
     * locking. */
    h5.H5Pget_file_locking(*h5.H5P_LST_FILE_ACCESS_ID_g, &turn->locks, &turn->tolerates_no_locks);
    h5.H5Pset_file_locking(*h5.H5P_LST_FILE_ACCESS_ID_g, false, true);
    return true;
}

void hdf5_end(Hdf5Turn *turn)
{
    if (!turn->held)
        return;
    for (guint i = turn->held->len; i-- > 0;)
        h5.H5Idec_ref(g_array_index(turn->held, hid_t, i));
    g_clear_pointer(&turn->held, g_array_unref);
    h5.H5Pset_file_locking(*h5.H5P_LST_FILE_ACCESS_ID_g, turn->locks, turn->tolerates_no_locks);
    h5.H5Eset_auto2(H5E_DEFAULT, turn->printer, turn->printer_data);
    g_rec_mutex_unlock(&lock);
}

hid_t hdf5_hold(Hdf5Turn *turn, hid_t id)
{
    if (id >= 0)
        g_array_append_val(turn->held, id);
    return id;
}

static herr_t take_innermost(unsigned number, const H5E_error2_t *entry, void *cause)
{
    if (number == 0)
        *(char **)cause = g_utf8_make_valid(entry->desc ? entry->desc : "", -1);
    return 0;
}

bool hdf5_fail(const Hdf5Turn *turn, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args), *cause = NULL;
    va_end(args);
    h5.H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    if (cause && strstr(cause, "bad version number"))
        return file_fail(
            turn->file, turn->error,
            "it is damaged, or in a newer form than this machine's HDF5 " G_STRINGIFY(
                H5_VERS_MAJOR) "." G_STRINGIFY(H5_VERS_MINOR) " reads: %.200s\n"
                                                              "write it without libver=\"latest\", or build "
                                                              "cldag with a newer HDF5",
            cause);
    return file_fail(turn->file, turn->error, "%s%s%.200s", message, cause ? ": " : "", cause ? cause : "");
}

hid_t hdf5_file_access(Hdf5Turn *turn)
{
    hid_t access = hdf5_hold(turn, h5.H5Pcreate(*h5.H5P_CLS_FILE_ACCESS_ID_g));
    h5.H5Pset_file_locking(access, false, true);
    return access;
}

static hid_t scalar_type(Hdf5Turn *turn, Scalar scalar)
{
    const hid_t *const types[SCALAR_COUNT] = {
        h5.H5T_NATIVE_INT8_g,  h5.H5T_NATIVE_UINT8_g,  h5.H5T_NATIVE_INT16_g, h5.H5T_NATIVE_UINT16_g,
        h5.H5T_NATIVE_INT32_g, h5.H5T_NATIVE_UINT32_g, h5.H5T_NATIVE_INT64_g, h5.H5T_NATIVE_UINT64_g,
        h5.H5T_NATIVE_FLOAT_g, h5.H5T_NATIVE_FLOAT_g,  h5.H5T_NATIVE_DOUBLE_g};
    hid_t type = hdf5_hold(turn, h5.H5Tcopy(*types[scalar]));
    if (scalar == SCALAR_HALF) {
        h5.H5Tset_fields(type, 15, 10, 5, 0, 10);
        h5.H5Tset_size(type, 2);
        h5.H5Tset_ebias(type, 15);
    }
    return type;
}

static hid_t array_type(Hdf5Turn *turn, hid_t base, int count)
{
    return count == 1 ? base : hdf5_hold(turn, h5.H5Tarray_create2(base, 1, &(hsize_t){(hsize_t)count}));
}

hid_t hdf5_type_of(Hdf5Turn *turn, Type type)
{
    if (type.kind == TYPE_NUMBER)
        return array_type(turn, scalar_type(turn, type.scalar), type.lanes);
    hid_t compound = hdf5_hold(turn, h5.H5Tcreate(H5T_COMPOUND, type_size(type)));
    if (type.kind == TYPE_COMPLEX) {
        h5.H5Tinsert(compound, "r", 0, scalar_type(turn, type.scalar));
        h5.H5Tinsert(compound, "i", scalar_size(type.scalar), scalar_type(turn, type.scalar));
        return compound;
    }
    for (const Field *field = type.record->fields; field < type.record->fields + type.record->field_count;
         field++) {
        /* An array of vectors is one array of scalars, with the padding of three lanes as a fourth. */
        bool is_vector = field->type.kind == TYPE_NUMBER && field->type.lanes > 1 && field->count > 1;
        hsize_t dims[] = {(hsize_t)field->count,
                          is_vector ? type_size(field->type) / scalar_size(field->type.scalar) : 1};
        h5.H5Tinsert(
            compound, field->name, field->offset,
            is_vector ? hdf5_hold(turn, h5.H5Tarray_create2(scalar_type(turn, field->type.scalar), 2, dims))
                      : array_type(turn, hdf5_type_of(turn, field->type), field->count));
    }
    return compound;
}

static bool is_complex(const Record *record)
{
    const Field *fields = record->fields;
    return record->field_count == 2 && type_equal(fields[0].type, fields[1].type) &&
           type_is_scalar(fields->type) && fields->type.scalar >= SCALAR_FLOAT &&
           fields[0].count * fields[1].count == 1 &&
           g_regex_match_simple("^(r|re|real)$", fields[0].name, G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
           g_regex_match_simple("^(i|im|imag)$", fields[1].name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static hid_t match_field(Hdf5Turn *turn, Arena *arena, hid_t stored, Field *field)
{
    field->count = 1;
    if (h5.H5Tget_class(stored) != H5T_ARRAY)
        return hdf5_match_type(turn, arena, stored, &field->type);
    hsize_t dims[H5S_MAX_RANK];
    int rank = h5.H5Tget_array_dims2(stored, dims);
    for (int axis = 0; axis < rank; axis++)
        field->count *= (int)dims[axis];
    hid_t base = hdf5_match_type(turn, arena, hdf5_hold(turn, h5.H5Tget_super(stored)), &field->type);
    return base < 0 ? base : hdf5_hold(turn, h5.H5Tarray_create2(base, (unsigned)rank, dims));
}

/* Fields that hold no numbers are left out. */
static hid_t match_record(Hdf5Turn *turn, Arena *arena, hid_t stored, Type *type)
{
    int count = h5.H5Tget_size(stored) <= LARGEST_RECORD ? MAX(h5.H5Tget_nmembers(stored), 0) : 0;
    Record *record = ARENA_NEW(arena, Record, 1);
    *record = (Record){"record", ARENA_NEW(arena, Field, (size_t)count)};
    hid_t *members = ARENA_NEW(arena, hid_t, (size_t)count);
    for (unsigned i = 0; i < (unsigned)count; i++) {
        Field *field = &record->fields[record->field_count];
        char *name = h5.H5Tget_member_name(stored, i);
        field->name = arena_printf(arena, "%s", name ? name : "");
        h5.H5free_memory(name);
        members[record->field_count] =
            match_field(turn, arena, hdf5_hold(turn, h5.H5Tget_member_type(stored, i)), field);
        record->field_count += members[record->field_count] >= 0;
    }
    if (record->field_count == 0)
        return H5I_INVALID_HID;
    record_lay_out(record);
    hid_t compound = hdf5_hold(turn, h5.H5Tcreate(H5T_COMPOUND, record->size));
    for (int i = 0; i < record->field_count; i++)
        h5.H5Tinsert(compound, record->fields[i].name, record->fields[i].offset, members[i]);
    *type = is_complex(record) ? (Type){TYPE_COMPLEX, record->fields->type.scalar, 1}
                               : (Type){.kind = TYPE_RECORD, .record = record};
    return compound;
}

hid_t hdf5_match_type(Hdf5Turn *turn, Arena *arena, hid_t stored, Type *type)
{
    size_t size = h5.H5Tget_size(stored);
    *type = (Type){0};
    switch (h5.H5Tget_class(stored)) {
    case H5T_COMPOUND: return match_record(turn, arena, stored, type);
    case H5T_ENUM: {
        /* That is how h5py stores booleans, which .npy files give as uchar too. */
        hid_t base = hdf5_match_type(turn, arena, hdf5_hold(turn, h5.H5Tget_super(stored)), type);
        if (size == 1 && h5.H5Tget_nmembers(stored) == 2 && base >= 0) {
            char *name = h5.H5Tget_member_name(stored, 0);
            type->scalar = g_strcmp0(name, "FALSE") == 0 ? SCALAR_UCHAR : type->scalar;
            h5.H5free_memory(name);
        }
        return base;
    }
    case H5T_INTEGER:
        if (size <= 8)
            *type = type_of(scalar_integer(size > 4   ? 8
                                           : size > 2 ? 4
                                                      : MAX(size, 1),
                                           h5.H5Tget_sign(stored) == H5T_SGN_2));
        break;
    case H5T_FLOAT:
        *type = type_of(size <= 2 ? SCALAR_HALF : size <= 4 ? SCALAR_FLOAT : SCALAR_DOUBLE);
        break;
    default: break;
    }
    return type->kind ? scalar_type(turn, type->scalar) : H5I_INVALID_HID;
}

/* The numbers that The HDF Group has given to filters. */
enum { LZF = 32000, BLOSC = 32001, LZ4 = 32004, BITSHUFFLE = 32008, ZSTD = 32015, MOST_SETTINGS = 8 };

static bool codec_of(H5Z_filter_t filter, const unsigned *settings, size_t count, size_t element_size,
                     Codec *codec)
{
    static const CodecKind bitshuffles[] = {CODEC_BITSHUFFLE, CODEC_BITSHUFFLE, CODEC_BITSHUFFLE_LZ4,
                                            CODEC_BITSHUFFLE_ZSTD};
    unsigned given[MOST_SETTINGS] = {0};
    for (size_t i = 0; i < MIN(count, MOST_SETTINGS); i++)
        given[i] = settings[i];
    switch (filter) {
    case H5Z_FILTER_DEFLATE: *codec = (Codec){CODEC_ZLIB}; return true;
    case H5Z_FILTER_SHUFFLE: *codec = (Codec){CODEC_SHUFFLE, given[0] ? given[0] : element_size}; return true;
    case H5Z_FILTER_FLETCHER32: *codec = (Codec){CODEC_FLETCHER32}; return true;
    case LZF: *codec = (Codec){CODEC_LZF}; return true;
    case BLOSC: *codec = (Codec){CODEC_BLOSC}; return true;
    case LZ4: *codec = (Codec){CODEC_LZ4_BLOCKS}; return true;
    case ZSTD: *codec = (Codec){CODEC_ZSTD}; return true;
    case BITSHUFFLE:
        *codec = (Codec){bitshuffles[given[4] % 4], given[2] ? given[2] : element_size, given[3]};
        return given[4] < 4;
    default: return false;
    }
}

/* The library does not say how large the result is, so the room grows until it fits. */
static size_t run_filter(H5Z_filter_t filter, unsigned flags, size_t count, const unsigned *settings,
                         size_t bytes, size_t *room, void **data)
{
    enum { GROWTH = 16 };
    Codec codec;
    if (!(flags & H5Z_FLAG_REVERSE) || !codec_of(filter, settings, count, 1, &codec) ||
        !codec_load(codec.kind, &(File){""}, NULL))
        return 0;
    for (size_t size = GROWTH * bytes + 1; size / GROWTH <= UINT32_MAX; size *= GROWTH) {
        void *decoded = h5.H5allocate_memory(size, false);
        int64_t got = decoded ? codec_decode(&codec, *data, bytes, decoded, size) : 0;
        h5.H5free_memory(got > 0 ? *data : decoded);
        if (got > 0) {
            *data = decoded;
            *room = size;
        }
        if (got != DAMAGED)
            return (size_t)got;
    }
    return 0;
}

#define LENT_FILTERS(X) X(LZF) X(BLOSC) X(LZ4) X(BITSHUFFLE) X(ZSTD)
#define DEFINE_FILTER(id)                                                                                    \
    static size_t run_##id(unsigned flags, size_t count, const unsigned *settings, size_t bytes,             \
                           size_t *room, void **data)                                                        \
    {                                                                                                        \
        return run_filter(id, flags, count, settings, bytes, room, data);                                    \
    }
#define FILTER_CLASS(id) {H5Z_CLASS_T_VERS, id, 0, 1, #id, NULL, NULL, run_##id},
LENT_FILTERS(DEFINE_FILTER)

void hdf5_lend_codecs(void)
{
    static const H5Z_class2_t filters[] = {LENT_FILTERS(FILTER_CLASS)};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        if (h5.H5Zfilter_avail(filters[i].id) <= 0)
            h5.H5Zregister(&filters[i]);
}

bool hdf5_find_codecs(Hdf5Turn *turn, hid_t properties, size_t element_size, Codecs *codecs,
                      bool *are_all_known)
{
    for (int i = 0, filters = h5.H5Pget_nfilters(properties); i < filters; i++) {
        unsigned settings[MOST_SETTINGS];
        size_t count = MOST_SETTINGS;
        char name[40] = "";
        H5Z_filter_t filter =
            h5.H5Pget_filter2(properties, (unsigned)i, NULL, &count, settings, sizeof name, name, NULL);
        Codec codec;
        bool is_known = i < MOST_CODECS && codec_of(filter, settings, count, element_size, &codec);
        *are_all_known &= is_known;
        if (is_known && !codec_load(codec.kind, turn->file, turn->error))
            return false;
        if (is_known)
            codecs->codecs[codecs->count++] = codec;
        else if (h5.H5Zfilter_avail(filter) <= 0)
            return file_fail(
                turn->file, turn->error,
                "the dataset needs HDF5's filter %d (%s)\ninstall its plug-in, and name its folder in "
                "HDF5_PLUGIN_PATH",
                filter, g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, ' '));
    }
    return true;
}
