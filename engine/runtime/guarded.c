#include "runtime/guarded.h"

#include <string.h>

enum { LEAST_GUARD = 1 << 16, MOST_GUARD = 1 << 26 };

static const uint8_t poison_bytes[POISON_COUNT] = {[POISON_ONES] = 0xff, [POISON_ZEROS] = 0};

static size_t padded_bytes(const Guarded *guarded)
{
    return guarded->bytes + 2 * guarded->guard;
}

static bool place_region(Guarded *guarded, const int64_t *steps, GError **error)
{
    const Arg *arg = guarded->arg;
    const Region *region = arg_region(arg);
    guarded->type = region->buffer->type;
    if (!arg->whole || region->buffer->shape.rank == 0) {
        guarded->shape = (Shape){1, {region_count(region)}};
        guarded->box[0] = (Span){0, region_count(region)};
        return true;
    }
    guarded->shape = region->buffer->shape;
    for (int axis = 0; axis < guarded->shape.rank; axis++) {
        Span span = region->box[axis];
        Number lo = number_int(span.lo);
        if (region->moves && region->moves[axis] && !formula_eval(region->moves[axis], steps, &lo, error))
            return false;
        int64_t start = (int64_t)number_as_double(lo);
        guarded->box[axis] = (Span){start, start + span.hi - span.lo};
    }
    return true;
}

bool guarded_init(Guarded *guarded, const Device *device, cl_command_queue queue, const int64_t *steps,
                  size_t reach, GError **error)
{
    if (!place_region(guarded, steps, error))
        return false;
    size_t size = type_size(guarded->type);
    guarded->bytes = (size_t)shape_count(&guarded->shape) * size;
    size_t wanted = MAX(guarded->bytes, MIN(reach, MOST_GUARD) * size);
    guarded->guard = (size_t)round_up((int64_t)CLAMP(wanted, LEAST_GUARD, MOST_GUARD), LEAST_GUARD);

    size_t padded = padded_bytes(guarded);
    if (!(guarded->before = g_try_malloc((POISON_COUNT + 2) * padded)))
        return fail(error, ERROR_DEVICE, "there is no memory to verify '%s'\n  use smaller data",
                    guarded->arg->name);
    guarded->scratch = guarded->before + padded;
    for (size_t poison = 0; poison < POISON_COUNT; poison++)
        guarded->after[poison] = guarded->scratch + (poison + 1) * padded;

    cl_int status;
    cl_buffer_region range = {guarded->guard, MAX(guarded->bytes, 1)};
    guarded->padded = clCreateBuffer(device->context, CL_MEM_READ_WRITE, padded, NULL, &status);
    if (!opencl_ok(status, "clCreateBuffer", error))
        return false;
    guarded->inner = clCreateSubBuffer(guarded->padded, 0, CL_BUFFER_CREATE_TYPE_REGION, &range, &status);
    return opencl_ok(status, "clCreateSubBuffer", error) &&
           (!guarded->bytes || CL_CALL(error, clEnqueueReadBuffer, queue, guarded->real, CL_TRUE, 0,
                                       guarded->bytes, guarded->before, 0, NULL, NULL));
}

void guarded_clear(Guarded *guarded)
{
    g_clear_pointer(&guarded->inner, clReleaseMemObject);
    g_clear_pointer(&guarded->padded, clReleaseMemObject);
    g_free(guarded->before);
}

/* The region's rows, in order, as ranges of bytes in the array. Start with `next` at 0. */
typedef struct {
    int64_t next;
    size_t start, bytes;
} Row;

static bool next_row(const Guarded *guarded, Row *row)
{
    int last = guarded->shape.rank - 1;
    const Span *box = guarded->box;
    if (box_count(last + 1, box) == 0 || row->next == box_count(last, box))
        return false;
    int64_t rest = row->next++, start = box[last].lo, stride = 1;
    for (int axis = last - 1; axis >= 0; axis--) {
        int64_t length = box[axis].hi - box[axis].lo;
        stride *= guarded->shape.dims[axis + 1];
        start += (box[axis].lo + rest % length) * stride;
        rest /= length;
    }
    row->start = (size_t)start * type_size(guarded->type);
    row->bytes = (size_t)(box[last].hi - box[last].lo) * type_size(guarded->type);
    return true;
}

