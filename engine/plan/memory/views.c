/* Chooses the buffer or sub-buffer through which a command reaches a region. */
#include "plan/commands/builder.h"
#include "schedule/limits.h"

static guint hash_view(const void *key)
{
    const View *view = key;
    return (guint)view->storage->id * 31U + (guint)(view->offset >> 7);
}

static gboolean same_view(const void *p, const void *q)
{
    const View *a = p, *b = q;
    return a->storage == b->storage && a->offset == b->offset && a->bytes == b->bytes;
}

void builder_open_views(Builder *builder)
{
    Arena *arena = builder->plan->arena;
    builder->plan->views = arena_list(arena);
    builder->views =
        arena_adopt(arena, g_hash_table_new(hash_view, same_view), (GDestroyNotify)g_hash_table_unref);
    builder->storage_views =
        arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
}

static GPtrArray *views_of(const Builder *builder, const Storage *storage)
{
    if (!g_hash_table_contains(builder->storage_views, storage))
        g_hash_table_insert(builder->storage_views, (void *)storage, arena_list(builder->plan->arena));
    return g_hash_table_lookup(builder->storage_views, storage);
}

/* NVIDIA's driver can crash on releasing two sub-buffers that overlap, even if their uses never did. A carry
 * stands for storages whose own sub-buffers are not known here. */
static bool could_overlap(const Builder *builder, const Storage *storage, size_t begin, size_t end)
{
    const GPtrArray *views = views_of(builder, storage);
    FOR_EACH (const View, view, views)
        if (!view->whole && view->offset < end && begin < view->offset + view->bytes)
            return view->offset != begin || view->bytes != end - begin;
    return storage->kind == STORAGE_CARRY && !builder->plan->target.cpu;
}

static const View *intern(Builder *builder, const Storage *storage, size_t offset, size_t bytes)
{
    View key = {(int)builder->plan->views->len, storage, offset, bytes, bytes == storage->bytes};
    View *view = g_hash_table_lookup(builder->views, &key);
    if (!view) {
        view = ARENA_COPY(builder->plan->arena, View, &key, 1);
        g_hash_table_add(builder->views, view);
        g_ptr_array_add(builder->plan->views, view);
        g_ptr_array_add(views_of(builder, storage), view);
    }
    return view;
}

const View *view_whole(Builder *builder, const Storage *storage)
{
    return intern(builder, storage, 0, storage->bytes);
}

const View *view_exact(Builder *builder, const Region *region)
{
    const Storage *storage = builder->homes[region->buffer->id];
    size_t size = type_size(region->buffer->type);
    if (region_is_whole(region))
        return view_whole(builder, storage);
    size_t begin = (size_t)region_start(region) * size, bytes = region_bytes(region);
    if (!builder->plan->target.cpu && could_overlap(builder, storage, begin, begin + bytes))
        return NULL;
    return intern(builder, storage, begin, bytes);
}

const View *view_around(Builder *builder, const Buffer *buffer, const Span *box)
{
    const Storage *storage = builder->homes[buffer->id];
    size_t first = 0, last = 0, size = type_size(buffer->type), alignment = builder->plan->target.alignment;
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        first = first * (size_t)buffer->shape.dims[axis] + (size_t)box[axis].lo;
        last = last * (size_t)buffer->shape.dims[axis] + (size_t)box[axis].hi - 1;
    }
    size_t begin = first * size / alignment * alignment, end = (last + 1) * size;
    while (begin % size != 0)
        begin -= alignment;
    /* Nothing writes an input or a const, so there a sub-buffer would save no wait. */
    if (builder->plan->reference || end - begin == buffer_bytes(buffer) || storage->kind == STORAGE_INPUT ||
        storage->kind == STORAGE_CONST || views_of(builder, storage)->len >= MOST_SUB_BUFFERS ||
        could_overlap(builder, storage, begin, end))
        return view_whole(builder, storage);
    return intern(builder, storage, begin, end - begin);
}
