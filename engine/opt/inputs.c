/* Lists the inputs of a plan, with the box of each that is read: see pass_list_inputs. */
#include "ir/roles.h"
#include "ir/writers.h"
#include "opt/passes.h"

/* The box around all reads, or false if one of them depends on the buffer's own shape. */
static bool bound_reads(Touches reads, int rank, Span *box)
{
    for (int i = 0; i < reads.count; i++) {
        const Span *read = reads.at[i].region->box;
        if (touch_is_fixed(&reads.at[i]))
            return false;
        for (int axis = 0; axis < rank; axis++)
            box[axis] = i == 0 ? read[axis] : span_union(box[axis], read[axis]);
    }
    return true;
}

static void crop(Pipeline *pipeline, Input *input, Touches reads)
{
    int rank = input->buffer->shape.rank;
    Region part = region_whole(pipeline->arena, input->buffer);
    Span *box = ARENA_NEW(pipeline->arena, Span, rank);
    part.box = part.reach = box;
    if (!bound_reads(reads, rank, box) || region_is_whole(&part))
        return;
    /* A kernel's sub-buffer must still start on a boundary. */
    for (int i = 0; i < reads.count; i++) {
        size_t size = type_size(input->buffer->type);
        size_t start = (size_t)(region_start(reads.at[i].region) - region_start(&part)) * size;
        if (reads.at[i].task->kind != TASK_STAGE && start > 0 &&
            (!region_is_dense(&part) || start % pipeline->target->alignment != 0))
            return;
    }
    Region cropped = pipeline_buffer_like(pipeline, &part);
    ((Buffer *)pipeline->buffers->pdata[cropped.buffer->id])->role = BUFFER_INPUT;
    for (int i = 0; i < reads.count; i++)
        region_move(pipeline->arena, reads.at[i].region, &part, &cropped);
    input->box = box;
}

void pass_list_inputs(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    FOR_EACH (const Buffer, buffer, pipeline->graph->inputs) {
        Touches reads = usage_reads(usage, buffer);
        if (reads.count == 0)
            continue;
        Input *input = ARENA_NEW(pipeline->arena, Input, 1);
        *input = (Input){buffer, .box = region_whole(pipeline->arena, buffer).box};
        if (!pipeline->target->shares_memory && !pipeline->options.reference &&
            !pipeline->options.whole_inputs)
            crop(pipeline, input, reads);
        input->held = reads.at[0].region->buffer;
        input->shared = pipeline->options.shared_inputs && pipeline->options.shared_inputs[buffer_at];
        g_ptr_array_add(pipeline->inputs, input);
    }
}
