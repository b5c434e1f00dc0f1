#include "io/origin.h"

#include "io/format.h"
#include "io/rearrange.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A gap below NEAR costs less to read than to skip. What is read with its gaps stays within the cache. */
enum { NEAR = 8 << 10, WINDOW = 256 << 10 };

static bool check_size(const Origin *origin, GError **error)
{
    size_t bytes = 0;
    if (!shape_bytes(&origin->shape, type_size(origin->type), &bytes))
        return file_fail(&origin->file, error, "the file claims an array of more than 2^62 bytes");
    return !origin->is_chunked || bytes == 0 ||
           (shape_bytes(&origin->chunk, type_size(origin->type), &bytes) && bytes > 0) ||
           file_fail(&origin->file, error, "the file claims chunks of an impossible size");
}

/* The lengths of a sliced array say little about the file's, but that of its last axis may be its colour. */
static Declared before_slicing(Declared declared, const char *slice)
{
    for (int i = slice && declared.has_shape ? slice_dropped_axes(slice) : 0; i > 0; i--)
        if (declared.shape.rank < MAX_RANK)
            declared.shape = shape_with_axis(&declared.shape, 0, ANY_LENGTH);
    return declared;
}

static bool open_file(Origin *origin, const char *path, GError **error)
{
    const Format *format = origin->format;
    origin->file = (File){path, -1};
    return format->is_folder || format == &number_format || format == &query_format ||
           (file_open(&origin->file, path, &origin->file_size, error) &&
            (origin->file_size > 0 || format->may_be_empty ||
             file_fail(&origin->file, error, "the file is empty")));
}

Origin *origin_open(const char *name, const Declared *declared, GError **error)
{
    Location location = location_parse(name);
    if (location.query) {
        g_free(location.part);
        g_clear_pointer(&location.slice, g_free);
        location.part = g_strndup(name, strlen(name) - strlen(location.query) - 1);
        return origin_open_as(&query_format, location, declared, error);
    }
    return origin_open_as(format_of(location.file, error), location, declared, error);
}

Origin *origin_open_as(const Format *format, Location location, const Declared *declared, GError **error)
{
    Arena *arena = arena_new();
    Origin *origin = ARENA_NEW(arena, Origin, 1);
    *origin = (Origin){
        .arena = arena,
        .format = format,
        .file = {arena_adopt(arena, location.file, g_free), -1},
        .part = arena_adopt(arena, location.part, g_free),
        .slice = arena_adopt(arena, location.slice, g_free),
        .query = location.query,
        .declared = before_slicing(*declared, location.slice),
    };
    if (format && format_check_built(format, location.file, error) &&
        open_file(origin, location.file, error) && format->open(origin, error) && check_size(origin, error))
        return origin;
    origin_free(origin);
    return NULL;
}

void origin_free(Origin *origin)
{
    if (!origin)
        return;
    File file = origin->file;
    free(origin->decoded);
    arena_free(origin->arena);
    file_close(&file);
}

size_t origin_bytes(const Origin *origin)
{
    return (size_t)shape_count(&origin->shape) * type_size(origin->type);
}

/* What of a transfer, from one axis on, lies in a single run of the stored bytes. */
typedef struct {
    int64_t bytes; /* from its first element to the end of its last */
    bool is_near;  /* no gap in it is worth skipping */
    bool is_dense; /* it has no gaps, and has the same form in memory */
} Reach;

static Reach reach_from(const Transfer *transfer, const int64_t *strides, size_t size, int from)
{
    Reach reach = {(int64_t)size, true, true};
    for (int axis = transfer->rank - 1; axis >= from; axis--) {
        Indices indices = transfer->axes[axis];
        if (indices.count == 1)
            continue;
        int64_t stride = strides[axis] * indices.step;
        reach.is_near &= stride - reach.bytes < NEAR;
        reach.is_dense &= stride == reach.bytes && transfer->strides[axis] == stride;
        reach.bytes += (indices.count - 1) * stride;
    }
    return reach;
}

/* Every axis before `axis` has one index. */
static bool read_runs(const Origin *origin, Transfer transfer, const int64_t *strides, int axis,
                      char **window, GError **error)
{
    size_t size = type_size(origin->type);
    Reach reach = reach_from(&transfer, strides, size, axis);
    if (reach.is_dense || (reach.is_near && reach.bytes <= WINDOW)) {
        int64_t corner[MAX_RANK], offset = 0;
        for (int i = 0; i < transfer.rank; i++)
            offset += (corner[i] = transfer.axes[i].start) * strides[i];
        if (!reach.is_dense && !*window)
            *window = g_malloc(WINDOW);
        if (!origin->format->read(origin, (size_t)offset, (size_t)reach.bytes,
                                  reach.is_dense ? transfer.data : *window, error))
            return false;
        if (!reach.is_dense)
            transfer_fill(&transfer, *window, corner, strides, size);
        return true;
    }
    Indices all = transfer.axes[axis];
    int64_t together = reach.is_near ? MAX(WINDOW / (strides[axis] * all.step), 1) : 1;
    char *data = transfer.data;
    for (int64_t i = 0; i < all.count; i += together) {
        transfer.axes[axis] = (Indices){all.start + i * all.step, MIN(together, all.count - i), all.step};
        transfer.data = data + i * transfer.strides[axis];
        if (!read_runs(origin, transfer, strides, axis + (together == 1), window, error))
            return false;
    }
    return true;
}

