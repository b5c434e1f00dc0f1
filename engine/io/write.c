#include "io/write.h"

#include "io/format.h"
#include "io/rearrange.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* An array as files hold it: a vector's lanes are a last axis, with no padding. */
static Array as_stored(Type type, const Shape *shape)
{
    if (type.kind != TYPE_NUMBER || type.lanes == 1)
        return (Array){type, *shape};
    return (Array){type_of(type.scalar), shape_with_axis(shape, shape->rank, type.lanes)};
}

/* Sets *stored to the elements as files hold them, and *copy to what the caller must free. */
static bool pack(Type type, void *data, size_t count, void **stored, void **copy, GError **error)
{
    *stored = data;
    if (type.kind != TYPE_NUMBER || type.lanes != 3)
        return true;
    size_t size = 3 * scalar_size(type.scalar);
    *stored = *copy = pages_new(count * size, error);
    if (*copy)
        rearrange_strided(data, type_size(type), *copy, size, size, count);
    return *copy != NULL;
}

static const Format *checked_format(const char *path, Type type, const Shape *shape, GError **error)
{
    const Format *format = format_of(path, error);
    if (!format)
        return NULL;
    g_autofree char *reason = NULL;
    if (type.kind == TYPE_NUMBER && type.lanes > 1 && shape->rank == MAX_RANK) {
        reason = g_strdup_printf("with the lanes of %s, the array has more than %d axes", type_name(type),
                                 MAX_RANK);
    } else if (format->refuse) {
        Array stored = as_stored(type, shape);
        reason = format->refuse(stored.type, &stored.shape);
    }
    if (reason)
        fail(error, ERROR_USAGE, "%s: %s", path, reason);
    return reason ? NULL : format;
}

bool array_check_format(const char *path, Type type, const Shape *shape, GError **error)
{
    return checked_format(path, type, shape, error) != NULL;
}

static int64_t data_start(const Format *format, const Array *stored)
{
    return format->data_start ? format->data_start(stored->type, &stored->shape) : 0;
}

static bool surround(const Format *format, const File *file, const Array *stored, GError **error)
{
    return !format->surround || format->surround(file, stored->type, &stored->shape, error);
}

static bool write_stored(const Format *format, const Array *stored, const char *path, GError **error)
{
    Draft draft;
    if (!draft_open(&draft, path, error))
        return false;
    const File *file = &draft.file;
    bool written = format->encode ? format->encode(file, stored, error)
                                  : file_write(file, data_start(format, stored), stored->data,
                                               array_bytes(stored), error) &&
                                        surround(format, file, stored, error);
    written = written && draft_commit(&draft, error);
    draft_close(&draft);
    return written;
}

bool array_write(const Array *array, const char *path, GError **error)
{
    const Format *format = checked_format(path, array->type, &array->shape, error);
    if (!format)
        return false;
    Array stored = as_stored(array->type, &array->shape);
    g_autofree void *copy = NULL;
    return pack(array->type, array->data, (size_t)shape_count(&array->shape), &stored.data, &copy, error) &&
           write_stored(format, &stored, path, error);
}

/* The draft holds the plain data where the finished file will have it, so most formats need no second pass.
 */
struct Stack {
    const Format *format;
    char *path, *draft;
    File file; /* the draft, under the name that the user knows */
    Type type;
    size_t slice_elements, slice_bytes;
    Array stored;
    int64_t start;
};

Stack *stack_open(const char *path, const char *draft, Type type, const Shape *shape, GError **error)
{
    const Format *format = checked_format(path, type, shape, error);
    if (!format || !create_folder_of(draft, error))
        return NULL;
    g_autoptr(Stack) stack = g_new(Stack, 1);
    *stack = (Stack){format, g_strdup(path), g_strdup(draft), .type = type, .stored = as_stored(type, shape)};
    stack->slice_elements = (size_t)(shape_count(shape) / MAX(shape->dims[0], 1));
    stack->slice_bytes = array_bytes(&stack->stored) / (size_t)MAX(shape->dims[0], 1);
    stack->start = data_start(format, &stack->stored);
    stack->file = (File){stack->path, open(draft, O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    if (stack->file.fd < 0 ||
        ftruncate(stack->file.fd, stack->start + (int64_t)array_bytes(&stack->stored)) != 0) {
        file_fail_errno(&stack->file, error, "write");
        return NULL;
    }
    return g_steal_pointer(&stack);
}

bool stack_write(Stack *stack, Span span, const void *slices, GError **error)
{
    size_t count = (size_t)(span.hi - span.lo);
    void *stored = NULL;
    g_autofree void *copy = NULL;
    return pack(stack->type, (void *)slices, count * stack->slice_elements, &stored, &copy, error) &&
           file_write(&stack->file, stack->start + span.lo * (int64_t)stack->slice_bytes, stored,
                      count * stack->slice_bytes, error);
}

bool stack_sync(Stack *stack, GError **error)
{
    return fdatasync(stack->file.fd) == 0 || file_fail_errno(&stack->file, error, "write");
}

/* The slow way, for a format that encodes, and for a path that is a link or a device. */
static bool copy_draft(const Stack *stack, GError **error)
{
    Array stored = stack->stored;
    size_t size = MAX((size_t)stack->start + array_bytes(&stored), 1);
    char *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, stack->file.fd, 0);
    if (mapped == MAP_FAILED)
        return file_fail_errno(&stack->file, error, "write");
    stored.data = mapped + stack->start;
    bool written = write_stored(stack->format, &stored, stack->path, error);
    munmap(mapped, size);
    if (written)
        unlink(stack->draft);
    return written;
}

bool stack_commit(Stack *stack, GError **error)
{
    struct stat old;
    bool exists = lstat(stack->path, &old) == 0;
    if (stack->format->encode || (exists && !S_ISREG(old.st_mode)))
        return copy_draft(stack, error);
    if (exists)
        fchmod(stack->file.fd, old.st_mode & 0777);
    return surround(stack->format, &stack->file, &stack->stored, error) &&
           (rename(stack->draft, stack->path) == 0 || file_fail_errno(&stack->file, error, "write"));
}

void stack_free(Stack *stack)
{
    if (!stack)
        return;
    file_close(&stack->file);
    g_free(stack->path);
    g_free(stack->draft);
    g_free(stack);
}
