/* The graph's nodes become tasks. Loops get whole buffers to start from and end in. */
#include "ir/copies.h"

static Stage *copy_map(Arena *arena, const Stage *from)
{
    Stage *stage = ARENA_COPY(arena, Stage, from, 1);
    stage->reads = ARENA_COPY(arena, Access, from->reads, from->read_count);
    stage->writes = ARENA_COPY(arena, Access, from->writes, from->write_count);
    stage_tighten(arena, stage);
    return stage;
}

static Kernel *copy_kernel(Arena *arena, const Kernel *from)
{
    Kernel *kernel = ARENA_COPY(arena, Kernel, from, 1);
    kernel->args = ARENA_COPY(arena, Arg, from->args, from->arg_count);
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++)
        if (arg->value_count)
            arg->values = ARENA_COPY(arena, ArgValue, arg->values, arg->value_count);
    return kernel;
}

static void import_nodes(Pipeline *pipeline, const GPtrArray *nodes, Scope *scope);

static bool fits(const Region *region, const Buffer *current)
{
    return region->buffer && region_is_whole(region) && shape_equal(&region->buffer->shape, &current->shape);
}

static void import_loop(Pipeline *pipeline, const LoopNode *from, Task *task, Scope *scope)
{
    Arena *arena = pipeline->arena;
    Loop *loop = task->loop = ARENA_NEW(arena, Loop, 1);
    *loop = (Loop){
        from->depth, from->count, {arena_list(arena), task}, ARENA_NEW(arena, Carried, from->carry_count)};
    loop->control = from->control;
    if (from->until)
        loop->until = region_whole(arena, from->until);
    if (from->steps)
        loop->steps = region_whole(arena, from->steps);

    if (from->count == 0) {
        for (const Carry *carry = from->carries; carry < from->carries + from->carry_count; carry++)
            if (carry->final.buffer)
                scope_add_copy(pipeline, scope, task, &carry->init, &carry->final);
        if (from->steps)
            scope_add_zeros(pipeline, scope, task, &loop->steps);
        return;
    }

    Scope after = {arena_list(arena)};
    for (const Carry *carry = from->carries; carry < from->carries + from->carry_count; carry++) {
        const Buffer *current = carry->current;
        if (shape_count(&current->shape) == 0)
            continue;
        Carried *carried = &loop->carries[loop->carry_count++];
        *carried = (Carried){carry->init, carry->final, region_whole(arena, current),
                             region_whole(arena, carry->next), .keeps = carry->keeps};
        if (carry->init.buffer && !fits(&carry->init, current)) {
            carried->init = pipeline_buffer_like(pipeline, &carried->current);
            scope_add_copy(pipeline, scope, task, &carry->init, &carried->init);
        } else if (!carry->init.buffer && pipeline->options.reference) {
            carried->init = pipeline_buffer_like(pipeline, &carried->current);
            scope_add_zeros(pipeline, scope, task, &carried->init);
        }
        if (!fits(&carry->final, current)) {
            carried->final = pipeline_buffer_like(pipeline, &carried->current);
            if (carry->final.buffer)
                scope_add_copy(pipeline, &after, task, &carried->final, &carry->final);
        }
    }
    import_nodes(pipeline, from->body, &loop->body);
    g_ptr_array_add(scope->tasks, task);
    g_ptr_array_extend(scope->tasks, after.tasks, NULL, NULL);
}

static void import_nodes(Pipeline *pipeline, const GPtrArray *nodes, Scope *scope)
{
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        Task *task = task_new(pipeline, TASK_STAGE,
                              &(Task){.nodes = (const Node **)&nodes->pdata[i], .node_count = 1});
        if (node->kind == NODE_LOOP) {
            task->kind = TASK_LOOP;
            import_loop(pipeline, node->loop, task, scope);
            continue;
        }
        if (node->kind == NODE_MAP) {
            task->stage = copy_map(pipeline->arena, node->stage);
        } else if (node->kind == NODE_KERNEL) {
            task->kind = TASK_KERNEL;
            task->kernel = copy_kernel(pipeline->arena, node->kernel);
        } else {
            task->kind = TASK_BUILTIN;
            task->builtin = node->builtin;
        }
        g_ptr_array_add(scope->tasks, task);
    }
}

Pipeline *pipeline_new(Arena *arena, const Graph *graph, const Target *target, const PlanOptions *options)
{
    Pipeline *pipeline = ARENA_NEW(arena, Pipeline, 1);
    *pipeline = (Pipeline){arena,
                           graph,
                           target,
                           *options,
                           .buffers = arena_list(arena),
                           .once = {arena_list(arena)},
                           .main = {arena_list(arena)},
                           .inputs = arena_list(arena),
                           .notes = arena_list(arena),
                           .noted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    arena_adopt(arena, pipeline->noted, (GDestroyNotify)g_hash_table_unref);
    g_ptr_array_extend(pipeline->buffers, graph->buffers, NULL, NULL);
    import_nodes(pipeline, graph->nodes, &pipeline->main);
    return pipeline;
}
