/* The graph's nodes become tasks. Loops get whole buffers to start from and end in. */
#include "plan/copies.h"

static Map *copy_map(Arena *arena, const Map *from)
{
    Map *map = ARENA_COPY(arena, Map, from, 1);
    map->reads = ARENA_COPY(arena, Access, from->reads, from->read_count);
    map->writes = ARENA_COPY(arena, Access, from->writes, from->write_count);
    map_tighten(arena, map);
    return map;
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

static void import_nodes(Flow *flow, const GPtrArray *nodes, Scope *scope);

static bool fits(const Region *region, const Buffer *current)
{
    return region->buffer && region_is_whole(region) && shape_equal(&region->buffer->shape, &current->shape);
}

static void import_loop(Flow *flow, const Loop *from, Task *task, Scope *scope)
{
    Arena *arena = flow->arena;
    Cycle *loop = task->loop = ARENA_NEW(arena, Cycle, 1);
    *loop = (Cycle){
        from->depth, from->count, {arena_list(arena), task}, ARENA_NEW(arena, Carried, from->carry_count)};
    if (from->until)
        loop->until = region_whole(arena, from->until);
    if (from->steps)
        loop->steps = region_whole(arena, from->steps);

    if (from->count == 0) {
        for (const Carry *carry = from->carries; carry < from->carries + from->carry_count; carry++)
            if (carry->final.buffer)
                scope_add_copy(flow, scope, task, &carry->init, &carry->final);
        if (from->steps)
            scope_add_zeros(flow, scope, task, &loop->steps);
        return;
    }

    Scope after = {arena_list(arena)};
    for (const Carry *carry = from->carries; carry < from->carries + from->carry_count; carry++) {
        const Buffer *current = carry->current;
        if (shape_count(&current->shape) == 0)
            continue;
        Carried *carried = &loop->carries[loop->carry_count++];
        *carried = (Carried){carry->init, carry->final, region_whole(arena, current),
                             region_whole(arena, carry->next)};
        if (!fits(&carry->init, current)) {
            carried->init = flow_buffer_like(flow, &carried->current);
            scope_add_copy(flow, scope, task, &carry->init, &carried->init);
        }
        if (!fits(&carry->final, current)) {
            carried->final = flow_buffer_like(flow, &carried->current);
            if (carry->final.buffer)
                scope_add_copy(flow, &after, task, &carried->final, &carry->final);
        }
    }
    import_nodes(flow, from->body, &loop->body);
    g_ptr_array_add(scope->tasks, task);
    g_ptr_array_extend(scope->tasks, after.tasks, NULL, NULL);
}

static void import_nodes(Flow *flow, const GPtrArray *nodes, Scope *scope)
{
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        Task *task =
            task_new(flow, TASK_MAP, &(Task){.nodes = (const Node **)&nodes->pdata[i], .node_count = 1});
        if (node->kind == NODE_LOOP) {
            task->kind = TASK_LOOP;
            import_loop(flow, node->loop, task, scope);
            continue;
        }
        if (node->kind == NODE_MAP) {
            task->map = copy_map(flow->arena, node->map);
        } else if (node->kind == NODE_KERNEL) {
            task->kind = TASK_KERNEL;
            task->kernel = copy_kernel(flow->arena, node->kernel);
        } else {
            task->kind = TASK_BUILTIN;
            task->builtin = node->builtin;
        }
        g_ptr_array_add(scope->tasks, task);
    }
}

Flow *flow_new(Arena *arena, const Graph *graph, const Target *target, const PlanOptions *options)
{
    Flow *flow = ARENA_NEW(arena, Flow, 1);
    *flow = (Flow){arena,
                   graph,
                   target,
                   *options,
                   .buffers = arena_list(arena),
                   .once = {arena_list(arena)},
                   .main = {arena_list(arena)},
                   .inputs = arena_list(arena),
                   .notes = arena_list(arena),
                   .noted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    arena_adopt(arena, flow->noted, (GDestroyNotify)g_hash_table_unref);
    flow->habits = arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    g_ptr_array_extend(flow->buffers, graph->buffers, NULL, NULL);
    import_nodes(flow, graph->nodes, &flow->main);
    return flow;
}
