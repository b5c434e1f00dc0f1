/* With a buffer to itself, a writer can be fused with its readers, and waits for nobody on account of a
 * cl_mem. */
#include "ir/roles.h"
#include "ir/writers.h"
#include "opt/passes.h"

static bool can_split(Writers *writers, Touches reads, Touches writes)
{
    for (int i = 0; i < writes.count; i++)
        if (touch_is_fixed(&writes.at[i]) || !touch_fills(&writes.at[i]))
            return false;
    for (int i = 0; i < reads.count; i++) {
        const Touch *read = &reads.at[i], *write = writers_find(writers, read->region);
        if (!write || touch_is_fixed(read))
            return false;
        /* Only a stage is sure to manage a part of the new buffer, wherever that part starts. */
        if (read->task->kind != TASK_STAGE && !region_same(read->region, write->region))
            return false;
    }
    return true;
}

static void split(Pipeline *pipeline, Writers *writers, Touches reads, Touches writes)
{
    g_autofree Region *own = g_new(Region, writes.count);
    for (int i = 0; i < writes.count; i++)
        own[i] = pipeline_buffer_like(pipeline, writes.at[i].region);
    for (int i = 0; i < reads.count; i++) {
        const Touch *write = writers_find(writers, reads.at[i].region);
        region_move(pipeline->arena, reads.at[i].region, write->region, &own[write - writes.at]);
    }
    for (int i = 0; i < writes.count; i++)
        *writes.at[i].region = own[i];
}

void pass_split(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    Writers *writers = writers_new(pipeline, usage);
    FOR_EACH (const Buffer, buffer, pipeline->buffers) {
        Touches reads = usage_reads(usage, buffer), writes = usage_writes(usage, buffer);
        if (buffer->role == BUFFER_TEMPORARY && writes.count > 1 && can_split(writers, reads, writes))
            split(pipeline, writers, reads, writes);
    }
}
