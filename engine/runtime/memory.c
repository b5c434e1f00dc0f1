#include "runtime/memory.h"

#include "io/array.h"

/* From this size, a CPU device's storage is allocated here: huge pages make it faster, and some drivers abort
 * when their own allocation fails. */
enum { LARGE_STORAGE = 1 << 20 };
enum { PAGE = 4096, STAGGER_BYTES = 320, STAGGERS = 14 };

void memory_init(Memory *memory, const Device *device, const Plan *plan)
{
    *memory = (Memory){.device = device, .plan = plan, .cells = g_new0(Cell, plan->storages->len)};
    for (guint i = 0; i < plan->storages->len; i++)
        memory->cells[i].meaning = &memory->cells[i];
}

void memory_empty(Memory *memory, const Storage *storage)
{
    Cell *cell = &memory->cells[storage->id];
    g_clear_pointer(&cell->parts, g_hash_table_unref);
    g_clear_pointer(&cell->whole, clReleaseMemObject);
    g_clear_pointer(&cell->pages, free);
    cell->borrowed = false;
    memory->complete = false;
}

void memory_clear(Memory *memory)
{
    FOR_EACH (Storage, storage, memory->plan->storages)
        memory_empty(memory, storage);
    g_free(memory->cells);
}

static void fill_cell(Memory *memory, const Storage *storage, cl_mem object, bool borrowed)
{
    Cell *cell = &memory->cells[storage->id];
    cell->whole = object;
    cell->serial = ++memory->serials;
    cell->borrowed = borrowed;
}

void memory_borrow(Memory *memory, const Storage *storage, cl_mem object)
{
    clRetainMemObject(object);
    memory_empty(memory, storage);
    fill_cell(memory, storage, object, true);
}

static cl_mem new_buffer(const Memory *memory, size_t bytes, cl_mem_flags flags, void *host, GError **error)
{
    cl_int status;
    cl_mem object = clCreateBuffer(memory->device->context, flags, bytes, host, &status);
    return opencl_ok(status, "clCreateBuffer", error) ? object : NULL;
}

bool memory_wrap(Memory *memory, const Storage *storage, void *host, GError **error)
{
    memory_empty(memory, storage);
    cl_mem_flags access =
        storage->kind == STORAGE_INPUT && !storage->given_up ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    cl_mem object = new_buffer(memory, storage->bytes, access | CL_MEM_USE_HOST_PTR, host, error);
    fill_cell(memory, storage, object, object);
    return object;
}

static cl_channel_type channel_type(Scalar scalar, bool normalized)
{
    switch (scalar) {
    case SCALAR_CHAR: return normalized ? CL_SNORM_INT8 : CL_SIGNED_INT8;
    case SCALAR_UCHAR: return normalized ? CL_UNORM_INT8 : CL_UNSIGNED_INT8;
    case SCALAR_SHORT: return normalized ? CL_SNORM_INT16 : CL_SIGNED_INT16;
    case SCALAR_USHORT: return normalized ? CL_UNORM_INT16 : CL_UNSIGNED_INT16;
    case SCALAR_INT: return CL_SIGNED_INT32;
    case SCALAR_UINT: return CL_UNSIGNED_INT32;
    case SCALAR_HALF: return CL_HALF_FLOAT;
    default: return CL_FLOAT;
    }
}

static cl_mem new_image(const Memory *memory, const Storage *storage, GError **error)
{
    static const cl_mem_object_type kinds[] = {
        [IMAGE_1D] = CL_MEM_OBJECT_IMAGE1D,
        [IMAGE_2D] = CL_MEM_OBJECT_IMAGE2D,
        [IMAGE_3D] = CL_MEM_OBJECT_IMAGE3D,
        [IMAGE_1D_ARRAY] = CL_MEM_OBJECT_IMAGE1D_ARRAY,
        [IMAGE_2D_ARRAY] = CL_MEM_OBJECT_IMAGE2D_ARRAY,
    };
    Type pixel = storage->image.pixel;
    const size_t *dims = storage->image.dims;
    ImageKind kind = storage->image.kind;
    cl_image_format format = {pixel.lanes == 1   ? CL_R
                              : pixel.lanes == 2 ? CL_RG
                                                 : CL_RGBA,
                              channel_type(pixel.scalar, storage->image.normalized)};
    cl_image_desc shape = {
        .image_type = kinds[kind],
        .image_width = dims[0],
        .image_height = kind == IMAGE_1D_ARRAY ? 1 : dims[1],
        .image_depth = kind == IMAGE_3D ? dims[2] : 1,
        .image_array_size = kind == IMAGE_1D_ARRAY ? dims[1] : dims[2],
    };
    cl_int status;
    cl_mem image = clCreateImage(memory->device->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status);
    if (status == CL_IMAGE_FORMAT_NOT_SUPPORTED)
        fail(error, ERROR_DEVICE, "%s has no images of %s\n  every device has images of four lanes",
             memory->device->info->name, type_name(pixel));
    else
        opencl_ok(status, "clCreateImage", error);
    return image;
}

