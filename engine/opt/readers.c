#include "opt/readers.h"

struct Readers {
    Arena *arena;
    const Usage *usage;
    GPtrArray **tasks; /* by buffer, made when first needed */
    int count;
    GPtrArray *none;
};

Readers *readers_new(Arena *arena, const Pipeline *pipeline, const Usage *usage)
{
    Readers readers = {arena, usage, ARENA_NEW(arena, GPtrArray *, pipeline->buffers->len),
                       (int)pipeline->buffers->len, arena_list(arena)};
    return ARENA_COPY(arena, Readers, &readers, 1);
}

const GPtrArray *readers_of(Readers *readers, const Buffer *buffer)
{
    if (buffer->id >= readers->count)
        return readers->none;
    GPtrArray **tasks = &readers->tasks[buffer->id];
    if (!*tasks) {
        Touches reads = usage_reads(readers->usage, buffer);
        *tasks = arena_list(readers->arena);
        for (int i = 0; i < reads.count; i++)
            if (i == 0 || reads.at[i].task != reads.at[i - 1].task)
                g_ptr_array_add(*tasks, reads.at[i].task);
    }
    return *tasks;
}

void readers_update(Readers *readers, Task *task)
{
    /* A buffer with more readers than this is of no use to any pass that asks. */
    enum { MOST_SEARCHED = 256 };
    for (const Access *read = task->stage->reads; read < task->stage->reads + task->stage->read_count;
         read++) {
        GPtrArray *tasks = (GPtrArray *)readers_of(readers, read->region.buffer);
        if (tasks != readers->none && (tasks->len > MOST_SEARCHED || !g_ptr_array_find(tasks, task, NULL)))
            g_ptr_array_add(tasks, task);
    }
}
