/* Adding or replacing a dataset. The library can ruin a file if it is stopped while changing it, so it
 * changes a copy, which then takes the file's place. Writers of one file take turns. */
#include "io/formats/hdf5.h"
#include "io/lock.h"
#include "io/place.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

char *hdf5_refuse(const Origin *array)
{
    g_autofree char *path = g_canonicalize_filename(array->part ? array->part : HDF5_USUAL_PATH, "/");
    return path[strspn(path, "/")] ? NULL
                                   : g_strdup("name a dataset after the colon, such as :" HDF5_USUAL_PATH);
}

/* A link to another file would let the library change that one in place. */
static herr_t refuse_link(const char *file G_GNUC_UNUSED, const char *group G_GNUC_UNUSED,
                          const char *other_file G_GNUC_UNUSED, const char *object G_GNUC_UNUSED,
                          unsigned *flags G_GNUC_UNUSED, hid_t access G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return -1;
}

/* Creates the dataset without its data, and sets where that belongs. */
static bool add_dataset(const Origin *array, const File *copy, bool is_new, int64_t *offset, GError **error)
{
    g_auto(Hdf5Turn) turn = {0};
    if (!hdf5_begin(&turn, copy, error))
        return false;
    /* The copy has no name, and only this driver accepts the descriptor's. */
    g_autofree char *name = g_strdup_printf("/proc/self/fd/%d", copy->fd);
    hid_t access = hdf5_file_access(&turn);
    h5.H5Pset_fapl_stdio(access);
    hid_t file = hdf5_hold(&turn, is_new ? h5.H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access)
                                         : h5.H5Fopen(name, H5F_ACC_RDWR, access));
    if (file < 0)
        return hdf5_fail(&turn, is_new ? "cannot write"
                                       : "cannot add to it, as it is damaged or is not an HDF5 file");
    const char *path = array->part ? array->part : HDF5_USUAL_PATH;
    hid_t inside = hdf5_hold(&turn, h5.H5Pcreate(*h5.H5P_CLS_DATASET_ACCESS_ID_g));
    h5.H5Pset_elink_cb(inside, refuse_link, NULL);
    if (h5.H5Lexists(file, path, inside) > 0) {
        hid_t old = h5.H5Oopen(file, path, inside);
        if (old < 0)
            return hdf5_fail(&turn, "cannot write %s: something is there that cannot be opened in this file",
                             path);
        bool is_group = h5.H5Iget_type(old) != H5I_DATASET;
        h5.H5Idec_ref(old);
        if (is_group)
            return file_fail(copy, error, "cannot write %s: it is a group\nname a dataset inside it", path);
        h5.H5Ldelete(file, path, inside);
    }
    hid_t links = hdf5_hold(&turn, h5.H5Pcreate(*h5.H5P_CLS_LINK_CREATE_ID_g));
    hid_t properties = hdf5_hold(&turn, h5.H5Pcreate(*h5.H5P_CLS_DATASET_CREATE_ID_g));
    h5.H5Pset_create_intermediate_group(links, true);
    h5.H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY);
    h5.H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER);
    hsize_t dims[MAX_RANK];
    for (int axis = 0; axis < array->shape.rank; axis++)
        dims[axis] = (hsize_t)array->shape.dims[axis];
    hid_t space = hdf5_hold(&turn, h5.H5Screate_simple(array->shape.rank, dims, NULL));
    hid_t dataset = hdf5_hold(
        &turn, h5.H5Dcreate2(file, path, hdf5_type_of(&turn, array->type), space, links, properties, inside));
    if (dataset < 0 || !hdf5_write_calibration(&turn, dataset, array) ||
        h5.H5Fflush(file, H5F_SCOPE_LOCAL) < 0)
        return hdf5_fail(&turn, "cannot write %s", path);
    *offset = (int64_t)h5.H5Dget_offset(dataset);
    return true;
}

static herr_t stop_at_attribute(hid_t object G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                                const H5A_info_t *info G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return 1;
}

/* Stops the walk at anything but the dataset at that path and the bare groups above it. */
static herr_t stop_at_other(hid_t root, const char *name, const H5L_info_t *link, void *path)
{
    const char *rest = g_str_has_prefix(path, name) ? (char *)path + strlen(name) : "other";
    hid_t object = link->type == H5L_TYPE_HARD && (!*rest || *rest == '/')
                       ? h5.H5Oopen(root, name, H5P_DEFAULT)
                       : H5I_INVALID_HID;
    if (object < 0)
        return 1;
    bool is_expected =
        *rest ? h5.H5Iget_type(object) == H5I_GROUP &&
                    h5.H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_attribute, NULL) == 0
              : h5.H5Iget_type(object) == H5I_DATASET;
    h5.H5Idec_ref(object);
    return !is_expected;
}

