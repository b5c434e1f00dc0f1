#include "io/series.h"

#include "io/file.h"
#include "io/location.h"
#include "io/parallel.h"
#include "io/unsynced.h"
#include "io/write.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define PLACEHOLDER "{index"

struct Series {
    char *name;
    int64_t count;
    Array slice; /* the first */
    Calibration calibration;
    char *draft;
    File folder;
    bool owns_draft;
};

/* The placeholder in the file's own name, or NULL. Sets where it ends, and its width in digits. */
static const char *find_placeholder(const char *name, const char **end, int *width)
{
    enum { WIDEST_NUMBER = 20 };
    const char *start = strstr(name, PLACEHOLDER);
    if (!start)
        return NULL;
    char *after = (char *)start + strlen(PLACEHOLDER);
    guint64 digits = *after == ':' && g_ascii_isdigit(after[1]) ? g_ascii_strtoull(after + 1, &after, 10) : 0;
    after += digits && *after == 'd';
    *width = (int)MIN(digits, WIDEST_NUMBER);
    *end = after + 1;
    const char *suffix = location_suffix(name);
    return *after == '}' && after < suffix && !memchr(after, '/', (size_t)(suffix - after)) ? start : NULL;
}

bool path_is_series(const char *name)
{
    return find_placeholder(name, &(const char *){NULL}, &(int){0}) != NULL;
}

char *series_name(const char *name, int64_t index)
{
    const char *end = NULL;
    int width = 0;
    const char *start = find_placeholder(name, &end, &width);
    if (!start)
        return g_strdup(name);
    g_autofree char *filled =
        g_strdup_printf("%.*s%0*" PRId64 "%s", (int)(start - name), name, width, index, end);
    return series_name(filled, index);
}

Series *series_new(const char *name, const Array *array, GError **error)
{
    if (array->shape.rank == 0) {
        fail(error, ERROR_USAGE, "%s: a single value has no first axis for {index} to count\nleave it out",
             name);
        return NULL;
    }
    Series *series = g_new(Series, 1);
    *series = (Series){g_strdup(name), .count = array->shape.dims[0], .folder.fd = -1};
    if (array->calibration)
        series->calibration = calibration_without_axis(array->calibration, 0);
    calibration_keep(&series->calibration);
    series->slice = (Array){array->type, shape_without_axis(&array->shape, 0), array->data,
                            .calibration = &series->calibration};
    g_autofree char *first = series_name(name, 0);
    if (!array_check_writable(&series->slice, first, error))
        g_clear_pointer(&series, series_free);
    return series;
}

void series_free(Series *series)
{
    if (!series)
        return;
    if (series->owns_draft)
        remove_tree(series->draft);
    file_close(&series->folder);
    g_free(series->name);
    calibration_release(&series->calibration);
    g_free(series->draft);
    g_free(series);
}

int series_open_draft(Series *series, const char *draft, GError **error)
{
    g_autofree char *file = location_file(series->name);
    if (!create_folder_of(file, error))
        return -1;
    series->folder.path = series->name;
    series->draft = draft ? g_strdup(draft) : draft_folder_open(file, &series->folder);
    if (draft && g_mkdir_with_parents(draft, 0777) == 0)
        series->folder.fd = open(draft, O_RDONLY | O_CLOEXEC);
    if (series->folder.fd < 0)
        file_fail_errno(&series->folder, error, "write");
    series->owns_draft = !draft && series->folder.fd >= 0;
    return series->folder.fd;
}

/* There may be more slices than a process can have open files, so each is open only while it is used. */
static ArrayWriter *open_slice(const Series *series, int64_t index, GError **error)
{
    g_autofree char *name = series_name(series->name, index);
    g_autofree char *draft = g_strdup_printf("%s/%" PRId64, series->draft, index);
    return array_writer_open(name, &series->slice, draft, error);
}

typedef struct {
    const Series *series;
    const Span *box;
    const char *data;
    size_t slice_bytes;
} Putting;

static bool put_slice(void *data, int64_t piece, GError **error)
{
    const Putting *putting = data;
    g_autoptr(ArrayWriter) writer = open_slice(putting->series, putting->box->lo + piece, error);
    return writer && array_writer_put(writer, putting->box + 1,
                                      putting->data + (size_t)piece * putting->slice_bytes, error);
}

bool series_put(const Series *series, const Span *box, const void *data, GError **error)
{
    Putting putting = {series, box, data,
                       (size_t)box_count(series->slice.shape.rank, box + 1) * type_size(series->slice.type)};
    return parallel_for(box->hi - box->lo, (size_t)(box->hi - box->lo) * putting.slice_bytes, put_slice,
                        &putting, error);
}

/* Slices that are placed after one wait for the disk. Each holds a descriptor or two meanwhile. */
enum { GROUP = 128 };

typedef struct {
    const Series *series;
    int64_t first;
    ArrayWriter *writers[GROUP];
} Group;

static bool finish_slice(void *data, int64_t piece, GError **error)
{
    Group *group = data;
    const Series *series = group->series;
    int64_t index = group->first + piece;
    if (series->draft)
        return (group->writers[piece] = open_slice(series, index, error)) &&
               array_writer_finish(group->writers[piece], error);
    g_autofree char *name = series_name(series->name, index);
    Array slice = series->slice;
    slice.data = (char *)slice.data + (size_t)index * array_bytes(&slice);
    return (group->writers[piece] = array_draft(&slice, name, error)) != NULL;
}

static bool sync_replacements(const Group *group, int64_t count, GError **error)
{
    g_autoptr(Unsynced) unsynced = unsynced_new();
    for (int64_t i = 0; i < count; i++) {
        g_autofree char *name = series_name(group->series->name, group->first + i);
        int fd = array_writer_fd(group->writers[i]);
        struct stat old;
        if (fd >= 0 && location_stat(name, &old))
            unsynced_add(unsynced, name, fd, &old, array_bytes(&group->series->slice));
    }
    return unsynced_sync(unsynced, error);
}

static bool place_slice(void *data, int64_t piece, GError **error)
{
    g_autoptr(ArrayWriter) writer = g_steal_pointer(&((Group *)data)->writers[piece]);
    return array_writer_commit(writer, error);
}

bool series_commit(Series *series, GError **error)
{
    enum { COST_OF_A_FILE = 64 << 10 };
    bool done = true;
    int64_t most = CLAMP(sysconf(_SC_OPEN_MAX) / 8, 1, GROUP);
    for (Group group = {series}; done && group.first < series->count; group.first += most) {
        int64_t count = MIN(most, series->count - group.first);
        size_t work = (size_t)count * (array_bytes(&series->slice) + COST_OF_A_FILE);
        done = parallel_for(count, work, finish_slice, &group, error) &&
               sync_replacements(&group, count, error) &&
               parallel_for(count, work, place_slice, &group, error);
        for (int64_t i = 0; i < count; i++)
            g_clear_pointer(&group.writers[i], array_writer_free);
    }
    series->owns_draft |= done && series->draft;
    return done;
}
