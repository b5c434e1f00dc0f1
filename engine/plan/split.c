/* With a buffer to itself, a writer can be fused with its readers, and waits for nobody on account of a
 * cl_mem. */
#include "plan/passes.h"
#include "plan/roles.h"
#include "plan/writers.h"

static bool can_split(Writers *writers, Touches reads, Touches writes)
{
    for (int i = 0; i < writes.count; i++)
        if (touch_is_fixed(&writes.at[i]))
            return false;
    for (int i = 0; i < reads.count; i++) {
        const Touch *read = &reads.at[i], *write = writers_find(writers, read->region);
        if (!write || touch_is_fixed(read))
            return false;
        /* Only a map is sure to manage a part of the new buffer, wherever that part starts. */
        if (read->task->kind != TASK_MAP && !region_same(read->region, write->region))
            return false;
    }
    return true;
}

static void split(Flow *flow, Writers *writers, Touches reads, Touches writes)
{
    g_autofree Region *own = g_new(Region, writes.count);
    for (int i = 0; i < writes.count; i++)
        own[i] = flow_buffer_like(flow, writes.at[i].region);
    for (int i = 0; i < reads.count; i++) {
        const Touch *write = writers_find(writers, reads.at[i].region);
        region_move(flow->arena, reads.at[i].region, write->region, &own[write - writes.at]);
    }
    for (int i = 0; i < writes.count; i++)
        *writes.at[i].region = own[i];
}

void pass_split(Flow *flow)
{
    g_autoptr(Usage) usage = usage_new(flow);
    Writers *writers = writers_new(flow, usage);
    FOR_EACH (const Buffer, buffer, flow->buffers) {
        Touches reads = usage_reads(usage, buffer), writes = usage_writes(usage, buffer);
        if (buffer->role == BUFFER_TEMPORARY && writes.count > 1 && can_split(writers, reads, writes))
            split(flow, writers, reads, writes);
    }
}