/* Whether the file has nothing to keep, as when a run is repeated. It then needs no copying. */
static bool holds_only(const char *target, const Origin *array)
{
    g_auto(Hdf5Turn) turn = {0};
    if (!hdf5_begin(&turn, &array->file, NULL))
        return false;
    g_autofree char *path = g_canonicalize_filename(array->part ? array->part : HDF5_USUAL_PATH, "/");
    hid_t file = hdf5_hold(&turn, h5.H5Fopen(target, H5F_ACC_RDONLY, hdf5_file_access(&turn)));
    hid_t root = hdf5_hold(&turn, h5.H5Oopen(file, "/", H5P_DEFAULT));
    hsize_t foreign_bytes = 0;
    return root >= 0 &&
           h5.H5Pget_userblock(hdf5_hold(&turn, h5.H5Fget_create_plist(file)), &foreign_bytes) >= 0 &&
           foreign_bytes == 0 &&
           h5.H5Aiterate2(root, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_attribute, NULL) == 0 &&
           h5.H5Lvisit(root, H5_INDEX_NAME, H5_ITER_NATIVE, stop_at_other, path + 1) == 0;
}

static bool copy_old_file(const File *old, int64_t size, const Draft *draft, const Origin *first,
                          GError **error)
{
    /* The library locks a file that it has open for writing. */
    if (flock(old->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return file_fail(old, error, "cannot write: another program has it open for writing");
    return holds_only(draft->target, first) || file_copy(old, 0, &draft->file, 0, (size_t)size, error);
}

/* The library does not survive a failure to write, so the room that it will need is tried first. */
static bool check_room(const File *copy, int64_t size, size_t data_bytes, GError **error)
{
    enum { DESCRIPTION_BYTES = 256 << 10 };
    errno = posix_fallocate(copy->fd, size, DESCRIPTION_BYTES);
    return (errno == 0 && ftruncate(copy->fd, size + DESCRIPTION_BYTES + (int64_t)data_bytes) == 0 &&
            ftruncate(copy->fd, size) == 0) ||
           file_fail_errno(copy, error, "write");
}

static bool add_array(const Origin *array, const File *copy, GError **error)
{
    int64_t size = lseek(copy->fd, 0, SEEK_END), offset = 0;
    return check_room(copy, size, origin_bytes(array), error) &&
           add_dataset(array, copy, size == 0, &offset, error) &&
           array_copy(array, copy, offset, NULL, error);
}

static bool write_copy(const Origin *const *arrays, size_t count, Draft *draft, GError **error)
{
    const File *copy = &draft->file;
    File old = {copy->path, open(draft->target, O_RDONLY | O_CLOEXEC)};
    struct stat before = {0}, after = {0};
    if (old.fd < 0 ? errno != ENOENT : fstat(old.fd, &before) != 0)
        return file_fail_errno(copy, error, "read");
    bool written = old.fd < 0 || copy_old_file(&old, before.st_size, draft, *arrays, error);
    for (size_t i = 0; written && i < count; i++)
        written = add_array(arrays[i], copy, error);
    written = written && (old.fd < 0 || file_sync(copy, error));
    stat(draft->target, &after);
    written = written &&
              (status_is_unchanged(&before, &after) ||
               file_fail(copy, error, "cannot write: another program changed it meanwhile")) &&
              draft_commit(draft, error);
    file_close(&old);
    return written;
}

bool hdf5_save(const Origin *array, GError **error)
{
    return hdf5_save_together(&array, 1, error);
}

bool hdf5_save_together(const Origin *const *arrays, size_t count, GError **error)
{
    Draft draft;
    if (!draft_open(&draft, arrays[0]->file.path, error))
        return false;
    g_autoptr(PathLock) lock = draft.direct ? NULL : path_lock(draft.target, "lock");
    bool saved = draft.direct ? file_fail(&draft.file, error, "cannot write: it is not a regular file")
                              : write_copy(arrays, count, &draft, error);
    draft_close(&draft);
    return saved;
}