bool guarded_arm(Guarded *guarded, cl_command_queue queue, Poison poison, GError **error)
{
    uint8_t *array = guarded->scratch + guarded->guard;
    memset(guarded->scratch, poison_bytes[poison], padded_bytes(guarded));
    for (Row row = {0}; next_row(guarded, &row);) {
        if (guarded->arg->in.buffer)
            memcpy(array + row.start, guarded->before + row.start, row.bytes);
        else if (guarded->arg->clear)
            memset(array + row.start, 0, row.bytes);
    }
    return CL_CALL(error, clEnqueueWriteBuffer, queue, guarded->padded, CL_TRUE, 0, padded_bytes(guarded),
                   guarded->scratch, 0, NULL, NULL);
}

bool guarded_read(const Guarded *guarded, cl_command_queue queue, uint8_t *into, GError **error)
{
    return CL_CALL(error, clEnqueueReadBuffer, queue, guarded->padded, CL_TRUE, 0, padded_bytes(guarded),
                   into, 0, NULL, NULL);
}

bool guarded_commit(Guarded *guarded, cl_command_queue queue, const uint8_t *padded, GError **error)
{
    for (Row row = {0}; next_row(guarded, &row);)
        memcpy(guarded->before + row.start, padded + guarded->guard + row.start, row.bytes);
    return !guarded->bytes || CL_CALL(error, clEnqueueWriteBuffer, queue, guarded->real, CL_TRUE, 0,
                                      guarded->bytes, guarded->before, 0, NULL, NULL);
}

/* `offset` counts bytes from the kernel's pointer. Returns true. */
static bool found(const Guarded *guarded, int64_t offset, int64_t *element)
{
    int64_t size = (int64_t)type_size(guarded->type);
    *element = offset >= 0 ? offset / size : -ceil_div(-offset, size);
    return true;
}

static bool both_poison(const uint8_t *ones, const uint8_t *zeros, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (ones[i] != poison_bytes[POISON_ONES] || zeros[i] != poison_bytes[POISON_ZEROS])
            return false;
    return true;
}

bool guarded_find_stray_write(const Guarded *guarded, int64_t *element)
{
    Row row = {0};
    for (size_t at = 0; at < padded_bytes(guarded); at += row.bytes) {
        size_t end = next_row(guarded, &row) ? guarded->guard + row.start : padded_bytes(guarded);
        for (; at < end; at++)
            if (!both_poison(guarded->after[POISON_ONES] + at, guarded->after[POISON_ZEROS] + at, 1))
                return found(guarded, (int64_t)at - (int64_t)guarded->guard, element);
    }
    return false;
}

bool guarded_find_change(const Guarded *guarded, int64_t *element)
{
    for (Row row = {0}; next_row(guarded, &row);)
        for (size_t at = row.start; at < row.start + row.bytes; at++)
            if (guarded->before[at] != guarded->after[POISON_ZEROS][guarded->guard + at])
                return found(guarded, (int64_t)at, element);
    return false;
}

typedef bool PartTest(const uint8_t *a, const uint8_t *b, size_t size);

/* Tests each scalar of the region, leaving out the padding of vectors and structs. */
static bool find_part(const Guarded *guarded, const uint8_t *a, const uint8_t *b, PartTest *test,
                      int64_t *element)
{
    size_t size = type_size(guarded->type);
    int parts = type_part_count(guarded->type);
    for (Row row = {0}; next_row(guarded, &row);) {
        for (size_t at = row.start; at < row.start + row.bytes; at += size) {
            for (int i = 0; i < parts; i++) {
                Part part = type_part(guarded->type, i);
                size_t place = guarded->guard + at + part.offset;
                if (test(a + place, b + place, scalar_size(part.scalar)))
                    return found(guarded, (int64_t)at, element);
            }
        }
    }
    return false;
}

static bool differ(const uint8_t *a, const uint8_t *b, size_t size)
{
    return memcmp(a, b, size) != 0;
}

bool guarded_find_unwritten(const Guarded *guarded, int64_t *element)
{
    return find_part(guarded, guarded->after[POISON_ONES], guarded->after[POISON_ZEROS], both_poison,
                     element);
}

bool guarded_find_difference(const Guarded *guarded, const uint8_t *a, const uint8_t *b, int64_t *element)
{
    return find_part(guarded, a, b, differ, element);
}
