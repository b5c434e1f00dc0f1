#include "io/write.h"

#include "io/dense.h"
#include "io/format.h"
#include "io/rearrange.h"
#include "io/series.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The plain draft holds the data where the finished file will have it, so that a format which stores the
 * bytes as they are needs no second pass. */
struct ArrayWriter {
    const Format *format;
    Location location;
    Type type;
    Shape shape;
    Origin stored; /* the array as files hold it, in memory or in the plain draft */
    void *packed;  /* a copy that `stored` has in memory, or NULL */
    char *named;   /* the path of the plain draft, if it has one */
    Draft plain;   /* only its file, if it is named */
    Draft encoded; /* open if the plain draft is not to become the file */
    bool is_finished, is_waiting;
    Series *series; /* if not NULL, it does all the work, and `plain` has only its folder's descriptor */
};

static char *refusal(const ArrayWriter *writer)
{
    const Format *format = writer->format;
    if (writer->location.slice || writer->location.query)
        return g_strdup("an output is written whole, so its name cannot have a slice or an @");
    if (writer->location.part && !format->default_part && !format->writes_parts)
        return g_strdup_printf("an output is a whole %s file, so its name cannot go on after a colon",
                               format->name);
    return format->refuse ? format->refuse(&writer->stored) : NULL;
}

/* A writer with no draft yet, if the format can hold the array. */
static ArrayWriter *writer_new(const Array *array, const char *path, GError **error)
{
    const Format *format = format_of(path, error);
    if (!format || !format_check_built(format, path, error))
        return NULL;
    g_autoptr(ArrayWriter) writer = g_new(ArrayWriter, 1);
    *writer = (ArrayWriter){format,       location_parse(path), array->type,
                            array->shape, .plain.file.fd = -1,  .encoded.file.fd = -1};
    if (path_is_series(path))
        return (writer->series = series_new(path, array, error)) ? g_steal_pointer(&writer) : NULL;
    Origin *stored = &writer->stored;
    *stored = (Origin){.format = &raw_format,
                       .file = {writer->location.file, -1},
                       .part = writer->location.part,
                       .type = array->type,
                       .shape = array->shape};
    /* A vector's lanes are a last axis, with no padding. */
    if (array->type.kind == TYPE_NUMBER && array->type.lanes > 1) {
        if (array->shape.rank == MAX_RANK) {
            fail(error, ERROR_USAGE, "%s: with the lanes of %s, the array has more than %d axes", path,
                 type_name(array->type), MAX_RANK);
            return NULL;
        }
        stored->type.lanes = 1;
        stored->shape = shape_with_axis(&array->shape, array->shape.rank, array->type.lanes);
    }
    const Calibration *calibration = array->calibration;
    if (calibration && (calibration->rank == 0 || calibration->rank == stored->shape.rank)) {
        stored->calibration = *calibration;
        calibration_keep(&stored->calibration);
    }
    g_autofree char *reason = refusal(writer);
    if (reason) {
        fail(error, ERROR_USAGE, "%s: %s", path, reason);
        return NULL;
    }
    if (format->load_writer && !format->load_writer(&stored->file, error))
        return NULL;
    stored->start = format->data_start ? format->data_start(stored) : 0;
    return g_steal_pointer(&writer);
}

bool array_check_writable(const Array *array, const char *path, GError **error)
{
    g_autoptr(ArrayWriter) writer = writer_new(array, path, error);
    return writer != NULL;
}

bool array_check_format(const char *path, Type type, const Shape *shape, GError **error)
{
    return array_check_writable(&(Array){type, *shape}, path, error);
}

static bool is_plain(const Format *format)
{
    return !format->encode && !format->save;
}

static bool is_special(const char *path, struct stat *status)
{
    *status = (struct stat){0};
    return lstat(path, status) == 0 && !S_ISREG(status->st_mode);
}

