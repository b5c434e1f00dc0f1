#include "tiling/store.h"

#include "io/location.h"
#include "tiling/edit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Memory passes between ranks in messages, so under MPI only small buffers stay there. */
enum {
    MOST_SHARED_BYTES = 1 << 20,
    MESSAGE_BYTES = 1 << 16,
    MOST_COPIED_BYTES = 1 << 24,
    ALWAYS_HELD_BYTES = 128
};

static const Seat *seat_of(const BufferStore *store)
{
    return &store->run->options->ranks->seat;
}

static bool spans_machines(const BufferStore *store)
{
    return seat_of(store)->host_size < seat_of(store)->size;
}

BufferStore *store_new(Run *run, const Buffer *buffer, const Endpoint *endpoint)
{
    BufferStore *store = g_new(BufferStore, 1);
    *store = (BufferStore){buffer,
                           endpoint ? endpoint->data : NULL,
                           {{NULL, -1}, 0, buffer->shape, type_size(buffer->type)},
                           endpoint ? endpoint->reader : NULL,
                           .run = run,
                           .draft.file.fd = -1};
    return store;
}

static void remove_shared(char **path)
{
    if (*path)
        unlink(*path);
    g_clear_pointer(path, g_free);
}

void store_drop_room(BufferStore *store)
{
    if (store->owns_memory) {
        store->run->room += (int64_t)buffer_bytes(store->buffer);
        g_clear_pointer(&store->memory, free);
        store->owns_memory = false;
    }
    if (store->draft.file.fd < 0)
        file_close(&store->scratch.file);
    store->scratch.file.fd = -1;
    draft_close(&store->draft);
    remove_shared(&store->shared_paths[0]);
    g_clear_pointer(&store->name, g_free);
}

void store_free(BufferStore *store)
{
    if (!store)
        return;
    store_drop_room(store);
    array_writer_free(store->writer);
    remove_shared(&store->shared_paths[1]);
    g_free(store);
}

/* The path by which the other ranks open a file of the first rank's. On one machine the file needs no name,
 * so nothing is left of it however the ranks end. */
static char *share_descriptor(const BufferStore *store, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", (int)getpid(), fd);
    return run_share_text(store->run, path);
}

/* A name beside a path for all ranks to open. If they are killed, the next run there clears it. */
static char *share_name(const BufferStore *store, const char *beside)
{
    g_autofree char *name = temporary_name_beside(beside), *folder = g_path_get_dirname(name);
    if (seat_of(store)->rank == 0)
        drafts_clear_stale(folder);
    return run_share_text(store->run, name);
}

static bool open_shared(File *file, const char *path, GError **error)
{
    file->fd = create_folder_of(path, NULL) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    return file->fd >= 0 || file_fail_errno(file, error, "write");
}

static bool open_scratch(BufferStore *store, GError **error)
{
    Run *run = store->run;
    File *file = &store->scratch.file;
    g_autofree char *inside = g_build_filename(run->options->scratch, "scratch", NULL);
    file->path = store->name =
        g_strdup_printf("the scratch file for '%s' in %s", store->buffer->name, run->options->scratch);
    bool ok = true;
    if (spans_machines(store)) {
        ok = open_shared(file, store->shared_paths[0] = share_name(store, inside), error);
        flock(file->fd, LOCK_EX | LOCK_NB);
    } else {
        g_autofree char *name = temporary_name_beside(inside);
        g_autoptr(GError) cause = NULL;
        if (seat_of(store)->rank == 0 && !draft_open(&store->draft, name, &cause))
            ok = file_fail(file, error, "%s",
                           cause->message + (g_str_has_prefix(cause->message, name) ? strlen(name) + 2 : 0));
        file->fd = store->draft.file.fd;
        if (!run_agree(run, ok, error))
            return false;
        g_autofree char *path = share_descriptor(store, file->fd);
        ok = seat_of(store)->rank == 0 || open_shared(file, path, error);
    }
    ok = ok && (ftruncate(file->fd, (off_t)buffer_bytes(store->buffer)) == 0 ||
                file_fail_errno(file, error, "write"));
    return run_agree(run, ok, error);
}

bool store_make_room(BufferStore *store, GError **error)
{
    size_t bytes = buffer_bytes(store->buffer);
    if (store->memory || store->scratch.file.fd >= 0)
        return true;
    if ((int64_t)bytes > MAX(store->run->room, ALWAYS_HELD_BYTES) ||
        (seat_of(store)->size > 1 && bytes > MOST_SHARED_BYTES))
        return open_scratch(store, error);
    if ((store->memory = calloc(MAX(bytes, 1), 1))) {
        store->owns_memory = true;
        store->run->room -= (int64_t)bytes;
    }
    return run_agree(
        store->run, store->memory || fail(error, ERROR_DEVICE, "out of memory for '%s'", store->buffer->name),
        error);
}

void store_lodge(BufferStore *store, const BufferStore *output)
{
    DenseFile draft = output->writer ? array_writer_draft(output->writer) : (DenseFile){0};
    if (draft.element_size != store->scratch.element_size || store->memory || store->scratch.file.fd >= 0 ||
        (int64_t)buffer_bytes(store->buffer) <= store->run->room || seat_of(store)->size > 1)
        return;
    store->scratch = draft;
    store->scratch.file.will_sync = false;
    store->scratch.file.fd = fcntl(draft.file.fd, F_DUPFD_CLOEXEC, 0);
}

