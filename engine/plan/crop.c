#include "plan/passes.h"
#include "plan/roles.h"
#include "plan/writers.h"

/* The box around all reads, or false if one of them depends on the buffer's own shape. */
static bool bound_reads(Touches reads, int rank, Span *box)
{
    for (int i = 0; i < reads.count; i++) {
        const Span *read = reads.at[i].region->box;
        if (touch_is_fixed(&reads.at[i]))
            return false;
        for (int axis = 0; axis < rank; axis++)
            box[axis] = i == 0 ? read[axis]
                               : (Span){MIN(box[axis].lo, read[axis].lo), MAX(box[axis].hi, read[axis].hi)};
    }
    return true;
}

static void crop(Flow *flow, Port *port, Touches reads)
{
    int rank = port->buffer->shape.rank;
    Region part = region_whole(flow->arena, port->buffer);
    Span *box = ARENA_NEW(flow->arena, Span, rank);
    part.box = part.reach = box;
    if (!bound_reads(reads, rank, box) || region_is_whole(&part))
        return;
    /* A kernel's sub-buffer must still start on a boundary. */
    for (int i = 0; i < reads.count; i++) {
        size_t size = type_size(port->buffer->type);
        size_t start = (size_t)(region_start(reads.at[i].region) - region_start(&part)) * size;
        if (reads.at[i].task->kind != TASK_MAP && start > 0 &&
            (!region_is_dense(&part) || start % flow->target->alignment != 0))
            return;
    }
    Region cropped = flow_buffer_like(flow, &part);
    ((Buffer *)flow->buffers->pdata[cropped.buffer->id])->role = BUFFER_INPUT;
    for (int i = 0; i < reads.count; i++)
        region_move(flow->arena, reads.at[i].region, &part, &cropped);
    port->box = box;
}

void pass_crop(Flow *flow)
{
    g_autoptr(Usage) usage = usage_new(flow);
    FOR_EACH (const Buffer, buffer, flow->graph->inputs) {
        Touches reads = usage_reads(usage, buffer);
        if (reads.count == 0)
            continue;
        Input *input = ARENA_NEW(flow->arena, Input, 1);
        input->port = (Port){buffer, .box = region_whole(flow->arena, buffer).box};
        if (!flow->target->shares_memory && !flow->options.reference && !flow->options.whole_inputs)
            crop(flow, &input->port, reads);
        input->held = reads.at[0].region->buffer;
        input->shared = flow->options.shared_inputs && flow->options.shared_inputs[buffer_at];
        g_ptr_array_add(flow->inputs, input);
    }
}