static bool open_plain(ArrayWriter *writer, const char *draft, GError **error)
{
    const char *path = writer->location.file;
    if (draft) {
        writer->named = g_strdup(draft);
        if (!create_folder_of(draft, error))
            return false;
        writer->plain.file = (File){path, open(draft, O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                                    is_plain(writer->format) && access(path, F_OK) == 0};
        return writer->plain.file.fd >= 0 || file_fail_errno(&writer->plain.file, error, "write");
    }
    if (is_plain(writer->format))
        return draft_open(&writer->plain, path, error);
    g_autofree char *folder = g_canonicalize_filename(path, NULL), *beside = temporary_name_beside(folder);
    bool opened = draft_open(&writer->plain, beside, error);
    writer->plain.file.path = path;
    return opened;
}

ArrayWriter *array_writer_open(const char *path, const Array *form, const char *draft, GError **error)
{
    g_autoptr(ArrayWriter) writer = writer_new(form, path, error);
    if (writer && writer->series) {
        int folder = series_open_draft(writer->series, draft, error);
        writer->plain.file =
            (File){writer->location.file, folder < 0 ? -1 : fcntl(folder, F_DUPFD_CLOEXEC, 0)};
        return folder < 0 ? NULL : g_steal_pointer(&writer);
    }
    if (!writer || !open_plain(writer, draft, error))
        return NULL;
    Origin *stored = &writer->stored;
    stored->file = writer->plain.file;
    if (!writer->plain.direct &&
        ftruncate(stored->file.fd, stored->start + (int64_t)origin_bytes(stored)) != 0) {
        file_fail_errno(&stored->file, error, "write");
        return NULL;
    }
    return g_steal_pointer(&writer);
}

/* The elements as files hold them, or NULL. Sets *copy to what the caller must free. */
static const void *packed(Type type, const void *data, size_t count, void **copy, GError **error)
{
    if (type.kind != TYPE_NUMBER || type.lanes != 3)
        return data;
    size_t size = 3 * scalar_size(type.scalar);
    if ((*copy = scratch_new(count * size, error)))
        rearrange_strided(data, type_size(type), *copy, size, size, count);
    return *copy;
}

DenseFile array_writer_draft(const ArrayWriter *writer)
{
    const Origin *stored = &writer->stored;
    size_t count = (size_t)shape_count(&writer->shape);
    return writer->series || count == 0
               ? (DenseFile){{NULL, -1}}
               : (DenseFile){stored->file, stored->start, writer->shape, origin_bytes(stored) / count};
}

bool array_writer_put(ArrayWriter *writer, const Span *box, const void *data, GError **error)
{
    int64_t count = box_count(writer->shape.rank, box);
    if (count == 0)
        return true;
    if (writer->series)
        return series_put(writer->series, box, data, error);
    DenseFile draft = array_writer_draft(writer);
    g_autofree void *copy = NULL;
    const void *from = packed(writer->type, data, (size_t)count, &copy, error);
    return from && dense_write_box(&draft, box, from, error);
}

bool array_writer_sync(ArrayWriter *writer, GError **error)
{
    const File *file = &writer->plain.file;
    return writer->series ? syncfs(file->fd) == 0 || file_fail_errno(file, error, "write")
                          : file_sync(file, error);
}

bool array_writer_finish(ArrayWriter *writer, GError **error)
{
    const Format *format = writer->format;
    const Origin *stored = &writer->stored;
    writer->is_finished = true;
    if (writer->series)
        return series_commit(writer->series, error);
    if (format->save)
        return format->save(stored, error);
    /* A named draft cannot be renamed over a link or a device. */
    struct stat old;
    const File *file = &writer->plain.file;
    if (format->encode || stored->decoded || (writer->named && is_special(file->path, &old))) {
        file = &writer->encoded.file;
        if (!draft_open(&writer->encoded, stored->file.path, error) ||
            !(format->encode ? format->encode(file, stored, error)
                             : array_copy(stored, file, stored->start, NULL, error)))
            return false;
    } else if (writer->named && old.st_mode) {
        writer->plain.replaces = true;
        fchmod(file->fd, old.st_mode & 0777);
    }
    return !format->surround || format->surround(file, stored, error);
}

/* The writers that wait and are not placed yet. Placing takes long, and others may join meanwhile. */
static GQueue waiting = G_QUEUE_INIT;
static GMutex listing, placing;

bool array_writer_is_waiting(const ArrayWriter *writer)
{
    return writer->is_waiting;
}

static bool stop_waiting(const ArrayWriter *writer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listing);
    return g_queue_remove(&waiting, writer);
}

static bool place_waiting(ArrayWriter *writer, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&placing);
    g_autoptr(GPtrArray) writers = g_ptr_array_new(), arrays = g_ptr_array_new();
    g_mutex_lock(&listing);
    for (const GList *link = waiting.head; link; link = link->next) {
        ArrayWriter *other = link->data;
        if (g_str_equal(other->location.file, writer->location.file)) {
            g_ptr_array_add(writers, other);
            g_ptr_array_add(arrays, &other->stored);
        }
    }
    g_mutex_unlock(&listing);
    if (!stop_waiting(writer))
        return true;
    /* One that cannot be written must not fail the others. */
    if (!writer->format->save_together((const Origin *const *)arrays->pdata, arrays->len, NULL))
        return writer->format->save(&writer->stored, error);
    FOR_EACH (const ArrayWriter, other, writers)
        stop_waiting(other);
    return true;
}

static bool is_placed_when_finished(const ArrayWriter *writer)
{
    return writer->series || writer->format->save;
}

int array_writer_fd(const ArrayWriter *writer)
{
    return is_placed_when_finished(writer) && writer->is_finished ? -1
           : writer->encoded.target                               ? writer->encoded.file.fd
                                                                  : writer->plain.file.fd;
}

static Draft *draft_to_place(ArrayWriter *writer)
{
    return is_placed_when_finished(writer) ? NULL
           : writer->encoded.target        ? &writer->encoded
                                           : &writer->plain;
}

