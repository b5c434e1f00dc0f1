#include "opt/kernels/in_place.h"

#include "opt/passes.h"

static bool reads_only_where_it_writes(const Stage *stage, const Buffer *buffer, const Access *write)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        if (read->region.buffer == buffer && !region_is_whole(&read->region))
            return false;
        for (int axis = 0; read->region.buffer == buffer && axis < buffer->shape.rank; axis++) {
            Subscript a = read->at[axis], b = write->at[axis];
            if (a.axis != b.axis || a.scale != b.scale || a.offset != b.offset || a.value != b.value ||
                a.border != BORDER_NONE)
                return false;
        }
    }
    return true;
}

bool task_can_overwrite(const Task *task, const Buffer *old, const Access *write)
{
    const Buffer *new = write->region.buffer;
    if (task->kind != TASK_STAGE || task->tiling || !region_is_whole(&write->region) || old == new ||
        !type_equal(old->type, new->type) || !shape_equal(&old->shape, &new->shape))
        return false;
    const Stage *stage = task->stage;
    int x = last_long_axis(&stage->domain, stage->domain.rank);
    return x >= 0 && (!stage->reduced || stage->reduced >> x & 1) && !stage_has(stage, OP_SHIFT, OP_SHIFT) &&
           !stage_has(stage, OP_COUNTER, OP_COUNTER) &&
           region_count(&write->region) * (task->parted ? stage->domain.dims[0] : 1) ==
               shape_count(&stage->domain) &&
           reads_only_where_it_writes(stage, old, write);
}

void task_overwrite(const Task *task, const Buffer *old, const Buffer *new)
{
    for (Access *read = task->stage->reads; read < task->stage->reads + task->stage->read_count; read++)
        if (read->region.buffer == old)
            read->region.buffer = new;
}

bool task_updates_in_place(const Task *task)
{
    for (int i = 0; task->kind == TASK_STAGE && !task->stage->reduced && i < task->node_count; i++) {
        const Kernel *kernel = task->nodes[i]->kind == NODE_KERNEL ? task->nodes[i]->kernel : NULL;
        for (int arg = 0; kernel && arg < kernel->arg_count; arg++)
            if (kernel->args[arg].in.buffer && kernel->args[arg].out.buffer)
                return true;
    }
    return false;
}

/* What a loop's kernels tell of the buffers that a host program would have. */
typedef struct {
    GHashTable *in_place; /* the carries that they update where they lie, and each later state of those */
    GHashTable *carried;  /* every `next` */
    size_t passing;       /* the most bytes that one kernel takes in buffers that last less than a step */
} Host;

static void follow_kernel(Host *host, const Kernel *kernel)
{
    size_t passing = 0;
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        const Buffer *in = arg->in.buffer, *out = arg->out.buffer;
        if (in && out && (in->role == BUFFER_CARRY || g_hash_table_contains(host->in_place, in)))
            g_hash_table_add(host->in_place, (void *)out);
        else if (out && !g_hash_table_contains(host->carried, out))
            passing += buffer_bytes(out);
    }
    host->passing = MAX(host->passing, passing);
}

/* The bytes by which two copies of each carry would exceed the host's memory and the inputs. Fusing saves
 * the host's passing buffers, and an input that the loop may overwrite serves as a copy. */
static double excess(const Pipeline *pipeline, const LoopNode *loop)
{
    g_autoptr(GHashTable) in_place = g_hash_table_new(NULL, NULL), carried = g_hash_table_new(NULL, NULL),
                          kept = g_hash_table_new(NULL, NULL);
    Host host = {in_place, carried};
    for (int i = 0; i < loop->carry_count; i++)
        g_hash_table_add(carried, (void *)loop->carries[i].next);
    FOR_EACH (const Node, node, loop->body)
        if (node->kind == NODE_KERNEL)
            follow_kernel(&host, node->kernel);

    double bytes = 0;
    GPtrArray *given_up = pipeline->options.given_up;
    for (const Carry *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        const Buffer *start = carry->init.buffer;
        if (!g_hash_table_contains(in_place, carry->next))
            continue;
        bytes += (double)buffer_bytes(carry->next);
        if (start && start->role == BUFFER_INPUT && !(given_up && g_ptr_array_find(given_up, start, NULL)) &&
            g_hash_table_add(kept, (void *)start))
            bytes += (double)buffer_bytes(start);
    }
    FOR_EACH (const Buffer, input, pipeline->graph->inputs)
        bytes -= (double)buffer_bytes(input);
    return bytes - (double)host.passing;
}

/* A body with anything else takes one step at a time anyway. */
static bool is_all_maps(const Scope *body)
{
    FOR_EACH (const Task, task, body->tasks)
        if (!task_open_stage(task) || task->stage->reduced)
            return false;
    return body->tasks->len > 0;
}

void pass_keep_in_place(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        const Node *node = scope->loop ? scope->loop->nodes[0] : NULL;
        if (pipeline->options.roomy || !node || node->kind != NODE_LOOP || !is_all_maps(scope))
            continue;
        double bytes = excess(pipeline, node->loop);
        if (bytes <= 0)
            continue;
        FOR_EACH (Task, task, scope->tasks)
            task->settled = true;
        g_autofree char *size = g_format_size_full((guint64)bytes, G_FORMAT_SIZE_IEC_UNITS);
        pipeline_note(pipeline, scope->loop,
                      "works in place, since fusing its steps would take %s more than a host program's "
                      "buffers and the inputs; --memory allows that",
                      size);
    }
}