/* Arrays that all started on a huge page would compete for the same cache sets when a kernel walks them
 * together. So each starts a different number of pages and cache lines further on. */
static size_t stagger(const DeviceInfo *info, const Storage *storage)
{
    size_t lines =
        info->quirks.wraps_any_address ? (size_t)round_up(STAGGER_BYTES, (int64_t)info->target.alignment) : 0;
    return (size_t)(1 + storage->id % STAGGERS) * (PAGE + lines);
}

static cl_mem allocate(Memory *memory, const Storage *storage, GError **error)
{
    const Target *target = &memory->device->info->target;
    if (storage->kind == STORAGE_IMAGE)
        return new_image(memory, storage, error);
    if (storage->kind == STORAGE_CONST && buffer_bytes(storage->buffer) > 0)
        return new_buffer(memory, buffer_bytes(storage->buffer), CL_MEM_COPY_HOST_PTR,
                          (void *)storage->buffer->data, error);
    if (!target->cpu || !target->shares_memory || storage->bytes < LARGE_STORAGE)
        return new_buffer(memory, storage->bytes, 0, NULL, error);
    size_t lead = stagger(memory->device->info, storage);
    char *pages = memory->cells[storage->id].pages = pages_new(lead + storage->bytes, error);
    return pages ? new_buffer(memory, storage->bytes, CL_MEM_USE_HOST_PTR, pages + lead, error) : NULL;
}

bool memory_complete(Memory *memory, GError **error)
{
    if (memory->complete)
        return true;
    FOR_EACH (Storage, storage, memory->plan->storages) {
        if (storage->kind == STORAGE_CARRY || memory->cells[storage->id].whole)
            continue;
        cl_mem object = allocate(memory, storage, error);
        if (!object) {
            memory_empty(memory, storage);
            return false;
        }
        fill_cell(memory, storage, object, false);
    }
    memory->complete = true;
    return true;
}

/* Views of a carry and of the storage behind it share their sub-buffers. */
static guint hash_range(const void *key)
{
    const View *view = key;
    return (guint)(view->offset / sizeof(cl_long16) * 31 + view->bytes);
}

static gboolean same_range(const void *a, const void *b)
{
    const View *x = a, *y = b;
    return x->offset == y->offset && x->bytes == y->bytes;
}

static void release_part(void *part)
{
    clReleaseMemObject(part);
}

static cl_mem new_part(const Cell *cell, const View *view, GError **error)
{
    /* The caller's buffer may be a sub-buffer itself, and those do not nest. */
    cl_mem parent = NULL;
    size_t start = 0;
    if (cell->borrowed &&
        (!CL_CALL(error, clGetMemObjectInfo, cell->whole, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem),
                  &parent, NULL) ||
         !CL_CALL(error, clGetMemObjectInfo, cell->whole, CL_MEM_OFFSET, sizeof start, &start, NULL)))
        return NULL;
    cl_int status;
    cl_buffer_region range = {start + view->offset, view->bytes};
    cl_mem part =
        clCreateSubBuffer(parent ? parent : cell->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &range, &status);
    return opencl_ok(status, "clCreateSubBuffer", error) ? part : NULL;
}

cl_mem memory_view(Memory *memory, const View *view, GError **error)
{
    Cell *cell = memory_cell(memory, view->storage);
    if (view->whole)
        return cell->whole;
    if (!cell->parts)
        cell->parts = g_hash_table_new_full(hash_range, same_range, NULL, release_part);
    cl_mem part = g_hash_table_lookup(cell->parts, view);
    if (!part && (part = new_part(cell, view, error)))
        g_hash_table_insert(cell->parts, (void *)view, part);
    return part;
}
