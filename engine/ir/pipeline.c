#include "ir/pipeline.h"

#include <string.h>

bool region_reaches_nothing(const Region *region)
{
    return !box_intersect(region->buffer->shape.rank, region->reach, region->reach, NULL);
}

bool region_same(const Region *a, const Region *b)
{
    return a->buffer == b->buffer && a->moves == b->moves &&
           memcmp(a->box, b->box, (size_t)a->buffer->shape.rank * sizeof(Span)) == 0;
}

Access access_in_order(Arena *arena, const Region *region)
{
    int rank = region->buffer->shape.rank;
    Access access = {*region, ARENA_NEW(arena, Subscript, rank)};
    for (int axis = 0; axis < rank; axis++)
        access.at[axis] = (Subscript){.axis = axis, .value = -1, .scale = 1};
    return access;
}

bool subscript_is_plain(const Subscript *at)
{
    return at->value < 0 && at->border == BORDER_NONE && (at->axis < 0 || at->scale == 1);
}

Region pipeline_buffer(Pipeline *pipeline, const char *name, Type type, const Shape *shape)
{
    Buffer *buffer = ARENA_NEW(pipeline->arena, Buffer, 1);
    *buffer = (Buffer){.id = (int)pipeline->buffers->len, .name = name, .type = type, .shape = *shape};
    g_ptr_array_add(pipeline->buffers, buffer);
    return region_whole(pipeline->arena, buffer);
}

Region pipeline_buffer_like(Pipeline *pipeline, const Region *region)
{
    Shape shape = box_shape(region);
    const char *name = arena_adopt(pipeline->arena, region_text(region), g_free);
    Region whole = pipeline_buffer(pipeline, name, region->buffer->type, &shape);
    whole.rank = region->rank;
    whole.axes = region->axes;
    return whole;
}

void region_widen(Arena *arena, Region *region, const Region *other, bool first)
{
    int rank = other->buffer->shape.rank;
    if (first) {
        *region = region_whole(arena, other->buffer);
        region->box = region->reach = ARENA_COPY(arena, Span, other->box, rank);
    }
    Span *box = (Span *)region->box;
    for (int axis = 0; axis < rank; axis++) {
        Span span = other->moves && other->moves[axis] ? (Span){0, other->buffer->shape.dims[axis]}
                                                       : other->box[axis];
        box[axis] = (Span){MIN(box[axis].lo, span.lo), MAX(box[axis].hi, span.hi)};
    }
}

Region pipeline_table(Pipeline *pipeline, Scalar type, int64_t count, void **data)
{
    Region region = pipeline_buffer(pipeline, "table", type_of(type), &(Shape){1, {count}});
    Buffer *buffer = pipeline->buffers->pdata[region.buffer->id];
    buffer->role = BUFFER_CONST;
    buffer->data = *data = arena_alloc(pipeline->arena, (size_t)count, scalar_size(type));
    return region;
}

static char *note_key(const Task *task, const char *format)
{
    Where where = task->nodes[0]->where;
    return g_strdup_printf("%p %d %s", (void *)where.file, where.line, format);
}

void pipeline_note(Pipeline *pipeline, const Task *task, const char *format, ...)
{
    g_autofree char *key = note_key(task, format);
    if (g_hash_table_contains(pipeline->noted, key))
        return;
    va_list args;
    va_start(args, format);
    Note *note = ARENA_NEW(pipeline->arena, Note, 1);
    *note = (Note){task->nodes[0], arena_adopt(pipeline->arena, g_strdup_vprintf(format, args), g_free)};
    va_end(args);
    g_ptr_array_add(pipeline->notes, note);
    g_hash_table_insert(pipeline->noted, g_steal_pointer(&key), note);
}

void pipeline_retract(Pipeline *pipeline, const Task *task, const char *format)
{
    g_autofree char *key = note_key(task, format);
    Note *note = g_hash_table_lookup(pipeline->noted, key);
    if (note && note->node == task->nodes[0]) {
        g_ptr_array_remove(pipeline->notes, note);
        g_hash_table_remove(pipeline->noted, key);
    }
}

