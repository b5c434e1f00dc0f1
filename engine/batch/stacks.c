#include "batch/stacks.h"

#include "batch/digest.h"
#include "io/location.h"
#include "io/read.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DRAFT_ENDING "0000000000000000.draft"

enum { COPY_BYTES = 4 << 20 };

static Array whole_form(const Sink *sink, int64_t count)
{
    return (Array){sink->type, shape_with_axis(&sink->shape, 0, count), .calibration = &sink->calibration};
}

static size_t slice_bytes(const Sink *sink)
{
    return array_bytes(&(Array){sink->type, sink->shape});
}

/* Beside the file, so that a rename can finish it. */
static char *draft_path(const Sink *sink, uint64_t token)
{
    g_autofree char *file = location_file(sink->path);
    g_autofree char *folder = g_path_get_dirname(file), *name = g_path_get_basename(file);
    const char *part = location_suffix(sink->path);
    g_autofree char *mark = *part ? g_strdup_printf(".%08x", g_str_hash(part)) : g_strdup("");
    return g_strdup_printf("%s/.%s%s.%016" PRIx64 ".draft", folder, name, mark, token);
}

static Receipt receipt_of(const Outputs *outputs, const Sink *sink, const struct stat *status)
{
    g_autoptr(Digest) key = digest_new(), layout = digest_new(), file = digest_new();
    g_autofree char *name = g_path_get_basename(sink->path);
    digest_add_text(key, sink->name);
    digest_add_text(key, name);
    Shape shape = whole_form(sink, outputs->part.hi - outputs->part.lo).shape;
    g_autofree char *text = shape_text(&shape);
    digest_add_text(layout, type_name(sink->type));
    digest_add_text(layout, text);
    digest_add_number(layout, type_size(sink->type));
    digest_add_number(layout, (uint64_t)outputs->part.lo);
    if (status)
        digest_add_status(file, status);
    return (Receipt){digest_value(key), digest_value(layout), 0,
                     outputs->token,    digest_value(file),   status ? STATE_DONE : STATE_STARTED};
}

void stacks_print_receipts(GString *lines, const Outputs *outputs, const PendingFiles *finished)
{
    FOR_EACH (const Sink, sink, outputs->stacks) {
        const PendingFile *file = finished ? finished->pdata[sink_at] : NULL;
        Receipt receipt = receipt_of(outputs, sink, file ? &file->status : NULL);
        receipt_print(lines, &receipt);
    }
}

uint64_t stacks_find(const Outputs *outputs, const Journal *journal, bool *finished)
{
    const Receipt *first = NULL;
    FOR_EACH (const Sink, sink, outputs->stacks) {
        struct stat status = {0};
        location_stat(sink->path, &status);
        Receipt now = receipt_of(outputs, sink, &status);
        const Receipt *then = journal_find(journal, now.key);
        first = first ? first : then;
        if (!then || then->graph != now.graph || then->inputs != first->inputs || then->state != first->state)
            return 0;
        g_autofree char *draft = draft_path(sink, then->inputs);
        if (then->state == STATE_DONE ? then->outputs != now.outputs
                                      : !g_file_test(draft, G_FILE_TEST_EXISTS))
            return 0;
    }
    *finished = first && first->state == STATE_DONE;
    return first ? first->inputs : 0;
}

