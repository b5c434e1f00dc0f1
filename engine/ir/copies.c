#include "ir/copies.h"

#include "ir/rewrite.h"

bool boxes_match(const Region *region, const Region *other, int match[MAX_RANK])
{
    Shape a = box_shape(region), b = box_shape(other);
    bool equal = shape_equal(&a, &b);
    for (int i = 0, j = 0; i < a.rank; i++) {
        match[i] = equal ? i : -1;
        if (equal || a.dims[i] == 1)
            continue;
        while (j < b.rank && b.dims[j] == 1)
            j++;
        if (j == b.rank || a.dims[i] != b.dims[j])
            return false;
        match[i] = j++;
    }
    return shape_count(&a) == shape_count(&b);
}

static void add(Scope *scope, Task *task)
{
    task->helps = true;
    g_ptr_array_add(scope->tasks, task);
}

/* A stage that fills `to` from `from`, or with zeros. */
static void add_map(Pipeline *pipeline, Scope *scope, const Task *owner, const Access *from, const Region *to)
{
    Shape domain = box_shape(to);
    Rewrite *rewrite = rewrite_new(pipeline->arena, &domain, 0);
    Access write = access_in_order(pipeline->arena, to);
    for (int i = 0; i < type_part_count(to->buffer->type); i++) {
        Part part = type_part(to->buffer->type, i);
        int value = from ? rewrite_load(rewrite, from, part.scalar, (int)part.offset)
                         : rewrite_constant(rewrite, part.scalar, 0);
        rewrite_store(rewrite, &write, (int)part.offset, value);
    }
    add(scope, task_new_stage(pipeline, rewrite_finish(rewrite), owner));
}

static bool is_run(const Region *region)
{
    return !region->moves && region_is_dense(region);
}

void scope_add_byte_copy(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from,
                         const Region *to)
{
    Task *task = task_new(pipeline, TASK_COPY, owner);
    task->bytes.from = *from;
    task->bytes.to = *to;
    add(scope, task);
}

void scope_add_copy(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from, const Region *to)
{
    int match[MAX_RANK];
    if (region_count(to) == 0)
        return;
    if (type_equal(from->buffer->type, to->buffer->type) && boxes_match(from, to, match)) {
        Access read = access_in_order(pipeline->arena, from);
        for (int axis = 0; axis < from->buffer->shape.rank; axis++)
            read.at[axis].axis = match[axis];
        add_map(pipeline, scope, owner, &read, to);
        return;
    }
    Region source = is_run(from) ? *from : pipeline_buffer_like(pipeline, from);
    Region sink = is_run(to) ? *to : pipeline_buffer_like(pipeline, to);
    if (!is_run(from))
        scope_add_copy(pipeline, scope, owner, from, &source);
    scope_add_byte_copy(pipeline, scope, owner, &source, &sink);
    if (!is_run(to))
        scope_add_copy(pipeline, scope, owner, &sink, to);
}

void scope_add_zeros(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *to)
{
    if (region_count(to) == 0)
        return;
    if (!is_run(to)) {
        add_map(pipeline, scope, owner, NULL, to);
        return;
    }
    Task *task = task_new(pipeline, TASK_FILL, owner);
    task->bytes.to = *to;
    add(scope, task);
}

bool stage_is_copy(const Stage *stage)
{
    if (stage->reduced || stage->read_count != 1 || stage->write_count != 1)
        return false;
    const Region *from = &stage->reads[0].region, *to = &stage->writes[0].region;
    int match[MAX_RANK];
    if (!type_equal(from->buffer->type, to->buffer->type) || !boxes_match(from, to, match))
        return false;
    for (int axis = 0; axis < from->buffer->shape.rank; axis++) {
        const Subscript *at = &stage->reads[0].at[axis];
        bool spread = from->box[axis].hi - from->box[axis].lo > 1;
        if (!subscript_is_plain(at) || at->offset != 0 ||
            (spread && at->axis != stage->writes[0].at[match[axis]].axis))
            return false;
    }
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (stage->code[store->value].op != OP_LOAD || stage->code[store->value].offset != store->offset)
            return false;
    return true;
}