static void list_scopes(Scope *scope, GPtrArray *scopes)
{
    FOR_EACH (Task, task, scope->tasks)
        if (task->kind == TASK_LOOP)
            list_scopes(&task->loop->body, scopes);
    g_ptr_array_add(scopes, scope);
}

GPtrArray *pipeline_scopes(Pipeline *pipeline)
{
    GPtrArray *scopes = arena_list(pipeline->arena);
    list_scopes(&pipeline->once, scopes);
    list_scopes(&pipeline->main, scopes);
    return scopes;
}

GPtrArray *scope_take(Scope *scope)
{
    GPtrArray *tasks = g_ptr_array_copy(scope->tasks, NULL, NULL);
    g_ptr_array_set_size(scope->tasks, 0);
    return tasks;
}

static void list_written(const Scope *scope, GPtrArray *buffers)
{
    FOR_EACH (const Task, task, scope->tasks) {
        if (task->kind == TASK_LOOP)
            list_written(&task->loop->body, buffers);
        for (int i = 0; task_open_stage(task) && i < task->stage->write_count; i++)
            g_ptr_array_add(buffers, (void *)task->stage->writes[i].region.buffer);
    }
}

GPtrArray *pipeline_stage_results(const Pipeline *pipeline)
{
    GPtrArray *buffers = g_ptr_array_new();
    list_written(&pipeline->once, buffers);
    list_written(&pipeline->main, buffers);
    return buffers;
}

void pipeline_rewrite(Pipeline *pipeline, void (*rewrite)(Pipeline *pipeline, Scope *scope, Task *task))
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks)
            rewrite(pipeline, scope, task);
    }
}

Task *task_new(Pipeline *pipeline, TaskKind kind, const Task *like)
{
    Task *task = ARENA_NEW(pipeline->arena, Task, 1);
    *task = (Task){.kind = kind, .nodes = like->nodes, .node_count = like->node_count};
    return task;
}

Task *task_new_stage(Pipeline *pipeline, Stage *stage, const Task *like)
{
    Task *task = task_new(pipeline, TASK_STAGE, like);
    task->stage = stage;
    return task;
}

void task_join_nodes(Pipeline *pipeline, Task *task, Task *const *parts, int count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    bool helps = true;
    for (int i = 0; i < count; i++)
        helps = helps && parts[i]->helps;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < parts[i]->node_count && (helps || !parts[i]->helps); j++)
            if (g_hash_table_add(seen, (void *)parts[i]->nodes[j]))
                g_ptr_array_add(nodes, (void *)parts[i]->nodes[j]);
    task->nodes = ARENA_COPY(pipeline->arena, const Node *, nodes->pdata, nodes->len);
    task->node_count = (int)nodes->len;
    task->helps = helps;
}

void task_visit(Task *task, RegionVisitor *visit, void *data)
{
    Node node;
    switch (task->kind) {
    case TASK_STAGE:
        region_offer(&task->claims, false, visit, data);
        node_visit_regions(&(Node){.kind = NODE_MAP, .stage = task->stage}, visit, data);
        region_offer(&task->claims, true, visit, data);
        return;
    case TASK_KERNEL: node = (Node){.kind = NODE_KERNEL, .kernel = task->kernel}; break;
    case TASK_BUILTIN: node = (Node){.kind = NODE_BUILTIN, .builtin = task->builtin}; break;
    case TASK_LOOP: loop_visit(task->loop, visit, data); return;
    default:
        region_offer(&task->bytes.from, false, visit, data);
        region_offer(&task->bytes.to, true, visit, data);
        return;
    }
    node_visit_regions(&node, visit, data);
}

void task_visit_nested(Task *task, RegionVisitor *visit, void *data)
{
    task_visit(task, visit, data);
    if (task->kind == TASK_LOOP)
        FOR_EACH (Task, inner, task->loop->body.tasks)
            task_visit_nested(inner, visit, data);
}
