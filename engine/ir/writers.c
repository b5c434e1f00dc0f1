#include "ir/writers.h"

#include "ir/box_index.h"
#include "ir/roles.h"

struct Writers {
    Arena *arena;
    const Usage *usage;
    BoxIndex **indexes; /* by buffer, made when first needed */
    GArray *found;
};

Writers *writers_new(Pipeline *pipeline, const Usage *usage)
{
    Writers *writers = ARENA_NEW(pipeline->arena, Writers, 1);
    *writers = (Writers){
        pipeline->arena, usage, ARENA_NEW(pipeline->arena, BoxIndex *, pipeline->buffers->len),
        arena_adopt(pipeline->arena, g_array_new(FALSE, FALSE, sizeof(int)), (GDestroyNotify)g_array_unref)};
    return writers;
}

bool touch_fills(const Touch *write)
{
    return write->task->kind != TASK_STAGE || access_fills(write->task->stage, touch_access(write));
}

const Touch *writers_find(Writers *writers, const Region *read)
{
    const Buffer *buffer = read->buffer;
    Touches writes = usage_writes(writers->usage, buffer);
    if (read->moves || writes.count == 0)
        return NULL;
    const Touch *write = writes.at;
    if (writes.count > 1) {
        if (!writers->indexes[buffer->id]) {
            g_autofree const Span **boxes = g_new(const Span *, writes.count);
            for (int i = 0; i < writes.count; i++)
                boxes[i] = writes.at[i].region->reach;
            writers->indexes[buffer->id] =
                box_index_new(writers->arena, buffer->shape.rank, boxes, writes.count);
        }
        box_index_find(writers->indexes[buffer->id], read->box, 1, g_array_set_size(writers->found, 0));
        if (writers->found->len == 0)
            return NULL;
        write += g_array_index(writers->found, int, 0);
    }
    const Region *region = write->region;
    return touch_fills(write) && region->buffer == buffer && !region->moves &&
                   box_contains(buffer->shape.rank, region->box, read->box)
               ? write
               : NULL;
}

static const Span *moved_box(Arena *arena, int rank, const Span *box, const Region *from, const Region *to)
{
    Span *moved = ARENA_NEW(arena, Span, rank);
    for (int axis = 0; axis < rank; axis++) {
        int64_t by = to->box[axis].lo - from->box[axis].lo;
        moved[axis] = (Span){box[axis].lo + by, box[axis].hi + by};
    }
    return moved;
}

void region_move(Arena *arena, Region *region, const Region *from, const Region *to)
{
    int rank = to->buffer->shape.rank;
    Region moved = *region;
    moved.buffer = to->buffer;
    moved.box = moved_box(arena, rank, region->box, from, to);
    moved.reach = moved_box(arena, rank, region->reach, from, to);
    *region = moved;
}