/* Where the file system has no locks, a run whose draft is deleted fails when it comes to finish it. */
static void delete_idle_drafts(const Sink *sink)
{
    g_autofree char *sample = draft_path(sink, 0);
    g_autofree char *folder = g_path_get_dirname(sample), *name = g_path_get_basename(sample);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *other; listing && (other = g_dir_read_name(listing));) {
        size_t length = strlen(name);
        if (strlen(other) < length || strncmp(other, name, length - strlen(DRAFT_ENDING)) != 0 ||
            !g_str_has_prefix(other + length - strlen(".draft"), ".draft"))
            continue;
        /* A slice's own file goes with its draft. */
        g_autofree char *path = g_build_filename(folder, other, NULL);
        g_autofree char *draft = g_strdup_printf("%s/%.*s", folder, (int)length, other);
        File file = {draft, open(draft, O_RDWR | O_CLOEXEC)};
        if (file.fd < 0 ? errno == ENOENT : flock(file.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            unlink(path);
        file_close(&file);
    }
}

/* Opens the writer of a draft whose lock is held. Unless the draft is new, it must have the size that the
 * writer wants: otherwise it was cut short, or is laid out in another way. */
static bool open_writer(const Outputs *outputs, Sink *sink, const char *draft, bool is_new, GError **error)
{
    Array form = whole_form(sink, outputs->part.hi - outputs->part.lo);
    struct stat before, after;
    if (fstat(sink->lock.fd, &before) != 0)
        return file_fail_errno(&sink->lock, error, "write");
    if (!(sink->stack = array_writer_open(sink->path, &form, draft, error)))
        return false;
    return (stat(draft, &after) == 0 && after.st_ino == before.st_ino &&
            (is_new || after.st_size == before.st_size)) ||
           file_fail(&sink->lock, error, "something else has changed its draft, %s", draft);
}

static bool create_draft(const Outputs *outputs, Sink *sink, GError **error)
{
    g_autofree char *draft = draft_path(sink, outputs->token);
    if (!create_folder_of(draft, error))
        return false;
    /* Until it is locked, another run may take it for an idle one. */
    struct stat status = {0};
    while (status.st_nlink == 0) {
        file_close(&sink->lock);
        sink->lock.fd = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (sink->lock.fd >= 0)
            flock(sink->lock.fd, LOCK_SH);
        if (sink->lock.fd < 0 || fstat(sink->lock.fd, &status) != 0)
            return file_fail_errno(&sink->lock, error, "write");
    }
    return open_writer(outputs, sink, draft, true, error);
}

/* Once the draft has its new name, on the disk too, no receipt of an earlier run speaks of it. */
static bool take_over_draft(const Outputs *outputs, Sink *sink, uint64_t earlier)
{
    g_autofree char *old = draft_path(sink, earlier), *draft = draft_path(sink, outputs->token);
    g_autofree char *parent = g_path_get_dirname(draft);
    sink->lock.fd = open(old, O_RDWR | O_CLOEXEC);
    if (sink->lock.fd < 0 || flock(sink->lock.fd, LOCK_EX | LOCK_NB) != 0 || rename(old, draft) != 0)
        return false;
    File folder = {parent, open(parent, O_RDONLY | O_CLOEXEC)};
    fsync(folder.fd);
    file_close(&folder);
    return flock(sink->lock.fd, LOCK_SH) == 0 && open_writer(outputs, sink, draft, false, NULL);
}

static uint64_t new_token(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int() | 1;
}

bool stacks_begin(Outputs *outputs, uint64_t earlier, bool *is_resumed, GError **error)
{
    outputs->token = new_token();
    *is_resumed = earlier != 0;
    FOR_EACH (Sink, sink, outputs->stacks)
        *is_resumed = *is_resumed && take_over_draft(outputs, sink, earlier);
    if (!*is_resumed) {
        stacks_close(outputs);
        outputs->token = new_token();
    }
    FOR_EACH (Sink, sink, outputs->stacks) {
        delete_idle_drafts(sink);
        if (!*is_resumed && !create_draft(outputs, sink, error))
            return false;
    }
    return true;
}

/* A stack's header needs its length, so until a pipe ends the slices lie in a file of their own. */
static bool open_spool(Sink *sink, GError **error)
{
    g_autofree char *beside = draft_path(sink, 0);
    sink->has_spool = draft_open(&sink->spool, beside, error);
    sink->spool.file.path = sink->path;
    return sink->has_spool;
}

static bool open_stack(const Outputs *outputs, Sink *sink, GError **error)
{
    if (outputs->part.hi == ENDLESS)
        return open_spool(sink, error);
    if (!outputs->token) {
        Array form = whole_form(sink, outputs->part.hi - outputs->part.lo);
        return (sink->stack = array_writer_open(sink->path, &form, NULL, error)) != NULL;
    }
    g_autofree char *draft = draft_path(sink, outputs->token);
    if ((sink->lock.fd = open(draft, O_RDWR | O_CLOEXEC)) < 0)
        return file_fail_errno(&sink->lock, error, "open its draft");
    flock(sink->lock.fd, LOCK_SH);
    return open_writer(outputs, sink, draft, false, error);
}

bool stacks_open(Outputs *outputs, GError **error)
{
    FOR_EACH (Sink, sink, outputs->stacks)
        if (!sink->stack && !open_stack(outputs, sink, error))
            return false;
    return true;
}

void stacks_close(Outputs *outputs)
{
    FOR_EACH (Sink, sink, outputs->stacks) {
        g_clear_pointer(&sink->stack, array_writer_free);
        file_close(&sink->lock);
        if (sink->has_spool)
            draft_close(&sink->spool);
        sink->has_spool = false;
    }
}

static bool put_slices(const Sink *sink, Span slices, const void *data, GError **error)
{
    Span box[MAX_RANK] = {slices};
    for (int axis = 0; axis < sink->shape.rank; axis++)
        box[axis + 1] = (Span){0, sink->shape.dims[axis]};
    return array_writer_put(sink->stack, box, data, error);
}

bool stack_put(const Outputs *outputs, const Sink *sink, Span items, const void *slices, GError **error)
{
    size_t bytes = slice_bytes(sink);
    if (sink->has_spool)
        return file_write(&sink->spool.file, items.lo * (int64_t)bytes, slices,
                          (size_t)(items.hi - items.lo) * bytes, error);
    return put_slices(sink, (Span){items.lo - outputs->part.lo, items.hi - outputs->part.lo}, slices, error);
}

char *stack_slice_path(const Outputs *outputs, const Sink *sink, int64_t index)
{
    g_autofree char *draft = draft_path(sink, outputs->token);
    return g_strdup_printf("%s.%" PRId64 ".npy", draft, index);
}

bool stack_put_file(const Outputs *outputs, const Sink *sink, int64_t index, const char *path, GError **error)
{
    const Shape *shape = &sink->shape;
    g_autoptr(Reader) reader = reader_open(path, &(Declared){sink->type}, error);
    Shape piece = shape_leading_part(shape, COPY_BYTES / (int64_t)type_size(sink->type));
    g_autoptr(Array) data = reader ? array_new(sink->type, &piece, error) : NULL;
    Span whole[MAX_RANK] = {{index - outputs->part.lo, index - outputs->part.lo + 1}}, *box = whole + 1;
    for (int64_t done = 0; data && done < shape_count(shape); done += box_count(shape->rank, box)) {
        int64_t rest = done;
        for (int axis = shape->rank - 1; axis >= 0; rest /= shape->dims[axis--]) {
            int64_t at = rest % shape->dims[axis];
            box[axis] = (Span){at, MIN(at + piece.dims[axis], shape->dims[axis])};
        }
        if (!reader_read_box(reader, box, NULL, data->data, error) ||
            !array_writer_put(sink->stack, whole, data->data, error))
            return false;
    }
    return data != NULL;
}

bool stacks_sync(const Outputs *outputs, GError **error)
{
    FOR_EACH (const Sink, sink, outputs->stacks)
        if (sink->lock.fd >= 0 && !file_sync(&sink->lock, error))
            return false;
    return true;
}

bool stacks_replace_files(const Outputs *outputs)
{
    struct stat status;
    FOR_EACH (const Sink, sink, outputs->stacks)
        if (location_stat(sink->path, &status))
            return true;
    return false;
}

/* From the end, so that the spool can shrink as the stack grows. */
static bool empty_spool(Sink *sink, int64_t count, GError **error)
{
    Array form = whole_form(sink, count);
    if (!(sink->stack = array_writer_open(sink->path, &form, NULL, error)))
        return false;
    int64_t bytes = (int64_t)slice_bytes(sink), at_once = MAX(COPY_BYTES / MAX(bytes, 1), 1);
    const File *spool = &sink->spool.file;
    for (Span slices = {count}; slices.lo > 0;) {
        slices = (Span){MAX(slices.lo - at_once, 0), slices.lo};
        g_autofree char *data =
            file_load(spool, slices.lo * bytes, (size_t)((slices.hi - slices.lo) * bytes), error);
        if (!data || !put_slices(sink, slices, data, error))
            return false;
        if (ftruncate(spool->fd, slices.lo * bytes) != 0)
            return file_fail_errno(spool, error, "write");
    }
    return true;
}

bool stacks_finish(Outputs *outputs, int64_t count, PendingFiles *files, GError **error)
{
    FOR_EACH (Sink, sink, outputs->stacks) {
        if ((sink->has_spool && !empty_spool(sink, count, error)) || !array_writer_finish(sink->stack, error))
            return false;
        pending_add(files, g_steal_pointer(&sink->stack), sink->path, (size_t)count * slice_bytes(sink));
    }
    return true;
}