bool store_open_writer(BufferStore *store, const char *path, const Array *form, GError **error)
{
    bool leads = seat_of(store)->rank == 0;
    if (spans_machines(store)) {
        g_autofree char *file = location_file(path);
        store->shared_paths[1] = share_name(store, file);
        if ((store->writer = array_writer_open(path, form, store->shared_paths[1], error)))
            flock(array_writer_fd(store->writer), LOCK_EX | LOCK_NB);
        return run_agree(store->run, store->writer, error);
    }
    if (!run_agree(store->run, !leads || (store->writer = array_writer_open(path, form, NULL, error)), error))
        return false;
    g_autofree char *draft = share_descriptor(store, leads ? array_writer_fd(store->writer) : -1);
    return run_agree(store->run, leads || (store->writer = array_writer_open(path, form, draft, error)),
                     error);
}

bool store_read(const BufferStore *store, const Span *box, void *into, GError **error)
{
    const Buffer *buffer = store->buffer;
    Span all[MAX_RANK];
    box_of_shape(&buffer->shape, all);
    if (store->memory)
        dense_copy_box(buffer->shape.rank, type_size(buffer->type), box, store->memory, all, into, box);
    else if (store->scratch.file.fd >= 0)
        return dense_read_box(&store->scratch, box, into, error);
    else
        return reader_read_box(store->reader, box, NULL, into, error);
    return true;
}

bool store_write(const BufferStore *store, const Span *box, const void *from, GError **error)
{
    const Buffer *buffer = store->buffer;
    Span all[MAX_RANK];
    box_of_shape(&buffer->shape, all);
    if (store->memory)
        dense_copy_box(buffer->shape.rank, type_size(buffer->type), box, from, box, store->memory, all);
    return (store->scratch.file.fd < 0 || dense_write_box(&store->scratch, box, from, error)) &&
           (!store->writer || array_writer_put(store->writer, box, from, error));
}

/* Each rank has zeros wherever it has written nothing. */
static void merge_memory(BufferStore *store)
{
    size_t bytes = buffer_bytes(store->buffer), ranks = (size_t)seat_of(store)->size;
    g_autofree unsigned char *all = g_malloc_n(ranks, MESSAGE_BYTES);
    for (size_t first = 0; first < bytes; first += MESSAGE_BYTES) {
        size_t count = MIN(bytes - first, MESSAGE_BYTES);
        unsigned char *mine = (unsigned char *)store->memory + first;
        ranks_gather(store->run->options->ranks, mine, count, all);
        for (size_t i = 0; i < ranks * count; i++)
            mine[i % count] |= all[i];
    }
}

bool store_publish(BufferStore *store, GError **error)
{
    if (store->memory && seat_of(store)->size > 1)
        merge_memory(store);
    bool synced =
        !spans_machines(store) || ((store->scratch.file.fd < 0 || file_sync(&store->scratch.file, error)) &&
                                   (!store->writer || array_writer_sync(store->writer, error)));
    return run_agree(store->run, synced, error);
}

bool store_set(BufferStore *store, const void *from, GError **error)
{
    Span all[MAX_RANK];
    box_of_shape(&store->buffer->shape, all);
    return run_agree(store->run, seat_of(store)->rank > 0 || store_write(store, all, from, error), error) &&
           store_publish(store, error);
}

/* A box of whole chunks, as long as the memory allows from the last axis back. */
static Shape copying_lengths(const BufferStore *from, const Shape *shape)
{
    Shape lengths = {shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        lengths.dims[axis] = from->reader ? reader_chunk(from->reader).dims[axis] : 1;
    int64_t most =
        (int64_t)(MIN(from->run->limits->host_bytes / 4, MOST_COPIED_BYTES) / type_size(from->buffer->type));
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        lengths.dims[axis] =
            MIN(lengths.dims[axis] * MAX(most / shape_count(&lengths), 1), shape->dims[axis]);
    return lengths;
}

static bool copy_boxes(const BufferStore *from, BufferStore *to, const Shape *shape,
                       const Converter *converter, GError **error)
{
    Run *run = from->run;
    if (shape_count(shape) == 0)
        return true;
    Shape lengths = copying_lengths(from, shape);
    int64_t count = grid_count(shape, &lengths);
    int rank = seat_of(from)->rank, copiers = converter && converter->alone ? 1 : seat_of(from)->size;
    g_autofree void *elements =
        scratch_new((size_t)shape_count(&lengths) * type_size(from->buffer->type), error);
    bool ok = elements != NULL;
    for (int64_t first = 0; first < count && !atomic_load(&run->stopped); first += copiers) {
        if (ok && rank < copiers && first + rank < count) {
            Span box[MAX_RANK];
            grid_box(shape, &lengths, first + rank, -1, box);
            int64_t start = timeline_now();
            ok = store_read(from, box, elements, error);
            int64_t middle = timeline_now();
            ok = ok && (!converter ||
                        converter->convert(elements, box_count(shape->rank, box), converter->data, error));
            ok = ok && store_write(to, box, elements, error);
            run->progress.reading += (double)(middle - start) / 1e9;
            run->progress.writing += (double)(timeline_now() - middle) / 1e9;
        }
        if (!ok)
            atomic_store(&run->stopped, true);
        run_check_in(run, true);
    }
    return run_agree(run, ok, error) && store_publish(to, error);
}

bool store_copy(const BufferStore *from, BufferStore *to, int64_t rows, GError **error)
{
    Shape shape = from->buffer->shape;
    shape.dims[0] = rows;
    return copy_boxes(from, to, &shape, NULL, error);
}

bool store_convert(const BufferStore *from, BufferStore *to, const Converter *converter, GError **error)
{
    return copy_boxes(from, to, &from->buffer->shape, converter, error);
}