/* One chunk, and what a transfer takes from it. */
typedef struct {
    const Origin *origin;
    Span box[MAX_RANK];
    int64_t corner[MAX_RANK], strides[MAX_RANK];
    Transfer part;
} ChunkRead;

static bool decode_chunk(void *context, void *into, GError **error)
{
    const ChunkRead *read = context;
    return read->origin->format->decode(read->origin, read->box, into, error);
}

static void use_chunk(void *context, const void *decoded)
{
    const ChunkRead *read = context;
    transfer_fill(&read->part, decoded, read->corner, read->strides, type_size(read->origin->type));
}

static bool read_chunk(ChunkRead *read, GError **error)
{
    const Origin *origin = read->origin;
    size_t size = type_size(origin->type);
    int64_t elements = transfer_count(&read->part), room = shape_count(&origin->chunk);
    ChunkUse use = {{origin->cache_file}, (size_t)room * size, 0, decode_chunk, use_chunk, read};
    for (int axis = 0; axis < origin->shape.rank; axis++) {
        int64_t length = origin->shape.dims[axis], side = origin->chunk.dims[axis];
        read->corner[axis] = read->box[axis].lo;
        read->box[axis].hi = MIN(read->box[axis].hi, length);
        use.key.number = use.key.number * ceil_div(length, side) + read->corner[axis] / side;
    }
    if (elements == room && reach_from(&read->part, read->strides, size, 0).is_dense)
        return decode_chunk(read, read->part.data, error);
    Transfer wanted;
    if (origin->cache && transfer_clip(&origin->wanted, read->box, &wanted))
        use.elements = transfer_count(&wanted);
    g_autoptr(GError) cause = NULL;
    if (chunk_cache_use(origin->cache, &use, elements, &cause))
        return true;
    return file_fail_with(&origin->file, error, cause);
}

static bool read_chunks(const Origin *origin, const Transfer *transfer, GError **error)
{
    ChunkRead read = {origin};
    dense_strides(&origin->chunk, type_size(origin->type), read.strides);
    Tiles chunks = tiles_aligned(transfer, &origin->chunk);
    for (int64_t i = 0; i < chunks.count; i++) {
        tiles_box(&chunks, i, read.box);
        if (transfer_clip(transfer, read.box, &read.part) && !read_chunk(&read, error))
            return false;
    }
    return true;
}

bool origin_read(const Origin *origin, const Transfer *transfer, GError **error)
{
    if (origin->is_chunked)
        return read_chunks(origin, transfer, error);
    int64_t strides[MAX_RANK];
    dense_strides(&origin->shape, type_size(origin->type), strides);
    if (origin->decoded) {
        transfer_fill(transfer, origin->decoded, (int64_t[MAX_RANK]){0}, strides, type_size(origin->type));
        return true;
    }
    g_autofree char *window = NULL;
    return read_runs(origin, *transfer, strides, 0, &window, error);
}

char *origin_load(const Origin *origin, int64_t offset, size_t bytes, GError **error)
{
    return file_load(&origin->file, offset, bytes, error);
}

bool flat_check(const Origin *origin, GError **error)
{
    if (!check_size(origin, error))
        return false;
    int64_t held = origin->file_size - origin->start;
    return held >= (int64_t)origin_bytes(origin) ||
           file_fail(&origin->file, error,
                     "the file is truncated: it has %" PRId64 " of its %zu bytes of data", MAX(held, 0),
                     origin_bytes(origin));
}

bool flat_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    return flat_read_at(origin, origin->start + (int64_t)offset, bytes, into, error);
}

bool flat_read_at(const Origin *origin, int64_t position, size_t bytes, void *into, GError **error)
{
    if (!file_read(&origin->file, position, into, bytes, error))
        return false;
    if (origin->swapped)
        swap_bytes(into, scalar_size(origin->type.scalar), bytes / scalar_size(origin->type.scalar));
    return true;
}

bool origin_set_image(Origin *origin, Type type, int64_t height, int64_t width, int64_t channels,
                      GError **error)
{
    if (MIN(height, width) < 1 || MAX(height, width) > LONGEST_IMAGE_SIDE)
        return file_fail(&origin->file, error,
                         "the image claims to be %" PRId64 " by %" PRId64
                         " pixels, but a side must be 1 to %d",
                         width, height, LONGEST_IMAGE_SIDE);
    origin->has_channels = channels > 1;
    origin->shape = origin->chunk = (Shape){2 + origin->has_channels, {height, width, channels}};
    origin->type = type;
    return check_size(origin, error);
}

bool origin_wants_channels(const Origin *origin, int64_t channels)
{
    const Declared *declared = &origin->declared;
    const Shape *shape = &declared->shape;
    return declared->channels || (declared->type.kind == TYPE_NUMBER && declared->type.lanes > 1) ||
           (declared->has_shape && shape->rank > 2 && shape->dims[shape->rank - 1] == channels);
}