static bool finish_safely(ArrayWriter *writer, GError **error)
{
    if (!array_writer_finish(writer, error))
        return false;
    Draft *draft = draft_to_place(writer);
    /* The reader of a pipe may wait for its end before it turns to the next. */
    if (draft && draft->direct)
        file_close(&draft->file);
    return !draft || !draft->replaces || file_sync(&draft->file, error);
}

bool array_writer_commit(ArrayWriter *writer, GError **error)
{
    if (writer->is_waiting)
        return place_waiting(writer, error);
    if (!writer->is_finished && !finish_safely(writer, error))
        return false;
    Draft *draft = draft_to_place(writer);
    if (draft == &writer->plain && writer->named)
        return rename(writer->named, draft->file.path) == 0 || file_fail_errno(&draft->file, error, "write");
    if (draft && !draft_commit(draft, error))
        return false;
    if (writer->named)
        unlink(writer->named);
    return true;
}

/* Also places the later writers' arrays for the same file, if that saves copying it again. */
static bool finish_with_others(ArrayWriter *const *writers, size_t count, GError **error)
{
    ArrayWriter *first = writers[0];
    if (first->series || !first->format->save_together)
        return array_writer_finish(first, error);
    g_autoptr(GPtrArray) arrays = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (!writers[i]->series && g_str_equal(writers[i]->location.file, first->location.file)) {
            writers[i]->is_finished = true;
            g_ptr_array_add(arrays, &writers[i]->stored);
        }
    return first->format->save_together((const Origin *const *)arrays->pdata, arrays->len, error);
}

static bool commit_group(ArrayWriter *const *writers, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!is_placed_when_finished(writers[i]) && !finish_safely(writers[i], error))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!writers[i]->is_finished && !finish_with_others(writers + i, count - i, error))
            return false;
    for (size_t i = 0; i < count; i++) {
        if (!array_writer_commit(writers[i], error))
            return false;
        draft_close(&writers[i]->encoded);
    }
    return true;
}

bool array_writers_commit(const GPtrArray *writers, GError **error)
{
    /* Each draft holds a descriptor until it is placed. */
    size_t most = (size_t)MAX(sysconf(_SC_OPEN_MAX) / 4, 1);
    for (size_t first = 0; first < writers->len; first += most)
        if (!commit_group((ArrayWriter *const *)writers->pdata + first, MIN(most, writers->len - first),
                          error))
            return false;
    return true;
}

ArrayWriter *array_writer_holding(const Array *array, const char *path, GError **error)
{
    static char nothing;
    g_autoptr(ArrayWriter) writer = writer_new(array, path, error);
    if (writer && writer->series)
        return g_steal_pointer(&writer);
    if (writer)
        writer->stored.decoded = (void *)packed(array->type, array->data ? array->data : &nothing,
                                                (size_t)shape_count(&array->shape), &writer->packed, error);
    return writer && writer->stored.decoded ? g_steal_pointer(&writer) : NULL;
}

static bool is_worth_waiting(const Array *array, const char *path)
{
    enum { TIMES_LARGER = 4 };
    const Format *format = format_of(path, NULL);
    struct stat old;
    return format && format->save_together && !path_is_series(path) && location_stat(path, &old) &&
           (size_t)old.st_size > TIMES_LARGER * array_bytes(array);
}

static ArrayWriter *start_waiting(const Array *array, const char *path, GError **error)
{
    g_autoptr(ArrayWriter) writer = array_writer_open(path, array, NULL, error);
    Span all[MAX_RANK];
    for (int axis = 0; axis < array->shape.rank; axis++)
        all[axis] = (Span){0, array->shape.dims[axis]};
    if (!writer || !array_writer_put(writer, all, array->data, error))
        return NULL;
    writer->is_finished = writer->is_waiting = true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listing);
    g_queue_push_tail(&waiting, writer);
    return g_steal_pointer(&writer);
}

ArrayWriter *array_draft(const Array *array, const char *path, GError **error)
{
    if (is_worth_waiting(array, path))
        return start_waiting(array, path, error);
    g_autoptr(ArrayWriter) writer = array_writer_holding(array, path, error);
    if (!writer || !array_writer_finish(writer, error))
        return NULL;
    g_clear_pointer(&writer->packed, g_free);
    return g_steal_pointer(&writer);
}

bool array_write(const Array *array, const char *path, GError **error)
{
    g_autoptr(ArrayWriter) writer = array_writer_holding(array, path, error);
    return writer && array_writer_commit(writer, error);
}

void array_writer_free(ArrayWriter *writer)
{
    if (!writer)
        return;
    if (writer->is_waiting) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&placing);
        stop_waiting(writer);
    }
    series_free(writer->series);
    draft_close(&writer->plain);
    draft_close(&writer->encoded);
    location_clear(&writer->location);
    calibration_release(&writer->stored.calibration);
    g_free(writer->packed);
    g_free(writer->named);
    g_free(writer);
}
